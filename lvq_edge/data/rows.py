"""Turns a table's chunks into rows with class codes and run numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from lvq_edge.data.cells import to_name
from lvq_edge.data.clock import Clock
from lvq_edge.data.notes import quoted
from lvq_edge.data.options import MAX_CLASSES
from lvq_edge.data.precision import LARGEST
from lvq_edge.data.roles import Roles
from lvq_edge.data.table import Table
from lvq_edge.errors import require


class Coder:
    """Numbers names in the order in which they first appear; a blank is -1."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.codes = {name: code for code, name in enumerate(known)}

    def code(self, name: str) -> int:
        return self.codes.setdefault(name, len(self.codes)) if name else -1

    def encode(self, cells: pl.Series) -> np.ndarray:
        cells = cells.fill_null("")
        spellings = cells.unique(maintain_order=True)
        codes = np.array([self.code(to_name(cell)) for cell in spellings], np.int32)
        return codes[cells.cast(pl.Enum(spellings)).to_physical().to_numpy()]


@dataclass(frozen=True)
class Rows:
    values: np.ndarray
    is_whole: np.ndarray  # all of the row's values are finite
    labels: np.ndarray
    groups: np.ndarray
    runs: np.ndarray
    lines: np.ndarray


class RowReader:
    """Keeps the codes and the count of runs from one file to the next."""

    def __init__(self, classes: Coder) -> None:
        self.classes, self.groups = classes, Coder()
        self.gaps = 0
        self._run = -1

    def read(self, table: Table, roles: Roles, file_class: str | None) -> Iterator[Rows]:
        texts = [index for index in (roles.label, roles.group, roles.time) if index is not None]
        clock, last = Clock(table), np.full((3, 1), -2)
        for chunk in table.chunks(roles.features, texts):
            count = len(chunk.lines)
            if roles.label is None:
                labels = np.full(count, self.classes.code(file_class or ""), np.int32)
            else:
                labels = self.classes.encode(chunk.texts[roles.label])
            source = (
                "the names of the files give"
                if roles.label is None
                else f"column {quoted(table.names[roles.label])} has"
            )
            require(
                len(self.classes.codes) <= MAX_CLASSES,
                f"{table.file}: {source} over {MAX_CLASSES:,} different labels, which is the "
                "limit; name the column of classes with --label",
            )
            groups = np.zeros(count, np.int32)
            if roles.group is not None:
                groups = self.groups.encode(chunk.texts[roles.group])
            is_whole = _whole_rows(chunk.values)

            state = np.hstack([last, np.stack([labels, groups, is_whole])])
            breaks, last = (state[:, 1:] != state[:, :-1]).any(axis=0), state[:, -1:]
            if roles.time is not None:
                gaps = clock.gaps(chunk.texts[roles.time])
                self.gaps += int((gaps & ~breaks).sum())
                breaks |= gaps
            runs = self._run + np.cumsum(breaks, dtype=np.int32)
            self._run = int(runs[-1])
            yield Rows(chunk.values, is_whole, labels, groups, runs, chunk.lines)


def _whole_rows(values: np.ndarray) -> np.ndarray:
    """Values beyond float32 are made infinite in place, as they would be on the device."""
    if values.min() >= -LARGEST and values.max() <= LARGEST:
        return np.ones(len(values), bool)
    values[np.abs(values) > LARGEST] *= np.inf
    return np.isfinite(values).all(axis=1)
