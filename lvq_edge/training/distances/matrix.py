"""The distance of GMLVQ."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Frame, Rows, standard_frame
from lvq_edge.training.distances.squared import backward_squared, measure_squared
from lvq_edge.training.forms import Mapped
from lvq_edge.training.initialisers import discriminant_map


class Matrix(NamedTuple):
    """d = |Omega x - w|**2, with the prototypes kept in the projected space."""

    rank: int

    def frame(self, values: np.ndarray) -> Frame:
        return standard_frame(values)

    def start(self, rows: Rows) -> np.ndarray:
        return discriminant_map(rows, self.rank)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x @ metric.T

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Mapped:
        return Mapped(frame.centre, metric / frame.spread, prototypes.astype(np.float64))

    def project(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.dot(metric, x.T)

    def project_back(self, metric: np.ndarray, x: np.ndarray, by_z: np.ndarray) -> np.ndarray:
        return np.dot(by_z, x)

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
        pass  # mu does not change with the scale of Omega, so its trace needs no fixing
