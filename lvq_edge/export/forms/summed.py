"""The summed form in C."""

from collections.abc import Sequence

import numpy as np

from lvq_edge.export.forms import loops
from lvq_edge.export.forms.linear import map_tables
from lvq_edge.export.forms.terms import terms_of
from lvq_edge.export.loop_costs import Call, cost_of, on_worst_core, search
from lvq_edge.export.parts import Footprint, FormCode, label_table
from lvq_edge.export.tables import Block, CArray
from lvq_edge.export.targets import Processor
from lvq_edge.fixed.forms import dissimilarities
from lvq_edge.fixed.model import FixedModel


def code(model: FixedModel) -> FormCode:
    context = loops.context(model, _predict(model).loops()) | {"terms": terms_of(model)}
    return FormCode("forms/summed.c.j2", _blocks(model, loops.prototype_notes(model)), context)


def footprint(model: FixedModel, target: str) -> Footprint:
    return on_worst_core(portable_cost, model, target)


def portable_cost(model: FixedModel, processor: Processor) -> Footprint:
    return cost_of(_predict(model), _blocks(model), processor)


def likely_inputs(model: FixedModel) -> np.ndarray:
    """For each prototype, an input that the last term to see each column takes near it."""
    x = np.zeros((model.form.size, model.form.inputs))
    for term in (own.term for own in terms_of(model)):
        z = term.dissimilarity.prototypes
        if isinstance(term.dissimilarity, dissimilarities.Divergence):
            z = np.exp2(np.minimum(z / 2**term.dissimilarity.fraction, 16)) / np.e
        seen = slice(None) if term.columns is None else term.columns
        x[:, seen] = loops.inputs_for(term.dissimilarity.map, z)
    return x


def _predict(model: FixedModel) -> Call:
    terms = terms_of(model)
    point = sum(
        2 * own.term.dissimilarity.map.rank + 6 * (own.job == "divergence") for own in terms
    )
    return search([own.embed() for own in terms], [own.distance() for own in terms], point)


def _blocks(model: FixedModel, notes: Sequence[str] = ()) -> list[Block]:
    terms, blocks = terms_of(model), []
    for number, own in enumerate(terms, 1):
        tables = [*own.measure_tables(notes), *own.other_tables()]
        blocks.append(Block(f"term{number}", sorted(tables, key=lambda table: -table.item_size)))
        if own.term.align:
            blocks.append(Block(f"term{number}_scales", map_tables(own.term.align)))
    if any(own.job == "divergence" for own in terms):
        knots = CArray("knots", "uint16", dissimilarities.LOG_TABLE, "log2 from 1 to 2.")
        blocks.append(Block("logarithms", [knots]))
    return [*blocks, Block("tables", [label_table(model)])]
