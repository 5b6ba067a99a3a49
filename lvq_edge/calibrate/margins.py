"""Thresholds on the relative margin, set on held-out rows.

They say where a row is ambiguous, where the positive class begins, and which classes are in a set
of class-conditional (Mondrian) conformal prediction.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from lvq_edge.calibrate.scores import (
    Holdout,
    Scores,
    conformal_quantile,
    conformal_quantiles,
    effective_size,
    evidence,
)
from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import MARGIN_ONE
from lvq_edge.fixed.decision.conformal import Conformal
from lvq_edge.fixed.decision.rules import ABOVE_EVERY_MARGIN, BYTE, Border, Margins

# The priors of the logistic fit, on the log-odds of an error.
SPREAD = 0.5  # their deviation between classes, and between the prototypes of a class
USUAL_SLOPE, SLOPE_SPREAD = 8.0, 16.0  # the mean and deviation of their slope against the margin
NEWTON_STEPS = 30
FLOOR = 0.25  # no threshold is lower than this share of the mean threshold

# The p-values that get a step: closest together near 0, where confidence is read.
P_VALUES = (np.arange(1, 32) / 32) ** 2
CLASS_STANDARD_ERRORS = 1.0  # as STANDARD_ERRORS; it is lower since one class has few held-out rows


class HeldOutAnswers(NamedTuple):
    """How a model answered rows that it was not trained on."""

    winner: np.ndarray  # the nearest prototype, or its class where several models answered
    margin: np.ndarray  # from 0 to 1
    wrong: np.ndarray
    weights: np.ndarray
    independent: np.ndarray

    @classmethod
    def of(cls, holdouts: Sequence[Holdout], by_class: bool) -> "HeldOutAnswers":
        columns = []
        for model, _, held in holdouts:
            result = model.classify(held.x)
            winner = result.label if by_class else result.prototype
            margin, wrong = result.margin / MARGIN_ONE, result.label != held.labels
            columns.append((winner, margin, wrong, held.weights, held.independent))
        return cls(*map(np.concatenate, zip(*columns, strict=True)))


def margins_for_rate(answers: HeldOutAnswers, classes: np.ndarray, rate: float) -> np.ndarray:
    """Least margins that reject the share `rate` of the rows that is likeliest to be wrong.

    `classes` holds the class of each possible `answers.winner`; the result has one margin for each.
    """
    levels, slope = error_odds(answers, classes)
    even_odds = levels / slope
    usual = np.average(even_odds[answers.winner], weights=answers.weights)
    # By how much all thresholds must fall for each row to be answered, given their floor.
    slack = np.maximum(even_odds[answers.winner] - answers.margin, usual - answers.margin / FLOOR)
    lowered = conformal_quantile(Scores(slack, answers.weights, answers.independent), rate)
    return floored(even_odds - lowered, answers)


def margins_for_cost(
    answers: HeldOutAnswers, classes: np.ndarray, cost: float, learned: float | None
) -> np.ndarray:
    """The `learned` threshold, unless it costs more here than Chow's rule.

    That rule rejects where an error is likelier than `cost`.
    """
    levels, slope = error_odds(answers, classes)
    choices = [] if learned is None else [np.full(len(classes), learned)]
    choices.append(floored((levels - np.log(cost / (1 - cost))) / slope, answers))

    def total(least: np.ndarray) -> float:
        rejected = answers.margin < least[answers.winner]
        return float(np.where(rejected, cost, answers.wrong) @ answers.weights)

    return min(choices, key=total)


def floored(least: np.ndarray, answers: HeldOutAnswers) -> np.ndarray:
    """Apply FLOOR, since a row on the border is uncertain even if its prototype has never erred."""
    return np.maximum(least, FLOOR * np.average(least[answers.winner], weights=answers.weights))


def best_threshold(margins: np.ndarray, gains: np.ndarray) -> int:
    """The whole margin under which rejecting gains most, given what it gains for each row."""
    return int(np.append(0, np.bincount(margins, gains).cumsum()).argmax())


def in_bytes(least: np.ndarray) -> Margins:
    """Rounded down, so that no more rows are rejected than were meant to be."""
    whole = np.floor(least * MARGIN_ONE).clip(0, MARGIN_ONE - 1).astype(np.int64)
    shift = max(int(whole.max()).bit_length() - BYTE.bit_length(), 0)
    return Margins(whole >> shift, shift)


def error_odds(answers: HeldOutAnswers, classes: np.ndarray) -> tuple[np.ndarray, float]:
    """A logistic fit: the log-odds of an error are levels[winner] - slope * margin.

    A prototype that wins few rows keeps its class's level, and a rare class the common one.
    """
    winner, margin, wrong, weights, independent = answers
    weights = weights * (effective_size(weights[independent]) / weights.sum())
    basis, prior = np.column_stack([np.ones(len(margin)), -margin]), np.array([0, USUAL_SLOPE])
    precision = np.array([1.0, SLOPE_SPREAD]) ** -2
    line, local = prior.copy(), np.zeros(len(classes))
    tiers = [(tier, np.zeros(tier.max() + 1)) for tier in (classes, np.arange(len(classes)))]

    def derivatives() -> tuple[np.ndarray, np.ndarray]:
        probability = 0.5 + 0.5 * np.tanh((basis @ line + local[winner]) / 2)
        return weights * (wrong - probability), weights * probability * (1 - probability)

    for _ in range(NEWTON_STEPS):  # Newton steps on one group of terms at a time, kept short
        gradient, curvature = derivatives()
        hessian = basis.T * curvature @ basis + np.diag(precision)
        step = np.linalg.solve(hessian, basis.T @ gradient - precision * (line - prior))
        line += step / max(1, np.abs(step * [1, 0.2]).max())
        for tier, terms in tiers:
            gradient, curvature = (
                np.bincount(tier[winner], part, len(terms)) for part in derivatives()
            )
            step = np.clip((gradient - terms / SPREAD**2) / (curvature + SPREAD**-2), -1, 1)
            terms += step
            local += step[tier]
    return line[0] + local, max(float(line[1]), 0.1)


def border_for(holdouts: Sequence[Holdout], positive: int, rate: float) -> Border:
    """The lowest gamma at which at most `rate` of the other classes' rows are called `positive`."""

    def leads(holdout: Holdout) -> Scores:
        negatives = holdout.held.take(holdout.held.labels != positive)
        result = holdout.model.classify(negatives.x)
        lead = np.select(
            [result.runner_up == positive, result.label != positive, result.runner_up >= 0],
            [-1 - result.margin, -1 - ABOVE_EVERY_MARGIN, result.margin],
            ABOVE_EVERY_MARGIN,
        )
        return negatives.scored(lead)

    gamma = int(conformal_quantile(evidence(list(map(leads, holdouts)), rate), rate)) + 1
    require(
        gamma <= ABOVE_EVERY_MARGIN,
        "the shortlist often holds the positive class alone; raise --false-positive-rate"
        " or --cycles",
    )
    return Border(positive, gamma)


