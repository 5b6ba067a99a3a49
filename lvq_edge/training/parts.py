"""What the loop asks of its parts. A part is a NamedTuple of numbers and arrays.

All that is learned is two float32 matrices: `prototypes`, a row for each, and `metric`, whose
layout is the distance's own affair.
"""

from typing import Any, Protocol

import numpy as np

from lvq_edge.data.rows import Rows
from lvq_edge.training.winners import Contest


class Distance(Protocol):
    def frame(self, values: np.ndarray) -> Any:
        """What `apply`s the offset and scale under which this distance trains, such as a Frame."""

    def start(self, rows: Rows) -> np.ndarray:
        """The first metric."""

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The prototypes that would lie exactly on the rows of `x`."""

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Any) -> Any:
        """The same distances, over the sensor's own units, as one of the float forms."""

    # The rest is compiled into the loop.

    def measure(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        """Distances, prototypes x rows, and whatever `backward` would otherwise work out again."""

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        trace: Any,
        pull: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradients of sum(pull * distances) by the prototypes and by the metric."""

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        """Restore the constraints after a step, in place."""


class Map(Distance, Protocol):
    """A squared distance after a linear map, which other distances can borrow."""

    def project(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        """z, rank x rows."""

    def project_back(self, metric: np.ndarray, x: np.ndarray, by_z: np.ndarray) -> np.ndarray:
        """From the gradient by z to that by the metric."""


def inherit(distance: Any, metric: np.ndarray, parents: np.ndarray) -> tuple[Any, np.ndarray]:
    """The distance and metric for new prototypes, each of which stems from one of the old.

    Only a distance that keeps something for each prototype has an `inherit` method. It starts as
    if each class had one prototype, and `embed` uses what it keeps for the first.
    """
    return distance.inherit(metric, parents) if hasattr(distance, "inherit") else (distance, metric)


class Cost(Protocol):
    def pull(self, contest: Contest, progress: float) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cost, and their sum's derivative by each distance; `progress` is 0 to 1."""


class Penalty(Protocol):
    def penalise(
        self, distance: Distance, batch: tuple, contest: Contest, gradients: tuple
    ) -> float:
        """Its value for the batch, whose `gradients` it adds its own to.

        `batch` holds the prototypes, the metric, the rows and the trace.
        """


class Sampler(Protocol):
    def draw(self, state: np.ndarray) -> np.ndarray:
        """The rows of the next epoch, in order."""

    def observe(self, rows: np.ndarray, contest: Contest, progress: float) -> None:
        """Learn from how these rows fared."""
