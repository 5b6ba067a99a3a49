"""Rows on which one model can learn the vote of several."""

from collections.abc import Callable

import numpy as np

from lvq_edge.data.rows import Rows, distinct_rows, squared_distances, standard_frame
from lvq_edge.fixed.arithmetic import blocks
from lvq_edge.training.trained import Trained

NEIGHBOURS = 20
REACH = 0.6  # of the step between two neighbours
WANDERING = 0.3  # share of the rows that also move up to half way to any other, across borders


def voted_rows(
    rows: Rows, votes: Callable[[np.ndarray], np.ndarray], count: int, seed: int
) -> Rows:
    """`rows`, and `count` made-up ones among them, each of the class with the most `votes`."""
    rng, near = np.random.default_rng(seed), neighbours(rows.x)
    origins = rng.choice(len(rows.y), count, p=rows.weights / rows.weights.sum())
    first, second = rows.x[near[origins, rng.integers(near.shape[1], size=(2, count))]]
    limit = np.finfo(np.float32).max
    made = rows.x[origins] + REACH * (first.astype(np.float64) - second)
    shares = (rng.random((count, 1)) < WANDERING) * rng.random((count, 1)) / 2
    made += shares * (rows.x[rng.permutation(origins)] - made)
    made = np.clip(made, -limit, limit).astype(rows.x.dtype)
    return distinct_rows(
        np.vstack([rows.x, made]),
        np.concatenate([rows.y, np.argmax(votes(made), axis=1)]),
        np.concatenate([rows.weights, np.ones(count)]),
        rows.classes,
    )


def neighbours(values: np.ndarray) -> np.ndarray:
    """For each row, the indices of the rows nearest to it."""
    x, count = standard_frame(values).apply(values), min(NEIGHBOURS, len(values) - 1)
    nearest = [
        np.sort(np.argpartition(squared_distances(block, x), count, axis=1)[:, : count + 1])
        for block in blocks(x, len(x))
    ]
    return np.concatenate(nearest)


def beliefs(voter: Trained, raw: np.ndarray, classes: int) -> np.ndarray:
    """Rows x classes: a softmax over -slope d / (d1 + d2)."""
    distances = voter.class_distances(raw, classes)
    least = np.partition(distances, 1, axis=1)[:, :2]
    gaps = (distances - least[:, :1]) / (least.sum(axis=1, keepdims=True) + 1e-300)
    odds = np.exp(-voter.recipe.slope * gaps)
    return odds / odds.sum(axis=1, keepdims=True)
