"""The relational form in C."""

import numpy as np

from lvq_edge.export.forms import loops
from lvq_edge.export.forms.loops import Loop
from lvq_edge.export.loop_costs import Call, cost_of, on_worst_core, search
from lvq_edge.export.parts import Footprint, FormCode, label_table
from lvq_edge.export.tables import Block, CArray
from lvq_edge.export.targets import Processor
from lvq_edge.fixed.forms.relational import Relational
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved.columns import TRAINING_REACH


def code(model: FixedModel) -> FormCode:
    form = _form_of(model)
    context = loops.context(model, _predict(form).loops()) | {"rows": form.columns.shape[1]}
    return FormCode("forms/relational.c.j2", [_block(model)], context)


def footprint(model: FixedModel, target: str) -> Footprint:
    return on_worst_core(portable_cost, model, target)


def portable_cost(model: FixedModel, processor: Processor) -> Footprint:
    return cost_of(_predict(_form_of(model)), [_block(model)], processor)


def likely_inputs(model: FixedModel) -> np.ndarray:
    """For each prototype, an input that is near its rows and far from all others."""
    form = _form_of(model)
    x = np.full((form.size, form.inputs), TRAINING_REACH)
    np.put_along_axis(x, form.columns, 0, axis=1)
    return x


def _form_of(model: FixedModel) -> Relational:
    assert isinstance(model.form, Relational)
    return model.form


def _predict(form: Relational) -> Call:
    picked = Call(Loop("picked"), form.columns.shape[1])
    return search([], [Call("distance relational", calls=[picked], times=form.size)], 4)


def _block(model: FixedModel) -> Block:
    form = _form_of(model)
    tables = [
        CArray("biases", "int32", form.biases, "Where the distance to each prototype starts."),
        CArray("columns", "uint16", form.columns, "The features of one prototype a line."),
        CArray("weights", "int16", form.weights, "The weight of each of those."),
    ]
    return Block("tables", [*tables, label_table(model)])
