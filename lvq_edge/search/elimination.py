"""Recursive feature elimination: which window features earn what they cost on the device.

A small GMLVQ model is trained, the features with the least relevance for their cost are dropped,
and so on down to one. Cross-validation then picks one of these lists.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import isotonic_regression

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.rows import Rows, standard_frame
from lvq_edge.data.sampling import stratified
from lvq_edge.data.splitting import Split
from lvq_edge.export.budget import Budget
from lvq_edge.export.frontend import code_cost
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.quantize.candidate import TrainingSet
from lvq_edge.search.trials import is_clearly_better
from lvq_edge.training.objectives import weigh
from lvq_edge.training.parallel import in_parallel
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trained import Trained
from lvq_edge.training.trainer import train

MOST_ROWS = 6000
KEPT_SHARE = 0.75  # from one round to the next
LONG_LIST = 200  # features; a longer list is halved instead
FLASH_EACH = 16  # bytes for a feature, about, in tables and in the weights of the map
TOLERATED_ERROR, TOLERATED_SHARE = 0.002, 0.06  # that a shorter list may add, within a budget


class Round(NamedTuple):
    kept: np.ndarray  # indices among all features
    model: Trained


class Subset(NamedTuple):
    kept: np.ndarray
    kept_in_folds: list[np.ndarray]  # what each fold selected without its test windows
    errors: np.ndarray  # the share of all windows that is wrong, for each class in each fold

    def is_clearly_better_than(self, other: "Subset") -> bool:
        gains = other.errors - self.errors
        return bool(is_clearly_better(gains.sum(), standard_error(gains)))


class Elimination:
    """The `pinned` features are never dropped."""

    def __init__(
        self, windows: Windows, split: Split, budget: Budget, pinned: Sequence[int]
    ) -> None:
        self._features, self._split, self._pinned = windows.features, split, pinned
        self._tolerance = 1 if budget.is_given else 2
        examples = {feature.kind: feature for feature in reversed(windows.features)}
        self._costs = {
            kind: code_cost(replace(windows, features=[feature]), budget.target)
            for kind, feature in examples.items()
        }

    def run(
        self, dataset: Dataset, recipe: Recipe, longest_fitting: Callable[[list[np.ndarray]], int]
    ) -> Subset:
        """The shortest list that is clearly within a tolerance of the longest that fits."""
        parts = [np.arange(len(dataset.labels)), *(fold.train for fold in self._split.folds)]
        jobs = [(subsampled(dataset, part), recipe) for part in parts]
        final, *by_fold = in_parallel(self._rounds, jobs, locally=True)
        level = longest_fitting([each.kept for each in final])
        if not by_fold:
            return Subset(final[level].kept, [], np.zeros(1))
        errors = np.array(
            [self._errors(dataset, recipe, rounds) for rounds in zip(*by_fold, strict=True)]
        )
        upper = errors.sum(axis=1) + standard_error(errors - errors[level])
        # Fewer features hold no more information, so a dip is luck. Smoothing then keeps the choice
        # one round away from a sudden rise.
        rising = np.pad(isotonic_regression(upper[level:]).x, 1, "edge")
        smooth = np.convolve(rising, [0.25, 0.5, 0.25], "valid")
        tolerance = self._tolerance * (TOLERATED_ERROR + TOLERATED_SHARE * smooth[0])
        level += int(np.flatnonzero(smooth <= smooth[0] + tolerance)[-1])
        return Subset(final[level].kept, [rounds[level].kept for rounds in by_fold], errors[level])

    def _rounds(self, rows: Rows, recipe: Recipe) -> list[Round]:
        """From all features down to the fewest. The lengths do not depend on the rows."""
        spread, varies = standard_frame(rows.x).spread, np.ptp(rows.x, axis=0) > 0
        rounds = [fitted(rows, np.arange(len(self._features)), recipe)]
        while len(kept := rounds[-1].kept) > (fewest := max(len(self._pinned), 1)):
            relevance = np.diag(rounds[-1].model.form.relevance_matrix(spread[kept])) * varies[kept]
            worth = np.where(np.isin(kept, self._pinned), np.inf, relevance / self._shares(kept))
            count = max(int(len(kept) * (0.5 if len(kept) > LONG_LIST else KEPT_SHARE)), fewest)
            best = np.sort(np.argsort(-worth, kind="stable")[:count])
            rounds.append(fitted(rows, kept[best], recipe))
        return rounds

    def _shares(self, kept: np.ndarray) -> np.ndarray:
        """Each feature's mean share of flash, RAM and cycles. Code and samples may be shared."""
        features = [self._features[at] for at in kept]
        kinds = Counter(feature.kind for feature in features)
        channels = Counter(channel for feature in features for channel in feature.channels)
        costs = np.array(
            [
                (
                    FLASH_EACH + self._costs[f.kind].flash / kinds[f.kind],
                    sum(1 / channels[channel] for channel in f.channels),
                    self._costs[f.kind].cycles,
                )
                for f in features
            ]
        )
        return (costs / costs.sum(axis=0)).mean(axis=1)

    def _errors(self, data: Dataset, recipe: Recipe, rounds: Iterable[Round]) -> np.ndarray:
        wrong, classes = np.zeros(len(data.labels)), len(data.classes)
        for fold, (kept, model) in zip(self._split.folds, rounds, strict=True):
            answers = model.predict(data.values[np.ix_(fold.test, kept)])
            wrong[fold.test] = answers != data.labels[fold.test]
        weights = weigh(recipe, Rows(data.values, data.labels, data.row_weights, classes)).weights
        units = np.unique(self._split.numbers * classes + data.labels, return_inverse=True)[1]
        return np.bincount(units, wrong * weights / weights.sum())


def fitted(rows: Rows, kept: np.ndarray, recipe: Recipe) -> Round:
    narrow = rows._replace(x=np.ascontiguousarray(rows.x[:, kept]))
    return Round(kept, train(narrow, replace(recipe, rank=min(recipe.rank or 1, len(kept)))))


def subsampled(dataset: Dataset, chosen: np.ndarray) -> Rows:
    picked, factors = stratified(dataset.labels[chosen], MOST_ROWS)
    return TrainingSet.of(dataset.take(chosen[picked], factors)).rows


def standard_error(parts: np.ndarray) -> np.ndarray:
    """Of the sum along the last axis."""
    return parts.std(axis=-1) * parts.shape[-1] ** 0.5
