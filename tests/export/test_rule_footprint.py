"""Budgets count the rules, and firmware links only what it calls."""

import json
import re

import metered
import numpy as np
import pytest
from exact import UBSAN, assert_same_bits
from forms import FORMS
from models import random_inputs, random_model, with_rules
from msgspec.structs import replace
from tables import blobs, write_table

from lvq_edge.calibrate.model import with_worst_case_rules, without_rules
from lvq_edge.export.footprint import estimate
from lvq_edge.saved.calibration import Targets
from lvq_edge.targets import CORES_OF_TARGET
from lvq_edge.verify.stages import edge_rows

TARGETS = "cortex-m0plus", "cortex-m4"
# One of each integer form, and of each way in which it is exported.
KINDS = {
    name: without_rules(model)
    for name, model in FORMS.items()
    if not (model.windows or model.rules)
}


def measured(model, target):
    x = np.vstack([edge_rows(model).x[::12], random_inputs(model, 20)])
    result = metered.measured(model, x, CORES_OF_TARGET[target][0], target=target)
    assert (result.answers == model.predict(x)).all()
    return np.array([result.flash, result.ram, result.cycles.max()])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("shape", "kinds"),
    [
        ((30, 2, 4, 2), ["margins"]),
        ((9, 5, 35, 7), ["outliers"]),
        ((36, 11, 96, 6), ["margins", "outliers"]),
        ((16, 8, 52, 26), ["lenient", "outliers"]),
    ],
)
def test_the_estimate_is_a_close_bound(shape, kinds, target):
    model = with_rules(random_model(*shape), *kinds)
    flash, ram, cycles = estimate(model, target) / measured(model, target)
    assert 1 <= flash <= 1.15
    assert 1 <= cycles <= 1.15
    assert ram >= 1


@pytest.mark.parametrize("form", KINDS)
def test_rules_work_over_every_form(form):
    model = with_rules(KINDS[form], "margins", "outliers", "conformal")
    assert_same_bits(model, x=random_inputs(model), on=[UBSAN])
    for target in TARGETS:
        assert (estimate(model, target) >= measured(model, target)).all()


def test_the_stand_in_costs_no_less_than_the_calibrated_model():
    model = FORMS["rules"]
    worst_case = with_worst_case_rules(
        without_rules(model), Targets(reject_rate=0.1, outlier_rate=0.1)
    )
    for target in TARGETS:
        assert (np.array(estimate(worst_case, target)) >= estimate(model, target)).all()


def test_sets_cost_nothing_unless_they_are_called():
    model = FORMS["rules"]
    with_sets, without = (measured(m, "cortex-m4") for m in (model, replace(model, conformal=None)))
    assert (with_sets == without).all()


def test_training_keeps_the_budgets_with_its_rules(cli):
    write_table("train.csv", *blobs(600, features=12, spread=2))
    size, rules = ("--prototypes", 2, "--rank", 2), ("--reject-rate", 0.1, "--outlier-rate", 0.02)

    def least_budget(*flags):
        refusal = cli("train", "train.csv", *size, *flags, "--flash=9", "--cycles=9", fails=True)
        return np.array(re.findall(r"--(?:flash|cycles) (\d+)", refusal.stderr), int)

    flash, cycles = least_budget(*rules)
    assert ((flash, cycles) > least_budget() + 200).all()
    cli("train", "train.csv", *size, *rules, "--flash", flash, "--cycles", cycles)
    facts = json.loads(cli("info", "--json").stdout)
    assert flash - 200 < facts["flash"] <= flash
    assert cycles - 200 < facts["cycles"] <= cycles
