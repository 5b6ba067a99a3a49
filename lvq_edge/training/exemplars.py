"""Prototypes that are tied to training rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from lvq_edge.data.rows import Rows, fair_sample, squared_distances
from lvq_edge.errors import require
from lvq_edge.training.assemble import prices_for
from lvq_edge.training.costs.priced import LEAST_PRICE, f_losses
from lvq_edge.training.distances.relational import Mixtures, Precomputed
from lvq_edge.training.fast_math import sigmoid
from lvq_edge.training.initialisers import ROWS_PER_CENTRE
from lvq_edge.training.jit import kernel
from lvq_edge.training.loop import measure_all
from lvq_edge.training.objectives import confusion_of, counted_classes
from lvq_edge.training.pruning import survivors
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.validation import WIDE_SUPPORT
from lvq_edge.training.winners import HUGE, TINY

if TYPE_CHECKING:
    from lvq_edge.training.trainer import Trainer
if TYPE_CHECKING:
    from lvq_edge.training.trainer import Trainer


ITSELF = 1e-3  # of the mean dissimilarity: below it, a column is the row's own
SUPPORT = 4  # rows in a precomputed mixture in the end, where each is an input on the device
MOST_GAPS = 1 << 24  # between the prototypes of a class and its rows


def nearest_rows(trainer: "Trainer", label: int, most: int) -> np.ndarray:
    """For each prototype of a class, the rows that it may be tied to, from the nearest on."""
    x, members = trainer.rows.x, np.flatnonzero(trainer.rows.y == label)
    if trainer.recipe.is_precomputed:
        members = members[x[members].min(axis=1) < ITSELF]
        require(
            len(members),
            "a precomputed matrix holds 0 where a row meets its own column, and no row of one"
            " class does; are these similarities, or features?",
        )
    own = trainer.prototypes[trainer.owners == label]
    members = members[: min(most, MOST_GAPS // len(own))]
    gaps = squared_distances(own, trainer.distance.embed(trainer.metric, x[members]))
    return members[np.argsort(gaps, axis=1, kind="stable")]


def tied(distance: Any, metric: np.ndarray, x: np.ndarray, chosen: np.ndarray) -> Any:
    """The distance whose prototype k is a mixture of the rows x[chosen[k]]."""
    if isinstance(distance, Precomputed):
        distinct, places = np.unique(chosen, return_inverse=True)
        columns = x[distinct].argmin(axis=1)[places].reshape(chosen.shape)
        among = x[chosen[:, :, None], columns[:, None]]
        return Precomputed(columns, np.ascontiguousarray(among + among.transpose(0, 2, 1)) / 2)
    points = distance.embed(metric, x[chosen.ravel()]).reshape(*chosen.shape, -1)
    return Mixtures(distance, np.ascontiguousarray(points, x.dtype))


def tie_to_mixtures(trainer: "Trainer") -> None:
    """Each prototype gets the rows nearest to it, and ever fewer of those farther away."""
    support, chosen = trainer.recipe.support or WIDE_SUPPORT, []
    if trainer.recipe.is_precomputed:
        support = max(support, WIDE_SUPPORT)
    for label, count in zip(*np.unique(trainer.owners, return_counts=True), strict=True):
        nearest = nearest_rows(trainer, label, ROWS_PER_CENTRE * count)
        spare = max(nearest.shape[1] - support, 0) + 1
        ranks = np.geomspace(1, spare, support).astype(int) - 1 + np.arange(support)
        chosen.append(nearest[:, ranks % nearest.shape[1]])
    trainer.distance = tied(trainer.distance, trainer.metric, trainer.rows.x, np.vstack(chosen))
    logs = np.linspace(0, -3, support, dtype=np.float32)
    trainer.prototypes = np.tile(logs, (len(trainer.owners), 1))


def thin(trainer: "Trainer") -> None:
    support = trainer.recipe.support or SUPPORT
    trainer.distance, trainer.prototypes = trainer.distance.thinned(trainer.prototypes, support)


CANDIDATES = 1536  # rows among which prototypes are sought; with the judges, they bound the matrix
TRIALS = 48  # of them, which a sweep tries for each prototype
SWEEPS = 4


def search_medians(trainer: "Trainer") -> None:
    """Move each prototype to the nearest row, and on to rows that cost less."""
    recipe, rows, present = trainer.recipe, trainer.rows, np.unique(trainer.owners)
    most = max(CANDIDATES // len(present), 2 * np.bincount(trainer.owners).max())
    nearest = [nearest_rows(trainer, label, most) for label in present]
    candidates = np.unique(np.hstack([own[0] for own in nearest]))
    chosen = np.searchsorted(candidates, np.hstack([own[:, 0] for own in nearest]))
    # Every candidate stands as a prototype, until only the chosen are kept.
    trainer.distance = tied(trainer.distance, trainer.metric, rows.x, candidates[:, None])
    trainer.prototypes = np.zeros((len(candidates), 1), np.float32)
    trainer.owners = labels = rows.y[candidates]
    judges = fair_sample(rows)
    table = measure_all(trainer.distance, trainer.prototypes, trainer.metric, judges.x)
    np.maximum(table, 0, out=table)
    for lap in range(SWEEPS):
        if lap == 1 and recipe.total:
            chosen = chosen[survivors(table[chosen], labels[chosen], judges, recipe.total)]
        trainer.curves.append(np.array([sweep(table, labels, chosen, judges, recipe, trainer.rng)]))
    trainer.keep(chosen)


def sweep(
    table: np.ndarray,
    labels: np.ndarray,
    chosen: np.ndarray,
    judges: Rows,
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[float, float, int]:
    """Give each prototype in turn the row that lowers the relative cost most, in place.

    `table` holds the distances from candidates, whose classes are `labels`, to the judges, and
    `chosen` indexes the candidates. Returns the mean cost, the share of errors and the rows judged.
    """
    each, owners = np.arange(len(judges.y)), labels[chosen]
    nearest = np.full((judges.classes, len(each)), HUGE, np.float32)
    for label in np.unique(owners):
        nearest[label] = table[chosen[owners == label]].min(axis=0)
    prices = median_prices(recipe, judges, nearest.argmin(axis=0))
    cost = 0.0
    for label in np.unique(owners):
        is_own, own = judges.y == label, np.flatnonzero(owners == label)
        rivals, right = nearest.copy(), nearest[judges.y, each]
        rivals[label] = rivals[judges.y, each] = HUGE
        rival = rivals.min(axis=0)
        mistaken = np.where(is_own, rivals.argmin(axis=0), label) if np.ptp(prices) else label
        weights = (judges.weights * prices[judges.y, mistaken]).astype(np.float32)
        # The prototype moves d+ of its own rows against d-, and d- of the others against d+.
        fixed, slopes = np.where(is_own, rival, right), np.where(is_own, 1, -1) * recipe.slope
        judged = fixed, slopes.astype(np.float32), weights
        rest = np.where(is_own, HUGE, rival)
        later = np.minimum.accumulate(np.vstack([rest, table[chosen[own[:0:-1]]]]))[::-1]
        members = np.flatnonzero(labels == label)
        for k, after in zip(own, later, strict=True):
            trials = np.append(chosen[k], rng.permutation(members)[:TRIALS])
            costs = trial_costs(table, trials, np.minimum(rest, after), *judged)
            chosen[k], cost = trials[costs.argmin()], float(costs.min())
            rest = np.minimum(rest, table[chosen[k]])
        nearest[label] = table[chosen[own]].min(axis=0)
    errors = np.average(nearest.argmin(axis=0) != judges.y, weights=judges.weights)
    return cost / weights.sum(), float(errors), len(each)


def median_prices(recipe: Recipe, judges: Rows, answers: np.ndarray) -> np.ndarray:
    if recipe.objective.name != "fbeta":
        return prices_for(recipe) if recipe.error_costs else np.ones((judges.classes,) * 2)
    worth = np.bincount(judges.y, judges.weights, judges.classes)[:, None]
    tally = confusion_of(judges.y, answers, judges.classes, judges.weights)[:, :-1] * worth
    prices = (
        f_losses(tally, recipe.objective.number, counted_classes(recipe, judges.classes)) * worth
    )
    return np.maximum(prices / prices.max(), LEAST_PRICE)


@kernel
def trial_costs(
    table: np.ndarray,
    trials: np.ndarray,
    rest: np.ndarray,
    fixed: np.ndarray,
    slopes: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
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
