"""The C gives the integer model's verdicts and sets, and `verify` would see it if it did not."""

from pathlib import Path

import numpy as np
import pytest
from exact import UBSAN, assert_same_bits, probe_of
from models import random_inputs, random_model, with_rules
from msgspec.structs import replace

from lvq_edge import load
from lvq_edge.export.header import render_header
from lvq_edge.fixed.decision.rules import Border, Margins, Rules
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.model import AMBIGUOUS, NO_CLASS, OK, OUTLIER
from lvq_edge.verify.driver import check_on
from lvq_edge.verify.probe import Mismatch
from lvq_edge.verify.stages import edge_rows

EVERYTHING = with_rules(random_model(6, 3, 12, 4), "margins", "outliers", "conformal")


def test_the_edge_rows_get_every_verdict():
    verdicts = EVERYTHING.classify(edge_rows(EVERYTHING).x).verdict
    assert min(np.sum(verdicts == verdict) for verdict in (OK, AMBIGUOUS, OUTLIER)) >= 6


def test_all_rules_together():
    assert EVERYTHING.rules.outliers.range_checks.pairs
    assert_same_bits(EVERYTHING, x=random_inputs(EVERYTHING, 200))


def test_a_released_model_with_one_limit_for_all_classes():
    model = load(Path(__file__).parents[1] / "fixtures" / "v1" / "rules.lvq").fixed
    assert model.conformal.limits is None
    assert f"MODEL_SET_LIMIT ((int32_t){model.conformal.limit})" in render_header(model, "generic")
    assert_same_bits(model, on=[UBSAN])


def test_the_set_limit_in_c_is_the_highest_of_the_classes():
    limits = EVERYTHING.conformal.limits
    assert len(set(limits)) > 1
    assert f"MODEL_SET_LIMIT ((int32_t){limits.max()})" in render_header(EVERYTHING, "generic")


@pytest.mark.parametrize("kind", ["margins", "strict", "lenient"])
def test_a_shortlist_that_may_hold_one_class(kind):
    model = with_rules(random_model(5, 3, 20, 2, shortlist=2), kind, "conformal")
    x = random_inputs(model, 200)
    assert (model.classify(x).runner_up == NO_CLASS).any()
    assert_same_bits(model, x=x, on=[UBSAN])


def test_distances_near_30_bits_do_not_overflow_the_margin_test():
    model = random_model(6, 3, 4, 2, bits=14)
    corners = np.array([[-8192] * 3, [8191] * 3, [8191, -8192, 8191], [-8192, 8191, -8192]])
    form = Euclidean(model.form.map, corners)
    model = replace(model, form=form, rules=Rules(Margins(np.array([255, 1, 128, 77]), 7)))
    assert model.classify(edge_rows(model).x).runner_up_distance.max() > 1 << 27
    assert_same_bits(model, on=[UBSAN])


@pytest.mark.parametrize("rules", [Rules(Margins(np.array([1, 1]), 0)), Rules(border=Border(0, 1))])
def test_two_prototypes_on_the_row_itself_give_no_margin(rules):
    model, x = random_model(4, 2, 2, 2), np.zeros((1, 4), np.int16)
    form = Euclidean(model.form.map, np.repeat(model.form.map.apply(x), 2, 0).astype(np.int64))
    model = replace(model, form=form, labels=np.arange(2), rules=rules)
    assert model.predict(x) == (AMBIGUOUS if rules.margins else 1)
    assert_same_bits(model, x=x, on=[UBSAN])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("(gap < needed)", "(gap <= needed)"),
        ("range[1]) - value;", "range[1]) - value - 1;"),
        ("(product, 8U)", "(product + 255, 8U)"),
        ("- (uint32_t)result->distance;\n    if", "- (uint32_t)result->distance - 1U;\n    if"),
        ("(score <= limit)", "(score <= (limit + 8))"),
        ("conformal.limits[c]", "conformal.limits[0]"),
        ("conformal.steps[c]", "conformal.steps[0]"),
    ],
    ids=["margin", "range", "pair", "radius", "set", "limit of a class", "steps of a class"],
)
def test_verify_sees_a_threshold_that_is_a_little_off(right, wrong):
    header = render_header(EVERYTHING, "generic")
    assert header.count(right) == 1
    with pytest.raises(Mismatch):
        check_on(UBSAN, probe_of(EVERYTHING, header.replace(right, wrong)), edge_rows(EVERYTHING))
