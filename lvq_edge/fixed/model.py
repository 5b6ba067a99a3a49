"""The integer model, which is the specification of the exported C, and the way from data to it."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import FAR, blocks, check_table, relative_margin
from lvq_edge.fixed.decision.conformal import Conformal, Sets, class_scores
from lvq_edge.fixed.decision.rules import Rules
from lvq_edge.fixed.forms import Form
from lvq_edge.fixed.frontend.base import FrontEnd, PassThrough
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.fixed.scaling import Scaling

MAX_PROTOTYPES = 30_000
MAX_CLASSES = 1000

# What stands in place of a class.
INVALID = -1  # NaN or infinity in the input
PENDING = -2  # the window is not full yet
AMBIGUOUS = -3
OUTLIER = -4
NO_CLASS = -5  # as the runner-up, where a shortlist holds one class only
OK = 0  # the verdict on a row that is answered
VERDICTS = ("ok", "missing", "pending", "ambiguous", "outlier")  # the name of v is VERDICTS[-v]

Stage = Scaling | Windows | Form | Rules | Conformal


class Result(NamedTuple):
    """`model_result_t`, with one entry for each row."""

    label: np.ndarray  # of the nearest prototype, unless gamma swaps it with the runner-up
    runner_up: np.ndarray  # the nearest other class
    prototype: np.ndarray
    distance: np.ndarray
    runner_up_distance: np.ndarray
    margin: np.ndarray
    verdict: np.ndarray

    @property
    def answers(self) -> np.ndarray:
        return np.where(self.verdict == OK, self.label, self.verdict)


class FixedModel(Struct, frozen=True, forbid_unknown_fields=True):
    """Plain tables. Of equally near prototypes, the first wins.

    Building one checks every table and proves that no int16 input can overflow a sum.
    With `windows`, the `features` are those of a window, and the sensor gives `channels`.
    """

    features: list[str]
    classes: list[str]
    scaling: Scaling
    form: Form
    labels: np.ndarray  # the class of each prototype, in any order
    windows: Windows | None = None
    rules: Rules | None = None
    conformal: Conformal | None = None

    def __post_init__(self) -> None:
        require(2 <= len(self.classes) <= MAX_CLASSES, f"a model has 2 to {MAX_CLASSES} classes")
        require(self.form.size <= MAX_PROTOTYPES, f"a model has up to {MAX_PROTOTYPES} prototypes")
        for kind, names in (("feature", self.features), ("class", self.classes)):
            require(len(set(names)) == len(names), f"a {kind} name is repeated")
            require(not any("\0" in name for name in names), f"a {kind} name holds a NUL")
        widths = {len(self.features), len(self.scaling.offsets), self.form.inputs}
        widths |= {len(self.windows.features)} if self.windows else set()
        require(len(widths) == 1, "the tables disagree on the number of features")
        check_table("labels", self.labels, (self.form.size,), 0, len(self.classes) - 1)
        if self.rules:
            self.rules.check_fit(self.form.inputs, self.form.size, len(self.classes))
        if self.conformal:
            self.conformal.check_fit(len(self.classes))

    @property
    def frontend(self) -> FrontEnd:
        return self.windows or PassThrough(self.features, self.scaling)

    @property
    def stages(self) -> list[Stage]:
        """From the sensor to the answer. Each has a quantiser, a C template, a cost and a check."""
        stages = self.frontend.scaling, self.windows, self.form, self.rules, self.conformal
        return [stage for stage in stages if stage is not None]

    def bounds(self) -> dict[str, int]:
        """The largest magnitude that each sum can reach, for any int16 input."""
        return {name: bound for stage in self.stages for name, bound in stage.bounds().items()}

    def predict(self, x: np.ndarray) -> np.ndarray:
        """`model_predict` for each row of int16 inputs."""
        if self.rules:
            return self.classify(x).answers
        winners = [self.form.distances(block).argmin(axis=1) for block in blocks(x, self.form.size)]
        return self.labels[np.concatenate(winners)]

    def predict_raw(self, raw: np.ndarray) -> np.ndarray:
        """`model_predict_f32` for each row in the units of the training data."""
        raw = self.scaling.carried(raw)
        answers = self.predict(self.scaling.apply(raw))
        return np.where(np.isfinite(raw).all(axis=1), answers, INVALID)

    def classify(self, x: np.ndarray) -> Result:
        """`model_classify` for each row of int16 inputs."""
        results = [self._classify_block(block) for block in blocks(x, self.form.size)]
        return Result(*map(np.concatenate, zip(*results, strict=True)))

    def predict_set(self, x: np.ndarray) -> Sets:
        """`model_predict_set` for each row of int16 inputs."""
        require(self.conformal, "the model gives no sets; train it with --conformal")
        assert self.conformal is not None
        return self.conformal.sets(self.class_scores(x))

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        distances = map(self.form.distances, blocks(x, self.form.size))
        return np.vstack([class_scores(d, self.labels, len(self.classes)) for d in distances])

    def _classify_block(self, x: np.ndarray) -> Result:
        distances, rows = self.form.distances(x), np.arange(len(x))
        winner = distances.argmin(axis=1)
        label, nearest = self.labels[winner], distances[rows, winner]
        distances[self.labels == label[:, None]] = FAR
        second = distances.argmin(axis=1)
        other = distances[rows, second]
        runner_up = np.where(other < FAR, self.labels[second], NO_CLASS)
        margin = relative_margin(nearest, other)
        verdict, rules = np.full(len(x), OK), self.rules
        if rules and rules.border:
            swap = rules.border.overturns(label, runner_up, margin)
            label, runner_up = np.where(swap, [runner_up, label], [label, runner_up])
        if rules and rules.margins:
            verdict[rules.margins.flag(winner, margin)] = AMBIGUOUS
        if rules and rules.outliers:
            verdict[rules.outliers.flag(x, winner, nearest)] = OUTLIER
        return Result(label, runner_up, winner, nearest, other, margin, verdict)


class Preprocessed(NamedTuple):
    """The first four have an entry for each answer that is due. The rest is as in `Extracted`."""

    values: np.ndarray  # for the float model, in the order of FixedModel.features
    x: np.ndarray  # int16, for FixedModel.predict and classify
    is_whole: np.ndarray  # False where a cell is missing or infinite
    rows: np.ndarray  # the row, or the window's last, counted from 0 among those just given
    raw: np.ndarray
    samples: np.ndarray
    starts: np.ndarray


class Preprocessor:
    """Takes consecutive pieces of data, so a window may span two of them."""

    def __init__(self, model: FixedModel) -> None:
        self._model, self._extract = model, model.frontend.extractor()
        self._missing_rows = 0
        self._open_run = np.zeros(2, np.int64)  # its number and its length so far
        self._unused = 0

    def __call__(self, raw: np.ndarray, runs: np.ndarray | None = None) -> Preprocessed:
        """No window spans two `runs`. Without them, only a missing value ends a run."""
        raw = self._model.frontend.scaling.carried(raw)
        is_whole = np.isfinite(raw).all(axis=1)
        runs = self._runs(is_whole) if runs is None else runs
        self._count_unused(runs)
        values, rows, *samples = self._extract(raw, is_whole, runs)
        x = self._model.scaling.apply(values)
        return Preprocessed(values, x, is_whole[rows], rows, *samples)

    @property
    def unused(self) -> int:
        """Samples so far in runs that are too short for a window."""
        length = int(self._open_run[1])
        return self._unused + length * (length < self._model.frontend.span)

    def _runs(self, is_whole: np.ndarray) -> np.ndarray:
        """Each row with a missing value is a run of its own."""
        runs = 2 * (self._missing_rows + np.cumsum(~is_whole)) - ~is_whole
        self._missing_rows += int(np.count_nonzero(~is_whole))
        return runs

    def _count_unused(self, runs: np.ndarray) -> None:
        if len(runs):
            run, length = self._open_run
            starts = np.flatnonzero(np.diff(runs, prepend=run))
            *ended, length = np.diff(starts, prepend=-length, append=len(runs)).tolist()
            self._unused += sum(size for size in ended if size < self._model.frontend.span)
            self._open_run[:] = runs[-1], length
