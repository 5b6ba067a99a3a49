"""A finished model: what `train` saves, `load` returns and every other command works on."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lvq_edge.data.rows import Frame, Rows
from lvq_edge.errors import require
from lvq_edge.export.targets import check_target
from lvq_edge.fixed.arithmetic import MARGIN_ONE, check_signed
from lvq_edge.fixed.decision.conformal import Sets
from lvq_edge.fixed.feed import Feed
from lvq_edge.fixed.model import INVALID, VERDICTS, FixedModel
from lvq_edge.report.explain import Explanation, explain
from lvq_edge.saved import file as packing
from lvq_edge.saved import file as storage
from lvq_edge.saved.calibration import Calibration, Targets
from lvq_edge.saved.columns import Columns
from lvq_edge.saved.mixture import ClassMixture, fit_class_mixture
from lvq_edge.training.trained import Trained

if TYPE_CHECKING:
    from lvq_edge.adapt.model import Adapted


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


class Record(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is known about a model beyond its tables."""

    columns: Columns
    places: np.ndarray  # each prototype of the float model, in the sensor's own units
    examples: np.ndarray  # int16 inputs for the self test: made from `readings`, not from rows
    cloud: ClassMixture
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


def check_amounts(*amounts: int | None) -> None:
    fits = all(amount is None or 0 <= amount < 1 << 63 for amount in amounts)
    require(fits, "an amount of flash or cycles is out of range")


