"""The distance between complex rows, whose columns are pairs of a real and an imaginary part."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Frame, Rows, pooled_frame
from lvq_edge.training.forms import Mapped
from lvq_edge.training.initialisers import complex_map
from lvq_edge.training.jit import jitable
from lvq_edge.training.parts import Map


class Complex(NamedTuple):
    """d = |Omega x - w|**2 with a complex Omega of `rank` rows; at rank 0, a gain for each pair.

    `inner` works on the real matrix that Omega stands for. The gradients are Wirtinger's
    2 dd/dconj(Omega) and 2 dd/dconj(w), stored as pairs too.
    """

    inner: Map
    rank: int

    def frame(self, values: np.ndarray) -> Frame:
        return pooled_frame(values, 2)

    def start(self, rows: Rows) -> np.ndarray:
        if self.rank:
            return complex_map(rows, self.rank)
        return np.ones((1, rows.x.shape[1] // 2), np.float32)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.inner.embed(as_real(metric, self.rank), x)

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Mapped:
        return self.inner.form(prototypes, as_real(metric, self.rank), frame)

    def measure(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        return self.inner.measure(prototypes, as_real(metric, self.rank), x)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        trace: Any,
        pull: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        real = as_real(metric, self.rank)
        by_prototype, by_real = self.inner.backward(prototypes, real, x, trace, pull)
        by_metric = np.empty(metric.shape, metric.dtype)
        for j in range(0, x.shape[1], 2):
            if not self.rank:
                by_metric[0, j // 2] = by_real[0, j] + by_real[0, j + 1]
            for r in range(self.rank):
                by_metric[r, j] = by_real[2 * r, j] + by_real[2 * r + 1, j + 1]
                by_metric[r, j + 1] = by_real[2 * r + 1, j] - by_real[2 * r, j + 1]
        return by_prototype, by_metric

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass


@jitable
def as_real(metric: np.ndarray, rank: int) -> np.ndarray:
    """Each a + ib as the block [[a, -b], [b, a]]; at rank 0, each gain twice."""
    width = metric.shape[1] if rank else 2 * metric.shape[1]
    real = np.empty((max(2 * rank, 1), width), metric.dtype)
    for j in range(0, width, 2):
        if not rank:
            real[0, j] = real[0, j + 1] = metric[0, j // 2]
        for r in range(rank):
            real[2 * r, j] = real[2 * r + 1, j + 1] = metric[r, j]
            real[2 * r, j + 1], real[2 * r + 1, j] = -metric[r, j + 1], metric[r, j + 1]
    return real
