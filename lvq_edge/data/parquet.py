"""Reads Parquet in slices."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from lvq_edge.data.options import ReadOptions
from lvq_edge.data.table import Chunk, Table
from lvq_edge.errors import require

_CHUNK_CELLS = 4_000_000


class ParquetTable(Table):
    row_noun = "row"

    def __init__(
        self, source: Path | bytes, file: str, options: ReadOptions, notes: list[str]
    ) -> None:
        super().__init__(file, options, notes)
        self._scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        schema = self._scan.collect_schema()
        self._types = schema.dtypes()
        self.name_columns(schema.names(), len(schema))
        self.decimal_comma = options.decimal == "comma"
        self._rows = self._scan.select(pl.len()).collect().item()
        require(self._rows and self.names, f"{file} has no rows of data")

    def first_cells(self, rows: int) -> pl.Series:
        columns = [self._as_text(index) for index in range(len(self.names))]
        return _row_by_row(self._scan.head(rows).collect().select(columns))

    def chunks(self, numbers: Sequence[int], texts: Sequence[int]) -> Iterator[Chunk]:
        typed = all(self._types[i].is_numeric() or self._types[i] == pl.Boolean for i in numbers)
        columns = [
            pl.nth(index).cast(pl.Float64).alias(str(index)) if typed else self._as_text(index)
            for index in numbers
        ]
        scan = self._scan.select(*columns, *map(self._as_text, texts))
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

    def _as_text(self, index: int) -> pl.Expr:
        column, kind = pl.nth(index), self._types[index]
        if kind.is_nested() or kind == pl.Binary:
            column = pl.when(column.is_not_null()).then(pl.lit("(nested)"))
        elif kind == pl.Duration:
            column = column.dt.total_microseconds() / 1e6
        elif kind.is_float():
            column = column.fill_nan(None)
        return column.cast(pl.String).alias(str(index))


def _row_by_row(frame: pl.DataFrame) -> pl.Series:
    order = np.arange(frame.height * frame.width).reshape(frame.width, -1).T.ravel()
    return pl.concat(frame.get_columns(), rechunk=True).gather(order)
