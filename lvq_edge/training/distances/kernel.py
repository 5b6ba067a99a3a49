"""The distance in the Hilbert space of a Gaussian kernel."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Frame, Rows
from lvq_edge.training.fast_math import quick_exp, scaled
from lvq_edge.training.forms import Shaped


class Kernel(NamedTuple):
    """d = 2 - 2 exp(-s / (2 width**2)), where s is the distance of `inner`."""

    inner: Any
    width: float

    def frame(self, values: np.ndarray) -> Frame:
        return self.inner.frame(values)

    def start(self, rows: Rows) -> np.ndarray:
        return self.inner.start(rows)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.inner.embed(metric, x)

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Shaped:
        return Shaped(self.inner.form(prototypes, metric, frame), link="rbf", width=self.width)

    def measure(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        distances, trace = self.inner.measure(prototypes, metric, x)
        slopes, rate = np.empty(distances.shape, x.dtype), np.float32(0.5 / self.width**2)
        for k in range(len(prototypes)):
            for i in range(len(x)):
                t = rate * distances[k, i]
                similarity = quick_exp(-t)
                near = t * (
                    np.float32(2) - t * (np.float32(1) - t / np.float32(3))
                )  # keeps the digits of a small t
                distances[k, i] = (
                    near if t < np.float32(0.01) else np.float32(2) * (np.float32(1) - similarity)
                )
                slopes[k, i] = np.float32(2) * rate * similarity
        return distances, (trace, slopes)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        trace: Any,
        pull: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.inner.backward(prototypes, metric, x, trace[0], scaled(pull, trace[1]))

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        self.inner.constrain(prototypes, metric)
