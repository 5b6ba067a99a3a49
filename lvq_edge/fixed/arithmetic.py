"""The few operations that integer models are made of. `>>` rounds toward minus infinity."""

from collections.abc import Iterator

import numpy as np

from lvq_edge.errors import require

INPUT_MAGNITUDE = 1 << 15  # of an int16
SUM_LIMIT = (1 << 31) - 1  # of an int32
FAR = (1 << 30) - 1  # above every real distance; two of them still add up inside an int32
MARGIN_ONE = 1 << 15  # a relative margin of 1
MAX_INPUTS = 1 << 15  # of a form whose C keeps column numbers in a table
CELLS_AT_ONCE = 1 << 16  # distances in one block, which then stays in the cache


def saturate(values: np.ndarray, bits: int) -> np.ndarray:
    """Clamp to the range of a signed integer of `bits` bits."""
    return np.clip(values, -(1 << (bits - 1)), (1 << (bits - 1)) - 1)


def exact_product(left: np.ndarray, right: np.ndarray, bound: int) -> np.ndarray:
    """`left @ right` as int32, for integers whose absolute products sum to at most `bound`.

    Whole numbers below 2**24 are exact in float32 and below 2**53 in float64, in any order of
    summation, so BLAS gives the integer result many times faster than NumPy's integer loop.
    """
    carrier = np.float32 if bound < 1 << 24 else np.float64
    return (left.astype(carrier, copy=False) @ right.astype(carrier, copy=False)).astype(np.int32)


def largest_sum(weights: np.ndarray, biases: np.ndarray) -> int:
    """A bound on every partial sum of weights x + biases, in any order, for any int16 x."""
    row_weights = np.abs(weights).reshape(len(biases), -1).sum(axis=1)
    return int((row_weights * INPUT_MAGNITUDE + np.abs(biases)).max())


def largest_squared_distance(prototypes: np.ndarray, bits: int) -> int:
    """A bound on |z - w|**2 and its partial sums, for any z of `bits` bits."""
    farthest_corner = np.abs(prototypes) + (1 << (bits - 1))
    return int((farthest_corner**2).sum(axis=1).max())


def relative_margin(nearest: np.ndarray, runner_up: np.ndarray) -> np.ndarray:
    """(d2 - d1) / (d2 + d1) in units of 1 / MARGIN_ONE, rounded down; 0 where both are 0."""
    nearest, runner_up = nearest.astype(np.int64), runner_up.astype(np.int64)
    return (runner_up - nearest) * MARGIN_ONE // np.maximum(runner_up + nearest, 1)


def check_table(
    name: str, table: np.ndarray, shape: tuple[int | None, ...], low: int, high: int
) -> None:
    """Require whole numbers from `low` to `high`; None in `shape` stands for any length."""
    fits = table.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, table.shape, strict=True)
    )
    require(fits and table.size > 0, f"the table of {name} has the wrong shape")
    require(table.dtype == np.int64, f"the table of {name} must hold whole numbers")
    require(low <= table.min() and table.max() <= high, f"the table of {name} is out of range")


def check_signed(name: str, table: np.ndarray, shape: tuple[int | None, ...], bits: int) -> None:
    check_table(name, table, shape, -(1 << (bits - 1)), (1 << (bits - 1)) - 1)


def blocks(rows: np.ndarray, prototypes: int) -> Iterator[np.ndarray]:
    """`rows` in pieces whose distances stay in the cache; one empty piece for no rows."""
    length = max(CELLS_AT_ONCE // max(prototypes, rows.shape[1]), 256)
    return (rows[start : start + length] for start in range(0, max(len(rows), 1), length))
