"""What the terminal and the page say of a model."""

import html
import json
import re
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from fixtures.make import FOLDER
from msgspec.structs import replace
from tables import blobs, write_table
from whole_models import whole_model

from lvq_edge import load
from lvq_edge.fixed.decision.rules import Border, Rules
from lvq_edge.fixed.model import Stage
from lvq_edge.report import summary
from lvq_edge.saved.calibration import Calibration, Targets
from lvq_edge.saved.model import HeldOut, Tried

MODEL, RAW, _ = whole_model(data=blobs(400, classes=2, spread=2), classes=["idle", "slip"])


def recorded(**facts):
    return replace(MODEL, record=replace(MODEL.record, **facts))


def held_out(confusion):
    counts = np.pad(np.array(confusion, float), ((0, 0), (0, 1)))
    return recorded(held_out=HeldOut("5 folds", counts, counts))


def texts(model, name):
    return [fact.text for fact in summary.of_model(model, "generic").facts if fact.name == name]


def test_every_stage_has_its_entry():
    assert set(get_args(Stage)) <= summary.STAGES.keys()


@pytest.mark.parametrize("name", ["rules", "gamma", "recordings"])
def test_the_page_and_the_terminal_say_the_same_of_each_stage(cli, name):
    path = FOLDER / f"{name}.lvq"
    cli("report", "-m", path)
    facts = re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", Path("report.html").read_text("utf-8"))
    terminal = "".join(cli("info", "-m", path).stdout.split())
    assert len(facts) >= 4
    assert all("".join(html.unescape(name + text).split()) in terminal for name, text in facts)


def test_json_has_the_hash_of_the_header_and_the_held_out_figures(cli):
    held_out([[90, 10], [4, 6]]).save()
    cli("export")
    values = json.loads(cli("info", "--json").stdout)
    assert re.fullmatch("[0-9A-F]{8}", values["hash"])
    assert re.search(f"#define MODEL_HASH +0x{values['hash']}", Path("model.h").read_text())
    expected = {"accuracy": 96 / 110, "balanced_accuracy": 0.75, "method": "5 folds"}
    assert values["held_out"] == pytest.approx(expected)

    MODEL.save()
    values = json.loads(cli("info", "--json").stdout)
    assert (values["held_out"], values["sample_rate"]) == (None, None)


def test_json_of_recordings_names_the_windows_features():
    model = load(FOLDER / "recordings.lvq")
    values = summary.of_model(model, "generic").values
    assert (values["features"], values["window_features"]) == (model.features, model.fixed.features)
    assert (values["window"], values["hop"], values["sample_rate"]) == (16, 8, 50)


@pytest.mark.parametrize(
    ("confusion", "optimize", "advice"),
    [
        ([[90, 10], [8, 2]], "accuracy", "which has more rows; try --optimize balanced, or record"),
        ([[90, 10], [8, 2]], "balanced", "which has more rows; record more"),
        ([[90, 10], [80, 20]], "accuracy", "; check their labels"),
        ([[9, 1], [80, 20]], "accuracy", "; check their labels"),
    ],
)
def test_balancing_is_advised_only_for_a_rare_class(confusion, optimize, advice):
    model = held_out(confusion)
    trained = replace(model.trained, recipe=replace(model.trained.recipe, optimize=optimize))
    (warning,) = texts(replace(model, trained=trained), "Warning")
    assert warning.startswith("mostly missed: slip. slip is most often taken for idle")
    assert advice in warning
    assert ("--optimize" in warning) == ("--optimize" in advice)


@pytest.mark.parametrize("gamma", [-12_000, 12_000])
def test_the_stated_ratio_of_distances_is_the_one_that_gamma_applies(gamma):
    calibration = Calibration(Targets(false_positive_rate=0.1, positive="slip"), 9, "by hand")
    fixed = replace(MODEL.fixed, rules=Rules(border=Border(1, gamma)))
    model = replace(MODEL, fixed=fixed, record=replace(MODEL.record, calibration=calibration))
    stated = float(re.search(r"([\d.]+) times", texts(model, "Gamma")[0])[1])
    distances = fixed.form.distances(fixed.scaling.apply(RAW))
    idle, slip = (distances[:, fixed.labels == label].min(axis=1) for label in (0, 1))
    answers = fixed.predict_raw(RAW)
    is_clear = np.abs(slip / idle / stated - 1) > 0.01  # The text has three digits.
    assert (answers != MODEL.fixed.predict_raw(RAW)).any()
    assert np.array_equal((answers == 1)[is_clear], (slip < stated * idle)[is_clear])


def test_the_settings_are_flags_that_train_takes(cli):
    flags = texts(MODEL, "Settings")[0].partition(" (")[0].split()
    cli("train", write_table("data.csv", *blobs()), "--model=glvq", "--prototypes=1", *flags)
    assert len(flags) == 6
    assert texts(load(), "Settings") == texts(MODEL, "Settings")


def test_the_search_lists_the_winner_and_no_candidate_that_a_smaller_one_beat():
    tried = [
        Tried("large", 0.9, 900, 4, True),
        Tried("poor", 0.7, 500, 2),
        Tried("small", 0.8, 300, 1),
    ]
    (fact,) = summary.search_facts(recorded(tried=tried))
    assert fact.table.rows == [["small", "80.0%", "300", "1"], ["large", "90.0%", "900", "4"]]
    assert fact.table.marked == 1
