"""Within a budget, the model learns from the best candidates and from kernel ridge regression."""

import numpy as np
import pytest
from tables import write_table

from lvq_edge import load
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.rows import distinct_rows
from lvq_edge.data.splitting import split
from lvq_edge.quantize.candidate import Candidate, TrainingSet
from lvq_edge.search.distillation import distil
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


def test_kernel_ridge_finds_a_border_that_its_teacher_cannot_and_bears_a_wild_value():
    (x, y), (new, truth) = ring(300, 0), ring(2000, 1)
    x[0, 3] = 1e30
    teacher = train(distinct_rows(x, y, None, 2), Recipe(per_class=1, metric="none"))
    shares = fit_kernel_ridge(x, y, np.arange(300) % 5, [teacher]).probabilities(new)
    assert np.mean(shares.argmax(axis=1) == truth) > 0.88 > np.mean(teacher.predict(new) == truth)


def test_synthetic_rows_follow_the_teachers_and_real_ones_keep_their_label():
    x, y = ring(300, 0)
    y[:5] = 1 - y[:5]
    dataset, best = Dataset.of(x, y, ["in", "out"]), Candidate(Recipe(steps=300), 6)
    rows = distil([best], TrainingSet.of(dataset), dataset, split(dataset))[1].rows
    assert len(rows.y) > 30_000
    assert np.mean((np.hypot(rows.x[:, 0], rows.x[:, 1]) > 1.2) == rows.y) > 0.88
    labels = dict(zip(map(bytes, rows.x), rows.y, strict=True))
    assert np.mean([labels[bytes(row)] for row in x] == y) > 0.98


def test_a_distilled_model_keeps_its_budget_and_a_rare_class(cli):
    def table(rows, seed):
        x, y = ring(rows, seed)
        x[::50, 2] += 8
        y[::50] = 2
        return x, y

    said = cli("train", write_table("data.csv", *table(400, 0)), "--flash", 600).stdout
    assert "distillation" in " ".join(said.split())
    new, truth = table(3000, 1)
    right = load().predict(new) == truth.astype(str)
    assert right.mean() > 0.93 and right[truth == 2].mean() > 0.9
    assert int(said.partition("at most ")[2].split()[0]) <= 600
