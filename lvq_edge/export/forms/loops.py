"""The small C functions that all forms but the Euclidean one are made of: templates/forms/loops.

Each takes its count at run time, so its code is the same in every model.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from lvq_edge.export.kernels.shape import MIRROR
from lvq_edge.export.parts import label_table
from lvq_edge.fixed.forms import dissimilarities, shaping
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.model import FixedModel

SUMS = ("dot", "paired", "squares", "mirrored", "weighted", "absolute", "powers", "along")


class Loop(NamedTuple):
    job: str
    kind: str = ""  # of its table
    third: str = ""  # the kind of a further table

    @property
    def name(self) -> str:
        return "_".join(filter(None, self))

    @property
    def template(self) -> str:
        return "sums" if self.job in SUMS else "normalise" if self.job == "centre" else self.job


def kind_of(linear: LinearMap) -> str:
    """Of its weights, and of the prototypes in its space."""
    return "int8" if linear.is_narrow else "int16"


def prototype_notes(model: FixedModel) -> list[str]:
    return [f"{k}: {model.classes[label]}" for k, label in enumerate(model.labels)]


def inputs_for(linear: LinearMap, z: np.ndarray) -> np.ndarray:
    """For each row of `z`, the smallest input that the map takes to it."""
    sums = (z + 0.5) * 2.0**linear.shift - linear.biases
    if linear.is_diagonal:
        return sums / np.where(linear.weights == 0, np.inf, linear.weights)
    return sums @ np.linalg.pinv(linear.weights).T


def context(model: FixedModel, loops: Iterable[Loop]) -> dict[str, Any]:
    """What loops/all.c.j2 and labels.c.j2 need. `loops` name those that they call first."""
    return {
        "loops": list(dict.fromkeys(loops)),
        "label_type": label_table(model).ctype,
        "mirror": MIRROR,
        "unit_bits": shaping.UNIT_BITS,
        "neighbour_bits": shaping.NEIGHBOUR_BITS,
        "segments": shaping.SEGMENTS,
        "link_fraction": shaping.LINK_FRACTION,
        "log_bits": dissimilarities.LOG_BITS,
    }
