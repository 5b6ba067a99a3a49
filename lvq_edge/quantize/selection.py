"""Choosing, among the ways to quantise a float model, the one that keeps its answers."""

import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.rows import Rows, fair_sample, standard_frame
from lvq_edge.data.sampling import stratified
from lvq_edge.errors import LvqError, require
from lvq_edge.fixed.forms.linear import MAX_BITS, NARROW_BITS
from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.scaling import Scaling, as_whole_numbers
from lvq_edge.quantize.forms import QUANTIZERS
from lvq_edge.saved.columns import STEPS_PER_SPREAD, Columns, describe
from lvq_edge.training.forms import Relational
from lvq_edge.training.objectives import weigh
from lvq_edge.training.trained import Trained

TOLERATED_LOSS = 0.005  # a larger loss of accuracy is worth the flash of 16-bit tables
ROWS_A_CLASS = 32  # a class with fewer rows in the sample gets up to about this many more
BEYOND_16_BITS = (
    "the integer model misses rows of a class that the float model finds, since the data spans"
    " more than 16 bits can hold; take the logarithm of its widest column"
)


class Quantized(NamedTuple):
    """One way to quantise, and how it does on the training rows."""

    model: FixedModel
    lost: int  # classes on which it does clearly worse than the float model
    agreement: float  # with the float model
    accuracy: float


def quantize(
    trained: Trained,
    rows: Rows,
    columns: Columns,
    features: list[str],
    classes: list[str],
    bits: int | None = None,
) -> FixedModel:
    """The integer model that best keeps the float model's answers on the training rows.

    Without `bits`, it has 8 unless those lose accuracy, overall or in one class. It takes the
    form's `kept` columns alone.
    """
    selector = Selector(trained, rows, columns, features, classes)
    narrow = selector.best_at(bits or NARROW_BITS)
    if bits or not (narrow.lost or selector.loses_accuracy(narrow)):
        return narrow.model
    wide = selector.best_at(MAX_BITS)
    best = wide if selector.is_better(wide, narrow) else narrow
    # Where float32 is too coarse for a column, `check_carried` names that cause instead.
    if best.lost and not selector.columns.outgrow_float32.any():
        warnings.warn(BEYOND_16_BITS, stacklevel=4)
    return best.model


class Selector:
    """Quantises one float model in several ways, and compares each with it on evaluation rows."""

    def __init__(
        self,
        trained: Trained,
        rows: Rows,
        columns: Columns,
        features: list[str],
        classes: list[str],
    ) -> None:
        weighted, kept = weigh(trained.recipe, rows), trained.form.kept
        sample = fair_sample(weighted)
        evaluation = with_every_class(sample, weighted)
        self.form, self.prototype_labels = trained.form.narrowed(), trained.labels
        self.features, self.classes = [features[column] for column in kept], classes
        self.columns, self.sample = columns.take(kept), sample.x[:, kept]
        self.evaluation = evaluation._replace(x=evaluation.x[:, kept])
        self.float_answers = trained.predict(evaluation.x)
        self.tolerance = max(TOLERATED_LOSS, 1.5 / len(sample.y))  # one row proves nothing

    def best_at(self, bits: int) -> Quantized:
        best, origins = most_faithful(self.options(bits, self.sample, self.columns)), None
        # A column with more digits than a float holds may do better as an int32 less an origin.
        if not isinstance(self.form, Relational) and (own := self.columns.origins()) is not None:
            shifted = most_faithful(self.options(bits, self.sample, self.columns, own))
            if self.is_better(shifted, best):
                best, origins = shifted, own
        # A class that lies far out may be missing from the sample, or may saturate the inputs.
        if best.lost:
            x, y = self.evaluation.x, self.evaluation.y
            coarser = self.columns.covering(class_reach(x, y, self.columns.centre))
            best = most_faithful([best, *self.options(bits, x, coarser, origins)])
        return best

    def options(
        self, bits: int, sample: np.ndarray, columns: Columns, origins: np.ndarray | None = None
    ) -> Iterator[Quantized]:
        """The model at each step size that its quantiser offers for the rows of `sample`."""
        form = self.form
        if origins is not None:
            form = form.corrected(np.ones(len(origins)), origins.astype(np.float64))
            sample, columns = as_whole_numbers(sample) - origins, columns.shifted(origins)
        for scaling, fixed in QUANTIZERS[type(form)](form, sample, columns, bits):
            scaling = replace(scaling, origins=origins)
            yield self.evaluate(
                FixedModel(self.features, self.classes, scaling, fixed, self.prototype_labels)
            )

    def evaluate(self, model: FixedModel) -> Quantized:
        answers, y = model.predict_raw(self.evaluation.x), self.evaluation.y
        counts, float_hits, hits = (
            np.bincount(y, is_counted, len(self.classes))
            for is_counted in (None, self.float_answers == y, answers == y)
        )
        lost = int(lost_classes(counts, float_hits, hits).sum())
        agreement, accuracy = self.share(answers == self.float_answers), self.share(answers == y)
        return Quantized(model, lost, agreement, accuracy)

    def share(self, is_counted: np.ndarray) -> float:
        return float(np.average(is_counted, weights=self.evaluation.weights))

    def loses_accuracy(self, option: Quantized) -> bool:
        float_accuracy = self.share(self.float_answers == self.evaluation.y)
        return option.accuracy < float_accuracy - self.tolerance

    def is_better(self, costly: Quantized, cheap: Quantized) -> bool:
        """Whether `costly` wins back accuracy or a class that `cheap` loses."""
        if self.loses_accuracy(cheap) and costly.accuracy > cheap.accuracy + self.tolerance:
            return True
        return costly.lost < cheap.lost and costly.accuracy > cheap.accuracy - self.tolerance


