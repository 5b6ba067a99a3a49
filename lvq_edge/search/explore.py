"""Which candidates to try next, until the work allowed is spent."""

from collections.abc import Callable

import numpy as np

from lvq_edge.fixed.forms.linear import MAX_BITS
from lvq_edge.quantize.selection import TOLERATED_LOSS
from lvq_edge.search.candidates import Candidate, Material
from lvq_edge.search.pool import Request, shapes, styled
from lvq_edge.search.surrogate import USUAL_RANK, coordinates, doubts, most_unlike, posterior
from lvq_edge.search.trials import FLOAT, Trials
from lvq_edge.search.work import work, work_allowed

OPENINGS = 7
AT_ONCE = 2  # fixed, so that the outcome does not depend on the number of cores
MOST_TRIALS = 48
OPTIMISM = 1.0  # deviations by which an untried candidate is given the benefit of the doubt

Progress = Callable[[float, str], None]


def explore(
    trials: Trials, request: Request, material: Material, fitting: list[Candidate], report: Progress
) -> None:
    classes = len(material.classes)
    allowed = work_allowed(len(material.rows.y))
    scores: list[float] = []

    def spent() -> float:
        done = len(trials.tasks) * sum(work(c, material) for c in trials.candidates)
        return max(done / allowed, len(trials.candidates) / MOST_TRIALS)

    def run(batch: list[Candidate]) -> None:
        trials.run(batch)
        scores.extend(map(trials.score, range(len(scores), len(trials.candidates))))
        report(min(spent(), 1), f"{len(scores)} tried, best {max(scores):.1%}")

    run(openings(fitting, classes))
    best = max(range(len(trials.candidates)), key=lambda index: trials.score(index, FLOAT))
    loses = trials.score(best, FLOAT) > trials.score(best) + 2 * TOLERATED_LOSS
    if loses or trials.loses_a_class(best):
        wide = shapes(request, material, MAX_BITS)
        run(openings(wide, classes)[:AT_ONCE])
        fitting = fitting + wide
    if request.has_fixed_size:
        return
    pool = [candidate for shape in fitting for candidate in styled(request, shape)]
    places = coordinates(pool, classes)
    handicaps = doubts(pool, trials.dataset, trials.split.independent, trials.prefer_small)
    index_of = {candidate: index for index, candidate in enumerate(pool)}
    while spent() < 1 and len(trials.candidates) < len(pool):
        tried = [index_of[candidate] for candidate in trials.candidates]
        run([pool[index] for index in promising(places, handicaps, tried, *trials.log_errors())])


def openings(fitting: list[Candidate], classes: int) -> list[Candidate]:
    """A likely model of each metric, then others as unlike those before as possible."""
    if len(fitting) <= 2:
        return fitting
    usual = min(max(classes, 5), USUAL_RANK, max(c.recipe.rank or 1 for c in fitting))

    def oddness(c: Candidate) -> tuple[float, int, int]:
        """Local maps do the work that many prototypes do under one map."""
        wanted = (2 if c.recipe.local else 32) * classes
        by_rank = abs(np.log((c.recipe.rank or usual) / usual / (2 if c.recipe.local else 1)))
        return 2 * by_rank + abs(np.log(c.size / wanted)), c.shortlist, -c.size

    firsts = [
        min((c for c in fitting if c.metric == metric), key=oddness)
        for metric in dict.fromkeys(c.metric for c in fitting)
    ]
    others = [
        c
        for c in fitting
        if c.metric == firsts[0].metric and usual / 3 <= (c.recipe.rank or usual) <= 3 * usual
    ]
    return most_unlike([*dict.fromkeys(firsts + others)], classes, len(firsts), OPENINGS)


def promising(
    places: np.ndarray,
    handicaps: np.ndarray,
    tried: list[int],
    errors: np.ndarray,
    noise: np.ndarray,
) -> list[int]:
    """The untried candidates whose error could be lowest."""
    chosen: list[int] = []
    for _ in range(min(AT_ONCE, len(places) - len(tried))):
        mean, deviation = posterior(places[tried + chosen], errors, noise, places)
        hope = mean - OPTIMISM * deviation + handicaps * np.sqrt(noise.max())
        hope[tried + chosen] = np.inf
        chosen.append(int(hope.argmin()))
        # Suppose that it comes out as expected, so that the next one looks elsewhere.
        errors, noise = np.append(errors, mean[chosen[-1]]), np.append(noise, noise.min())
    return chosen
