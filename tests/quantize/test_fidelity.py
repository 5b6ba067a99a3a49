"""The integer distances are those of the float form."""

import numpy as np
import pytest
from float_forms import NAMES, Maker, bumps

from lvq_edge import LvqError
from lvq_edge.data.rows import Rows
from lvq_edge.quantize.composite import quantize_composite
from lvq_edge.quantize.selection import quantize
from lvq_edge.saved.columns import describe
from lvq_edge.training.forms import Mapped, Normalised
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trained import Trained


def quantized(maker, name):
    raw, classes = maker.inputs(name, maker.x), maker.y.max() + 1
    trained = Trained(Recipe(), getattr(maker, name)(), maker.labels, np.zeros((1, 3)))
    rows = Rows(raw, maker.y, np.ones(len(raw)), classes)
    names = [[str(index) for index in range(count)] for count in (raw.shape[1], classes)]
    return trained, quantize(trained, rows, describe(raw), *names)


@pytest.mark.parametrize("name", NAMES)
def test_quantising_costs_little(name):
    maker, (test, truth) = Maker(*bumps(600, 19)), bumps(4000, 19, seed=1)
    trained, fixed = quantized(maker, name)
    raw = maker.inputs(name, test)
    floating, integer = trained.predict(raw), fixed.predict_raw(raw[:, trained.form.kept])
    assert np.mean(floating == truth) > 0.7
    assert np.mean(floating == integer) > 0.985
    assert np.mean(floating == truth) - np.mean(integer == truth) <= 0.003


@pytest.mark.parametrize("bits", [8, 14])
@pytest.mark.parametrize("name", NAMES)
def test_the_two_nearest_distances_keep_their_proportions(maker, name, bits):
    model, raw = maker.fixed(name, bits)
    exact = getattr(maker, name)().narrowed().distances(raw.astype(float))
    nearest = exact.argsort(axis=1)[:, :2]
    integer = np.take_along_axis(model.form.distances(model.scaling.apply(raw)), nearest, 1)
    ratios = integer / np.take_along_axis(exact, nearest, 1)
    ratios **= 0.5 if name == "l4_of_a_matrix" else 1  # as squares, like the others
    errors = np.abs(ratios / np.median(ratios) - 1)
    assert np.median(errors, axis=0).max() < (0.06 if bits == 8 else 0.02)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_the_data_does_not_matter(name, unit):
    x, y = bumps(features=19)
    maker = Maker(x * unit, y)
    model, raw = maker.fixed(name)
    wanted = maker.labels[getattr(maker, name)().narrowed().distances(raw).argmin(axis=1)]
    assert np.mean(model.predict_raw(raw) == wanted) > 0.98


def test_a_normalised_term_leaves_small_columns_to_the_other_terms():
    x, y = bumps(features=19)
    maker = Maker(x * np.logspace(-3, 3, 19), y)
    model, raw = maker.fixed("combined")
    assert (
        np.mean(model.predict_raw(raw) == maker.labels[maker.combined().distances(raw).argmin(1)])
        > 0.98
    )


@pytest.mark.parametrize("name", NAMES)
def test_the_float_nearest_is_the_least_distance(maker, name):
    form, raw = getattr(maker, name)(), maker.inputs(name, maker.x)
    distances = form.distances(raw.astype(float))
    chosen = distances[np.arange(len(raw)), form.nearest(raw)]
    assert np.allclose(chosen, distances.min(axis=1), rtol=1e-3, atol=1e-4 * distances.mean())


def test_cauchy_schwarz_keeps_a_column_that_is_small_in_every_row():
    x, y = bumps(features=19)
    x[:, 0], x[:, 1:] = 1e4, x[:, 1:] * 1e-4
    unit = x / np.linalg.norm(x, axis=1, keepdims=True)
    gains = np.append(0, np.full(18, 1e6))
    means = np.array([unit[y == label].mean(axis=0) for label in range(3)])
    form = Normalised(Mapped(np.zeros(19), gains, means * gains), "length")
    scaling, fixed = next(quantize_composite(form, x, describe(x), 8))
    assert np.mean(fixed.distances(scaling.apply(x)).argmin(axis=1) == form.nearest(x)) > 0.98


@pytest.mark.parametrize("name", ["pearson", "cauchy_schwarz", "kl", "l1", "class_maps"])
def test_a_glitch_leaves_the_other_rows_their_detail(name):
    maker = Maker(*bumps(features=19))
    form = getattr(maker, name)()
    setattr(maker, name, lambda: form)
    maker.x[5, 3] = 1e9
    trained, fixed = quantized(maker, name)
    assert (
        np.mean(fixed.predict_raw(maker.inputs(name, maker.x)) == trained.predict(maker.x)) > 0.98
    )


def test_rows_of_one_direction_are_refused_under_cauchy_schwarz():
    x, y = bumps(features=19)
    with pytest.raises(LvqError, match="too little in direction"):
        Maker(101325 + x / 20, y).fixed("cauchy_schwarz")


def test_a_relational_model_takes_only_the_rows_that_it_keeps(maker):
    trained, fixed = quantized(maker, "relational")
    assert fixed.features == [str(column) for column in np.unique(trained.form.columns)]
    assert len(fixed.features) <= 18 < trained.form.inputs
