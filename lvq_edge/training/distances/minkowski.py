"""The distances l1 and lp."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Frame, Rows
from lvq_edge.training.fast_math import add_powers, quick_exp, quick_log, transposed
from lvq_edge.training.forms import Elementwise
from lvq_edge.training.parts import Map

CORNER = 0.01  # within it, the slope of |gap|**power runs straight through zero
FAR = np.float32(1e14)  # a high power of a wild value must stay below HUGE
NEGLIGIBLE = 1e-7  # a pull that is not worth a pass over the row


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

    def measure(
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
        trace: Any,
        pull: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        z, bend = transposed(trace), np.float32(self.power - 2)
        by_prototype, by_z = np.zeros(prototypes.shape, x.dtype), np.zeros(z.shape, x.dtype)
        for k in range(len(prototypes)):
            w, by_w = prototypes[k], by_prototype[k]
            for i in range(len(x)):
                if abs(pull[k, i]) > NEGLIGIBLE:
                    strength, row, by_row = pull[k, i] * np.float32(self.power), z[i], by_z[i]
                    for r in range(len(w)):
                        gap = row[r] - w[r]
                        size = max(abs(gap), np.float32(CORNER))
                        slope = strength * gap * quick_exp(bend * quick_log(size))
                        by_row[r] += slope
                        by_w[r] -= slope
        return by_prototype, self.inner.project_back(metric, x, transposed(by_z))

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass
