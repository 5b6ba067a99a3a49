"""The candidate space: every model that the fixed hyperparameters and the budget allow."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec.structs import replace

from lvq_edge.export.budget import DEFAULT_FLASH, Budget, stand_in
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.forms.linear import NARROW_BITS
from lvq_edge.fixed.model import FixedModel
from lvq_edge.quantize.candidate import Candidate, TrainingSet, build
from lvq_edge.quantize.fine_tuning import can_fine_tune
from lvq_edge.training.choices import check_size
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trainer import default_steps

METRICS: tuple[dict[str, Any], ...] = ({}, {"local": "class"}, {"metric": "diagonal"})
FIXES_THE_METRIC = {"metric", "local", "rank", "per_class", "distance", "tangents", "border"}
RANKS = (1, 2, 3, 4, 6, 7, 8, 10, 11, 12, 15, 16, 19, 23, 31, 47)  # these fill the kernels' words
SLOPES = {"soft": (8.0, 5.0, 14.0, 25.0), "relative": (15.0, 30.0)}
NOISES = (0.0, 0.05, 0.1, 0.18, 0.3)
SHORTLIST_GAINS = (1.4, 2, 3, 5)  # prototypes held, over those that the cycles allow
ROWS_PER_PROTOTYPE, MOST_PROTOTYPES = 4, 2000
USEFUL_RANK = 7
MOST_FULL_RANK = 100  # features; past that, a full matrix would outweigh the prototypes
MOST_LOCAL_WEIGHTS = 20_000  # classes x features; past that, one fit outlasts the search
LEARNING_RATE, EFFORT, FEWEST_STEPS = 0.14, 1.2, 400  # of a trial; EFFORT x the default steps
LONGEST_FIT = 4.0  # seconds of `work`


@dataclass(frozen=True)
class Space:
    fixed: dict[str, Any] = field(default_factory=dict)  # fields of Recipe
    budget: Budget = field(default_factory=Budget)
    may_distil: bool = False  # rules are calibrated on refits, which do not repeat a distillation
    independent: int | None = None  # rows, with near-copies counted once

    @property
    def has_fixed_size(self) -> bool:
        return "per_class" in self.fixed

    def fixing(self, hyperparameters: dict[str, Any]) -> "Space":
        """With these fixed too, unless the user has fixed them."""
        return dataclasses.replace(self, fixed=hyperparameters | self.fixed)

    def within(self, **limits: Any) -> "Space":
        return dataclasses.replace(self, budget=dataclasses.replace(self.budget, **limits))

    def metrics(self, examples: TrainingSet) -> list[dict[str, Any]]:
        if self.fixed.keys() & FIXES_THE_METRIC:
            return [{}]
        is_small = len(examples.classes) * len(examples.features) <= MOST_LOCAL_WEIGHTS
        return [metric for metric in METRICS if is_small or "local" not in metric]

    def costs(self) -> list[dict[str, Any]]:
        """The cost functions, slopes and input noises, as far as they are open."""
        costs = [self.fixed["cost"]] if "cost" in self.fixed else SLOPES
        every = (
            (cost, self.fixed.get("slope", slope), self.fixed.get("noise", noise))
            for cost in costs
            for slope in SLOPES.get(cost, SLOPES["soft"])
            for noise in NOISES
        )
        return [{"cost": c, "slope": s, "noise": n} for c, s, n in dict.fromkeys(every)]

    def least_noise(self, start: Candidate) -> float:
        """One step below that of the first candidates.

        With few rows for each feature, a model without noise overfits, and so few rows cannot
        show that.
        """
        below = (noise for noise in NOISES if noise < start.recipe.noise)
        return 0 if "noise" in self.fixed else max(below, default=0)

    def with_every_cost(self, shapes: list[Candidate], least: float) -> list[Candidate]:
        """With at least so much noise."""
        costs = [cost for cost in self.costs() if cost["noise"] >= least]
        return [c._replace(recipe=replace(c.recipe, **cost)) for c in shapes for cost in costs]

    def shapes(self, examples: TrainingSet, bits: int = NARROW_BITS) -> list[Candidate]:
        """The metrics, ranks and sizes that fit, each with the first cost function."""
        budget, found = self.budget, []
        for metric in self.metrics(examples):
            for recipe, template in self.templates(examples, metric, bits):
                least = budget.footprint(stand_in(template, len(examples.classes)))
                if least.flash > 1.5 * (budget.flash or least.flash):
                    break  # Every higher rank is further over the budget.
                for size, shortlist in self.sizes(examples, template):
                    model = budget.laid_out(stand_in(template, size, shortlist))
                    if model is not None and (not shortlist or can_fine_tune(recipe)):
                        flash, _, cycles = budget.footprint(model)
                        sized = recipe if self.has_fixed_size else replace(recipe, total=size)
                        found.append(Candidate(sized, size, flash, cycles, shortlist, bits))
        if "steps" not in self.fixed:
            found = [shortened(candidate, examples) for candidate in found]
        return found[-1:] if self.has_fixed_size else found

    def templates(
        self, examples: TrainingSet, metric: dict[str, Any], bits: int = NARROW_BITS
    ) -> Iterator[tuple[Recipe, FixedModel]]:
        """For each rank worth trying, its recipe and a barely trained model of its form."""
        rows, features = examples.rows, len(examples.features)
        steps = max(int(EFFORT * default_steps(len(rows.y))), FEWEST_STEPS)
        # Noise acts as a ridge, of which more is needed with fewer rows for each feature.
        noise = min(NOISES, key=lambda n: abs(n**0.5 - (features / len(rows.y) / 4) ** 0.25))
        usual = {"rate": LEARNING_RATE, "steps": steps, **self.costs()[0], "noise": noise, **metric}
        base = Recipe(**usual | self.fixed)
        ranks: list[int | None] = [base.rank and min(base.rank, features)]
        if base.has_rank and base.rank is None:
            if self.budget.is_given or not self.has_fixed_size:
                ranks = [*sorted({min(rank, features) for rank in RANKS})]
            elif features > MOST_FULL_RANK:
                ranks = [RANKS[-1]]
        check_size(rows, replace(base, rank=ranks[0], per_class=self.fixed.get("per_class", 1)))
        few = np.concatenate([np.flatnonzero(rows.y == label)[:8] for label in range(rows.classes)])
        sketch = examples._replace(rows=rows.take(few))
        # With one prototype a class, a class's map would be costed as a prototype's.
        per_class = 2 if base.local else 1
        for rank in ranks:
            recipe = replace(base, rank=rank)
            untrained = Candidate(replace(recipe, per_class=per_class, steps=1), 0, bits=bits)
            yield recipe, build(untrained, sketch)[1]

    def sizes(self, examples: TrainingSet, template: FixedModel) -> Iterator[tuple[int, int]]:
        """Prototypes and shortlist length: from one a class, doubling up to the most that fit."""
        budget, classes, labels = self.budget, len(examples.classes), examples.rows.y
        if self.has_fixed_size:
            yield int(np.minimum(np.bincount(labels), self.fixed["per_class"]).sum()), 0
            return
        rows = min(len(labels), self.independent or len(labels))
        limit = max(classes, min(rows // ROWS_PER_PROTOTYPE, MOST_PROTOTYPES))
        if not (most := budget.most_prototypes(template, limit)):
            return
        doubled = classes * 2 ** np.arange(12)
        for size in sorted({classes, *doubled[doubled < 0.75 * most].tolist(), most}):
            yield size, 0
        if budget.cycles and isinstance(template.form, Euclidean):
            held = budget.most_prototypes(template, limit, shortlist=2)
            for size in sorted({min(round(gain * most), held) for gain in SHORTLIST_GAINS}):
                length = budget.longest_shortlist(template, size)
                if size > 1.15 * most and length >= max(0.6 * most, classes):
                    yield size, length

    def with_default_flash(self, examples: TrainingSet) -> "Space":
        """4 KiB, doubled until a prototype for each class fits at a rank that tells them apart."""
        if self.budget.flash or self.has_fixed_size or "rank" in self.fixed:
            return self
        useful = min(len(examples.classes) - 1, USEFUL_RANK, len(examples.features))
        templates = self.templates(examples, {})
        template = next(model for recipe, model in templates if (recipe.rank or useful) >= useful)
        doublings = math.ceil(math.log2(self.budget.footprint(template).flash / DEFAULT_FLASH))
        return self.within(flash=DEFAULT_FLASH << max(doublings, 0))

    def why_empty(self, examples: TrainingSet) -> str:
        """Name the smallest budget that would do, keeping as much of the user's as possible."""
        budget, free = self.budget, self.within(flash=None, cycles=None)
        costs = [
            cost
            for metric in self.metrics(examples)
            for _, template in itertools.islice(self.templates(examples, metric), 4)
            for cost, _ in budget.layouts(stand_in(template, *next(free.sizes(examples, template))))
        ]
        flash, cycles = budget.flash or math.inf, budget.cycles or math.inf
        least = min(costs, key=lambda c: (max(c.flash / flash, 1) * max(c.cycles / cycles, 1), c))
        needs = [f"--flash {least.flash}"] * (least.flash > flash)
        needs += [f"--cycles {least.cycles}"] * (least.cycles > cycles)
        needed = " and ".join(needs)
        return f"no model fits this budget on {budget.target}; the smallest needs {needed}"


def work(candidate: Candidate, examples: TrainingSet) -> float:
    """About the seconds of one fit on one core. Work is counted, so that runs repeat exactly."""
    recipe, features = candidate.recipe, len(examples.features)
    rank = recipe.rank or features
    mapping = 0.1 * features + 0.01 * candidate.map_weights(features, len(examples.classes))
    microseconds = 20 + mapping + candidate.size * (0.45 + (0.05 if recipe.local else 0.02) * rank)
    fine_tuning = 1.4 if candidate.shortlist else 1
    return 0.01 + fine_tuning * (recipe.steps or 0) * microseconds * 1e-6


def work_budget(rows: int) -> float:
    """The `work` that a search may spend."""
    return float(np.clip(rows / 280, 12, 50))


def shortened(candidate: Candidate, examples: TrainingSet) -> Candidate:
    """With no more steps than LONGEST_FIT has time for."""
    share = min(LONGEST_FIT / work(candidate, examples), 1)
    steps = max(int(share * (candidate.recipe.steps or 0)), FEWEST_STEPS)
    return candidate._replace(recipe=replace(candidate.recipe, steps=steps))
