"""The estimate is never below what GCC makes, and at most 15% above."""

import numpy as np
import pytest
from float_forms import NAMES, Maker, bumps
from metered import measured

from lvq_edge.export.budget import stand_in
from lvq_edge.export.footprint import estimate
from lvq_edge.targets import M0PLUS, M4
from lvq_edge.verify.stages import extremes

# features, classes, prototypes for each, rank, bits
SHAPES = [(3, 2, 1, 1, 8), (9, 3, 2, 4, 8), (21, 7, 3, 5, 14), (40, 4, 6, 3, 8)]


def ratios(name, shape, *arguments):
    """Estimate over measurement: flash, RAM and cycles, on each core."""
    features, classes, per_class, rank, bits = shape
    maker = Maker(*bumps(4 * classes * per_class + 9, features, classes), per_class, rank)
    model, raw = maker.fixed(name, bits, *arguments)
    corners = extremes(np.random.default_rng(0), model.form.inputs)[:7].astype(np.int16)
    x = np.vstack([model.scaling.apply(raw[:3]), corners])
    for core, target in ((M0PLUS, "cortex-m0plus"), (M4, "cortex-m4")):
        found = measured(model, x, core, target=target)
        yield np.divide(estimate(model, target), (found.flash, found.ram, found.cycles.max()))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_the_estimate_is_a_close_upper_bound(name, shape):
    found = np.array(list(ratios(name, shape)))
    assert found.min() >= 1 and found.max() <= 1.15, found


@pytest.mark.parametrize("target", ["cortex-m0plus", "cortex-m4", "generic"])
@pytest.mark.parametrize("name", NAMES)
def test_a_stand_in_costs_what_the_trained_model_will(name, target):
    small, large = (Maker(*bumps(features=19), count).fixed(name)[0] for count in (2, 7))
    assert estimate(stand_in(small, 21), target) == estimate(large, target)
