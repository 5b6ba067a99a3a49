"""Thresholds on the margin: where a row is ambiguous, and where the positive class begins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lvq_edge.calibrate.scores import Holdout, Scores, ceiling, effective_size, evidence
from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import MARGIN_ONE
from lvq_edge.fixed.decision.rules import ABOVE_EVERY_MARGIN, BYTE, Border, Margins

SPREAD = 0.5  # of the log-odds of an error, between classes and between a class's prototypes
USUAL_SLOPE, SLOPE_SPREAD = 8.0, 16.0  # of those log-odds, against the margin
FLOOR = 0.25  # of the mean threshold
ROUNDS = 30


class Answers(NamedTuple):
    """How a model answered rows that it was not trained on."""

    owner: np.ndarray  # the nearest prototype, or its class where several models answered
    margin: np.ndarray  # from 0 to 1
    wrong: np.ndarray
    weights: np.ndarray
    independent: np.ndarray

    @classmethod
    def of(cls, trials: Sequence[Holdout], by_class: bool) -> "Answers":
        columns = []
        for model, _, held in trials:
            result = model.classify(held.x)
            owner, wrong = (
                result.label if by_class else result.prototype,
                result.label != held.labels,
            )
            columns.append(
                (owner, result.margin / MARGIN_ONE, wrong, held.weights, held.independent)
            )
        return cls(*map(np.concatenate, zip(*columns, strict=True)))


def margins_for_rate(answers: Answers, classes: np.ndarray, rate: float) -> np.ndarray:
    """For each owner, of the class in `classes`: reject the share `rate` likeliest to be wrong."""
    levels, slope = error_odds(answers, classes)
    even = levels / slope
    usual = np.average(even[answers.owner], weights=answers.weights)
    # How far all thresholds can be lowered before each row is answered, as `floored` has them.
    slack = np.maximum(even[answers.owner] - answers.margin, usual - answers.margin / FLOOR)
    lowered = ceiling(Scores(slack, answers.weights, answers.independent), rate)
    return floored(even - lowered, answers)


def margins_for_cost(
    answers: Answers, classes: np.ndarray, cost: float, learned: float | None
) -> np.ndarray:
    """The `learned` threshold, unless it costs more here than Chow's rule.

    That rule rejects where an error is likelier than `cost`.
    """
    levels, slope = error_odds(answers, classes)
    choices = [] if learned is None else [np.full(len(classes), learned)]
    choices.append(floored((levels - np.log(cost / (1 - cost))) / slope, answers))

    def total(least: np.ndarray) -> float:
        rejected = answers.margin < least[answers.owner]
        return float(np.where(rejected, cost, answers.wrong) @ answers.weights)

    return min(choices, key=total)


def floored(least: np.ndarray, answers: Answers) -> np.ndarray:
    """A row on the very border is a toss-up, even at a prototype that has never erred."""
    return np.maximum(least, FLOOR * np.average(least[answers.owner], weights=answers.weights))


def best_threshold(margins: np.ndarray, gains: np.ndarray) -> int:
    """The whole margin under which rejecting gains most, given what it gains for each row."""
    return int(np.append(0, np.bincount(margins, gains).cumsum()).argmax())


def in_bytes(least: np.ndarray) -> Margins:
    """Rounded down, so that no more rows are rejected than were meant to be."""
    whole = np.floor(least * MARGIN_ONE).clip(0, MARGIN_ONE - 1).astype(np.int64)
    shift = max(int(whole.max()).bit_length() - BYTE.bit_length(), 0)
    return Margins(whole >> shift, shift)


def error_odds(answers: Answers, classes: np.ndarray) -> tuple[np.ndarray, float]:
    """A logistic fit: the log-odds of an error are levels[owner] - slope * margin.

    A prototype that wins few rows keeps its class's level, and a rare class the common one.
    """
    owner, margin, wrong, weights, independent = answers
    weights = weights * (effective_size(weights[independent]) / weights.sum())
    basis, prior = np.column_stack([np.ones(len(margin)), -margin]), np.array([0, USUAL_SLOPE])
    firmness = np.array([1.0, SLOPE_SPREAD]) ** -2
    line, local = prior.copy(), np.zeros(len(classes))
    tiers = [(tier, np.zeros(tier.max() + 1)) for tier in (classes, np.arange(len(classes)))]

    def misfit() -> tuple[np.ndarray, np.ndarray]:
        chance = 0.5 + 0.5 * np.tanh((basis @ line + local[owner]) / 2)
        return weights * (wrong - chance), weights * chance * (1 - chance)

    for _ in range(ROUNDS):  # Newton steps on one group of terms at a time, kept short
        pull, curvature = misfit()
        hessian = basis.T * curvature @ basis + np.diag(firmness)
        step = np.linalg.solve(hessian, basis.T @ pull - firmness * (line - prior))
        line += step / max(1, np.abs(step * [1, 0.2]).max())
        for tier, terms in tiers:
            pull, curvature = (np.bincount(tier[owner], part, len(terms)) for part in misfit())
            step = np.clip((pull - terms / SPREAD**2) / (curvature + SPREAD**-2), -1, 1)
            terms += step
            local += step[tier]
    return line[0] + local, max(float(line[1]), 0.1)


def border_for(trials: Sequence[Holdout], positive: int, rate: float) -> Border:
    """The lowest gamma at which at most `rate` of the other classes' rows are called `positive`."""

    def leads(trial: Holdout) -> Scores:
        negatives = trial.held.take(trial.held.labels != positive)
        result = trial.model.classify(negatives.x)
        lead = np.select(
            [result.runner_up == positive, result.label != positive, result.runner_up >= 0],
            [-1 - result.margin, -1 - ABOVE_EVERY_MARGIN, result.margin],
            ABOVE_EVERY_MARGIN,
        )
        return negatives.scored(lead)

    gamma = int(ceiling(evidence(list(map(leads, trials)), rate), rate)) + 1
    require(
        gamma <= ABOVE_EVERY_MARGIN,
        "the shortlist often holds the positive class alone; raise --false-positive-rate"
        " or --cycles",
    )
    return Border(positive, gamma)
