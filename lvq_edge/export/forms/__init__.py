"""The module that exports each integer form.

Each has the `code` and `cost` of an Exporter, and `likely_inputs(model)`, which gives rows of x
near the prototypes. A form's template defines what templates/classify.c.j2 lists.
"""

from types import ModuleType

from lvq_edge.export.forms import composite, euclidean, local, relational
from lvq_edge.fixed.forms import Composite, Euclidean, Local, Relational

FORMS: dict[type, ModuleType] = {
    Euclidean: euclidean,
    Local: local,
    Composite: composite,
    Relational: relational,
}
