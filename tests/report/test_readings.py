"""What the report shows for a prototype is a reading that the sensor could give."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from lvq_edge import GMLVQ, load
from lvq_edge.report.evidence import gather
from lvq_edge.report.metric import typical_readings
from lvq_edge.report.page import prototype_table
from lvq_edge.training.forms import Mapped
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trained import Trained

RELEASED = sorted((Path(__file__).parents[1] / "fixtures" / "v1").glob("*.lvq"))


@pytest.fixture(scope="module")
def extremes():
    """A minimum and a maximum, whose gap tells the classes apart. Training widens that contrast."""
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    low = rng.normal(0, 1, 600)
    x = np.column_stack([low, low + rng.exponential(0.3 + y)]).astype(np.float32)
    model = GMLVQ(3, slope=2).fit(x, y).quantize()
    assert (np.diff(model.record.places) < 0).any()
    return model, x, y


def as_version_1(model):
    return replace(model, record=replace(model.record, readings=None))


def test_a_model_holds_possible_readings_that_are_no_rows(extremes):
    model, x, y = extremes
    readings, source = typical_readings(model, gather(model, x + 5, y))
    assert source == "training"
    assert readings == pytest.approx(model.trained.typical(x, y))
    assert (np.diff(readings) > 0).all()
    assert (np.diff(model.fixed.scaling.restore(model.examples)) > 0).all()
    assert not (readings[:, None] == x).all(axis=2).any()


def test_the_readings_follow_an_adapted_sensor(extremes):
    model, x, y = extremes
    adapted = model.adapt(x + np.array([3, 6]), y).model
    assert adapted.record.readings == pytest.approx(
        model.record.readings + np.array([3, 6]), abs=0.2
    )


@pytest.mark.parametrize("given", [0, 1, 2], ids=["no data", "rows", "labelled rows"])
def test_no_minimum_is_above_its_maximum(extremes, given):
    model, data = as_version_1(extremes[0]), extremes[1:]
    readings = typical_readings(model, gather(model, *data[:given]) if given else None).values
    shown = np.array([row[2:] for row in prototype_table(model, readings).rows], float)
    assert shown.shape == (6, 2)
    assert (shown[:, 0] < shown[:, 1]).all()


def test_a_class_that_the_data_lacks_keeps_a_reading(extremes):
    model, x, y = as_version_1(extremes[0]), *extremes[1:]
    readings = typical_readings(model, gather(model, x[y == 0], y[y == 0])).values
    assert (readings[3:] == typical_readings(model).values[3:]).all()


def test_a_typical_reading_is_the_median_of_the_rows_won_or_of_the_nearest():
    form = Mapped(np.zeros(1), np.ones(1), np.array([[0.0], [100], [50], [1000]]))
    trained = Trained(Recipe(), form, np.array([0, 0, 1, 2]), np.zeros((0, 3)))
    own = [1, 2, 3, 5, 8, 13, 21, 24, 40]  # The prototype of class 1 wins the last.
    other = [41, 42, 44, 48, 56, 60, 70]
    values, labels = np.array([*own, *other], float)[:, None], np.repeat([0, 1], [9, 7])
    medians = trained.typical(values, labels)[:, 0]
    assert medians[:3].tolist() == [(5 + 8) / 2, (13 + 21) / 2, (44 + 56) / 2]
    assert np.isnan(medians[3])


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_file_shows_readings_within_the_training_range(path):
    model = load(path)
    readings, columns = typical_readings(model).values, model.record.columns
    assert readings.shape == model.record.places.shape
    assert ((columns.low <= readings) & (readings <= columns.high)).all()
