"""Writes CSV that is safe in a spreadsheet and on a terminal, and that lvq-edge reads back."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from lvq_edge.data.cells import escape_controls, escape_formula

_FEW_ROWS = 500  # up to here, Python writes them in less time than Polars takes to start


class Names(NamedTuple):
    """A column of `names[code]`, empty where the code is negative."""

    codes: np.ndarray
    names: Sequence[str]


class CsvWriter:
    """Writes to standard output by default. The header waits for the first rows."""

    def __init__(self, header: Sequence[str], stream: BinaryIO | None = None) -> None:
        self._stream = stream or sys.stdout.buffer
        # Most readers skip a blank line, so a row of one empty cell needs quotes.
        self._empty = '""' if len(header) == 1 else ""
        self._pending = self._line(header)

    def write(self, *columns: Names | np.ndarray) -> None:
        """One column for each name in the header; NaN is an empty cell."""
        arrays = [column.codes if isinstance(column, Names) else column for column in columns]
        # Floats are left to Polars, so that they are spelled the same in every row.
        if len(arrays[0]) <= _FEW_ROWS and all(array.dtype.kind in "iu" for array in arrays):
            self.write_rows(zip(*map(_texts, columns), strict=True))
            return
        frame = pl.DataFrame({str(at): _series(column) for at, column in enumerate(columns)})
        self._send(
            frame.write_csv(include_header=False, quote_style="never", null_value=self._empty)
        )

    def write_rows(self, rows: Iterable[Sequence[str]]) -> None:
        self._send("".join(map(self._line, rows)))

    def _line(self, cells: Sequence[str]) -> str:
        return (",".join(map(_cell, cells)) or self._empty) + "\n"

    def _send(self, text: str) -> None:
        rest = memoryview((self._pending + text).encode())
        while rest:  # an unbuffered stream takes what fits the disk, and fails only the next time
            rest = rest[self._stream.write(rest) :]
        self._stream.flush()
        self._pending = ""


@lru_cache(maxsize=4096)
def _cell(text: str) -> str:
    text = escape_formula(escape_controls(text))
    # Semicolons and tabs too, since a spreadsheet may split on them.
    needs_quotes = any(mark in text for mark in ',;"\t\r\n')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _texts(column: Names | np.ndarray) -> list[str]:
    if isinstance(column, Names):
        return [column.names[code] if code >= 0 else "" for code in column.codes.tolist()]
    return list(map(str, column.tolist()))


def _series(column: Names | np.ndarray) -> pl.Series:
    if isinstance(column, Names):
        cells = pl.Series([*(_cell(name) or None for name in column.names), None], dtype=pl.String)
        return cells[np.where(column.codes < 0, len(column.names), column.codes).astype(np.uint32)]
    return pl.Series(column, nan_to_null=True)
