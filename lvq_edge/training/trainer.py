"""One training run: start, descend, grow or prune, and hand over the float model."""

import math
from typing import Any

import numpy as np

from lvq_edge.data.rows import SAMPLE, Rows, fair_sample, squared_distances
from lvq_edge.errors import require
from lvq_edge.training import assemble
from lvq_edge.training.exemplars import search_medians, thin, tie_to_mixtures
from lvq_edge.training.fast_math import new_state
from lvq_edge.training.initialisers import ROWS_PER_CENTRE, first_prototypes
from lvq_edge.training.loop import Schedule, descend, measure_all
from lvq_edge.training.objectives import weigh
from lvq_edge.training.parallel import one_blas_thread
from lvq_edge.training.parts import Cost, Penalty, inherit
from lvq_edge.training.penalties import NoPenalty
from lvq_edge.training.pruning import neediest, share_out, survivors
from lvq_edge.training.recipe import KOHONEN, Recipe
from lvq_edge.training.trained import Trained
from lvq_edge.training.validation import MAX_CELLS, check_size
from lvq_edge.training.winners import HUGE, TINY

BATCH = 128
METRIC_RATE = 0.15  # of the prototypes' rate
LONGEST_STEP = 0.4  # of the median distance from a row to the nearest wrong prototype at the start
SLOWEST = 0.01
GAP_ROWS = 512
NEVER_DRAWN = 1e-5  # of the mean weight; a class of such rows could not train a second prototype
JITTER_ROWS = 2048
SURPLUS = 2  # with a total, this many times as many prototypes start
PRUNINGS = 3
PRUNING_SHARE = 0.4  # of the steps
PRUNING_ANNEAL = 0.55  # how far the annealing has come while prototypes are judged
GROWTH = 1.4  # in each round
COOPERATION_SHARE = 0.5  # of the steps, and on top of them
SETTLING_SHARE = 0.5  # likewise, for a last run that learns thresholds or follows a thinning
SETTLING_RATE = 0.4
FIRST_OUTLIERS = 0.02  # share of the rows
DIVERGED = 0.9  # of the right answers before a run


def train(rows: Rows, recipe: Recipe) -> Trained:
    """`rows` are in the sensor's own units, from `distinct_rows`."""
    require(len(np.unique(rows.y)) > 1, "the rows hold only one class; training needs two or more")
    recipe.check_classes(rows.classes)
    check_size(rows, recipe)
    with one_blas_thread():
        trainer = Trainer(rows, recipe)
        steps = recipe.steps or default_steps(len(rows.y))
        if recipe.exemplars == "relational":
            tie_to_mixtures(trainer)
        if recipe.exemplars != "median" or recipe.metric != "none":
            trainer.learn(steps)
        if recipe.exemplars == "median":
            search_medians(trainer)
        elif recipe.is_precomputed:
            thin(trainer)
            trainer.run(steps * SETTLING_SHARE, 1, 1)
        thresholds = trainer.learn_thresholds(steps * SETTLING_SHARE) if recipe.rejects else ()
        return trainer.result(*thresholds)


def default_steps(rows: int) -> int:
    return int(np.clip(10 * rows**0.5, 200, 5000))


def jitter_for(recipe: Recipe, features: int, rng: np.random.Generator) -> np.ndarray:
    shape = JITTER_ROWS if recipe.noise else 1, features
    return rng.standard_normal(shape, np.float32) * np.float32(recipe.noise)


