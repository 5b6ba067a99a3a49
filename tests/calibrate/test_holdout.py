"""Near-copies and drift must not break a promise."""

import json
from dataclasses import replace

import numpy as np
import pytest
from tables import blobs, write_table

from lvq_edge import LvqError, load
from lvq_edge.calibrate.holdout import hold_out
from lvq_edge.calibrate.scores import Scores, conformal_quantile, evidence, non_overlapping
from lvq_edge.data.dataset import Dataset
from lvq_edge.saved.calibration import Targets


def dataset_of(labels, groups=None, values=None):
    values = np.arange(len(labels))[:, None] if values is None else values
    zeros, classes = np.zeros(len(labels), np.int32), list(map(str, range(labels.max() + 1)))
    return Dataset(["a"], classes, np.float32(values), labels, zeros, zeros, groups, None, None, [])


def test_groups_stay_whole():
    groups = np.arange(900) % 9
    fold, _ = hold_out(dataset_of(np.arange(900) % 2, groups), Targets(conformal=0.1))
    assert 2 <= len(set(groups[fold.test])) <= 3
    assert not set(groups[fold.test]) & set(groups[fold.train])


def test_equal_rows_stay_together():
    values = np.tile(np.arange(400), 2)[:, None]
    fold, _ = hold_out(dataset_of(values[:, 0] % 2, values=values), Targets(conformal=0.1))
    assert not set(values[fold.test, 0]) & set(values[fold.train, 0])


@pytest.mark.parametrize("rare", [1, 2, 3])
def test_a_rare_class_still_trains(rare):
    labels = np.append(np.arange(300) % 2, [2] * rare)
    fold, _ = hold_out(dataset_of(labels), Targets(conformal=0.1))
    assert 2 in labels[fold.train]


def test_the_folds_are_believed_only_when_they_clearly_fare_worse():
    own = Scores(np.linspace(0, 1, 200), np.ones(200), np.ones(200, bool))
    for shift, rows in ((0.02, 200), (0.2, 1000)):
        folds = Scores(np.linspace(shift, 1 + shift, 1000), np.ones(1000), np.ones(1000, bool))
        assert len(evidence([own, folds], 0.1).values) == rows


def test_windows_count_only_where_they_share_no_sample():
    runs = np.array([0, 0, 0, 0, 1, 1, 2])
    assert np.flatnonzero(non_overlapping(runs, 2)).tolist() == [0, 3, 4, 6]
    assert non_overlapping(runs, 0).all()


def test_overlapping_copies_of_a_score_add_no_evidence():
    copies = Scores(np.repeat(np.arange(19), 10), np.ones(190), non_overlapping(np.zeros(190), 9))
    assert (conformal_quantile(copies, 0.09), conformal_quantile(copies, 0.1)) == (18, 17)
    assert copies.supports(0.05) and not copies.supports(0.04)


@pytest.mark.parametrize("overlap", [0, 1, 15])
def test_two_recordings_are_cut_in_time_to_leave_most_windows_for_training(overlap):
    labels = np.repeat([0, 1, 0, 1], [1800, 1800, 1200, 1200])
    files, runs = np.repeat([0, 1], [3600, 2400]), np.cumsum(np.diff(labels, prepend=0) != 0)
    dataset = replace(dataset_of(labels), files=files, runs=runs, is_windowed=True, overlap=overlap)
    fold, _ = hold_out(dataset, Targets(false_positive_rate=0.02, positive="1"))
    assert len(fold.test) <= 2000
    assert len(fold.train) >= 3700
    gaps = np.abs(fold.train[:, None] - fold.test)[runs[fold.train, None] == runs[fold.test]]
    assert gaps.min() == overlap + 1


def test_the_larger_of_two_groups_is_not_held_out():
    dataset = dataset_of(np.arange(1000) % 2, np.repeat([0, 1], [600, 400]))
    with pytest.raises(LvqError, match="needs 499 held-out rows, and there are 400"):
        hold_out(dataset, Targets(conformal=0.002))


def test_a_promise_is_refused_where_only_overlap_makes_the_windows_enough(cli):
    rng, labels = np.random.default_rng(0), np.repeat(["a", "b"], 1215)
    samples = rng.normal(0, np.where(labels == "a", 1, 2)[:, None], (2430, 2)).round(3)
    train = "train", write_table("log.csv", samples, labels), "--window", 16, "--hop", 1
    train += "--prototypes", 1, "--features", "deviation"
    said = cli(*train, "--false-positive-rate", 0.01, "--positive", "b", fails=True).stderr
    assert "needs 99 held-out windows of the other classes that do not overlap" in said
    assert "there are 25 among 400" in said

    cli(*train)
    with pytest.raises(LvqError, match="there are 75 among 1,200"):
        load().calibrated(samples, labels, false_positive_rate=0.01, positive="b")


def test_coverage_holds_for_new_drives(cli):
    """Each drive is one point a class, logged 40 times over with a trace of noise."""

    def drives(name, count, seed):
        x, y = (np.repeat(column, 40, axis=0) for column in blobs(count, spread=2.5, seed=seed))
        return write_table(name, x + np.random.default_rng(seed).normal(0, 0.01, x.shape), y)

    new, shares = drives("new.csv", 600, 99), []
    for seed in range(4):
        cli("train", drives("log.csv", 90, seed), "--prototypes", 15, "--conformal", 0.1)
        shares.append(json.loads(cli("evaluate", new, "--json").stdout)["coverage"])
    assert np.mean(shares) > 0.86
