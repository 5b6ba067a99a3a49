"""The cross-validated answers of the candidates tried so far, and the rule that picks one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lvq_edge.calibrate.margins import best_threshold
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import NEVER, Fold, Split
from lvq_edge.fixed.model import AMBIGUOUS
from lvq_edge.quantize.candidate import Candidate, TrainingSet, build
from lvq_edge.quantize.selection import lost_classes
from lvq_edge.training.objectives import confusion_of, score
from lvq_edge.training.parallel import in_parallel, one_blas_thread

CHURN = 0.3  # of a model's errors, the share that another seed would make on other rows


def is_clearly_better(gain: np.ndarray | float, standard_error: np.ndarray | float) -> np.ndarray:
    """The one-standard-error rule, by which every choice of the search is made."""
    return np.greater(gain, standard_error)


class Answers(NamedTuple):
    """A candidate's answer for each row, from the fold that did not train on it."""

    integer: np.ndarray
    floating: np.ndarray
    with_rejects: np.ndarray  # `integer`, less the rows that are worth rejecting at a reject cost


def answers_of(candidate: Candidate, examples: TrainingSet, test: np.ndarray) -> np.ndarray:
    """What the integer model and the float one say of the `test` rows, and the integer margins."""
    with one_blas_thread():  # A worker of a cluster has not set this yet.
        trained, fixed = build(candidate, examples)
        x = fixed.scaling.apply(test[:, trained.form.kept])
        margins = fixed.classify(x).margin if candidate.recipe.reject_cost else np.zeros(len(x))
        return np.array([fixed.predict(x), trained.predict(test), margins // 2], np.int16)


class Trials:
    """A method that takes `without` leaves out the rows of that fold."""

    def __init__(self, dataset: Dataset, split: Split, prefers_small: bool) -> None:
        self.dataset, self.split, self.prefers_small = dataset, split, prefers_small
        self.candidates: list[Candidate] = []
        self.answers: list[Answers] = []
        self._tasks = [self._task(fold) for fold in split.folds]
        self._is_tested = np.zeros(len(dataset.labels), bool)
        for fold in split.folds:
            self._is_tested[fold.test] = True
        self._class_factors = dataset.rare_class_factors()
        self._keeps_classes: list[bool] = []
        self._log_errors: dict[tuple[int, int], tuple[float, float]] = {}

    def _task(self, fold: Fold) -> tuple[TrainingSet, np.ndarray]:
        data = fold.dataset or self.dataset
        return TrainingSet.of(data, fold.train), data.values[fold.test]

    def run(self, candidates: Sequence[Candidate]) -> None:
        jobs = ((candidate, *task) for candidate in candidates for task in self._tasks)
        results = iter(in_parallel(answers_of, jobs))
        for candidate in candidates:
            given = np.zeros((3, len(self.dataset.labels)), np.int16)
            for fold in self.split.folds:
                given[:, fold.test] = next(results)
            integer, floating, margins = given
            rejecting = self._with_rejects(integer, margins, candidate.recipe.reject_cost)
            self.candidates.append(candidate)
            self.answers.append(Answers(integer, floating, rejecting))
            self._keeps_classes.append(not self.loses_a_class(len(self.answers) - 1))

    def _with_rejects(
        self, given: np.ndarray, margins: np.ndarray, cost: float | None
    ) -> np.ndarray:
        if not cost:
            return given
        gains = ((given != self.dataset.labels) - cost) * self.dataset.row_weights
        least = best_threshold(margins[self._is_tested], gains[self._is_tested])
        return np.where(margins < least, AMBIGUOUS, given)

    def confusion(self, given: np.ndarray, rows: np.ndarray | bool = True) -> np.ndarray:
        data, rows = self.dataset, self._is_tested & rows
        return confusion_of(
            data.labels[rows], given[rows], len(data.classes), data.row_weights[rows]
        )

    def score(
        self, index: int, kind: str = "with_rejects", rows: np.ndarray | bool = True
    ) -> float:
        """`kind` is a field of Answers."""
        recipe = self.candidates[index].recipe
        confusion = self.confusion(getattr(self.answers[index], kind), rows)
        if recipe.reject_cost:  # A rejected row counts as partly right.
            spared = (1 - recipe.reject_cost) * confusion[:, -1]
            confusion += np.column_stack([np.diag(spared), -spared])
        return score(recipe, confusion * self._class_factors[:, None])

    def loses_a_class(self, index: int) -> bool:
        """Whether quantisation clearly costs a class rows. A shortlist trades some by design."""
        labels, given, tested = self.dataset.labels, self.answers[index], self._is_tested
        marks = True, given.floating == labels, given.integer == labels
        counts = (np.bincount(labels, tested & marked) for marked in marks)
        return not self.candidates[index].shortlist and bool(lost_classes(*counts).any())

    def log_errors(self, without: int = NEVER) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's log error and its variance."""
        for index in range(len(self.candidates)):
            if (index, without) not in self._log_errors:
                self._log_errors[index, without] = self._log_error(index, without)
        known = [self._log_errors[index, without] for index in range(len(self.candidates))]
        errors, noise = np.array(known).T
        # How far behind a poor candidate is says nothing about the good ones, so it is compressed.
        return np.log1p(errors - errors.min()), noise

    def _log_error(self, index: int, without: int) -> tuple[float, float]:
        rows = self.split.numbers != without
        error = 1 - self.score(index, rows=rows) + 1 / rows.sum()
        variance = CHURN / (error * rows.mean() * self.split.independent)
        if cost := self.candidates[index].recipe.reject_cost:  # Many small losses vary less.
            confusion = self.confusion(self.answers[index].with_rejects, rows)
            rejected = confusion[:, -1].sum() / confusion.sum()
            variance *= max(1 - cost * (1 - cost) * rejected / error, cost)
        return np.log(error), variance

    def leaders(self, without: int = NEVER) -> list[int]:
        """The candidates that no other is clearly better than, the best first."""
        errors, noise = self.log_errors(without)
        order = np.argsort(errors, stable=True)
        near = order[~is_clearly_better(errors[order] - errors.min(), np.sqrt(noise.max()))]
        # A rare class hardly moves the error, so keeping it has to be asked for by itself.
        return [index for index in near.tolist() if self._keeps_classes[index]] or near.tolist()

    def choose(self, without: int = NEVER) -> int:
        """The best leader within a budget, and without one the smallest."""
        leaders, shape = (
            self.leaders(without),
            (len(self.dataset.features), len(self.dataset.classes)),
        )
        if not self.prefers_small:
            return leaders[0]
        return min(leaders, key=lambda index: self.candidates[index].parameters(*shape))

    def nested_confusions(self) -> tuple[np.ndarray, np.ndarray]:
        """Integer and float results where each fold is answered by the choice of the others."""
        numbers = np.setdiff1d(self.split.numbers, [NEVER])
        total = np.zeros((2, len(self.dataset.classes), len(self.dataset.classes) + 1))
        for number in numbers:
            given = self.answers[self.choose(number if len(numbers) > 1 else NEVER)]
            rows = self.split.numbers == number
            total += [self.confusion(given.integer, rows), self.confusion(given.floating, rows)]
        return total[0], total[1]
