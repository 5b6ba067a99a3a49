"""What the loop asks of its parts, and what it hands them.

A part is a NamedTuple of numbers and arrays. All that is learned is two float32 matrices:
`prototypes`, a row for each, and `metric`, whose layout each distance chooses for itself.

w+ is a row's nearest prototype of its own class, w- its nearest of any other, d+ and d- their
distances, and mu = (d+ - d-) / (d+ + d-). A variable `by_x` is the gradient of the cost by x.
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from lvq_edge.data.rows import Rows
from lvq_edge.training.jit import jitable
from lvq_edge.training.recipe import Recipe

TINY = np.float32(1e-12)  # keeps d+ + d- from zero
HUGE = np.float32(1e15)  # a distance that never wins, and whose square is still a float32


class Winners(NamedTuple):
    """A batch as a cost sees it. Rows run along the last axis, which is the one that vectorises."""

    distances: np.ndarray  # prototypes x rows
    prototype_labels: np.ndarray
    labels: np.ndarray  # the class of each row
    right: np.ndarray  # index of w+
    wrong: np.ndarray  # index of w-
    to_right: np.ndarray  # d+
    to_wrong: np.ndarray  # d-


@jitable
def find_winners(
    distances: np.ndarray, prototype_labels: np.ndarray, labels: np.ndarray
) -> Winners:
    rows = len(labels)
    right, wrong = np.empty(rows, np.int32), np.empty(rows, np.int32)
    to_right, to_wrong = np.empty(rows, distances.dtype), np.empty(rows, distances.dtype)
    for i in range(rows):
        right[i], wrong[i], to_right[i], to_wrong[i] = 0, 0, HUGE, HUGE
    for k in range(len(prototype_labels)):
        label, index = prototype_labels[k], np.int32(k)
        # Selects and minima vectorise well, whereas branches and masked stores are slow.
        for i in range(rows):
            d = distances[k, i] if labels[i] == label else HUGE
            right[i] = max(right[i], index if d < to_right[i] else np.int32(0))
            to_right[i] = min(to_right[i], d)
        for i in range(rows):
            d = distances[k, i] if labels[i] != label else HUGE
            wrong[i] = max(wrong[i], index if d < to_wrong[i] else np.int32(0))
            to_wrong[i] = min(to_wrong[i], d)
    for i in range(rows):  # rounding can leave a distance just below zero
        to_right[i], to_wrong[i] = max(to_right[i], TINY), max(to_wrong[i], TINY)
    return Winners(distances, prototype_labels, labels, right, wrong, to_right, to_wrong)


@jitable
def zeros_for(winners: Winners) -> tuple[np.ndarray, np.ndarray]:
    """Zeros for each row's cost and for the gradient by each distance."""
    distances = winners.distances
    return np.zeros(distances.shape[1], distances.dtype), np.zeros(distances.shape, distances.dtype)


@jitable
def mu_of(winners: Winners, i: int) -> float:
    return (winners.to_right[i] - winners.to_wrong[i]) / (winners.to_right[i] + winners.to_wrong[i])


@jitable
def add_by_mu(gradient: np.ndarray, winners: Winners, i: int, by_mu: float) -> None:
    """Pass a derivative by the mu of row i on to d+ and d-."""
    right, wrong = winners.to_right[i], winners.to_wrong[i]
    gradient[winners.right[i], i] += by_mu * 2 * wrong / (right + wrong) ** 2
    gradient[winners.wrong[i], i] -= by_mu * 2 * right / (right + wrong) ** 2


@jitable
def typical_total(winners: Winners) -> float:
    """The geometric mean of d+ + d-, which a few outliers hardly move."""
    mean = 0.0
    for i in range(len(winners.labels)):
        mean += math.log(winners.to_right[i] + winners.to_wrong[i]) / len(winners.labels)
    return math.exp(mean)


class Distance(Protocol):
    def frame(self, values: np.ndarray) -> Any:
        """The coordinate frame to train in: an object, such as a Frame, that can `apply` itself."""

    def start(self, rows: Rows) -> np.ndarray:
        """The initial metric."""

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The prototypes that would lie exactly on the rows of `x`."""

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Any) -> Any:
        """The same distances, over the sensor's own units, as one of the float forms."""

    # The rest is compiled into the loop.

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        """Distances, prototypes x rows, and a cache of whatever `backward` can reuse."""

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradients of the cost by the prototypes and by the metric.

        `gradient` is that of the cost by each distance.
        """

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        """Restore the constraints after a step, in place."""


class Map(Distance, Protocol):
    """A squared distance after a linear map, on which other distances can build."""

    def project(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        """z, rank x rows."""

    def project_back(self, metric: np.ndarray, x: np.ndarray, by_z: np.ndarray) -> np.ndarray:
        """From the gradient by z to that by the metric."""


def inherit(distance: Any, metric: np.ndarray, parents: np.ndarray) -> tuple[Any, np.ndarray]:
    """The distance and metric for new prototypes, each of which stems from one of the old.

    Only a distance with parameters for each prototype, such as a local map, has an `inherit`
    method. It starts with one set of them for each class, and its `embed` uses the first set.
    """
    return distance.inherit(metric, parents) if hasattr(distance, "inherit") else (distance, metric)


class TrainingState:
    """What changes between runs of the loop. Prototypes stay in the order of their classes."""

    recipe: Recipe
    rng: np.random.Generator
    rows: Rows  # weighted, and in the distance's frame
    distance: Any
    metric: np.ndarray
    prototypes: np.ndarray
    prototype_labels: np.ndarray
    curves: list[np.ndarray]

    def keep(self, parents: np.ndarray) -> None:
        """Replace the prototypes by copies of those at these indices."""
        self.prototypes, self.prototype_labels = (
            self.prototypes[parents],
            self.prototype_labels[parents],
        )
        self.distance, self.metric = inherit(self.distance, self.metric, parents)


class Cost(Protocol):
    def loss_and_gradient(self, winners: Winners, progress: float) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cost, and their sum's derivative by each distance; `progress` is 0 to 1."""


class Penalty(Protocol):
    def penalise(
        self, distance: Distance, batch: tuple, winners: Winners, gradients: tuple
    ) -> float:
        """Return the penalty of the batch, and add its gradients to `gradients` in place.

        `batch` holds the prototypes, the metric, the rows and the cache of `forward`.
        """


class Sampler(Protocol):
    def draw(self, state: np.ndarray) -> np.ndarray:
        """The rows of the next epoch, in order."""

    def observe(self, rows: np.ndarray, winners: Winners, progress: float) -> None:
        """Take note of the margins that these rows had, for the next `draw`."""
