"""Measure `model_predict` of a model on an emulated core, and draw models of many shapes."""

import tempfile
from pathlib import Path

from hypothesis import strategies as st
from models import random_model
from tools import require

from lvq_edge.export.header import render_header
from lvq_edge.verify.compilers import GCC
from lvq_edge.verify.meter import run_metered


def measured(model, x, core, compiler=GCC, flags=(), target="cortex-m"):
    require(GCC)
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "model.h")
        header.write_text(render_header(model, target))
        return run_metered(header, x, core, compiler, flags)


@st.composite
def shapes(draw, ranks=range(1, 21), bits=(8, 8, 8, 9, 11)):
    """Drawn evenly from a seed, since Hypothesis would favour the smallest of each."""
    rng = draw(st.randoms(use_true_random=True))
    size = rng.choice([2, 3, 5, 9, 17, 30, 70, 300])
    return random_model(
        rng.choice([*range(1, 21), 37, 64]),
        rng.choice(ranks) if rng.random() < 0.85 else None,
        size,
        rng.randint(2, min(size, 150)),
        bits=rng.choice(bits),
        shortlist=rng.choice([0, rng.randint(1, size)]),
        layout=rng.choice(["compact", "dsp", "thumb"]),
        seed=rng.randrange(1000),
    )
