"""The estimates against the meter. Every measured call is checked for its answer too."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from metered import measured, shapes
from models import random_inputs, random_model
from tools import require

from lvq_edge.export.budget import stand_in
from lvq_edge.export.footprint import estimate
from lvq_edge.export.forms.euclidean import code, shape_of
from lvq_edge.export.header import render_header
from lvq_edge.targets import CORES_OF_TARGET, M55, TARGETS
from lvq_edge.verify.compilers import GCC
from lvq_edge.verify.meter import link

LARGE = {
    "rank 33": random_model(40, 33, 9, 4, shortlist=5, layout="dsp"),
    "rank 64": random_model(64, 64, 5, 3, layout="thumb"),
    "rank 67": random_model(70, 67, 5, 3, shortlist=3),
    "301 axes": random_model(301, None, 4, 2, shortlist=3),
    "wide, 66 axes": random_model(66, None, 4, 2, bits=10),
    "1000 features": random_model(1000, 6, 4, 2, layout="dsp"),
    "1001 features": random_model(1001, 3, 4, 2),
    "300 classes": random_model(6, 5, 400, 300, shortlist=150, layout="dsp"),
    "4097 prototypes": random_model(9, 9, 4097, 5, layout="thumb"),
}


def excess(model, target, rows=12):
    """Each estimate over the most that the target's cores measure: flash, RAM and cycles."""
    # The larger rows saturate z, which is the longest path.
    x = np.vstack([random_inputs(model, rows), 32 * random_inputs(model, 3, seed=1)])
    costs = []
    for core in CORES_OF_TARGET[target]:
        result = measured(model, x, core, target=target)
        assert result.answers.tolist() == model.predict(x).tolist()
        costs.append((result.flash, result.ram, result.cycles.max()))
    return np.array(estimate(model, target)) / np.maximum(np.max(costs, axis=0), 1)


def assert_tight(model, target, rows=12):
    ratios = excess(model, target, rows)
    assert (ratios >= 1).all() and (ratios <= 1.15).all(), (shape_of(model), ratios)
    return ratios


@settings(max_examples=100, phases=[Phase.generate])
@given(shapes())
def test_any_shape(model):
    flash, _, cycles = assert_tight(model, "cortex-m4")
    assert flash <= 1.02 and cycles <= 1.02
    assert_tight(model, "cortex-m0plus")


@pytest.mark.parametrize("target", ["cortex-m", "cortex-m3", "cortex-m7", "cortex-m33"])
@settings(max_examples=6, phases=[Phase.generate])
@given(model=shapes())
def test_the_other_cortex_targets(target, model):
    assert_tight(model, target)


@pytest.mark.parametrize("target", ["cortex-m0plus", "cortex-m4"])
@pytest.mark.parametrize("name", LARGE)
def test_large_models(name, target):
    assert_tight(LARGE[name], target, rows=1)


@settings(max_examples=6, phases=[Phase.generate])
@given(model=shapes())
def test_the_flash_of_helium(tmp_path, model):
    require(GCC)
    header = tmp_path / "model.h"
    header.write_text(render_header(model, "cortex-m55"))
    flash = link(header, M55, GCC, [], "model_predict(x)").flash
    assert flash <= estimate(model, "cortex-m55").flash <= flash + 8


@settings(max_examples=20, phases=[Phase.generate])
@given(shapes())
def test_the_portable_c_stays_within_its_bound(model):
    assert (excess(model, "generic", rows=2) >= 1).all()


@settings(max_examples=40, phases=[Phase.generate])
@given(shapes())
def test_the_kernels_know_where_each_table_is(model):
    shape, (block,) = shape_of(model), code(model).blocks
    for name, offset in block.offsets.items():
        assert name in ("biases", "end") or offset == getattr(shape, f"{name}_at")
    assert block.size == shape.table_bytes


@pytest.mark.parametrize("layout", ["compact", "dsp", "thumb"])
@pytest.mark.parametrize("rank", [3, 12])
def test_more_never_costs_less(layout, rank):
    template = random_model(9, rank, 2, 2, layout=layout)
    sizes = [*range(2, 40), *range(250, 262)]
    by_size = [stand_in(template, size) for size in sizes]
    by_length = [stand_in(template, 270, length) for length in sizes]
    for target in ("cortex-m0plus", "cortex-m4", "cortex-m55", "generic"):
        for models in (by_size, by_length):
            assert (np.diff([estimate(model, target) for model in models], axis=0) >= 0).all()


@pytest.mark.parametrize("target", TARGETS)
def test_the_values_in_the_tables_do_not_matter(target):
    one, other = (random_model(9, 6, 20, 4, shortlist=7, seed=seed) for seed in (1, 2))
    assert estimate(one, target) == estimate(other, target)
