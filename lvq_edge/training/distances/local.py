"""The distances of LGMLVQ and LGRLVQ: a map for each class or for each prototype."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Frame, Rows, standard_frame
from lvq_edge.training.forms import Local
from lvq_edge.training.initialisers import class_maps


class LocalMatrix(NamedTuple):
    """d_k = |Omega_m x - w_k|**2 with m = maps[k]. The metric stacks the maps' rows."""

    rank: int
    each_prototype: bool
    maps: np.ndarray

    def frame(self, values: np.ndarray) -> Frame:
        return standard_frame(values)

    def start(self, rows: Rows) -> np.ndarray:
        return class_maps(rows, self.rank)

    def inherit(self, metric: np.ndarray, parents: np.ndarray) -> tuple[Any, np.ndarray]:
        return inherited(self, metric, parents, self.rank)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x @ metric[: self.rank].T

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Local:
        omegas = (metric / frame.spread).reshape(-1, self.rank, metric.shape[1])
        return Local(frame.centre, omegas, prototypes.astype(np.float64), np.bincount(self.maps))

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        z, distances = np.dot(metric, x.T), np.zeros((len(prototypes), len(x)), x.dtype)
        for k in range(len(prototypes)):
            total = distances[k]
            for r in range(self.rank):
                axis, w = z[self.maps[k] * self.rank + r], prototypes[k, r]
                for i in range(len(x)):
                    total[i] += (axis[i] - w) * (axis[i] - w)
        return distances, z

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        by_prototype, by_z = np.zeros(prototypes.shape, x.dtype), np.zeros(cache.shape, x.dtype)
        for k in range(len(prototypes)):
            by_distance = gradient[k]
            for r in range(self.rank):
                line = self.maps[k] * self.rank + r
                axis, by_axis, w, total = cache[line], by_z[line], prototypes[k, r], np.float32(0)
                for i in range(len(x)):
                    part = np.float32(2) * by_distance[i] * (axis[i] - w)
                    by_axis[i] += part
                    total += part
                by_prototype[k, r] = -total
        return by_prototype, np.dot(by_z, x)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass


class LocalDiagonal(NamedTuple):
    """d_k = sum((g_mj x_j - w_kj)**2) with m = maps[k]."""

    each_prototype: bool
    maps: np.ndarray

    def frame(self, values: np.ndarray) -> Frame:
        return standard_frame(values)

    def start(self, rows: Rows) -> np.ndarray:
        return np.ones((rows.classes, rows.x.shape[1]), np.float32)

    def inherit(self, metric: np.ndarray, parents: np.ndarray) -> tuple[Any, np.ndarray]:
        return inherited(self, metric, parents, 1)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x * metric[0]

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Local:
        points = prototypes.astype(np.float64)
        return Local(frame.centre, metric / frame.spread, points, np.bincount(self.maps))

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        """One product: [g**2, -2 g w, |w|**2] [x**2, x, 1]."""
        count, width = prototypes.shape
        left = np.zeros((count, 2 * width + 1), x.dtype)
        powers = np.empty((len(x), 2 * width + 1), x.dtype)
        for k in range(count):
            for j in range(width):
                gain, w = metric[self.maps[k], j], prototypes[k, j]
                left[k, j], left[k, width + j] = gain * gain, np.float32(-2) * gain * w
                left[k, 2 * width] += w * w
        for i in range(len(x)):
            powers[i, 2 * width] = 1
            for j in range(width):
                powers[i, j], powers[i, width + j] = x[i, j] * x[i, j], x[i, j]
        return np.dot(left, powers.T), powers

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        sums, (count, width) = np.dot(gradient, cache), prototypes.shape
        by_prototype, by_gain = np.empty(prototypes.shape, x.dtype), np.zeros(metric.shape, x.dtype)
        for k in range(count):
            for j in range(width):
                gain, w = metric[self.maps[k], j], prototypes[k, j]
                by_prototype[k, j] = 2 * (w * sums[k, 2 * width] - gain * sums[k, width + j])
                by_gain[self.maps[k], j] += 2 * (gain * sums[k, j] - w * sums[k, width + j])
        return by_prototype, by_gain

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass


def inherited(
    part: LocalMatrix | LocalDiagonal, metric: np.ndarray, parents: np.ndarray, rank: int
) -> tuple[Any, np.ndarray]:
    """Each prototype shares its parent's map, or gets a copy of it; unused maps go."""
    kept, maps = part.maps[parents], np.arange(len(parents))
    if not part.each_prototype:
        kept, maps = np.unique(kept, return_inverse=True)
    width = metric.shape[1]
    return part._replace(maps=maps), metric.reshape(-1, rank, width)[kept].reshape(-1, width)
