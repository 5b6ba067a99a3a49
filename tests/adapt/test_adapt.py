import json
from pathlib import Path

import numpy as np
import pytest
from exact import UBSAN, assert_same_bits
from float_forms import NAMES, bumps
from models import behind_windows, random_model
from msgspec.structs import replace
from scipy.spatial.transform import Rotation
from signals import CLASSES, recording, write_samples
from tables import write_table
from whole_models import whole_model

from lvq_edge import GLVQ, GMLVQ, LvqError, load
from lvq_edge.adapt.corrections import triples_in
from lvq_edge.adapt.examples import gather
from lvq_edge.export.footprint import estimate
from lvq_edge.fixed.forms.euclidean import BUCKETS, Shortlist

ROTATION = Rotation.from_rotvec([1.1, -0.9, 0.6]).as_matrix()


@pytest.fixture(scope="module")
def model(segment):
    return GMLVQ(3, rank=6).fit(*segment[:2]).quantize()


def drifted(x, seed=0, decades=0):
    rng = np.random.default_rng(seed)
    gain = rng.uniform(0.6, 1.5, x.shape[1]) * 10 ** rng.uniform(-decades, decades, x.shape[1])
    return (x + rng.normal(0, x.std(axis=0))) * gain


def few(labels, each=10):
    return np.concatenate([np.flatnonzero(labels == label)[:each] for label in np.unique(labels)])


def score(model, x, y):
    return np.mean(model.predict(x) == y.astype(str))


def won_back(model, adapted, x, changed, y):
    before, lost = score(model, x, y), score(model, changed, y)
    assert lost < before - 0.1
    return (score(adapted, changed, y) - lost) / (before - lost)


def vectors(rows=900, seed=0):
    """Two three-axis sensors."""
    labels, centres = np.arange(rows) % 4, np.random.default_rng(7).normal(size=(4, 6))
    noise = np.random.default_rng(seed).normal(0, [0.2, 0.3, 0.5] * 2, (rows, 6))
    return (centres[labels] + noise) * [1, 1, 1, 50, 50, 50], labels


def rotated(x):
    return x @ np.kron(np.eye(2), ROTATION).T


@pytest.mark.parametrize("decades", [0, 3])
def test_a_drift_is_undone_for_free_and_nothing_saturates(model, segment, decades):
    x, y = segment[2:]
    changed = drifted(x, decades=decades)
    adapted = model.adapt(changed[few(y)], y[few(y)])
    new = adapted.model
    assert adapted.method == "gain"
    assert won_back(model, new, x, changed, y) > 0.9
    assert adapted.after > adapted.before + 0.1
    assert np.array_equal(new.fixed.form.prototypes, model.fixed.form.prototypes)
    assert estimate(new.fixed, "cortex-m") == estimate(model.fixed, "cortex-m")
    assert np.abs(new.fixed.scaling.apply(changed.astype(np.float32)).astype(int)).max() < 32767
    assert (
        np.mean(new.trained.predict(changed) == new.fixed.predict_raw(new.as_rows(changed))) > 0.97
    )


def test_an_unchanged_sensor_leaves_the_answers_alone(model, segment):
    x, y = segment[2:]
    for start in (0, 200, 400):
        rows = start + few(y[start:])
        adapted = model.adapt(x[rows], y[rows])
        assert adapted.method == "none"
        assert np.array_equal(adapted.model.predict(x), model.predict(x))


def test_a_reversed_column_is_found(model, segment):
    x, y = segment[2:]
    changed = x * np.where(np.isin(np.arange(19), [1, 18]), -1, 1)
    assert won_back(model, model.adapt(changed[few(y)], y[few(y)]).model, x, changed, y) > 0.9


def test_a_shortlist_carries_over(model, segment):
    x, y = segment[2:]
    form = replace(model.fixed.form, shortlist=Shortlist(np.arange(BUCKETS) % 2, 20))
    listed, changed = replace(model, fixed=replace(model.fixed, form=form)), drifted(x)
    new = listed.adapt(changed[few(y)], y[few(y)]).model
    assert new.fixed.form.shortlist is form.shortlist
    assert won_back(listed, new, x, changed, y) > 0.8


