"""Where the rows cannot tell the best candidates apart, one model learns their vote."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import Split
from lvq_edge.fixed.model import FixedModel
from lvq_edge.search.candidates import Candidate, Material, final_build
from lvq_edge.search.jobs import side_by_side
from lvq_edge.search.pool import Request
from lvq_edge.search.surrogate import most_unlike
from lvq_edge.search.trials import Trials
from lvq_edge.training.imitation import beliefs, voted_rows
from lvq_edge.training.smoother import fit_smoother
from lvq_edge.training.trained import Trained
from lvq_edge.training.trainer import train

VOTERS, FEWEST_VOTERS = 7, 3
PUPIL_AMONG = 8  # the best so many
MOST_ROWS, MOST_FEATURES = 8000, 500
SMOOTHED_ROWS = 3000  # past which a smoother takes long and adds little
SMOOTHER_SAY = 2  # times that of all other voters together
MADE_UP_ROWS = 36_000
ROOM = 8  # prototypes a class that the pupil gets at least, as far as they fit
PUPIL = {"cost": "soft", "slope": 20.0, "noise": 0.0, "sampling": "uniform", "steps": 900}


class Committee(NamedTuple):
    voters: list[Candidate]
    pupil: Candidate


def committee_of(
    trials: Trials, request: Request, material: Material, fitting: list[Candidate]
) -> Committee | None:
    """None if the winner is to stand alone. Voters that are alike would err alike."""
    is_open = request.may_imitate and request.settled.keys() <= {"seed"}
    (rows, features), classes = material.rows.x.shape, len(material.classes)
    if not is_open or trials.prefers_small() or rows > MOST_ROWS or features > MOST_FEATURES:
        return None
    leaders = trials.leaders()
    if len(leaders) < FEWEST_VOTERS:
        return None
    pupil = max(leaders[:PUPIL_AMONG], key=lambda c: c.parameters(features, classes))
    larger = [
        shape._replace(recipe=replace(pupil.recipe, total=shape.size))
        for shape in fitting
        if (shape.metric, shape.recipe.rank, shape.bits)
        == (pupil.metric, pupil.recipe.rank, pupil.bits)
        and pupil.size < shape.size <= ROOM * classes
        and not shape.shortlist
    ]
    pupil = max([pupil, *larger], key=lambda c: c.size)
    return Committee(most_unlike(leaders, classes, 1, VOTERS), pupil)


def imitation(
    committee: Committee, material: Material, dataset: Dataset, folds: Split
) -> tuple[Trained, FixedModel]:
    rows, pupil = material.rows, committee.pupil
    recipes = [
        replace(recipe, steps=2 * (recipe.steps or 1), seed=recipe.seed ^ (place << 24))
        for place, recipe in enumerate(voter.recipe for voter in committee.voters)
    ]
    voters = side_by_side(train, [(rows, recipe) for recipe in recipes], here=True)

    def votes(raw: np.ndarray) -> np.ndarray:
        total = np.mean([beliefs(voter, raw, rows.classes) for voter in voters], axis=0)
        if len(dataset.labels) > SMOOTHED_ROWS:
            return total
        smoother = fit_smoother(dataset.values, dataset.labels, folds.blocks, voters)
        return total + SMOOTHER_SAY * smoother.beliefs(raw)

    lessons = voted_rows(rows, votes, MADE_UP_ROWS, pupil.recipe.seed)
    pupil = pupil._replace(recipe=replace(pupil.recipe, **PUPIL))
    return final_build(pupil, material._replace(rows=lessons))
