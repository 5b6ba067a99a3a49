"""What the readers hand over."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

LONG_LOG = 50_000  # rows
LEAST_SHARE = 0.001  # of the weight, to which a rare class of a long log is raised
MOST_RAISED = 0.01  # of the weight, however many classes are rare


@dataclass(frozen=True)
class Dataset:
    """Whole, labelled rows in file order, ready to train on."""

    features: list[str]
    classes: list[str]
    values: np.ndarray  # rows x features, finite; float32 unless that loses a column's detail
    labels: np.ndarray  # int32 index into classes
    files: np.ndarray  # int32: which file each row came from
    runs: np.ndarray  # int32, rising: steps at a new file, label or group, a time gap or a lost row
    groups: np.ndarray | None  # int32: the person or device, which a fold keeps on one side
    weights: np.ndarray | None  # how many rows each stands for, where a long log was thinned
    label_column: str | None  # None where the classes are names of files or folders
    notes: list[str]  # one line for each thing that was left out or guessed
    sample_rate: float | None = None  # in hertz, for a recording where it is known
    time_step: float | None = None  # of a recording's time column, where its unit is unknown
    warnings: list[str] = field(default_factory=list)
    is_windowed: bool = False  # Each row holds the features of one window of a recording.
    overlap: int = 0  # how many windows on either side share samples with one
    augmented: np.ndarray | None = None  # rows x copies x features; they train, and are not tested

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        labels: np.ndarray,
        classes: list[str],
        weights: np.ndarray | None = None,
    ) -> "Dataset":
        """One table in memory, whose columns have no names."""
        names, zeros = [f"x{j}" for j in range(values.shape[1])], np.zeros(len(labels), np.int32)
        return cls(names, classes, values, labels, zeros, zeros, None, weights, None, [])

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.labels)) if self.weights is None else self.weights

    def take(self, rows: np.ndarray, factors: np.ndarray | None = None) -> "Dataset":
        """These rows, with their weights times `factors`. A run ends where rows are left out."""
        names = "values", "labels", "files", "runs", "groups", "weights", "augmented"
        columns = {name: getattr(self, name) for name in names}
        taken = {name: column[rows] for name, column in columns.items() if column is not None}
        taken["runs"] += np.cumsum(np.diff(rows, prepend=-1) > 1, dtype=np.int32)
        if factors is not None and factors.max() > 1:
            taken["weights"] = factors * taken.get("weights", 1)
        return replace(self, **taken)

    def select(self, features: np.ndarray | Sequence[str]) -> "Dataset":
        """These features, given by index or by name."""
        if not isinstance(features, np.ndarray):
            places = {name: place for place, name in enumerate(self.features)}
            features = np.array([places[name] for name in features])
        return replace(
            self,
            features=[self.features[place] for place in features],
            values=self.values[:, features],
            augmented=None if self.augmented is None else self.augmented[..., features],
        )

    def rare_class_factors(self) -> np.ndarray:
        """How many times a row of each class counts: once, unless training would hardly draw it.

        No row counts for more than it would in a table of LONG_LOG rows.
        """
        totals = np.bincount(self.labels, self.weights, len(self.classes))
        wanted = min(LEAST_SHARE, MOST_RAISED / len(totals)) * totals.sum()
        return np.maximum(np.minimum(wanted / np.maximum(totals, 1), totals.sum() / LONG_LOG), 1)


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file, with the columns that a model asks for."""

    values: np.ndarray  # float64, rows x features; NaN for a missing cell
    classes: list[str]
    labels: np.ndarray  # int32 index into classes; -1 where there is no label
    runs: np.ndarray  # as in Dataset, and counted on from batch to batch
    file: str
    lines: np.ndarray  # of the rows in the file, from 1
    segments: np.ndarray  # like runs, but as the device sees them: no label ends one
