"""Labelled rows as the classifier takes them, and the order statistics that promises rest on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lvq_edge.data.splitting import consecutive_blocks
from lvq_edge.fixed.model import FixedModel

PARTS = 4
ROUNDING = 1e-9
STANDARD_ERRORS = 2.0  # by which the folds must do worse than the held-out rows, to replace them


class CalibrationSet(NamedTuple):
    x: np.ndarray  # int16
    labels: np.ndarray
    weights: np.ndarray
    parts: np.ndarray  # rows in different parts are no near-copies of each other
    independent: np.ndarray  # from `non_overlapping`

    @classmethod
    def of(
        cls,
        x: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray | None = None,
        independent: np.ndarray | None = None,
    ) -> "CalibrationSet":
        """Rows in the order of their recording, cut into consecutive blocks within each class."""
        blocks = consecutive_blocks(labels, np.arange(len(labels)), PARTS).clip(min=0)
        # Each class starts at another part, so that classes of few rows do not all fill the first.
        parts = (blocks + labels) % PARTS
        weights = np.ones(len(x)) if weights is None else weights
        independent = np.ones(len(x), bool) if independent is None else independent
        return cls(x, labels, weights, parts, independent)

    def take(self, chosen: np.ndarray) -> "CalibrationSet":
        return CalibrationSet(*(column[chosen] for column in self))

    def then(self, others: "CalibrationSet") -> "CalibrationSet":
        return CalibrationSet(*map(np.concatenate, zip(self, others, strict=True)))

    def scored(self, values: np.ndarray) -> "Scores":
        return Scores(values, self.weights, self.independent)


class Holdout(NamedTuple):
    """A model without rules, rows that it was trained on, and rows that it was not."""

    model: FixedModel
    seen: CalibrationSet
    held: CalibrationSet


class Scores(NamedTuple):
    """A score for each row of a CalibrationSet."""

    values: np.ndarray
    weights: np.ndarray
    independent: np.ndarray

    @classmethod
    def pooled(cls, pieces: Iterable["Scores"]) -> "Scores":
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))

    @property
    def effective_size(self) -> float:
        return effective_size(self.weights[self.independent])

    def take(self, chosen: np.ndarray) -> "Scores":
        return Scores(*(column[chosen] for column in self))

    def supports(self, rate: float) -> bool:
        """Whether there are rows enough for a `conformal_quantile` that keeps this rate."""
        return 1 / (self.effective_size + 1) <= rate + ROUNDING


def non_overlapping(runs: np.ndarray, overlap: int) -> np.ndarray:
    """A mask of consecutive windows that keeps as many as share no sample with each other.

    Each window shares samples with `overlap` neighbours on either side, within its run. Every
    window's score helps to place a threshold, but only those of the mask count as evidence for it.
    """
    places = np.arange(len(runs))
    starts = np.maximum.accumulate(np.where(np.diff(runs, prepend=runs[:1]) != 0, places, 0))
    return (places - starts) % (overlap + 1) == 0


def effective_size(weights: np.ndarray) -> float:
    """Kish's effective sample size: as many rows of equal weight would tell as much."""
    weights = weights.astype(np.float64)
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


def conformal_quantiles(scores: Scores, rates: np.ndarray) -> np.ndarray:
    """For each rate, the lowest score that a new row exceeds with at most that probability.

    With k of n rows above a score, that is (k + 1) / (n + 1), since the new row counts as one of
    them. Where the rows are too few for a rate, it gets the highest score.
    """
    distinct, place = np.unique(scores.values, return_inverse=True)
    totals, rows = np.cumsum(np.bincount(place, scores.weights)), scores.effective_size
    probabilities = ((1 - totals / totals[-1]) * rows + 1) / (rows + 1)
    return distinct[np.searchsorted(-probabilities, -rates - ROUNDING).clip(max=len(distinct) - 1)]


def conformal_quantile(scores: Scores, rate: float) -> float:
    return float(conformal_quantiles(scores, np.array([rate]))[0])


def evidence(
    by_holdout: Sequence[Scores], rate: float, standard_errors: float = STANDARD_ERRORS
) -> Scores:
    """The scores of the first holdout, which is the model's own, unless the others are much worse.

    The others are the folds of a cross-validation. Where data drifts, or differs from person to
    person, one held-out part can be far easier than new rows, and only the folds show it.
    """
    own, *others = by_holdout
    if not any(len(scores.values) for scores in others):
        return own
    folds = Scores.pooled(others)
    if not own.effective_size:
        return folds
    missed = np.average(folds.values > conformal_quantile(own, rate), weights=folds.weights)
    error = np.sqrt(rate * (1 - rate) / own.effective_size)
    return folds if missed > rate + standard_errors * error else own
