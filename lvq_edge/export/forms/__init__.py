"""The module that exports each integer form, by the form's tag.

Each has `code(model) -> FormCode`, `footprint(model, target) -> Footprint` and
`likely_inputs(model)`, which gives rows of x near the prototypes.
"""

from types import ModuleType

from lvq_edge.export.forms import euclidean, local, relational, shaped, summed
from lvq_edge.fixed.model import FixedModel

MODULES: dict[object, ModuleType] = {
    "euclidean": euclidean,
    "local": local,
    "summed": summed,
    "relational": relational,
}


def module_of(model: FixedModel) -> ModuleType:
    return shaped if shaped.serves(model) else MODULES[model.form.__struct_config__.tag]
