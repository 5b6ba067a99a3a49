"""Rules from `train` to `verify`, as a user meets them."""

import csv
import io
import json

import numpy as np
import pytest
from tables import blobs, write_table

import lvq_edge
from lvq_edge.report.evidence import gather
from lvq_edge.report.page import class_table

SMALL = "--prototypes", 2, "--rank", 2
NAMES = np.array(["idle", "a|b", "brake"])


@pytest.fixture
def data(tmp_path):
    """Overlapping classes. The last feature is noise, which a metric of rank 2 does not need."""
    for name, rows, seed in (("train", 1500, 0), ("test", 3000, 1)):
        x, y = blobs(rows, spread=1.6, seed=seed)
        noise = np.random.default_rng(seed + 7).normal(50, 2, rows)
        x = np.column_stack([x, noise]).round(4)
        write_table(tmp_path / f"{name}.csv", x, NAMES[y])
    return x, NAMES[y]


def predictions(cli, *arguments):
    rows = list(csv.DictReader(io.StringIO(cli("predict", *arguments).stdout)))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def results(cli, path="test.csv"):
    return json.loads(cli("evaluate", path, "--json").stdout)


def test_every_command_tells_the_same_story(cli, data):
    x, y = data
    flags = "--reject-rate", 0.1, "--outlier-rate", 0.02, "--conformal", 0.05
    summary = cli("train", "train.csv", *SMALL, *flags).stdout
    for text in (summary, cli("info").stdout):
        assert "--reject-rate 0.1 --outlier-rate 0.02 --conformal 0.05" in text
    assert json.loads(cli("info", "--json").stdout)["rules"]["conformal"] == 0.05

    said, scored, model = predictions(cli, "test.csv"), results(cli), lvq_edge.load()
    is_ok = said["verdict"] == "ok"
    assert ((said["label"] != "") == is_ok).all()
    assert (said["label"] == model.predict(x)).all()
    assert (said["verdict"] == model.verdicts(x)).all()
    assert scored["rejected"] == pytest.approx(np.mean(~is_ok))
    assert scored["outliers"] == pytest.approx(np.mean(said["verdict"] == "outlier"))
    assert scored["accuracy"] == pytest.approx(np.mean((said["label"] == y)[is_ok]))
    assert scored["accuracy"] > scored["accuracy_without_rejecting"] + 0.02
    assert 0.06 < scored["ambiguous"] < 0.14
    assert 0 < scored["outliers"] < 0.03

    sets = [set(cell.replace("\\|", "/").split("|")) - {""} for cell in said["set"]]
    covered = [name.replace("|", "/") in names for name, names in zip(y, sets, strict=True)]
    assert scored["coverage"] == pytest.approx(np.mean(covered))
    assert scored["coverage"] == pytest.approx(0.95, abs=0.03)
    assert scored["mean_set_size"] == pytest.approx(np.mean(list(map(len, sets))))
    own = model.predict_set(x)
    assert own.members.sum(axis=1).tolist() == list(map(len, sets))
    assert said["credibility"].astype(float) == pytest.approx(own.credibility, abs=1e-5)
    assert "if none were rejected" in cli("evaluate", "test.csv").stdout

    cli("export", "--target", "cortex-m4")
    assert "Verified" in cli("verify", "test.csv").stdout


def test_faults_get_their_verdicts(cli, data):
    cli("train", "train.csv", *SMALL, "--outlier-rate", 0.02, "--conformal", 0.1)
    rows = np.repeat(data[0][:1], 4, axis=0)
    rows[1:, -1] = 0, 1e9, np.nan
    said = predictions(cli, write_table("faults.csv", rows, ["idle"] * 4))
    assert said["verdict"].tolist() == ["ok", "outlier", "outlier", "missing"]
    assert said["set"][3] == said["credibility"][3] == ""


def test_a_model_without_rules_still_gives_verdicts(cli, data):
    cli("train", "train.csv", *SMALL)
    said = predictions(cli, "test.csv")
    assert list(said) == ["label", "verdict"]
    assert set(said["verdict"]) == {"ok"}
    assert "coverage" not in results(cli)


def test_all_rows_may_be_rejected(cli, data):
    cli("train", "train.csv", *SMALL, "--outlier-rate", 0.02)
    scored = results(cli, write_table("far.csv", data[0][:9] + 500, data[1][:9]))
    assert (scored["rejected"], scored["accuracy"]) == (1, 0)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--conformal", 0], "above 0 and below 1"),
        (["--reject-rate", 10], "above 0 and below 1"),
        (["--outlier-rate", "nan"], "above 0 and below 1"),
        (["--conformal", 0.001], "needs 999 held-out rows"),
        (["--false-positive-rate", 0.1], "--positive"),
    ],
)
def test_what_cannot_be_promised_is_refused(cli, data, tmp_path, flags, reason):
    assert reason in cli("train", "train.csv", *flags, fails=True).stderr
    assert not (tmp_path / "model.lvq").exists()


