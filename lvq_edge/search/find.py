"""From a Dataset and a request to the best model that fits."""

import dataclasses
import itertools
import math
from typing import NamedTuple

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import Split, split
from lvq_edge.errors import LvqError, require
from lvq_edge.fixed.model import MAX_PROTOTYPES
from lvq_edge.quantize.record import recorded
from lvq_edge.saved.model import HeldOut, SavedModel, Tried
from lvq_edge.search.budget import DEFAULT_FLASH, stand_in
from lvq_edge.search.candidates import Material, final_build
from lvq_edge.search.committee import committee_of, imitation
from lvq_edge.search.explore import Progress, explore, openings
from lvq_edge.search.few_rows import NOTE, plain_request
from lvq_edge.search.pool import Request, shapes, sizes, templates
from lvq_edge.search.trials import JUDGED, Trials, material_of
from lvq_edge.training.choices import resolve
from lvq_edge.training.threads import one_blas_thread

USEFUL_RANK = 7
VOTE_NOTE = "Several candidates did about equally well, so the model learned their vote."


class Found(NamedTuple):
    model: SavedModel  # the classifier alone, without what `Budget.complete` adds
    notes: list[str]


def find_model(
    dataset: Dataset,
    request: Request,
    folds: Split | None = None,
    report: Progress = lambda share, text: None,
) -> Found:
    """Without a budget or a size, the smallest model within noise of the best in 4 KiB."""
    request = dataclasses.replace(request, settled=resolve(request.settled, dataset))
    size = request.settled.get("per_class", 1) * len(dataset.classes)
    require(size <= MAX_PROTOTYPES, f"{size:,} prototypes are over the limit of {MAX_PROTOTYPES:,}")
    with one_blas_thread():
        material = material_of(dataset)
        notes: list[str] = []
        asked = request.budget
        prefer_small = not (asked.flash or asked.cycles)
        folds = folds or split(dataset)
        if plain := plain_request(request, material, dataset, folds):
            request, notes = plain, [NOTE]
        elif not (asked.flash or request.has_fixed_size or "rank" in request.settled):
            request, notes = with_default_flash(request, material)
        fitting = shapes(request, material)
        if not fitting:
            raise LvqError(impossible(request, material))

        trials = Trials(dataset, folds, prefer_small)
        held_out, tried, committee, expected = None, [], None, 0.0
        if trials.tasks:
            explore(trials, request, material, fitting, report)
            committee = committee_of(trials, request, material, fitting)
            winner = committee.pupil if committee else trials.candidates[trials.choose()]
            if winner not in trials.candidates:
                trials.run([winner])
            expected = trials.score(trials.candidates.index(winner))
            held_out = HeldOut(trials.split.method, *trials.honest_confusions())
            tried = [
                Tried(
                    c.describe(), round(trials.score(i, JUDGED), 5), c.flash, c.cycles, c == winner
                )
                for i, c in enumerate(trials.candidates)
            ]
        else:
            winner = openings(fitting, len(dataset.classes))[0]
        del trials

        if committee:
            trained, fixed = imitation(committee, material, dataset, folds)
            notes.append(VOTE_NOTE)
        else:
            trained, fixed = final_build(winner, material, expected)
        laid_out = request.budget.laid_out(fixed)
        require(laid_out, "the trained model is over its budget; try a slightly different one")
        assert laid_out is not None
        facts = {"label_column": dataset.label_column, "held_out": held_out, "tried": tried}
        limits = {"target": asked.target, "flash_budget": asked.flash, "cycle_budget": asked.cycles}
        model = recorded(laid_out, trained, material.rows, material.columns, **facts, **limits)
    return Found(model, notes)


def with_default_flash(request: Request, material: Material) -> tuple[Request, list[str]]:
    """4 KiB, doubled until a prototype for each class fits at a rank that can tell them apart."""
    useful = min(len(material.classes) - 1, USEFUL_RANK, len(material.features))
    template = next(
        m for recipe, m in templates(request, material, {}) if (recipe.rank or useful) >= useful
    )
    needed, flash = request.budget.footprint(template).flash, DEFAULT_FLASH
    while flash < needed:
        flash *= 2
    note = f"Nothing useful fits the default of 4 KiB, so the flash budget is {flash // 1024} KiB."
    budget = dataclasses.replace(request.budget, flash=flash)
    return dataclasses.replace(request, budget=budget), [note] * (flash > DEFAULT_FLASH)


def impossible(request: Request, material: Material) -> str:
    """Name the smallest budget that would do, keeping as much of the user's as possible."""
    budget = request.budget
    free = Request(request.settled, dataclasses.replace(budget, flash=None, cycles=None))
    costs = [
        cost
        for metric in request.metrics(material)
        for _, template in itertools.islice(templates(request, material, metric), 4)
        for cost, _ in budget.layouts(stand_in(template, *next(sizes(free, material, template))))
    ]
    flash, cycles = budget.flash or math.inf, budget.cycles or math.inf
    least = min(costs, key=lambda c: (max(c.flash / flash, 1) * max(c.cycles / cycles, 1), c))
    needs = [f"--flash {least.flash}"] * (least.flash > flash)
    needs += [f"--cycles {least.cycles}"] * (least.cycles > cycles)
    return f"no model fits this budget on {budget.target}; the smallest needs {' and '.join(needs)}"
