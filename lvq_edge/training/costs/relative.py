"""The cost of GLVQ, with and without a sigmoid."""

import math
from typing import NamedTuple

import numpy as np

from lvq_edge.training.winners import Contest, add_by_mu, blank, mu_of


class Relative(NamedTuple):
    """sigmoid(slope * mu), with mu = (d+ - d-) / (d+ + d-) and a slope that rises as it goes."""

    first_slope: float
    slope: float

    def pull(self, contest: Contest, progress: float) -> tuple[np.ndarray, np.ndarray]:
        slope = self.first_slope + (self.slope - self.first_slope) * progress
        losses, pull = blank(contest)
        for i in range(len(contest.labels)):
            right, wrong = contest.to_right[i], contest.to_wrong[i]
            error = 1 / (1 + math.exp(slope * (wrong - right) / (right + wrong)))
            by_mu = slope * error * (1 - error)
            pull[contest.right[i], i] = by_mu * 2 * wrong / (right + wrong) ** 2
            pull[contest.wrong[i], i] = -by_mu * 2 * right / (right + wrong) ** 2
            losses[i] = error
        return losses, pull


class Identity(NamedTuple):
    """slope (1 + mu): every row counts, however far from the border."""

    slope: float = 0.5  # so that, like a sigmoid, it runs from 0 to 1

    def pull(self, contest: Contest, progress: float) -> tuple[np.ndarray, np.ndarray]:
        losses, pull = blank(contest)
        for i in range(len(losses)):
            losses[i] = self.slope * (1 + mu_of(contest, i))
            add_by_mu(pull, contest, i, self.slope)
        return losses, pull
