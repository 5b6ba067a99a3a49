"""From what the user named to fields of the recipe, once the data is known."""

import fnmatch
import numbers
import sys
from typing import Any

import numpy as np

from lvq_edge.data.dataset import Dataset
from lvq_edge.errors import LvqError, require
from lvq_edge.training.names import objective_of
from lvq_edge.training.presets import COLUMNS, settle
from lvq_edge.training.recipe import COUNTS, Recipe
from lvq_edge.training.validation import check_domain

MAX_COUNT = 10**9
LEAST_POSITIVE = 1e-6  # Training is in float32, where a much smaller factor wipes out the gradient.


def resolve(fields: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Turn names of classes and columns into indices, and check the data against the distance.

    `positive` may be a name, `class_weights` a dict by name, and `error_costs` a dict by pairs
    of names or by "TRUE:ANSWER". Fields that are resolved already stay as they are.
    """
    fields, classes = settle("auto", fields), dataset.classes
    if isinstance(fields.get("positive"), str):
        fields["positive"] = class_index(fields["positive"], classes)
    objective = objective_of(fields.get("optimize", "accuracy")).name
    if objective in ("fbeta", "sensitivity", "auroc") and len(classes) == 2:
        first, second = np.bincount(dataset.labels, minlength=2)
        fields.setdefault("positive", int(second <= first))
    if isinstance(fields.get("class_weights"), dict):
        weights = [1.0] * len(classes)
        for name, weight in fields["class_weights"].items():
            weights[class_index(name, classes)] = as_float(
                weight, f"the weight of the class {name}"
            )
        fields["class_weights"] = tuple(weights)
    if isinstance(fields.get("error_costs"), dict):
        costs = 1 - np.eye(len(classes))
        for confusion, cost in fields["error_costs"].items():
            costs[class_pair(confusion, classes)] = as_float(cost, "an error cost")
        fields["error_costs"] = tuple(map(tuple, costs.tolist()))
    if "@" in fields.get("distance", ""):
        wanted = [term.partition("@") for term in fields["distance"].split("+")]
        everything = tuple(range(len(dataset.features)))
        groups = [columns(text, dataset.features) if at else everything for _, at, text in wanted]
        fields |= {"distance": COLUMNS.sub("", fields["distance"]), "groups": tuple(groups)}
    recipe = Recipe(**fields)
    recipe.check_classes(len(classes))
    check_trainable(recipe)
    check_domain(recipe, dataset.values, dataset.features)
    return fields | {name: int(fields[name]) for name in (*COUNTS, "tangents") if fields.get(name)}


def as_float(value: Any, what: str) -> float:
    is_number = isinstance(value, numbers.Real)
    require(is_number and abs(value) <= sys.float_info.max, f"{what} must be a finite number")
    return float(value)


def check_trainable(recipe: Recipe) -> None:
    """These limits bind new training only, so that every saved recipe still loads."""
    for name in (*COUNTS, "tangents"):
        require((getattr(recipe, name) or 0) <= MAX_COUNT, f"{name} must be at most {MAX_COUNT:,}")
    for name in ("slope", "rate", "reject_cost", "outlier_cost"):
        value, words = getattr(recipe, name), name.replace("_", " ")
        is_large_enough = value is None or value >= LEAST_POSITIVE
        require(is_large_enough, f"the {words} must be at least {LEAST_POSITIVE:g}")


def class_index(name: str, classes: list[str]) -> int:
    shown = ", ".join(classes[:10]) + (", ..." if len(classes) > 10 else "")
    require(name in classes, f"there is no class {name!r}; the classes are {shown}")
    return classes.index(name)


def class_pair(confusion: str | tuple[str, str], classes: list[str]) -> tuple[int, int]:
    if isinstance(confusion, str):  # a name may itself hold a colon
        cuts = [(confusion[:at], confusion[at + 1 :]) for at, c in enumerate(confusion) if c == ":"]
        require(cuts, f"{confusion!r} does not name two classes as TRUE:ANSWER")
        confusion = max(cuts, key=lambda names: sum(name in classes for name in names))
    return class_index(confusion[0], classes), class_index(confusion[1], classes)


def columns(text: str, features: list[str]) -> tuple[int, ...]:
    """Names, numbers from 1, ranges `first..last` of either, and patterns, between commas."""

    def index(name: str) -> int:
        if name in features:
            return features.index(name)
        if name.isdecimal() and 1 <= int(name) <= len(features):
            return int(name) - 1
        raise LvqError(
            f"the distance names {name!r}, which is none of the {len(features)} features"
        )

    found: list[int] = []
    for item in map(str.strip, text.split(",")):
        first, dots, last = item.partition("..")
        if item in features:
            found.append(index(item))
        elif dots:
            require(index(first) <= index(last), f"the range {item!r} runs backwards")
            found += range(index(first), index(last) + 1)
        else:
            matches = [j for j, name in enumerate(features) if fnmatch.fnmatchcase(name, item)]
            found += matches or [index(item)]
    return tuple(dict.fromkeys(found))