def test_a_rotation_adds_a_dense_map_if_the_budget_allows():
    model, (x, y) = GLVQ(1).fit(*vectors()).quantize(), vectors(seed=1)
    examples, flash = (rotated(x)[:40], y[:40]), estimate(model.fixed, "cortex-m4").flash
    adapted = model.adapt(*examples)
    assert adapted.method == "rotation"
    np.testing.assert_allclose(adapted.correction.gain[:3, :3], ROTATION.T, atol=0.08)
    assert won_back(model, adapted.model, x, rotated(x), y) > 0.9
    assert not adapted.model.fixed.form.map.is_diagonal

    needed = estimate(adapted.model.fixed, "cortex-m4").flash
    tight = replace(model, record=replace(model.record, flash_budget=min(flash, needed - 1)))
    with pytest.raises(LvqError, match=f"over its budget.*allow it with --flash {needed}"):
        tight.adapt(*examples)
    assert tight.adapt(*examples, flash=needed).model.record.flash_budget == needed


def test_crosstalk_gets_a_full_matrix():
    model, (x, y) = GMLVQ(1).fit(*vectors()).quantize(), vectors(seed=1)
    mixing = np.eye(6) + np.random.default_rng(3).normal(0, 0.6, (6, 6))
    changed = x / x.std(axis=0) @ mixing * x.std(axis=0)
    adapted = model.adapt(changed[:200], y[:200])
    assert adapted.method == "matrix"
    assert won_back(model, adapted.model, x, changed, y) > 0.8


@pytest.mark.parametrize("name", [name for name in NAMES if name != "relational"])
def test_every_form_follows_a_drift(name):
    model, x, y = whole_model(name)
    changed = x * np.linspace(0.2, 4, x.shape[1]) + x.std(axis=0) * np.resize([2, -2], x.shape[1])
    new = model.adapt(changed[:45], y[:45]).model
    assert won_back(model, new, x, changed, y) > 0.8
    assert (
        np.mean(new.trained.predict(changed) == new.fixed.predict_raw(new.as_rows(changed))) > 0.95
    )


def test_a_normalising_model_gets_its_correction_in_c():
    model, x, y = whole_model("pearson", bumps(90))
    changed = drifted(x)
    assert_same_bits(model.adapt(changed, y).model.fixed, changed, on=[UBSAN])
    with pytest.raises(LvqError, match="only a gain and an offset"):
        model.adapt(changed, y, "matrix")


def test_a_model_of_dissimilarities_is_refused():
    model, x, y = whole_model("relational", bumps(60))
    with pytest.raises(LvqError, match="no sensor to correct"):
        model.adapt(x, y, "gain")


def test_tangents_keep_the_prototypes_and_win_back_a_shift(model, segment):
    x, y = segment[2:]
    changed = drifted(x)
    new = model.adapt(changed[few(y)], y[few(y)], "tangent").model
    assert np.array_equal(new.trained.form.points, model.trained.form.points)
    assert won_back(model, new, x, changed, y) > 0.5
    assert_same_bits(new.fixed, changed[:50], on=[UBSAN])


def test_rules_are_set_anew_or_removed():
    ruled = GMLVQ(1).fit(*vectors()).quantize()
    ruled = ruled.calibrated(*vectors(seed=2), conformal=0.1, outlier_rate=0.01)
    x, y = vectors(2000, seed=1)
    changed, coverages = drifted(x), []
    for start in range(0, 400, 40):
        adapted = ruled.adapt(changed[start : start + 40], y[start : start + 40])
        coverages.append(adapted.model.predict_set(changed).members[np.arange(2000), y].mean())
    assert 0.87 < np.mean(coverages) < 0.96
    assert adapted.model.fixed.rules is None
    assert "Removed: --outlier-rate 0.01" in adapted.notes[0]

    kept = ruled.adapt(changed[:1000], y[:1000]).model
    assert np.mean(ruled.verdicts(changed) == "outlier") > 0.5
    assert np.mean(kept.verdicts(changed[1000:]) == "outlier") < 0.03
    tangent = ruled.adapt(changed[:40], y[:40], "tangent")
    assert tangent.model.record.calibration is None
    assert "Removed" in tangent.notes[0]


def test_the_command_keeps_its_input_and_its_output_serves_every_other(cli):
    (x, y), size = vectors(300, seed=1), ("--model", "gmlvq", "--prototypes", 1)
    cli("train", write_table("old.csv", *vectors(300)), *size)
    saved = Path("model.lvq").read_bytes()
    out = cli("adapt", write_table("new.csv", rotated(x)[:40], y[:40])).stdout
    assert "one rotation" in out
    assert "Added cost  none" in out
    assert Path("model.lvq").read_bytes() == saved
    assert load().record.held_out
    assert not load("adapted.lvq").record.held_out

    changed = drifted(rotated(x))
    again = "adapt", write_table("newer.csv", changed[:40], y[:40]), "-m", "adapted.lvq"
    assert "name the new one with -o" in cli(*again, fails=True).stderr
    cli(*again, "-o", "model.lvq")
    results = cli("evaluate", write_table("test.csv", changed, y), "--json").stdout
    assert json.loads(results)["accuracy"] > 0.95
    cli("info")
    cli("report")
    cli("export")
    cli("verify", "test.csv", "--target", "cortex-m4")


