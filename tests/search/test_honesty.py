import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from tables import blobs, chequers, write_table

from lvq_edge import load
from lvq_edge.data.near_copies import first_near_copies
from lvq_edge.training.objectives import accuracy


def reported(cli, x, y, *flags):
    cli("train", write_table("data.csv", x, y), *flags)
    return accuracy(load().record.held_out.integer)


def test_near_copies_in_neighbouring_rows_do_not_inflate_the_figure(cli):
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(100, 6)), 20, axis=0) + rng.normal(0, 0.01, (2000, 6))
    y = np.repeat(np.arange(100) % 2, 20)
    assert reported(cli, x, y, "--prototypes=50") < 0.65

    shuffled = rng.permutation(len(y))
    assert reported(cli, x[shuffled], y[shuffled], "--prototypes=50") < 0.65
    assert "near-copies kept together, in 100 sets" in load().record.held_out.method


def overlapping_windows(rng, recordings=40):
    """Each recording has a level of its own, which says nothing of its class."""
    signals = rng.normal(size=(recordings, 6, 1)) + rng.normal(size=(recordings, 6, 512))
    windows = sliding_window_view(signals, 64, axis=2)[:, :, ::32]
    x = np.concatenate([f(windows, axis=3) for f in (np.mean, np.min, np.max)], axis=1)
    return np.hstack(x).T, np.repeat(np.arange(recordings) % 2, windows.shape[2])


def test_shuffled_features_of_overlapping_windows_do_not_inflate_the_figure(cli):
    rng = np.random.default_rng(0)
    x, y = overlapping_windows(rng, 120)
    shuffled = rng.permutation(len(y))
    assert reported(cli, x[shuffled], y[shuffled], "--prototypes=60", "--model=glvq") < 0.7


@pytest.mark.parametrize("table", [blobs(600, 2), blobs(600, 12, spread=0.02), chequers()])
def test_independent_rows_are_no_near_copies(table):
    assert np.array_equal(first_near_copies(*table), np.arange(len(table[1])))


def test_the_example_table_has_no_near_copies(segment):
    x, first = np.unique(segment[0], axis=0, return_index=True)
    order = np.argsort(first)
    assert len(set(first_near_copies(x[order], segment[1][first[order]]))) == len(x)


def test_the_figure_is_not_the_best_score_of_the_search(cli):
    """On noise, chance is the truth. One table's figure is 3.5 points off by luck, so use six."""
    figures, best_scores = [], []
    for seed in range(6):
        x = np.random.default_rng(seed).normal(size=(200, 8))
        figures.append(reported(cli, x, np.arange(200) % 2))
        best_scores.append(max(tried.score for tried in load().record.tried))
    assert np.mean(figures) < np.mean(best_scores) - 0.015
    assert np.mean(figures) < 0.535