def conformal_for(holdouts: Sequence[Holdout], rate: float) -> Conformal:
    """The set misses at most `rate` of the rows of each class that has rows enough."""
    by_class = [
        class_evidence(own, rate) for own in zip(*map(scores_by_class, holdouts), strict=True)
    ]
    everything = Scores.pooled(by_class)
    rates = np.union1d([p for p in P_VALUES if everything.supports(p)], rate)[::-1]
    steps = np.maximum.accumulate(class_limits(by_class, rates), axis=1)
    limits = steps[:, rates.tolist().index(rate)]
    levels = np.ceil(np.append(1, rates) * MARGIN_ONE).astype(np.int64)
    scarce = tuple(label for label, scores in enumerate(by_class) if not scores.supports(rate))
    return Conformal(int(limits.max()), steps, levels, limits, scarce or None)


def scores_by_class(holdout: Holdout) -> list[Scores]:
    """For each class, the scores that it gets on its own held-out rows."""
    model, _, held = holdout
    scores = held.scored(model.class_scores(held.x)[np.arange(len(held.x)), held.labels])
    return [scores.take(held.labels == label) for label in range(len(model.classes))]


def class_evidence(by_holdout: Sequence[Scores], rate: float) -> Scores:
    """The folds test every row of a class, so they serve where too few of its rows are held out."""
    own, *folds = by_holdout
    if folds and not own.supports(rate):
        return max(own, Scores.pooled(folds), key=lambda scores: scores.effective_size)
    return evidence(by_holdout, rate, CLASS_STANDARD_ERRORS)


def class_limits(by_class: Sequence[Scores], rates: np.ndarray) -> np.ndarray:
    """Classes x rates: the score that at most this share of the class's new rows exceed.

    A class with too few rows for a rate gets the widest of three limits: its own highest score,
    that of any class with rows enough, and the one that keeps the rate for all such classes as one.
    """
    limits = np.full((len(by_class), len(rates)), -MARGIN_ONE)
    for own, scores in zip(limits, by_class, strict=True):
        if len(scores.values):
            own[:] = conformal_quantiles(scores, rates)
    for column, rate in zip(limits.T, rates, strict=True):
        is_scarce = np.array([not scores.supports(rate) for scores in by_class])
        if is_scarce.any():
            together = Scores.pooled(compress(by_class, is_scarce))
            shared = conformal_quantile(together, rate) if len(together.values) else -MARGIN_ONE
            widest = column[~is_scarce].max(initial=int(shared))
            column[is_scarce] = np.maximum(column[is_scarce], widest)
    return limits