def test_too_few_rows_are_refused(cli, model, segment):
    x, y = segment[2:]
    model.save()
    for rows in (np.arange(5), np.flatnonzero(y == 1)):
        data = write_table("new.csv", x[rows], y[rows], model.features)
        assert "about 10 of each" in cli("adapt", data, fails=True).stderr
    assert not Path("adapted.lvq").exists()
    assert "has no row of '7'" in model.adapt(x[y < 7], y[y < 7]).notes[0]
    with pytest.raises(LvqError, match="needs triples"):
        model.adapt(x, y, "rotation")


def test_a_rotated_recording_is_corrected_on_its_samples(cli):
    def take(seed, samples):
        x = np.vstack([recording(label, samples, seed) for label in CLASSES])
        return x * [1, 0.3, 0.2], np.repeat(list(CLASSES), samples)

    def write(path, x, y):
        return write_samples(path, x, label=y)

    def accuracy(model, x, y):
        out = cli("evaluate", write("test.csv", x, y), "-m", model, "--json").stdout
        return json.loads(out)["accuracy"]

    files = [write(f"old{seed}.csv", *take(seed, 500)) for seed in range(4)]
    cli("train", *files, "--window", 32, "--features", "mean,deviation", "--model", "glvq")
    (x, y), (test, truth) = take(8, 176), take(9, 600)
    assert accuracy("model.lvq", test @ ROTATION.T, truth) < 0.7
    out = cli("adapt", write("new.csv", x @ ROTATION.T, y)).stdout
    assert "30 windows" in out
    assert "Added cost  +" in out
    assert accuracy("adapted.lvq", test @ ROTATION.T, truth) > 0.95
    assert_same_bits(load("adapted.lvq").fixed, test[:200] @ ROTATION.T)

    load("adapted.lvq").adapt(x @ ROTATION.T * 1000 + 70, y).model.save("milli.lvq")
    assert accuracy("milli.lvq", test @ ROTATION.T * 1000 + 70, truth) > 0.95


def test_a_long_log_is_sampled_evenly(monkeypatch, model):
    monkeypatch.setattr("lvq_edge.adapt.examples.MOST_EXAMPLES", 300)
    rows = np.arange(9000)
    pieces = [(np.tile(at[:, None], 19), at % 8, 0 * at) for at in np.split(rows, 9)]
    raw, labels = gather(model.fixed, pieces)
    assert len(raw) == 300
    assert np.array_equal(labels, raw[:, 0] % 8)
    assert labels.max() == 6
    assert (np.diff(raw[:, 0]) > 0).all()
    assert 4000 < raw.mean() < 5000


def test_windows_are_gathered_across_pieces_and_never_across_runs(monkeypatch):
    monkeypatch.setattr("lvq_edge.adapt.examples.MOST_CELLS", 400)  # so that they come in blocks
    fixed, rows = behind_windows(random_model(4, 3), 16, 8, channels=2), np.arange(200)
    pieces = [(np.tile(at[:, None], 2), at // 100, at // 100) for at in np.split(rows, [37, 150])]
    raw, labels = gather(fixed, pieces)
    starts = np.array([*range(0, 85, 8), *range(100, 185, 8)])
    assert np.array_equal(raw[:, :, 1], starts[:, None] + np.arange(16))
    assert np.array_equal(labels, starts // 100)


def test_triples_go_by_name_or_else_by_place():
    assert triples_in(["t", "max_z", "max_x", "max_y", "AX", "AY", "AZ"]).tolist() == [
        [2, 3, 1],
        [4, 5, 6],
    ]
    assert triples_in(list("abcdef")).tolist() == [[0, 1, 2], [3, 4, 5]]
    assert not len(triples_in(list("abcd")))


@pytest.mark.parametrize("table", ["means", "shares", "noise", "factors"])
def test_an_edited_class_mixture_is_refused(model, tmp_path, table):
    model.save(path := tmp_path / "model.lvq")
    content = json.loads(path.read_text())
    content["record"]["cloud"][table].pop()
    path.write_text(json.dumps(content))
    with pytest.raises(LvqError, match="mixture"):
        load(path)
