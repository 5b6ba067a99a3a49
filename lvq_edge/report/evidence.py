"""What a model does on some data: counts over all rows, and a sample for what needs the rows."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.arrays import coded_labels
from lvq_edge.data.sampling import Reservoir, stratified
from lvq_edge.data.stream import MajorityLabels
from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import MARGIN_ONE, blocks
from lvq_edge.fixed.model import Preprocessed, Preprocessor
from lvq_edge.report.tally import Tally
from lvq_edge.saved.model import SavedModel

SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 4_000_000  # rows times features, or times classes
NO_LABEL = -1


class Sample(NamedTuple):
    """Rows in a random order. Small classes keep all their rows, and the others an equal number."""

    labels: np.ndarray  # NO_LABEL, a class, or the number of classes for one that is unknown
    values: np.ndarray  # for the float model
    x: np.ndarray  # for the integer model
    weights: np.ndarray  # how many rows of the data each stands for

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(*(column[rows] for column in self))

    def at_most(self, rows: int) -> "Sample":
        kept, factors = stratified(self.labels - NO_LABEL, rows, least=1)
        return self.take(kept)._replace(weights=self.weights[kept] * factors)


class Evidence:
    """Takes data in pieces, in bounded memory. Rows with a missing value are only counted."""

    def __init__(self, model: SavedModel) -> None:
        self.model, self.tally = model, Tally(model)
        self.rows = self.incomplete = 0
        # These three count the nearest prototype's class, whatever the rules say.
        self.agreed = self.integer_right = self.float_right = 0
        self.by_margin = np.zeros((2, MARGIN_ONE + 1), np.int64)  # wrong answers, right answers
        width, classes = model.fixed.form.inputs, len(model.classes)
        limit = min(SAMPLE_ROWS, SAMPLE_CELLS // max(width, classes))
        # Rows without a label, and those of all unknown classes, are two further strata.
        self._reservoir = Reservoir(classes + 2, limit)

    @property
    def labelled(self) -> int:
        return int(self.by_margin.sum())

    def add(self, prepared: Preprocessed, labels: np.ndarray, classes: list[str]) -> None:
        """`labels` index `classes`, which begin with the model's; NO_LABEL where there is none."""
        self.incomplete += int(np.sum(~prepared.is_whole))
        values, x, labels = (
            column[prepared.is_whole] for column in (prepared.values, prepared.x, labels)
        )
        fixed, known = self.model.fixed, labels != NO_LABEL
        self.tally.add(x[known], labels[known], classes)

        result, distances = fixed.classify(x), self.model.trained.form.distances
        # `Trained.predict` would load a Numba kernel, which takes longer than most reports do.
        nearest = [distances(block).argmin(axis=1) for block in blocks(values, fixed.form.size)]
        integer, floating = fixed.labels[result.prototype], fixed.labels[np.concatenate(nearest)]
        self.rows += len(x)
        self.agreed += int(np.sum(integer == floating))
        self.integer_right += int(np.sum(integer == labels))
        self.float_right += int(np.sum(floating == labels))
        cells = (result.label == labels) * (MARGIN_ONE + 1) + result.margin
        self.by_margin += np.bincount(cells[known], minlength=self.by_margin.size).reshape(2, -1)

        self._reservoir.add(np.minimum(labels, len(fixed.classes)) - NO_LABEL, values, x)

    def sample(self) -> Sample:
        strata, values, x = self._reservoir.arrays()
        in_order = Sample(strata + NO_LABEL, values, x, self._reservoir.weights(strata))
        return in_order.take(np.random.default_rng(0).permutation(len(x)))


def gather(model: SavedModel, X: Any, y: Any = None) -> Evidence:
    """The evidence of rows in memory. For recordings, `y` has the class of each sample."""
    raw, classes = model.as_rows(X), model.classes
    labels = np.full(len(raw), NO_LABEL)
    if y is not None:
        labels, classes = coded_labels(y, classes, len(raw))
    prepared, majority = Preprocessor(model.fixed)(raw), MajorityLabels(model.fixed.frontend.span)
    evidence = Evidence(model)
    evidence.add(prepared, majority(labels, prepared.rows), classes)
    require(evidence.rows, "X has no row or window with all of its values")
    return evidence


def confusion_for(
    model: SavedModel, evidence: Evidence | None
) -> tuple[np.ndarray, list[str]] | None:
    """The confusion matrix of the labelled data, or else the held-out one, with its classes."""
    if evidence and evidence.labelled:
        return evidence.tally.confusion, evidence.tally.classes
    return (model.record.held_out.integer, model.classes) if model.record.held_out else None


class Roc(NamedTuple):
    false_positives: np.ndarray
    true_positives: np.ndarray

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true_positives, self.false_positives))


def rocs(evidence: Evidence) -> dict[int, Roc]:
    """Each class against the rest, by its integer score, where the sample has rows of both."""
    sample = evidence.sample()
    sample = sample.take(sample.labels != NO_LABEL)
    weights, curves = sample.weights, {}
    for label, scores in enumerate(evidence.model.fixed.class_scores(sample.x).T):
        is_own = sample.labels == label
        if is_own.any() and not is_own.all():
            steps = np.unique(scores, return_inverse=True)[1] + 1
            passed = [np.bincount(steps, weights * side).cumsum() for side in (~is_own, is_own)]
            curves[label] = Roc(*(rows / rows[-1] for rows in passed))
    return curves


def reject_curve(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The share rejected and the accuracy of the rest, as the margin's threshold rises."""
    counts = evidence.by_margin[:, evidence.by_margin.any(axis=0)]
    wrong, right = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
    return 1 - (wrong + right) / evidence.labelled, right / (wrong + right)


def both_margins(model: SavedModel, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The float model's margin for the integer model's class, and the integer model's own.

    The first is negative where the float model prefers another class.
    """
    result, labels = model.fixed.classify(sample.x), model.fixed.labels
    distances = model.trained.class_distances(sample.values, len(model.classes)).clip(0, 1e300)
    is_own = labels[result.prototype, None] == np.arange(len(model.classes))
    own, other = distances[is_own], distances.min(axis=1, where=~is_own, initial=1e300)
    return (other - own) / np.maximum(other + own, 1e-300), result.margin / MARGIN_ONE