def run_loop(
    distance: Any,
    recipe: Recipe,
    learned: tuple[np.ndarray, np.ndarray, np.ndarray],
    rows: Rows,
    jitter: np.ndarray,
    rng: np.random.Generator,
    steps: float,
    annealing: tuple[float, float],
    cost: Cost | None = None,
    penalty: Penalty | None = None,
    pace: float = 1,
) -> np.ndarray:
    """Train `learned` (prototypes, metric, owners) in place for about `steps` batches.

    Unless given, the cost is the recipe's over `annealing`, without a penalty. Returns the curve.
    """
    epochs, size = steps / np.ceil(len(rows.y) / BATCH), len(learned[0])
    whole_epochs = int(np.ceil(epochs))
    if len(rows.y) > BATCH:  # shorter epochs, so that a long log takes no more steps than asked
        rows = rows._replace(weights=rows.weights * (epochs / whole_epochs))
    rate, is_straight = float(recipe.rate * pace), cost is None and recipe.cost in KOHONEN
    schedule = Schedule(whole_epochs, BATCH, rate, rate * METRIC_RATE, is_straight)
    parts = (
        assemble.cost_for(recipe, rows, size, *annealing) if cost is None else cost,
        NoPenalty() if penalty is None else penalty,
        assemble.sampler_for(recipe, rows, size),
    )
    with one_blas_thread():
        curve = descend(
            distance, *parts, schedule, *learned, rows.x, rows.y, jitter, new_state(rng)
        )
    # A row that the sampler left out counts as one that costs nothing.
    curve[:, :2] /= np.maximum(curve[:, 2:], rows.weights.sum())
    return curve


