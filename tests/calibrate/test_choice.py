"""Under a reject cost, the search scores a candidate by that cost."""

import json

import numpy as np
import pytest
from tables import blobs, write_table

import lvq_edge
from lvq_edge.calibrate.margins import best_threshold


def test_the_best_threshold_rejects_what_gains():
    margins = np.array([0, 3, 3, 5, 9, 12])
    assert best_threshold(margins, np.array([0.8, -0.2, 0.8, -0.2, -0.2, -0.2])) == 4
    assert best_threshold(margins, np.full(6, -0.2)) == 0


def test_the_score_of_the_search_foretells_the_cost(cli):
    write_table("train.csv", *blobs(1500, spread=2))
    write_table("test.csv", *blobs(3000, spread=2, seed=1))
    cli("train", "train.csv", "--prototypes", 2, "--rank", 2, "--reject-cost", 0.2)
    scored = json.loads(cli("evaluate", "test.csv", "--json").stdout)
    (chosen,) = (tried for tried in lvq_edge.load().record.tried if tried.chosen)
    assert 1 - chosen.score == pytest.approx(scored["cost"], abs=0.015)
    assert chosen.score > scored["accuracy_without_rejecting"] + 0.04
