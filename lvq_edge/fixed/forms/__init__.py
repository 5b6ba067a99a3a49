"""The integer forms that a model can take."""

from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.forms.local import Local
from lvq_edge.fixed.forms.relational import Relational
from lvq_edge.fixed.forms.summed import Summed

Form = Euclidean | Local | Summed | Relational
