"""Kohonen's rules. In place of a gradient they give the signed rate of a step w += rate (x - w)."""

from typing import NamedTuple

import numpy as np

from lvq_edge.training.parts import HUGE, Winners, zeros_for

WINDOW = ((1 - 0.3) / (1 + 0.3)) ** 2  # the least ratio of squared distances, for a width of 0.3


class WinnerRule(NamedTuple):
    """LVQ1: the nearest prototype is drawn to a row of its class, and pushed from any other.

    Its rate falls linearly or, if it `adapts` (OLVQ1), becomes rate / (1 +- rate) at each step,
    up to `highest`.
    """

    rates: np.ndarray
    adapts: bool
    highest: float

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        losses, steps = zeros_for(winners)
        decay = 1.0 if self.adapts else 1 - progress
        for i in range(len(losses)):
            is_right = winners.to_right[i] < winners.to_wrong[i]
            k, sign = (winners.right[i], 1) if is_right else (winners.wrong[i], -1)
            steps[k, i] = sign * self.rates[k] * decay
            losses[i] = steps[k, i] * winners.distances[k, i]
            if self.adapts:
                self.rates[k] = min(self.rates[k] / (1 + sign * self.rates[k]), self.highest)
        return losses, steps


class WindowRule(NamedTuple):
    """LVQ2.1: where one of the two nearest is right and the row lies between them, both move.

    LVQ3 also attracts them at `epsilon` times the rate where both are right, which stops drift.
    """

    rate: float
    epsilon: float

    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        losses, steps = zeros_for(winners)
        rate, labels = self.rate * (1 - progress), winners.labels
        # The nearest prototype besides w+ and w-.
        third, to_third = np.zeros(len(labels), np.int32), np.full(len(labels), HUGE, steps.dtype)
        for k in range(len(steps)):
            index = np.int32(k)
            for i in range(len(labels)):
                is_taken = (winners.right[i] == index) | (winners.wrong[i] == index)
                d = HUGE if is_taken else winners.distances[k, i]
                third[i] = max(third[i], index if d < to_third[i] else np.int32(0))
                to_third[i] = min(to_third[i], d)
        for i in range(len(labels)):
            right, wrong = winners.to_right[i], winners.to_wrong[i]
            if to_third[i] >= max(right, wrong):
                if min(right, wrong) > WINDOW * max(right, wrong):
                    steps[winners.right[i], i], steps[winners.wrong[i], i] = rate, -rate
                    losses[i] = rate * (right - wrong)
            elif to_third[i] < wrong:
                steps[winners.right[i], i] = steps[third[i], i] = self.epsilon * rate
                losses[i] = self.epsilon * rate * (right + to_third[i])
        return losses, steps
