"""The cost of GLVQ, which is a function of mu, and its two cooperative variants.

Those serve the first steps of a training, since under them a prototype that wins no row learns too.
"""

import math
from typing import NamedTuple

import numpy as np

from lvq_edge.training.fast_math import fast_exp, fast_log, sigmoid
from lvq_edge.training.parts import TINY, Winners, add_by_mu, mu_of, zeros_for

LAST_WIDTH = 0.2  # the width of neural gas's neighbourhood in the end, in ranks
LAST_POWER = 12.0


class Relative(NamedTuple):
    """sigmoid(slope * mu), with mu = (d+ - d-) / (d+ + d-) and a slope that rises as it goes."""

    first_slope: float
    slope: float

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        slope = self.first_slope + (self.slope - self.first_slope) * progress
        losses, gradient = zeros_for(winners)
        for i in range(len(winners.labels)):
            right, wrong = winners.to_right[i], winners.to_wrong[i]
            error = 1 / (1 + math.exp(slope * (wrong - right) / (right + wrong)))
            by_mu = slope * error * (1 - error)
            gradient[winners.right[i], i] = by_mu * 2 * wrong / (right + wrong) ** 2
            gradient[winners.wrong[i], i] = -by_mu * 2 * right / (right + wrong) ** 2
            losses[i] = error
        return losses, gradient


class Identity(NamedTuple):
    """slope (1 + mu): every row counts, however far from the border."""

    slope: float = 0.5  # so that, like a sigmoid, it runs from 0 to 1

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        losses, gradient = zeros_for(winners)
        for i in range(len(losses)):
            losses[i] = self.slope * (1 + mu_of(winners, i))
            add_by_mu(gradient, winners, i, self.slope)
        return losses, gradient


class NeuralGas(NamedTuple):
    """The mean of sigmoid(slope mu_k) over the row's own prototypes, weighted exp(-rank / width).

    mu_k has d_k in the place of d+. The neighbourhood's width falls from `first_width` to near 0.
    """

    slope: float
    first_width: float

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        width = self.first_width * (LAST_WIDTH / self.first_width) ** progress
        distances, prototype_labels, slope = (
            winners.distances,
            winners.prototype_labels,
            np.float32(self.slope),
        )
        losses, gradient = zeros_for(winners)
        own, near = (
            np.empty(len(prototype_labels), np.int64),
            np.empty(len(prototype_labels), gradient.dtype),
        )
        shares = np.empty(len(prototype_labels), gradient.dtype)
        for rank in range(len(prototype_labels)):
            shares[rank] = fast_exp(-rank / width)
        for i in range(len(losses)):
            count, total, wrong = 0, np.float32(0), winners.to_wrong[i]
            for k in range(len(prototype_labels)):
                if prototype_labels[k] == winners.labels[i]:
                    own[count], near[count] = k, max(distances[k, i], TINY)
                    total += shares[count]
                    count += 1
            for j in range(count):
                right, rank = near[j], 0
                for other in range(count):
                    rank += near[other] < right
                error = sigmoid(slope * (right - wrong) / (right + wrong))
                losses[i] += shares[rank] / total * error
                by_mu = shares[rank] / total * slope * error * (1 - error)
                gradient[own[j], i] = by_mu * 2 * wrong / (right + wrong) ** 2
                gradient[winners.wrong[i], i] -= by_mu * 2 * right / (right + wrong) ** 2
        return losses, gradient


class Harmonic(NamedTuple):
    """sigmoid(slope mu), with mean(d**-p)**(-1 / p) over each side in the place of d+ and d-.

    p rises from 1, the harmonic mean, to where that is nearly the minimum.
    """

    slope: float

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        power, labels = np.float32(LAST_POWER**progress), winners.labels
        losses, gradient = zeros_for(winners)
        sums, own_count = (
            np.zeros((2, len(labels)), gradient.dtype),
            np.zeros(len(labels), gradient.dtype),
        )
        for k in range(len(gradient)):
            label = winners.prototype_labels[k]
            for i in range(len(labels)):
                right, wrong = winners.to_right[i], winners.to_wrong[i]
                nearest = right if labels[i] == label else wrong
                ratio = nearest / max(winners.distances[k, i], TINY)
                gradient[k, i] = fast_exp(power * fast_log(ratio))
            for i in range(len(labels)):
                own = np.float32(labels[i] == label)
                sums[0, i] += own * gradient[k, i]
                sums[1, i] += (np.float32(1) - own) * gradient[k, i]
                own_count[i] += own
        for i in range(len(labels)):
            right = winners.to_right[i] * fast_exp(fast_log(own_count[i] / sums[0, i]) / power)
            others = len(gradient) - own_count[i]
            wrong = winners.to_wrong[i] * fast_exp(fast_log(others / sums[1, i]) / power)
            losses[i] = sigmoid(self.slope * (right - wrong) / (right + wrong))
            by_log = (
                self.slope * losses[i] * (1 - losses[i]) * 2 * right * wrong / (right + wrong) ** 2
            )
            sums[0, i], sums[1, i] = by_log / sums[0, i], -by_log / sums[1, i]
        for k in range(len(gradient)):
            label = winners.prototype_labels[k]
            for i in range(len(labels)):
                attraction, repulsion = sums[0, i], sums[1, i]
                side = attraction if labels[i] == label else repulsion
                gradient[k, i] *= side / max(winners.distances[k, i], TINY)
        return losses, gradient
