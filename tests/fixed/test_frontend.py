"""The integer features against their textbook definitions, and the cutting of windows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import behind_windows, random_model
from msgspec.structs import replace

from lvq_edge.errors import LvqError
from lvq_edge.fixed.frontend.features import CORRELATION_ONE, OCTAVE, Feature, logarithm
from lvq_edge.fixed.frontend.windows import Cutter, WholeRows, measure
from lvq_edge.fixed.model import Preprocessor
from lvq_edge.search.windowing import triads

LENGTH = 50
X = (np.random.default_rng(0).normal(size=(LENGTH, 2)) @ [[3000, 900], [0, -2000]] + 700).round()
A, B = X.T


def measured(*feature, x=X):
    return measure([Feature(*feature)], len(x), x.astype(np.int16), np.array([0])).item()


def test_plain_features():
    assert measured("mean", 1) == B.sum()
    assert (measured("min", 0), measured("max", 0)) == (A.min(), A.max())
    assert measured("crossings", 0) == np.count_nonzero(np.diff(np.sign(A - A.mean())))
    wanted = np.corrcoef(A, B)[0, 1]
    assert measured("correlation", 0, 1) / CORRELATION_ONE == pytest.approx(wanted, abs=1e-3)
    assert measured("correlation", 0, 1, x=X * [1, -1]) == -measured("correlation", 0, 1)


@pytest.mark.parametrize("phase", [-2, -0.5, 0, 1, np.pi / 2])
def test_lead_is_the_sine_of_the_phase_between_two_waves(phase):
    """Four periods to a window make the lag a quarter of one."""
    angles = np.arange(64) * 2 * np.pi / 16
    x = np.column_stack([9000 * np.sin(angles) + 500, 2000 * np.sin(angles - phase) - 7000]).round()
    assert measured("lead", 0, 1, x=x) / CORRELATION_ONE == pytest.approx(np.sin(phase), abs=1e-3)


def test_strengths_are_logarithms():
    haar = np.convolve(A, np.repeat([1, -1], 4) / 4, "valid")
    for feature, strength in (
        (("deviation", 0), A.std() * LENGTH**0.5),
        (("step", 0), np.abs(np.diff(A)).sum()),
        (("band", 0, 2), np.linalg.norm(haar)),
    ):
        assert abs(measured(*feature) - logarithm(np.array(strength))) < OCTAVE / 500
    values = np.unique(np.geomspace(1, 2**30, 2000).astype(int)) - 1
    error = np.log2(values + 1) - logarithm(values) / OCTAVE
    assert error.min() >= 0 and error.max() < 0.087
    assert (np.diff(logarithm(values)) > 0).all()


@pytest.mark.parametrize("octave", range(5))
def test_a_band_is_strongest_at_its_own_pitch(octave):
    waves = [9000 * np.cos(np.pi * np.arange(256)[:, None] / 2**k) for k in range(5)]
    assert np.argmax([measured("band", 0, octave, x=wave) for wave in waves]) == octave


@given(
    st.integers(4, 9),
    st.integers(1, 12),
    st.lists(st.integers(1, 30), min_size=1, max_size=5),
    st.lists(st.integers(0, 150), max_size=6),
)
def test_windows_stay_in_their_run_however_the_samples_arrive(length, hop, lengths, cuts):
    runs = np.repeat(np.arange(len(lengths)), lengths)
    wanted = [
        list(range(start, start + length))
        for first, size in zip(np.cumsum(lengths) - lengths, lengths, strict=True)
        for start in range(first, first + size - length + 1, hop)
    ]
    cutter, found = Cutter(length, hop), []
    for piece in np.split(np.arange(len(runs)), sorted(cuts)):
        joined, starts, ends = cutter.cut(piece, runs[piece])
        assert len(joined) < len(piece) + length
        assert np.array_equal(joined[starts + length - 1], piece[ends])
        found += [joined[start : start + length].tolist() for start in starts]
    assert found == wanted
    preprocess = Preprocessor(behind_windows(random_model(), max(length, 4), hop))
    for piece in np.split(runs, sorted(cuts)):
        preprocess(np.zeros((len(piece), 3), np.float32), piece)
    assert preprocess.unused == sum(size for size in lengths if size < max(length, 4))


def test_missing_samples_start_the_window_afresh():
    preprocess, raw = (
        Preprocessor(behind_windows(random_model(), 4, 2)),
        np.ones((24, 3), np.float32),
    )
    raw[5:11, 1] = np.nan
    assert preprocess(raw[:14]).rows.tolist() == [3]
    assert (14 + preprocess(raw[14:]).rows).tolist() == [14, 16, 18, 20, 22]


@pytest.mark.parametrize(
    ("columns", "by_channel", "names"),
    [
        ("x_0 x_1 y_0 y_1", True, ["x", "y"]),
        ("t0_ax t0_ay t1_ax t1_ay", False, ["t_ax", "t_ay"]),
        ("c1 c2 c3 c4", False, ["channel 1", "channel 2"]),
    ],
)
def test_the_channels_of_whole_rows_are_named(columns, by_channel, names):
    assert WholeRows(columns.split(), by_channel).channels(2) == names


def test_triads_are_found_by_name():
    assert triads(["temp", "ax", "ay", "az", "flux_X", "flux_Y", "flux_Z", "x", "y"]) == [1, 4]
    assert triads(["x [g]", "y [g]", "z [m]", "max", "may", "june"]) == []


@pytest.mark.parametrize(
    "change",
    [
        {"length": 3},
        {"length": 16_385},
        {"hop": 0},
        {"channels": ["a", "b"]},
        {"channels": ["a", "a", "b"]},
        {"features": [Feature("median", 0)]},
        {"features": [Feature("mean", 3)]},
        {"features": [Feature("mean", 0, 1)]},
        {"features": [Feature("band", 0, 4)]},
        {"features": [Feature("correlation", 0, -1)]},
        {"features": [Feature("max", 0), Feature("min", 0)]},
        {"features": [Feature("mean", 0), Feature("mean", 1)]},
        {"whole_rows": WholeRows(["a"], True)},
    ],
    ids=str,
)
def test_an_edited_window_stage_is_refused(change):
    model = behind_windows(random_model(1, 1), 16, 8)
    with pytest.raises(LvqError):
        replace(model, windows=replace(model.windows, **change))
