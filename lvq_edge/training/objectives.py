"""What `optimize` names: how it weighs the rows in training, and how it scores predictions."""

import numpy as np
from numpy.typing import ArrayLike

from lvq_edge.data.rows import Rows
from lvq_edge.training.recipe import Recipe

LEAST_RATIO = 1e-30  # of a weight to the largest; a smaller one would underflow in float32


def weigh(recipe: Recipe, rows: Rows) -> Rows:
    """The rows, weighted so that each class comes up as often as the objective needs it."""
    if recipe.optimize == "accuracy" and not (recipe.class_weights or recipe.error_costs):
        return rows
    totals = np.maximum(np.bincount(rows.y, rows.weights, rows.classes), 1e-30)
    factors = class_weights_for(recipe, totals)
    if recipe.objective.name == "fbeta":  # half way to balance; the FMeasure cost does the rest
        factors = np.sqrt(factors / totals)
    if recipe.error_costs:
        factors = factors * normalised(worst_error_costs(recipe))
    weights = rows.weights * factors[rows.y]
    return rows._replace(weights=weights / weights.mean())


def class_weights_for(recipe: Recipe, totals: np.ndarray) -> np.ndarray:
    """What one row of each class counts for, where the classes have `totals` rows."""
    name, number = recipe.objective
    weights = np.maximum(normalised(recipe.class_weights or [1.0] * len(totals)), LEAST_RATIO)
    if name == "balanced":
        return weights / np.maximum(totals, 1e-30)
    if name in ("sensitivity", "auroc"):
        is_positive, share = counted_classes(recipe, len(totals)) > 0, number or 0.5
        positives, others = (
            max(weights[s] @ totals[s], 1e-30) for s in (is_positive, ~is_positive)
        )
        return weights * np.where(is_positive, share / positives, (1 - share) / others)
    return weights


def normalised(weights: ArrayLike) -> np.ndarray:
    """Scaled so that the largest is from 1 to 2, which keeps sums from overflowing.

    Only their ratios count, and those stay exact, since the factor is a power of two.
    """
    values = np.asarray(weights, np.float64)
    return np.ldexp(values, 1 - np.frexp(values.max())[1])


def counted_classes(recipe: Recipe, classes: int) -> np.ndarray:
    """1 for the positive class, or for all if there is none."""
    return np.ones(classes) if recipe.positive is None else np.eye(classes)[recipe.positive]


def worst_error_costs(recipe: Recipe) -> np.ndarray:
    """The highest error cost of each true class, raised above 0 so that its rows still train."""
    costs = np.array(recipe.error_costs)
    return np.maximum(costs.max(axis=1), 1e-3 * costs.max() or costs.max())


def confusion_of(
    truth: np.ndarray, answers: np.ndarray, classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """True class x answer. A last column counts the rows that got no answer."""
    cells = truth.astype(np.int64) * (classes + 1) + np.where(answers < 0, classes, answers)
    return np.bincount(cells, weights, classes * (classes + 1)).reshape(classes, -1).astype(float)


def accuracy(confusion: np.ndarray) -> float:
    return float(np.trace(confusion) / confusion.sum())


def recalls(confusion: np.ndarray) -> np.ndarray:
    """NaN for a class without rows."""
    with np.errstate(invalid="ignore"):
        return np.diag(confusion) / confusion.sum(axis=1)


def precisions(confusion: np.ndarray) -> np.ndarray:
    """NaN for a class that was never the answer."""
    with np.errstate(invalid="ignore"):
        return np.diag(confusion) / confusion.sum(axis=0)[:-1]


def balanced_accuracy(confusion: np.ndarray) -> float:
    return float(np.nanmean(recalls(confusion)))


def f_measure(confusion: np.ndarray, beta: float, counted: np.ndarray) -> float:
    """The mean over the counted classes that occur, as rows or as answers."""
    sizes = beta**2 * confusion.sum(axis=1) + confusion.sum(axis=0)[: len(confusion)]
    occurs = (sizes > 0) & (counted > 0)
    scores = (1 + beta**2) * np.diag(confusion)[occurs] / sizes[occurs]
    return float(scores.mean()) if occurs.any() else 1.0


def score(recipe: Recipe, confusion: np.ndarray) -> float:
    """The recipe's objective, from 0 to 1; higher is better. `score_name` says what it is."""
    name, number = recipe.objective
    counted = counted_classes(recipe, len(confusion))
    weighted = confusion * class_weights_for(recipe, confusion.sum(axis=1))[:, None]
    if name == "fbeta":
        return f_measure(weighted, number, counted)
    if name in ("sensitivity", "auroc"):
        return float(weighted[:, :-1][counted == counted[:, None]].sum() / weighted.sum())
    if recipe.error_costs:
        costs = normalised(np.column_stack([recipe.error_costs, worst_error_costs(recipe)]))
        return float(1 - np.sum(weighted * costs) / (weighted.sum(axis=1) @ costs[:, -1]))
    return accuracy(weighted)


def score_name(recipe: Recipe) -> str:
    if recipe.reject_cost:
        return "1 - cost"
    if recipe.error_costs:
        return "cost avoided"
    if recipe.objective.name == "auroc":  # answers alone give one point of the curve
        return "sensitivity:0.5"
    return f"weighted {recipe.optimize}" if recipe.class_weights else recipe.optimize
