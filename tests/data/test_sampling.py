"""The subsamplers."""

import subprocess
import sys

import numpy as np
import pytest

from lvq_edge.data.sampling import Reservoir, stratified

LABELS = np.random.default_rng(0).choice(3, 9000, p=[0.8, 0.195, 0.005])


def test_stratified_keeps_a_rare_class_whole():
    rows, weights = stratified(LABELS, 300)
    assert 230 <= len(rows) <= 300
    assert (LABELS[rows] == 2).sum() == (LABELS == 2).sum()
    assert np.bincount(LABELS[rows], weights) == pytest.approx(np.bincount(LABELS), rel=0.02)


@pytest.mark.parametrize("pieces", [1, 7, 200])
def test_a_reservoir_can_be_read_at_any_time_and_keeps_parallel_rows(pieces):
    reservoir = Reservoir(3, 300)
    for rows in np.array_split(np.arange(9000), pieces):
        reservoir.add(LABELS[rows], rows, np.ones((1, 2, 4)) * rows[:, None, None])
        labels, kept, windows = reservoir.arrays()
        assert len(kept) <= 300
    assert len(kept) >= 298
    assert (np.diff(kept) > 0).all()
    assert (labels == LABELS[kept]).all()
    assert (windows == kept[:, None, None]).all()
    assert (labels == 2).sum() == (LABELS == 2).sum()
    assert abs(kept.mean() - 4500) < 500
    assert np.bincount(labels, reservoir.weights(labels)) == pytest.approx(np.bincount(LABELS))


def test_a_reservoir_keeps_whole_blocks_however_the_rows_arrive():
    reservoir = Reservoir(1, 1000, block=50)
    for rows in np.array_split(np.arange(9000), 37):
        reservoir.add(np.zeros_like(rows), rows)
    assert np.unique(reservoir.arrays()[1] // 50, return_counts=True)[1].tolist() == [50] * 20


def test_sampling_needs_neither_polars_nor_numba():
    code = "import sys, lvq_edge.data.sampling; assert not {'polars', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
