"""The C of every form gives the bits of its integer reference."""

import numpy as np
import pytest
from exact import CORES, UBSAN, assert_same_bits
from float_forms import NAMES, Maker, bumps
from models import with_rules
from msgspec.structs import astuple, replace

from lvq_edge.fixed.arithmetic import FAR
from lvq_edge.fixed.forms.euclidean import Local
from lvq_edge.verify.stages import edge_rows


@pytest.mark.parametrize("name", NAMES)
def test_narrow_tables(maker, name):
    model, raw = maker.fixed(name)
    assert_same_bits(model, raw[:30])


@pytest.mark.parametrize("name", NAMES)
def test_wide_tables(name):
    model, raw = Maker(*bumps(features=18), per_class=3, rank=4).fixed(name, 14)
    assert_same_bits(model, raw[:30], on=[UBSAN, CORES[1]])


@pytest.mark.parametrize("name", ["class_maps", "prototype_maps", "cauchy_schwarz", "kl"])
def test_under_rules(maker, name):
    model, raw = maker.fixed(name)
    assert_same_bits(with_rules(model, "margins", "outliers"), raw[:30])


@pytest.mark.parametrize("name", ["class_maps", "prototype_maps"])
def test_equally_near_prototypes_of_different_maps(maker, name):
    model, raw = maker.fixed(name)
    form, maps = model.form, len(model.form.counts)
    weights, biases = (np.concatenate([t[: form.rank]] * maps) for t in astuple(form.map)[:2])
    same = Local(
        replace(form.map, weights=weights, biases=biases), 0 * form.prototypes, form.counts
    )
    assert not replace(model, form=same).classify(model.scaling.apply(raw)).prototype.any()
    assert_same_bits(replace(model, form=same), raw[:10], on=CORES)


@pytest.mark.parametrize("features", [2, 300])
def test_every_measure_on_few_and_many_columns(features):
    names = "cauchy_schwarz", "kl", "tangent", "lp", "pearson", "l1", "sobolev"
    model, raw = Maker(*bumps(60, features), 1).fixed("combined", 8, *names)
    assert_same_bits(model, raw[:10])


@pytest.mark.parametrize("bits", [8, 14])
@pytest.mark.parametrize("name", NAMES)
def test_no_distance_passes_its_bound(maker, name, bits):
    model, _ = maker.fixed(name, bits)
    distances = model.form.distances(edge_rows(model).x)
    assert distances.dtype == np.int32
    assert distances.min() >= 0 and distances.max() <= model.bounds()["distance"] < FAR
    assert model.form.distances(np.empty((0, model.form.inputs), np.int16)).shape == (0, 6)
