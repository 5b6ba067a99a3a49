"""Every candidate that the request and the budget allow."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec.structs import replace

from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.forms.linear import NARROW_BITS
from lvq_edge.fixed.model import FixedModel
from lvq_edge.quantize.fine_tuning import can_fine_tune
from lvq_edge.search.budget import Budget, stand_in
from lvq_edge.search.candidates import Candidate, Material, build
from lvq_edge.search.work import FEWEST_STEPS, MOST_PROTOTYPES, USUAL_FEATURES, shortened
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trainer import default_steps
from lvq_edge.training.validation import check_size

RANKS = (1, 2, 3, 4, 6, 7, 8, 10, 11, 12, 15, 16, 19, 23, 31, 47)  # that fill whole words
ROWS_PER_PROTOTYPE = 4
SHORTLIST_GAINS = (1.4, 2, 3, 5)  # prototypes held, over those that the cycles allow
METRICS: tuple[dict[str, Any], ...] = ({}, {"local": "class"}, {"metric": "diagonal"})
SETTLES_THE_METRIC = {"metric", "local", "rank", "per_class", "distance", "tangents", "border"}
SLOPES = {"soft": (8.0, 5.0, 14.0, 25.0), "relative": (15.0, 30.0)}
NOISES = (0.0, 0.05, 0.1, 0.18, 0.3)
SEARCH_RATE = 0.14
EFFORT = 1.2  # times the default steps
MOST_LOCAL_WEIGHTS = 20_000  # for each axis; past it, finding the first maps outlasts the search


@dataclass(frozen=True)
class Request:
    """What the user asked for: fields of Recipe that are settled, and the budget."""

    settled: dict[str, Any] = field(default_factory=dict)
    budget: Budget = field(default_factory=Budget)
    may_imitate: bool = False  # a committee; the model's recipe alone then does not repeat it

    @property
    def has_fixed_size(self) -> bool:
        return "per_class" in self.settled

    def metrics(self, material: Material) -> list[dict[str, Any]]:
        if self.settled.keys() & SETTLES_THE_METRIC:
            return [{}]
        is_small = len(material.classes) * len(material.features) <= MOST_LOCAL_WEIGHTS
        return [metric for metric in METRICS if is_small or "local" not in metric]

    def styles(self) -> list[dict[str, Any]]:
        """Cost, slope and noise as far as they are open."""
        costs = [self.settled["cost"]] if "cost" in self.settled else SLOPES
        every = (
            (cost, self.settled.get("slope", slope), self.settled.get("noise", noise))
            for cost in costs
            for slope in SLOPES.get(cost, SLOPES["soft"])
            for noise in NOISES
        )
        return [{"cost": c, "slope": s, "noise": n} for c, s, n in dict.fromkeys(every)]


def shapes(request: Request, material: Material, bits: int = NARROW_BITS) -> list[Candidate]:
    """The sizes that fit, each with the first style."""
    budget, found = request.budget, []
    for metric in request.metrics(material):
        for recipe, template in templates(request, material, metric, bits):
            least = budget.footprint(stand_in(template, len(material.classes)))
            if least.flash > 1.5 * (budget.flash or least.flash):
                break  # and so would every higher rank be
            for size, shortlist in sizes(request, material, template):
                if shortlist and not can_fine_tune(recipe):
                    continue
                model = budget.laid_out(stand_in(template, size, shortlist))
                if model is not None:
                    cost = budget.footprint(model)
                    sized = recipe if request.has_fixed_size else replace(recipe, total=size)
                    found.append(Candidate(sized, size, cost.flash, cost.cycles, shortlist, bits))
    if "steps" not in request.settled:
        found = [shortened(candidate, material) for candidate in found]
    return found[-1:] if request.has_fixed_size else found


def templates(
    request: Request, material: Material, metric: dict[str, Any], bits: int = NARROW_BITS
) -> Iterator[tuple[Recipe, FixedModel]]:
    """For each rank worth trying, its recipe and a barely trained model of its form."""
    rows, features = material.rows, len(material.features)
    steps = max(int(EFFORT * default_steps(len(rows.y))), FEWEST_STEPS)
    # Noise acts as a ridge, of which more is needed with fewer rows for each feature.
    noise = min(NOISES, key=lambda noise: abs(noise**0.5 - (features / len(rows.y) / 4) ** 0.25))
    usual = {"rate": SEARCH_RATE, "steps": steps, **request.styles()[0], "noise": noise, **metric}
    base = Recipe(**usual | request.settled)
    ranks: list[int | None] = [base.rank and min(base.rank, features)]
    is_bounded = request.budget.flash or request.budget.cycles
    if base.has_rank and base.rank is None and (is_bounded or not request.has_fixed_size):
        ranks = [*sorted({min(rank, features) for rank in RANKS})]
    elif base.has_rank and base.rank is None and features > USUAL_FEATURES:
        ranks = [RANKS[-1]]  # a full matrix would outweigh the prototypes
    check_size(rows, replace(base, rank=ranks[0], per_class=request.settled.get("per_class", 1)))
    few = np.concatenate([np.flatnonzero(rows.y == label)[:8] for label in range(rows.classes)])
    sketch = material._replace(rows=rows.take(few))
    per_class = 2 if base.local else 1  # with one, a class's map would pass for a prototype's
    for rank in ranks:
        recipe = replace(base, rank=rank)
        untrained = Candidate(replace(recipe, per_class=per_class, steps=1), 0, 0, 0, bits=bits)
        yield recipe, build(untrained, sketch)[1]


def sizes(request: Request, material: Material, template: FixedModel) -> Iterator[tuple[int, int]]:
    """Prototypes and shortlist length: from one a class, doubling up to the most that fit."""
    budget, classes = request.budget, len(material.classes)
    if request.has_fixed_size:
        room = np.bincount(material.rows.y)
        yield int(np.minimum(room, request.settled["per_class"]).sum()), 0
        return
    limit = max(classes, min(len(material.rows.y) // ROWS_PER_PROTOTYPE, MOST_PROTOTYPES))
    most = budget.most_prototypes(template, limit)
    if not most:
        return
    ladder = classes * 2 ** np.arange(12)
    yield from (
        (size, 0) for size in sorted({classes, *ladder[ladder < 0.75 * most].tolist(), most})
    )
    if budget.cycles and isinstance(template.form, Euclidean):
        held = budget.most_prototypes(template, limit, shortlist=2)
        for size in sorted({min(round(gain * most), held) for gain in SHORTLIST_GAINS}):
            length = budget.longest_shortlist(template, size)
            if size > 1.15 * most and length >= max(0.6 * most, classes):
                yield size, length


def styled(request: Request, shape: Candidate) -> Iterator[Candidate]:
    """`shape` in every style that the user has left open."""
    return (shape._replace(recipe=replace(shape.recipe, **style)) for style in request.styles())
