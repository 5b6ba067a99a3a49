"""Making a budget pay for the windows as well as for their classifier."""

import dataclasses
from typing import Any

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.dataset import Dataset
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.fixed.model import FixedModel
from lvq_edge.search.budget import DEFAULT_FLASH
from lvq_edge.search.pool import Request, shapes
from lvq_edge.search.trials import material_of
from lvq_edge.training.recipe import Recipe


def first_affordable(
    dataset: Dataset, request: Request, plain: Recipe, lists: list[np.ndarray]
) -> int:
    """The longest list that leaves room for a classifier like the plain one, or else for any."""
    budget, has_rank = request.budget, Recipe(**request.settled).has_rank
    roomy: dict[str, Any] = {"per_class": plain.per_class} | (
        {"rank": plain.rank} if has_rank else {}
    )
    least: dict[str, Any] = {"per_class": 1} | ({"rank": 1} if has_rank else {})
    attempts = [(roomy, budget), (least, budget)]
    if not (budget.flash or request.has_fixed_size):
        attempts.insert(0, (roomy, dataclasses.replace(budget, flash=DEFAULT_FLASH)))
    for size, limits in attempts:
        for level, kept in enumerate(lists):
            if shapes(
                Request(size | request.settled, limits), material_of(narrowed(dataset, kept))
            ):
                return level
    return len(lists) - 1


def narrowed(dataset: Dataset, kept: np.ndarray) -> Dataset:
    names = [dataset.features[at] for at in kept]
    return dataclasses.replace(dataset, features=names, values=dataset.values[:, kept])


def behind(windows: Windows, model: FixedModel) -> FixedModel:
    """`model` with the windows that make its features."""
    named = {feature.name(windows.channels): feature for feature in windows.features}
    kept = replace(windows, features=[named[name] for name in model.features])
    return replace(model, windows=kept)


def paying_for(windows: Windows, request: Request) -> Request:
    def complete(model: FixedModel) -> FixedModel:
        return request.budget.complete(behind(windows, model))

    return Request(request.settled, dataclasses.replace(request.budget, complete=complete))
