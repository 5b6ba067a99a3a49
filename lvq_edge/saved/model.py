"""The content of a model file. `Model` adds the methods that users call."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import check_signed
from lvq_edge.fixed.forms import Form
from lvq_edge.fixed.forms.linear import NARROW_BITS
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved import file
from lvq_edge.saved.calibration import Calibration
from lvq_edge.saved.columns import Columns
from lvq_edge.saved.mixture import ClassMixture
from lvq_edge.targets import check_target
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trained import Trained


class Tried(Struct, frozen=True, forbid_unknown_fields=True):
    """One candidate of the budget search, and its cross-validated score."""

    description: str
    score: float
    flash: int
    cycles: int
    chosen: bool = False

    def __post_init__(self) -> None:
        check_amounts(self.flash, self.cycles)


class HeldOut(Struct, frozen=True, forbid_unknown_fields=True):
    """Confusion matrices (see `confusion_of`) on rows that neither trained nor picked the model."""

    method: str
    integer: np.ndarray
    floating: np.ndarray


class Record(
    Struct, frozen=True, rename={"mixture": "cloud"}, kw_only=True, forbid_unknown_fields=True
):
    """What is known about a model beyond its tables."""

    columns: Columns
    places: np.ndarray  # each prototype of the float model, in the sensor's own units
    examples: np.ndarray  # int16 inputs for the self test: made from `readings`, not from rows
    mixture: ClassMixture
    readings: np.ndarray | None = None  # from `Trained.typical`; a file of version 1 has none
    label_column: str | None = None
    time_step: float | None = None  # of a recording's time column, where its unit is unknown
    target: str = "cortex-m4"
    flash_budget: int | None = None
    cycle_budget: int | None = None
    held_out: HeldOut | None = None
    tried: list[Tried] = []
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        check_amounts(self.flash_budget, self.cycle_budget)
        require(self.time_step is None or self.time_step > 0, "the time step is not positive")


def check_amounts(*amounts: int | None) -> None:
    fits = all(amount is None or 0 <= amount < 1 << 63 for amount in amounts)
    require(fits, "an amount of flash or cycles is out of range")


class SavedModel(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The integer model, the float model that it came from, and the record of their training.

    Prototype k of `fixed` is prototype k of `trained`.
    """

    format: Literal["lvq-edge"] = "lvq-edge"
    version: int = file.VERSION
    fixed: FixedModel
    trained: Trained
    record: Record

    def __post_init__(self) -> None:
        form, record = self.trained.form, self.record
        shape = self.fixed.form.size, self.fixed.form.inputs
        shapes = {(form.size, form.inputs), record.places.shape}
        shapes |= set() if record.readings is None else {record.readings.shape}
        require(shapes == {shape}, "the float and integer models differ in size")
        require(len(record.columns.centre) == shape[1], "the feature statistics are uneven")
        require(np.array_equal(self.trained.labels, self.fixed.labels), "the labels disagree")
        require(self.trained.labels.dtype == np.int64, "the labels must be whole numbers")
        check_signed("examples", record.examples, (None, shape[1]), 16)
        fits = record.mixture.noise.shape == (len(self.classes), shape[1])
        require(fits, "the class mixture does not fit the model")
        check_target(record.target)
        self.trained.recipe.check_classes(len(self.classes))
        has_rules = bool(self.fixed.rules or self.fixed.conformal)
        require(has_rules == bool(record.calibration), "the rules and their record disagree")
        if record.held_out:
            shapes = {record.held_out.integer.shape, record.held_out.floating.shape}
            square = len(self.classes), len(self.classes) + 1
            require(shapes == {square}, "the held-out results are uneven")

    @property
    def features(self) -> list[str]:
        """The columns of a data file. For recordings, `fixed.features` are made from them."""
        return self.fixed.frontend.file_columns

    @property
    def classes(self) -> list[str]:
        return self.fixed.classes

    @property
    def examples(self) -> np.ndarray:
        return self.record.examples.astype(np.int16)

    def as_rows(self, X: Any) -> np.ndarray:
        """Rows as the C takes them, in the model's order; a data frame is matched by name."""
        if hasattr(X, "columns") and set(self.features) <= set(X.columns):
            X = X[self.features]
        scaling = self.fixed.frontend.scaling
        with np.errstate(over="ignore"):
            rows = scaling.carried(np.asarray(X, np.float32 if scaling.takes_floats else float))
        width = len(self.features)
        require(rows.shape[1:] == (width,), f"expected rows of {width} features, got {rows.shape}")
        return rows

    def save(self, path: str | Path = "model.lvq") -> None:
        file.write(Path(path), self)


def description(recipe: Recipe, size: int, shortlist: int, bits: int) -> str:
    parts = [f"{size} prototypes"]
    parts += [recipe.exemplars] if recipe.exemplars else []
    parts += [f"{recipe.distance} distance"] if recipe.distance != "euclidean" else []
    parts += [f"{recipe.tangents} tangents"] if recipe.tangents else []
    parts += [f"rank {recipe.rank}" if recipe.rank else "full rank"] if recipe.has_rank else []
    parts += ["diagonal metric"] if recipe.metric == "diagonal" else []
    parts += [f"a metric for each {recipe.local}"] if recipe.local else []
    parts += [f"shortlist {shortlist}"] if shortlist else []
    parts += ["16-bit tables"] if bits > NARROW_BITS else []
    return ", ".join(parts)


def shortlist_and_bits(form: Form) -> tuple[int, int]:
    shortlist, linear = getattr(form, "shortlist", None), getattr(form, "map", None)
    return shortlist.length if shortlist else 0, linear.bits if linear else NARROW_BITS


def saved_readings(model: SavedModel) -> np.ndarray:
    """Prototypes x features, as the float model takes them.

    A file of version 1 holds no readings. Each prototype then gets the nearest cluster mean of its
    class mixture.
    """
    record, labels = model.record, model.trained.labels
    if record.readings is not None:
        return record.readings
    mixture, nearest = record.mixture, np.empty(record.places.shape)
    for label in np.unique(labels):
        shares = mixture.shares[label]
        centres = mixture.frame.inverse()(mixture.means[label, shares >= min(shares.max(), 1e-9)])
        distances = model.trained.form.distances(centres)[:, labels == label]
        nearest[labels == label] = centres[distances.argmin(axis=0)]
    # The file holds the means rounded, which can put them just outside the training range.
    return nearest.clip(record.columns.low, record.columns.high)
