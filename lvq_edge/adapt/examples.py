"""Labelled rows or windows of the new sensor, and how likely they are under a correction.

All that differs between the front ends is in the subclasses of `Examples`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar, Self

import numpy as np
from msgspec.structs import replace

from lvq_edge.adapt.rewriting import corrected_classifier, corrected_windows, sample_map
from lvq_edge.data.sampling import Reservoir
from lvq_edge.fixed.arithmetic import saturate
from lvq_edge.fixed.frontend.base import PassThrough
from lvq_edge.fixed.frontend.windows import Cutter, Windows, measure
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved.columns import TRAINING_REACH
from lvq_edge.saved.mixture import Affine
from lvq_edge.saved.model import SavedModel

MOST_EXAMPLES, MOST_CELLS = 20_000, 8_000_000
LEVEL_FEATURES = ("mean", "min", "max")  # the window features that grow with their channel's gain
SAMPLE_DEVIATION = TRAINING_REACH / 4  # roughly that of a channel's int16 samples
ERROR_COST, SLOPE = 20, 8  # the weight and the steepness of the GLVQ term in a window's cost
# The log likelihood that a correction gains for each feature of a window, though the sensor is
# the same, just by fitting another person or drive.
NUISANCE_GAIN = 0.15
SYNTHETIC_ROWS = 500  # drawn from the class mixture, to stand for the old sensor's data
SIGN_THRESHOLD = 3  # standard errors by which a column must run backwards to count as reversed
DIFFERENCE_STEP = 0.02  # in standard deviations; far above the rounding of a window's features

Piece = tuple[np.ndarray, np.ndarray, np.ndarray]  # consecutive rows, their labels and their runs


class Examples(ABC):
    """A correction acts on `points`, which are the sensor's values standardised by `standard`."""

    most_fitted: ClassVar[int]  # Fitting a correction to more would add time and little else.
    most_evaluations: ClassVar[int]  # of the cost, in one descent
    counts_errors: ClassVar[bool]  # whether the cost has a GLVQ term beside the likelihood

    standard: Affine
    can_mix: bool  # whether the model can take a correction that mixes columns
    nuisance_gain = 0.0  # see NUISANCE_GAIN; for a whole example
    jacobian_powers: np.ndarray  # for each column, how many features its gain scales

    def __init__(self, model: SavedModel, raw: np.ndarray, labels: np.ndarray) -> None:
        self.model, self.raw, self.labels = model, raw, labels
        self.mixture, self.clusters = model.record.mixture, model.record.mixture.around(labels)
        self.points = self.standard(raw)
        self.samples = self.points.reshape(-1, raw.shape[-1])

    @staticmethod
    @abstractmethod
    def cut(model: FixedModel, pieces: Iterable[Piece]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of examples in the sensor's units, and their labels."""

    @staticmethod
    @abstractmethod
    def features(model: FixedModel, raw: np.ndarray) -> np.ndarray:
        """What the classifier of `model` is given for each example, before scaling."""

    @abstractmethod
    def corrected_model(
        self, correction: Affine, raw: np.ndarray, labels: np.ndarray
    ) -> SavedModel:
        """The model with a `correction` in the sensor's units built in, scaled to cover `raw`."""

    @abstractmethod
    def adapted_features(self, correction: Affine, values: np.ndarray) -> np.ndarray:
        """The features that stand for the old classifier's `values` in the corrected model."""

    @abstractmethod
    def values(self, correction: Affine) -> np.ndarray:
        """What the old classifier is given for each example under this correction."""

    @abstractmethod
    def gradient(self, correction: Affine, by_value: np.ndarray) -> Affine:
        """The gradient by the correction, from that by its `values`."""

    @abstractmethod
    def rough_guess(self) -> Affine:
        """A gain and an offset for each column that bring it into the old range."""

    def take(self, chosen: np.ndarray) -> Self:
        part = type(self)(self.model, self.raw[chosen], self.labels[chosen])
        part.jacobian_powers = np.minimum(part.jacobian_powers, self.jacobian_powers)
        return part

    def costs(self, correction: Affine) -> np.ndarray:
        """Each corrected example's negative log likelihood in its class, and any GLVQ term."""
        values = self.values(correction)
        costs = self.clusters.weigh(self.mixture.frame(values))[0]
        return costs + self._glvq_costs(values) if self.counts_errors else costs

    def cost_and_gradient(self, correction: Affine, with_errors: bool) -> tuple[float, Affine]:
        values = self.values(correction)
        costs, by_point = self.clusters.misfit(self.mixture.frame(values))
        by_value = self.mixture.frame.pulled_back(by_point)
        if with_errors:
            errors = self._glvq_costs(values)
            steps = DIFFERENCE_STEP * self.model.record.columns.spread
            costs += errors
            by_value += (self._glvq_costs(values + np.diag(steps)[:, None]) - errors).T / steps
        return costs.sum(), self.gradient(correction, by_value)

    def in_sensor_units(self, correction: Affine) -> Affine:
        return self.standard.inverse().after(correction.after(self.standard))

    def _glvq_costs(self, values: np.ndarray) -> np.ndarray:
        trained = self.model.trained
        distances = trained.form.distances(values.reshape(-1, values.shape[-1]))
        distances = distances.reshape(*values.shape[:-1], -1)
        is_own = self.labels[:, None] == trained.labels
        own, other = (np.where(k, distances, 1e200).min(axis=-1) for k in (is_own, ~is_own))
        return ERROR_COST * np.logaddexp(0, SLOPE * (own - other) / (own + other + 1e-30))


class RowExamples(Examples):
    """`raw` is rows x features. The correction goes into the classifier's own map."""

    most_fitted, most_evaluations, counts_errors = 800, 150, False

    def __init__(self, model: SavedModel, raw: np.ndarray, labels: np.ndarray) -> None:
        columns = model.record.columns
        self.standard = Affine(1 / columns.spread, -columns.centre / columns.spread)
        self._restore, self.can_mix = self.standard.inverse(), model.trained.form.can_mix
        # A value that most rows share has no density, and would drive its gain up without end.
        self.jacobian_powers = np.minimum(2 * (raw != np.median(raw, axis=0)).mean(axis=0), 1)
        super().__init__(model, raw, labels)

    @staticmethod
    def cut(model: FixedModel, pieces: Iterable[Piece]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for raw, labels, _ in pieces:
            kept = is_usable(model, raw, labels)
            yield raw[kept], labels[kept]

    @staticmethod
    def features(model: FixedModel, raw: np.ndarray) -> np.ndarray:
        return model.scaling.carried(raw).copy()

    def corrected_model(
        self, correction: Affine, raw: np.ndarray, labels: np.ndarray
    ) -> SavedModel:
        return corrected_classifier(self.model, correction, raw, labels)

    def adapted_features(self, correction: Affine, values: np.ndarray) -> np.ndarray:
        return correction.inverse()(values)

    def values(self, correction: Affine) -> np.ndarray:
        return self._restore(correction(self.points))

    def gradient(self, correction: Affine, by_value: np.ndarray) -> Affine:
        by_point = self._restore.pulled_back(by_value)
        if correction.is_diagonal:
            return Affine((by_point * self.points).sum(axis=0), by_point.sum(axis=0))
        return Affine(by_point.T @ self.points, by_point.sum(axis=0))

    def rough_guess(self) -> Affine:
        """A column changes its sign where it clearly runs against the means of the classes."""
        copies = -(-SYNTHETIC_ROWS // len(self.labels))
        old = self.standard(self.mixture.draw(np.tile(self.labels, copies)))
        expected = old.reshape(copies, *self.points.shape).mean(axis=0)
        (wanted, _, old_median), (spread, gaps, median) = map(about_median, (old, self.points))
        gain = np.divide(wanted, spread, out=np.ones_like(spread), where=spread > 1e-9)
        expected -= expected.mean(axis=0)
        agreement = (np.sign(gaps) * expected).sum(axis=0)
        gain[agreement < -SIGN_THRESHOLD * np.linalg.norm(expected, axis=0)] *= -1
        return Affine(gain, old_median - gain * median)


def about_median(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A spread that outliers hardly change, the gaps to the median, and the median."""
    median = np.median(points, axis=0)
    gaps = points - median
    return np.sqrt(np.abs(gaps)).mean(axis=0) ** 2, gaps, median


class WindowExamples(Examples):
    """`raw` is windows x samples x channels. The correction acts on each sample."""

    # Measuring windows is slow, and rounding makes their cost too rough for a long descent.
    most_fitted, most_evaluations = 190, 20
    # By likelihood alone, a correction would undo how people differ, even at a loss of accuracy.
    counts_errors = can_mix = True

    def __init__(self, model: SavedModel, raw: np.ndarray, labels: np.ndarray) -> None:
        self.windows = windows = windows_of(model.fixed)
        gains, offsets = np.exp2(windows.scaling.exponents), -windows.scaling.offsets
        self.standard = Affine(gains / SAMPLE_DEVIATION, offsets / SAMPLE_DEVIATION)
        self._to_steps = sample_map(windows).after(self.standard.inverse())
        levels = [feature.channel for feature in windows.features if feature.kind in LEVEL_FEATURES]
        shares = self._to_steps.matrix**2
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        self.jacobian_powers = shares[levels].sum(axis=0)
        self.nuisance_gain = NUISANCE_GAIN * len(windows.features)
        super().__init__(model, raw, labels)

    @staticmethod
    def cut(model: FixedModel, pieces: Iterable[Piece]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        windows = windows_of(model)
        cutter, offsets = Cutter(windows.length, windows.hop), np.arange(windows.length)
        for raw, labels, runs in pieces:
            if windows.whole_rows:
                samples, rows = windows.whole_rows.samples(raw, windows.length), np.arange(len(raw))
                starts = rows * windows.length
            else:
                samples, starts, rows = cutter.cut(raw, runs)
            kept = np.flatnonzero(is_usable(model, raw, labels)[rows])
            # Overlapping windows can take many times the memory of their samples.
            cells = len(kept) * windows.length * len(windows.channels)
            for block in np.array_split(kept, 1 + 8 * cells // MOST_CELLS):
                yield samples[starts[block, None] + offsets], labels[rows[block]]

    @staticmethod
    def features(model: FixedModel, raw: np.ndarray) -> np.ndarray:
        windows = windows_of(model)
        samples = windows.scaling.apply(raw.reshape(-1, raw.shape[-1]))
        return windows.measure(samples, np.arange(len(raw)) * windows.length).astype(np.float32)

    def corrected_model(
        self, correction: Affine, raw: np.ndarray, labels: np.ndarray
    ) -> SavedModel:
        windows = corrected_windows(self.windows, correction, raw.reshape(-1, raw.shape[-1]))
        return replace(self.model, fixed=replace(self.model.fixed, windows=windows))

    def adapted_features(self, correction: Affine, values: np.ndarray) -> np.ndarray:
        return values

    def values(self, correction: Affine) -> np.ndarray:
        steps = self._to_steps.after(correction)(self.samples)
        return self._measure(steps, list(range(len(self.windows.features))))

    def gradient(self, correction: Affine, by_value: np.ndarray) -> Affine:
        """By finite differences, on the features of one channel at a time."""
        steps = self._to_steps.after(correction)(self.samples)
        inputs = np.column_stack([self.samples, np.ones(len(steps))])
        magnitudes = np.maximum(np.sqrt((inputs**2).mean(axis=0)), 1e-9)
        sizes = DIFFERENCE_STEP * SAMPLE_DEVIATION / magnitudes
        slopes = np.zeros((steps.shape[1], inputs.shape[1]))
        is_mixed = not (correction.is_diagonal and self._to_steps.is_diagonal)
        for channel in self.windows.kept_channels:
            own = [k for k, f in enumerate(self.windows.features) if channel in f.channels]
            before, moved = self._measure(steps, own), steps.copy()
            for source in range(inputs.shape[1]) if is_mixed else (channel, -1):
                moved[:, channel] = steps[:, channel] + sizes[source] * inputs[:, source]
                change = self._measure(moved, own) - before
                slopes[channel, source] = (change * by_value[:, own]).sum() / sizes[source]
        slopes = self._to_steps.pulled_back(slopes.T).T
        by_gain = slopes.diagonal() if correction.is_diagonal else slopes[:, :-1]
        return Affine(by_gain, slopes[:, -1])

    def rough_guess(self) -> Affine:
        spread = self.samples.std(axis=0)
        gain = np.divide(0.5, spread, out=np.ones_like(spread), where=spread > 1e-9)
        return Affine(gain, -gain * self.samples.mean(axis=0))

    def _measure(self, steps: np.ndarray, chosen: list[int]) -> np.ndarray:
        features, length = [self.windows.features[k] for k in chosen], self.windows.length
        x = saturate(np.rint(steps), 16).astype(np.int16)
        return measure(features, length, x, np.arange(0, len(x), length)).astype(np.float64)


def windows_of(model: FixedModel) -> Windows:
    assert isinstance(model.frontend, Windows)
    return model.frontend


EXAMPLES: dict[type, type[Examples]] = {PassThrough: RowExamples, Windows: WindowExamples}


def features_of(model: FixedModel, raw: np.ndarray) -> np.ndarray:
    return EXAMPLES[type(model.frontend)].features(model, raw)


def is_usable(model: FixedModel, raw: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.isfinite(raw).all(axis=1) & (labels >= 0) & (labels < len(model.classes))


def gather(model: FixedModel, pieces: Iterable[Piece]) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the labelled examples in data of any length, in their order, and their labels.

    It is uniform, since the accuracy and the new thresholds depend on the mix of the classes.
    """
    reservoir = None
    for raw, labels in EXAMPLES[type(model.frontend)].cut(model, pieces):
        limit = min(MOST_EXAMPLES, max(MOST_CELLS // int(np.prod(raw.shape[1:])), 100))
        reservoir = reservoir or Reservoir(1, limit)
        reservoir.add(np.zeros_like(labels), raw, labels)
    _, raw, labels = reservoir.arrays() if reservoir else [np.empty(0)] * 3
    return raw.astype(np.float64), labels.astype(np.int64)
