from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import random_inputs, random_model
from tables import blobs

from lvq_edge import GLVQ, GMLVQ, GRLVQ, LvqError
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.scaling import Scaling


def loss_in_points(clf, test, truth):
    return 100 * (
        clf.score(test, truth) - np.mean(clf.quantize().predict(test) == truth.astype(str))
    )


def test_quantising_costs_little(segment):
    x, y, test, truth = segment
    estimators = [kind(random_state=seed) for kind in (GLVQ, GRLVQ, GMLVQ) for seed in range(3)]
    assert np.mean([loss_in_points(clf.fit(x, y), test, truth) for clf in estimators]) <= 0.3


def test_tiny_huge_and_offset_columns_keep_their_accuracy():
    def table(seed):
        rng = np.random.default_rng(seed)
        bits = rng.integers(0, 2, (800, 3))
        raw = (bits + rng.normal(0, 0.1, bits.shape)) * [1e-6, 1e6, 5] + [1e-6, 1e6, 101322]
        return raw, bits @ [1, 2, 4]

    test, truth = table(1)
    assert np.mean(GMLVQ(1).fit(*table(0)).quantize().predict(test) == truth.astype(str)) > 0.99


def test_a_rare_class_far_out_leaves_the_others_their_resolution():
    x, y = blobs(3000, 3, 3)
    x[:8], y[:8] = x[:8] + np.array([3000, 0, 0]), 3
    model = GMLVQ(2).fit(x, y).quantize(bits=8)
    assert np.array_equal(model.predict(x), y.astype(str))


def test_tables_widen_where_8_bits_cannot_tell_classes_apart():
    y = np.arange(900) % 3
    x = (np.array([0.0, 1.0, 1000.0])[y] + np.random.default_rng(0).normal(0, 0.05, 900))[:, None]
    model = GLVQ(1, learning_rate=1e-4).fit(x, y).quantize()
    assert model.fixed.form.map.bits > 8
    assert np.array_equal(model.predict(x), y.astype(str))


def test_a_value_far_out_stays_apart_from_every_training_value(segment):
    x, y, *_ = segment
    scaling = GMLVQ().fit(x, y).quantize().fixed.scaling
    seen, width = scaling.apply(x), np.maximum(np.ptp(x, axis=0), 1)
    assert (scaling.apply(x.max(axis=0) + width) > seen.max(axis=0)).all()
    assert (scaling.apply(x.min(axis=0) - width) < seen.min(axis=0)).all()


@given(
    st.floats(width=32, allow_nan=False, allow_infinity=False),
    st.integers(-100, 100),
    st.integers(-(2**28), 2**28),
)
def test_scaling_equals_exact_arithmetic(raw, exponent, offset):
    scaled = Fraction(raw) * Fraction(2) ** exponent
    rounded = int(abs(scaled) + Fraction(1, 2)) * (1 if raw > 0 else -1)
    x = Scaling(np.array([exponent]), np.array([offset])).apply(np.float32([[raw]]))
    assert x.item() == min(max(rounded - offset, -32768), 32767)


@pytest.mark.parametrize("bits", [8, 12])
def test_distances_equal_plain_integer_arithmetic(bits):
    model = random_model(features=40, rank=30, bits=bits)
    x = np.vstack([random_inputs(model), np.int16([[-32768] * 40, [32767] * 40])])
    linear, half = model.form.map, 2 ** (bits - 1)
    z = np.clip(
        (x.astype(np.int64) @ linear.weights.T + linear.biases) >> linear.shift, -half, half - 1
    )
    assert np.array_equal(
        model.form.distances(x), ((z[:, None] - model.form.prototypes) ** 2).sum(2)
    )


def test_a_map_that_could_overflow_cannot_be_built():
    LinearMap(np.full((1, 516), 127), np.array([0]), 8)
    with pytest.raises(LvqError, match="overflow"):
        LinearMap(np.full((1, 517), 127), np.array([0]), 8)
