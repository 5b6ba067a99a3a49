"""The costs that see the prototypes as a mixture of Gaussians: RSLVQ, SNPC and CELVQ."""

import math
from typing import NamedTuple

import numpy as np

from lvq_edge.training.fast_math import quick_exp
from lvq_edge.training.jit import jitable
from lvq_edge.training.winners import HUGE, Contest, blank, typical_total


class Gaussian(NamedTuple):
    """-log(p), or 1 - p if `counts_errors`, where p is the right class's share of the votes.

    A prototype votes exp(-slope d / scale); with `nearest_only`, only the nearest of each class
    does. The first batch sets `scale` to a typical d+ + d-, and the rising slope narrows the
    Gaussians.
    """

    first_slope: float
    slope: float
    counts_errors: bool
    nearest_only: bool
    scale: np.ndarray

    def pull(self, contest: Contest, progress: float) -> tuple[np.ndarray, np.ndarray]:
        if self.scale[0] == 0:
            self.scale[0] = typical_total(contest)
        slope = self.first_slope + (self.slope - self.first_slope) * progress
        rate, labels = np.float32(slope / self.scale[0]), contest.labels
        losses, pull = blank(contest)
        # Votes are relative to the winner of their side, so that neither sum vanishes.
        for k in range(len(pull)):
            owner = contest.owners[k]
            for i in range(len(labels)):
                right, wrong = contest.to_right[i], contest.to_wrong[i]
                gap = contest.distances[k, i] - (right if labels[i] == owner else wrong)
                pull[k, i] = quick_exp(-rate * max(gap, np.float32(0)))
        if self.nearest_only:
            silence_runners_up(contest, pull)
        sums = np.zeros((2, len(labels)), pull.dtype)
        for k in range(len(pull)):
            owner = contest.owners[k]
            for i in range(len(labels)):
                own = np.float32(labels[i] == owner)
                sums[0, i] += own * pull[k, i]
                sums[1, i] += (np.float32(1) - own) * pull[k, i]
        for i in range(len(labels)):
            gap = contest.to_right[i] - contest.to_wrong[i]
            log_odds = max(rate * gap + math.log(sums[1, i] / sums[0, i]), -30.0)
            error = 1 / (1 + math.exp(-log_odds))
            surprise = max(log_odds, 0.0) + math.log(1 + math.exp(-abs(log_odds)))
            losses[i] = error if self.counts_errors else surprise
            by_gap = rate * (error * (1 - error) if self.counts_errors else error)
            sums[0, i], sums[1, i] = by_gap / sums[0, i], -by_gap / sums[1, i]
        for k in range(len(pull)):
            owner = contest.owners[k]
            for i in range(len(labels)):
                attraction, repulsion = sums[0, i], sums[1, i]
                pull[k, i] *= attraction if labels[i] == owner else repulsion
        return losses, pull


@jitable
def silence_runners_up(contest: Contest, votes: np.ndarray) -> None:
    classes = 0
    for owner in contest.owners:
        classes = max(classes, owner + 1)
    nearest = np.full((classes, votes.shape[1]), HUGE, votes.dtype)
    for k in range(len(votes)):
        best = nearest[contest.owners[k]]
        for i in range(len(best)):
            best[i] = min(best[i], contest.distances[k, i])
    for k in range(len(votes)):
        best = nearest[contest.owners[k]]
        for i in range(len(best)):
            votes[k, i] *= np.float32(contest.distances[k, i] <= best[i])
