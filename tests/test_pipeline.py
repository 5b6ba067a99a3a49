"""`lvq_edge.train` runs the same pipeline as the command, from the same options."""

import numpy as np
import polars as pl
import pytest
from signals import CLASSES, recording
from tables import blobs, write_table

import lvq_edge
from lvq_edge import LvqError, load
from lvq_edge.config import TrainConfig, flags
from lvq_edge.export.footprint import estimate
from lvq_edge.export.header import model_hash


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (
            "--flash 0.3k --cycles 400 --seed 3",
            {"flash": "0.3k", "cycles": 400, "seed": np.int64(3)},
        ),
        (
            "--model glvq --prototypes 2 --conformal 0.1",
            {"model": "glvq", "prototypes": 2, "conformal": 0.1},
        ),
        (
            "--prototypes 1 --class-weight 1=3 --error-cost 0:2=5",
            {"prototypes": 1, "class_weight": {1: 3}, "error_cost": {(0, 2): 5}},
        ),
    ],
)
def test_python_and_the_command_train_the_same_model(cli, words, options):
    x, y = blobs(spread=1.5)
    cli("train", write_table("data.csv", x, y), *words.split())
    frame = pl.DataFrame(x, schema=[f"f{j}" for j in range(x.shape[1])])
    model, saved = lvq_edge.train(frame, y, **options), load()
    assert model_hash(model.fixed) == model_hash(saved.fixed)
    assert np.array_equal(model.record.held_out.integer, saved.record.held_out.integer)
    assert estimate(model.fixed, "cortex-m4").flash <= (model.record.flash_budget or 4096)
    model.export("model.h")


def test_groups_stay_on_one_side():
    rng, people = np.random.default_rng(0), np.tile(np.arange(40), 10)
    x, y = rng.normal(size=(40, 8))[people] + rng.normal(0, 0.4, (400, 8)), people % 2
    options = {"model": "glvq", "prototypes": 20}
    plain, grouped = (lvq_edge.train(x, y, g, **options).record.held_out for g in (None, people))
    assert "whole groups" in grouped.method
    assert np.trace(grouped.integer) < 0.75 * 400 < 0.9 * 400 < np.trace(plain.integer)


def test_samples_give_a_model_of_windows():
    samples, labels = np.vstack([recording(c, 400) for c in CLASSES]), np.repeat(list(CLASSES), 400)
    model = lvq_edge.train(samples, labels, window=32, rate=50, features=["step"], prototypes=1)
    assert (model.fixed.windows.hop, model.fixed.windows.sample_rate) == (16, 50)
    for label in CLASSES:
        assert set(model.predict(recording(label, 200, 7))) == {label}


def test_a_row_with_nan_is_left_out_with_a_warning():
    x, y = blobs()
    x[7, 1] = np.nan
    with pytest.warns(UserWarning, match="Left out 1 of the rows"):
        model = lvq_edge.train(x, y, prototypes=1)
    assert model.record.held_out.integer.sum() == len(y) - 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"flash": "big"}, "such as 3000 or 4k"),
        ({"flush": 1}, "no option 'flush'"),
        ({"rank": 2.5}, "rank"),
        ({"rank": 0}, "--rank must be"),
        ({"target": "z80"}, "choose from cortex-m"),
        ({"hop": 4}, "need --window"),
        ({"window": 8, "rate": -1}, "sample rate"),
        ({"conformal": 2}, "below 1"),
        ({"class_weight": {"9": 2}}, "no class '9'"),
        ({"class_weight": {"1": "much"}}, "class_weight"),
        ({"groups": [1, 2]}, "one value for each row"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(LvqError, match=cause):
        lvq_edge.train(*blobs(), **options)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([1, 2], [0, 1], "rows x features"),
        ([["a"], ["b"]], [0, 1], "numbers only"),
        ([[1], [np.inf]], [0, 1], "infinity"),
        ([[1], [2]], [0, 0], "two or more classes"),
        ([[1], [2], [3]], [0, 1, np.nan], "missing value"),
    ],
)
def test_bad_data_is_named(x, y, cause):
    with pytest.raises(LvqError, match=cause):
        lvq_edge.train(x, y)


def test_typing_a_default_changes_nothing():
    typed = TrainConfig(optimize="accuracy", distance="euclidean", start="k-means", border=0.0)
    assert typed.hyperparameters() == TrainConfig().hyperparameters() == {"seed": 0}


def test_the_help_lists_every_option_under_its_purpose(cli):
    sections = {
        part.partition(":\n")[0]: part for part in cli("train", "--help").stdout.split("\n\n")
    }
    for name, about in flags().items():
        assert f"  --{name.replace('_', '-')} " in sections[about.group]
    assert "--label COL" in sections["Data"]
