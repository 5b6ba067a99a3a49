"""The cross-validated answers of the candidates tried so far, and what follows from them."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from lvq_edge.calibrate.margins import best_threshold
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import NEVER, Fold, Split
from lvq_edge.fixed.model import AMBIGUOUS
from lvq_edge.quantize.selection import lost_classes
from lvq_edge.search.candidates import Candidate, Material, answers
from lvq_edge.search.jobs import side_by_side
from lvq_edge.search.rare import lifts
from lvq_edge.search.surrogate import coordinates, doubts, posterior
from lvq_edge.training.objectives import confusion_of, score

INTEGER, FLOAT, JUDGED = 0, 1, 2  # the last is INTEGER, less the rows that it pays to reject
UNTESTED = -100
CLEARLY = 3  # standard errors
CHURN = 0.3  # of a model's errors, the share that another seed would make elsewhere


def material_of(dataset: Dataset, chosen: np.ndarray | slice = slice(None)) -> Material:
    values, labels = dataset.values[chosen], dataset.labels[chosen]
    weights = lifts(dataset)[labels] * (1 if dataset.weights is None else dataset.weights[chosen])
    return Material.of(values, labels, weights, dataset.features, dataset.classes)


def task_of(dataset: Dataset, fold: Fold) -> tuple[Material, np.ndarray]:
    if fold.values is not None:
        dataset = dataclasses.replace(dataset, values=fold.values)
    return material_of(dataset, fold.train), dataset.values[fold.test]


class Trials:
    def __init__(self, dataset: Dataset, split: Split, prefer_small: bool) -> None:
        self.dataset, self.split, self.prefer_small = dataset, split, prefer_small
        self.tasks = [task_of(dataset, fold) for fold in split.folds]
        self.lifts = lifts(dataset)
        self.candidates: list[Candidate] = []
        self.answers: list[np.ndarray] = []  # each: kind x repeat x row
        self._log_errors: dict[tuple[int, int], tuple[float, float]] = {}

    def run(self, candidates: Sequence[Candidate]) -> None:
        jobs = ((candidate, *task) for candidate in candidates for task in self.tasks)
        results = iter(side_by_side(answers, jobs))
        for candidate in candidates:
            given = np.full((3, self.split.repeats, len(self.dataset.labels)), UNTESTED, np.int16)
            for fold in self.split.folds:
                given[:, fold.repeat, fold.test] = next(results)
            given[JUDGED] = self.judged(given[INTEGER], given[JUDGED], candidate.recipe.reject_cost)
            self.candidates.append(candidate)
            self.answers.append(given)

    def judged(self, given: np.ndarray, margins: np.ndarray, cost: float | None) -> np.ndarray:
        if not cost:
            return given
        tested, data = given != UNTESTED, self.dataset
        gains = ((given != data.labels) - cost) * (1 if data.weights is None else data.weights)
        least = best_threshold(margins[tested], gains[tested])
        return np.where(tested & (margins < least), AMBIGUOUS, given)

    def confusion(self, index: int, kind: int, rows: np.ndarray | bool = True) -> np.ndarray:
        """Of one candidate over the marked rows, averaged over the repeats."""
        given, data = self.answers[index][kind], self.dataset
        repeat, row = np.nonzero((given != UNTESTED) & rows)
        weights = None if data.weights is None else data.weights[row]
        counts = confusion_of(data.labels[row], given[repeat, row], len(data.classes), weights)
        return counts / len(given)

    def score(self, index: int, kind: int = INTEGER, rows: np.ndarray | bool = True) -> float:
        recipe, confusion = self.candidates[index].recipe, self.confusion(index, kind, rows)
        if recipe.reject_cost:  # a rejected row counts as partly right
            spared = (1 - recipe.reject_cost) * confusion[:, -1]
            confusion += np.column_stack([np.diag(spared), -spared])
        return score(recipe, confusion * self.lifts[:, None])

    def loses_a_class(self, index: int) -> bool:
        """Whether quantisation clearly costs a class rows. A shortlist trades some by design."""
        labels, given = self.dataset.labels, self.answers[index]
        rows, *hits = (
            np.bincount(labels, marked.mean(axis=0))
            for marked in (
                given[FLOAT] != UNTESTED,
                given[FLOAT] == labels,
                given[INTEGER] == labels,
            )
        )
        return not self.candidates[index].shortlist and bool(lost_classes(rows, *hits).any())

    def log_errors(self, without: int = NEVER) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's log error and its variance, leaving out the rows of one block."""
        rows = self.split.blocks != without
        for index in range(len(self.candidates)):
            if (index, without) not in self._log_errors:
                error = 1 - self.score(index, JUDGED, rows) + 1 / rows.sum()
                variance = CHURN / (error * rows.sum() * self.split.repeats**0.5)
                variance /= self.split.independent
                if cost := self.candidates[index].recipe.reject_cost:  # small losses vary less
                    confusion = self.confusion(index, JUDGED, rows)
                    rejected = confusion[:, -1].sum() / confusion.sum()
                    variance *= max(1 - cost * (1 - cost) * rejected / error, cost)
                self._log_errors[index, without] = np.log(error), variance
        errors, noise = np.array(
            [self._log_errors[index, without] for index in range(len(self.candidates))]
        ).T
        # How bad the bad ones are says nothing about the good ones.
        return np.log1p(errors - errors.min()), noise

    def smoothed(self, without: int = NEVER) -> tuple[np.ndarray, float]:
        """Each candidate's log error, pooled with those of its like; and the standard error."""
        errors, noise = self.log_errors(without)
        places = coordinates(self.candidates, len(self.dataset.classes))
        smooth, error = posterior(places, errors, noise, places)[0], np.sqrt(noise.max())
        # A rare class hardly moves the error, so keeping it has to be asked for by itself.
        keeps_all = np.array([not self.loses_a_class(index) for index in range(len(smooth))])
        if (keeps_all & (smooth <= smooth.min() + error)).any():
            smooth = np.where(keeps_all, smooth, np.inf)
        return smooth, error

    def leaders(self) -> list[Candidate]:
        """The candidates that are not clearly behind the best, in order."""
        smooth, error = self.smoothed()
        limit = smooth.min() + CLEARLY * error
        return [self.candidates[i] for i in np.argsort(smooth, stable=True) if smooth[i] <= limit]

    def prefers_small(self, without: int = NEVER) -> bool:
        """Also within a budget, once a candidate makes no error."""
        rows, tried = self.split.blocks != without, range(len(self.candidates))
        return self.prefer_small or any(self.score(index, INTEGER, rows) == 1 for index in tried)

    def choose(self, without: int = NEVER) -> int:
        """The best candidate by the smoothed error, or the smallest within the noise of it."""
        smooth, error = self.smoothed(without)
        best = int(
            np.argmin(
                smooth
                + error * doubts(self.candidates, self.dataset, self.split.independent, False)
            )
        )
        if not self.prefers_small(without):
            return best
        near = np.flatnonzero(smooth <= max(smooth.min() + error, smooth[best]))
        shape = len(self.dataset.features), len(self.dataset.classes)
        return int(min(near, key=lambda at: (self.candidates[at].parameters(*shape), smooth[at])))

    def honest_confusions(self) -> tuple[np.ndarray, np.ndarray]:
        """Integer and float results where each block is answered by the choice of the others."""
        blocks = np.setdiff1d(self.split.blocks, [NEVER])
        total = np.zeros((2, len(self.dataset.classes), len(self.dataset.classes) + 1))
        for block in blocks:
            index = self.choose(block if len(blocks) > 1 else NEVER)
            rows = self.split.blocks == block
            total += [self.confusion(index, kind, rows) for kind in (INTEGER, FLOAT)]
        return total[INTEGER], total[FLOAT]
