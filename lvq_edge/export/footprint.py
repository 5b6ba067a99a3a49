"""What `model_predict` costs on a core, worked out from the model's shape with no compiler."""

from lvq_edge.export.allowances import with_allowance
from lvq_edge.export.forms import module_of
from lvq_edge.export.parts import Footprint
from lvq_edge.export.rule_costs import ruled_cost
from lvq_edge.export.targets import check_target, members, processors
from lvq_edge.export.window_costs import with_windows
from lvq_edge.fixed.model import FixedModel

__all__ = ["Footprint", "estimate"]


def estimate(model: FixedModel, target: str) -> Footprint:
    """At -O2, counting the call and all that it pulls in. See `targets.bounded_figures`."""
    check_target(target)
    costs = [with_allowance(modelled(model, core), model, core) for core in members(target)]
    return Footprint(*map(max, zip(*costs, strict=True)))


def modelled(model: FixedModel, target: str) -> Footprint:
    """The sum of the cost models, before the allowance for the compiler."""
    return with_windows(classifier_cost(model, target), model, target)


def classifier_cost(model: FixedModel, target: str) -> Footprint:
    if model.rules:
        costs = [ruled_cost(model, model.rules, processor) for processor in processors(target)]
        return Footprint(*map(max, zip(*costs, strict=True)))
    return module_of(model).footprint(model, target)
