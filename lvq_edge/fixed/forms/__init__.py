"""The integer forms that a model can take."""

from lvq_edge.fixed.forms.composite import Composite
from lvq_edge.fixed.forms.euclidean import Euclidean, Local
from lvq_edge.fixed.forms.relational import Relational

Form = Euclidean | Local | Composite | Relational
