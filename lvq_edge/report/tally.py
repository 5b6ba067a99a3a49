"""Counting a model's answers against labels."""

from collections import Counter
from typing import Any

import numpy as np

from lvq_edge.fixed.model import AMBIGUOUS, OUTLIER, FixedModel
from lvq_edge.saved.model import SavedModel
from lvq_edge.training import objectives


class Tally:
    """Takes labelled rows in pieces. `classes` are the model's, then any others in the data."""

    def __init__(self, model: SavedModel) -> None:
        self.model, self.classes, self._counts = model, model.classes, Counter[str]()
        self._covered = np.zeros(len(self.classes))  # rows of each class that its set holds
        self.confusion = np.zeros((len(self.classes), len(self.classes) + 1))

    def add(self, x: np.ndarray, labels: np.ndarray, classes: list[str]) -> None:
        new = len(classes) - len(self.classes)
        if new > 0:
            self.classes, taller = classes, np.pad(self.confusion, ((0, new), (0, 0)))
            self.confusion = np.insert(taller, [-1] * new, 0, axis=1)
        answers = answers_to(self.model.fixed, x, labels, self._counts)
        self.confusion += objectives.confusion_of(labels, answers, len(self.classes))
        if self.model.fixed.conformal:
            self._add_sets(self.model.fixed.predict_set(x).members, labels)

    def _add_sets(self, members: np.ndarray, labels: np.ndarray) -> None:
        covered = (members & (labels[:, None] == np.arange(members.shape[1]))).sum(axis=0)
        self._covered += covered
        self._counts["coverage"] += int(covered.sum())
        self._counts["mean_set_size"] += int(members.sum())
        self._counts["empty_sets"] += int(np.sum(~members.any(axis=1)))

    @property
    def coverages(self) -> np.ndarray:
        """For each class, the share of its rows whose set holds it; NaN where it has no rows."""
        with np.errstate(invalid="ignore"):
            return np.pad(self._covered, (0, len(self.strangers))) / self.confusion.sum(axis=1)

    @property
    def strangers(self) -> list[str]:
        return self.classes[len(self.model.classes) :]

    def results(self) -> dict[str, Any]:
        """Those of `evaluate --json`. A rate with nothing to count is 0.

        Accuracy, recall and precision are those of the rows that got an answer.
        """
        results = rates_of(self.confusion, self.classes)
        if self.model.fixed.conformal:
            for name, share in zip(self.classes, np.nan_to_num(self.coverages), strict=True):
                results["classes"][name]["coverage"] = float(share)
        return results | rates_of_rules(self.model, self.confusion, self._counts)


def answers_to(
    model: FixedModel, x: np.ndarray, labels: np.ndarray, counts: Counter[str]
) -> np.ndarray:
    """Also adds to the `counts` of what a confusion matrix cannot tell."""
    if not (model.rules and model.rules.rejects):
        return model.predict(x)
    result = model.classify(x)
    counts["ambiguous"] += int(np.sum(result.verdict == AMBIGUOUS))
    counts["outliers"] += int(np.sum(result.verdict == OUTLIER))
    counts["accuracy_without_rejecting"] += int(np.sum(result.label == labels))
    return result.answers


def rates_of(confusion: np.ndarray, classes: list[str]) -> dict[str, Any]:
    rows, rejected = confusion.sum(axis=1), confusion[:, -1]
    answered = np.pad(confusion[:, :-1], ((0, 0), (0, 1)))
    rates = [objectives.recalls(answered), objectives.precisions(answered), rejected / rows.clip(1)]
    return {
        "rows": int(rows.sum()),
        "accuracy": objectives.accuracy(answered) if answered.any() else 0.0,
        "balanced_accuracy": objectives.balanced_accuracy(answered) if answered.any() else 0.0,
        "rejected": float(rejected.sum() / rows.sum()),
        "classes": {
            name: {"rows": int(count), "recall": recall, "precision": precision, "rejected": share}
            for name, count, (recall, precision, share) in zip(
                classes, rows, np.nan_to_num(rates).T.tolist(), strict=True
            )
        },
    }


def rates_of_rules(
    model: SavedModel, confusion: np.ndarray, counts: Counter[str]
) -> dict[str, float]:
    total, rules, calibration = confusion.sum(), model.fixed.rules, model.record.calibration
    rates = {name: float(count / total) for name, count in counts.items()}
    if calibration and (cost := calibration.targets.reject_cost):
        rejected = confusion[:, -1].sum()
        errors = total - rejected - np.trace(confusion)
        rates["cost"] = float((errors + cost * rejected) / total)
    if rules and rules.border:
        negatives = np.delete(confusion, rules.border.positive, axis=0)
        alarms = negatives[:, rules.border.positive].sum()
        rates["false_positive_rate"] = float(alarms / max(negatives.sum(), 1))
    return rates
