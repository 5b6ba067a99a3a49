"""Which rows an epoch trains on."""

from typing import NamedTuple

import numpy as np

from lvq_edge.training.fast_math import fast_exp, fast_log, uniform
from lvq_edge.training.jit import jitable
from lvq_edge.training.parts import Winners

LEAST_PROBABILITY = 0.05
AVERAGING_RATE = 0.05  # of the moving average that gives `mean_distances`


class Proportional(NamedTuple):
    """Each row comes up as often as its weight says."""

    weights: np.ndarray

    def draw(self, state: np.ndarray) -> np.ndarray:
        return shuffled_draws(self.weights, state)

    def observe(self, rows: np.ndarray, winners: Winners, progress: float) -> None:
        pass


class Active(NamedTuple):
    """Margin-based active learning: a row's weight is multiplied by a probability.

    By threshold, the probability is 1 while the row's last margin d- - d+ is at most `limit` times
    the mean distance of the rows that w+ wins. If `is_probabilistic`, it is (1 + mu)**power, and
    the power rises to `limit`. The margin of a row that is left out is never updated, so every row
    keeps a small probability of coming back.
    """

    weights: np.ndarray
    is_probabilistic: bool
    limit: float
    probabilities: np.ndarray
    mean_distances: np.ndarray

    def draw(self, state: np.ndarray) -> np.ndarray:
        expected = np.empty(len(self.weights))
        for row in range(len(expected)):
            expected[row] = self.weights[row] * self.probabilities[row]
        return shuffled_draws(expected, state)

    def observe(self, rows: np.ndarray, winners: Winners, progress: float) -> None:
        power = 1 + (self.limit - 1) * progress
        for i in range(len(rows)):
            k, right, wrong = winners.right[i], winners.to_right[i], winners.to_wrong[i]
            if self.is_probabilistic:
                probability = fast_exp(power * fast_log(min(2 * right / (right + wrong), 1.0)))
            else:
                self.mean_distances[k] += (AVERAGING_RATE if self.mean_distances[k] else 1) * (
                    right - self.mean_distances[k]
                )
                probability = 1.0 if wrong - right <= self.limit * self.mean_distances[k] else 0.0
            self.probabilities[rows[i]] = max(probability, LEAST_PROBABILITY)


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
