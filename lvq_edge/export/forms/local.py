"""The form with local maps in C."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from lvq_edge.export.cost import Call, exact
from lvq_edge.export.forms import loops
from lvq_edge.export.kernels import routine_cost, routines
from lvq_edge.export.kernels.shape import Shape, prototype_table
from lvq_edge.export.tables import Block, CArray, StageCode, index_kind
from lvq_edge.fixed.forms.euclidean import Local
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.model import FixedModel


def code(model: FixedModel) -> StageCode:
    form, shape = _form_of(model), _shape_of(model)
    context = loops.context(model, _portable(form)) | {
        "local": form,
        "map": _in_pairs(form),
        "shape": shape._replace(goal="keys" if model.rules else "class"),
        "class_at": shape.class_at if form.shares_maps else None,
        "index_type": f"{index_kind(form.size)}_t",
    }
    map_of, map_block = _maps(model)
    # With 16-bit tables, reading the classes is slower than reading the maps, so the maps serve
    # for both.
    has_labels = map_of != "class" or shape.is_narrow
    if not has_labels:
        map_of = "table"
        context |= {"label_table": "map_of.prototypes", "label_type": context["index_type"]}
    context["map_of"] = map_of
    first_map, _ = next(form.parts())
    summary = [
        f"{loops.describe_map(first_map)}, for each of {len(form.counts)} maps",
        "d[k] = sum((z - w[k])^2), with the z of the map that prototype w[k] belongs to"
        if form.shares_maps
        else "d[k] = sum(z^2), with the z of map k, whose origin is prototype k",
    ]
    return StageCode(
        "forms/local.c.j2",
        {"Distance": summary},
        [
            _block(model, loops.prototype_notes(model), has_labels),
            *([map_block] if map_of == "table" else []),
        ],
        {"form": context},
        kernels=routines(shape) if _suits_kernels(model) else {},
        test_inputs=likely_inputs(model),
    )


def cost(model: FixedModel, target: str, later: Call) -> Call:
    form = _form_of(model)
    tuned = _tuned(model, target) if _suits_kernels(model) else None
    # The maps and the classes both count, since only training shows whether they are the same.
    blocks = [_block(model), *([_maps(model)[1]] if form.shares_maps and not tuned else [])]
    own = (tuned or _portable(form)) + loops.table_cost(blocks)
    own += loops.selection(model, "local", tuned is not None, form.size)
    return later + own + loops.form_allowance("local")


def likely_inputs(model: FixedModel) -> np.ndarray:
    return np.vstack([loops.inputs_for(*part) for part in _form_of(model).parts()])


def _tuned(model: FixedModel, target: str) -> Call | None:
    """The cost does not depend on how the prototypes are shared out among the maps."""
    form, shape = _form_of(model), _shape_of(model)
    maps, fullest = len(form.counts), routine_cost(shape, target)
    least = routine_cost(shape._replace(size=min(shape.size, 2)), target)
    if fullest is None or least is None:
        return None
    each = (fullest.cycles - least.cycles) // max(shape.size - 2, 1)
    cycles = maps * fullest.cycles - each * (maps * shape.size - form.size)
    kernel = exact(fullest.flash, fullest.ram, cycles)
    scan = loops.function("form: scan keys" if model.rules else "form: scan", [kernel], maps)
    return loops.function("form: caller", [scan])


def _portable(form: Local) -> Call:
    linear = _in_pairs(form)
    names = ("packed_squares", "uint8") if linear.is_narrow else ("squares", "int16")
    distance = loops.function("form: distance local", [loops.Loop(*names).call(form.rank)])
    return loops.search([loops.projection(linear)], [distance.repeated(form.size)], 2 * linear.rank)


def _suits_kernels(model: FixedModel) -> bool:
    """A kernel finds the nearest prototype of a map. Rules need the nearest of each class, which
    follows only where each map serves one class."""
    if not model.rules:
        return True
    form = _form_of(model)
    firsts = model.labels[form.counts.cumsum() - form.counts]
    is_pure = np.array_equal(firsts.repeat(form.counts), model.labels)
    return is_pure and form.size <= 1 << _shape_of(model).index_bits


def _form_of(model: FixedModel) -> Local:
    assert isinstance(model.form, Local)
    return model.form


def _shape_of(model: FixedModel) -> Shape:
    """Of one map, with room for as many prototypes as any map could have."""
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


def _block(model: FixedModel, notes: Sequence[str] = (), has_labels: bool = True) -> Block:
    form, shape = _form_of(model), _shape_of(model)
    tables, rows, labels = loops.map_tables(_in_pairs(form)), form.prototypes, model.labels
    if not form.shares_maps:
        rows, labels, notes = (
            rows[:1],
            0 * labels[:1],
            ["every prototype is the origin of its own map"],
        )
    tables.append(prototype_table(shape, rows, labels, notes))
    is_in_rows = form.shares_maps and shape.class_at is not None
    others = [loops.label_table(model)] if has_labels and not is_in_rows else []
    if form.shares_maps and shape.is_narrow:
        purpose = "How many prototypes each map has."
        others.append(CArray("counts", index_kind(form.size), form.counts, purpose))
    return Block("tables", tables + sorted(others, key=lambda table: -table.item_size))


def _maps(model: FixedModel) -> tuple[str, Block]:
    """Where the portable C finds each prototype's map, and the table in case it needs one."""
    form = _form_of(model)
    maps = np.repeat(np.arange(len(form.counts)), form.counts)
    table = CArray("prototypes", index_kind(form.size), maps, "The map of each prototype.")
    return loops.index_source(maps, model.labels), Block("map_of", [table])
