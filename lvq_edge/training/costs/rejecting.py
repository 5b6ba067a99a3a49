"""Chow's costs, whose two thresholds are learned together with the prototypes."""

import math
from typing import Any, NamedTuple

import numpy as np

from lvq_edge.training.fast_math import added, sigmoid, times
from lvq_edge.training.jit import jitable
from lvq_edge.training.loop import adam
from lvq_edge.training.winners import Contest, add_by_mu, blank, mu_of

THRESHOLD_RATE = 0.01
HASTE = 3.0  # a logarithm has further to go than a margin
FIRST_MARGIN, WIDEST_MARGIN = 0.1, 0.95


class Rejecting(NamedTuple):
    """(1 - o) (C_r f(mu + margin) + (1 - C_r) f(mu - margin)) + o C_o, plus `keeps` times `inner`.

    f is the sigmoid of `slope`, and o = f(log(d / far) / 2) for the distance d of the winner.
    `thresholds` holds the margin and log(far) / HASTE. A cost of 0 turns its option off.
    """

    inner: Any
    keeps: float
    slope: float
    reject_cost: float
    outlier_cost: float
    thresholds: np.ndarray
    moments: np.ndarray

    @classmethod
    def beyond(cls, far: float, *fields: Any) -> "Rejecting":
        """At first, rows are outliers beyond `far`. The `fields` are those before `thresholds`."""
        thresholds = np.array([FIRST_MARGIN, math.log(far) / HASTE])
        return cls._make([*fields, thresholds, np.zeros((2, 2))])

    @property
    def margin(self) -> float | None:
        return float(self.thresholds[0]) if self.reject_cost else None

    @property
    def far(self) -> float | None:
        return math.exp(HASTE * self.thresholds[1]) if self.outlier_cost else None

    def pull(self, contest: Contest, progress: float) -> tuple[np.ndarray, np.ndarray]:
        losses, pull, by_thresholds = chow(self, contest)
        inner_losses, inner_pull = self.inner.pull(contest, progress)
        for i in range(len(losses)):
            losses[i] += self.keeps * inner_losses[i]
        adam(self.thresholds, by_thresholds, self.moments, THRESHOLD_RATE * (1 - progress))
        self.thresholds[0] = min(max(self.thresholds[0], 0), WIDEST_MARGIN)
        return losses, added(pull, times(inner_pull, self.keeps))


@jitable
def chow(cost: Rejecting, contest: Contest) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's cost, and the derivatives of their sum by the distances and the thresholds."""
    (losses, pull), slope = blank(contest), cost.slope
    by_thresholds = np.zeros(2, pull.dtype)
    margin = cost.thresholds[0] if cost.reject_cost else 0.0
    for i in range(len(losses)):
        mu = mu_of(contest, i)
        unsure, wrong = sigmoid(slope * (mu + margin)), sigmoid(slope * (mu - margin))
        inside = cost.reject_cost * unsure + (1 - cost.reject_cost) * wrong
        by_unsure = cost.reject_cost * slope * unsure * (1 - unsure)
        by_wrong = (1 - cost.reject_cost) * slope * wrong * (1 - wrong)
        nearest, outside = min(contest.to_right[i], contest.to_wrong[i]), 0.0
        if cost.outlier_cost:
            outside = sigmoid(slope / 2 * (math.log(nearest) - HASTE * cost.thresholds[1]))
        by_log = (cost.outlier_cost - inside) * slope / 2 * outside * (1 - outside)
        losses[i] = (1 - outside) * inside + outside * cost.outlier_cost
        add_by_mu(pull, contest, i, (1 - outside) * (by_unsure + by_wrong))
        pull[contest.right[i] if mu < 0 else contest.wrong[i], i] += by_log / nearest
        by_thresholds[0] += (1 - outside) * (by_unsure - by_wrong)
        by_thresholds[1] -= HASTE * by_log
    return losses, pull, by_thresholds
