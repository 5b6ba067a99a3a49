"""Prototypes that are mixtures of a few training rows. What is learned is the log of each share."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import SAMPLE, Frame, Rows
from lvq_edge.training.fast_math import fast_exp, transposed
from lvq_edge.training.forms import FloatForm, Relational
from lvq_edge.training.jit import jitable

SKETCH = 64  # columns that are enough to tell which rows are alike


class Mixtures(NamedTuple):
    """The distance of `inner` from w = sum(share_j points[k, j]). No matrix is ever built."""

    inner: Any
    points: np.ndarray

    def inherit(self, metric: np.ndarray, parents: np.ndarray) -> tuple[Any, np.ndarray]:
        return self._replace(points=self.points[parents]), metric

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Any) -> FloatForm:
        mixed = np.einsum("kj,kjr->kr", softmax(prototypes), self.points)
        return self.inner.form(mixed, metric, frame)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        shares = softmax(prototypes)
        mixed = np.zeros((len(shares), self.points.shape[2]), x.dtype)
        for k in range(len(shares)):
            for j in range(shares.shape[1]):
                for r in range(mixed.shape[1]):
                    mixed[k, r] += shares[k, j] * self.points[k, j, r]
        distances, cache = self.inner.forward(mixed, metric, x)
        return distances, (cache, shares, mixed)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        inner_cache, shares, mixed = cache
        by_mixed, by_metric = self.inner.backward(mixed, metric, x, inner_cache, gradient)
        by_share = np.empty(shares.shape, x.dtype)
        for k in range(len(shares)):
            for j in range(shares.shape[1]):
                total = np.float32(0)
                for r in range(mixed.shape[1]):
                    total += by_mixed[k, r] * self.points[k, j, r]
                by_share[k, j] = total
        return backward_softmax(shares, by_share), by_metric

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass


class Precomputed(NamedTuple):
    """d_k = sum(a_j x[columns[k, j]]) - a among[k] a / 2, with the shares a of prototype k.

    A row x holds its dissimilarities, and `among` those between the rows of each prototype.
    """

    columns: np.ndarray = np.zeros((0, 0), int)
    among: np.ndarray = np.zeros((0, 0, 0), np.float32)

    def frame(self, values: np.ndarray) -> Frame:
        width = values.shape[1]
        return Frame(np.zeros(width), np.full(width, float(values[:SAMPLE].mean()) or 1.0))

    def start(self, rows: Rows) -> np.ndarray:
        return np.zeros((1, 1), np.float32)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Not prototypes yet: a sketch of each row, from which `exemplars` picks some."""
        return x[:, :: -(-x.shape[1] // SKETCH)]

    def inherit(self, metric: np.ndarray, parents: np.ndarray) -> tuple[Any, np.ndarray]:
        if not len(self.columns):
            return self, metric
        return Precomputed(self.columns[parents], self.among[parents]), metric

    def thinned(self, prototypes: np.ndarray, support: int) -> tuple[Any, np.ndarray]:
        """Each prototype from the `support` rows that have the largest shares in it."""
        kept = np.argsort(-prototypes, axis=1, kind="stable")[:, :support]
        each = np.arange(len(kept))[:, None]
        among = self.among[each[..., None], kept[:, :, None], kept[:, None]]
        return Precomputed(self.columns[each, kept], among), prototypes[each, kept]

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frame) -> Relational:
        shares = softmax(prototypes.astype(np.float64))
        constants = np.einsum("ki,kij,kj->k", shares, self.among, shares) / 2
        return Relational(len(frame.spread), self.columns, shares / frame.spread[0], constants)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        shares, by_column = softmax(prototypes), transposed(x)
        distances, within = (
            np.zeros((len(shares), len(x)), x.dtype),
            np.empty(shares.shape, x.dtype),
        )
        for k in range(len(shares)):
            for j in range(shares.shape[1]):
                total = np.float32(0)
                for other in range(shares.shape[1]):
                    total += self.among[k, j, other] * shares[k, other]
                within[k, j], share, column = total, shares[k, j], by_column[self.columns[k, j]]
                for i in range(len(x)):
                    distances[k, i] += share * (column[i] - np.float32(0.5) * total)
        return distances, (shares, by_column, within)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        shares, by_column, within = cache
        by_share = np.empty(shares.shape, x.dtype)
        for k in range(len(shares)):
            for j in range(shares.shape[1]):
                total, column = np.float32(0), by_column[self.columns[k, j]]
                for i in range(len(x)):
                    total += gradient[k, i] * (column[i] - within[k, j])
                by_share[k, j] = total
        return backward_softmax(shares, by_share), np.zeros(metric.shape, x.dtype)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass


@jitable
def softmax(logs: np.ndarray) -> np.ndarray:
    shares = np.empty(logs.shape, logs.dtype)
    for k in range(len(logs)):
        largest, total = logs[k, 0], np.float32(0)
        for j in range(logs.shape[1]):
            largest = max(largest, logs[k, j])
        for j in range(logs.shape[1]):
            shares[k, j] = fast_exp(logs[k, j] - largest)
            total += shares[k, j]
        for j in range(logs.shape[1]):
            shares[k, j] /= total
    return shares


@jitable
def backward_softmax(shares: np.ndarray, by_share: np.ndarray) -> np.ndarray:
    """Turn the gradient by the shares into that by their logs, in place."""
    for k in range(len(shares)):
        mean = np.float32(0)
        for j in range(shares.shape[1]):
            mean += shares[k, j] * by_share[k, j]
        for j in range(shares.shape[1]):
            by_share[k, j] = shares[k, j] * (by_share[k, j] - mean)
    return by_share
