"""Bayesian optimisation over the candidate space, until the work budget is spent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import Split
from lvq_edge.errors import LvqError, require
from lvq_edge.export.budget import DEFAULT_FLASH
from lvq_edge.fixed.forms.linear import MAX_BITS
from lvq_edge.fixed.model import MAX_PROTOTYPES
from lvq_edge.quantize.candidate import Candidate, TrainingSet
from lvq_edge.quantize.selection import TOLERATED_LOSS
from lvq_edge.saved.model import HeldOut, Tried
from lvq_edge.search.space import Space, work, work_budget
from lvq_edge.search.surrogate import USUAL_RANK, coordinates, most_diverse, posterior
from lvq_edge.search.trials import Trials

INITIAL_DESIGN, MOST_TRIALS = 7, 48
LOW_NOISE = 0.05
AT_ONCE = 2  # fixed, so that the outcome does not depend on the number of cores

Progress = Callable[[float, str], None]  # the share of the work that is done, and what goes on


class Found(NamedTuple):
    ranked: list[Candidate]  # the winner, then the other trials from the best to the worst
    space: Space  # with the default budget, where that applies
    notes: list[str]
    held_out: HeldOut | None = None
    tried: tuple[Tried, ...] = ()


def search(
    dataset: Dataset, split: Split, asked: Space, examples: TrainingSet, report: Progress
) -> Found:
    """Without a budget or a size, it looks for the smallest model that is as good as any."""
    size = asked.fixed.get("per_class", 1) * len(dataset.classes)
    require(size <= MAX_PROTOTYPES, f"{size:,} prototypes are over the limit of {MAX_PROTOTYPES:,}")
    space, notes = asked.with_default_flash(examples), []
    if (flash := space.budget.flash or 0) > (asked.budget.flash or DEFAULT_FLASH):
        notes.append(
            f"Nothing useful fits the default of 4 KiB, so the flash budget is {flash // 1024} KiB."
        )
    if not (shapes := space.shapes(examples)):
        raise LvqError(space.why_empty(examples))
    if not split.folds:
        return Found(initial_design(shapes, len(dataset.classes))[:1], space, notes)

    trials = Trials(dataset, split, prefers_small=not asked.budget.is_given)
    optimise(trials, space, examples, shapes, report)
    winner = trials.candidates[trials.choose()]
    tried = tuple(
        Tried(c.describe(), round(trials.score(index), 5), c.flash, c.cycles, c == winner)
        for index, c in enumerate(trials.candidates)
    )
    held_out = HeldOut(split.method, *trials.nested_confusions())
    by_error = (
        trials.candidates[index] for index in np.argsort(trials.log_errors()[0], stable=True)
    )
    return Found(list(dict.fromkeys([winner, *by_error])), space, notes, held_out, tried)


def optimise(
    trials: Trials, space: Space, examples: TrainingSet, shapes: list[Candidate], report: Progress
) -> None:
    classes, allowed = len(examples.classes), work_budget(len(examples.rows.y))
    scores: list[float] = []

    def spent() -> float:
        done = len(trials.split.folds) * sum(work(c, examples) for c in trials.candidates)
        return max(done / allowed, len(trials.candidates) / MOST_TRIALS)

    def run(batch: list[Candidate]) -> None:
        trials.run(batch)
        scores.extend(map(trials.score, range(len(scores), len(trials.candidates))))
        report(min(spent(), 1), f"{len(scores)} tried, best {max(scores):.1%}")

    run(initial_design(shapes, classes))
    best = max(range(len(scores)), key=lambda index: trials.score(index, "floating"))
    loss = trials.score(best, "floating") - trials.score(best, "integer")
    if loss > 2 * TOLERATED_LOSS or trials.loses_a_class(best):  # 16-bit tables join the space.
        wide = space.shapes(examples, MAX_BITS)
        run(initial_design(wide, classes)[:AT_ONCE])
        shapes = shapes + wide
    if space.has_fixed_size:
        return
    least = space.least_noise(shapes[0])
    if least > LOW_NOISE:
        # Much noise drowns a fine border behind correlated features, which a full matrix can find.
        linear = min(shapes, key=lambda c: (c.size, bool(c.recipe.local), -(c.recipe.rank or 0)))
        run([linear._replace(recipe=replace(linear.recipe, noise=LOW_NOISE))])
        least = 0 if len(scores) - 1 in trials.leaders() else least
    pool = [*dict.fromkeys(space.with_every_cost(shapes, least) + trials.candidates)]
    places, index_of = coordinates(pool, classes), {c: index for index, c in enumerate(pool)}
    while spent() < 1 and len(trials.candidates) < len(pool):
        tried = [index_of[candidate] for candidate in trials.candidates]
        run([pool[index] for index in acquire(places, tried, *trials.log_errors())])


def initial_design(shapes: list[Candidate], classes: int) -> list[Candidate]:
    """A likely model of each metric, then others that differ from those as much as possible."""
    if len(shapes) <= 2:
        return shapes
    usual = min(max(classes, 5), USUAL_RANK, max(c.recipe.rank or 1 for c in shapes))

    def distance_from_usual(c: Candidate) -> tuple[float, int, int]:
        # A map for each class does the work that many prototypes do under one map.
        size, rank = (2 * classes, 2 * usual) if c.recipe.local else (32 * classes, usual)
        by_rank = abs(np.log((c.recipe.rank or usual) / rank))
        return 2 * by_rank + abs(np.log(c.size / size)), c.shortlist, -c.size

    firsts = [
        min((c for c in shapes if c.metric == metric), key=distance_from_usual)
        for metric in dict.fromkeys(c.metric for c in shapes)
    ]
    others = [
        c
        for c in shapes
        if c.metric == firsts[0].metric and usual / 3 <= (c.recipe.rank or usual) <= 3 * usual
    ]
    return most_diverse([*dict.fromkeys(firsts + others)], classes, len(firsts), INITIAL_DESIGN)


def acquire(
    places: np.ndarray, tried: list[int], errors: np.ndarray, noise: np.ndarray
) -> list[int]:
    """The untried candidates with the least lower confidence bound on their error."""
    chosen: list[int] = []
    for _ in range(min(AT_ONCE, len(places) - len(tried))):
        mean, deviation = posterior(places[tried + chosen], errors, noise, places)
        bounds = mean - deviation
        bounds[tried + chosen] = np.inf
        chosen.append(int(bounds.argmin()))
        # Suppose that it comes out as expected, so that the next one looks elsewhere.
        errors, noise = np.append(errors, mean[chosen[-1]]), np.append(noise, noise.min())
    return chosen
