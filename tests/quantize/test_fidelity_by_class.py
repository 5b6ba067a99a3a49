"""The integer model keeps what the float model knows, in every class and at any offset."""

import numpy as np
import pytest
from exact import UBSAN, assert_same_bits, probe_of, rows_of
from tables import write_table

from lvq_edge import GLVQ, GMLVQ, GRLVQ, LGMLVQ, LvqError, load
from lvq_edge.export.header import render_header
from lvq_edge.verify.driver import check_on


def far_rare_classes(far, rows=3000, seed=0):
    """Two common classes, 4 deviations apart, and two rare ones at `far` and twice as far."""
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(rows) % 2, np.full(15, 2), np.full(10, 3)])
    x = rng.normal(size=(len(y), 2))
    x[:, 1] += 4 * (y == 1)
    x[:, 0] += np.array([0, 0, far, 2 * far])[y] * rng.normal(1, 0.04, len(y))
    return x, y


def recalls(answers, y):
    return np.bincount(y, np.asarray(answers).astype(int) == y) / np.bincount(y)


def assert_kept(answers, wanted, y):
    """No class loses more than one row and 2% of its rows."""
    assert (recalls(answers, y) >= wanted - 0.02 - 1 / np.bincount(y)).all()


@pytest.mark.parametrize("estimator", [GLVQ, GRLVQ, GMLVQ, LGMLVQ])
@pytest.mark.parametrize(("far", "rows"), [(100, 3000), (2000, 3000), (2000, 30_000)])
def test_quantize_keeps_rare_classes_far_out(estimator, far, rows):
    fitted = estimator(1).fit(*far_rare_classes(far, rows))
    x, y = far_rare_classes(far, seed=1)
    wanted = recalls(fitted.predict(x), y)
    assert wanted[:3].min() > 0.9
    assert_kept(fitted.quantize().predict(x), wanted, y)


@pytest.mark.parametrize("flags", [[], ["--prototypes=1"], ["--flash=1k"]])
def test_train_keeps_rare_classes_far_out(cli, flags):
    cli("train", write_table("data.csv", *far_rare_classes(2000, 1500)), *flags)
    x, y = far_rare_classes(2000, seed=1)
    wanted = recalls(load().trained.predict(x), y)
    assert wanted.min() > 0.7
    assert_kept(load().predict(x), wanted, y)


def large_offset(offset, step=1, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(400) % 2
    counts = np.rint(40 * y + rng.normal(0, 7, len(y)))
    return np.column_stack([offset + step * counts, rng.normal(size=len(y)).round(3)]), y


@pytest.mark.parametrize("estimator", [GRLVQ, GMLVQ, LGMLVQ])
@pytest.mark.parametrize("offset", [1_400_000_000, -2_147_483_000])
def test_quantize_keeps_whole_numbers_at_a_large_offset(estimator, offset):
    model = estimator(1).fit(*large_offset(offset)).quantize()
    x, y = large_offset(offset, seed=1)
    assert recalls(model.predict(x), y).min() > 0.97
    header = render_header(model.fixed)
    assert "const float" not in header
    check_on(UBSAN, probe_of(model.fixed, header), rows_of(model.fixed, x))
    assert_same_bits(model.fixed, on=[UBSAN])


def test_train_and_predict_keep_a_large_offset(cli):
    cli("train", write_table("data.csv", *large_offset(1_400_000_000)), "--prototypes=1")
    x, y = large_offset(1_400_000_000, seed=1)
    lines = cli("predict", write_table("new.csv", x, y)).stdout.split()[1:]
    assert recalls([line[0] for line in lines], y).min() > 0.97


def test_floats_stay_where_the_large_column_does_not_matter():
    x, y = large_offset(1_400_000_000)
    x[:, 0], x[:, 1] = x[::-1, 0][np.argsort(x[:, 1])], x[:, 1] / 100 + y / 10
    model = GMLVQ(1).fit(x, y).quantize()
    assert model.fixed.scaling.takes_floats
    assert recalls(model.predict(x), y).min() > 0.97


@pytest.mark.parametrize(("offset", "step"), [(48.137154, 1e-8), (1.4e12, 1)])
def test_values_that_no_c_function_can_take_are_refused(cli, offset, step):
    x, y = large_offset(offset, step)
    with pytest.raises(LvqError, match=r"'x0' has more digits .* no C function"):
        GMLVQ(1).fit(x, y).quantize()
    result = cli("train", write_table("data.csv", x, y), "--prototypes=1", fails=True)
    assert "'f0' has more digits" in result.stderr


def test_a_large_offset_beside_fractions_that_matter_is_refused():
    x, y = large_offset(1_400_000_000)
    is_high = np.arange(len(y)) % 4 > 1
    x[:, 1] = x[:, 1] / 100 + is_high / 10
    with pytest.raises(LvqError, match="no C function"):
        GMLVQ(1).fit(x, y + 2 * is_high).quantize()


def test_a_recording_keeps_rare_events_far_out(cli):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 0, 2, 0, 1, 0, 2, 0], [20_000, 80] * 4 + [20_000])
    x = rng.normal(size=(len(y), 1)) + np.array([0, 5000, 10_000])[y, None]
    cli("train", write_table("data.csv", x, y), "--window=16", "--prototypes=1", "--features=mean")
    for label in (1, 2):
        assert set(load().predict(x[y == label])) == {str(label)}


def test_a_recording_keeps_a_large_offset_or_is_refused(cli):
    x, y = (column[np.argsort(np.arange(400) % 2, stable=True)] for column in large_offset(1.4e9))
    flags = "--window=4", "--prototypes=1"
    cli("train", write_table("data.csv", x[:, :1], y), *flags)
    assert set(load().predict(x[y == 1, :1])) == {"1"}
    assert_same_bits(load().fixed, on=[UBSAN])
    assert "no C function" in cli("train", write_table("data.csv", x, y), *flags, fails=True).stderr
