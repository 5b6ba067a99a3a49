"""|z - w|**2 after one linear map: GLVQ, GRLVQ and GMLVQ, over real or complex rows.

z is rank x rows. Most other distances end in `forward_squared` too.
"""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Frame, Rows, pooled_frame, standard_frame
from lvq_edge.fixed.forms.euclidean import BUCKETS
from lvq_edge.training.forms import Mapped
from lvq_edge.training.initialisers import complex_map, discriminant_map
from lvq_edge.training.jit import jitable
from lvq_edge.training.parts import Map


@jitable
def forward_squared(prototypes: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, tuple]:
    """All distances in one product, [-2w, 1, |w|**2] [z, |z|**2, 1]; and those two factors."""
    (count, rank), rows = prototypes.shape, z.shape[1]
    left, right = np.empty((count, rank + 2), z.dtype), np.empty((rank + 2, rows), z.dtype)
    for k in range(count):
        left[k, rank], left[k, rank + 1] = 1, 0
        for r in range(rank):
            left[k, r] = np.float32(-2) * prototypes[k, r]
            left[k, rank + 1] += prototypes[k, r] * prototypes[k, r]
    for i in range(rows):
        right[rank, i], right[rank + 1, i] = 0, 1
    for r in range(rank):
        for i in range(rows):
            right[r, i] = z[r, i]
            right[rank, i] += z[r, i] * z[r, i]
    return np.dot(left, right), (left, right)


@jitable
def backward_squared(factors: tuple, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradients by w, 2 gradient (w - z), and by z, 2 gradient (z - w)."""
    left, right = factors
    by_left, by_right = np.dot(gradient, right.T), np.dot(left.T, gradient)
    count, rank = left.shape[0], left.shape[1] - 2
    by_prototype = np.empty((count, rank), gradient.dtype)
    for k in range(count):
        for r in range(rank):
            by_prototype[k, r] = np.float32(-2) * by_left[k, r] - left[k, r] * by_left[k, rank + 1]
    for r in range(rank):
        for i in range(right.shape[1]):
            by_right[r, i] += np.float32(2) * right[r, i] * by_right[rank, i]
    return by_prototype, by_right[:rank]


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

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        return forward_squared(prototypes, self.project(metric, x))

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        by_prototype, by_z = backward_squared(cache, gradient)
        return by_prototype, self.project_back(metric, x, by_z)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass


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

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        return forward_squared(prototypes, self.project(metric, x))

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        by_prototype, by_z = backward_squared(cache, gradient)
        return by_prototype, self.project_back(metric, x, by_z)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass  # mu does not change with the scale of Omega, so its trace needs no fixing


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

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        return self.inner.forward(prototypes, as_real(metric, self.rank), x)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        real = as_real(metric, self.rank)
        by_prototype, by_real = self.inner.backward(prototypes, real, x, cache, gradient)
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


class Shortlisted(NamedTuple):
    """d = |z - w|**2 + floors[bucket of z, w], for fine-tuning on rows that are already projected.

    z saturates at -limit and limit. `floors` is HUGE where a prototype is off the shortlist.
    """

    limit: float
    floors: np.ndarray

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        limit, z = np.float32(self.limit), np.empty((x.shape[1], len(x)), x.dtype)
        for r in range(x.shape[1]):
            for i in range(len(x)):
                z[r, i] = min(max(x[i, r], -limit), limit)
        distances, factors = forward_squared(prototypes, z)
        buckets = np.empty(len(x), np.uint32)
        for i in range(len(x)):
            buckets[i] = min(int((z[0, i] + limit) * (BUCKETS / 2 / limit)), BUCKETS - 1)
        for k in range(len(prototypes)):
            for i in range(len(x)):
                distances[k, i] += self.floors[buckets[i], k]
        return distances, factors

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        return backward_squared(cache, gradient)[0], np.zeros(metric.shape, metric.dtype)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        limit = np.float32(self.limit)
        for k in range(len(prototypes)):
            for r in range(prototypes.shape[1]):
                prototypes[k, r] = min(max(prototypes[k, r], -limit), limit)
