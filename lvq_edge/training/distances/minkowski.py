"""The distances l1 and lp."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Frame, Rows
from lvq_edge.training.fast_math import add_powers, fast_exp, fast_log, transposed
from lvq_edge.training.forms import Elementwise
from lvq_edge.training.parts import Map

CORNER = 0.01  # for a smaller gap, the gradient of |gap|**power is smoothed to a straight line
FAR = np.float32(1e14)  # caps a distance, since a high power of an outlier must stay below HUGE
NEGLIGIBLE = 1e-7  # a smaller gradient is not worth a pass over the row


class Minkowski(NamedTuple):
    """d = sum(|z - w|**power), where z is the row under the map of `inner`."""

    inner: Map
    power: float

    def frame(self, values: np.ndarray) -> Frame:
        return self.inner.frame(values)

    def start(self, rows: Rows) -> np.ndarray:
        return self.inner.start(rows)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.inner.embed(metric, x)

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Elementwise:
        mapped = self.inner.form(prototypes, metric, frame)
        return Elementwise(mapped.centre, mapped.omega, mapped.points, self.power)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        z, power = self.inner.project(metric, x), np.float32(self.power)
        distances = np.zeros((len(prototypes), len(x)), x.dtype)
        for k in range(len(prototypes)):
            for r in range(len(z)):
                add_powers(distances[k], z[r], prototypes[k, r], power)
            for i in range(len(x)):
                distances[k, i] = min(distances[k, i], FAR)
        return distances, z

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        z, bend = transposed(cache), np.float32(self.power - 2)
        by_prototype, by_z = np.zeros(prototypes.shape, x.dtype), np.zeros(z.shape, x.dtype)
        for k in range(len(prototypes)):
            w, by_w = prototypes[k], by_prototype[k]
            for i in range(len(x)):
                if abs(gradient[k, i]) > NEGLIGIBLE:
                    strength, row, by_row = gradient[k, i] * np.float32(self.power), z[i], by_z[i]
                    for r in range(len(w)):
                        gap = row[r] - w[r]
                        size = max(abs(gap), np.float32(CORNER))
                        slope = strength * gap * fast_exp(bend * fast_log(size))
                        by_row[r] += slope
                        by_w[r] -= slope
        return by_prototype, self.inner.project_back(metric, x, transposed(by_z))

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass
