"""Terms that are added to the cost. Each is a mean over the rows, free of the data's units."""

import math
from typing import Any, NamedTuple

import numpy as np

from lvq_edge.training.fast_math import added
from lvq_edge.training.jit import jitable
from lvq_edge.training.parts import Winners, typical_total, zeros_for

RIDGE = 1e-6  # of the mean eigenvalue; keeps a collapsed Omega invertible


class NoPenalty(NamedTuple):
    value: float = 0.0  # Numba cannot pass a part without fields

    def penalise(self, distance: Any, batch: tuple, winners: Winners, gradients: tuple) -> float:
        return self.value


class Penalties(NamedTuple):
    """generative d_winner / scale + border |w+ - w-|**2 / rank + regularization collapse(Omega)

    The first two move only the prototypes: the metric could lower them just by shrinking. The
    first batch sets `scale` to a typical d+ + d-. The metric stacks maps of `rank` rows, or is
    diagonal if `rank` is 0.
    """

    generative: float
    border: float
    regularization: float
    rank: int
    scale: np.ndarray

    def penalise(self, distance: Any, batch: tuple, winners: Winners, gradients: tuple) -> float:
        (prototypes, metric, x, cache), (by_prototype, by_metric) = batch, gradients
        total = 0.0
        if self.generative:
            if self.scale[0] == 0:
                self.scale[0] = typical_total(winners)
            weight, gradient = self.generative / self.scale[0], zeros_for(winners)[1]
            for i in range(len(x)):
                is_right = winners.to_right[i] < winners.to_wrong[i]
                gradient[winners.right[i] if is_right else winners.wrong[i], i] = weight
                total += weight * min(winners.to_right[i], winners.to_wrong[i])
            added(by_prototype, distance.backward(prototypes, metric, x, cache, gradient)[0])
        if self.border:
            total += border_penalty(prototypes, winners, self.border, by_prototype)
        if self.regularization:
            height = max(self.rank, 1)
            weight = self.regularization * len(x) * height / len(metric)
            for top in range(0, len(metric), height):
                omega, by_omega = metric[top : top + height], by_metric[top : top + height]
                if self.rank:
                    total += collapse(omega, weight, by_omega)
                else:
                    total += collapse_of_gains(omega[0], weight, by_omega[0])
        return total


@jitable
def border_penalty(
    prototypes: np.ndarray, winners: Winners, weight: float, by_prototype: np.ndarray
) -> float:
    total, each = 0.0, weight / prototypes.shape[1]
    for i in range(len(winners.labels)):
        for r in range(prototypes.shape[1]):
            gap = prototypes[winners.right[i], r] - prototypes[winners.wrong[i], r]
            total += each * gap * gap
            by_prototype[winners.right[i], r] += 2 * each * gap
            by_prototype[winners.wrong[i], r] -= 2 * each * gap
    return total


@jitable
def collapse(omega: np.ndarray, weight: float, by_omega: np.ndarray) -> float:
    """log(arithmetic / geometric mean) / 2 of the eigenvalues of Omega Omega'."""
    rank, width = omega.shape
    gram, mean = np.dot(omega, omega.T), 1e-30
    for r in range(rank):
        mean += gram[r, r] / rank
    table = np.empty((rank, rank + width))  # Gauss-Jordan turns [gram, Omega] into [1, solved]
    for r in range(rank):
        for c in range(rank):
            table[r, c] = gram[r, c] + (r == c) * RIDGE * mean
        for j in range(width):
            table[r, rank + j] = omega[r, j]
    mean_log = 0.0
    for r in range(rank):
        pivot, pivot_row = max(table[r, r], RIDGE * mean), table[r]
        mean_log += math.log(pivot) / rank
        for c in range(rank + width):
            pivot_row[c] /= pivot
        for other in range(rank):
            if other != r:
                row, factor = table[other], table[other, r]
                for c in range(rank + width):
                    row[c] -= factor * pivot_row[c]
    for r in range(rank):
        for j in range(width):
            by_omega[r, j] += weight / rank * (omega[r, j] / mean - table[r, rank + j])
    return weight * (math.log(mean) - mean_log) / 2


@jitable
def collapse_of_gains(gains: np.ndarray, weight: float, by_gain: np.ndarray) -> float:
    """`collapse` for a diagonal Omega."""
    mean, mean_log = 1e-30, 0.0
    for gain in gains:
        mean += gain * gain / len(gains)
    for j in range(len(gains)):
        square = gains[j] * gains[j] + RIDGE * mean
        mean_log += math.log(square) / len(gains)
        by_gain[j] += weight / len(gains) * (gains[j] / mean - gains[j] / square)
    return weight * (math.log(mean) - mean_log) / 2