class Model(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The integer model, the float model that it came from, and the record of their training.

    Prototype k of `fixed` is prototype k of `trained`.
    """

    format: Literal["lvq-edge"] = "lvq-edge"
    version: int = storage.VERSION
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
        fits = record.cloud.noise.shape == (len(self.classes), shape[1])
        require(fits, "the cloud does not fit the model")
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
        return self.fixed.file_columns

    @property
    def classes(self) -> list[str]:
        return self.fixed.classes

    @property
    def examples(self) -> np.ndarray:
        return self.record.examples.astype(np.int16)

    def predict(self, X: Any) -> np.ndarray:
        """The class name of each row, as the exported C answers; "" where it gives none.

        A model of recordings takes the samples of one, and answers for each window.
        """
        return next(self.stream([X]))

    def stream(self, pieces: Iterable[Any]) -> Iterator[np.ndarray]:
        """`predict` for data that comes in pieces. A window may span several of them."""
        feed, names = Feed(self.fixed), np.array([*self.classes, ""])
        for piece in pieces:
            yield names[np.maximum(self._answers(feed, piece), -1)]

    def verdicts(self, X: Any) -> np.ndarray:
        """For each answer of `predict`: "ok", "ambiguous", "outlier" or "missing"."""
        return np.array(VERDICTS)[-self._answers(Feed(self.fixed), X).clip(max=0)]

    def _answers(self, feed: Feed, X: Any) -> np.ndarray:
        fed = feed(self.as_rows(X))
        return np.where(fed.is_whole, self.fixed.predict(fed.x), INVALID)

    def predict_set(self, X: Any) -> Sets:
        """The conformal set of each row, as a mask over `classes`, and two shares from 0 to 1.

        A row with a missing value has no members, and NaN for the shares.
        """
        fed = Feed(self.fixed)(self.as_rows(X))
        members, *shares = self.fixed.predict_set(fed.x)
        credibility, confidence = np.where(fed.is_whole, np.array(shares) / MARGIN_ONE, np.nan)
        return Sets(members & fed.is_whole[:, None], credibility, confidence)

    def explain(self, X: Any) -> Explanation:
        """For each answer of `predict`: the two nearest classes, and the features that decided."""
        return explain(self, Feed(self.fixed)(self.as_rows(X)))

    def calibrated(
        self,
        X: Any,
        y: Any,
        *,
        reject_cost: float | None = None,
        reject_rate: float | None = None,
        outlier_rate: float | None = None,
        conformal: float | None = None,
        false_positive_rate: float | None = None,
        positive: Any = None,
    ) -> "Model":
        """A copy with these rules and its earlier ones, all set on rows that training did not see.

        Each is as the flag of `train`. For recordings, `y` has the class of each sample.
        """
        from lvq_edge.calibrate.model import calibrate_on_data

        wishes = Targets(
            reject_cost=reject_cost,
            reject_rate=reject_rate,
            outlier_rate=outlier_rate,
            conformal=conformal,
            false_positive_rate=false_positive_rate,
            positive=None if positive is None else str(positive),
        )
        return calibrate_on_data(self, X, y, wishes)

    def without_rules(self) -> "Model":
        """A copy that answers every whole row."""
        from lvq_edge.calibrate.model import remove_rules

        return remove_rules(self).model

    def query(self, X: Any, n: int = 20) -> np.ndarray:
        """The `n` rows of X to label next, counted from 0; for recordings, where windows start."""
        from lvq_edge.active.query import Pool

        pool, rows = Pool(self.fixed, self.record.columns, n), self.as_rows(X)
        pool.add(Feed(self.fixed)(rows), np.ones(len(rows), bool))
        return pool.picks()

    def adapt(
        self,
        X: Any,
        y: Any,
        method: str = "auto",
        *,
        flash: int | None = None,
        cycles: int | None = None,
    ) -> "Adapted":
        """A copy that follows a changed sensor, in `.model`, and what was learned.

        Each option is as the flag of `adapt`. For recordings, `y` has the class of each sample.
        """
        from lvq_edge.adapt.examples import gather
        from lvq_edge.adapt.model import adapt
        from lvq_edge.calibrate.model import labelled

        return adapt(self, *gather(self.fixed, [labelled(self, X, y)]), method, flash, cycles)

    def as_rows(self, X: Any) -> np.ndarray:
        """Rows as the C takes them, in the model's order; a data frame is matched by name."""
        if hasattr(X, "columns") and set(self.features) <= set(X.columns):
            X = X[self.features]
        scaling = self.fixed.channel_scaling
        with np.errstate(over="ignore"):
            rows = scaling.carried(np.asarray(X, np.float32 if scaling.takes_floats else float))
        width = len(self.features)
        require(rows.shape[1:] == (width,), f"expected rows of {width} features, got {rows.shape}")
        return rows

    def save(self, path: str | Path = "model.lvq") -> None:
        storage.write(Path(path), self)

    def export(
        self, path: str | Path = "model.h", target: str = "cortex-m", name: str = "model"
    ) -> None:
        """Write the C header, unless the model is over its budget on `target`."""
        from lvq_edge.export.budget import check_budget
        from lvq_edge.export.header import write_header

        check_budget(self, target)
        call = f"Model.export(target={target!r}, name={name!r})"
        write_header(Path(path), self.fixed, target, name, call, self.examples)


def load(path: str | Path = "model.lvq") -> Model:
    """Read and validate a model file."""
    return storage.read(Path(path), Model)


def recorded(
    fixed: FixedModel, trained: Trained, rows: Rows, columns: Columns, **facts: Any
) -> Model:
    """Complete a model from the rows that trained it; `facts` are further fields of Record."""
    from lvq_edge.quantize.selection import check_carried

    check_carried(trained, rows, fixed)
    kept = trained.form.kept  # a relational model needs few of its columns
    places = compact(trained.places(rows, columns.spread)[:, kept])
    readings, columns = compact(trained.typical(rows.x, rows.y)[:, kept]), columns.take(kept)
    trained = replace(trained, form=trained.form.narrowed())
    cloud = fit_class_mixture(rows, kept, Frame(columns.centre, columns.spread))
    facts |= {"readings": readings, "examples": examples_of(fixed, readings)}
    record = Record(columns=columns, places=places, cloud=cloud, **facts)
    return Model(fixed=fixed, trained=trained, record=record)


def compact(table: np.ndarray) -> np.ndarray:
    """Rounded to float32 if it is large, which halves its place in the file."""
    if table.size <= packing.MOST_PLAIN:
        return table
    return table.clip(-3e38, 3e38).astype(np.float32).astype(np.float64)


def examples_of(fixed: FixedModel, readings: np.ndarray) -> np.ndarray:
    first_of_class = np.unique(fixed.labels, return_index=True)[1]
    return fixed.scaling.apply(readings[first_of_class]).astype(np.int64)
