"""The distance under which prototypes are polished on the integer grid."""

from typing import Any, NamedTuple

import numpy as np

from lvq_edge.fixed.forms.euclidean import BUCKETS
from lvq_edge.training.distances.squared import backward_squared, measure_squared


class Shortlisted(NamedTuple):
    """d = |z - w|**2 + floors[slab of z, w], on rows z that are already projected.

    The grid spans -limit to limit. `floors` is HUGE where a prototype is off the shortlist.
    """

    limit: float
    floors: np.ndarray

    def measure(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        limit, z = np.float32(self.limit), np.empty((x.shape[1], len(x)), x.dtype)
        for r in range(x.shape[1]):
            for i in range(len(x)):
                z[r, i] = min(max(x[i, r], -limit), limit)
        distances, factors = measure_squared(prototypes, z)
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
        trace: Any,
        pull: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        return backward_squared(trace, pull)[0], np.zeros(metric.shape, metric.dtype)

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        limit = np.float32(self.limit)
        for k in range(len(prototypes)):
            for r in range(prototypes.shape[1]):
                prototypes[k, r] = min(max(prototypes[k, r], -limit), limit)
