"""How each type of stage is exported. A new stage is a new entry of EXPORTERS."""

from collections.abc import Callable
from typing import NamedTuple

from lvq_edge.export import frontend, rules
from lvq_edge.export.cost import Call
from lvq_edge.export.forms import FORMS
from lvq_edge.export.tables import StageCode
from lvq_edge.fixed.decision.conformal import Conformal
from lvq_edge.fixed.decision.rules import Rules
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.scaling import Scaling


def _outside_the_budget(_model: FixedModel, _target: str, later: Call) -> Call:
    """For a stage that firmware calls by a function of its own."""
    return later


class Exporter(NamedTuple):
    code: Callable[[FixedModel], StageCode]
    # Takes a target and the calls of the later stages, and adds those of this stage.
    cost: Callable[[FixedModel, str, Call], Call] = _outside_the_budget


EXPORTERS: dict[type, Exporter] = {
    Scaling: Exporter(frontend.scaling_code),
    Windows: Exporter(frontend.window_code, frontend.cost),
    **{form: Exporter(module.code, module.cost) for form, module in FORMS.items()},
    Rules: Exporter(rules.rule_code, rules.cost),
    Conformal: Exporter(rules.conformal_code),
}
