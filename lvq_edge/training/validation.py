"""Refusing data and sizes that a recipe cannot take, before training takes any memory."""

import numpy as np

from lvq_edge.data.rows import Rows
from lvq_edge.errors import LvqError, require
from lvq_edge.fixed.model import MAX_PROTOTYPES
from lvq_edge.training.recipe import Recipe

MAX_EXEMPLARS = 10_000
MAX_NUMBERS = 25_000_000  # in one table of the model
MAX_CELLS = 1 << 27  # in one float32 matrix of the training
WIDE_SUPPORT = 24  # rows in a mixture while it trains

FEWEST_COLUMNS = {"pearson": 3, "cauchy-schwarz": 2, "sobolev": 2}
NON_NEGATIVE = ("kl", "cauchy-schwarz", "precomputed")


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
