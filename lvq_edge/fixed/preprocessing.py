"""From rows of a file or an array to the inputs of a model's classifier."""

from typing import NamedTuple

import numpy as np

from lvq_edge.fixed.model import FixedModel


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
