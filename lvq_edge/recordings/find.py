"""The search for a model, with or without windows in front of it."""

import dataclasses
import functools
from typing import Any

from msgspec.structs import replace

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import split
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.recordings.choice import (
    FLEXIBLE,
    TILTED,
    Choice,
    Judge,
    is_clearly_better,
    is_no_worse,
    plain_recipe,
)
from lvq_edge.recordings.paying import behind, first_affordable, narrowed, paying_for
from lvq_edge.recordings.reading import Source
from lvq_edge.recordings.relevance import Ladder
from lvq_edge.recordings.variants import described_by, with_variants
from lvq_edge.search.candidates import FINAL_EFFORT
from lvq_edge.search.explore import Progress
from lvq_edge.search.find import Found, find_model
from lvq_edge.search.pool import Request, shapes
from lvq_edge.search.trials import material_of
from lvq_edge.text import counted
from lvq_edge.training.choices import resolve
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.threads import one_blas_thread

AIMS = {"seed", "optimize", "positive", "class_weights", "error_costs"}
PLAIN_FIELDS = {"per_class", "rank", "cost", "slope", "noise", "rate"}
AT_REST_WHEN_STUCK = ("step", "deviation", "band", "crossings")  # the cheapest first
TILT_NOTE = "Also trained on windows with x, y and z slightly turned, as by another mounting."
PLAIN_NOTE = "A larger model did not do clearly better, so this one is small; see --prototypes."


def find_model_of(
    source: Source, request: Request, report: Progress, watches_channels: bool = False
) -> Found:
    """A model of recordings keeps only some of the dataset's features, and names them.

    With `watches_channels` it keeps one for each channel that shows whether it is stuck.
    """
    dataset, windows, overlap = source
    if windows is None:
        return find_model(dataset, request, report=report)
    request = paying_for(windows, Request(resolve(request.settled, dataset), request.budget))
    settled, budget, folds = request.settled, request.budget, split(dataset, overlap)
    plain = replace(
        plain_recipe(len(dataset.classes)), **{k: settled[k] for k in AIMS & {*settled}}
    )
    pinned = sentries(dataset, windows) if watches_channels else []
    if settled.get("groups"):  # the distance names its columns
        pinned = [*range(len(dataset.features))]

    as_recorded = dataclasses.replace(dataset, variants=None)
    affordable = functools.partial(first_affordable, as_recorded, request, plain)

    def choose(data: Dataset, recipe: Recipe) -> Choice:
        ladder, judge = Ladder(windows, recipe, budget.target, pinned), Judge(data, folds, plain)
        return judge.choose(ladder, affordable, bool(budget.flash or budget.cycles))

    report(0, f"choosing among {len(dataset.features)} window features")
    with one_blas_thread():
        data, choice, notes = as_recorded, choose(as_recorded, plain), []
        if dataset.variants is not None and leaves_plain(settled) and folds.folds:
            recipe = replace(plain, **TILTED)
            if is_no_worse(with_tilts := choose(dataset, recipe), choice):
                data, choice, plain = dataset, with_tilts, recipe
        small = Request(plain_fields(plain) | settled, budget)
        if is_clearly_better(flexible := choose(as_recorded, replace(plain, **FLEXIBLE)), choice):
            data, choice = as_recorded, flexible
        elif leaves_plain(settled) and shapes(small, material_of(narrowed(data, choice.kept))):
            notes += [] if request.has_fixed_size else [PLAIN_NOTE]
            request = small

    rows, folds = with_variants(data, folds)
    own_columns = [
        fold._replace(values=rows.values[:, columns])
        for fold, columns in zip(folds.folds, choice.kept_in_folds, strict=True)
    ]
    folds = folds._replace(folds=own_columns)
    model, remarks = find_model(narrowed(rows, choice.kept), request, folds, report)
    if data.variants is not None:
        model, notes = described_by(narrowed(as_recorded, choice.kept), model), [TILT_NOTE, *notes]
    if dropped := len(dataset.features) - len(model.fixed.features):
        notes.insert(0, f"Dropped {counted(dropped, 'window feature')} not worth the cost.")
    return Found(replace(model, fixed=behind(windows, model.fixed)), notes + remarks)


def sentries(dataset: Dataset, windows: Windows) -> list[int]:
    found: dict[int, int] = {}
    varies = dataset.values.min(axis=0) < dataset.values.max(axis=0)
    for kind in AT_REST_WHEN_STUCK:
        for at, feature in enumerate(windows.features):
            if feature.kind == kind and varies[at]:
                found.setdefault(feature.channel, at)
    return [*found.values()]


def leaves_plain(settled: dict[str, Any]) -> bool:
    """Whether the user asked for no other kind of model."""
    asked, usual = Recipe(**settled), Recipe()
    others = set(settled) - AIMS - PLAIN_FIELDS - {"reject_cost", "outlier_cost"}
    is_usual = all(getattr(asked, name) == getattr(usual, name) for name in others)
    return is_usual and asked.cost in ("soft", "relative")


def plain_fields(plain: Recipe) -> dict[str, Any]:
    """Longer training would fit the recordings at hand, not the next."""
    steps = (plain.steps or 1) // FINAL_EFFORT
    return {name: getattr(plain, name) for name in PLAIN_FIELDS} | {"steps": steps}
