"""What the readers hand over."""

from dataclasses import dataclass, field

import numpy as np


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
    variants: np.ndarray | None = None  # rows x copies x features: made up, for training only
    sample_rate: float | None = None  # in hertz, for a recording where it is known
    warnings: list[str] = field(default_factory=list)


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
