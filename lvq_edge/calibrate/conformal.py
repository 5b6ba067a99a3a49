"""The tables of class-conditional (Mondrian) conformal prediction, from held-out rows."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from lvq_edge.calibrate.scores import Holdout, Scores, ceiling, ceilings, evidence
from lvq_edge.fixed.arithmetic import MARGIN_ONE
from lvq_edge.fixed.decision.conformal import Conformal

# The p-values that get a step: closest together near 0, where confidence is read.
P_VALUES = (np.arange(1, 32) / 32) ** 2
CLASS_DOUBT = 1.0  # One class has few held-out rows, so the folds are believed sooner.


def conformal_for(trials: Sequence[Holdout], rate: float) -> Conformal:
    """The set misses at most `rate` of the rows of each class that has rows enough."""
    by_class = [
        class_evidence(own, rate) for own in zip(*map(scores_by_class, trials), strict=True)
    ]
    everything = Scores.pooled(by_class)
    rates = np.union1d([p for p in P_VALUES if everything.supports(p)], rate)[::-1]
    steps = np.maximum.accumulate(class_limits(by_class, rates), axis=1)
    limits = steps[:, rates.tolist().index(rate)]
    levels = np.ceil(np.append(1, rates) * MARGIN_ONE).astype(np.int64)
    scarce = tuple(label for label, scores in enumerate(by_class) if not scores.supports(rate))
    return Conformal(int(limits.max()), steps, levels, limits, scarce or None)


def scores_by_class(trial: Holdout) -> list[Scores]:
    """For each class, the scores that it gets on its own held-out rows."""
    model, _, held = trial
    scores = held.scored(model.class_scores(held.x)[np.arange(len(held.x)), held.labels])
    return [scores.take(held.labels == label) for label in range(len(model.classes))]


def class_evidence(by_trial: Sequence[Scores], rate: float) -> Scores:
    """The folds test every row of a class, so they serve where too few of its rows are held out."""
    own, *folds = by_trial
    if folds and not own.supports(rate):
        return max(own, Scores.pooled(folds), key=lambda scores: scores.effective_size)
    return evidence(by_trial, rate, CLASS_DOUBT)


def class_limits(by_class: Sequence[Scores], rates: np.ndarray) -> np.ndarray:
    """Classes x rates: the score that at most this share of the class's new rows exceed.

    A class with too few rows for a rate gets the widest of three limits: its own highest score,
    that of any class with rows enough, and the one that keeps the rate for all such classes as one.
    """
    limits = np.full((len(by_class), len(rates)), -MARGIN_ONE)
    for own, scores in zip(limits, by_class, strict=True):
        if len(scores.values):
            own[:] = ceilings(scores, rates)
    for column, rate in zip(limits.T, rates, strict=True):
        is_scarce = np.array([not scores.supports(rate) for scores in by_class])
        if is_scarce.any():
            together = Scores.pooled(compress(by_class, is_scarce))
            shared = ceiling(together, rate) if len(together.values) else -MARGIN_ONE
            widest = column[~is_scarce].max(initial=int(shared))
            column[is_scarce] = np.maximum(column[is_scarce], widest)
    return limits
