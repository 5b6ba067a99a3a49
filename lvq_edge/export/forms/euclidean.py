"""The Euclidean form in C."""

import numpy as np

from lvq_edge.export.euclidean_costs import predict_cost
from lvq_edge.export.forms.linear import map_tables
from lvq_edge.export.kernels import routines
from lvq_edge.export.kernels.rows import prototype_table
from lvq_edge.export.kernels.shape import MIRROR, Shape
from lvq_edge.export.parts import Footprint, FormCode, label_table
from lvq_edge.export.tables import Block, CArray, index_kind
from lvq_edge.export.targets import processors
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.model import FixedModel


def code(model: FixedModel) -> FormCode:
    form, shape = _form_of(model), shape_of(model)
    block = _block(model, shape)
    context = {
        "types": {table.name: table.ctype for table in block.tables},
        "map": form.map,
        "shortlist": form.shortlist,
        "slab_shift": form.bucket_shift,
        "mirror": MIRROR,
        "shape": shape,
    }
    return FormCode("forms/euclidean.c.j2", [block], context, routines(shape))


def footprint(model: FixedModel, target: str) -> Footprint:
    shape = shape_of(model)
    costs = [predict_cost(shape, processor) for processor in processors(target)]
    return Footprint(*map(max, zip(*costs, strict=True)))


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
    form = _form_of(model)
    tables = map_tables(form.map)
    if form.shortlist:
        purpose = "The first prototype of the shortlist, for each slab of z[0]."
        tables.append(CArray("starts", index_kind(form.size - 1), form.shortlist.starts, purpose))
    notes = [f"{k}: {model.classes[c]}" for k, c in enumerate(model.labels)]
    if shape.is_narrow:
        tables.append(prototype_table(shape, form.prototypes, model.labels, notes))
    elif shape.is_padded:
        rows = np.column_stack([form.prototypes, model.labels])
        purpose = "One a line; the last entry is its class."
        tables.append(CArray("prototypes", "int16", rows, purpose, notes))
    else:
        tables.append(CArray("prototypes", "int16", form.prototypes, "One a line.", notes))
    if shape.class_at is None:
        tables.append(label_table(model))
    return Block("tables", tables)


def likely_inputs(model: FixedModel) -> np.ndarray:
    """For each prototype, the smallest input that the map takes to it."""
    form = _form_of(model)
    linear = form.map
    sums = (form.prototypes + 0.5) * 2.0**linear.shift - linear.biases
    if linear.is_diagonal:
        return sums / np.where(linear.weights == 0, np.inf, linear.weights)
    return sums @ np.linalg.pinv(linear.weights).T
