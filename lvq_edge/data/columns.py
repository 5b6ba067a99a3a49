"""What each column seems to be: from its name and first rows, and then from all of its values.

Counters, clocks and coded copies of the label would leak the class, so they must be told from
sensor values. A sensor value that a file was sorted by rises too, but its steps are exponentially
distributed: the rise over n rows scatters by 1 / sqrt(n) of its size, and some values nearly
coincide. A counter or a clock is far more regular than that.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from lvq_edge.data.cells import to_name
from lvq_edge.data.formats.table import Table
from lvq_edge.data.names import are_numbered, time_unit, without_unit, words

_ROWS, _CELLS = 1000, 200_000  # are profiled
_CELLS_IF_EMPTY = 1_000_000  # are searched for the values of a column that starts empty
_TIME = re.compile(
    r"((host|device|sensor|system|sys|gps|utc|local|unix|epoch|sample|log|logging|elapsed|rel"
    r"|relative|abs|absolute|start|end|event|node|arrival|creation|date)?time|date"
    r"|.*timestamp.*|.*uptime|epoch|utc|millis|micros|zeit|uhrzeit|datum|zeitstempel|secondselapsed)"
    r"(s|secs?|seconds|ms|millis|us|μs|micros|ns|nanos|utc|elapsed)?"
)
_TIME_IF_RISING = re.compile(r"t|t?(s|ms|us|ns|secs?|seconds)|ticks?|elapsed|clock")
_TIME_IF_STEADY = {"t", "time", "ticks", "clock", "elapsed", "tick", "stamp", "realtime"}
_CALENDAR = {"year", "month", "day", "hour", "minute", "second", "millisecond"}
_QUANTITIES = {"speed", "rpm", "temp", "temperature", "distance", "angle", "load", "level"}
_QUANTITIES |= {"pressure", "voltage", "current", "frequency", "position", "depth", "height", "x"}
_QUANTITIES |= {"y", "z", "hertz", "hz", "freq", "phase", "encoder", "altitude", "humidity"}
_ID = re.compile(
    r"(.* )?(id|uuid|uid)( \d+)?|id .*|index|idx|unnamed \d+|index level \d+|level 0|rowid"
    r"|(row|subject|user|person|participant|patient|driver|session|trial|recording|serial|file)"
    r"( ?(id|no|nr|num|number|name|index))?"
    r"|(sample|record|frame|packet|line|seq|sequence|run) ?(id|no|nr|num|number|index|idx)"
)
_ID_IF_RISING = {"n", "no", "nr", "num", "number", "i", "sample", "frame", "packet", "record"}
_ID_IF_RISING |= {"seq", "sequence", "counter", "line", "run", "trip", "drive", "key"}
_REMARKS = {"comment", "comments", "note", "notes", "remark", "remarks", "description"}
_DATE_OR_CLOCK = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}\b|.*\b\d\d?:\d\d")
_AMOUNT = re.compile(r"[-+(<>~$€£]?\s?\d[\d.,]*(\s?[^\d\s]{1,5}\d?|\))?|0x[\da-fA-F]+")

_SPANS = (1, 4, 16, 64)  # steps taken together; jitter and bursts even out over the longer ones
_TOLERANCE = 0.45  # of an even span, in standard deviations of a sorted sensor value's spans
_EVEN_IF_RANDOM, _LEAST_SHARE = 0.47, 0.64  # shares of even spans: by accident, and of a counter
_LEAST_EVIDENCE = 14  # a log-likelihood ratio; 19 even steps reach it
_LEAST_VALUES = 16  # a shorter cycle is more likely a setting, and tells nothing about time
_LEAST_TICKS, _LEAST_COPY_ROWS = 40, 20


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    numbers: np.ndarray  # float64: those of the first cells that are finite numbers
    text_count: int
    sample: pl.Series  # the first cells of all columns
    width: int
    has_header: bool

    @cached_property
    def texts(self) -> list[str]:
        """The first cells that are not blank."""
        cells = self.sample.gather_every(self.width, self.index).drop_nulls()
        return [name for name in map(to_name, cells) if name]

    @property
    def is_empty(self) -> bool:
        return not (len(self.numbers) or self.text_count) and not any(
            "inf" in text.lower() for text in self.texts
        )

    @property
    def is_text(self) -> bool:
        return self.text_count > len(self.numbers)

    @property
    def is_whole(self) -> bool:
        return bool((self.numbers == np.round(self.numbers)).all())

    @property
    def holds_amounts(self) -> bool:
        """Cells such as `12 V` are meant as numbers, so they must not be dropped as text."""
        first = self.texts[:20]
        return 2 * sum(_AMOUNT.fullmatch(text) is not None for text in first) > len(first)

    @cached_property
    def kind(self) -> str | None:
        """Why the column is no measurement, if it is none: a time, an id, a remark."""
        name = words(self.name)
        if _TIME.fullmatch("".join(name)) or self._runs_like_a_clock(name):
            return "time"
        if "".join(name) in _CALENDAR:
            return "date"
        if self.is_text and "".join(name) in _REMARKS:
            return "remark"
        # The name is not enough, since `id` is also the direct-axis current of a motor drive.
        can_be_id = self.is_text or (self.is_whole and (self.numbers >= 0).all())
        return (
            "id"
            if can_be_id and (_ID.fullmatch(" ".join(name)) or self._counts_rows(name))
            else None
        )

    @property
    def names_a_quantity(self) -> bool:
        """A test bench may sweep a quantity in even steps, which only the name can tell."""
        has_unit = without_unit(self.name) != self.name and not time_unit(self.name)
        return has_unit or bool(_QUANTITIES.intersection(words(self.name)))

    def _runs_like_a_clock(self, name: list[str]) -> bool:
        if self.is_text:
            return all(map(_DATE_OR_CLOCK.match, self.texts[:3]))
        steps = np.diff(self.numbers)
        if len(steps) < 4 or (steps >= 0).mean() < 0.9 or not steps.any():
            return False
        first, last = self.numbers[0], self.numbers[-1]
        is_epoch = any(1.2e9 < first / unit < 2.2e9 for unit in (1, 1e3, 1e6, 1e9))
        # A sorted measurement of that size, such as a frequency, mostly repeats its values.
        is_moving = (steps > 0).mean() > 0.5 or steps_evenly(self.numbers)
        if is_epoch and abs(last / first - 1) < 0.05 and is_moving and not self.names_a_quantity:
            return True
        if _TIME_IF_RISING.fullmatch("".join(name)) and without_unit(self.name) != "T":
            return True
        # A file that is merely sorted by a measurement rises in uneven steps.
        step = np.median(steps)
        is_steady = step > 0 and (np.abs(steps - step) <= 0.3 * step).mean() >= 0.8
        is_unnamed = are_numbered([self.name]) and len(steps) >= 9
        is_counter = self.is_whole and step == 1
        if _TIME_IF_STEADY.intersection(name):
            return bool(is_steady or steps_evenly(self.numbers))
        if time_unit(self.name) and not self.names_a_quantity:
            return steps_evenly(self.numbers)
        return bool(is_steady and is_unnamed and not is_counter)

    def _counts_rows(self, name: list[str]) -> bool:
        if self.is_text or len(self.numbers) < 2:
            return False
        steps = np.diff(self.numbers)
        is_unnamed = are_numbered([self.name])
        if is_unnamed and self.index == 0 and self.has_header:
            return True  # the index that pandas and R write, shuffled or not
        if not name or " ".join(name) in _ID_IF_RISING:
            return bool((steps > 0).mean() >= 0.9)
        # A counter with any other name is left to `is_counter`, which sees all the data.
        return is_unnamed and steps_evenly(self.numbers)


def profile_columns(table: Table) -> list[Column]:
    """A column that starts empty, as one of GPS does, counts if most later rows fill it."""
    width = len(table.names)
    columns = _profiled(table, max(20, min(_ROWS, _CELLS // width)))
    if any(column.is_empty for column in columns):
        for column in _profiled(table, max(20, _CELLS_IF_EMPTY // width)):
            is_filled = 2 * (len(column.numbers) + column.text_count) > len(column.sample) / width
            if is_filled and columns[column.index].is_empty:
                columns[column.index] = column
    return columns


def _profiled(table: Table, rows: int) -> list[Column]:
    width = len(table.names)
    sample = table.first_cells(rows).head(rows * width)
    values, is_text = (array.reshape(-1, width).T for array in table.parse(sample))
    # Clipped so that differences between absurd values cannot overflow.
    numbers = [column[np.isfinite(column)].clip(-1e300, 1e300) for column in values]
    text_counts, has_header = is_text.sum(axis=1).tolist(), not are_numbered(table.names)
    return [
        Column(index, name, numbers[index], text_counts[index], sample, width, has_header)
        for index, name in enumerate(table.names)
    ]


def is_counter(values: np.ndarray, files: np.ndarray, may_be_shuffled: bool) -> bool:
    """`values` are those of one column in file order, and `files` says where each came from."""
    if steps_evenly(values, files):
        return True
    values = values[np.isfinite(values)]
    return (may_be_shuffled or _runs_one_way(values)) and _are_ticks(values)


def steps_evenly(values: np.ndarray, files: np.ndarray | None = None) -> bool:
    """Gaps, restarts and wraps spoil only a few spans. A coarse clock may repeat its values."""
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[np.diff(values[rows], prepend=np.inf) != 0]
    if not _runs_one_way(values[rows]) or len(np.unique(values[rows])) < _LEAST_VALUES:
        return False
    for span in _SPANS:
        ends = rows[::span]
        if len(ends) < _LEAST_VALUES:
            break
        lengths = np.diff(ends)
        slopes = np.diff(values[ends]) / lengths
        usual = _usual_slopes(slopes, np.zeros(len(slopes)) if files is None else files[ends[1:]])
        is_even = np.abs(slopes - usual) < _TOLERANCE * np.abs(usual) / np.sqrt(lengths)
        even, uneven, share = is_even.sum(), (~is_even).sum(), is_even.mean()
        if share >= _LEAST_SHARE:
            against = uneven * np.log((1 - share) / (1 - _EVEN_IF_RANDOM)) if uneven else 0
            if even * np.log(share / _EVEN_IF_RANDOM) + against >= _LEAST_EVIDENCE:
                return True
    return False


def _usual_slopes(slopes: np.ndarray, files: np.ndarray) -> np.ndarray:
    """The median slope. A long file has its own, since it may have been logged at another rate."""
    usual = np.full(len(slopes), np.median(slopes))
    _, starts, counts = np.unique(files, return_index=True, return_counts=True)
    for start, count in zip(starts[counts >= 20], counts[counts >= 20], strict=True):
        usual[start : start + count] = np.median(slopes[start : start + count])
    return usual


def _runs_one_way(values: np.ndarray) -> bool:
    return len(values) > 1 and not 0.2 < float(np.mean(values[1:] > values[:-1])) < 0.8


def _are_ticks(values: np.ndarray) -> bool:
    """Whether the sorted values are evenly spaced, as those of a shuffled counter are."""
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.sort(np.diff(distinct))
    if len(gaps) < _LEAST_TICKS:
        return False
    closest = np.count_nonzero(gaps < 1.9 * gaps[len(gaps) // 200])
    if len(distinct) < 0.995 * len(values):
        # A counter that restarts gives each value as often as the next.
        return bool(min(closest, np.sum(np.diff(counts) == 0)) >= 0.9 * len(gaps))
    # In any subset of a clock, many ticks lie one period apart and hardly any closer.
    keeps_distance = closest >= _LEAST_TICKS + 0.03 * len(gaps)
    return bool(keeps_distance or ((distinct % 1 == 0).all() and steps_evenly(distinct)))


def label_copies(values: np.ndarray, labels: np.ndarray, candidates: Sequence[int]) -> list[int]:
    """The columns that spell the label in numbers, alone or together as in one-hot coding.

    Each has one value in each class. A measurement, however good, varies within a class.
    """
    _, firsts, classes, sizes = np.unique(labels, True, True, True)
    if len(labels) < max(_LEAST_COPY_ROWS, 3 * len(sizes), sizes.max() + 5):
        return []
    codes = values[firsts]
    is_constant = (values[:1000] == codes[classes[:1000]]).all(axis=0) & (codes != codes[0]).any(0)
    constant = [
        at for at in candidates if is_constant[at] and (values[:, at] == codes[classes, at]).all()
    ]
    tell_all = constant and len(np.unique(codes[:, constant], axis=0)) == len(codes)
    return constant if tell_all else []
