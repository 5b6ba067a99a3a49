"""The front ends that training can put before a classifier, and how each selects its features."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.config import TrainConfig
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import Split
from lvq_edge.export.budget import DEFAULT_FLASH
from lvq_edge.fixed.model import FixedModel
from lvq_edge.quantize.candidate import FINAL_EFFORT, TrainingSet
from lvq_edge.search.elimination import Elimination, Subset
from lvq_edge.search.space import Space
from lvq_edge.search.windowing import windowed
from lvq_edge.text import counted
from lvq_edge.training.recipe import Recipe

GOALS = {"seed", "optimize", "positive", "class_weights", "error_costs"}
BASELINE_FIELDS = {"per_class", "rank", "cost", "slope", "noise", "rate"}
AUGMENTED = {"noise": 0.25, "slope": 5.0}  # Rotations do part of what input noise does.
FLEXIBLE = {"noise": 0.05, "per_class": 12}
ZERO_WHEN_STUCK = ("step", "deviation", "band", "crossings")  # the cheapest first
AUGMENTED_NOTE = "Also trained on windows with x, y and z slightly turned, as by another mounting."
BASELINE_NOTE = "A larger model did not do clearly better, so this one is small; see --prototypes."


class Selection(NamedTuple):
    """What the search for the classifier starts from."""

    dataset: Dataset  # with the selected features alone
    split: Split
    space: Space
    notes: list[str]


class TableFrontEnd:
    """Every column of a table is a feature."""

    unit = "row"

    def __init__(self, dataset: Dataset, _config: TrainConfig) -> None:
        self.dataset = dataset
        # More folds buy fewer trials, but under two rows a feature are too few to learn a metric.
        self.folds = 3 if len(dataset.labels) >= 3 * len(dataset.features) else 5

    def attach(self, model: FixedModel) -> FixedModel:
        """`model` behind the stage that makes its features."""
        return model

    def select(self, rows: Dataset, split: Split, space: Space, finds_outliers: bool) -> Selection:
        return Selection(rows, split, space, [])


class WindowFrontEnd(TableFrontEnd):
    """Cuts recordings into windows, and selects among their features.

    Windows of one recording are much alike, so thousands of them say little about the next person
    or vehicle, and a wide search mostly finds luck. A small baseline model therefore stands unless
    a more flexible one is clearly better.
    """

    unit = "window"
    folds = 5  # People and recordings are few, so each fit needs most of them.

    def __init__(self, dataset: Dataset, config: TrainConfig) -> None:
        self.windows, self.dataset = windowed(dataset, config)
        self._features = dict(zip(self.dataset.features, self.windows.features, strict=True))

    def attach(self, model: FixedModel) -> FixedModel:
        features = [self._features[name] for name in model.features]
        return replace(model, windows=replace(self.windows, features=features))

    def select(self, rows: Dataset, split: Split, space: Space, finds_outliers: bool) -> Selection:
        goals = {name: space.fixed[name] for name in GOALS & space.fixed.keys()}
        baseline = replace(baseline_recipe(len(rows.classes)), **goals)
        recorded, notes = dataclasses.replace(rows, augmented=None), []
        pinned = self._stuck_detectors(rows) if finds_outliers else []
        if space.fixed.get("groups"):  # The distance names its columns, so all must stay.
            pinned = [*range(len(rows.features))]
        elimination = Elimination(self.windows, split, space.budget, pinned)

        def eliminate(data: Dataset, recipe: Recipe) -> Subset:
            return elimination.run(
                data, recipe, lambda lists: longest_fitting(recorded, space, baseline, lists)
            )

        data, recipe, subset = recorded, baseline, eliminate(recorded, baseline)
        if rows.augmented is not None and allows_baseline(space.fixed) and split.folds:
            augmented = eliminate(rows, replace(baseline, **AUGMENTED))
            if not subset.is_clearly_better_than(augmented):
                data, recipe, subset = rows, replace(baseline, **AUGMENTED), augmented
        flexible, small = (
            eliminate(recorded, replace(recipe, **FLEXIBLE)),
            space.fixing(fields_of(recipe)),
        )
        if flexible.is_clearly_better_than(subset):
            data, subset = recorded, flexible
        elif allows_baseline(space.fixed) and small.shapes(
            TrainingSet.of(recorded.select(subset.kept))
        ):
            notes += [] if space.has_fixed_size else [BASELINE_NOTE]
            space = small

        if data.augmented is not None:
            notes.insert(0, AUGMENTED_NOTE)
        if dropped := len(rows.features) - len(subset.kept):
            notes.insert(0, f"Dropped {counted(dropped, 'window feature')} not worth the cost.")
        pairs = zip(split.folds, subset.kept_in_folds, strict=True)
        split = split._replace(
            folds=[fold._replace(dataset=data.select(kept)) for fold, kept in pairs]
        )
        return Selection(
            data.select(subset.kept), split, dataclasses.replace(space, may_distil=False), notes
        )

    def _stuck_detectors(self, rows: Dataset) -> list[int]:
        """For each channel, a feature that shows the outlier test whether it is stuck."""
        found: dict[int, int] = {}
        varies = np.ptp(rows.values, axis=0) > 0
        for kind in ZERO_WHEN_STUCK:
            for at, feature in enumerate(self.windows.features):
                if feature.kind == kind and varies[at]:
                    found.setdefault(feature.channel, at)
        return [*found.values()]


def front_end_for(dataset: Dataset, config: TrainConfig) -> TableFrontEnd:
    return (TableFrontEnd if config.window is None else WindowFrontEnd)(dataset, config)


def baseline_recipe(classes: int) -> Recipe:
    """Strong noise spreads the relevance over features that carry the same information."""
    rank, steps = int(np.clip(classes, 4, 11)), max(420, 30 * classes)
    return Recipe(cost="soft", slope=8.0, noise=0.5, rate=0.1, per_class=2, rank=rank, steps=steps)


def fields_of(baseline: Recipe) -> dict[str, Any]:
    """The final fit gets no more steps, since it would only fit the recordings at hand better."""
    steps = (baseline.steps or 1) // FINAL_EFFORT
    return {name: getattr(baseline, name) for name in BASELINE_FIELDS} | {"steps": steps}


def allows_baseline(fixed: dict[str, Any]) -> bool:
    """Whether the user asked for no other kind of model."""
    asked, usual = Recipe(**fixed), Recipe()
    others = set(fixed) - GOALS - BASELINE_FIELDS - {"reject_cost", "outlier_cost"}
    is_usual = all(getattr(asked, name) == getattr(usual, name) for name in others)
    return is_usual and asked.cost in ("soft", "relative")


def longest_fitting(rows: Dataset, space: Space, baseline: Recipe, lists: list[np.ndarray]) -> int:
    """The first list of features that leaves room for a model like `baseline`, or else for any."""
    has_rank = Recipe(**space.fixed).has_rank
    usual = space.fixing(
        {"per_class": baseline.per_class} | ({"rank": baseline.rank} if has_rank else {})
    )
    attempts = [usual, space.fixing({"per_class": 1} | ({"rank": 1} if has_rank else {}))]
    if not (space.budget.flash or space.has_fixed_size):
        attempts.insert(0, usual.within(flash=DEFAULT_FLASH))
    for attempt in attempts:
        for level, kept in enumerate(lists):
            if attempt.shapes(TrainingSet.of(rows.select(kept))):
                return level
    return len(lists) - 1
