"""One model that could be trained: a recipe with the shape of its integer tables."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.rows import Rows, distinct_rows
from lvq_edge.fixed.forms.linear import NARROW_BITS
from lvq_edge.fixed.model import FixedModel
from lvq_edge.quantize.fine_tuning import fine_tuned
from lvq_edge.quantize.selection import quantize
from lvq_edge.saved.columns import Columns, describe
from lvq_edge.saved.model import SavedModel, description, shortlist_and_bits
from lvq_edge.training.assemble import usual_sampling
from lvq_edge.training.forms import Mapped
from lvq_edge.training.objectives import confusion_of, score
from lvq_edge.training.parallel import in_parallel
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trained import Trained
from lvq_edge.training.trainer import train

FINAL_EFFORT = 3  # times the steps of a trial


class TrainingSet(NamedTuple):
    """Rows to train on, with the statistics and names that quantisation needs."""

    rows: Rows
    columns: Columns
    features: list[str]
    classes: list[str]

    @classmethod
    def of(
        cls, dataset: Dataset, chosen: np.ndarray | slice = slice(None), augmented: bool = True
    ) -> "TrainingSet":
        """The `chosen` rows, and their augmented copies if there are any."""
        values, labels = dataset.values[chosen], dataset.labels[chosen]
        weights = dataset.rare_class_factors()[labels] * dataset.row_weights[chosen]
        if augmented and dataset.augmented is not None:
            values = np.vstack([values, *dataset.augmented[chosen].swapaxes(0, 1)])
            labels, weights = (np.resize(column, len(values)) for column in (labels, weights))
        rows = distinct_rows(values, labels, weights, len(dataset.classes))
        return cls(rows, describe(rows.x), dataset.features, dataset.classes)


class Candidate(NamedTuple):
    recipe: Recipe
    size: int  # prototypes
    flash: int = 0
    cycles: int = 0
    shortlist: int = 0
    bits: int = NARROW_BITS

    @classmethod
    def of(cls, model: SavedModel) -> "Candidate":
        """What would train a finished model again."""
        form = model.fixed.form
        return cls(model.trained.recipe, form.size, 0, 0, *shortlist_and_bits(form))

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

    def final_recipe(self, rows: int) -> Recipe:
        """The last fit runs once, so it can afford more steps than a trial."""
        # A sampler that skips the easy rows halves the cost of a step.
        is_sampled = (self.recipe.sampling or usual_sampling(self.recipe, rows)) != "uniform"
        return replace(
            self.recipe, steps=FINAL_EFFORT * (1 + is_sampled) * (self.recipe.steps or 1)
        )


def quantized(
    trained: Trained, candidate: Candidate, examples: TrainingSet
) -> tuple[Trained, FixedModel]:
    """The integer model, and the float one with its prototypes in the same order."""
    fixed = quantize(trained, *examples, candidate.bits)
    if candidate.shortlist and isinstance(trained.form, Mapped):
        rows, spread = examples.rows, examples.columns.spread
        fixed, order = fine_tuned(fixed, rows, spread, trained.recipe, candidate.shortlist)
        form = replace(trained.form, points=trained.form.points[order])
        trained = replace(trained, form=form, labels=fixed.labels)
    return trained, fixed


def build(candidate: Candidate, examples: TrainingSet) -> tuple[Trained, FixedModel]:
    return quantized(train(examples.rows, candidate.recipe), candidate, examples)


def final_fit(candidate: Candidate, examples: TrainingSet) -> tuple[Trained, FixedModel]:
    """A long fit, unless one of a trial's length gives the better integer model on these rows.

    Cross-validation only vouches for the short fit. The long one can draw borders that are too fine
    for the integer tables.
    """
    rows = examples.rows

    def integer_score(built: tuple[Trained, FixedModel]) -> float:
        trained, fixed = built
        given = fixed.predict(fixed.scaling.apply(rows.x[:, trained.form.kept]))
        return score(candidate.recipe, confusion_of(rows.y, given, rows.classes, rows.weights))

    longer = candidate._replace(recipe=candidate.final_recipe(len(rows.y)))
    fits = in_parallel(build, [(longer, examples), (candidate, examples)], locally=True)
    return max(fits, key=integer_score)
