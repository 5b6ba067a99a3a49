"""One training run: start, descend, grow or prune, and hand over the float model."""

import math
from typing import Any

import numpy as np

from lvq_edge.data.rows import SAMPLE, Rows, fair_sample, squared_distances
from lvq_edge.errors import require
from lvq_edge.training import assemble
from lvq_edge.training.choices import MAX_CELLS, check_size
from lvq_edge.training.exemplars import search_medians, thin_mixtures, tie_to_mixtures
from lvq_edge.training.fast_math import new_state
from lvq_edge.training.initialisers import ROWS_PER_CENTRE, first_prototypes
from lvq_edge.training.loop import Schedule, all_distances, descend
from lvq_edge.training.objectives import weigh
from lvq_edge.training.parallel import one_blas_thread
from lvq_edge.training.parts import HUGE, TINY, Cost, Penalty, TrainingState, inherit
from lvq_edge.training.penalties import NoPenalty
from lvq_edge.training.pruning import apportion, growth_sites, survivors
from lvq_edge.training.recipe import KOHONEN, Recipe
from lvq_edge.training.trained import Trained

BATCH = 128
METRIC_RATE = 0.15  # as a share of the prototypes' learning rate
LONGEST_STEP = 0.4  # as a share of the median distance from a row to its nearest wrong prototype
LEAST_RATE_FACTOR = 0.01
GAP_ROWS = 512  # on which that median is taken
NEVER_DRAWN = 1e-5  # a class whose rows weigh less than this is too rarely drawn for two prototypes
JITTER_ROWS = 2048
SURPLUS = 2  # pruning to a total starts from this many times as many prototypes
PRUNINGS = 3
PRUNING_SHARE = 0.4  # of the steps
PRUNING_ANNEAL = 0.55  # how far the slope's annealing has come while prototypes are pruned or added
GROWTH = 1.4  # the factor on the number of prototypes in each round
COOPERATION_SHARE = 0.5  # extra steps with cooperation, as a share of the recipe's steps
LAST_RUN_SHARE = 0.5  # likewise, for learning thresholds or for retraining thinned mixtures
THRESHOLD_RATE_FACTOR = 0.4
FIRST_OUTLIERS = 0.02  # the share of the rows that lie beyond the initial outlier threshold
DIVERGED = 0.9  # a Kohonen run is undone if it keeps less than this share of the right answers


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
            thin_mixtures(trainer)
            trainer.run(steps * LAST_RUN_SHARE, 1, 1)
        thresholds = trainer.learn_thresholds(steps * LAST_RUN_SHARE) if recipe.rejects else ()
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
    rate_factor: float = 1,
) -> np.ndarray:
    """Train `learned` (prototypes, metric, their labels) in place for about `steps` batches.

    Unless given, the cost is the recipe's over `annealing`, without a penalty. Returns the curve.
    """
    epochs, size = steps / np.ceil(len(rows.y) / BATCH), len(learned[0])
    whole_epochs = int(np.ceil(epochs))
    if len(rows.y) > BATCH:  # shorter epochs, so that a long log takes no more steps than asked
        rows = rows._replace(weights=rows.weights * (epochs / whole_epochs))
    rate, is_kohonen = float(recipe.rate * rate_factor), cost is None and recipe.cost in KOHONEN
    schedule = Schedule(whole_epochs, BATCH, rate, rate * METRIC_RATE, is_kohonen)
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


