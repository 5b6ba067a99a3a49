"""From rows of a file or an array to the inputs of a model's classifier."""

from typing import NamedTuple

import numpy as np

from lvq_edge.fixed.frontend.windows import Cutter
from lvq_edge.fixed.model import FixedModel


class Preprocessed(NamedTuple):
    """The first four have an entry for each answer that is due: for a row, or for a window."""

    values: np.ndarray  # for the float model, in the order of FixedModel.features
    x: np.ndarray  # int16, for FixedModel.predict and classify
    is_whole: np.ndarray  # False where a cell is missing or infinite
    rows: np.ndarray  # the row, or the window's last, counted from 0 among those just given
    raw: np.ndarray  # all that `model_quantize` is given: the rows, or the samples
    samples: np.ndarray  # what it makes of them, after those that earlier pieces left over
    starts: np.ndarray  # where each window starts in `samples`


class Preprocessor:
    """Takes consecutive pieces of data, so a window may span two of them."""

    def __init__(self, model: FixedModel) -> None:
        self._model, self._run = model, 0
        self._cutter = model.windows and Cutter(model.windows.length, model.windows.hop)

    def __call__(self, raw: np.ndarray, runs: np.ndarray | None = None) -> Preprocessed:
        """No window spans two `runs`. Without them, only a missing value ends a run."""
        scaling, windows = self._model.scaling, self._model.windows
        raw = self._model.channel_scaling.carried(raw)
        is_whole, rows = np.isfinite(raw).all(axis=1), np.arange(len(raw))
        if not (windows and self._cutter):
            x = scaling.apply(raw)
            return Preprocessed(raw, x, is_whole, rows, raw, x, rows)
        if windows.whole_rows:
            raw = windows.whole_rows.samples(raw, windows.length)
            samples, starts = windows.quantize(raw), rows * windows.length
        else:
            runs = self._runs(is_whole) if runs is None else runs
            samples, starts, rows = self._cutter.cut(windows.quantize(raw), runs)
            starts, rows = starts[is_whole[rows]], rows[is_whole[rows]]
        values = windows.measure(samples, starts)
        return Preprocessed(
            values, scaling.apply(values), is_whole[rows], rows, raw, samples, starts
        )

    @property
    def unused(self) -> int:
        """Samples so far in runs that are too short for a window."""
        return self._cutter.unused if self._cutter else 0

    def _runs(self, is_whole: np.ndarray) -> np.ndarray:
        runs = self._run + 2 * np.cumsum(~is_whole) - ~is_whole
        self._run += 2 * int(np.count_nonzero(~is_whole))
        return runs
