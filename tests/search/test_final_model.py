"""The model that is saved must be as good as the trial that won."""

import numpy as np
from lvq_edge.search.candidates import Candidate, Material, final_build
from tables import blobs

from lvq_edge.data.rows import Rows
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.quantize.fine_tuning import choose_shortlist, stretch_hits
from lvq_edge.search import candidates
from lvq_edge.training.recipe import Recipe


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
        assert (stretch_hits(distances, is_own, length) == expected).all()


def test_long_runs_that_go_wrong_give_way_to_one_like_the_trial(monkeypatch):
    x, y = blobs()
    material = Material.of(x.astype(np.float32), y, None, list("abcd"), list("ABC"))
    muddled = material._replace(rows=material.rows._replace(y=np.roll(material.rows.y, 1)))
    build, winner = candidates.build, Candidate(Recipe(steps=100), 9, 0, 0)
    monkeypatch.setattr(
        candidates, "build", lambda c, sound: build(c, muddled if c.recipe.steps > 100 else sound)
    )
    assert np.mean(final_build(winner, material)[0].predict(x) == y) < 0.9
    assert np.mean(final_build(winner, material, expected=0.95)[0].predict(x) == y) == 1
