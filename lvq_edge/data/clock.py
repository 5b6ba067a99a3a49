"""Finds the gaps in a column of times, and the time from one row to the next."""

import re

import numpy as np
import polars as pl

from lvq_edge.data.names import time_unit
from lvq_edge.data.rate import Period
from lvq_edge.data.table import Table

_TIME_OF_DAY = r"(?:(\d\d?):)?(\d\d?):(\d\d)(?:[.,:](\d+))?"
_SHOWS_SECONDS = re.compile(r":\d\d[:.,]\d")  # 12:30 may be hours or minutes
_DAY = 86_400
_STEPS_TO_JUDGE = 1000
_LEAST_ROWS, _LARGEST_ERROR = 10, 0.05  # for a period that counts as known


class Clock:
    """A gap is a step, forwards or back, well beyond the usual step and its jitter."""

    def __init__(self, table: Table, column: int) -> None:
        self._table = table
        self._unit = time_unit(table.names[column]) or time_unit(table.units.get(column, ""))
        self._last = np.nan
        self._longest_step: float | None = None
        self._steps, self._is_time_of_day = np.empty(0), False

    def gaps(self, cells: pl.Series) -> np.ndarray:
        """Whether a gap comes before each of the next rows."""
        first = next((cell for cell in cells.head(20).to_list() if cell and ":" in cell), None)
        self._is_time_of_day = first is not None
        if first:
            self._unit = 1 if _SHOWS_SECONDS.search(first) else None
        times = np.append(self._last, _seconds_of_day(cells) if first else self._numbers(cells))
        if (is_missing := np.isnan(times)).any():
            times = times[np.maximum.accumulate(np.where(is_missing, 0, np.arange(len(times))))]
        self._last = times[-1]
        with np.errstate(all="ignore"):
            steps = np.diff(times)
            self._steps = steps = (steps + _DAY / 2) % _DAY - _DAY / 2 if first else steps
            self._longest_step = self._longest_step or _longest_step(steps)
            return np.abs(steps) > self._longest_step if self._longest_step else steps < 0

    def periods(self) -> list[Period]:
        """Of the rows that `gaps` saw last: none if unclear, and two if the rate changes."""
        with np.errstate(all="ignore"):
            if len(self._steps) >= 400:
                early, late = map(self._period, np.array_split(self._steps, 4)[::3])
                if early and late and not 2 / 3 < early.step / late.step < 3 / 2:
                    return [early, late]
            period = self._period(self._steps)
        return [period] if period else []

    def _period(self, steps: np.ndarray) -> Period | None:
        """Measured from one change of the time to the next, since a coarse clock repeats itself."""
        changes = np.flatnonzero(np.abs(steps) > 0)
        spans, rows = steps[changes[1:]], np.diff(changes)
        if not (longest := _longest_step(spans)) or (spans > 0).mean() < 0.8:
            return None
        is_gap = np.abs(spans) > longest
        # Frequent long pauses are those between bursts, whose stamps say when samples arrived.
        paused = spans[is_gap & (spans > 0)]
        if len(paused) > max(3, rows.sum() / 500) and paused.sum() > spans[~is_gap].sum() / 2:
            return None
        is_used = ~is_gap & ~np.append(False, is_gap[:-1])
        spans, rows = spans[is_used], rows[is_used]
        if rows.sum() < _LEAST_ROWS or len(rows) < 2 or not 1e-12 < spans.sum() < 1e24:
            return None
        step = float(spans.sum() / rows.sum())
        error = float(np.linalg.norm(spans - step * rows) / spans.sum())
        return self._with_unit(step, error) if error <= _LARGEST_ERROR else None

    def _with_unit(self, step: float, error: float) -> Period:
        if self._unit or self._is_time_of_day:
            return Period(step, error, self._unit)
        # Unix time shows its unit by its size. An uptime of that size would step far too slowly.
        for unit in (1, 1e-3, 1e-6, 1e-9):
            if 1.2e9 < self._last * unit < 2.2e9 and step * unit <= 1.5:
                return Period(step, error, unit, is_unit_assumed=True)
        # Small fractions are seconds, except in a spreadsheet's dates, which count days.
        is_seconds = step < 0.21 and abs(self._last) < 1e8 * step
        return Period(step, error, 1 if is_seconds else None, is_unit_assumed=True)

    def _numbers(self, cells: pl.Series) -> np.ndarray:
        if self._table.decimal_comma:
            cells = cells.str.replace(",", ".", literal=True)
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            numbers = cells.str.strip_chars().cast(pl.Float64, strict=False)
        return numbers.to_numpy()


def _longest_step(steps: np.ndarray) -> float | None:
    forward = np.sort(steps[steps > 0][:_STEPS_TO_JUDGE])
    if not len(forward):
        return None
    usual, long = (forward[int(share * (len(forward) - 1))] for share in (0.5, 0.9))
    return float(max(1.6 * usual, usual + 4 * (long - usual)))


def _seconds_of_day(cells: pl.Series) -> np.ndarray:
    """The date is not needed to see a gap, so it does not matter how it is written."""
    hours, minutes, seconds, fraction = cells.str.extract_groups(_TIME_OF_DAY).struct.unnest()
    parts = (hours.fill_null("0"), minutes, seconds, "0." + fraction.fill_null("0"))
    values = [part.cast(pl.Float64, strict=False).to_numpy() for part in parts]
    return 3600 * values[0] + 60 * values[1] + values[2] + values[3]
