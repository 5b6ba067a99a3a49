"""Counting a model's answers against labels."""

from collections import Counter
from typing import Any

import numpy as np

from lvq_edge.fixed.model import AMBIGUOUS, OUTLIER
from lvq_edge.saved.model import SavedModel
from lvq_edge.text import listing
from lvq_edge.training import objectives


class Tally:
    """Takes labelled rows in pieces. `classes` are the model's, then any others in the data."""

    def __init__(self, model: SavedModel) -> None:
        self.model, self.classes = model, model.classes
        self.confusion = np.zeros((len(self.classes), len(self.classes) + 1))
        self._covered = np.zeros(len(self.classes))  # rows of each class whose set holds it
        self._counts = Counter[str]()  # what the confusion matrix cannot tell, by key of `results`

    def add(self, x: np.ndarray, labels: np.ndarray, classes: list[str]) -> None:
        new = len(classes) - len(self.classes)
        if new > 0:
            self.classes, taller = classes, np.pad(self.confusion, ((0, new), (0, 0)))
            self.confusion = np.insert(taller, [-1] * new, 0, axis=1)
        fixed = self.model.fixed
        rejects = fixed.rules and fixed.rules.rejects
        answers = self._add_verdicts(x, labels) if rejects else fixed.predict(x)
        self.confusion += objectives.confusion_of(labels, answers, len(self.classes))
        if fixed.conformal:
            self._add_sets(fixed.predict_set(x).members, labels)

    def _add_verdicts(self, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
        result = self.model.fixed.classify(x)
        self._counts["ambiguous"] += int(np.sum(result.verdict == AMBIGUOUS))
        self._counts["outliers"] += int(np.sum(result.verdict == OUTLIER))
        self._counts["accuracy_without_rejecting"] += int(np.sum(result.label == labels))
        return result.answers

    def _add_sets(self, members: np.ndarray, labels: np.ndarray) -> None:
        covered = (members & (labels[:, None] == np.arange(members.shape[1]))).sum(axis=0)
        self._covered += covered
        self._counts["coverage"] += int(covered.sum())
        self._counts["mean_set_size"] += int(members.sum())
        self._counts["empty_sets"] += int(np.sum(~members.any(axis=1)))

    @property
    def coverages(self) -> np.ndarray | None:
        """For each class, the share of its rows whose set holds it; None if there are no sets."""
        if not self.model.fixed.conformal:
            return None
        covered = np.pad(self._covered, (0, len(self.classes) - len(self._covered)))
        with np.errstate(invalid="ignore"):
            return covered / self.confusion.sum(axis=1)

    @property
    def notes(self) -> list[str]:
        unknown = self.classes[len(self.model.classes) :]
        note = f"Classes that the model does not know count as errors: {listing(unknown)}"
        return [note] if unknown else []

    def results(self) -> dict[str, Any]:
        """Those of `evaluate --json`. A rate with nothing to count is 0.

        Accuracy, recall and precision are those of the rows that got an answer.
        """
        rows, kept = self.confusion.sum(axis=1), answered(self.confusion)
        rates = class_rates(self.confusion, self.coverages)
        by_class = np.nan_to_num(list(rates.values())).T.tolist()
        return {
            "rows": int(rows.sum()),
            "accuracy": objectives.accuracy(kept) if kept.any() else 0.0,
            "balanced_accuracy": objectives.balanced_accuracy(kept) if kept.any() else 0.0,
            "rejected": float(self.confusion[:, -1].sum() / rows.sum()),
            "classes": {
                name: {"rows": int(count), **dict(zip(rates, shares, strict=True))}
                for name, count, shares in zip(self.classes, rows, by_class, strict=True)
            },
            **self._rates_of_rules(),
        }

    def _rates_of_rules(self) -> dict[str, float]:
        confusion, total = self.confusion, self.confusion.sum()
        rules, calibration = self.model.fixed.rules, self.model.record.calibration
        rates = {name: float(count / total) for name, count in self._counts.items()}
        if calibration and (cost := calibration.targets.reject_cost):
            rejected = confusion[:, -1].sum()
            errors = total - rejected - np.trace(confusion)
            rates["cost"] = float((errors + cost * rejected) / total)
        if rules and rules.border:
            rates["false_positive_rate"] = false_positive_rate(confusion, rules.border.positive)
        return rates


def answered(confusion: np.ndarray) -> np.ndarray:
    """The confusion matrix without the rows that were rejected."""
    return np.pad(confusion[:, :-1], ((0, 0), (0, 1)))


def class_rates(confusion: np.ndarray, coverages: np.ndarray | None) -> dict[str, np.ndarray]:
    """Each rate for each class. It is NaN where there is nothing to count."""
    with np.errstate(invalid="ignore"):
        rates = {
            "recall": objectives.recalls(answered(confusion)),
            "precision": objectives.precisions(answered(confusion)),
            "rejected": confusion[:, -1] / confusion.sum(axis=1),
        }
    return rates if coverages is None else rates | {"coverage": coverages}


def false_positive_rate(confusion: np.ndarray, positive: int) -> float:
    negatives = np.delete(confusion, positive, axis=0)
    return float(negatives[:, positive].sum() / max(negatives.sum(), 1))
