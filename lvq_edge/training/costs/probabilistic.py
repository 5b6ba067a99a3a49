"""Costs under which every near prototype learns from a row: RSLVQ, SNPC, CELVQ and `soft`."""

import math
from typing import NamedTuple

import numpy as np

from lvq_edge.training.fast_math import fast_exp
from lvq_edge.training.jit import jitable
from lvq_edge.training.parts import HUGE, Winners, typical_total, zeros_for

POWER = 16
SHARPNESS = 2.0  # how much sharper the softmin within a side is than the softmax between the sides
LEAST_BASE = np.float32(0.02)  # bounds 1 - g / POWER, so that its 15th power is a normal float32


class Gaussian(NamedTuple):
    """-log(p), or 1 - p if `counts_errors`, where p is the posterior of the right class.

    A prototype's density is exp(-slope d / scale); with `nearest_only`, only the nearest of each
    class counts. The first batch sets `scale` to a typical d+ + d-, and the rising slope narrows
    the Gaussians.
    """

    first_slope: float
    slope: float
    counts_errors: bool
    nearest_only: bool
    scale: np.ndarray

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        if self.scale[0] == 0:
            self.scale[0] = typical_total(winners)
        slope = self.first_slope + (self.slope - self.first_slope) * progress
        rate, labels = np.float32(slope / self.scale[0]), winners.labels
        losses, gradient = zeros_for(winners)
        # Densities are relative to that of w+ or w-, so that neither sum underflows.
        for k in range(len(gradient)):
            label = winners.prototype_labels[k]
            for i in range(len(labels)):
                right, wrong = winners.to_right[i], winners.to_wrong[i]
                gap = winners.distances[k, i] - (right if labels[i] == label else wrong)
                gradient[k, i] = fast_exp(-rate * max(gap, np.float32(0)))
        if self.nearest_only:
            keep_nearest_of_each_class(winners, gradient)
        sums = np.zeros((2, len(labels)), gradient.dtype)
        for k in range(len(gradient)):
            label = winners.prototype_labels[k]
            for i in range(len(labels)):
                own = np.float32(labels[i] == label)
                sums[0, i] += own * gradient[k, i]
                sums[1, i] += (np.float32(1) - own) * gradient[k, i]
        for i in range(len(labels)):
            gap = winners.to_right[i] - winners.to_wrong[i]
            log_odds = max(rate * gap + math.log(sums[1, i] / sums[0, i]), -30.0)
            error = 1 / (1 + math.exp(-log_odds))
            log_loss = max(log_odds, 0.0) + math.log(1 + math.exp(-abs(log_odds)))
            losses[i] = error if self.counts_errors else log_loss
            by_gap = rate * (error * (1 - error) if self.counts_errors else error)
            sums[0, i], sums[1, i] = by_gap / sums[0, i], -by_gap / sums[1, i]
        for k in range(len(gradient)):
            label = winners.prototype_labels[k]
            for i in range(len(labels)):
                attraction, repulsion = sums[0, i], sums[1, i]
                gradient[k, i] *= attraction if labels[i] == label else repulsion
        return losses, gradient


@jitable
def keep_nearest_of_each_class(winners: Winners, densities: np.ndarray) -> None:
    classes = 0
    for label in winners.prototype_labels:
        classes = max(classes, label + 1)
    nearest = np.full((classes, densities.shape[1]), HUGE, densities.dtype)
    for k in range(len(densities)):
        best = nearest[winners.prototype_labels[k]]
        for i in range(len(best)):
            best[i] = min(best[i], winners.distances[k, i])
    for k in range(len(densities)):
        best = nearest[winners.prototype_labels[k]]
        for i in range(len(best)):
            densities[k, i] *= np.float32(winners.distances[k, i] <= best[i])


class Soft(NamedTuple):
    """log(1 + exp(m)), with m = slope mu + log(S- / S+) / SHARPNESS and a rising slope.

    S+ sums q(g_k) over the row's own prototypes, and S- over the others, where
    g_k = SHARPNESS slope (d_k - d+-) / (d+ + d-). q(g) = (1 - g / POWER)**POWER stands for
    exp(-g), which would not vectorise.
    """

    first_slope: float
    slope: float

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        slope = self.first_slope + (self.slope - self.first_slope) * progress
        gradient, sums = soft_sums(winners, slope * SHARPNESS / POWER)
        losses = np.empty(len(winners.labels), gradient.dtype)
        for i in range(len(winners.labels)):
            total = winners.to_right[i] + winners.to_wrong[i]
            mu = (winners.to_right[i] - winners.to_wrong[i]) / total
            right_mass, wrong_mass = sums[0, i], sums[1, i]
            right_ratio, wrong_ratio = sums[2, i] / right_mass, sums[3, i] / wrong_mass
            odds = math.exp(slope * mu) * (wrong_mass / right_mass) ** (1 / SHARPNESS)
            losses[i] = math.log(1 + odds)
            by_m = odds / (1 + odds) if odds > 1e-6 else 0.0
            by_gap = by_m * slope / total
            by_total = by_m * POWER / SHARPNESS / total * (wrong_ratio - right_ratio) - by_gap * mu
            # From here on, the rows of `sums` hold the factors for each side and each winner.
            sums[0, i], sums[1, i] = by_gap / right_mass, -by_gap / wrong_mass
            sums[2, i] = by_total + by_gap * (1 - right_ratio)
            sums[3, i] = by_total - by_gap * (1 - wrong_ratio)
        for k in range(len(gradient)):
            label = winners.prototype_labels[k]
            for i in range(len(winners.labels)):
                attraction, repulsion = sums[0, i], sums[1, i]
                gradient[k, i] *= attraction if winners.labels[i] == label else repulsion
        for i in range(len(winners.labels)):
            gradient[winners.right[i], i] += sums[2, i]
            gradient[winners.wrong[i], i] += sums[3, i]
        return losses, gradient


@jitable
def soft_sums(winners: Winners, steepness: float) -> tuple[np.ndarray, np.ndarray]:
    """-q' of every distance; and for each row S+, S-, and the sums of -q' on either side."""
    distances, labels = winners.distances, winners.labels
    slopes = np.empty(distances.shape, distances.dtype)
    sums = np.zeros((4, len(labels)), distances.dtype)
    scale, base = np.empty(len(labels), distances.dtype), np.empty(len(labels), distances.dtype)
    for i in range(len(labels)):
        scale[i] = steepness / (winners.to_right[i] + winners.to_wrong[i])
    for k in range(len(distances)):
        label = winners.prototype_labels[k]
        # Short loops over few arrays are the ones that the compiler vectorises.
        for i in range(len(labels)):
            right, wrong = winners.to_right[i], winners.to_wrong[i]
            gap = max(distances[k, i] - (right if labels[i] == label else wrong), np.float32(0))
            base[i] = max(np.float32(1) - gap * scale[i], LEAST_BASE)
            cube = base[i] * base[i] * base[i]
            slopes[k, i] = (cube * cube) * (cube * cube) * cube
        for i in range(len(labels)):
            own, term = np.float32(labels[i] == label), slopes[k, i] * base[i]
            sums[0, i] += own * term
            sums[1, i] += (np.float32(1) - own) * term
        for i in range(len(labels)):
            own = np.float32(labels[i] == label)
            sums[2, i] += own * slopes[k, i]
            sums[3, i] += (np.float32(1) - own) * slopes[k, i]
    return slopes, sums
