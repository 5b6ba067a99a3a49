"""Labelled rows or windows of the new sensor, and how well a correction puts them back."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from lvq_edge.adapt.rewriting import sample_map
from lvq_edge.fixed.arithmetic import saturate
from lvq_edge.fixed.frontend.windows import measure
from lvq_edge.saved.columns import TRAINING_REACH
from lvq_edge.saved.mixture import Affine
from lvq_edge.saved.model import SavedModel

LEVELS = ("mean", "min", "max")  # the window features that grow with their channel's gain
SAMPLE_SPREAD = TRAINING_REACH / 4  # roughly, in steps
ERROR_COST, SLOPE = 20, 8
WANDER = 0.15  # for each feature, from one person or drive to the next
DRAWN = 500
SURE = 3  # standard errors
NUDGE = 0.02  # in spreads: far above the rounding of a window's features


class Evidence(ABC):
    """Corrections act on `points`: the sensor's values under `standard`, so in spreads."""

    standard: Affine
    wander = 0.0  # what a correction gains in log likelihood, a row, though the sensor is the same
    counts_errors = False
    volumes: np.ndarray  # for each column, how many features its gain stretches

    def __init__(self, model: SavedModel, raw: np.ndarray, labels: np.ndarray) -> None:
        self.model, self.raw, self.labels = model, raw, labels
        self.mixture, self.clusters = model.record.mixture, model.record.mixture.around(labels)
        self.points = self.standard(raw)
        self.samples = self.points.reshape(-1, raw.shape[-1])

    def take(self, chosen: np.ndarray) -> Self:
        part = type(self)(self.model, self.raw[chosen], self.labels[chosen])
        part.volumes = np.minimum(part.volumes, self.volumes)
        return part

    @abstractmethod
    def values(self, correction: Affine) -> np.ndarray:
        """What the model's classifier is then given."""

    @abstractmethod
    def slopes(self, correction: Affine, by_value: np.ndarray) -> Affine:
        """The gradient by the correction, from that by its `values`."""

    @abstractmethod
    def rough_guess(self) -> Affine:
        """A gain and an offset for each column that bring it into the old range."""

    def misfits(self, correction: Affine) -> np.ndarray:
        values = self.values(correction)
        misfits = self.clusters.weigh(self.mixture.frame(values))[0]
        return misfits + self._errors(values) if self.counts_errors else misfits

    def misfit_and_slopes(self, correction: Affine, with_errors: bool) -> tuple[float, Affine]:
        values = self.values(correction)
        misfits, by_point = self.clusters.misfit(self.mixture.frame(values))
        by_value = self.mixture.frame.pulled_back(by_point)
        if with_errors:
            errors, sizes = self._errors(values), NUDGE * self.model.record.columns.spread
            misfits += errors
            by_value += (self._errors(values + np.diag(sizes)[:, None]) - errors).T / sizes
        return misfits.sum(), self.slopes(correction, by_value)

    def _errors(self, values: np.ndarray) -> np.ndarray:
        """The cost of GLVQ."""
        trained = self.model.trained
        distances = trained.form.distances(values.reshape(-1, values.shape[-1]))
        distances = distances.reshape(*values.shape[:-1], -1)
        is_own = self.labels[:, None] == trained.labels
        own, other = (np.where(k, distances, 1e200).min(axis=-1) for k in (is_own, ~is_own))
        return ERROR_COST * np.logaddexp(0, SLOPE * (own - other) / (own + other + 1e-30))

    def in_sensor_units(self, correction: Affine) -> Affine:
        return self.standard.inverse().after(correction.after(self.standard))


