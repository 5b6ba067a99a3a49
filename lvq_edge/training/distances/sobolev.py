"""The distance between sampled curves that compares their slopes too."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import SAMPLE, Frame, Rows, pooled_frame
from lvq_edge.training.distances.euclidean import backward_squared, forward_squared
from lvq_edge.training.fast_math import transposed
from lvq_edge.training.forms import Mapped
from lvq_edge.training.jit import jitable

BUMPS = 12  # Gaussian basis functions, of which each relevance profile is a sum
LOG_SCALE = (
    3.0  # A gain's logarithm is stored divided by this, so that Adam's steps move it further.
)


class Sobolev(NamedTuple):
    """d = sum((g_j (x - w)_j)**2) + sum((h_j ((x - w)_j+1 - (x - w)_j))**2)

    log([g, h]) = metric @ bumps, so both profiles are smooth. The slopes start with `share` of
    the distance, and unless `learns` it stays so.
    """

    learns: bool
    share: float
    bumps: np.ndarray

    @classmethod
    def over(cls, width: int, learns: bool, share: float) -> "Sobolev":
        count = min(BUMPS, (width + 1) // 2)
        bumps = np.zeros((2, count, 2 * width - 1))
        for profile, cells in zip(bumps, (slice(width), slice(width, None)), strict=True):
            places = np.linspace(0, count - 1, profile[:, cells].shape[1])
            heights = np.exp(-((places - np.arange(count)[:, None]) ** 2))
            profile[:, cells] = LOG_SCALE * heights / heights.sum(axis=0)
        return cls(learns, share, bumps.reshape(2 * count, -1))

    def frame(self, values: np.ndarray) -> Frame:
        return pooled_frame(values, values.shape[1])

    def start(self, rows: Rows) -> np.ndarray:
        steps = np.mean(np.diff(rows.x[:SAMPLE]) ** 2) + 1e-6
        logs = np.log([1 - self.share, self.share / steps]) / (2 * LOG_SCALE)
        return np.repeat(logs, len(self.bumps) // 2)[None].astype(np.float32)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Mapped:
        plain = np.eye(prototypes.shape[1])
        lifting = np.vstack([plain, np.diff(plain, axis=0)]) * np.exp(metric @ self.bumps).T
        omega = np.linalg.cholesky(lifting.T @ lifting, upper=True)
        return Mapped(frame.centre, omega / frame.spread, prototypes @ omega.T)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        gains = np.empty(self.bumps.shape[1], x.dtype)
        for j in range(len(gains)):
            log = 0.0
            for b in range(len(self.bumps)):
                log += metric[0, b] * self.bumps[b, j]
            gains[j] = np.exp(log)
        points, z = lifted(prototypes, gains), transposed(lifted(x, gains))
        distances, factors = forward_squared(points, z)
        return distances, (factors, gains, points, z)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        factors, gains, points, z = cache
        by_point, by_z = backward_squared(factors, gradient)
        width = x.shape[1]
        by_prototype, by_metric = (
            np.empty(prototypes.shape, x.dtype),
            np.zeros(metric.shape, x.dtype),
        )
        for k in range(len(prototypes)):
            for j in range(width):
                by_prototype[k, j] = gains[j] * by_point[k, j]
            for j in range(width - 1):
                by_step = gains[width + j] * by_point[k, width + j]
                by_prototype[k, j + 1] += by_step
                by_prototype[k, j] -= by_step
        for j in range(len(gains) if self.learns else 0):
            by_log = np.float32(0)
            for k in range(len(prototypes)):
                by_log += by_point[k, j] * points[k, j]
            for i in range(len(x)):
                by_log += by_z[j, i] * z[j, i]
            for b in range(len(self.bumps)):
                by_metric[0, b] += by_log * self.bumps[b, j]
        return by_prototype, by_metric

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass


@jitable
def lifted(curves: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Each curve's values and then its steps, times the gains."""
    width = curves.shape[1]
    result = np.empty((len(curves), len(gains)), curves.dtype)
    for i in range(len(curves)):
        for j in range(width):
            result[i, j] = gains[j] * curves[i, j]
        for j in range(width - 1):
            result[i, width + j] = gains[width + j] * (curves[i, j + 1] - curves[i, j])
    return result
