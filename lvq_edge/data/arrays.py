"""A Dataset from arrays or a data frame in memory."""

from typing import Any

import numpy as np

from lvq_edge.data.dataset import LARGEST, Dataset, narrowed
from lvq_edge.data.names import sorted_classes
from lvq_edge.data.options import MAX_CLASSES, MAX_FEATURES
from lvq_edge.errors import LvqError, require
from lvq_edge.text import listed


def dataset_of(X: Any, y: Any, groups: Any = None, rate: float | None = None) -> Dataset:
    """Every column is a feature. A row with NaN is left out, as an empty cell of a file is."""
    try:
        values = np.asarray(X)
        values = values if values.dtype == np.float32 else values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise LvqError(f"X must hold numbers only: {error}") from error
    require(values.ndim == 2 and values.size, f"X must be rows x features, not {values.shape}")
    require(values.shape[1] <= MAX_FEATURES, f"X has over {MAX_FEATURES:,} features, the limit")
    require(not (np.abs(values) > LARGEST).any(), "X holds infinity, or a value beyond float32")
    names = [str(name) for name in getattr(X, "columns", (f"x{j}" for j in range(values.shape[1])))]
    require(len(set(names)) == len(names), "two columns of X have the same name")
    is_whole = ~np.isnan(values).any(axis=1)
    classes, labels = coded("y", y, is_whole)
    require(len(classes) > 1, "training needs whole rows of two or more classes")
    require(len(classes) <= MAX_CLASSES, f"y has over {MAX_CLASSES:,} classes, the limit")
    members = None if groups is None else coded("groups", groups, is_whole)[1]
    marks = np.column_stack(
        [np.cumsum(~is_whole)[is_whole], labels, labels if members is None else members]
    )
    runs = np.cumsum(np.diff(marks, axis=0, prepend=marks[:1]).any(axis=1), dtype=np.int32)
    lost = np.count_nonzero(~is_whole)
    notes = [f"Left out {lost:,} of the rows, which hold NaN."] if lost else []
    values, files = narrowed(values[is_whole]), np.zeros(len(labels), np.int32)
    return Dataset(names, classes, values, labels, files, runs, members, None, None, notes, rate)


def coded(argument: str, given: Any, is_whole: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct values as sorted names, and the index of each whole row's."""
    given = np.asarray(given)
    require(given.shape == is_whole.shape, f"{argument} needs one value for each row of X")
    found, codes = np.unique(given[is_whole].astype(str), return_inverse=True)
    is_missing = (given != given).any() or (given.dtype == object and None in given.tolist())
    require(not is_missing, f"{argument} has a missing value; leave such rows out")
    names = sorted_classes(found.tolist())
    places = {name: place for place, name in enumerate(names)}
    return names, np.array([places[name] for name in found], np.int32)[codes]


def coded_labels(y: Any, known: list[str], rows: int) -> tuple[np.ndarray, list[str]]:
    """The index of each row's class, and the classes: the `known` ones, then any others in `y`."""
    spelled, codes = np.unique(np.asarray(y).astype(str), return_inverse=True)
    # A table of floats spells the class 1 as 1.0.
    names = [name if name in known else name.removesuffix(".0") for name in spelled.tolist()]
    require(set(names) & set(known), f"y holds none of the model's classes: {listed(known)}")
    require(codes.shape == (rows,), "y needs one class for each row of X")
    indices = {name: at for at, name in enumerate(dict.fromkeys([*known, *names]))}
    return np.array([indices[name] for name in names], np.int64)[codes], list(indices)
