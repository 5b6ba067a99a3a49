"""Whole model files around the float forms of `float_forms`, made without training."""

import numpy as np
from float_forms import Maker, bumps

from lvq_edge import Model
from lvq_edge.data.rows import Rows
from lvq_edge.fixed.model import FixedModel
from lvq_edge.quantize.forms import QUANTIZERS
from lvq_edge.quantize.record import recorded
from lvq_edge.saved.columns import describe
from lvq_edge.training.forms import Mapped
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trained import Trained


class WithPlain(Maker):
    def matrix(self):
        return self._mapped(Mapped, self._dense())


def whole_model(name="matrix", data=None, per_class=2, rank=3, features=None, classes=None):
    """The model, and its training rows and their class names."""
    x, y = data or bumps()
    maker = WithPlain(x, y, per_class, rank)
    form, raw = getattr(maker, name)(), maker.inputs(name, maker.x)
    kept = raw[:, form.kept]
    options = QUANTIZERS[type(form)](form.narrowed(), kept, describe(kept), 8)
    features = features or [f"f{j}" for j in form.kept]
    classes = classes or [f"c{label}" for label in np.unique(y)]
    fixed = FixedModel(features, classes, *next(options), maker.labels)
    curve = np.array([[0.4, 0.2, len(y)], [0.3, 0.1, len(y)]])
    trained = Trained(Recipe(), form, maker.labels, curve)
    rows = Rows(raw, y, np.ones(len(y)), len(classes))
    return Model.of(recorded(fixed, trained, rows, describe(raw))), kept, np.array(classes)[y]
