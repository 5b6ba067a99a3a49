"""No measured figure is over its estimate, on models that the cost table was not fitted to."""

from dataclasses import replace

import pytest
from any_model import any_model, measure
from float_forms import Maker, bumps
from models import behind_windows, random_model, with_rules
from tools import require

from lvq_edge.export.cost import COLUMNS, Call, cost_table, exact, footprint_of
from lvq_edge.export.footprint import estimate
from lvq_edge.fixed.frontend.features import KINDS
from lvq_edge.verify.compilers import GCC


def assert_covered(model, target):
    require(GCC)
    measured, estimated = measure(model, target), estimate(model, target)
    assert (measured <= estimated).all(), (measured, estimated)


@pytest.mark.parametrize("target", COLUMNS)
@pytest.mark.parametrize("kind", ["table", "stream", "plain stream"])
def test_random_models(kind, target):
    for seed in range(3):
        assert_covered(any_model(20_000 + 3 * COLUMNS.index(target) + seed, kind), target)


@pytest.mark.parametrize("target", COLUMNS)
def test_the_table_has_every_window_feature(target):
    """A new feature or core fails here until benchmarks/cost_tables.py has measured it."""
    assert all(cost_table()[target]["cycles"].get(f"window: {kind}", 0) > 0 for kind in KINDS)


def test_shared_code_counts_once_and_only_the_deepest_stack_counts():
    loop = replace(exact(10, 8, 5), shared="loop")
    inner = exact(100, 16, 1) + Call(calls=[loop.repeated(3)])
    root = exact(1000, 4, 2) + Call(calls=[inner.repeated(7), loop, exact(ram=20)])
    assert footprint_of(lambda _: root, "cortex-m4") == (1110, 4 + 16 + 8, 2 + 7 * (1 + 15) + 5)


@pytest.mark.parametrize("features", [4, 8, 18])
def test_short_loops_that_clang_would_unroll(features):
    model = Maker(*bumps(60, features), 2).fixed("sobolev")[0]
    assert_covered(with_rules(model, "outliers"), "riscv32")


@pytest.mark.parametrize("target", ["cortex-m0plus", "cortex-m4"])
@pytest.mark.parametrize(
    ("length", "hop", "features"), [(4, 1, 1), (5, 2, 2), (5, 2, 6), (7, 6, 3)]
)
def test_the_shortest_windows(target, length, hop, features):
    assert_covered(behind_windows(random_model(features, 1, 3), length, hop), target)
