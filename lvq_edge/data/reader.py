"""Turns a table's chunks into batches, which add class codes and run numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from lvq_edge.data.cells import to_name
from lvq_edge.data.clock import Clock, RateCheck
from lvq_edge.data.dataset import LARGEST
from lvq_edge.data.formats.table import Chunk, Table
from lvq_edge.data.options import MAX_CLASSES
from lvq_edge.data.roles import Roles, flagged
from lvq_edge.errors import require
from lvq_edge.text import quoted

_FEW_CELLS = 1000  # up to here, Python encodes them in less time than Polars takes to start


class Coder:
    """Numbers names in the order in which they first appear; a blank is -1."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.codes = {name: code for code, name in enumerate(known)}

    def code(self, name: str) -> int:
        return self.codes.setdefault(name, len(self.codes)) if name else -1

    def encode(self, cells: pl.Series) -> np.ndarray:
        if len(cells) <= _FEW_CELLS:
            texts = cells.to_list()
            known = {text: self.code(to_name(text or "")) for text in dict.fromkeys(texts)}
            return np.array([known[text] for text in texts], np.int32)
        cells = cells.fill_null("")
        spellings = cells.unique(maintain_order=True)
        codes = np.array([self.code(to_name(cell)) for cell in spellings], np.int32)
        return codes[cells.cast(pl.Enum(spellings)).to_physical().to_numpy()]


@dataclass(frozen=True)
class Batch(Chunk):
    """Consecutive rows of one file. Its `values` are those of the features."""

    file: str
    is_whole: np.ndarray  # all of the row's values are finite
    classes: list[str]  # those met so far
    labels: np.ndarray  # int32 index into classes; -1 where there is no label
    groups: np.ndarray  # int32 code of the --group column; -1 where it is empty
    runs: np.ndarray  # as in Dataset, and counted on from batch to batch
    segments: np.ndarray  # like runs, but as the device sees them: a new label does not end one


class RowReader:
    """Keeps the codes and the count of runs from one file to the next.

    Where the rows are consecutive samples, `rates` is given the period of their time column.
    """

    def __init__(self, classes: Coder, rates: RateCheck | None) -> None:
        self.classes, self.groups, self._rates = classes, Coder(), rates
        self.gaps = 0
        self._run = self._segment = -1

    def read(self, table: Table, roles: Roles, file_class: str | None) -> Iterator[Batch]:
        texts = [index for index in (roles.label, roles.group, roles.time) if index is not None]
        texts += [*roles.possible_groups.values(), *roles.starting_empty.values()]
        clock = None if roles.time is None else Clock(table, roles.time)
        is_trusted = roles.time not in flagged(table, "--ignore", table.options.ignore, False)
        last = np.full((3, 1), -2)
        for chunk in table.chunks(roles.features, list(dict.fromkeys(texts))):
            labels = self._labels(table, roles.label, file_class, chunk)
            groups = np.zeros(len(labels), np.int32)
            if roles.group is not None:
                groups = self.groups.encode(chunk.texts[roles.group])
            is_whole = _whole_rows(chunk.values)

            state = np.hstack([last, np.stack([labels, groups, is_whole])])
            changes, last = state[:, 1:] != state[:, :-1], state[:, -1:]
            breaks = changes[1] | changes[2]
            if clock and roles.time is not None:
                gaps = clock.gaps(chunk.texts[roles.time])
                self.gaps += int((gaps & ~breaks & ~changes[0]).sum())
                breaks |= gaps
                if self._rates and is_trusted:
                    for period in clock.periods():
                        self._rates.add(table.file, table.names[roles.time], period)
            runs = self._run + np.cumsum(breaks | changes[0], dtype=np.int32)
            segments = self._segment + np.cumsum(breaks, dtype=np.int32)
            self._run, self._segment = int(runs[-1]), int(segments[-1])
            yield Batch(
                **vars(chunk),
                file=table.file,
                is_whole=is_whole,
                classes=list(self.classes.codes),
                labels=labels,
                groups=groups,
                runs=runs,
                segments=segments,
            )

    def _labels(
        self, table: Table, column: int | None, file_class: str | None, chunk: Chunk
    ) -> np.ndarray:
        if column is None:
            labels = np.full(len(chunk.lines), self.classes.code(file_class or ""), np.int32)
            source = "the names of the files give"
        else:
            labels = self.classes.encode(chunk.texts[column])
            source = f"column {quoted(table.names[column])} has"
        require(
            len(self.classes.codes) <= MAX_CLASSES,
            f"{table.file}: {source} over {MAX_CLASSES:,} different labels, which is the "
            "limit; name the column of classes with --label",
        )
        return labels


def _whole_rows(values: np.ndarray) -> np.ndarray:
    """Values beyond float32 are made infinite in place, as they would be on the device."""
    if values.min() >= -LARGEST and values.max() <= LARGEST:
        return np.ones(len(values), bool)
    values[np.abs(values) > LARGEST] *= np.inf
    return np.isfinite(values).all(axis=1)
