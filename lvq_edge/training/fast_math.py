"""Arithmetic for kernels, written so that Numba compiles it soon and vectorises it.

Compiled, `fast_exp` and `fast_log` work in float32 and are good to 1e-5. As plain Python they are
exact. The matrix helpers are loops, which compile sooner than NumPy's array expressions.
"""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from lvq_edge.training.jit import OPTIONS, jitable

MAX_EXPONENT = np.float32(40)  # keeps exp(x) far from the subnormal floats, which are slow
LN2 = np.float32(math.log(2))
ROOT_HALF = 0x3F3504F3  # sqrt(1 / 2) as the bits of a float32


def fast_exp(x: Any) -> Any:
    return np.exp(min(max(x, -MAX_EXPONENT), MAX_EXPONENT), dtype=np.float64)


def fast_log(x: Any) -> Any:
    """For x above 0."""
    return np.log(x, dtype=np.float64)


@jitable
def sigmoid(x: Any) -> Any:
    return np.float32(1) / (np.float32(1) + fast_exp(-x))


@jitable
def add_powers(total: np.ndarray, z: np.ndarray, w: float, power: np.float32) -> None:
    """total += |z - w|**power"""
    if power == 2:
        for i in range(len(z)):
            total[i] += (z[i] - w) * (z[i] - w)
    elif power == 1:
        for i in range(len(z)):
            total[i] += abs(z[i] - w)
    elif power == 1.5:
        for i in range(len(z)):
            total[i] += abs(z[i] - w) * np.sqrt(abs(z[i] - w))
    else:
        for i in range(len(z)):
            total[i] += fast_exp(power * fast_log(abs(z[i] - w) + np.float32(1e-12)))


@overload(fast_exp, jit_options=OPTIONS)  # type: ignore[arg-type]
def _exp_by_series(x):  # type: ignore[no-untyped-def]
    def series(x):  # type: ignore[no-untyped-def]
        bounded = min(max(np.float32(x), -MAX_EXPONENT), MAX_EXPONENT)
        twos = np.int32(bounded / LN2 + np.float32(127.5))
        r = bounded - np.float32(twos) * LN2 + np.float32(127) * LN2
        tail = np.float32(1 / 6) + r * (np.float32(1 / 24) + r * np.float32(1 / 120))
        rest = np.float32(1) + r * (np.float32(1) + r * (np.float32(0.5) + r * tail))
        return rest * np.int32(twos << 23).view(np.float32)

    return series


@overload(fast_log, jit_options=OPTIONS)  # type: ignore[arg-type]
def _log_by_series(x):  # type: ignore[no-untyped-def]
    def series(x):  # type: ignore[no-untyped-def]
        bits = np.float32(x).view(np.int32)
        twos = np.int32(np.int32(bits - ROOT_HALF) >> 23)
        rest = np.int32(bits - (twos << 23)).view(np.float32)
        s = (rest - np.float32(1)) / (rest + np.float32(1))
        tail = np.float32(2 / 3) + s * s * (np.float32(2 / 5) + s * s * np.float32(2 / 7))
        return np.float32(twos) * LN2 + s * (np.float32(2) + s * s * tail)

    return series


@jitable
def transposed(matrix: np.ndarray) -> np.ndarray:
    result = np.empty((matrix.shape[1], len(matrix)), matrix.dtype)
    for j in range(matrix.shape[1]):
        for i in range(len(matrix)):
            result[j, i] = matrix[i, j]
    return result


@jitable
def columns_of(matrix: np.ndarray, start: int, stop: int) -> np.ndarray:
    piece = np.empty((len(matrix), stop - start), matrix.dtype)
    for i in range(len(matrix)):
        row = matrix[i, start:stop]
        for j in range(len(row)):
            piece[i, j] = row[j]
    return piece


@jitable
def scaled(matrix: np.ndarray, factors: np.ndarray) -> np.ndarray:
    product = np.empty(matrix.shape, matrix.dtype)
    for k in range(len(matrix)):
        for i in range(matrix.shape[1]):
            product[k, i] = matrix[k, i] * factors[k, i]
    return product


@jitable
def times(matrix: np.ndarray, factor: float) -> np.ndarray:
    product = np.empty(matrix.shape, matrix.dtype)
    for k in range(len(matrix)):
        for i in range(matrix.shape[1]):
            product[k, i] = matrix[k, i] * factor
    return product


@jitable
def added(total: np.ndarray, more: np.ndarray) -> np.ndarray:
    """`total`, after `more` has been added to it in place."""
    for k in range(len(total)):
        for i in range(total.shape[1]):
            total[k, i] += more[k, i]
    return total


def new_state(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(0, 1 << 64, 1, dtype=np.uint64)


@jitable
def uniform(state: np.ndarray) -> float:
    """The next number in [0, 1), from the top bits of Knuth's 64-bit congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(11)) * 2.0**-53
