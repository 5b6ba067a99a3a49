"""The Euclidean form in C."""

import numpy as np

from lvq_edge.export.cost import Call, exact, in_group, piece
from lvq_edge.export.forms import loops
from lvq_edge.export.kernels import routine_cost, routines
from lvq_edge.export.kernels.shape import CLASS_BITS, Shape, prototype_table
from lvq_edge.export.tables import Block, CArray, StageCode, index_kind, round_up
from lvq_edge.fixed.forms.euclidean import BUCKETS, Euclidean
from lvq_edge.fixed.model import FixedModel
from lvq_edge.targets import TARGET_TABLE


def code(model: FixedModel) -> StageCode:
    form, shape = _form_of(model), shape_of(model)
    block = _block(model, shape)
    context = loops.context(model, loops.projection(form.map)) | {
        "types": {table.name: table.ctype for table in block.tables},
        "map": form.map,
        "shortlist": form.shortlist,
        "class_at": shape.class_at,
        "class_bits": CLASS_BITS,
        "bucket_shift": form.bucket_shift,
        "shape": shape,
    }
    summary = [loops.describe_map(form.map), "d[k] = sum((z - w[k])^2) for each prototype w[k]"]
    if form.shortlist:
        summary.append(
            f"z[0] lies in one of {BUCKETS} buckets,"
            f" and only the {form.shortlist.length} prototypes on its shortlist compete"
        )
    return StageCode(
        "forms/euclidean.c.j2",
        {"Distance": summary},
        [block],
        {"form": context},
        kernels=routines(shape),
        test_inputs=likely_inputs(model),
    )


def cost(model: FixedModel, target: str, later: Call) -> Call:
    shape = shape_of(model)
    is_tuned = routine_cost(shape, target) is not None
    own = search(model, target) + loops.selection(model, "euclidean", is_tuned, shape.scored)
    if not TARGET_TABLE[target].kernels:  # with a kernel, a compiler has next to nothing to build
        own += loops.form_allowance("euclidean")
    return later + own


def search(model: FixedModel, target: str) -> Call:
    """Finding the nearest prototype, with the tables."""
    shape = shape_of(model)
    tables = exact(flash=shape.table_bytes)
    if kernel := routine_cost(shape, target):
        return piece("kernel: call") + exact(round_up(kernel.flash, 4), *kernel[1:]) + tables
    axes = shape.scored * shape.span
    cycles = {"axis": axes, "flipped axis": axes * (shape.layout == "dsp"), "row": shape.rank}
    once = {"reorder": shape.is_narrow and shape.rank > 1, "shortlist": shape.shortlist > 0}
    own = piece("euclidean: search", shape.scored) + exact(ram=2 * shape.rank) + tables
    own += in_group("euclidean", once, once, cycles)
    return own + Call(calls=[loops.projection(_form_of(model).map)])


def likely_inputs(model: FixedModel) -> np.ndarray:
    form = _form_of(model)
    return loops.inputs_for(form.map, form.prototypes)


def shape_of(model: FixedModel) -> Shape:
    """With the compact layout where the model's own cannot hold it."""
    form = _form_of(model)
    shape = Shape(
        inputs=form.inputs,
        rank=form.map.rank,
        is_diagonal=form.map.is_diagonal,
        size=form.size,
        classes=len(model.classes),
        shortlist=form.shortlist.length if form.shortlist else 0,
        layout=form.layout,
        shift=form.map.shift,
        bits=form.map.bits,
    )
    if model.rules:  # they need true distances, which the other layouts do not speed up
        return shape._replace(layout="compact", goal="keys")
    return shape if shape.suits_layout else shape._replace(layout="compact")


def _form_of(model: FixedModel) -> Euclidean:
    assert isinstance(model.form, Euclidean)
    return model.form


def _block(model: FixedModel, shape: Shape) -> Block:
    form, notes = _form_of(model), loops.prototype_notes(model)
    tables = loops.map_tables(form.map)
    if form.shortlist:
        purpose = "The first prototype of the shortlist, for each bucket of z[0]."
        tables.append(CArray("starts", index_kind(form.size - 1), form.shortlist.starts, purpose))
    tables.append(prototype_table(shape, form.prototypes, model.labels, notes))
    if shape.class_at is None:
        tables.append(loops.label_table(model))
    return Block("tables", tables)
