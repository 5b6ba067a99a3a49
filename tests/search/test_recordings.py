"""From raw recordings to a verified header, as a user goes."""

import csv
import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from signals import CLASSES, recording, write_recordings, write_samples
from tables import blobs, write_table
from tools import require

from lvq_edge import load
from lvq_edge.cli.main import main
from lvq_edge.config import TrainConfig
from lvq_edge.data.formats import text
from lvq_edge.data.loading import read_dataset
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.splitting import split
from lvq_edge.search.windowing import windowed

WINDOW = "--window", 32, "--hop", 16
QUICK = "--prototypes", 1


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The model file, unseen recordings, and what `train` said."""
    folder = tmp_path_factory.mktemp("recordings")
    words = ["train", write_recordings(folder / "train"), *WINDOW, "-o", folder / "m.lvq"]
    said = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False).stdout
    return folder / "m.lvq", write_recordings(folder / "test", 1, seed=1), said


def answers(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def one_line(said):
    return " ".join(said.split())


def test_train_evaluate_export_verify(cli, trained):
    model, test, said = trained
    assert "288 windows" in said and "whole recordings" in said and "optimistic" not in said
    results = json.loads(cli("evaluate", test, "-m", model, "--json").stdout)
    assert results["rows"] == 72 and results["accuracy"] > 0.95
    cli("export", "-m", model, "--name", "gait")
    verified = cli("verify", test, "-m", model, "--header", "gait.h").stdout
    assert verified.count("all 72 windows") == 3 and "gait_stream_push" in verified


def test_what_does_not_earn_its_cost_is_dropped(cli, trained):
    facts = json.loads(cli("info", "-m", trained[0], "--json").stdout)
    assert facts["features"] == facts["channels"] == ["ax", "hum", "az"]
    assert "hum" not in facts["kept_channels"] and len(facts["window_features"]) < 10
    assert facts["ram"] > 2 * 32 * len(facts["kept_channels"])
    assert "not needed: " in cli("info", "-m", trained[0]).stdout


def test_predict_gives_a_line_for_each_window_and_none_across_a_gap(cli, trained, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1000)
    samples = np.vstack([recording("run", 100, 7), recording("idle", 50, 7)])
    write_samples("log.csv", samples, time=[*range(100), *range(500, 550)])
    lines = answers(cli("predict", "log.csv", "-m", trained[0]))
    assert [line["label"] for line in lines] == ["run"] * 5 + ["idle"] * 2
    assert [int(line["line"]) for line in lines] == [33, 49, 65, 81, 97, 133, 149]
    assert {line["file"] for line in lines} == {"log.csv"}


def test_python_answers_as_the_command_does(cli, trained):
    samples = np.vstack([recording(label, 150, 8) for label in CLASSES])
    wanted = answers(cli("predict", write_samples("log.csv", samples), "-m", trained[0]))
    model = load(trained[0])
    assert model.predict(samples).tolist() == [line["label"] for line in wanted]
    pieces = model.stream(np.split(samples, [0, 1, 40, 41, 300]))
    assert np.concatenate(list(pieces)).tolist() == model.predict(samples).tolist()
    assert model.predict(samples[:31]).size == 0


def test_data_shorter_than_a_window_is_an_error(cli, trained):
    write_samples("log.csv", recording("run", 31))
    assert "32 samples" in cli("predict", "log.csv", "-m", trained[0], fails=True).stderr
    result = cli("predict", "log.csv", trained[1], "-m", trained[0])
    assert "31 samples in runs shorter than a window" in result.stderr


def test_the_library_example_pushes_samples(cli, trained):
    require("gcc")
    cli("export", "-m", trained[0], "--library", "lib")
    sources = ["lib/src/model.c", "lib/examples/cmake/main.c", "-Ilib/src", "-o", "example"]
    subprocess.run(["gcc", "-Wall", "-Wextra", "-Wconversion", "-Werror", *sources], check=True)
    assert subprocess.check_output(["./example"], text=True).strip() in CLASSES


def test_the_example_in_the_manual_compiles(cli, trained):
    require("gcc")
    cli("export", "-m", trained[0])
    manual = (Path(__file__).parents[2] / "docs" / "recordings.md").read_text()
    Path("example.c").write_text(manual.split("```c\n")[1].split("```")[0])
    subprocess.run(["gcc", "-Wall", "-Wextra", "-Werror", "-c", "example.c"], check=True)


def test_budgets_cover_the_windows(cli):
    data = write_recordings("data", 2)
    cli("train", data, *WINDOW, *QUICK, "--flash", 900, "--cycles", 1500)
    facts = json.loads(cli("info", "--json").stdout)
    assert 32 * 10 < facts["cycles"] <= 1500 and facts["flash"] <= 900
    assert "--cycles" in cli("train", data, *WINDOW, "--cycles", 150, fails=True).stderr


@pytest.mark.parametrize("order", ["by-sample", "by-channel"])
def test_rows_that_are_whole_windows(cli, order):
    windows = np.array([recording(label, 16, k) for label in CLASSES for k in range(20)])
    names = np.array([[f"{channel}{at}" for channel in "xyz"] for at in range(16)])
    if order == "by-channel":
        rows, names = windows.transpose(0, 2, 1).reshape(60, -1), names.T
    else:
        rows = windows.reshape(60, -1)
    labels = np.repeat(list(CLASSES), 20)
    write_table("rows.csv", rows, labels, names.ravel().tolist())
    assert "--whole-rows" in cli("train", "rows.csv", "--window", 24, fails=True).stderr
    cli("train", "rows.csv", "--window", 16, "--whole-rows", order, *QUICK)
    given = [line["label"] for line in answers(cli("predict", "rows.csv"))]
    assert np.mean(given == labels) > 0.9
    model = load()
    assert model.fixed.frontend.channels == list("xyz") and model.predict(rows).tolist() == given
    cli("export", "--target", "cortex-m4")
    assert "all 60 windows" in cli("verify", "rows.csv").stdout


def test_a_stuck_channel_is_an_outlier_even_if_no_class_needs_it(cli):
    cli("train", write_recordings("data", samples=1200), *WINDOW, "--outlier-rate", 0.01)
    model, samples = load(), recording("walk", 200, 9)
    assert np.mean(model.predict(samples) == "walk") > 0.8
    samples[:, 1] = 5
    assert set(model.predict(samples)) == {""}


def test_a_flexible_model_is_searched_for_where_the_plain_one_is_too_coarse(cli, trained):
    """Each class is a set of levels, between those of the other."""
    rng = np.random.default_rng(0)
    for label in range(2):
        for take in range(3):
            levels = np.repeat(2 * rng.permutation(np.arange(40) % 5) + label, 8)
            write_samples(f"data/{label}/{take}.csv", rng.normal(levels, 0.1)[:, None], ["x"])
    said = cli("train", "data", "--window", 8, "--hop", 8, "--flash", 1000).stdout
    assert "did not do clearly better" in one_line(trained[2])
    assert "did not do clearly better" not in one_line(said)
    assert json.loads(cli("evaluate", "data", "--json").stdout)["accuracy"] > 0.95


@pytest.mark.parametrize(
    "flags", [("--model", "glvq"), ("--optimize", "balanced", "--class-weight", "run=3")], ids=str
)
def test_other_recipes(cli, flags):
    data = write_recordings("data", 2, 200)
    cli("train", data, *WINDOW, *QUICK, *flags)
    assert json.loads(cli("evaluate", data, "--json").stdout)["accuracy"] > 0.9


@pytest.mark.parametrize("lean", [0.0, 0.05])
def test_tilted_copies_train_unless_the_classes_differ_by_their_tilt(cli, lean):
    rng, names = np.random.default_rng(0), ["Acc X [g]", "Acc Y [g]", "Acc Z [g]"]

    def samples(label):
        shaking = 0.01 if lean else 0.01 + 0.1 * label
        return rng.normal([lean * label, 0, 1], shaking, (160, 3))

    for label in range(4 if lean else 2):
        for take in range(3):
            write_samples(f"data/{label}/{take}.csv", samples(label), names)
    said = cli("train", "data", "--window", 16).stdout
    model = load()
    assert set(model.predict(samples(1))) == {"1"}
    assert model.record.held_out.integer.sum() == 19 * 3 * len(model.classes)
    assert ("slightly turned" in said) == (lean == 0)


def test_one_recording_for_each_class_is_called_optimistic(cli):
    said = cli("train", write_recordings("data", 1), *WINDOW, *QUICK, "--features", "bands").stdout
    assert "optimistic: one recording each, cut in time with a gap" in one_line(said)
    assert {feature.kind for feature in load().fixed.windows.features} == {"band"}


def test_held_out_accuracy_on_pure_noise_is_chance(cli):
    """Overlap, or choosing features with the test windows in sight, would lift it."""
    rng, names = np.random.default_rng(0), [f"c{k}" for k in range(6)]
    for label in "ab":
        for take in range(6):
            write_samples(f"data/{label}/{take}.csv", rng.normal(size=(64, 6)), names)
    cli("train", "data", "--window", 32, "--hop", 4, *QUICK)
    confusion = load().record.held_out.integer
    assert np.trace(confusion) / confusion.sum() < 0.68


def windows_of(folder, hop, group=None):
    config = TrainConfig(window=32, hop=hop)
    return windowed(read_dataset([folder], ReadOptions(group=group), config.block_rows), config)[1]


def write_people(people):
    """A file for each person and day; each file holds several classes."""
    for person in range(people):
        for day in range(2):
            labels = list(CLASSES)[(person + day) % 3 == 0 :]
            samples = np.vstack([recording(label, 100, 2 * person + day) for label in labels])
            columns = {"label": np.repeat(labels, 100), "who": [f"p{person}"] * len(samples)}
            write_samples(f"data/{person}_{day}.csv", samples, **columns)


@pytest.mark.parametrize("group", [None, "who"])
def test_no_recording_or_group_stands_on_both_sides(cli, group):
    write_people(4)
    dataset = windows_of("data", 8, group)
    assert len(dataset.labels) == 9 * 21  # none crosses a change of label
    units = dataset.files // 2 if group else dataset.files
    folds = split(dataset).folds
    assert folds and not any(np.intersect1d(units[f.train], units[f.test]).size for f in folds)


def test_windows_cut_in_time_share_no_sample(cli):
    data = write_recordings("data", 1)
    dataset = windows_of(str(data), 5)
    starts = 1000 * dataset.files + 5 * np.arange(len(dataset.labels))
    for fold in split(dataset).folds:
        assert np.abs(starts[fold.train, None] - starts[fold.test]).min() >= 32


def test_the_hint_is_for_time_series_only(cli):
    assert "--window" in cli("train", write_recordings("data", 1), *QUICK).stdout
    assert "--window" not in cli("train", write_table("table.csv", *blobs()), *QUICK).stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--window", 64), "the class 'crawl': its longest unbroken run has 40"),
        (("--window", 2), "4 to 16,384 samples"),
        (("--window", 32, "--hop", 0), "a hop has"),
        (("--hop", 4), "need --window"),
        (("--window", 32, "--features", "fft"), "choose from"),
        (("--window", 32, "--whole-rows", "by-sample"), "cannot be windows of 32"),
        (("--window", 32, "--whole-rows", "by-sample", "--hop", 4), "no --hop"),
    ],
)
def test_refusals(cli, tmp_path, flags, cause):
    write_samples("data/crawl/0.csv", recording("idle", 40), time=range(40))
    assert cause in cli("train", write_recordings("data", 1), *flags, fails=True).stderr
    assert not (tmp_path / "model.lvq").exists()
