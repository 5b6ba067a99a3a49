"""Holds values as float32, except where that would lose what tells a column's rows apart."""

import numpy as np

LARGEST = 2.0**128 - 2.0**103 - 2.0**75  # the largest float64 that rounds to a finite float32
_LARGEST_EXACT_WHOLE = 1 << 24
_FEW_STEPS = 64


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
