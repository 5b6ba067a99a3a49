"""From the names in a recipe to the parts of the loop."""

import math
from typing import Any

import numpy as np

from lvq_edge.data.rows import Rows
from lvq_edge.training.costs.kohonen import WindowRule, WinnerRule
from lvq_edge.training.costs.probabilistic import Gaussian, Soft
from lvq_edge.training.costs.rejecting import Rejecting
from lvq_edge.training.costs.relative import Harmonic, Identity, NeuralGas, Relative
from lvq_edge.training.costs.weighted import CostSensitive, FMeasure, Pairwise
from lvq_edge.training.distances.combination import combination
from lvq_edge.training.distances.divergence import KullbackLeibler
from lvq_edge.training.distances.euclidean import Complex, Diagonal, Matrix
from lvq_edge.training.distances.local import LocalDiagonal, LocalMatrix
from lvq_edge.training.distances.minkowski import Minkowski
from lvq_edge.training.distances.relational import Precomputed
from lvq_edge.training.distances.similarity import Angular, GaussianKernel, UnitLength
from lvq_edge.training.distances.sobolev import Sobolev
from lvq_edge.training.distances.subspace import Subspace
from lvq_edge.training.objectives import counted_classes, worst_error_costs
from lvq_edge.training.parts import Cost, Distance, Penalty, Sampler
from lvq_edge.training.penalties import NoPenalty, Penalties
from lvq_edge.training.recipe import KOHONEN, Named, Recipe
from lvq_edge.training.samplers import Active, Proportional

FIRST_SLOPE = 2.0
WINNER_RATE = 0.4  # the rate of LVQ1 and OLVQ1, as a share of the recipe's
WINDOW_RATE = 0.1  # likewise for LVQ2.1 and LVQ3
LVQ3_EPSILON = 0.2
MARGIN_THRESHOLD = 1.5  # in mean distances; the paper's value of 2 leaves out too few rows
LAST_POWER = 3.0  # of the probabilistic sampler
MANY_ROWS = 10_000  # from here on, the default sampler leaves out safe rows


def distance_for(recipe: Recipe, rows: Rows) -> Distance:
    if not recipe.is_combined:
        return term_for(recipe, recipe.terms[0], rows.x, rows.classes)
    everything = [range(rows.x.shape[1])] * len(recipe.terms)
    groups = [np.array(group) for group in recipe.groups or everything]
    terms = zip(recipe.terms, groups, strict=True)
    parts = [term_for(recipe, term, rows.x[:, group], rows.classes) for term, group in terms]
    return combination(parts, groups, rows)


