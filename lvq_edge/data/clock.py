"""What a column of times shows: its gaps, and the sample rate."""

import math
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from lvq_edge.data.diagnostics import add_note
from lvq_edge.data.formats.table import Table
from lvq_edge.data.names import time_unit
from lvq_edge.errors import LvqError, require
from lvq_edge.text import quoted

TOLERANCE = 0.1  # the oscillator of a sensor is often a few percent off

_TIME_OF_DAY = r"(?:(\d\d?):)?(\d\d?):(\d\d)(?:[.,:](\d+))?"
_SHOWS_SECONDS = re.compile(r":\d\d[:.,]\d")  # 12:30 may be hours or minutes
_DAY = 86_400
_STEPS_SAMPLED = 1000
_LEAST_ROWS, _LARGEST_ERROR = 10, 0.05  # for a period that counts as known


@dataclass(frozen=True)
class Period:
    """The time from one row to the next."""

    step: float  # as the column writes it
    error: float  # the standard error, as a share of the step
    unit: float | None  # in seconds, where it is known
    is_unit_assumed: bool = False

    @property
    def rate(self) -> float | None:
        """In hertz, with no more digits than the times justify."""
        if self.unit is None:
            return None
        exact = 1 / (self.step * self.unit)
        slack = exact * min(max(self.error, 1e-4), 0.005)
        rounded = (float(f"{exact:.{digits}g}") for digits in range(1, 7))
        return next(rate for rate in rounded if abs(rate - exact) <= slack)


class RateCheck:
    """Refuses recordings that are known to differ in rate from the model, --rate or each other.

    `stated` is --rate. A trained model may know its rate, the step of its time column, or both.
    """

    def __init__(
        self,
        notes: list[str],
        stated: float | None,
        trained: float | None = None,
        trained_step: float | None = None,
    ) -> None:
        if stated and trained:
            require(
                _agree(stated, trained),
                f"--rate is {stated:g} Hz, but the model was trained at {trained:g} Hz: "
                "resample the data, or train a model at its rate",
            )
        self._given, self._notes = trained or stated, notes
        self._trained, self._trained_step = trained, trained_step
        self._source = "the model was trained at" if trained else "--rate is"
        self._found: list[tuple[float, bool, str]] = []  # rate, whether its unit is assumed, file
        self._first_steps: dict[str, tuple[Period, str]] = {}  # by column, with the file
        self._unitless_steps: list[float] = []

    @property
    def rate(self) -> float | None:
        """The one that was given, or else the middle one of those that the files show."""
        rates = sorted(rate for rate, _, _ in self._found)
        usual = [rate for rate in rates if _agree(rate, self._found[0][0], 0.2)]
        return self._given or (usual[len(usual) // 2] if usual else None)

    @property
    def time_step(self) -> float | None:
        """The step of the time columns of unknown unit, if they have one in common."""
        steps = [step for step in self._unitless_steps if step != 1] or self._unitless_steps
        is_common = all(_agree(step, steps[0], _LARGEST_ERROR, any_unit=True) for step in steps)
        return steps[0] if steps and is_common else None

    def add(self, file: str, column: str, period: Period) -> None:
        if rate := period.rate:
            self._add_rate(file, rate, period)
        elif self._given and period.step != 1 and not _agree(1 / period.step, self._given, 0, True):
            add_note(
                self._notes,
                f"Column {quoted(column)} does not fit {self._given:g} Hz in s, ms, us or ns. "
                "It names no unit, so the sample rate is not checked.",
            )
        if not rate:
            self._unitless_steps.append(period.step)
        if self._trained_step and not (rate and self._trained):
            require(
                _steps_agree(period.step, self._trained_step, period.error),
                f"{file} has another sample rate than the model was trained at: column "
                f"{quoted(column)} steps by {period.step:.4g}, against {self._trained_step:.4g}; "
                "resample it, or --ignore its time column if that is in another unit",
            )
        first, other = self._first_steps.setdefault(column, (period, file))
        if not (rate and first.rate):
            require(
                _steps_agree(period.step, first.step, period.error + first.error),
                f"{file} has another sample rate than {other}: column {quoted(column)} steps by "
                f"{period.step:.4g}, against {first.step:.4g}; resample one of them",
            )

    def _add_rate(self, file: str, rate: float, period: Period) -> None:
        expected, source, is_assumed = self._given, self._source, False
        if not expected and self._found:
            expected, is_assumed, other = self._found[0]
            source = f"{'its start' if other == file else other} is at"
        is_assumed |= period.is_unit_assumed
        if expected and not _agree(rate, expected, period.error, any_unit=is_assumed):
            raise LvqError(
                f"{file} is sampled at {rate:g} Hz, but {source} {expected:g} Hz: resample it, "
                "or --ignore its time column if that is wrong"
            )
        self._found.append((rate, period.is_unit_assumed, file))


def _steps_agree(first: float, second: float, error: float) -> bool:
    """A column that steps by 1, far from the other's step, counts samples and shows no rate."""
    counts_samples = 1 in (first, second) and max(first / second, second / first) > 10
    return counts_samples or _agree(first, second, error, any_unit=True)


def _agree(first: float, second: float, error: float = 0, any_unit: bool = False) -> bool:
    """With `any_unit`, a factor of 1,000 is taken for a change of unit, as from ms to us."""
    distance = math.log(first) - math.log(second)
    if any_unit:
        distance = math.remainder(distance, math.log(1000))
    return abs(distance) <= math.log(1 + TOLERANCE) + 2 * error


class Clock:
    """Follows a time column. A gap is a step, forwards or back, far beyond the usual jitter."""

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
        """Taken from one change of the time to the next, since a coarse clock repeats itself."""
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
    """The longest step that is not a gap."""
    forward = np.sort(steps[steps > 0][:_STEPS_SAMPLED])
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
