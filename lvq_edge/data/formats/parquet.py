"""Reads Parquet in slices."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from lvq_edge.data.formats.table import Chunk, Source, Table
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import require

if TYPE_CHECKING:
    from polars._typing import PolarsDataType


_CHUNK_CELLS = 4_000_000
_MOST_DIGITS = 38  # of a decimal that Polars can read
_TICKS_A_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}

# Polars otherwise refuses a whole file for one time zone such as +05:30. No zone is ever used.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


class ParquetTable(Table):
    row_noun = "row"

    def __init__(self, source: Source, options: ReadOptions, notes: list[str]) -> None:
        super().__init__(source, options, notes)
        content = source.path or source.stream.read()
        self._scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
        schema = self._scan.collect_schema()
        self._columns = [
            _plain(pl.nth(at + 1), kind).alias(str(at)) for at, kind in enumerate(schema.dtypes())
        ]
        self._types = self._select(self._columns).collect_schema().dtypes()
        self.name_columns(schema.names(), len(schema))
        self.units = {at: "s" for at, kind in enumerate(schema.dtypes()) if kind == pl.Duration}
        self.decimal_comma = options.decimal == "comma"
        self._rows = self._scan.select(pl.len()).collect().item()
        require(self._rows and self.names, f"{self.file} has no rows of data")

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(b"PAR1") and b"\0" in head

    def first_cells(self, rows: int) -> pl.Series:
        columns = [self._as_text(index) for index in range(len(self.names))]
        return _row_by_row(self._select(columns).head(rows).collect())

    def chunks(self, numbers: Sequence[int], texts: Sequence[int]) -> Iterator[Chunk]:
        typed = all(self._types[i].is_numeric() or self._types[i] == pl.Boolean for i in numbers)
        columns = [
            self._columns[index].cast(pl.Float64) if typed else self._as_text(index)
            for index in numbers
        ]
        scan = self._select([*columns, *map(self._as_text, texts)])
        step = _CHUNK_CELLS // (len(numbers) + len(texts))
        for start in range(0, self._rows, step):
            frame = scan.slice(start, step).collect()
            lines = np.arange(frame.height) + start + 1
            wanted = frame[:, : len(numbers)]
            if not numbers:
                values = np.empty((frame.height, 0))
            elif typed:
                values = wanted.to_numpy(order="c", writable=True)
            else:
                values = self.to_values(_row_by_row(wanted), numbers, lines)
            yield Chunk(values, {index: frame[str(index)] for index in texts}, lines)

    def _select(self, columns: list[pl.Expr]) -> pl.LazyFrame:
        """The index keeps the number of rows where only constants are selected."""
        return self._scan.with_row_index("\0").select("\0", *columns).drop("\0")

    def _as_text(self, index: int) -> pl.Expr:
        column = self._columns[index]
        return (column.fill_nan(None) if self._types[index].is_float() else column).cast(pl.String)


def _plain(column: pl.Expr, kind: "PolarsDataType") -> pl.Expr:
    """The column in a type that can be written as text. Others become a placeholder."""
    if isinstance(kind, pl.BaseExtension):
        return _plain(column.ext.storage(), kind.ext_storage())
    if kind.is_nested() or kind == pl.Binary:
        return pl.lit("(nested)")
    if isinstance(kind, pl.Decimal) and (kind.precision or 0) > _MOST_DIGITS:
        return pl.lit(f"(a decimal of over {_MOST_DIGITS} digits)")
    if isinstance(kind, pl.Datetime):  # in UTC, and within the years that can be written
        limit = min(10**11 * _TICKS_A_SECOND[kind.time_unit], 2**63 - 1)
        return column.to_physical().clip(-limit, limit).cast(pl.Datetime(kind.time_unit))
    return column.dt.total_microseconds() / 1e6 if kind == pl.Duration else column


def _row_by_row(frame: pl.DataFrame) -> pl.Series:
    order = np.arange(frame.height * frame.width).reshape(frame.width, -1).T.ravel()
    return pl.concat(frame.get_columns(), rechunk=True).gather(order)