def term_for(recipe: Recipe, term: Named, values: np.ndarray, classes: int) -> Any:
    width, learns = values.shape[1], recipe.metric != "none"
    rank = rank_for(recipe, width)
    mapping = Matrix(rank) if rank else Diagonal(learns)
    tangents = int(recipe.tangents)
    if 2 * tangents > (rank or width):  # subspaces that large would cross each other
        tangents = ((rank or width) - 1) // 2
    squared = Subspace(mapping, tangents) if tangents else mapping
    match term.name:
        case "euclidean" if recipe.local:
            maps = recipe.local == "prototype", np.arange(classes)
            return LocalMatrix(rank, *maps) if rank else LocalDiagonal(*maps)
        case "lp":
            return Minkowski(mapping, term.number)
        case "kl":
            return KullbackLeibler(learns)
        case "pearson" | "cauchy-schwarz" if learns or tangents:
            return UnitLength(squared, term.name == "pearson")
        case "pearson" | "cauchy-schwarz":
            return Angular.around(values, term.name == "pearson")
        case "rbf":
            return GaussianKernel(squared, term.number * math.sqrt(rank or width))
        case "sobolev":
            return Sobolev.over(width, learns, term.number)
        case "complex":
            return Complex(mapping, min(rank, width // 2))
        case "precomputed":
            return Precomputed()
    return squared


def rank_for(recipe: Recipe, width: int) -> int:
    """The rows of Omega, or 0 where the metric is no matrix."""
    return min(int(recipe.rank or width), width) if recipe.has_rank else 0


def cost_for(recipe: Recipe, rows: Rows, prototypes: int, start: float, end: float) -> Cost:
    """The cost for the part of the slope's annealing from `start` to `end`, within 0 to 1."""
    is_bounded = recipe.cost in ("relative", "snpc")
    first = min(safe_slope(rows) if is_bounded else FIRST_SLOPE, recipe.slope)
    low, high = (float(first + (recipe.slope - first) * share) for share in (start, end))
    cost = row_cost_for(recipe, prototypes, low, high)
    if recipe.objective.name == "auroc":
        return Pairwise(cost, int(recipe.positive or 0), low, high)
    if recipe.objective.name == "fbeta":
        # `weigh` draws each class by the square root of its weight, so one drawn row stands for
        # that square root again.
        row_weights = np.bincount(rows.y, rows.weights, rows.classes) / rows.weights.sum()
        confusion = row_weights[:, None] ** 2 * (np.eye(rows.classes) + 0.2 * row_weights) * 100
        counted = counted_classes(recipe, rows.classes)
        return FMeasure(
            CostSensitive(cost, np.ones_like(confusion)),
            recipe.objective.number,
            counted,
            row_weights,
            confusion,
        )
    return CostSensitive(cost, relative_error_costs(recipe)) if recipe.error_costs else cost


def safe_slope(rows: Rows) -> float:
    """The least slope to start from. Under a gentler sigmoid, the cost is lowest when the
    prototypes of a rare class are driven away, and they never come back.
    """
    totals = np.bincount(rows.y, rows.weights)
    rarest = totals[totals > 1e-6 * totals.max()].min()  # among the classes that are ever drawn
    return max(FIRST_SLOPE, float(totals.max() / rarest) - 1)


def relative_error_costs(recipe: Recipe) -> np.ndarray:
    """Each error cost over the worst of its true class, by which `weigh` has weighted the rows."""
    return np.array(recipe.error_costs) / worst_error_costs(recipe)[:, None]


def row_cost_for(recipe: Recipe, prototypes: int, first_slope: float, slope: float) -> Cost:
    match recipe.cost:
        case "identity":
            return Identity()
        case "soft":
            return Soft(first_slope, slope)
        case "rslvq" | "snpc" | "celvq":
            kind = recipe.cost == "snpc", recipe.cost == "celvq"
            return Gaussian(first_slope, slope, *kind, np.zeros(1))
        case "lvq1" | "olvq1":
            rate = min(WINNER_RATE * recipe.rate, 0.5)
            return WinnerRule(np.full(prototypes, rate), recipe.cost == "olvq1", rate)
        case "lvq21" | "lvq3":
            return WindowRule(WINDOW_RATE * recipe.rate, LVQ3_EPSILON * (recipe.cost == "lvq3"))
    return Relative(first_slope, slope)


def cooperation_for(recipe: Recipe, rows: Rows, prototype_labels: np.ndarray) -> Cost:
    slope = float(min(safe_slope(rows), recipe.slope))
    if recipe.cooperation == "gas":
        return NeuralGas(slope, float(np.bincount(prototype_labels).max() / 2))
    return Harmonic(slope)


def rejecting(recipe: Recipe, cost: Cost, outlier_distance: float) -> Rejecting:
    """Chow's cost contains the relative cost and so replaces it. Any other cost is added to it."""
    costs = float(recipe.reject_cost or 0), float(recipe.outlier_cost or 0)
    inner_weight = float(type(cost) is not Relative)
    return Rejecting.starting_at(outlier_distance, cost, inner_weight, float(recipe.slope), *costs)


def penalty_for(recipe: Recipe, width: int) -> Penalty:
    if not recipe.is_penalised:
        return NoPenalty()
    weights = float(recipe.generative), float(recipe.border), float(recipe.regularization)
    return Penalties(*weights, rank_for(recipe, width), np.zeros(1))


def sampler_for(recipe: Recipe, rows: Rows, prototypes: int) -> Sampler:
    sampling = recipe.sampling or usual_sampling(recipe, len(rows.y))
    if sampling == "uniform":
        return Proportional(rows.weights)
    is_probabilistic = sampling == "probabilistic"
    limit = LAST_POWER if is_probabilistic else MARGIN_THRESHOLD
    return Active(rows.weights, is_probabilistic, limit, np.ones(len(rows.y)), np.zeros(prototypes))


def usual_sampling(recipe: Recipe, rows: int) -> str:
    """Leave out safe rows where there are many, unless the cost has a use for them."""
    needs_all = recipe.cost in ("identity", *KOHONEN) or recipe.objective.name in ("fbeta", "auroc")
    needs_all = needs_all or bool(recipe.generative or recipe.border or recipe.rejects)
    return "uniform" if needs_all or rows < MANY_ROWS else "probabilistic"
