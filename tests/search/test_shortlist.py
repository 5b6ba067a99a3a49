"""Choosing the shortlist."""

import numpy as np

from lvq_edge.data.rows import Rows
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.quantize.fine_tuning import block_hits, choose_shortlist


def test_a_crowded_slab_keeps_its_smaller_class():
    """All rows lie in one slab, and the four busiest prototypes are of one class."""
    places = np.column_stack([np.arange(6), 20 * np.arange(6)])
    form = Euclidean(LinearMap(np.eye(2, dtype=int), np.zeros(2, int), 0), places)
    labels, winners = np.array([0, 0, 0, 0, 1, 1]), np.repeat(np.arange(6), [30, 30, 30, 30, 9, 9])
    rows = Rows(places[winners].astype(np.int16), labels[winners], np.ones(len(winners)), 2)
    order, shortlist = choose_shortlist(form, labels, rows, 4)
    listed = Euclidean(form.map, places[order], shortlist)
    assert (labels[order][listed.distances(rows.x).argmin(axis=1)] == rows.y).all()


def test_stretch_hits_against_a_plain_loop():
    rng = np.random.default_rng(0)
    distances, is_own = rng.permutation(450).reshape(50, 9), rng.random((50, 9)) < 0.5
    for length in range(1, 9):
        nearest = [at + distances[:, at : at + length].argmin(axis=1) for at in range(10 - length)]
        expected = np.take_along_axis(is_own, np.transpose(nearest), axis=1)
        assert (block_hits(distances, is_own, length) == expected).all()
