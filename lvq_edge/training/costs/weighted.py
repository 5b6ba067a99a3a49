"""Costs that wrap another to aim at error costs, the F-measure or the area under the ROC curve."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.training.fast_math import sigmoid, times
from lvq_edge.training.jit import jitable
from lvq_edge.training.parts import Winners, add_by_mu, find_winners, mu_of

CONFUSION_DECAY = 0.98  # the factor on the running confusion matrix after each batch
LEAST_ERROR_WEIGHT = (
    0.02  # of the highest weight, so that classes that F ignores are still told apart
)

# Pairs say nothing about where the border lies or about the other classes, so a little of the
# ordinary cost is added.
INNER_WEIGHT = 0.05


class CostSensitive(NamedTuple):
    """The cost of `inner`, times error_weights[the row's class, the class of w-]."""

    inner: Any
    error_weights: np.ndarray

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        losses, gradient = self.inner.loss_and_gradient(winners, progress)
        factors = np.empty(len(losses), gradient.dtype)
        for i in range(len(losses)):
            factors[i] = self.error_weights[
                winners.labels[i], winners.prototype_labels[winners.wrong[i]]
            ]
            losses[i] *= factors[i]
        for k in range(len(gradient)):
            for i in range(len(losses)):
                gradient[k, i] *= factors[i]
        return losses, gradient


class FMeasure(NamedTuple):
    """1 - F, linearised: each confusion is weighted by what one more of it would take from F.

    F is the mean over the `counted` classes, in the running confusion matrix `confusion`. A row of
    class c stands for row_weights[c] rows.
    """

    weighted: CostSensitive
    beta: float
    counted: np.ndarray
    row_weights: np.ndarray
    confusion: np.ndarray

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        losses, gradient = self.weighted.loss_and_gradient(winners, progress)
        classes, error_weights = len(self.confusion), self.weighted.error_weights
        for a in range(classes):
            for b in range(classes):
                self.confusion[a, b] *= CONFUSION_DECAY
        for i in range(len(losses)):
            is_right, label = winners.to_right[i] < winners.to_wrong[i], winners.labels[i]
            self.confusion[
                label, label if is_right else winners.prototype_labels[winners.wrong[i]]
            ] += self.row_weights[label]
        slopes, highest = f_gradient(self.confusion, self.beta, self.counted), 1e-300
        for a in range(classes):
            for b in range(classes):
                highest = max(highest, slopes[a, b] * self.row_weights[a])
        for a in range(classes):
            for b in range(classes):
                error_weights[a, b] = max(
                    slopes[a, b] * self.row_weights[a] / highest, LEAST_ERROR_WEIGHT
                )
        return losses, gradient


@jitable
def f_gradient(confusion: np.ndarray, beta: float, counted: np.ndarray) -> np.ndarray:
    """How fast the sum of the counted classes' F falls as rows of class a are taken for b."""
    classes = len(confusion)
    missed, false = np.zeros(classes), np.zeros(classes)
    for c in range(classes):
        size = 1e-9
        for other in range(classes):
            size += beta**2 * confusion[c, other] + confusion[other, c]
        f = (1 + beta**2) * confusion[c, c] / size
        missed[c], false[c] = counted[c] * (1 + beta**2 - f) / size, counted[c] * f / size
    losses = np.zeros((classes, classes))
    for a in range(classes):
        for b in range(classes):
            losses[a, b] = (a != b) * (missed[a] + false[b])
    return losses


class Pairwise(NamedTuple):
    """sigmoid(slope (m_p - m_n)) over each pair of a positive and a negative row of the batch.

    m = (d_positive - d_other) / (d_positive + d_other). The cost of `inner` is added, weakly.
    """

    inner: Any
    positive: int
    first_slope: float
    slope: float

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        slope = np.float32(self.first_slope + (self.slope - self.first_slope) * progress)
        losses, gradient = self.inner.loss_and_gradient(winners, progress)
        gradient, rows = times(gradient, INNER_WEIGHT), len(losses)
        sides = find_winners(
            winners.distances, winners.prototype_labels, np.full(rows, self.positive, np.int32)
        )
        m, negative = np.empty(rows, gradient.dtype), np.empty(rows, gradient.dtype)
        by_m, positives = np.zeros(rows, gradient.dtype), 0
        for i in range(rows):
            m[i], negative[i] = mu_of(sides, i), winners.labels[i] != self.positive
            positives += winners.labels[i] == self.positive
            losses[i] *= INNER_WEIGHT
        each = rows / max(positives * (rows - positives), 1)
        for p in range(rows):
            if not negative[p]:
                misorders, steepness = np.float32(0), np.float32(0)
                for n in range(rows):
                    misorder = negative[n] * sigmoid(slope * (m[p] - m[n]))
                    misorders += misorder
                    steepness += misorder * (np.float32(1) - misorder)
                    by_m[n] -= misorder * (np.float32(1) - misorder)
                losses[p] += each * misorders
                by_m[p] = steepness
        for i in range(rows):
            add_by_mu(gradient, sides, i, each * slope * by_m[i])
        return losses, gradient
