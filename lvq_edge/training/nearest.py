"""Batch prediction for the float forms that are worth a compiled loop."""

import numpy as np

from lvq_edge.training.fast_math import add_powers
from lvq_edge.training.jit import kernel

BLOCK = 256  # rows whose scores stay in the cache


def nearest_mapped(
    raw: np.ndarray, centre: np.ndarray, omega: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """The nearest point has the highest score z.w - |w|**2 / 2, which is a matrix product."""
    (count, rank), features = points.shape, len(centre)
    if omega.ndim == 1:
        first, last = np.empty((0, features)), points * omega
    elif count * features <= rank * (count + features):  # one product is less work than two
        first, last = np.empty((0, features)), points @ omega
    else:
        first, last = omega, points
    rounded = centre.astype(raw.dtype)
    drift = rounded - centre
    drift = drift * omega if omega.ndim == 1 else omega @ drift
    biases = points @ drift - np.einsum("ij,ij->i", points, points) / 2
    tables = (np.ascontiguousarray(table, np.float32) for table in (first, last, biases))
    return best_scores(np.ascontiguousarray(raw), rounded, *tables)


@kernel
def best_scores(
    raw: np.ndarray, centre: np.ndarray, first: np.ndarray, last: np.ndarray, biases: np.ndarray
) -> np.ndarray:
    """The argmax of last first (raw - centre) + biases; an empty `first` is left out."""
    winners = np.zeros(len(raw), np.int32)
    best, buffer = np.empty(BLOCK, np.float32), np.empty((BLOCK, len(centre)), np.float32)
    for start in range(0, len(raw), BLOCK):
        rows, winner = raw[start : start + BLOCK], winners[start : start + BLOCK]
        x = buffer[: len(rows)]
        for i in range(len(rows)):
            best[i] = -np.inf
            for j in range(len(centre)):
                x[i, j] = rows[i, j] - centre[j]
        scores = np.dot(last, np.dot(first, x.T)) if len(first) else np.dot(last, x.T)
        for k in range(len(last)):
            bias, index = biases[k], np.int32(k)
            for i in range(len(rows)):
                score = scores[k, i] + bias
                winner[i] = max(winner[i], index if score > best[i] else np.int32(0))
                best[i] = max(best[i], score)
    return winners


def nearest_by_axis(
    raw: np.ndarray,
    centre: np.ndarray,
    omega: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    power: float,
) -> np.ndarray:
    """The argmin of sum(|z - w|**power). Prototype k is compared with z from `starts[k]` on."""
    rounded, gains = centre.astype(raw.dtype), omega.astype(np.float32)
    drift = (rounded - centre) * omega if omega.ndim == 1 else omega @ (rounded - centre)
    points = (points - drift[starts[:, None] + np.arange(points.shape[1])]).astype(np.float32)
    winners = np.empty(len(raw), np.int32)
    for start in range(0, len(raw), 2 * BLOCK):
        block = slice(start, start + 2 * BLOCK)
        x = (raw[block] - rounded).astype(np.float32, copy=False).T
        z = np.multiply(x, gains[:, None], order="C") if omega.ndim == 1 else gains @ x
        winners[block] = least_sums(z, np.ascontiguousarray(points), starts, float(power))
    return winners


@kernel
def least_sums(z: np.ndarray, points: np.ndarray, starts: np.ndarray, power: float) -> np.ndarray:
    """`z` is axes x rows."""
    rows = z.shape[1]
    winners, least = np.zeros(rows, np.int32), np.full(rows, np.inf, np.float32)
    total = np.empty(rows, np.float32)
    for k in range(len(points)):
        total[:] = 0
        for axis in range(points.shape[1]):
            add_powers(total, z[starts[k] + axis], points[k, axis], np.float32(power))
        index = np.int32(k)
        for i in range(rows):
            winners[i] = max(winners[i], index if total[i] < least[i] else np.int32(0))
            least[i] = min(least[i], total[i])
    return winners
