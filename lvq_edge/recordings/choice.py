"""Choosing the window features, and how flexible a classifier, by cross-validation.

Windows of one recording are much alike, so thousands of them say little about the next person or
vehicle, and a wide search mostly finds luck. A plain model therefore stands unless a more flexible
one is clearly better.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.rows import Rows, distinct_rows
from lvq_edge.data.splitting import Split
from lvq_edge.recordings.reading import evenly_by_class
from lvq_edge.recordings.relevance import Ladder, Rung
from lvq_edge.search.jobs import side_by_side
from lvq_edge.training.objectives import weigh
from lvq_edge.training.recipe import Recipe

MOST_ROWS = 6000
TILTED = {"noise": 0.25, "slope": 5.0}  # the tilts do part of what noise does
FLEXIBLE = {"noise": 0.05, "per_class": 12}
LOSS, SHARE_OF_ERRORS = 0.002, 0.06  # that a shorter list may add to the errors, within a budget
CLEARLY = 2  # standard errors
OBVIOUS = 0.15  # of all windows: a gain that counts even where a few recordings leave it in doubt

Affordable = Callable[[list[np.ndarray]], int]  # the first of these lists that fits


class Choice(NamedTuple):
    kept: np.ndarray  # places among all features
    kept_in_folds: list[np.ndarray]  # what each fold found without its test windows
    errors: np.ndarray  # the share of all windows that is wrong, for each class in each block


def plain_recipe(classes: int) -> Recipe:
    """Strong noise spreads the relevance over features that say the same."""
    rank, steps = int(np.clip(classes, 4, 11)), max(420, 30 * classes)
    return Recipe(cost="soft", slope=8.0, noise=0.5, rate=0.1, per_class=2, rank=rank, steps=steps)


class Judge:
    """Tries lists of features on the folds. It trains on the dataset's variants too."""

    def __init__(self, dataset: Dataset, split: Split, plain: Recipe) -> None:
        self._dataset, self._split = dataset, split
        self._parts = [rows_of(dataset, fold.train) for fold in split.folds]
        labels = dataset.labels
        self._whole = rows_of(dataset, np.arange(len(labels)))
        weights = np.ones(len(labels)) if dataset.weights is None else dataset.weights
        worth = weigh(plain, Rows(dataset.values, labels, weights, len(dataset.classes))).weights
        self._shares = worth / worth.sum() / split.repeats

    def _errors(self, rungs: Iterable[Rung]) -> np.ndarray:
        data, classes = self._dataset, len(self._dataset.classes)
        wrong = np.zeros(len(data.labels))
        for fold, (kept, model) in zip(self._split.folds, rungs, strict=True):
            answers = model.predict(data.values[np.ix_(fold.test, kept)])
            wrong[fold.test] += answers != data.labels[fold.test]
        units = np.unique(self._split.blocks * classes + data.labels, return_inverse=True)[1]
        return np.bincount(units, wrong * self._shares)

    def choose(self, ladder: Ladder, affordable: Affordable, has_budget: bool) -> Choice:
        """The shortest list of features that is unlikely to do worse than the longest that fits."""
        final, *ladders = side_by_side(ladder.rungs, zip([self._whole, *self._parts]), here=True)
        level = affordable([rung.kept for rung in final])
        if not ladders:
            return Choice(final[level].kept, [], np.zeros(1))
        errors = np.array([self._errors(rungs) for rungs in zip(*ladders, strict=True)])
        doubtful = errors.sum(axis=1) + standard_error(errors - errors[level])
        # A dip is taken for luck, since fewer features hold no more. Smoothing then keeps the
        # choice one rung clear of a cliff.
        rising = np.pad(isotonic_regression(doubtful[level:]).x, 1, "edge")
        smooth = np.convolve(rising, [0.25, 0.5, 0.25], "valid")
        tolerance = tolerated(smooth[0]) * (1 if has_budget else 2)
        level += int(np.flatnonzero(smooth <= smooth[0] + tolerance)[-1])
        return Choice(final[level].kept, [rungs[level].kept for rungs in ladders], errors[level])


def tolerated(error: float) -> float:
    return LOSS + SHARE_OF_ERRORS * error


def is_no_worse(choice: Choice, than: Choice) -> bool:
    return bool(choice.errors.sum() <= than.errors.sum() + tolerated(than.errors.sum()))


def is_clearly_better(choice: Choice, than: Choice) -> bool:
    gains = than.errors - choice.errors
    return bool(gains.sum() > min(CLEARLY * standard_error(gains), OBVIOUS))


def standard_error(parts: np.ndarray) -> np.ndarray:
    """Of the sum along the last axis."""
    return parts.std(axis=-1) * parts.shape[-1] ** 0.5


def rows_of(dataset: Dataset, chosen: np.ndarray) -> Rows:
    """Of a long list, evenly spaced rows of each class, weighted to stand for all."""
    picked, strides = evenly_by_class(dataset.labels[chosen], MOST_ROWS)
    chosen = chosen[picked]
    weights = strides * (1 if dataset.weights is None else dataset.weights[chosen])
    values, labels = dataset.values[chosen], dataset.labels[chosen]
    if dataset.variants is not None:
        times = 1 + dataset.variants.shape[1]
        values = np.vstack([values, *dataset.variants[chosen].swapaxes(0, 1)])
        labels, weights = np.tile(labels, times), np.tile(weights, times)
    return distinct_rows(values, labels, weights, len(dataset.classes))
