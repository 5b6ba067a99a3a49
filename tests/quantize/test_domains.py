"""What each distance ignores, and what it answers outside its domain."""

import numpy as np
import pytest
from exact import assert_same_bits
from float_forms import Maker, bumps
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lvq_edge.fixed.forms.composite import UNIT_BITS, normalised

ROWS = arrays(np.int16, st.tuples(st.just(3), st.integers(1, 300)))


def unzoomed(x):
    return np.zeros(x.shape[1], int)


@given(ROWS, st.booleans())
def test_normalising_is_near_the_exact_result(x, without_mean):
    values = x - x.mean(axis=1, keepdims=True) * without_mean
    exact = values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9)
    assert (
        np.abs(normalised(x, None if without_mean else unzoomed(x)) / 2**UNIT_BITS - exact).max()
        < 0.01
    )


@given(ROWS, st.integers(0, 3), st.integers(-16000, 16000))
def test_normalising_ignores_offsets_and_powers_of_two_to_the_bit(x, power, offset):
    x = x >> 4
    assert np.array_equal(normalised((x << power) + offset, None), normalised(x, None))
    assert np.array_equal(normalised(x << power, unzoomed(x)), normalised(x, unzoomed(x)))


@pytest.mark.parametrize(("gain", "offset"), [(0.1, 0), (7.3, -400), (1, 900), (0.37, 55.5)])
def test_pearson_is_unmoved_by_gain_and_offset(maker, gain, offset):
    model, raw = maker.fixed("pearson")
    moved = (raw * gain + offset).astype(np.float32)
    assert np.mean(model.predict_raw(moved) == model.predict_raw(raw)) > 0.99


def test_pearson_keeps_small_changes_on_a_large_offset():
    x, y = bumps(features=19)
    maker = Maker(101325 + x / 20, y)
    model, raw = maker.fixed("pearson")
    assert np.mean(model.predict_raw(raw) == maker.labels[maker.pearson().nearest(raw)]) > 0.99


@pytest.mark.parametrize(("name", "levels"), [("pearson", [0, 77, -5]), ("cauchy_schwarz", [0])])
def test_a_row_with_no_length_is_about_equally_far_from_all(maker, name, levels):
    model, _ = maker.fixed(name)
    raw = np.float32(levels)[:, None].repeat(19, axis=1)
    distances = model.form.distances(model.scaling.apply(raw))
    assert (distances == distances[0]).all() and distances.min() > 0
    assert_same_bits(model, raw)


def test_kl_takes_a_negative_value_as_zero(maker):
    model, raw = maker.fixed("kl")
    zero, negative = (np.where(np.arange(19) % 3, raw[:9], value) for value in (0, -40))
    at_zero, below = (model.form.distances(model.scaling.apply(rows)) for rows in (zero, negative))
    assert np.allclose(below, at_zero, rtol=0.005)
    assert_same_bits(model, negative)


@pytest.mark.parametrize("name", ["rbf", "cauchy_schwarz"])
def test_a_link_rises_with_every_step(maker, name):
    term = maker.fixed(name)[0].form.terms[0]
    s = np.arange(term.dissimilarity.largest_distance + 1, dtype=np.int32)
    assert (np.diff(term.link.apply(s)) > 0).all()