class TableEvidence(Evidence):
    def __init__(self, model: SavedModel, raw: np.ndarray, labels: np.ndarray) -> None:
        columns = model.record.columns
        self.standard = Affine(1 / columns.spread, -columns.centre / columns.spread)
        self._restore = self.standard.inverse()
        # A value that most rows share has no density, and would drive its gain up without end.
        self.volumes = np.minimum(2 * (raw != np.median(raw, axis=0)).mean(axis=0), 1)
        super().__init__(model, raw, labels)

    def values(self, correction: Affine) -> np.ndarray:
        return self._restore(correction(self.points))

    def slopes(self, correction: Affine, by_value: np.ndarray) -> Affine:
        by_point = self._restore.pulled_back(by_value)
        if correction.is_diagonal:
            return Affine((by_point * self.points).sum(axis=0), by_point.sum(axis=0))
        return Affine(by_point.T @ self.points, by_point.sum(axis=0))

    def rough_guess(self) -> Affine:
        """A column changes its sign where it plainly runs against the means of the classes."""
        copies = -(-DRAWN // len(self.labels))
        old = self.standard(self.mixture.draw(np.tile(self.labels, copies)))
        expected = old.reshape(copies, *self.points.shape).mean(axis=0)
        (wanted, _, old_middle), (spread, gaps, middle) = map(about_middle, (old, self.points))
        gain = np.divide(wanted, spread, out=np.ones_like(spread), where=spread > 1e-9)
        gaps, expected = np.sign(gaps), expected - expected.mean(axis=0)
        is_reversed = (gaps * expected).sum(axis=0) < -SURE * np.linalg.norm(expected, axis=0)
        gain[is_reversed] *= -1
        return Affine(gain, old_middle - gain * middle)


def about_middle(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A spread that wild values hardly change, the gaps to the median, and the median."""
    middle = np.median(points, axis=0)
    gaps = points - middle
    return np.sqrt(np.abs(gaps)).mean(axis=0) ** 2, gaps, middle


class WindowEvidence(Evidence):
    """`raw` is windows x samples x channels."""

    # Or a correction would undo how one person differs from the next, even at a loss.
    counts_errors = True

    def __init__(self, model: SavedModel, raw: np.ndarray, labels: np.ndarray) -> None:
        assert model.fixed.windows
        self.windows = windows = model.fixed.windows
        steps = np.exp2(windows.scaling.exponents)
        self.standard = Affine(steps / SAMPLE_SPREAD, -windows.scaling.offsets / SAMPLE_SPREAD)
        self._to_steps = sample_map(windows).after(self.standard.inverse())
        levels = [feature.channel for feature in windows.features if feature.kind in LEVELS]
        shares = self._to_steps.matrix**2
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        self.volumes = shares[levels].sum(axis=0)
        self.wander = WANDER * len(windows.features)
        super().__init__(model, raw, labels)

    def values(self, correction: Affine) -> np.ndarray:
        steps = self._to_steps.after(correction)(self.samples)
        return self._measured(steps, list(range(len(self.windows.features))))

    def slopes(self, correction: Affine, by_value: np.ndarray) -> Affine:
        """By finite differences, on the features of one channel at a time."""
        steps = self._to_steps.after(correction)(self.samples)
        inputs = np.column_stack([self.samples, np.ones(len(steps))])
        sizes = NUDGE * SAMPLE_SPREAD / np.maximum(np.sqrt((inputs**2).mean(axis=0)), 1e-9)
        slopes = np.zeros((steps.shape[1], inputs.shape[1]))
        for channel in self.windows.kept_channels:
            own = [k for k, f in enumerate(self.windows.features) if channel in f.channels]
            before, nudged = self._measured(steps, own), steps.copy()
            is_mixed = not (correction.is_diagonal and self._to_steps.is_diagonal)
            for source in range(inputs.shape[1]) if is_mixed else (channel, -1):
                nudged[:, channel] = steps[:, channel] + sizes[source] * inputs[:, source]
                change = self._measured(nudged, own) - before
                slopes[channel, source] = (change * by_value[:, own]).sum() / sizes[source]
        slopes = self._to_steps.pulled_back(slopes.T).T
        return Affine(
            slopes.diagonal() if correction.is_diagonal else slopes[:, :-1], slopes[:, -1]
        )

    def rough_guess(self) -> Affine:
        spread = self.samples.std(axis=0)
        gain = np.divide(0.5, spread, out=np.ones_like(spread), where=spread > 1e-9)
        return Affine(gain, -gain * self.samples.mean(axis=0))

    def _measured(self, steps: np.ndarray, chosen: list[int]) -> np.ndarray:
        features, length = [self.windows.features[k] for k in chosen], self.windows.length
        x = saturate(np.rint(steps), 16).astype(np.int16)
        return measure(features, length, x, np.arange(0, len(x), length)).astype(np.float64)


def evidence_of(model: SavedModel, raw: np.ndarray, labels: np.ndarray) -> Evidence:
    return (WindowEvidence if model.fixed.windows else TableEvidence)(model, raw, labels)
