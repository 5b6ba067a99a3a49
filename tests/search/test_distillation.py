"""Within a budget, the model learns the vote of the best candidates and a kernel smoother."""

import numpy as np
import pytest
from lvq_edge.training.imitation import voted_rows
from tables import write_table

from lvq_edge import load
from lvq_edge.data.rows import distinct_rows
from lvq_edge.search.kernel_ridge import RIDGES, fit_kernel_ridge, held_out_losses, matern
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trainer import train


def ring(rows, seed):
    """A round border in the first two of four columns."""
    x = np.random.default_rng(seed).normal(size=(rows, 4)).astype(np.float32)
    return x, (np.hypot(x[:, 0], x[:, 1]) > 1.2).astype(np.int32)


def test_the_shortcut_equals_leaving_each_fold_out():
    z, y = ring(60, 0)
    z, targets, folds = z.astype(float), np.eye(2)[y] - 0.5, np.arange(60) % 3

    def loss(ridge, out):
        weights = np.linalg.solve(matern(z[~out], z[~out]) + ridge * np.eye(40), targets[~out])
        return np.sum((matern(z[out], z[~out]) @ weights - targets[out]) ** 2)

    expected = [sum(loss(ridge, folds == fold) for fold in range(3)) for ridge in RIDGES]
    assert held_out_losses(z, targets, folds) == pytest.approx(expected)


def test_the_smoother_finds_a_border_that_its_voter_cannot_and_bears_a_wild_value():
    (x, y), (new, truth) = ring(300, 0), ring(2000, 1)
    x[0, 3] = 1e30
    voter = train(distinct_rows(x, y, None, 2), Recipe(per_class=1, metric="none"))
    beliefs = fit_kernel_ridge(x, y, np.arange(300) % 5, [voter]).beliefs(new)
    assert np.mean(beliefs.argmax(axis=1) == truth) > 0.88 > np.mean(voter.predict(new) == truth)


def test_made_up_rows_follow_the_vote_and_real_ones_keep_their_label():
    rows = distinct_rows(*ring(100, 0), None, 2)
    lessons = voted_rows(rows, lambda raw: np.tile([0.0, 1.0], (len(raw), 1)), 500, seed=0)
    assert len(lessons.y) > 550
    assert sorted(lessons.x[lessons.y == 0].tolist()) == sorted(rows.x[rows.y == 0].tolist())


def test_the_model_that_learned_the_vote_keeps_its_budget_and_a_rare_class(cli):
    def table(rows, seed):
        x, y = ring(rows, seed)
        x[::50, 2] += 8
        y[::50] = 2
        return x, y

    said = cli("train", write_table("data.csv", *table(400, 0)), "--flash", 600).stdout
    assert "learned their vote" in " ".join(said.split())
    new, truth = table(3000, 1)
    right = load().predict(new) == truth.astype(str)
    assert right.mean() > 0.93 and right[truth == 2].mean() > 0.9
    assert int(said.partition("at most ")[2].split()[0]) <= 600
