"""A summed form whose one term is Euclidean inside, so that the tuned kernels find its winner."""

from msgspec.structs import replace

from lvq_edge.export.euclidean_costs import predict_cost
from lvq_edge.export.forms import euclidean, loops, summed
from lvq_edge.export.forms.loops import Loop
from lvq_edge.export.forms.terms import terms_of
from lvq_edge.export.kernels import routine_cost
from lvq_edge.export.loop_costs import Call, cost_of, on_worst_core
from lvq_edge.export.parts import Footprint, FormCode
from lvq_edge.export.tables import Block
from lvq_edge.export.targets import Processor
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.forms.summed import Summed
from lvq_edge.fixed.model import FixedModel

likely_inputs = summed.likely_inputs


def serves(model: FixedModel) -> bool:
    if not isinstance(model.form, Summed):
        return False
    own = terms_of(model)[0]
    is_plain = not own.is_weighed and own.term.columns is None and not own.term.align
    return is_plain and own.job == "squares"


def code(model: FixedModel) -> FormCode:
    inner = euclidean.code(_inner(model))
    context = loops.context(model, _around(model, links=1).loops())
    context |= {"code": terms_of(model)[0], "inner": inner, "shape": inner.context["shape"]}
    context["is_linked"] = bool(terms_of(model)[0].term.link)
    return FormCode("forms/shaped.c.j2", [*inner.blocks, *_blocks(model)], context, inner.kernels)


def footprint(model: FixedModel, target: str) -> Footprint:
    return on_worst_core(_cost, model, target)


def portable_cost(model: FixedModel, processor: Processor) -> Footprint:
    return _cost(model, processor._replace(target="generic"))


def keys_cost(model: FixedModel, processor: Processor) -> Footprint | None:
    """Of the tuned search under rules, where there is one."""
    is_tuned = routine_cost(euclidean.shape_of(_inner(model)), processor)
    return _cost(model, processor) if is_tuned else None


def _cost(model: FixedModel, processor: Processor) -> Footprint:
    shape = euclidean.shape_of(_inner(model))
    # The tuned search links no distance, or under rules the two nearest.
    links = 2 * bool(model.rules) if routine_cost(shape, processor) else model.form.size
    call = _around(model, links)
    blocks = [block for block in _blocks(model) if links or block.name != "curve"]
    inner = predict_cost(shape, processor)
    if not call.calls:
        return inner
    return cost_of(call._replace(calls=[*call.calls, Call(inner)]), blocks, processor)


def _around(model: FixedModel, links: int) -> Call:
    """What runs besides the Euclidean search."""
    own = terms_of(model)[0]
    calls = list(own.preparing())
    if links and own.term.link:
        calls.append(Call(Loop("link"), times=links))
    return Call("around", calls=calls, buffer=2 * model.form.inputs if own.steps else 0)


def _inner(model: FixedModel) -> FixedModel:
    dissimilarity = terms_of(model)[0].term.dissimilarity
    form = Euclidean(dissimilarity.map, dissimilarity.prototypes)
    return replace(model, form=form)


def _blocks(model: FixedModel) -> list[Block]:
    """The link's is apart, since the tuned search does without."""
    tables = list(terms_of(model)[0].other_tables())
    knots = [table for table in tables if table.name == "knots"]
    steps = [table for table in tables if table.name != "knots"]
    return [Block(name, own) for name, own in (("term", steps), ("curve", knots)) if own]
