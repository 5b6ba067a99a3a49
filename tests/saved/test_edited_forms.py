"""An edited model is refused in one line, or else it is as safe as any other."""

import json

import msgspec
import numpy as np
import pytest
from float_forms import NAMES

from lvq_edge import LvqError
from lvq_edge.export.footprint import estimate
from lvq_edge.export.header import render_header
from lvq_edge.fixed.arithmetic import FAR
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved import file as model_file
from lvq_edge.training.forms import FloatForm

NUMBERS = [-1, 0, 31, 300, 2**30, -(2**31), 2**62, 0.5]


def edits(value):
    """Copies of a JSON value with one thing changed."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: edited} for edited in edits(part))
    elif isinstance(value, list):
        yield from ([], value[1:], value + value[:1], [value], value[0])
        places = range(len(value)) if isinstance(value[0], dict) else [0]
        for at in places:
            yield from ([*value[:at], edited, *value[at + 1 :]] for edited in edits(value[at]))
    elif isinstance(value, int | float):
        yield from NUMBERS


def accepted(folder, kind, content, part):
    """Each edit of `content[part]` that the reader lets through."""
    plain = json.loads(msgspec.json.encode(content, enc_hook=lambda table: table.tolist()))
    wrapper = msgspec.defstruct("Wrapper", [("content", kind)])
    path, refused = folder / "model.lvq", 0
    for edited in edits(plain[part] if part else plain):
        whole = plain | {part: edited} if part else edited
        path.write_text(json.dumps({"format": "lvq-edge", "version": 1, "content": whole}))
        try:
            yield model_file.read(path, wrapper).content
        except LvqError:
            refused += 1
    assert refused > 10


@pytest.mark.parametrize("name", NAMES)
def test_integer_forms(maker, tmp_path, name):
    model, _ = maker.fixed(name)
    x = np.random.default_rng(0).choice(np.int16([-32768, 0, 32767]), (20, model.form.inputs))
    for count, edited in enumerate(accepted(tmp_path, FixedModel, model, "form")):
        distances = edited.form.distances(x)
        assert distances.min() >= 0 and distances.max() <= edited.bounds()["distance"] < FAR
        assert min(estimate(edited, "cortex-m4")) > 0
        if count % 4 == 0:
            render_header(edited)


@pytest.mark.parametrize("name", NAMES)
def test_float_forms(maker, tmp_path, name):
    form = getattr(maker, name)().narrowed()
    raw = np.ones((4, form.inputs))
    for edited in accepted(tmp_path, FloatForm, form, None):
        if edited.inputs == form.inputs:  # the model checks that
            assert edited.distances(raw).shape == (4, edited.size)
