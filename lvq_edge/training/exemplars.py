"""Median and relational LVQ, whose prototypes are training rows or mixtures of them."""

from typing import Any

import numpy as np

from lvq_edge.data.rows import Rows, fair_sample, squared_distances
from lvq_edge.errors import require
from lvq_edge.training.assemble import relative_error_costs
from lvq_edge.training.choices import WIDE_SUPPORT
from lvq_edge.training.costs.weighted import LEAST_ERROR_WEIGHT, f_gradient
from lvq_edge.training.distances.relational import Mixtures, Precomputed
from lvq_edge.training.fast_math import sigmoid
from lvq_edge.training.initialisers import ROWS_PER_CENTRE
from lvq_edge.training.jit import kernel
from lvq_edge.training.loop import all_distances
from lvq_edge.training.objectives import confusion_of, counted_classes
from lvq_edge.training.parts import HUGE, TINY, TrainingState
from lvq_edge.training.pruning import survivors
from lvq_edge.training.recipe import Recipe

ITSELF = 1e-3  # a dissimilarity below this share of the mean is that of a row to itself
SUPPORT = 4  # rows in a finished precomputed mixture; each is one more input on the device
MOST_DISTANCES = 1 << 24  # between the prototypes of a class and its rows, to bound the memory

CANDIDATES = 1536  # rows that may become a median prototype; this bounds the distance matrix
TRIALS = 48  # candidates that one sweep tries for each prototype
SWEEPS = 4


