"""The form with local maps in C."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from lvq_edge.export.forms import loops
from lvq_edge.export.forms.linear import map_tables
from lvq_edge.export.forms.loops import Loop
from lvq_edge.export.kernels import routine_cost, routines
from lvq_edge.export.kernels.rows import prototype_table
from lvq_edge.export.kernels.shape import Shape
from lvq_edge.export.loop_costs import Call, cost_of, on_worst_core, projection, search
from lvq_edge.export.parts import Footprint, FormCode, label_table
from lvq_edge.export.tables import Block, CArray, index_kind
from lvq_edge.export.targets import Processor
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.forms.local import Local
from lvq_edge.fixed.model import FixedModel


def code(model: FixedModel) -> FormCode:
    form, shape = _form_of(model), _shape_of(model)
    context = loops.context(model, _portable(form).loops()) | {
        "local": form,
        "map": _in_pairs(form),
        "shape": shape._replace(goal="keys" if _gives_keys(model) else "class"),
        "class_at": shape.class_at if form.shares_maps else None,
        "index_type": f"{index_kind(form.size)}_t",
    }
    blocks = [_block(model, loops.prototype_notes(model)), *_owners(form)]
    is_tuned = not model.rules or _gives_keys(model)
    return FormCode("forms/local.c.j2", blocks, context, routines(shape) if is_tuned else {})


def footprint(model: FixedModel, target: str) -> Footprint:
    return on_worst_core(_cost, model, target)


def portable_cost(model: FixedModel, processor: Processor) -> Footprint:
    form = _form_of(model)
    return cost_of(_portable(form), [_block(model), *_owners(form)], processor)


def keys_cost(model: FixedModel, processor: Processor) -> Footprint | None:
    """Of the tuned search under rules, where there is one."""
    return _tuned_cost(model, processor, "scan keys") if _gives_keys(model) else None


def likely_inputs(model: FixedModel) -> np.ndarray:
    return np.vstack([loops.inputs_for(*part) for part in _form_of(model).parts()])


def _cost(model: FixedModel, processor: Processor) -> Footprint:
    return _tuned_cost(model, processor, "scan") or portable_cost(model, processor)


def _tuned_cost(model: FixedModel, processor: Processor, function: str) -> Footprint | None:
    """It does not depend on how the prototypes are shared out among the maps."""
    form, shape = _form_of(model), _shape_of(model)
    maps, fullest = len(form.counts), routine_cost(shape, processor)
    least = routine_cost(shape._replace(size=min(shape.size, 2)), processor)
    if fullest is None or least is None:
        return None
    each = (fullest.cycles - least.cycles) // max(shape.size - 2, 1)
    cycles = maps * fullest.cycles - each * (maps * shape.size - form.size)
    scan = Call(function, maps, [Call(fullest._replace(cycles=cycles))])
    return cost_of(Call("caller", calls=[scan]), [_block(model)], processor)


def _gives_keys(model: FixedModel) -> bool:
    """Whether rules want the nearest of each class, and a map's nearest is that of its class."""
    form = _form_of(model)
    firsts = model.labels[form.counts.cumsum() - form.counts]
    is_pure = np.array_equal(firsts.repeat(form.counts), model.labels)
    return bool(model.rules) and is_pure and form.size <= 1 << _shape_of(model).index_bits


def _form_of(model: FixedModel) -> Local:
    assert isinstance(model.form, Local)
    return model.form


def _shape_of(model: FixedModel) -> Shape:
    """Of one map, with room for as many prototypes as any could have."""
    form = _form_of(model)
    size = max(form.size - len(form.counts) + 1, 3) if form.shares_maps else 1
    shape = Shape(form.inputs, form.rank, False, size, len(model.classes), goal="nearest")
    return shape._replace(shift=form.map.shift, bits=form.map.bits)


def _in_pairs(form: Local) -> LinearMap:
    """The maps, each with a row of zeros if its rank is odd."""
    if form.rank % 2 == 0:
        return form.map
    ends = form.rank * np.arange(1, len(form.counts) + 1)
    weights, biases = (np.insert(t, ends, 0, axis=0) for t in (form.map.weights, form.map.biases))
    return replace(form.map, weights=weights, biases=biases)


def _portable(form: Local) -> Call:
    linear = _in_pairs(form)
    loop = Loop("mirrored", "uint8") if linear.is_narrow else Loop("squares", "int16")
    distance = Call("distance local", calls=[Call(loop, form.rank)], times=form.size)
    return search([projection(linear)], [distance], 2 * linear.rank)


def _block(model: FixedModel, notes: Sequence[str] = ()) -> Block:
    form, shape = _form_of(model), _shape_of(model)
    tables, rows, labels = map_tables(_in_pairs(form)), form.prototypes, model.labels
    if not form.shares_maps:
        rows, labels, notes = rows[:1], 0 * labels[:1], ["each, under its own map"]
    if shape.is_narrow:
        tables.append(prototype_table(shape, rows, labels, notes))
    else:
        tables.append(CArray("prototypes", "int16", rows, "One a line.", notes))
    others = [] if form.shares_maps and shape.class_at is not None else [label_table(model)]
    if form.shares_maps and shape.is_narrow:
        others.append(CArray("counts", index_kind(form.size), form.counts, "Of each map in turn."))
    return Block("tables", tables + sorted(others, key=lambda table: -table.item_size))


def _owners(form: Local) -> list[Block]:
    """Apart, since the tuned search does without."""
    owners = np.repeat(np.arange(len(form.counts)), form.counts)
    table = CArray("maps", index_kind(form.size), owners, "The map of each prototype.")
    return [Block("owners", [table])] if form.shares_maps else []
