"""The rows that training takes, held as float32 except where that would lose their detail."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

LONG_LOG = 50_000  # rows
LEAST_SHARE = 0.001  # of the weight, to which a rare class of a long log is raised
MOST_RAISED = 0.01  # of the weight, however many classes are rare

LARGEST = 2.0**128 - 2.0**103 - 2.0**75  # the largest float64 that rounds to a finite float32
_LARGEST_EXACT_WHOLE = 1 << 24
_FEW_STEPS = 64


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


def narrowed_chunk(values: np.ndarray) -> np.ndarray:
    """Some rows of a table, as float32 unless `narrowed` may want their exact values."""
    return values if len(_lossy_columns(values)) else values.astype(np.float32)


def narrowed(values: np.ndarray) -> np.ndarray:
    """float32, or float64 in which the columns that float32 would spoil keep their exact values."""
    if values.dtype == np.float32:
        return values
    rounded = values.astype(np.float32)
    exact = [
        index
        for index in _lossy_columns(values)
        if np.ptp(values[:, index]) > 0 or abs(values[0, index]) > _LARGEST_EXACT_WHOLE
    ]
    if not exact:
        return rounded
    # Rounding the others makes the result the same however the rows came in chunks.
    result = rounded.astype(np.float64)
    result[:, exact] = values[:, exact]
    return result


def _lossy_columns(values: np.ndarray) -> list[int]:
    """Whole numbers past 2**24, and columns that span only a few steps of float32."""
    if not len(values):
        return []
    low, high = values.min(axis=0), values.max(axis=0)
    size = np.maximum(-low, high)
    is_narrow = high - low < _FEW_STEPS * np.finfo(np.float32).eps * size
    return [
        index
        for index in np.flatnonzero(is_narrow | (size > _LARGEST_EXACT_WHOLE)).tolist()
        if ((column := values[:, index]).astype(np.float32) != column).any()
        and (is_narrow[index] or (column == column.round()).all())
    ]