def nearest_rows(state: TrainingState, label: int, most: int) -> np.ndarray:
    """For each prototype of a class, the rows that it may be tied to, from the nearest on."""
    x, members = state.rows.x, np.flatnonzero(state.rows.y == label)
    if state.recipe.is_precomputed:
        members = members[x[members].min(axis=1) < ITSELF]
        require(
            len(members),
            "a precomputed matrix holds 0 where a row meets its own column, and no row of one"
            " class does; are these similarities, or features?",
        )
    own = state.prototypes[state.prototype_labels == label]
    members = members[: min(most, MOST_DISTANCES // len(own))]
    distances = squared_distances(own, state.distance.embed(state.metric, x[members]))
    return members[np.argsort(distances, axis=1, kind="stable")]


def tied(distance: Any, metric: np.ndarray, x: np.ndarray, chosen: np.ndarray) -> Any:
    """The distance whose prototype k is a mixture of the rows x[chosen[k]]."""
    if isinstance(distance, Precomputed):
        distinct, places = np.unique(chosen, return_inverse=True)
        columns = x[distinct].argmin(axis=1)[places].reshape(chosen.shape)
        among = x[chosen[:, :, None], columns[:, None]]
        return Precomputed(columns, np.ascontiguousarray(among + among.transpose(0, 2, 1)) / 2)
    points = distance.embed(metric, x[chosen.ravel()]).reshape(*chosen.shape, -1)
    return Mixtures(distance, np.ascontiguousarray(points, x.dtype))


def tie_to_mixtures(state: TrainingState) -> None:
    """Make each prototype a mixture of its nearest rows and of a few that lie farther away."""
    support, chosen = state.recipe.support or WIDE_SUPPORT, []
    if state.recipe.is_precomputed:
        support = max(support, WIDE_SUPPORT)
    for label, count in zip(*np.unique(state.prototype_labels, return_counts=True), strict=True):
        nearest = nearest_rows(state, label, ROWS_PER_CENTRE * count)
        spare = max(nearest.shape[1] - support, 0) + 1
        ranks = np.geomspace(1, spare, support).astype(int) - 1 + np.arange(support)
        chosen.append(nearest[:, ranks % nearest.shape[1]])
    state.distance = tied(state.distance, state.metric, state.rows.x, np.vstack(chosen))
    logs = np.linspace(0, -3, support, dtype=np.float32)
    state.prototypes = np.tile(logs, (len(state.prototype_labels), 1))


def thin_mixtures(state: TrainingState) -> None:
    """Keep only the largest shares of each precomputed mixture."""
    support = state.recipe.support or SUPPORT
    state.distance, state.prototypes = state.distance.thinned(state.prototypes, support)


def search_medians(state: TrainingState) -> None:
    """Move each prototype to the nearest row, and on to rows that cost less."""
    recipe, rows, present = state.recipe, state.rows, np.unique(state.prototype_labels)
    most = max(CANDIDATES // len(present), 2 * np.bincount(state.prototype_labels).max())
    nearest = [nearest_rows(state, label, most) for label in present]
    candidates = np.unique(np.hstack([own[0] for own in nearest]))
    chosen = np.searchsorted(candidates, np.hstack([own[:, 0] for own in nearest]))
    # Every candidate is made a prototype to get its distances. Only the chosen ones are kept.
    state.distance = tied(state.distance, state.metric, rows.x, candidates[:, None])
    state.prototypes = np.zeros((len(candidates), 1), np.float32)
    state.prototype_labels = labels = rows.y[candidates]
    evaluation = fair_sample(rows)
    table = all_distances(state.distance, state.prototypes, state.metric, evaluation.x)
    np.maximum(table, 0, out=table)
    for number in range(SWEEPS):
        if number == 1 and recipe.total:
            chosen = chosen[survivors(table[chosen], labels[chosen], evaluation, recipe.total)]
        state.curves.append(np.array([sweep(table, labels, chosen, evaluation, recipe, state.rng)]))
    state.keep(chosen)


def sweep(
    table: np.ndarray,
    labels: np.ndarray,
    chosen: np.ndarray,
    evaluation: Rows,
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[float, float, int]:
    """Give each prototype in turn the row that lowers the relative cost most, in place.

    `table` holds the distances from candidates, whose classes are `labels`, to the `evaluation`
    rows, and `chosen` indexes the candidates. Returns a row of the learning curve.
    """
    each, prototype_labels = np.arange(len(evaluation.y)), labels[chosen]
    nearest = np.full((evaluation.classes, len(each)), HUGE, np.float32)
    for label in np.unique(prototype_labels):
        nearest[label] = table[chosen[prototype_labels == label]].min(axis=0)
    error_weights = median_error_weights(recipe, evaluation, nearest.argmin(axis=0))
    cost = 0.0
    for label in np.unique(prototype_labels):
        is_own, own = evaluation.y == label, np.flatnonzero(prototype_labels == label)
        rivals, right = nearest.copy(), nearest[evaluation.y, each]
        rivals[label] = rivals[evaluation.y, each] = HUGE
        rival = rivals.min(axis=0)
        mistaken = (
            np.where(is_own, rivals.argmin(axis=0), label) if np.ptp(error_weights) else label
        )
        weights = (evaluation.weights * error_weights[evaluation.y, mistaken]).astype(np.float32)
        # Moving this prototype changes only d+ for the rows of its class, and only d- for the rest.
        fixed, slopes = np.where(is_own, rival, right), np.where(is_own, 1, -1) * recipe.slope
        cost_terms = fixed, slopes.astype(np.float32), weights
        rest = np.where(is_own, HUGE, rival)
        later = np.minimum.accumulate(np.vstack([rest, table[chosen[own[:0:-1]]]]))[::-1]
        members = np.flatnonzero(labels == label)
        for k, after in zip(own, later, strict=True):
            trials = np.append(chosen[k], rng.permutation(members)[:TRIALS])
            costs = trial_costs(table, trials, np.minimum(rest, after), *cost_terms)
            chosen[k], cost = trials[costs.argmin()], float(costs.min())
            rest = np.minimum(rest, table[chosen[k]])
        nearest[label] = table[chosen[own]].min(axis=0)
    errors = np.average(nearest.argmin(axis=0) != evaluation.y, weights=evaluation.weights)
    return cost / weights.sum(), float(errors), len(each)


def median_error_weights(recipe: Recipe, evaluation: Rows, answers: np.ndarray) -> np.ndarray:
    """True class x answer: how much each confusion counts in the next sweep."""
    if recipe.objective.name != "fbeta":
        return (
            relative_error_costs(recipe)
            if recipe.error_costs
            else np.ones((evaluation.classes,) * 2)
        )
    totals = np.bincount(evaluation.y, evaluation.weights, evaluation.classes)[:, None]
    confusion = (
        confusion_of(evaluation.y, answers, evaluation.classes, evaluation.weights)[:, :-1] * totals
    )
    counted = counted_classes(recipe, evaluation.classes)
    error_weights = f_gradient(confusion, recipe.objective.number, counted) * totals
    return np.maximum(error_weights / error_weights.max(), LEAST_ERROR_WEIGHT)


@kernel
def trial_costs(
    table: np.ndarray,
    trials: np.ndarray,
    rest: np.ndarray,
    fixed: np.ndarray,
    slopes: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The relative cost of all rows, with the prototype at each of the `trials` in turn."""
    costs = np.empty(len(trials))
    for number in range(len(trials)):
        distances, total = table[trials[number]], np.float32(0)
        for i in range(len(rest)):
            moved = min(distances[i], rest[i])
            total += weights[i] * sigmoid(
                slopes[i] * (moved - fixed[i]) / (moved + fixed[i] + TINY)
            )
        costs[number] = total
    return costs
