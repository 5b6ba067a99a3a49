"""The distances of GLVQ and GRLVQ."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Frame, Rows, standard_frame
from lvq_edge.training.distances.squared import backward_squared, measure_squared
from lvq_edge.training.forms import Mapped


class Diagonal(NamedTuple):
    """d = sum((g_j x_j - w_j)**2), so relevance j is g_j**2. Unless `learns`, g stays 1."""

    learns: bool

    def frame(self, values: np.ndarray) -> Frame:
        return standard_frame(values)

    def start(self, rows: Rows) -> np.ndarray:
        return np.ones((1, rows.x.shape[1]), np.float32)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x * metric

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Mapped:
        return Mapped(frame.centre, metric[0] / frame.spread, prototypes.astype(np.float64))

    def project(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        z = np.empty((x.shape[1], len(x)), x.dtype)
        for j in range(x.shape[1]):
            for i in range(len(x)):
                z[j, i] = metric[0, j] * x[i, j]
        return z

    def project_back(self, metric: np.ndarray, x: np.ndarray, by_z: np.ndarray) -> np.ndarray:
        by_gain = np.zeros(metric.shape, metric.dtype)
        if self.learns:
            for j in range(x.shape[1]):
                for i in range(len(x)):
                    by_gain[0, j] += by_z[j, i] * x[i, j]
        return by_gain

    def measure(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        return measure_squared(prototypes, self.project(metric, x))

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        trace: Any,
        pull: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        by_prototype, by_z = backward_squared(trace, pull)
        return by_prototype, self.project_back(metric, x, by_z)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass
