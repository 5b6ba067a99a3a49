"""The area under the ROC curve, learned from pairs of rows."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.training.fast_math import sigmoid, times
from lvq_edge.training.winners import Contest, add_by_mu, hold_contest, mu_of

ANCHOR = 0.05  # pairs say nothing about where the border lies, or about the other classes


class Ranked(NamedTuple):
    """sigmoid(slope (m_p - m_n)) over each pair of a positive and a negative row of the batch.

    m = (d_positive - d_other) / (d_positive + d_other). ANCHOR times the cost of `inner` is added.
    """

    inner: Any
    positive: int
    first_slope: float
    slope: float

    def pull(self, contest: Contest, progress: float) -> tuple[np.ndarray, np.ndarray]:
        slope = np.float32(self.first_slope + (self.slope - self.first_slope) * progress)
        losses, pull = self.inner.pull(contest, progress)
        pull, rows = times(pull, ANCHOR), len(losses)
        sides = hold_contest(
            contest.distances, contest.owners, np.full(rows, self.positive, np.int32)
        )
        m, negative = np.empty(rows, pull.dtype), np.empty(rows, pull.dtype)
        by_m, positives = np.zeros(rows, pull.dtype), 0
        for i in range(rows):
            m[i], negative[i] = mu_of(sides, i), contest.labels[i] != self.positive
            positives += contest.labels[i] == self.positive
            losses[i] *= ANCHOR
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
            add_by_mu(pull, sides, i, each * slope * by_m[i])
        return losses, pull
