"""The tangent distance of GTLVQ."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Frame, Rows
from lvq_edge.training.distances.euclidean import backward_squared, forward_squared
from lvq_edge.training.fast_math import added, columns_of
from lvq_edge.training.forms import Tangent
from lvq_edge.training.initialisers import scatter
from lvq_edge.training.jit import jitable
from lvq_edge.training.parts import Map

LENGTH = 8.0  # Tangents are stored at this length, so that a step turns them less than it moves w.


class Subspace(NamedTuple):
    """d = |z - w|**2 - |B (z - w)|**2, where z is the row under the map of `inner`.

    A prototype is w followed by the orthonormal rows of its B, times LENGTH.
    """

    inner: Map
    tangents: int

    def frame(self, values: np.ndarray) -> Frame:
        return self.inner.frame(values)

    def start(self, rows: Rows) -> np.ndarray:
        return self.inner.start(rows)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The tangents start as the directions in which these rows vary most."""
        z = self.inner.embed(metric, x)
        basis = np.linalg.eigh(scatter(z))[1][:, ::-1][:, : self.tangents].T
        return np.hstack([z, np.tile(LENGTH * basis.ravel(), (len(z), 1))])

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Tangent:
        blocks = prototypes.astype(np.float64).reshape(len(prototypes), 1 + self.tangents, -1)
        mapped = self.inner.form(blocks[:, 0], metric, frame)
        return Tangent(mapped.centre, mapped.omega, mapped.points, blocks[:, 1:] / LENGTH)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        z = self.inner.project(metric, x)
        points = columns_of(prototypes, 0, len(z))
        bases = columns_of(prototypes, len(z), prototypes.shape[1]).reshape(-1, len(z))
        distances, factors = forward_squared(points, z)
        along = np.dot(bases, z)
        for line in range(len(bases)):
            k, offset = line // self.tangents, np.float32(0)
            for r in range(len(z)):
                offset += bases[line, r] * points[k, r]
            for i in range(len(x)):
                along[line, i] = (along[line, i] - offset) / np.float32(LENGTH)
                distances[k, i] -= along[line, i] * along[line, i]
        return distances, (factors, z, bases, along)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        factors, z, bases, along = cache
        by_point, by_z = backward_squared(factors, gradient)
        by_along, rank = np.empty(along.shape, x.dtype), len(z)
        for line in range(len(bases)):
            by_distance = gradient[line // self.tangents]
            for i in range(len(x)):
                by_along[line, i] = np.float32(-2 / LENGTH) * by_distance[i] * along[line, i]
        by_bases, totals = np.dot(by_along, z.T), np.dot(by_along, np.ones(len(x), x.dtype))
        by_prototype = np.empty(prototypes.shape, x.dtype)
        for line in range(len(bases)):
            k, tangent = divmod(line, self.tangents)
            for r in range(rank):
                by_point[k, r] -= totals[line] * bases[line, r]
                by_bases[line, r] -= totals[line] * prototypes[k, r]
            for other in range(k * self.tangents, (k + 1) * self.tangents):
                take_out(by_bases[line], bases[other])  # a change within the subspace does nothing
            for r in range(rank):
                by_prototype[k, r] = by_point[k, r]
                by_prototype[k, (1 + tangent) * rank + r] = by_bases[line, r]
        by_z = added(np.dot(bases.T, by_along), by_z)
        return by_prototype, self.inner.project_back(metric, x, by_z)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        """Gram-Schmidt."""
        blocks = prototypes.reshape(len(prototypes), 1 + self.tangents, -1)
        for k in range(len(prototypes)):
            for t in range(1, 1 + self.tangents):
                tangent, square = blocks[k, t], 1e-20
                for earlier in range(1, t):
                    take_out(tangent, blocks[k, earlier])
                for r in range(len(tangent)):
                    square += tangent[r] * tangent[r]
                for r in range(len(tangent)):
                    tangent[r] *= LENGTH / np.sqrt(square)


@jitable
def take_out(vector: np.ndarray, tangent: np.ndarray) -> None:
    """Remove from `vector` what lies along a stored tangent."""
    overlap = np.float32(0)
    for r in range(len(vector)):
        overlap += vector[r] * tangent[r]
    for r in range(len(vector)):
        vector[r] -= overlap / np.float32(LENGTH**2) * tangent[r]
