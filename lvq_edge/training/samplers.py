"""Which rows an epoch trains on."""

from typing import NamedTuple

import numpy as np

from lvq_edge.training.fast_math import quick_exp, quick_log, uniform
from lvq_edge.training.jit import jitable
from lvq_edge.training.winners import Contest

LEAST_CHANCE = 0.05
FIELD_RATE = 0.05  # of the moving average


class Proportional(NamedTuple):
    """Each row comes up as often as its weight says."""

    weights: np.ndarray

    def draw(self, state: np.ndarray) -> np.ndarray:
        return shuffled_draws(self.weights, state)

    def observe(self, rows: np.ndarray, contest: Contest, progress: float) -> None:
        pass


class Active(NamedTuple):
    """As its weight says, times a chance that falls with the margin d- - d+ that it last had.

    By threshold, the chance is 1 up to a margin of `reach` times the mean distance in the field
    of w+, kept in `fields`. If `is_probabilistic`, it is (1 + mu)**power, and the power rises to
    `reach`. A row that is left out is not even measured, so it keeps a small chance to come back.
    """

    weights: np.ndarray
    is_probabilistic: bool
    reach: float
    chances: np.ndarray
    fields: np.ndarray

    def draw(self, state: np.ndarray) -> np.ndarray:
        expected = np.empty(len(self.weights))
        for row in range(len(expected)):
            expected[row] = self.weights[row] * self.chances[row]
        return shuffled_draws(expected, state)

    def observe(self, rows: np.ndarray, contest: Contest, progress: float) -> None:
        power = 1 + (self.reach - 1) * progress
        for i in range(len(rows)):
            k, right, wrong = contest.right[i], contest.to_right[i], contest.to_wrong[i]
            if self.is_probabilistic:
                chance = quick_exp(power * quick_log(min(2 * right / (right + wrong), 1.0)))
            else:
                self.fields[k] += (FIELD_RATE if self.fields[k] else 1) * (right - self.fields[k])
                chance = 1.0 if wrong - right <= self.reach * self.fields[k] else 0.0
            self.chances[rows[i]] = max(chance, LEAST_CHANCE)


@jitable
def shuffled_draws(expected: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Row i, `expected[i]` times on average (systematic sampling), in random order."""
    total = 0.0
    for share in expected:
        total += share
    order = np.empty(int(total) + 2, np.int32)
    drawn, due = 0, uniform(state)
    for row in range(len(expected)):
        due += expected[row]
        while drawn + 1 <= due:
            place = int(uniform(state) * (drawn + 1))
            order[drawn] = order[place]
            order[place] = row
            drawn += 1
    return order[:drawn]