def most_faithful(options: Iterable[Quantized]) -> Quantized:
    """The closest to the float model among those that lose the fewest classes.

    An option that saves a class at a high cost in overall accuracy is left out.
    """
    options = list(options)
    closest = max(options, key=lambda option: option.agreement)
    least_accuracy = closest.accuracy - 4 * TOLERATED_LOSS
    accurate = (option for option in options if option.accuracy >= least_accuracy)
    return min(accurate, key=lambda option: (option.lost, -option.agreement))


def lost_classes(rows: np.ndarray, float_hits: np.ndarray, integer_hits: np.ndarray) -> np.ndarray:
    """For each class, whether the integer model finds fewer of its rows than rounding explains."""
    return float_hits - integer_hits > np.maximum(0.05 * rows + 0.5 * np.sqrt(rows), 1.5)


def with_every_class(sample: Rows, rows: Rows) -> Rows:
    """`sample`, and with no weight some rows of each class that it has too few of."""
    is_scarce = np.bincount(sample.y, minlength=rows.classes) < ROWS_A_CLASS
    members = np.flatnonzero(is_scarce[rows.y])
    if len(sample.y) == len(rows.y) or not len(members):
        return sample
    most = min(ROWS_A_CLASS * is_scarce.sum(), len(sample.y))
    extra = members[stratified(rows.y[members], most, least=4)[0]]
    x, y = np.vstack([sample.x, rows.x[extra]]), np.hstack([sample.y, rows.y[extra]])
    return Rows(x, y, np.pad(sample.weights, (0, len(extra))), rows.classes)


def class_reach(raw: np.ndarray, labels: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """How far from the centre the bulk of any class lies. A lone glitch does not count."""
    gaps = np.abs(raw - centre)
    bulks = [np.quantile(gaps[labels == c], 0.9, axis=0, method="lower") for c in np.unique(labels)]
    return np.max(bulks, axis=0)


def check_carried(trained: Trained, rows: Rows, model: FixedModel) -> None:
    """Refuse a model whose inputs lose their meaning in the only type that its C takes."""
    if rows.x.dtype == np.float32 and model.scaling.takes_floats:
        return
    x, y, weights, _ = fair_sample(rows)
    kept, carried = trained.form.kept, x.astype(np.float64)
    carried[:, kept] = model.scaling.carried(x[:, kept])
    exact, rounded = (np.average(trained.predict(v) == y, weights=weights) for v in (x, carried))
    if exact - rounded > max(4 * TOLERATED_LOSS, 2.5 / len(y)):
        errors = np.abs(carried - x).mean(axis=0) / standard_frame(x).spread
        raise LvqError(
            not_carried(model.features[errors[kept].argmax()], model.scaling, model.features)
        )


def not_carried(column: str, scaling: Scaling, columns: list[str]) -> str:
    if scaling.origins is None:
        return (
            f"column {column!r} has more digits than a float holds, and its values are no int32,"
            " so no C function can take them; subtract its offset, here and on the device"
        )
    large = columns[np.abs(scaling.origins).argmax()]
    return (
        f"column {large!r} has more digits than a float holds and {column!r} has fractions, so no"
        f" C function can take both; subtract the offset of {large!r}, here and on the device"
    )


def sample_scaling(raw: np.ndarray, labels: np.ndarray, length: int, names: list[str]) -> Scaling:
    """The finest scaling that keeps headroom and saturates the usual peaks of no class."""
    drawn = np.random.default_rng(0).choice(len(raw), min(len(raw), 100_000), replace=False)
    columns = describe(np.vstack([raw[drawn], raw.min(axis=0), raw.max(axis=0)]))
    firsts = np.arange(0, len(raw), length)
    highs, lows = np.maximum.reduceat(raw, firsts), np.minimum.reduceat(raw, firsts)
    peaks = np.maximum(highs - columns.centre, columns.centre - lows)
    is_lossy = columns.outgrow_float32 & (raw[drawn] != raw[drawn].astype(np.float32)).any(axis=0)
    origins = columns.origins() if is_lossy.any() else None
    columns = columns.covering(class_reach(peaks, labels[firsts], np.zeros(len(names))))
    columns = columns if origins is None else columns.shifted(origins)
    scaling = replace(columns.scaling(columns.exponent_range()[1]), origins=origins)
    if is_lossy.any():
        errors = np.abs(scaling.carried(raw[drawn]) - raw[drawn]).mean(axis=0) / columns.spread
        require(
            errors.max() < 1 / STEPS_PER_SPREAD / 4,
            not_carried(names[errors.argmax()], scaling, names),
        )
    return scaling
