"""The `Table` that the reader of every format provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

import numpy as np
import polars as pl

from lvq_edge.data.cells import has_two_readings, to_name, to_number
from lvq_edge.data.diagnostics import add_note
from lvq_edge.data.names import numbered_names
from lvq_edge.data.options import MAX_FEATURES, ReadOptions
from lvq_edge.errors import LvqError, require
from lvq_edge.text import quoted

HEAD_BYTES = 1 << 20  # what `peek` shows of a longer file


@dataclass(frozen=True)
class Source:
    """The bytes of one file, unpacked if it was gzipped."""

    name: str  # for messages
    stream: BufferedReader
    path: Path | None  # where the same bytes are on disk, for a format that needs random access


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table."""

    values: np.ndarray  # float64, rows x the columns asked for as numbers; NaN where missing
    texts: dict[int, pl.Series]  # the columns asked for as text
    lines: np.ndarray  # where each row stands in its file


class Table(ABC):
    """One open file, to be read once from start to end."""

    decimal_comma = False
    row_noun = "line"

    def __init__(self, source: Source, options: ReadOptions, notes: list[str]) -> None:
        self.file, self.options, self.notes = source.name, options, notes
        self.names: list[str] = []
        self.has_header = True
        self.units: dict[int, str] = {}  # from a row of units under the header

    @staticmethod
    @abstractmethod
    def recognises(head: bytes) -> bool:
        """Whether a file that starts with these bytes is in this format."""

    @abstractmethod
    def chunks(self, numbers: Sequence[int], texts: Sequence[int]) -> Iterator[Chunk]:
        """All rows, with the columns at these indices as numbers and as text."""

    @abstractmethod
    def first_cells(self, rows: int) -> pl.Series:
        """The text of at most so many rows, cell after cell."""

    @property
    def place(self) -> str:
        return f"{self.file} {self.row_noun}"

    def name_columns(self, header: Sequence[str], width: int) -> None:
        require(
            width <= MAX_FEATURES + 100,  # room for labels, ids and times
            f"{self.file} has {width:,} columns; the limit is {MAX_FEATURES:,} features",
        )
        self.names = numbered_names(width)
        seen: Counter[str] = Counter()
        for index, cell in enumerate(header[:width]):
            name = first = to_name(cell) or self.names[index]
            while name in seen:
                seen[first] += 1
                name = f"{first}_{seen[first]}"
            if name != first:
                add_note(self.notes, "Columns of the same name are told apart by _2, _3 and so on.")
            seen[name] = 1
            self.names[index] = name

    def cell_error(self, line: int, column: int, problem: str) -> LvqError:
        return LvqError(f"{self.place} {line}, column {quoted(self.names[column])}: {problem}")

    def parse(self, cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """The cells' values in float64, and which of the cells are text."""
        plain = cells
        if self.decimal_comma:
            plain = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        numbers = plain.cast(pl.Float64, strict=False)
        if numbers.null_count() > len(cells) // 2:  # the cells may be padded with spaces
            numbers = plain.str.strip_chars().cast(pl.Float64, strict=False)
        values, is_text = numbers.to_numpy(writable=True), np.zeros(len(cells), bool)
        if len(odd := numbers.is_null().arg_true().to_numpy()):
            spellings = cells.gather(odd).fill_null("")
            meanings = {
                cell: to_number(cell.strip(), self.decimal_comma) for cell in spellings.unique()
            }
            meant = spellings.replace_strict(meanings, return_dtype=pl.Float64)
            values[odd], is_text[odd] = meant.to_numpy(), meant.is_null().to_numpy()
        return values, is_text

    def to_values(self, cells: pl.Series, columns: Sequence[int], lines: np.ndarray) -> np.ndarray:
        """Rows of float64 from the cells of these columns, row after row."""
        values, is_text = self.parse(cells)
        faulty, problem = np.flatnonzero(is_text), "is not a number; mend it or --ignore the column"
        if not len(faulty) and not self.options.decimal:
            marked = cells.str.contains("." if self.decimal_comma else ",", literal=True)
            faulty = np.array(
                [at for at in marked.arg_true() if has_two_readings(cells[at].strip())][:1]
            )
            problem = "can be read in two ways; pass --decimal point or --decimal comma"
        if len(faulty):
            row, column = divmod(int(faulty[0]), len(columns))
            raise self.cell_error(
                lines[row], columns[column], f"{quoted(cells[int(faulty[0])])} {problem}"
            )
        return values.reshape(len(lines), len(columns))
