"""What one answer costs on a core, worked out from the model's shape with no compiler."""

from lvq_edge.export.cost import Call, Footprint, footprint_of
from lvq_edge.export.stages import EXPORTERS
from lvq_edge.fixed.model import FixedModel
from lvq_edge.targets import check_target

__all__ = ["Footprint", "call_tree", "estimate"]


def estimate(model: FixedModel, target: str) -> Footprint:
    """At -O2, counting the call and all that it pulls in. See `targets.bounded_figures`."""
    check_target(target)
    return footprint_of(lambda member: call_tree(model, member), target)


def call_tree(model: FixedModel, target: str) -> Call:
    """Of `model_predict`, or of the `model_stream_push` that completes a window."""
    call = Call()
    for stage in reversed(model.stages):
        call = EXPORTERS[type(stage)].cost(model, target, call)
    return call
