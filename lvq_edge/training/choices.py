"""Fitting a recipe to the data: names become indices, and what cannot be trained is refused.

All of it happens before training takes any memory.
"""

import fnmatch
import numbers
import sys
from typing import Any

import numpy as np

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.rows import Rows
from lvq_edge.errors import LvqError, require
from lvq_edge.fixed.model import MAX_PROTOTYPES
from lvq_edge.training.presets import COLUMNS, settle
from lvq_edge.training.recipe import COUNTS, Recipe, objective_of

MAX_COUNT = 10**9
LEAST_POSITIVE = 1e-6  # Training is in float32, where a much smaller factor wipes out the gradient.

MAX_EXEMPLARS = 10_000
MAX_NUMBERS = 25_000_000  # in one table of the model
MAX_CELLS = 1 << 27  # in one float32 matrix of the training
WIDE_SUPPORT = 24  # rows in a mixture while it trains

FEWEST_COLUMNS = {"pearson": 3, "cauchy-schwarz": 2, "sobolev": 2}
NON_NEGATIVE = ("kl", "cauchy-schwarz", "precomputed")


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


def check_size(rows: Rows, recipe: Recipe) -> None:
    capacity, features = np.bincount(rows.y), rows.x.shape[1]
    size = int(min(recipe.total or np.minimum(capacity, recipe.per_class).sum(), capacity.sum()))
    most, kind = (
        (MAX_EXEMPLARS, f"{recipe.exemplars} ") if recipe.exemplars else (MAX_PROTOTYPES, "")
    )
    require(size <= most, f"{size:,} {kind}prototypes are over the limit of {most:,}")
    require(
        size * features <= MAX_NUMBERS,
        f"{size:,} prototypes of {features:,} features are over the limit of {MAX_NUMBERS:,} "
        "numbers; use fewer of either",
    )
    maps = {"class": rows.classes, "prototype": size}.get(recipe.local or "", 1)
    weights = maps * features * (min(recipe.rank or features, features) if recipe.has_rank else 1)
    require(
        weights <= MAX_NUMBERS,
        f"a metric of {weights:,} weights is over the limit of {MAX_NUMBERS:,}; give a lower rank",
    )
    if recipe.exemplars == "relational":
        support = recipe.support or WIDE_SUPPORT
        cells = size * support * (support if recipe.is_precomputed else features)
        require(
            cells <= MAX_CELLS,
            f"{size:,} mixtures of {support:,} rows need {cells:,} numbers, over the limit of "
            f"{MAX_CELLS:,}; use fewer prototypes or a lower support",
        )


def check_domain(recipe: Recipe, values: np.ndarray, features: list[str]) -> None:
    """Refuse values for which a term of the distance is not defined."""
    for number, (name, _) in enumerate(recipe.terms):
        own, names = values, features
        if recipe.groups:
            group = list(recipe.groups[number])
            own, names = values[:, group], [features[j] for j in group]
        fewest, width = FEWEST_COLUMNS.get(name, 1), len(names)
        require(width >= fewest, f"{name} needs {fewest} or more columns, not {width} feature(s)")
        if name == "complex":
            require(
                width % 2 == 0,
                f"complex needs columns in real and imaginary pairs, not {width} feature(s)",
            )
        if name in NON_NEGATIVE and own.min() < 0:
            row, column = np.argwhere(own < 0)[0]
            raise LvqError(
                f"Negative values in data are outside the domain of {name}:"
                f" {names[column]!r} is {own[row, column]:g} in row {row + 1:,}"
            )
        if name in ("pearson", "cauchy-schwarz"):
            flat = np.flatnonzero((own == (own[:, :1] if name == "pearson" else 0)).all(axis=1))
            if len(flat):
                raise LvqError(
                    f"row {flat[0] + 1:,} is {own[flat[0], 0]:g} in every column,"
                    f" so it has no shape for {name} to compare"
                )
