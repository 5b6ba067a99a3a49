"""What the forms share: linear maps, and the small C functions of templates/forms/loops.

Each of those loops takes its count at run time, so its code is the same in every model.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lvq_edge.export.cost import PER_THOUSAND, Call, allowance, exact, piece
from lvq_edge.export.kernels.shape import BYTE_OFFSET
from lvq_edge.export.tables import Block, CArray, index_kind, round_up
from lvq_edge.fixed.forms import composite, dissimilarities
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.model import FixedModel

SMALL_FRAME = 120  # bytes of stack that Thumb's short instructions reach
STACKED_ARGUMENTS = {"diagonal": 3, "normalise": 1}  # past the four that go in registers


class Loop(NamedTuple):
    operation: str
    kind: str = ""  # the C type of its table, without "_t"
    extra_kind: str = ""  # that of a further table

    @property
    def name(self) -> str:
        return "_".join(filter(None, self))

    def call(self, items: int = 0, calls: Sequence[Call] = (), times: int = 1) -> Call:
        return replace(piece(f"loop: {self.name}", items), calls=calls, times=times, shared=self)


def function(name: str, calls: Sequence[Call], items: int = 0, arrays: int = 0) -> Call:
    """A function that is written for one model, with so many bytes of `arrays` on its stack."""
    loops = [call.shared for call in calls if isinstance(call.shared, Loop)]
    stacked = [STACKED_ARGUMENTS.get(loop.operation, 0) for loop in loops]
    extra = sum((count + 1) // 2 for count in stacked)  # two of them cost as much as a call
    sites = Call(
        flash={"form: call site": extra + len(calls)},
        cycles={"form: call site": extra + sum(call.times for call in calls)},
        calls=calls,
    )
    frame = exact(ram=round_up(arrays, 8) + round_up(4 * max(stacked, default=0), 8))
    own = piece(name, items) + sites + frame
    return own + piece("form: large frame") if arrays > SMALL_FRAME else own


def projection(linear: LinearMap) -> Call:
    """The call that templates/forms/project.c.j2 writes."""
    if linear.is_diagonal:
        return Loop("diagonal", kind_of(linear)).call(linear.rank)
    row = Loop("strided_dot", kind_of(linear)).call(linear.inputs, times=linear.rank)
    return function(f"form: project {kind_of(linear)}", [row], linear.rank)


def search(embeds: list[Call], distances: list[Call], point_bytes: int) -> Call:
    """The portable `model_predict`."""
    name = "search: one term" if len(distances) == 1 else "search: several terms"
    size = distances[0].times
    if size == 2:  # GCC writes the loop out
        name, size = name.replace(":", ": two prototypes,"), 0
    return function(name, [*embeds, *distances], size, point_bytes)


def table_cost(blocks: Sequence[Block]) -> Call:
    """An offset far into a table needs a longer instruction, or a constant of its own."""
    size = sum(round_up(block.size, 4) for block in blocks)
    return exact(flash=size) + Call(flash={"form: far table": min(size // 32, 32 * len(blocks))})


def selection(model: FixedModel, form: str, is_tuned: bool, scored: int) -> Call:
    """What rules add to the search, as they need the two nearest classes and not only the one."""
    if not model.rules:
        return Call()
    own = allowance({f"{form} with rules": 1, f"{form} with rules{PER_THOUSAND}": 1})
    needs_runner_up, classes = model.rules.needs_runner_up, len(model.classes)
    if not is_tuned:
        return own + piece("rule: runner-up", scored * needs_runner_up)
    own += piece("rule: keys", classes) + exact(ram=4 * classes)
    if getattr(model.form, "shortlist", None):
        own += piece("rule: keys of a shortlist")
    return own + piece("rule: second key", classes) if needs_runner_up else own


def form_allowance(form: str) -> Call:
    return allowance({form: 1, form + PER_THOUSAND: 1})


def kind_of(linear: LinearMap) -> str:
    """The C type of a map's weights, and of the prototypes in its space."""
    return "int8" if linear.is_narrow else "int16"


def map_tables(linear: LinearMap) -> list[CArray]:
    """Biases, then weights. Rows of a matrix go in pairs, so that one load of x serves two."""
    weights: np.ndarray
    if linear.is_diagonal:
        biases, weights = linear.biases, np.zeros(round_up(linear.rank, 4), np.int64)
        weights[: linear.rank] = linear.weights
        purpose = "The diagonal of A, padded with zeros to a multiple of 4."
    else:
        rank, inputs = round_up(linear.rank, 2), round_up(linear.inputs, 2)
        biases, padded = np.zeros(rank, np.int64), np.zeros((rank, inputs), np.int64)
        biases[: linear.rank] = linear.biases
        padded[: linear.rank, : linear.inputs] = linear.weights
        weights = padded.reshape(-1, 2, inputs).transpose(0, 2, 1).reshape(-1, 2 * inputs)
        purpose = "Each row interleaves two rows of the matrix A; zeros pad odd counts."
    return [
        CArray(
            "biases", "int32", biases, "The vector b, with the half step that rounds to nearest."
        ),
        CArray("weights", kind_of(linear), weights, purpose),
    ]


def label_table(model: FixedModel) -> CArray:
    kind = index_kind(len(model.classes) - 1)
    return CArray("labels", kind, model.labels, "The class of each prototype.")


def index_source(indices: np.ndarray, labels: np.ndarray | None) -> str:
    """Where the C finds an index for each prototype. A table must not repeat what is known."""
    if np.array_equal(indices, np.arange(len(indices))):
        return "own"
    return "class" if labels is not None and np.array_equal(indices, labels) else "table"


def prototype_notes(model: FixedModel) -> list[str]:
    return [f"{k}: {model.classes[label]}" for k, label in enumerate(model.labels)]


def inputs_for(linear: LinearMap, z: np.ndarray) -> np.ndarray:
    """For each row of `z`, the smallest input that the map takes to it."""
    sums = (z + 0.5) * 2.0**linear.shift - linear.biases
    if linear.is_diagonal:
        return sums / np.where(linear.weights == 0, np.inf, linear.weights)
    return sums @ np.linalg.pinv(linear.weights).T


def loops_in(root: Call) -> list[Loop]:
    """Each once, and after those that it calls."""
    found = (call.shared for call, _ in root.tree())
    return list(dict.fromkeys(loop for loop in found if isinstance(loop, Loop)))


def context(model: FixedModel, portable: Call) -> dict[str, Any]:
    """What every form's template sees."""
    return {
        "loops": loops_in(portable),
        "label_type": label_table(model).ctype,
        "class_at": None,  # the byte of a prototype's row that holds its class
        "shortlist": None,
        "byte_offset": BYTE_OFFSET,
        "unit_bits": composite.UNIT_BITS,
        "neighbour_bits": composite.NEIGHBOUR_BITS,
        "segments": composite.SEGMENTS,
        "link_fraction": composite.LINK_FRACTION,
        "log_bits": dissimilarities.LOG_BITS,
    }


def describe_map(linear: LinearMap, source: str = "x") -> str:
    shape = f"{linear.rank} x {linear.inputs}"
    matrix = f"diagonal {shape}" if linear.is_diagonal else shape
    return (
        f"z = saturate{linear.bits}(floor((A {source} + b) / 2^{linear.shift})),"
        f" with A a {matrix} matrix of {kind_of(linear)}"
    )
