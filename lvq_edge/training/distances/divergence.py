"""The generalised Kullback-Leibler divergence."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import Rows, pooled_frame
from lvq_edge.training.fast_math import fast_log
from lvq_edge.training.forms import Divergence
from lvq_edge.training.parts import TINY

FLOOR = 0.003  # keeps a prototype's bins above zero, in the units of the frame squared


class RootFrame(NamedTuple):
    """x = sqrt(raw) / spread. Among roots, a step changes the divergence alike in every bin."""

    spread: float

    def apply(self, raw: np.ndarray) -> np.ndarray:
        return np.minimum(np.sqrt(raw) / self.spread, 1e4).astype(np.float32, "C")


class KullbackLeibler(NamedTuple):
    """d = sum(g**2 (p log(p / q) - p + q)), with p = x**2 and q = w**2 + FLOOR.

    Unless `learns`, the gains g stay 1.
    """

    learns: bool

    def frame(self, values: np.ndarray) -> RootFrame:
        return RootFrame(float(pooled_frame(np.sqrt(values), values.shape[1]).spread[0]))

    def start(self, rows: Rows) -> np.ndarray:
        return np.ones((1, rows.x.shape[1]), np.float32)

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: RootFrame) -> Divergence:
        weights = metric[0].astype(np.float64) ** 2 + 1e-12
        points = weights * (prototypes.astype(np.float64) ** 2 + FLOOR)
        return Divergence(np.zeros(len(weights)), weights / frame.spread**2, points)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        """Logarithms are of ratios to a typical q, or float32 would lose small differences."""
        count, width = prototypes.shape
        typical, weights = np.zeros(width, x.dtype), np.empty(width, x.dtype)
        for j in range(width):
            weights[j] = metric[0, j] * metric[0, j]
            for k in range(count):
                typical[j] += (prototypes[k, j] * prototypes[k, j] + FLOOR) / count
        # Bin j adds own[i, j] - p[i, j] logs[k, j] + excess[k, j], times its weight.
        p, own = np.empty(x.shape, x.dtype), np.empty(x.shape, x.dtype)
        for i in range(len(x)):
            for j in range(width):
                p[i, j] = x[i, j] * x[i, j] + TINY
                own[i, j] = p[i, j] * fast_log(p[i, j] / typical[j]) - (p[i, j] - typical[j])
        logs, excess = np.empty((count, width), x.dtype), np.empty((count, width), x.dtype)
        weighted = np.empty((count, width), x.dtype)
        for k in range(count):
            for j in range(width):
                q = prototypes[k, j] * prototypes[k, j] + np.float32(FLOOR)
                logs[k, j], excess[k, j] = fast_log(q / typical[j]), q - typical[j]
                weighted[k, j] = weights[j] * logs[k, j]
        distances = np.dot(weighted, p.T)
        of_row, of_prototype = np.dot(own, weights), np.dot(excess, weights)
        for k in range(count):
            for i in range(len(x)):
                distances[k, i] = of_row[i] - distances[k, i] + of_prototype[k]
        return distances, (p, own, logs, excess)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        p, own, logs, excess = cache
        summed_p, summed_own = np.dot(gradient, p), np.dot(gradient, own)
        totals = np.dot(gradient, np.ones(len(x), x.dtype))
        by_prototype, by_gain = np.empty(prototypes.shape, x.dtype), np.zeros(metric.shape, x.dtype)
        for k in range(len(prototypes)):
            for j in range(prototypes.shape[1]):
                gain, w = metric[0, j], prototypes[k, j]
                by_q = totals[k] - summed_p[k, j] / (w * w + FLOOR)
                by_prototype[k, j] = gain * gain * by_q * 2 * w
                in_bin = summed_own[k, j] - summed_p[k, j] * logs[k, j] + totals[k] * excess[k, j]
                by_gain[0, j] += self.learns * 2 * gain * in_bin
        return by_prototype, by_gain

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        pass
