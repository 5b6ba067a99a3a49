"""One model that the search could train, and how it is built and tried."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.rows import Rows, distinct_rows
from lvq_edge.fixed.forms.linear import NARROW_BITS
from lvq_edge.fixed.model import FixedModel
from lvq_edge.quantize.fine_tuning import fine_tuned
from lvq_edge.quantize.selection import quantize
from lvq_edge.saved.columns import Columns, describe
from lvq_edge.search.description import description
from lvq_edge.search.jobs import side_by_side
from lvq_edge.training.assemble import MANY_ROWS
from lvq_edge.training.forms import Mapped
from lvq_edge.training.objectives import confusion_of, score
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.threads import one_blas_thread
from lvq_edge.training.trained import Trained
from lvq_edge.training.trainer import train

FINAL_EFFORT = 3  # times the steps of a trial
STARTS = 2


class Candidate(NamedTuple):
    recipe: Recipe
    size: int
    flash: int
    cycles: int
    shortlist: int = 0
    bits: int = NARROW_BITS

    @property
    def metric(self) -> tuple[str, str]:
        return self.recipe.metric, self.recipe.local or ""

    def map_weights(self, features: int, classes: int) -> int:
        maps = {"class": classes, "prototype": self.size}.get(self.recipe.local or "", 1)
        return maps * features * (self.recipe.rank or 1)

    def parameters(self, features: int, classes: int) -> int:
        return self.map_weights(features, classes) + self.size * (self.recipe.rank or features)

    def describe(self) -> str:
        return description(self.recipe, self.size, self.shortlist, self.bits)


class Material(NamedTuple):
    """Rows to train on, with all that building a model from them needs."""

    rows: Rows
    columns: Columns
    features: list[str]
    classes: list[str]

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray | None,
        features: list[str],
        classes: list[str],
    ) -> "Material":
        rows = distinct_rows(values, labels, weights, len(classes))
        return cls(rows, describe(rows.x), features, classes)


def build(candidate: Candidate, material: Material) -> tuple[Trained, FixedModel]:
    with one_blas_thread():
        trained = train(material.rows, candidate.recipe)
        fixed = quantize(trained, *material, candidate.bits)
        if candidate.shortlist and isinstance(trained.form, Mapped):
            spread = material.columns.spread
            fixed, order = fine_tuned(
                fixed, material.rows, spread, candidate.recipe, candidate.shortlist
            )
            form = replace(trained.form, points=trained.form.points[order])
            trained = replace(trained, form=form, labels=fixed.labels)
    return trained, fixed


def final_build(
    candidate: Candidate, material: Material, expected: float = 0
) -> tuple[Trained, FixedModel]:
    """Train longer than a trial can afford, and keep the start that fits its rows best.

    Starts that miss the `expected` held-out score even on their own rows have gone wrong, so
    some of a trial's length then join them.
    """
    recipe, rows = candidate.recipe, material.rows
    # The sampler of a long table skips the easy rows, which halves the cost of a step.
    steps = FINAL_EFFORT * (recipe.steps or 1) * (2 if len(rows.y) >= MANY_ROWS else 1)

    def fit_of(models: tuple[Trained, FixedModel]) -> float:
        given = models[1].predict_raw(rows.x[:, models[0].form.kept])
        return score(recipe, confusion_of(rows.y, given, rows.classes, rows.weights))

    def starts(steps: int | None) -> list[tuple[float, tuple[Trained, FixedModel]]]:
        recipes = (
            replace(recipe, steps=steps, seed=recipe.seed ^ (k << 31)) for k in range(STARTS)
        )
        jobs = [(candidate._replace(recipe=each), material) for each in recipes]
        return [(fit_of(models), models) for models in side_by_side(build, jobs, here=True)]

    built = starts(steps)
    if all(fit < expected for fit, _ in built):
        built += starts(recipe.steps)
    return max(built, key=lambda start: start[0])[1]


def answers(candidate: Candidate, material: Material, test: np.ndarray) -> np.ndarray:
    """What the integer model, then the float one, says of the `test` rows; and half the margins."""
    with one_blas_thread():
        trained, fixed = build(candidate, material)
        x = fixed.scaling.apply(test[:, trained.form.kept])
        margins = (
            fixed.classify(x).margin >> 1 if candidate.recipe.reject_cost else np.zeros(len(x))
        )
        return np.array([fixed.predict(x), trained.predict(test), margins], np.int16)
