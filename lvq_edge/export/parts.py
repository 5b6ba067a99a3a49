"""What the module of an integer form hands to the header and to the estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lvq_edge.export.tables import Block, CArray, index_kind
from lvq_edge.fixed.model import FixedModel


class Footprint(NamedTuple):
    """Bytes of flash, bytes of stack, and cycles in the worst case."""

    flash: int
    ram: int
    cycles: int


@dataclass(frozen=True)
class FormCode:
    """`template` defines the contract that templates/classify.c.j2 states, and sees `context`
    as `form`. `kernels` holds the form's tuned routine for each instruction set, for the macro
    in templates/kernels/tuned.c.j2."""

    template: str
    blocks: Sequence[Block]
    context: Mapping[str, Any]
    kernels: Mapping[str, Any] = field(default_factory=dict)


def label_table(model: FixedModel) -> CArray:
    kind = index_kind(len(model.classes) - 1)
    return CArray("labels", kind, model.labels, "The class of each prototype.")
