"""What each column of a table seems to be, from its name and its first rows."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from lvq_edge.data.cells import to_name
from lvq_edge.data.formats.table import Table
from lvq_edge.data.leaks import steps_evenly
from lvq_edge.data.names import are_numbered, time_unit, without_unit, words

_ROWS, _CELLS = 1000, 200_000
_SECOND_LOOK = 1_000_000  # cells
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
        """Such as `12 V`: meant as numbers, so not to be dropped as text."""
        return self._mostly(_AMOUNT)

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
        # In a motor drive, id is a current.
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

    def _mostly(self, pattern: re.Pattern[str]) -> bool:
        first = self.texts[:20]
        return 2 * sum(pattern.fullmatch(text) is not None for text in first) > len(first)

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
        # A named counter is left to `leaks`, which sees all the data.
        return is_unnamed and steps_evenly(self.numbers)


def profile_columns(table: Table) -> list[Column]:
    """A column that starts empty, as one of GPS does, counts if most later rows fill it."""
    width = len(table.names)
    columns = _profiled(table, max(20, min(_ROWS, _CELLS // width)))
    if any(column.is_empty for column in columns):
        for column in _profiled(table, max(20, _SECOND_LOOK // width)):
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
