import csv
import io

import numpy as np
import pytest
from float_forms import NAMES
from msgspec.structs import replace
from tables import blobs, write_table
from whole_models import whole_model

from lvq_edge.fixed.decision.rules import Border, Rules
from lvq_edge.report import explain
from lvq_edge.saved.calibration import Calibration, Targets


def one_telling_feature(rows=300):
    """Only the feature 2 tells the two classes apart."""
    y = np.arange(rows) % 2
    x = np.random.default_rng(0).normal(size=(rows, 4))
    x[:, 2] += 12 * y
    return x.astype(np.float32), y


@pytest.mark.parametrize("name", ["matrix", *NAMES])
def test_every_form_against_one_row_at_a_time(name, monkeypatch):
    monkeypatch.setattr(explain, "CELLS_AT_ONCE", 100)  # so that the rows take several pieces
    model, raw, _ = whole_model(name)
    raw, form, places = raw[:40], model.trained.form, model.record.places
    reasons, x = model.explain(raw), model.fixed.scaling.apply(raw)
    assert np.array_equal(np.array(model.classes)[reasons.winner], model.predict(raw))
    for at, (row, distances) in enumerate(zip(raw, model.fixed.form.distances(x), strict=True)):
        first = distances.argmin()
        second = np.where(model.fixed.labels == reasons.winner[at], np.inf, distances).argmin()
        assert (reasons.prototype[at], reasons.runner_up_prototype[at]) == (first, second)
        assert reasons.runner_up[at] == model.fixed.labels[second]
        own, other = (form.contributions(row, k, places[k]) for k in (first, second))
        support = np.maximum(other - own, 0)
        named = reasons.features[at] >= 0
        expected = np.sort(support)[::-1][:3] / max(support.sum(), 1e-300)
        assert np.allclose(np.nan_to_num(reasons.shares[at]), expected, atol=1e-4)
        assert np.allclose(support[reasons.features[at][named]], np.sort(support)[::-1][:3][named])


def test_the_feature_that_decides_is_named():
    model, raw, _ = whole_model(data=one_telling_feature(), per_class=1, rank=4)
    reasons = model.explain(raw)
    assert (reasons.features[:, 0] == 2).all() and reasons.shares[:, 0].mean() > 0.9


def test_an_outlier_names_the_feature_that_left_its_range():
    model, raw, y = whole_model(data=one_telling_feature(1000), per_class=1, rank=4)
    model, row = model.calibrated(raw, y, outlier_rate=0.02), np.array([[0, 25, 0, 0]])
    assert model.verdicts(row) == ["outlier"]
    reasons = model.explain(row)
    assert (reasons.features.tolist(), reasons.shares[0, 0]) == ([[1, -1, -1]], 1)


def test_where_gamma_overturns_the_nearest_the_prototypes_follow():
    model, raw, _ = whole_model(data=blobs(classes=2, spread=2))
    fixed = replace(model.fixed, rules=Rules(border=Border(0, 20_000)))
    record = replace(model.record, calibration=Calibration(Targets(reject_rate=0.1), 9, "by hand"))
    reasons = replace(model, fixed=fixed, record=record).explain(raw)
    assert (reasons.winner != model.explain(raw).winner).any()
    assert np.array_equal(fixed.labels[reasons.prototype], reasons.winner)
    assert np.array_equal(fixed.labels[reasons.runner_up_prototype], reasons.runner_up)


def test_the_command_adds_columns_that_are_safe_in_a_spreadsheet(cli):
    features = ["a", "b", '=HYPERLINK("x", 1)', "d"]
    model, raw, y = whole_model(
        data=one_telling_feature(), per_class=1, rank=4, features=features, classes=["@in", "out"]
    )
    model.save()
    raw[1, 0] = np.nan
    write_table("data.csv", raw[:3], y[:3], features)
    plain, explained = (
        list(csv.DictReader(io.StringIO(cli("predict", "data.csv", *flags).stdout)))
        for flags in ([], ["--explain"])
    )
    assert all(a.items() <= b.items() for a, b in zip(plain, explained, strict=True))
    expected = {"winner": "'@in", "prototype": "0", "runner_up": "out", "runner_up_prototype": "1"}
    assert explained[0].items() >= (expected | {"feature_1": f"'{features[2]}"}).items()
    assert 0 < float(explained[0]["margin"]) <= 1
    assert set(explained[1].values()) == {"", "missing"}