def test_a_stuck_channel_of_a_recording_is_an_outlier(cli, tmp_path):
    rng = np.random.default_rng(0)

    def recording(path, label, stuck=False):
        samples = rng.normal(0, [1 + 2 * label, 1], (1600, 2)).round(3)
        if stuck:
            samples[:, 0] = 0.5
        return write_table(tmp_path / path, samples, ["ab"[label]] * len(samples))

    files = [recording(f"{k}.csv", k % 2) for k in range(8)]
    cli("train", *files, "--window", 32, *SMALL, "--outlier-rate", 0.02, "--conformal", 0.1)
    assert np.mean(predictions(cli, recording("new.csv", 0))["verdict"] == "ok") > 0.9
    assert set(predictions(cli, recording("stuck.csv", 0, stuck=True))["verdict"]) == {"outlier"}
    cli("export", "--target", "cortex-m4")
    assert "Verified" in cli("verify", "new.csv", "stuck.csv").stdout


def test_costs_set_thresholds_that_lower_the_cost(cli, data):
    cli("train", "train.csv", *SMALL, "--reject-cost", 0.2, "--outlier-cost", 0.5)
    scored = results(cli)
    errors = (1 - scored["rejected"]) * (1 - scored["accuracy"])
    assert scored["cost"] == pytest.approx(errors + 0.2 * scored["rejected"])
    assert scored["cost"] < 0.8 * (1 - scored["accuracy_without_rejecting"])
    assert 0 < scored["outliers"] < 0.03


def test_a_reject_cost_alone_trains_on_every_row(cli, data):
    cli("train", "train.csv", *SMALL, "--reject-cost", 0.2)
    assert lvq_edge.load().record.held_out.integer.sum() == pytest.approx(1500)
    assert 0.05 < results(cli)["ambiguous"] < 0.5


def test_gamma_is_set_for_a_false_positive_rate(cli, data):
    flags = "--false-positive-rate", 0.02, "--positive", "brake"
    assert (
        "the answer is brake only where its distance"
        in cli("train", "train.csv", *SMALL, *flags).stdout
    )
    x, y = data
    rate = np.mean(predictions(cli, "test.csv")["label"][y != "brake"] == "brake")
    assert results(cli)["false_positive_rate"] == pytest.approx(rate)
    assert 0.005 < rate < 0.04
    assert np.mean(lvq_edge.load().without_rules().predict(x[y != "brake"]) == "brake") > 1.5 * rate


def test_a_rare_class_that_overlaps_a_common_one_is_covered(cli):
    def table(name, rows, seed):
        rng = np.random.default_rng(seed)
        y = np.repeat([0, 1, 2, 3], [rows, rows, rows // 8, rows // 200])
        x = np.array([[0, 0], [6, 0], [1.5, 0], [0, 9]])[y] + rng.normal(size=(len(y), 2))
        return write_table(name, x.round(4), np.array(["idle", "run", "slip", "crash"])[y])

    new, shares = table("new.csv", 8000, 99), []
    for seed in range(4):  # With 40 held-out rows, one model's coverage is off by about 5 points.
        said = cli("train", table("log.csv", 1000, seed), *SMALL, "--conformal", 0.1).stdout
        assert "too few rows to promise the coverage of crash; record more" in said
        classes = results(cli, new)["classes"]
        assert classes["slip"]["recall"] < 0.6
        shares.append([rates["coverage"] for rates in classes.values()])
    assert np.mean(shares, axis=0).min() > 0.87

    printed = predictions(cli, "new.csv")["set"][16_000:17_000]
    assert classes["slip"]["coverage"] == np.mean(["slip" in cell for cell in printed])
    share = f"{classes['slip']['coverage']:.1%}"
    line = next(s for s in cli("evaluate", "new.csv").stdout.splitlines() if "slip" in s)
    assert line.endswith(share)
    evidence = gather(lvq_edge.load(), *labelled("new.csv"))
    shown = class_table(evidence.model, evidence, evidence.tally.confusion, list(classes))
    assert shown.rows[list(classes).index("slip")][shown.header.index("coverage")] == share


def labelled(path):
    cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
    return cells[:, :-1].astype(float), cells[:, -1]
