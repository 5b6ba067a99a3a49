"""What `model_predict` costs where the model has rules."""

from typing import NamedTuple

from lvq_edge.export.euclidean_costs import predict_cost
from lvq_edge.export.forms import euclidean, local, module_of, shaped
from lvq_edge.export.kernels import routine_cost
from lvq_edge.export.parts import Footprint
from lvq_edge.export.rules import rule_tables
from lvq_edge.export.tables import Block, round_up
from lvq_edge.export.targets import Processor
from lvq_edge.fixed.decision.rules import Rules
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.model import FixedModel


class Price(NamedTuple):
    """Of one piece of templates/rules. `each` is the cycles for a turn of its loop."""

    flash: int
    ram: int
    cycles: int
    each: int = 0


# Upper bounds of what GCC made of some hundred shapes, by timing.
PRICES = {
    "m4": {
        "keys": Price(64, 24, 2, 15),
        "second key": Price(0, 0, 0, 9),
        "runner-up": Price(48, 88, 10, 14),
        "margin": Price(108, 0, 16),
        "gamma": Price(10, 8, 8),
        "ranges": Price(92, 8, 18, 14),
        "pairs": Price(62, 0, 0, 22),
        "loop of pairs": Price(24, 8, 14),
    },
    "m0plus": {
        "keys": Price(36, 24, 8, 14),
        "second key": Price(0, 0, 0, 9),
        "runner-up": Price(48, 88, 10, 26),
        "margin": Price(128, 0, 34),
        "gamma": Price(42, 4, 12),
        "ranges": Price(138, 8, 32, 19),
        "pairs": Price(72, 4, 0, 35),
        "loop of pairs": Price(26, 12, 30),
    },
}


def ruled_cost(model: FixedModel, rules: Rules, processor: Processor) -> Footprint:
    (flash, ram, cycles), pieces = search_cost(model, rules, processor)
    for name, turns in (pieces | judging_pieces(model, rules)).items():
        price = PRICES[processor.timing][name]
        flash, ram = flash + price.flash, ram + price.ram
        cycles += price.cycles + turns * price.each
    tables = rule_tables(rules)
    return Footprint(flash + (round_up(Block("", tables).size, 4) if tables else 0), ram, cycles)


def judging_pieces(model: FixedModel, rules: Rules) -> dict[str, int]:
    """The pieces of templates/rules/judge.c.j2 that the rules use, with their turns."""
    pieces = {}
    if rules.needs_runner_up:
        pieces["margin"] = 0
    if rules.border:
        pieces["gamma"] = 0
    if rules.outliers:
        pieces["ranges"] = model.form.inputs
        if pairs := rules.outliers.range_checks.pairs:
            pieces["pairs"] = len(pairs.gains)
            if len(pairs.gains) > 1:
                pieces["loop of pairs"] = 0
    return pieces


def search_cost(
    model: FixedModel, rules: Rules, processor: Processor
) -> tuple[Footprint, dict[str, int]]:
    """Of scoring the prototypes; and the pieces that pick the two nearest, with their turns."""
    form, classes = model.form, len(model.classes)
    scored, tuned = form.size, None
    if isinstance(form, Euclidean):
        shape = euclidean.shape_of(model)
        cost, scored = predict_cost(shape, processor), shape.scored
        tuned = cost if routine_cost(shape, processor) else None
    else:
        module = module_of(model)
        cost = module.portable_cost(model, processor)
        tuned = module.keys_cost(model, processor) if module in (local, shaped) else None
    if tuned is None:
        return cost, {"runner-up": scored if rules.needs_runner_up else 0}
    second = {"second key": classes} if rules.needs_runner_up else {}
    return tuned._replace(ram=tuned.ram + 4 * classes), {"keys": classes, **second}
