"""An edited model file cannot give rules that overflow or read out of bounds."""

import msgspec
import numpy as np
import pytest
from forms import FORMS

from lvq_edge import LvqError
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved import file as model_file


@pytest.mark.parametrize(
    ("form", "path", "value"),
    [
        ("rules", "rules.margins.shift", 8),
        ("rules", "rules.margins.steps", [1, 2]),
        ("rules", "rules.margins.steps", [256] * 12),
        ("rules", "rules.outliers.shift", 16),
        ("rules", "rules.outliers.radii", [0.5] * 12),
        ("rules", "rules.outliers.fences.ranges", [[1, 0]] * 6),
        ("rules", "rules.outliers.fences.ranges", [[0, 1]] * 7),
        ("rules", "rules.outliers.fences.pairs.inputs", [[0, 6]]),
        ("rules", "rules.outliers.fences.pairs.gains", [40_000]),
        ("rules", "rules.border", {"positive": 0, "gamma": 1}),
        ("rules", "rules", {}),
        ("rules", "conformal.limit", 40_000),
        ("rules", "conformal.levels", [1]),
        ("rules", "conformal.limits", None),
        ("rules", "conformal.limits", [0]),
        ("rules", "conformal.steps", [0, 1]),
        ("rules", "conformal.scarce", [4]),
        ("gamma", "rules.border.positive", 2),
        ("gamma", "rules.border.gamma", -40_000),
    ],
)
def test_an_edit_is_refused(form, path, value):
    def read():
        return msgspec.convert(content, FixedModel, dec_hook=model_file._table)

    content = msgspec.json.decode(msgspec.json.encode(FORMS[form], enc_hook=np.ndarray.tolist))
    read()
    *parents, name = path.split(".")
    place = content
    for parent in parents:
        place = place[parent]
    place[name] = value
    with pytest.raises((LvqError, msgspec.ValidationError)):
        read()
