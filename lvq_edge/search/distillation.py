"""Distillation: on a small table, the model learns from teachers that generalise better.

The teachers are an ensemble of good candidates, and kernel ridge regression. They label many
synthetic rows, and a student of the winner's shape trains on those and on the real ones.
"""

import numpy as np
from msgspec.structs import replace
from scipy.special import softmax

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.rows import Rows, distinct_rows, squared_distances, standard_frame
from lvq_edge.data.splitting import Split
from lvq_edge.fixed.arithmetic import blocks
from lvq_edge.quantize.candidate import Candidate, TrainingSet
from lvq_edge.search.kernel_ridge import fit_kernel_ridge, kernel_ridge_work
from lvq_edge.search.space import Space, work_budget
from lvq_edge.search.surrogate import most_diverse
from lvq_edge.training.parallel import in_parallel
from lvq_edge.training.trained import Trained
from lvq_edge.training.trainer import train

TEACHERS = 7
KERNEL_RIDGE_WEIGHT = 2  # times that of the whole ensemble
WORK_SHARE = 0.25  # of the search's budget
STUDENT = {"cost": "soft", "slope": 20.0, "noise": 0.0, "sampling": "uniform", "steps": 900}
SYNTHETIC_ROWS, NEIGHBOURS = 36_000, 20
REACH = 0.6  # of the step between two neighbours
DISTILLED_NOTE = "The model also trained on rows that an ensemble labelled (distillation)."
MIXED_SHARE = 0.3  # of the synthetic rows also move up to half way to any other, as in mixup


def can_distil(space: Space, examples: TrainingSet, rows: int) -> bool:
    """Not where the user has fixed the model or wants a small one, or where it is too much work."""
    is_open = space.may_distil and space.fixed.keys() <= {"seed"} and space.budget.is_given
    needed = kernel_ridge_work(rows, len(examples.features), SYNTHETIC_ROWS)
    return is_open and needed <= WORK_SHARE * work_budget(len(examples.rows.y))


def distil(
    ranked: list[Candidate], examples: TrainingSet, dataset: Dataset, split: Split
) -> tuple[Candidate, TrainingSet]:
    """The student and its rows, real and synthetic. `ranked` are the trials, the winner first."""
    rows, winner, recipe = examples.rows, ranked[0], ranked[0].recipe
    # Similar teachers would make the same errors.
    diverse = most_diverse(ranked[: (len(ranked) + 1) // 2], rows.classes, 1, TEACHERS)
    recipes = [
        replace(each.recipe, steps=2 * (each.recipe.steps or 1), seed=recipe.seed ^ (place << 24))
        for place, each in enumerate(diverse)
    ]
    teachers = in_parallel(train, [(rows, each) for each in recipes], locally=True)
    ridge = fit_kernel_ridge(dataset.values, dataset.labels, split.numbers, teachers)
    synthetic = synthetic_rows(rows, np.random.default_rng(recipe.seed))
    votes = np.mean([probabilities(each, synthetic, rows.classes) for each in teachers], axis=0)
    votes += KERNEL_RIDGE_WEIGHT * ridge.probabilities(synthetic)
    labelled = distinct_rows(
        np.vstack([rows.x, synthetic]),
        np.concatenate([rows.y, votes.argmax(axis=1)]),
        np.concatenate([rows.weights, np.ones(len(synthetic))]),
        rows.classes,
    )
    return winner._replace(recipe=replace(recipe, **STUDENT)), examples._replace(rows=labelled)


def synthetic_rows(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """Real rows, each moved along the difference between two of its neighbours."""
    near, count = neighbours(rows.x), SYNTHETIC_ROWS
    origins = rng.choice(len(rows.y), count, p=rows.weights / rows.weights.sum())
    first, second = rows.x[near[origins, rng.integers(near.shape[1], size=(2, count))]]
    made = rows.x[origins] + REACH * (first.astype(np.float64) - second)
    shares = (rng.random((count, 1)) < MIXED_SHARE) * rng.random((count, 1)) / 2
    made += shares * (rows.x[rng.permutation(origins)] - made)
    limit = np.finfo(np.float32).max
    return np.clip(made, -limit, limit).astype(rows.x.dtype)


def neighbours(values: np.ndarray) -> np.ndarray:
    """For each row, the indices of the rows nearest to it."""
    x, count = standard_frame(values).apply(values), min(NEIGHBOURS, len(values) - 1)
    nearest = [
        np.sort(np.argpartition(squared_distances(block, x), count, axis=1)[:, : count + 1])
        for block in blocks(x, len(x))
    ]
    return np.concatenate(nearest)


def probabilities(teacher: Trained, raw: np.ndarray, classes: int) -> np.ndarray:
    """Rows x classes: a softmax over -slope d / (d1 + d2)."""
    distances = teacher.class_distances(raw, classes)
    scale = np.partition(distances, 1, axis=1)[:, :2].sum(axis=1, keepdims=True) + 1e-300
    return softmax(-teacher.recipe.slope * distances / scale, axis=1)
