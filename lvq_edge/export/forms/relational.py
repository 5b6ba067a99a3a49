"""The relational form in C."""

import numpy as np

from lvq_edge.export.cost import Call
from lvq_edge.export.forms import loops
from lvq_edge.export.tables import Block, CArray, StageCode
from lvq_edge.fixed.forms.relational import Relational
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved.columns import TRAINING_REACH


def code(model: FixedModel) -> StageCode:
    form = _form_of(model)
    rows = form.columns.shape[1]
    formula = (
        "d[k] = max(sum(weights[k] * x[columns[k]]) + biases[k], 0),"
        f" with {rows} columns for each prototype k"
    )
    return StageCode(
        "forms/relational.c.j2",
        {"Distance": [formula]},
        [_block(model)],
        {"form": loops.context(model, _search(form)) | {"rows": rows}},
        test_inputs=likely_inputs(model),
    )


def cost(model: FixedModel, _target: str, later: Call) -> Call:
    own = _search(_form_of(model)) + loops.table_cost([_block(model)])
    own += loops.selection(model, "relational", False, model.form.size)
    return later + own + loops.form_allowance("relational")


def likely_inputs(model: FixedModel) -> np.ndarray:
    """For each prototype, an input that is near its rows and far from all others."""
    form = _form_of(model)
    x = np.full((form.size, form.inputs), TRAINING_REACH)
    np.put_along_axis(x, form.columns, 0, axis=1)
    return x


def _form_of(model: FixedModel) -> Relational:
    assert isinstance(model.form, Relational)
    return model.form


def _search(form: Relational) -> Call:
    product = loops.Loop("sparse_dot").call(form.columns.shape[1])
    distance = loops.function("form: distance relational", [product])
    return loops.search([], [distance.repeated(form.size)], 4)


def _block(model: FixedModel) -> Block:
    form = _form_of(model)
    tables = [
        CArray("biases", "int32", form.biases, "Where the distance to each prototype starts."),
        CArray("columns", "uint16", form.columns, "Each row has the features of one prototype."),
        CArray("weights", "int16", form.weights, "The weight of each of those."),
    ]
    return Block("tables", [*tables, loops.label_table(model)])
