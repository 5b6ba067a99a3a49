"""Costs for the first steps, under which prototypes that win nothing still learn."""

from typing import NamedTuple

import numpy as np

from lvq_edge.training.fast_math import quick_exp, quick_log, sigmoid
from lvq_edge.training.winners import TINY, Contest, blank

LAST_REACH = 0.2  # in ranks
LAST_POWER = 12.0


class NeuralGas(NamedTuple):
    """The mean of sigmoid(slope mu_k) over the row's own prototypes, weighted exp(-rank / reach).

    mu_k has d_k in the place of d+. The reach falls from `first_reach` to almost nothing.
    """

    slope: float
    first_reach: float

    def pull(self, contest: Contest, progress: float) -> tuple[np.ndarray, np.ndarray]:
        reach = self.first_reach * (LAST_REACH / self.first_reach) ** progress
        distances, owners, slope = contest.distances, contest.owners, np.float32(self.slope)
        losses, pull = blank(contest)
        own, near = np.empty(len(owners), np.int64), np.empty(len(owners), pull.dtype)
        shares = np.empty(len(owners), pull.dtype)
        for rank in range(len(owners)):
            shares[rank] = quick_exp(-rank / reach)
        for i in range(len(losses)):
            count, total, wrong = 0, np.float32(0), contest.to_wrong[i]
            for k in range(len(owners)):
                if owners[k] == contest.labels[i]:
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
                pull[own[j], i] = by_mu * 2 * wrong / (right + wrong) ** 2
                pull[contest.wrong[i], i] -= by_mu * 2 * right / (right + wrong) ** 2
        return losses, pull


class Harmonic(NamedTuple):
    """sigmoid(slope mu), with mean(d**-p)**(-1 / p) over each side in the place of d+ and d-.

    p rises from 1, the harmonic mean, to where that is nearly the minimum.
    """

    slope: float

    def pull(self, contest: Contest, progress: float) -> tuple[np.ndarray, np.ndarray]:
        power, labels = np.float32(LAST_POWER**progress), contest.labels
        losses, pull = blank(contest)
        sums, own_count = np.zeros((2, len(labels)), pull.dtype), np.zeros(len(labels), pull.dtype)
        for k in range(len(pull)):
            owner = contest.owners[k]
            for i in range(len(labels)):
                right, wrong = contest.to_right[i], contest.to_wrong[i]
                ratio = (right if labels[i] == owner else wrong) / max(
                    contest.distances[k, i], TINY
                )
                pull[k, i] = quick_exp(power * quick_log(ratio))
            for i in range(len(labels)):
                own = np.float32(labels[i] == owner)
                sums[0, i] += own * pull[k, i]
                sums[1, i] += (np.float32(1) - own) * pull[k, i]
                own_count[i] += own
        for i in range(len(labels)):
            right = contest.to_right[i] * quick_exp(quick_log(own_count[i] / sums[0, i]) / power)
            others = len(pull) - own_count[i]
            wrong = contest.to_wrong[i] * quick_exp(quick_log(others / sums[1, i]) / power)
            losses[i] = sigmoid(self.slope * (right - wrong) / (right + wrong))
            by_log = (
                self.slope * losses[i] * (1 - losses[i]) * 2 * right * wrong / (right + wrong) ** 2
            )
            sums[0, i], sums[1, i] = by_log / sums[0, i], -by_log / sums[1, i]
        for k in range(len(pull)):
            owner = contest.owners[k]
            for i in range(len(labels)):
                attraction, repulsion = sums[0, i], sums[1, i]
                side = attraction if labels[i] == owner else repulsion
                pull[k, i] *= side / max(contest.distances[k, i], TINY)
        return losses, pull
