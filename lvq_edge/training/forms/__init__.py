"""The few float forms that every distance exports to. They work in the sensor's own units."""

from lvq_edge.training.forms.composed import Combined, Normalised, Term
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
    "Normalised",
    "Relational",
    "Tangent",
    "Term",
]

FloatForm = Mapped | Local | Elementwise | Divergence | Tangent | Normalised | Combined | Relational
