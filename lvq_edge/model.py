"""`Model`: a saved model with the methods that Python users call."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import asdict

from lvq_edge.fixed.arithmetic import MARGIN_ONE
from lvq_edge.fixed.decision.conformal import Sets
from lvq_edge.fixed.model import INVALID, VERDICTS, Preprocessor
from lvq_edge.report.explain import Explanation, explain
from lvq_edge.saved import file
from lvq_edge.saved.calibration import Targets
from lvq_edge.saved.model import SavedModel

if TYPE_CHECKING:
    from lvq_edge.adapt.model import Adapted


class Model(SavedModel, frozen=True):
    """It gives the answers of the exported C. docs/python.md describes each method."""

    @classmethod
    def of(cls, saved: SavedModel) -> "Model":
        return cls(**asdict(saved))

    def predict(self, X: Any) -> np.ndarray:
        """The class name of each row, as the exported C answers; "" where it gives none.

        A model of recordings takes the samples of one, and answers for each window.
        """
        return next(self.stream([X]))

    def stream(self, pieces: Iterable[Any]) -> Iterator[np.ndarray]:
        """`predict` for data that comes in pieces. A window may span several of them."""
        preprocess, names = Preprocessor(self.fixed), np.array([*self.classes, ""])
        for piece in pieces:
            yield names[np.maximum(self._answers(preprocess, piece), -1)]

    def verdicts(self, X: Any) -> np.ndarray:
        """For each answer of `predict`: "ok", "ambiguous", "outlier" or "missing"."""
        return np.array(VERDICTS)[-self._answers(Preprocessor(self.fixed), X).clip(max=0)]

    def _answers(self, preprocess: Preprocessor, X: Any) -> np.ndarray:
        prepared = preprocess(self.as_rows(X))
        return np.where(prepared.is_whole, self.fixed.predict(prepared.x), INVALID)

    def predict_set(self, X: Any) -> Sets:
        """The conformal set of each row, as a mask over `classes`, and two shares from 0 to 1.

        A row with a missing value has no members, and NaN for the shares.
        """
        prepared = Preprocessor(self.fixed)(self.as_rows(X))
        members, *shares = self.fixed.predict_set(prepared.x)
        credibility, confidence = np.where(prepared.is_whole, np.array(shares) / MARGIN_ONE, np.nan)
        return Sets(members & prepared.is_whole[:, None], credibility, confidence)

    def explain(self, X: Any) -> Explanation:
        """For each answer of `predict`: the two nearest classes, and the features that decided."""
        return explain(self, Preprocessor(self.fixed)(self.as_rows(X)))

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

        targets = Targets(
            reject_cost=reject_cost,
            reject_rate=reject_rate,
            outlier_rate=outlier_rate,
            conformal=conformal,
            false_positive_rate=false_positive_rate,
            positive=None if positive is None else str(positive),
        )
        return Model.of(calibrate_on_data(self, X, y, targets))

    def without_rules(self) -> "Model":
        """A copy that answers every whole row."""
        from lvq_edge.calibrate.model import remove_rules

        return Model.of(remove_rules(self).model)

    def query(self, X: Any, n: int = 20) -> np.ndarray:
        """The `n` rows of X to label next, counted from 0; for recordings, where windows start."""
        from lvq_edge.active.query import Pool

        pool, rows = Pool(self.fixed, self.record.columns, n), self.as_rows(X)
        pool.add(Preprocessor(self.fixed)(rows), np.ones(len(rows), bool))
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
    return file.read(Path(path), Model)


def train(
    X: Any, y: Any, groups: Any = None, *, rate: float | None = None, **options: Any
) -> Model:
    """Search for the best model within the budgets, as `lvq-edge train` does.

    The options are its flags, such as `flash="4k"` or `window=128`. Validation keeps each of the
    `groups` on one side. With `window`, the rows are consecutive samples at `rate` hertz.
    """
    from lvq_edge import pipeline
    from lvq_edge.config import TrainConfig
    from lvq_edge.data.arrays import dataset_of

    config, dataset = TrainConfig.of(**options), dataset_of(X, y, groups, rate)
    for note in dataset.notes:
        warnings.warn(note, stacklevel=2)
    return Model.of(pipeline.train(dataset, config).model)