class Trainer(TrainingState):
    """Initialises the state, and takes it through the runs of the loop that a recipe needs."""

    def __init__(self, rows: Rows, recipe: Recipe) -> None:
        self.recipe, self.rng = recipe, np.random.default_rng(recipe.seed)
        self.distance = assemble.distance_for(recipe, rows)
        self.frame = self.distance.frame(rows.x)
        self.rows = weigh(recipe, rows)._replace(x=self.frame.apply(rows.x))
        self.metric = self.distance.start(self.rows)
        sizes = np.bincount(rows.y, minlength=rows.classes)
        is_drawn = np.bincount(rows.y, self.rows.weights, rows.classes) > NEVER_DRAWN * sizes
        self.capacity = np.where(is_drawn, sizes, np.minimum(sizes, 1))  # prototypes of each class
        counts = self._first_counts()
        self.prototype_labels = np.repeat(np.arange(rows.classes, dtype=np.int32), counts)
        initial = []
        for label in np.flatnonzero(counts).tolist():
            members = np.flatnonzero(rows.y == label)[: ROWS_PER_CENTRE * counts[label]]
            x = self.rows.x[members]
            initial.append(self._initial_prototypes(x, counts[label], label, recipe.start))
        self.prototypes = np.vstack(initial)
        self.distance, self.metric = inherit(self.distance, self.metric, self.prototype_labels)
        self.jitter = jitter_for(recipe, self.rows.x.shape[1], self.rng)
        self.curves = []
        self.rate_factor = self._safe_rate_factor()

    def _safe_rate_factor(self) -> float:
        """The factor on the learning rate that keeps a step short beside the class gaps."""
        recipe, x, y = self.recipe, self.rows.x[:GAP_ROWS], self.rows.y[:GAP_ROWS]
        if recipe.exemplars or recipe.cost in KOHONEN:
            return 1
        if recipe.local or recipe.tangents:
            squares = all_distances(self.distance, self.prototypes, self.metric, x).T
        else:
            squares = squared_distances(self.distance.embed(self.metric, x), self.prototypes)
        gap = np.median(np.where(self.prototype_labels == y[:, None], HUGE, squares).min(axis=1))
        longest = LONGEST_STEP * np.sqrt(max(gap, 0))
        return float(np.clip(longest / recipe.rate, LEAST_RATE_FACTOR, 1))

    def _first_counts(self) -> np.ndarray:
        if self.recipe.total is None or self.recipe.grow:
            return np.minimum(self.capacity, 1 if self.recipe.grow else int(self.recipe.per_class))
        demand = np.sqrt(np.bincount(self.rows.y, self.rows.weights, self.rows.classes))
        return apportion(SURPLUS * self.recipe.total, demand, self.capacity)

    def _initial_prototypes(self, x: np.ndarray, count: int, parent: int, start: str) -> np.ndarray:
        """Prototypes for these rows, under the metric of prototype `parent`."""
        distance, metric = inherit(self.distance, self.metric, np.array([parent]))
        return first_prototypes(start, distance.embed(metric, x), int(count), self.rng)

    def learn(self, steps: float) -> None:
        recipe = self.recipe
        if recipe.cooperation:
            cost = assemble.cooperation_for(recipe, self.rows, self.prototype_labels)
            self.run(steps * COOPERATION_SHARE, cost=cost)
        if recipe.total is None and not recipe.grow:
            self.run(steps)
            return
        total = recipe.total or np.minimum(self.capacity, recipe.per_class).sum()
        size = len(self.prototype_labels)
        totals = np.geomspace(size, total, PRUNINGS + 1)[1:]
        if recipe.grow:  # grow one round past the total, and then prune the least useful
            rounds = math.ceil(math.log(max(total / size, 1), GROWTH)) + 1
            totals = np.append(np.geomspace(size, GROWTH * total, rounds + 1)[1:], total)
        for stage, size in enumerate(totals.round().astype(int)):
            start = PRUNING_ANNEAL if stage else 0
            self.run(steps * PRUNING_SHARE / PRUNINGS, start, PRUNING_ANNEAL)
            (self.grow if recipe.grow and size > len(self.prototype_labels) else self.prune)(size)
        self.run(steps * (1 - PRUNING_SHARE), PRUNING_ANNEAL, 1)

    def run(self, steps: float, start: float = 0, end: float = 1, **options: Any) -> None:
        """About `steps` batches, over the part of the annealing from `start` to `end`."""
        learned = self.prototypes, self.metric, self.prototype_labels
        shared = self.rows, self.jitter, self.rng
        options["rate_factor"] = options.get("rate_factor", 1) * self.rate_factor
        options["penalty"] = assemble.penalty_for(self.recipe, self.rows.x.shape[1])
        is_kohonen = self.recipe.cost in KOHONEN
        before = (self.prototypes.copy(), self._right_answers()) if is_kohonen else None
        self.curves.append(
            run_loop(self.distance, self.recipe, learned, *shared, steps, (start, end), **options)
        )
        # Kohonen's rules diverge where most rows are wrong, since every prototype is then repelled.
        if before and "cost" not in options and self._right_answers() < DIVERGED * before[1]:
            self.prototypes = before[0]

    def _right_answers(self) -> float:
        evaluation, distances = self._evaluate()
        return float(
            evaluation.weights @ (self.prototype_labels[distances.argmin(axis=0)] == evaluation.y)
        )

    def _evaluate(self) -> tuple[Rows, np.ndarray]:
        """A fair sample of the rows, and their distances as prototypes x rows."""
        size = len(self.prototype_labels)
        evaluation = fair_sample(self.rows, max(SAMPLE, min(8 * size, MAX_CELLS // size)))
        return evaluation, all_distances(self.distance, self.prototypes, self.metric, evaluation.x)

    def prune(self, total: int) -> None:
        evaluation, distances = self._evaluate()
        self.keep(survivors(distances, self.prototype_labels, evaluation, total))

    def grow(self, total: int) -> None:
        """Add prototypes among the rows that cost most."""
        evaluation, distances = self._evaluate()
        parents, points = [np.arange(len(self.prototype_labels))], [self.prototypes]
        for rows, count, parent in growth_sites(
            distances, self.prototype_labels, evaluation, total
        ):
            parents.append(np.full(count, parent))
            points.append(self._initial_prototypes(evaluation.x[rows], count, parent, "k-means"))
        order = np.argsort(self.prototype_labels[np.hstack(parents)], kind="stable")
        self.keep(np.hstack(parents)[order])
        self.prototypes = np.vstack(points)[order]
        self.rate_factor = self._safe_rate_factor()

    def learn_thresholds(self, steps: float) -> tuple[float | None, float | None]:
        """This comes last, since an untrained model does best by rejecting every row."""
        outlier_distance = max(
            np.quantile(self._evaluate()[1].min(axis=0), 1 - FIRST_OUTLIERS), TINY
        )
        inner = assemble.cost_for(self.recipe, self.rows, len(self.prototype_labels), 1, 1)
        cost = assemble.rejecting(self.recipe, inner, float(outlier_distance))
        self.run(steps, cost=cost, rate_factor=THRESHOLD_RATE_FACTOR)
        return cost.margin, cost.outlier_distance

    def result(self, *thresholds: float | None) -> Trained:
        curve = np.vstack(self.curves).astype(np.float64)
        form = self.distance.form(self.prototypes, self.metric, self.frame)
        return Trained(
            self.recipe, form, self.prototype_labels.astype(np.int64), curve.round(4), *thresholds
        )
