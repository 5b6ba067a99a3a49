"""Chow's costs, whose two thresholds are learned together with the prototypes."""

import math
from typing import Any, NamedTuple

import numpy as np

from lvq_edge.training.fast_math import added, sigmoid, times
from lvq_edge.training.jit import jitable
from lvq_edge.training.loop import adam
from lvq_edge.training.parts import Winners, add_by_mu, mu_of, zeros_for

THRESHOLD_RATE = 0.01
LOG_SCALE = 3.0  # The logarithm is stored divided by this, so that Adam's steps move it further.
FIRST_MARGIN, WIDEST_MARGIN = 0.1, 0.95


class Rejecting(NamedTuple):
    """(1 - o) (C_r f(mu + margin) + (1 - C_r) f(mu - margin)) + o C_o + the weighted `inner`

    f is the sigmoid of `slope`, and o = f(log(d / t) / 2) for the winner's distance d and the
    outlier threshold t. `thresholds` holds the margin and log(t) / LOG_SCALE. A cost of 0 turns its
    option off.
    """

    inner: Any
    inner_weight: float
    slope: float
    reject_cost: float
    outlier_cost: float
    thresholds: np.ndarray
    moments: np.ndarray

    @classmethod
    def starting_at(cls, outlier_distance: float, *fields: Any) -> "Rejecting":
        """With this initial outlier threshold. The `fields` are those before `thresholds`."""
        thresholds = np.array([FIRST_MARGIN, math.log(outlier_distance) / LOG_SCALE])
        return cls._make([*fields, thresholds, np.zeros((2, 2))])

    @property
    def margin(self) -> float | None:
        return float(self.thresholds[0]) if self.reject_cost else None

    @property
    def outlier_distance(self) -> float | None:
        return math.exp(LOG_SCALE * self.thresholds[1]) if self.outlier_cost else None

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        losses, gradient, by_thresholds = chow(self, winners)
        inner_losses, inner_gradient = self.inner.loss_and_gradient(winners, progress)
        for i in range(len(losses)):
            losses[i] += self.inner_weight * inner_losses[i]
        adam(self.thresholds, by_thresholds, self.moments, THRESHOLD_RATE * (1 - progress))
        self.thresholds[0] = min(max(self.thresholds[0], 0), WIDEST_MARGIN)
        return losses, added(gradient, times(inner_gradient, self.inner_weight))


@jitable
def chow(cost: Rejecting, winners: Winners) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's cost, and the derivatives of their sum by the distances and the thresholds."""
    (losses, gradient), slope = zeros_for(winners), cost.slope
    by_thresholds = np.zeros(2, gradient.dtype)
    margin = cost.thresholds[0] if cost.reject_cost else 0.0
    for i in range(len(losses)):
        mu = mu_of(winners, i)
        unsure, wrong = sigmoid(slope * (mu + margin)), sigmoid(slope * (mu - margin))
        inside = cost.reject_cost * unsure + (1 - cost.reject_cost) * wrong
        by_unsure = cost.reject_cost * slope * unsure * (1 - unsure)
        by_wrong = (1 - cost.reject_cost) * slope * wrong * (1 - wrong)
        nearest, outside = min(winners.to_right[i], winners.to_wrong[i]), 0.0
        if cost.outlier_cost:
            outside = sigmoid(slope / 2 * (math.log(nearest) - LOG_SCALE * cost.thresholds[1]))
        by_log = (cost.outlier_cost - inside) * slope / 2 * outside * (1 - outside)
        losses[i] = (1 - outside) * inside + outside * cost.outlier_cost
        add_by_mu(gradient, winners, i, (1 - outside) * (by_unsure + by_wrong))
        gradient[winners.right[i] if mu < 0 else winners.wrong[i], i] += by_log / nearest
        by_thresholds[0] += (1 - outside) * (by_unsure - by_wrong)
        by_thresholds[1] -= LOG_SCALE * by_log
    return losses, gradient, by_thresholds
