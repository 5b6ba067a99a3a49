"""Conformal prediction in integers: every class that cannot be ruled out."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import FAR, MARGIN_ONE, check_table, relative_margin

MAX_STEPS = 255


class Sets(NamedTuple):
    """`model_set_t`, with one entry for each row. The shares are in units of 1 / MARGIN_ONE."""

    members: np.ndarray  # rows x classes
    credibility: np.ndarray  # the largest p-value
    confidence: np.ndarray  # one minus the second largest


class Conformal(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Class c is in the set if its score is at most limits[c], the highest of which is `limit`.

    Its p-value is levels[the number of steps[c] below its score]. A model without `limits` has
    one limit and one list of steps for all classes.
    """

    limit: int
    steps: np.ndarray
    levels: np.ndarray
    limits: np.ndarray | None = None
    scarce: tuple[int, ...] | None = None  # classes with too few rows to promise their coverage

    def __post_init__(self) -> None:
        require(abs(self.limit) <= MARGIN_ONE, "the conformal limit is out of range")
        classes: tuple[int, ...] = ()
        if self.limits is not None:
            check_table("conformal limits", self.limits, (None,), -MARGIN_ONE, MARGIN_ONE)
            require(self.limit == self.limits.max(), "the conformal limits disagree")
            classes = self.limits.shape
        are_classes = all(0 <= label < sum(classes) for label in self.scarce or ())
        require(are_classes, "a class of the conformal tables is out of range")
        check_table("conformal steps", self.steps, (*classes, None), -MARGIN_ONE, MARGIN_ONE)
        count = self.steps.shape[-1]
        check_table("conformal levels", self.levels, (count + 1,), 0, MARGIN_ONE)
        require(count <= MAX_STEPS, "there are too many conformal steps")
        is_ordered = (np.diff(self.steps) >= 0).all() and (np.diff(self.levels) <= 0).all()
        require(is_ordered, "the conformal tables are out of order")

    def check_fit(self, classes: int) -> None:
        fits = self.limits is None or len(self.limits) == classes
        require(fits, "the conformal tables do not fit the classes")

    def class_limits(self, classes: int) -> np.ndarray:
        self.check_fit(classes)
        return np.full(classes, self.limit) if self.limits is None else self.limits

    def bounds(self) -> dict[str, int]:
        return {}  # its scores are margins, which are bounded by their definition

    def sets(self, scores: np.ndarray) -> Sets:
        """`scores` are rows x classes."""
        classes = scores.shape[1]
        members = scores <= self.class_limits(classes)
        steps = np.broadcast_to(self.steps, (classes, self.steps.shape[-1]))
        below = np.column_stack(list(map(np.searchsorted, steps, scores.T)))
        first, second = self.levels[np.partition(below, 1, axis=1)[:, :2]].T
        return Sets(members, first, MARGIN_ONE - second)


def class_scores(distances: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Rows x classes: GLVQ's mu if that class were the true one, rounded toward zero."""
    order = np.argsort(labels, kind="stable")
    present, starts = np.unique(labels[order], return_index=True)
    own = np.full((len(distances), classes), FAR, np.int32)
    own[:, present] = np.minimum.reduceat(distances[:, order], starts, axis=1)
    nearest, other = np.hsplit(np.partition(own, 1, axis=1)[:, :2], 2)
    return np.where(own == nearest, -relative_margin(nearest, other), relative_margin(nearest, own))
