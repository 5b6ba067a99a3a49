"""The float model that training hands over."""

import numpy as np
from msgspec import Struct

from lvq_edge.data.rows import SAMPLE, Rows
from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import blocks
from lvq_edge.training.forms import FloatForm
from lvq_edge.training.recipe import Recipe

FEWEST_TYPICAL = 6  # rows behind a prototype's typical reading


class Trained(Struct, frozen=True, forbid_unknown_fields=True):
    recipe: Recipe
    form: FloatForm
    labels: np.ndarray  # the class of each prototype
    curve: np.ndarray  # for each epoch: mean cost, share of errors, rows drawn
    # Learned on the training rows under `reject_cost` and `outlier_cost`.
    reject_margin: float | None = None  # ambiguous where (d2 - d1) / (d2 + d1) is below it
    outlier_distance: float | None = None  # an outlier where d1 is above it

    def __post_init__(self) -> None:
        require(self.labels.shape == (self.form.size,), "the float model's labels are uneven")
        require(self.curve.shape[1:] == (3,), "the learning curve is uneven")
        require(0 <= (self.reject_margin or 0) < 1, "the reject margin is out of range")
        require((self.outlier_distance or 0) >= 0, "the outlier distance is out of range")

    def predict(self, raw: np.ndarray) -> np.ndarray:
        return self.labels.take(self.form.nearest(raw))

    def class_distances(self, raw: np.ndarray, classes: int) -> np.ndarray:
        """Rows x classes: the distance to the nearest prototype of each class."""
        owned = [self.labels == label for label in range(classes)]
        return np.concatenate(
            [
                np.column_stack([distances[:, own].min(axis=1, initial=np.inf) for own in owned])
                for distances in map(self.form.distances, blocks(raw, self.form.size))
            ]
        )

    def places(self, rows: Rows, spread: np.ndarray) -> np.ndarray:
        """Each prototype in input space. What the metric cannot see comes from the rows it wins.

        Training pushes prototypes off their rows, so these need not be possible readings.
        """
        anchors = np.empty((self.form.size, rows.x.shape[1]))
        for label in np.unique(self.labels):
            own = np.flatnonzero(self.labels == label)
            members = rows.x[np.flatnonzero(rows.y == label)[: SAMPLE // 4]].astype(np.float64)
            cells = self.form.distances(members)[:, own].argmin(axis=1)
            # The small share of every row puts a prototype that wins none at its class's mean.
            shares = np.equal.outer(np.arange(len(own)), cells) + 1e-9
            anchors[own] = shares @ members / shares.sum(axis=1, keepdims=True)
        return self.form.places(anchors, spread)

    def typical(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """For each prototype, the median of the rows of its class that it wins.

        One that wins fewer than FEWEST_TYPICAL takes that many of its class's nearest rows, and
        one whose class has no rows gets NaN. The rows must be in a random order.
        """
        medians = np.full((self.form.size, values.shape[1]), np.nan)
        for label in np.intersect1d(self.labels, labels):
            members = values[np.flatnonzero(labels == label)[: SAMPLE // 4]].astype(np.float64)
            distances = self.form.distances(members)
            winners = distances.argmin(axis=1)
            for k in np.flatnonzero(self.labels == label):
                own = np.flatnonzero(winners == k)
                if len(own) < FEWEST_TYPICAL:
                    own = np.argsort(distances[:, k], kind="stable")[:FEWEST_TYPICAL]
                medians[k] = smoothed_median(members[own])
        return medians


def smoothed_median(values: np.ndarray) -> np.ndarray:
    """The median of each column, where an odd count takes the mean of the middle's neighbours.

    The plain median of columns that rise together is a whole row, which a model must not hold.
    """
    ordered, outer = np.sort(values, axis=0), max(len(values) // 2 - 1, 0)
    return (ordered[outer] + ordered[-1 - outer]) / 2
