"""The few float forms that every distance exports to. They work in the sensor's own units."""

from lvq_edge.training.forms.composed import Combined, Shaped, Term
from lvq_edge.training.forms.plain import (
    Divergence,
    Elementwise,
    Local,
    Mapped,
    Relational,
    Tangent,
)

__all__ = [
    "Combined",
    "Divergence",
    "Elementwise",
    "FloatForm",
    "Local",
    "Mapped",
    "Relational",
    "Shaped",
    "Tangent",
    "Term",
]

FloatForm = Mapped | Local | Elementwise | Divergence | Tangent | Shaped | Combined | Relational
