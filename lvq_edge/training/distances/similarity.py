"""Distances made from a similarity: Pearson's correlation, the cosine, and a Gaussian kernel."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import SAMPLE, Frame, Rows, pooled_frame
from lvq_edge.fixed.forms.composite import Normalising
from lvq_edge.training.distances.euclidean import backward_squared, forward_squared
from lvq_edge.training.fast_math import fast_exp, fast_log, scaled, transposed
from lvq_edge.training.forms import Mapped, Normalised
from lvq_edge.training.forms.composed import LEAST_COSINE
from lvq_edge.training.jit import jitable


class UnitFrame(NamedTuple):
    """Rows are brought to length 1, and then into `frame`."""

    normalise: Normalising
    frame: Frame

    def apply(self, raw: np.ndarray) -> np.ndarray:
        return self.frame.apply(unit_rows(raw, self.normalise))


def unit_rows(raw: np.ndarray, normalise: Normalising) -> np.ndarray:
    nothing = np.zeros((1, 1))
    return Normalised(Mapped(nothing[0], nothing[0], nothing), normalise).normalised(raw)


class UnitLength(NamedTuple):
    """The distance of `inner` from the row at length 1, without its mean if `centred`."""

    inner: Any
    centred: bool

    def frame(self, values: np.ndarray) -> UnitFrame:
        normalise = normalising(self.centred)
        return UnitFrame(normalise, self.inner.frame(unit_rows(values[:SAMPLE], normalise)))

    def start(self, rows: Rows) -> np.ndarray:
        return self.inner.start(rows)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.inner.embed(metric, x)

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: UnitFrame) -> Normalised:
        return Normalised(self.inner.form(prototypes, metric, frame.frame), frame.normalise)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        return self.inner.forward(prototypes, metric, x)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.inner.backward(prototypes, metric, x, cache, gradient)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        self.inner.constrain(prototypes, metric)


class Angular(NamedTuple):
    """With s = |x - w|**2 between rows of length 1, the cosine of their angle is 1 - s / 2.

    If `centred`, that is Pearson's r, and d = s = 2 (1 - r). Otherwise d = -log(cosine).
    The unit sphere lies around `-centre` in the frame, and has the radius 1 / `spread`.
    """

    centred: bool
    centre: np.ndarray
    spread: float

    @classmethod
    def around(cls, values: np.ndarray, centred: bool) -> "Angular":
        frame = pooled_frame(unit_rows(values[:SAMPLE], normalising(centred)), values.shape[1])
        spread = max(float(frame.spread[0]), 1e-6)
        return cls(centred, frame.centre / spread, spread)

    def frame(self, values: np.ndarray) -> UnitFrame:
        spread = np.full(len(self.centre), self.spread)
        return UnitFrame(normalising(self.centred), Frame(self.centre * spread, spread))

    def start(self, rows: Rows) -> np.ndarray:
        return np.zeros((1, 1), np.float32)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: UnitFrame) -> Normalised:
        points, ones = prototypes.astype(np.float64) * self.spread, np.ones(len(self.centre))
        link: Any = "none" if self.centred else "cauchy-schwarz"
        return Normalised(Mapped(frame.frame.centre, ones, points), frame.normalise, link)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        distances, factors = forward_squared(prototypes, transposed(x))
        slopes, unit = np.empty(distances.shape, x.dtype), self.spread * self.spread
        for k in range(len(prototypes)):
            for i in range(len(x)):
                s = distances[k, i] * unit
                distances[k, i], slopes[k, i] = (s, 1.0) if self.centred else minus_log_cosine(s)
        return distances, (factors, slopes)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        factors, slopes = cache
        by_prototype = backward_squared(factors, scaled(gradient, slopes))[0]
        for k in range(len(prototypes)):  # project the gradient onto the sphere's tangent space
            outward = 0.0
            for j in range(len(self.centre)):
                outward += by_prototype[k, j] * (prototypes[k, j] + self.centre[j])
            for j in range(len(self.centre)):
                radial = outward * (prototypes[k, j] + self.centre[j]) * self.spread**2
                by_prototype[k, j] = (by_prototype[k, j] - radial) * self.spread**2
        return by_prototype, np.zeros(metric.shape, x.dtype)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        width = len(self.centre)
        for k in range(len(prototypes)):
            mean, square = 0.0, 1e-30
            for j in range(width):
                mean += self.centred * (prototypes[k, j] + self.centre[j]) / width
            for j in range(width):
                square += (prototypes[k, j] + self.centre[j] - mean) ** 2
            scale = 1 / (np.sqrt(square) * self.spread)
            for j in range(width):
                on_sphere = (prototypes[k, j] + self.centre[j] - mean) * scale
                prototypes[k, j] = on_sphere - self.centre[j]


@jitable
def minus_log_cosine(s: float) -> tuple[float, float]:
    """The link of `Normalised` and its slope. A series keeps the digits of a small angle."""
    within = min(s / 2, 1 - LEAST_COSINE)
    value = within * (1 + within * (0.5 + within / 3)) if within < 0.003 else -fast_log(1 - within)
    return value + (s / 2 - within) / LEAST_COSINE, 0.5 / (1 - within)


def normalising(centred: bool) -> Normalising:
    return "mean and length" if centred else "length"


class GaussianKernel(NamedTuple):
    """d = 2 - 2 exp(-s / (2 width**2)), where s is the distance of `inner`."""

    inner: Any
    width: float

    def frame(self, values: np.ndarray) -> Frame:
        return self.inner.frame(values)

    def start(self, rows: Rows) -> np.ndarray:
        return self.inner.start(rows)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.inner.embed(metric, x)

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Normalised:
        return Normalised(self.inner.form(prototypes, metric, frame), link="rbf", width=self.width)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        distances, cache = self.inner.forward(prototypes, metric, x)
        slopes, rate = np.empty(distances.shape, x.dtype), np.float32(0.5 / self.width**2)
        for k in range(len(prototypes)):
            for i in range(len(x)):
                t = rate * distances[k, i]
                similarity = fast_exp(-t)
                # For a small t, the series keeps the digits that 1 - exp(-t) would lose.
                near = t * (np.float32(2) - t * (np.float32(1) - t / np.float32(3)))
                distances[k, i] = (
                    near if t < np.float32(0.01) else np.float32(2) * (np.float32(1) - similarity)
                )
                slopes[k, i] = np.float32(2) * rate * similarity
        return distances, (cache, slopes)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.inner.backward(prototypes, metric, x, cache[0], scaled(gradient, cache[1]))

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        self.inner.constrain(prototypes, metric)