class Trainer:
    """The state between runs of the loop. Prototypes stay in the order of their classes."""

    def __init__(self, rows: Rows, recipe: Recipe) -> None:
        self.recipe, self.rng = recipe, np.random.default_rng(recipe.seed)
        self.distance: Any = assemble.distance_for(recipe, rows)
        self.frame = self.distance.frame(rows.x)
        self.rows = weigh(recipe, rows)._replace(x=self.frame.apply(rows.x))
        self.metric = self.distance.start(self.rows)
        self.room = np.bincount(rows.y, minlength=rows.classes)
        is_drawn = np.bincount(rows.y, self.rows.weights, rows.classes) > NEVER_DRAWN * self.room
        self.room = np.where(is_drawn, self.room, np.minimum(self.room, 1))
        counts = self._first_counts()
        self.owners = np.repeat(np.arange(rows.classes, dtype=np.int32), counts)
        seats = []
        for label in np.flatnonzero(counts).tolist():
            members = np.flatnonzero(rows.y == label)[: ROWS_PER_CENTRE * counts[label]]
            seats.append(self._seated(self.rows.x[members], counts[label], label, recipe.start))
        self.prototypes = np.vstack(seats)
        self.distance, self.metric = inherit(self.distance, self.metric, self.owners)
        self.jitter = jitter_for(recipe, self.rows.x.shape[1], self.rng)
        self.curves: list[np.ndarray] = []
        self.pace = self._pace()

    def _pace(self) -> float:
        """The share of the rate at which a step stays short beside the gaps between classes."""
        recipe, x, y = self.recipe, self.rows.x[:GAP_ROWS], self.rows.y[:GAP_ROWS]
        if recipe.exemplars or recipe.cost in KOHONEN:
            return 1
        if recipe.local or recipe.tangents:
            squares = measure_all(self.distance, self.prototypes, self.metric, x).T
        else:
            squares = squared_distances(self.distance.embed(self.metric, x), self.prototypes)
        gap = np.median(np.where(self.owners == y[:, None], HUGE, squares).min(axis=1))
        return float(np.clip(LONGEST_STEP * np.sqrt(max(gap, 0)) / recipe.rate, SLOWEST, 1))

    def _first_counts(self) -> np.ndarray:
        if self.recipe.total is None or self.recipe.grow:
            return np.minimum(self.room, 1 if self.recipe.grow else int(self.recipe.per_class))
        need = np.sqrt(np.bincount(self.rows.y, self.rows.weights, self.rows.classes))
        return share_out(SURPLUS * self.recipe.total, need, self.room)

    def _seated(self, x: np.ndarray, count: int, parent: int, start: str) -> np.ndarray:
        """Prototypes for these rows, under the metric of prototype `parent`."""
        distance, metric = inherit(self.distance, self.metric, np.array([parent]))
        return first_prototypes(start, distance.embed(metric, x), int(count), self.rng)

    def learn(self, steps: float) -> None:
        recipe = self.recipe
        if recipe.cooperation:
            cost = assemble.cooperation_for(recipe, self.rows, self.owners)
            self.run(steps * COOPERATION_SHARE, cost=cost)
        if recipe.total is None and not recipe.grow:
            self.run(steps)
            return
        total, size = (
            recipe.total or np.minimum(self.room, recipe.per_class).sum(),
            len(self.owners),
        )
        totals = np.geomspace(size, total, PRUNINGS + 1)[1:]
        if recipe.grow:  # one round too far, so that the worst placed can go again
            rounds = math.ceil(math.log(max(total / size, 1), GROWTH)) + 1
            totals = np.append(np.geomspace(size, GROWTH * total, rounds + 1)[1:], total)
        for stage, size in enumerate(totals.round().astype(int)):
            start = PRUNING_ANNEAL if stage else 0
            self.run(steps * PRUNING_SHARE / PRUNINGS, start, PRUNING_ANNEAL)
            (self.grow if recipe.grow and size > len(self.owners) else self.prune)(size)
        self.run(steps * (1 - PRUNING_SHARE), PRUNING_ANNEAL, 1)

    def run(self, steps: float, start: float = 0, end: float = 1, **options: Any) -> None:
        """About `steps` batches, over the stretch of the annealing from `start` to `end`."""
        learned = self.prototypes, self.metric, self.owners
        shared = self.rows, self.jitter, self.rng
        options["pace"] = options.get("pace", 1) * self.pace
        options["penalty"] = assemble.penalty_for(self.recipe, self.rows.x.shape[1])
        before = (self.prototypes.copy(), self._hits()) if self.recipe.cost in KOHONEN else None
        self.curves.append(
            run_loop(self.distance, self.recipe, learned, *shared, steps, (start, end), **options)
        )
        # Kohonen's rules diverge where most rows are wrong, since every prototype is then repelled.
        if before and "cost" not in options and self._hits() < DIVERGED * before[1]:
            self.prototypes = before[0]

    def _hits(self) -> float:
        judges, distances = self._judged()
        return float(judges.weights @ (self.owners[distances.argmin(axis=0)] == judges.y))

    def _judged(self) -> tuple[Rows, np.ndarray]:
        """A fair sample of the rows, and their distances as prototypes x rows."""
        size = len(self.owners)
        judges = fair_sample(self.rows, max(SAMPLE, min(8 * size, MAX_CELLS // size)))
        return judges, measure_all(self.distance, self.prototypes, self.metric, judges.x)

    def keep(self, parents: np.ndarray) -> None:
        self.prototypes, self.owners = self.prototypes[parents], self.owners[parents]
        self.distance, self.metric = inherit(self.distance, self.metric, parents)

    def prune(self, total: int) -> None:
        judges, distances = self._judged()
        self.keep(survivors(distances, self.owners, judges, total))

    def grow(self, total: int) -> None:
        """Seat new prototypes among the rows that cost most."""
        judges, distances = self._judged()
        parents, points = [np.arange(len(self.owners))], [self.prototypes]
        for rows, count, parent in neediest(distances, self.owners, judges, total):
            parents.append(np.full(count, parent))
            points.append(self._seated(judges.x[rows], count, parent, "k-means"))
        order = np.argsort(self.owners[np.hstack(parents)], kind="stable")
        self.keep(np.hstack(parents)[order])
        self.prototypes = np.vstack(points)[order]
        self.pace = self._pace()

    def learn_thresholds(self, steps: float) -> tuple[float | None, float | None]:
        """Last, since a model that knows nothing does best by rejecting everything."""
        far = max(np.quantile(self._judged()[1].min(axis=0), 1 - FIRST_OUTLIERS), TINY)
        inner = assemble.cost_for(self.recipe, self.rows, len(self.owners), 1, 1)
        cost = assemble.rejecting(self.recipe, inner, float(far))
        self.run(steps, cost=cost, pace=SETTLING_RATE)
        return cost.margin, cost.far

    def result(self, *thresholds: float | None) -> Trained:
        curve = np.vstack(self.curves).astype(np.float64)
        form = self.distance.form(self.prototypes, self.metric, self.frame)
        return Trained(self.recipe, form, self.owners.astype(np.int64), curve.round(4), *thresholds)
