"""Distillation: on a small table, one model learns from an ensemble of the best candidates.

Few rows cannot tell good candidates apart, and each of them overfits in its own way. Their
ensemble labels many synthetic rows, and a student within the budget trains on those.
"""

from collections.abc import Sequence
from typing import NamedTuple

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
from lvq_edge.search.trials import Trials
from lvq_edge.training.parallel import in_parallel
from lvq_edge.training.trained import Trained
from lvq_edge.training.trainer import train

TEACHERS = 7
KERNEL_RIDGE_WEIGHT = 2  # times that of all other teachers together
WORK_SHARE = 0.25  # of the search's budget
STUDENT_PER_CLASS = 8  # prototypes at least, as far as they fit
STUDENT = {"cost": "soft", "slope": 20.0, "noise": 0.0, "sampling": "uniform", "steps": 900}
SYNTHETIC_ROWS, NEIGHBOURS = 36_000, 20
REACH = 0.6  # of the step between two neighbours
MIXED_SHARE = 0.3  # of the synthetic rows also move up to half way to any other, as in mixup


class Distillation(NamedTuple):
    teachers: list[Candidate]
    student: Candidate


def plan_distillation(
    trials: Trials, space: Space, examples: TrainingSet, shapes: list[Candidate]
) -> Distillation | None:
    """None where the user has fixed the model, a small one is wanted, or it is too much work."""
    (rows, features), classes = examples.rows.x.shape, len(examples.classes)
    is_open = space.may_distil and space.fixed.keys() <= {"seed"} and not trials.prefers_small
    needed = kernel_ridge_work(len(trials.dataset.labels), features, SYNTHETIC_ROWS)
    if not is_open or needed > WORK_SHARE * work_budget(rows):
        return None
    leaders = [trials.candidates[index] for index in trials.leaders()]
    best = leaders[0]
    larger = [
        shape._replace(recipe=replace(best.recipe, total=shape.size))
        for shape in shapes
        if (shape.metric, shape.recipe.rank, shape.bits)
        == (best.metric, best.recipe.rank, best.bits)
        and best.size < shape.size <= STUDENT_PER_CLASS * classes
        and not shape.shortlist
    ]
    student = max([best, *larger], key=lambda candidate: candidate.size)
    return Distillation(most_diverse(leaders, classes, 1, TEACHERS), student)


def distil(
    plan: Distillation, examples: TrainingSet, dataset: Dataset, split: Split
) -> tuple[Candidate, TrainingSet]:
    """The student as it is to be trained, and its rows: the real ones and the synthetic ones."""
    rows, student = examples.rows, plan.student
    recipes = [
        replace(recipe, steps=2 * (recipe.steps or 1), seed=recipe.seed ^ (place << 24))
        for place, recipe in enumerate(teacher.recipe for teacher in plan.teachers)
    ]
    teachers = in_parallel(train, [(rows, recipe) for recipe in recipes], locally=True)
    ridge = fit_kernel_ridge(dataset.values, dataset.labels, split.numbers, teachers)
    synthetic = synthetic_rows(rows, np.random.default_rng(student.recipe.seed))
    votes = probabilities(teachers, synthetic, rows.classes)
    votes += KERNEL_RIDGE_WEIGHT * ridge.probabilities(synthetic)
    labelled = distinct_rows(
        np.vstack([rows.x, synthetic]),
        np.concatenate([rows.y, votes.argmax(axis=1)]),
        np.concatenate([rows.weights, np.ones(len(synthetic))]),
        rows.classes,
    )
    student = student._replace(recipe=replace(student.recipe, **STUDENT))
    return student, examples._replace(rows=labelled)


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


def probabilities(teachers: Sequence[Trained], raw: np.ndarray, classes: int) -> np.ndarray:
    """Rows x classes: the mean of each teacher's softmax over -slope d / (d1 + d2)."""
    total = np.zeros((len(raw), classes))
    for teacher in teachers:
        distances = teacher.class_distances(raw, classes)
        scale = np.partition(distances, 1, axis=1)[:, :2].sum(axis=1, keepdims=True) + 1e-300
        total += softmax(-teacher.recipe.slope * distances / scale, axis=1)
    return total / len(teachers)
