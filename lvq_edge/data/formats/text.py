"""Reads delimited text in blocks: Polars alone where a block is tidy, cell by cell where not."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TextIO

import charset_normalizer
import numpy as np
import polars as pl

from lvq_edge.data.cells import is_number
from lvq_edge.data.diagnostics import add_note
from lvq_edge.data.formats.layout import (
    COMMENT,
    SPACES,
    Layout,
    closing_total,
    ends_in_mid_line,
    find_layout,
    split_line,
    without_last_cell,
)
from lvq_edge.data.formats.table import HEAD_BYTES, Chunk, Source, Table
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import LvqError, require
from lvq_edge.text import counted, quoted

_CELL_BREAK = "\x1f"
BLOCK_CHARACTERS = 4 << 20
_WINDOWS_TEXT = "Text is read as Windows-1252; --encoding names another encoding."
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")
_LAYOUT_LINES = 1000
_SMALL_BLOCK = 8000  # characters
_LONGEST_LINE = 4 << 20
_SERIAL_MONITOR_TIME = re.compile(r"^\d\d:\d\d:\d\d\.\d+ -> ?", re.MULTILINE)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_PADDING = "\0\x1a\ufeff" + _CELL_BREAK  # left by memory cards, by DOS and by joining files


class TextTable(Table):
    def __init__(self, source: Source, options: ReadOptions, notes: list[str]) -> None:
        super().__init__(source, options, notes)
        self._stream = _decoded(source.stream, options, notes)
        head = self._read_block()
        lines = head.split("\n", _LAYOUT_LINES)[:_LAYOUT_LINES]
        self._layout = layout = find_layout(lines, self.file)
        self.has_header = layout.header is not None
        self.name_columns(layout.header or (), layout.width)
        self.decimal_comma = options.decimal == "comma" if options.decimal else layout.decimal_comma
        self._splitter = _CellSplitter(layout, lines[: layout.start], self.place, notes)
        self._line = layout.start + 1
        self._head = self._ended(head[sum(len(line) + 1 for line in lines[: layout.start]) :])
        require(self._head.strip(), f"{self.file} has no rows of data")
        if layout.skipped:
            if (units := split_line(lines[layout.start - 1], layout.separator)) != layout.header:
                self.units = dict(enumerate(units)) if len(units) >= layout.width - 1 else {}
            above = f"{counted(layout.skipped, 'line')} of titles, comments or units"
            add_note(notes, f"Skipped {above} above the data.")
        if not self.has_header:
            add_note(notes, "There is no header, so the columns are column_1, column_2 and so on.")
        if self.decimal_comma:
            add_note(notes, "Commas in numbers are read as decimal marks.")

    @staticmethod
    def recognises(head: bytes) -> bool:
        return True

    def first_cells(self, rows: int) -> pl.Series:
        text = "\n".join(self._head.split("\n", rows)[:rows])
        return self._splitter.split(self._head if text.count('"') % 2 else text, self._line)[0]

    def chunks(self, numbers: Sequence[int], texts: Sequence[int]) -> Iterator[Chunk]:
        block, following = self._head, self._read_block()
        with ThreadPoolExecutor(1) as parser:
            # Polars parses one block while this thread decodes the next. Starting the parser's
            # thread would take longer than the first block of a small file.
            parsing: Future[Chunk | None] = Future()
            parsing.set_result(self._read_tidy(block, numbers, texts))
            while block:
                tidy, line = parsing.result(), self._line
                self._line += len(tidy.lines) if tidy else block.count("\n")
                if following := self._ended(following):
                    parsing = parser.submit(self._read_tidy, following, numbers, texts)
                if tidy:
                    yield replace(tidy, lines=tidy.lines + line)
                elif len((untidy := self._read_untidy(block, line, numbers, texts)).lines):
                    yield untidy
                block, following = following, following and self._read_block()

    def _ended(self, block: str) -> str:
        """With a line end after the last line, and without a cell that was cut off."""
        if not block or block.endswith("\n"):
            return block
        if ends_in_mid_line(block, self._layout.separator):
            line = self._line + block.count("\n")
            add_note(self.notes, f"{self.place} {line} is cut off.")
            block = without_last_cell(block, self._layout.separator)
        return block + "\n"

    def _read_block(self) -> str:
        """Whole lines, not ending inside a quoted cell."""
        # Each block costs Polars some time for each column, so wide tables take larger ones.
        block = self._stream.read(BLOCK_CHARACTERS * (1 + len(self.names) // 1000))
        block += self._read_line()
        if '"' in block and block.count('"') % 2:
            # The quote may be a stray one, so the search for its partner is bounded.
            rest = ""
            for _ in range(100):
                rest += (line := self._read_line())
                if line.count('"') % 2 or len(rest) > _LONGEST_LINE:
                    break
            block += rest
        if not block.isascii() and _NOT_UTF_8.search(block):
            add_note(self.notes, _WINDOWS_TEXT)
            block = block.encode(errors="surrogateescape").decode("cp1252")
        if total := closing_total(block):
            add_note(self.notes, f"Left out the closing {quoted(total[1])} row.")
            block = block[: total.start()] + "\n" * total[0].count("\n")
        if "\x1b" in block:
            add_note(self.notes, "Left out a terminal's colour codes.")
            block = _COLOUR_CODE.sub("", block)
        if ">" in block and _SERIAL_MONITOR_TIME.search(block):
            add_note(self.notes, "Left out the serial monitor's time at the start of each line.")
            block = _SERIAL_MONITOR_TIME.sub("", block)
        for character in _PADDING:
            if character in block:
                block = block.replace(character, "")
        return block

    def _read_line(self) -> str:
        line = self._stream.readline(_LONGEST_LINE)
        is_short = len(line) < _LONGEST_LINE
        require(is_short, f"{self.file} has a line of over 4 MB, so it is not a table")
        return line

    def _read_tidy(self, block: str, numbers: Sequence[int], texts: Sequence[int]) -> Chunk | None:
        """None unless each line is one row and each number is spelled plainly."""
        separator, width = self._layout.separator, self._layout.width
        if (
            separator == SPACES
            or (self.decimal_comma and "." in block)
            or ('"' in block and (separator + ' "' in block or block.count('"') % 2))
            or any(line in block for line in self._splitter.preamble)
        ):
            return None
        is_small = numbers and len(block) < _SMALL_BLOCK and '"' not in block
        if is_small and (chunk := self._read_small(block, numbers, texts)):
            return chunk
        # One spare column catches a row with too many cells.
        schema: dict[str, type[pl.DataType]] = {str(index): pl.String for index in range(width + 1)}
        schema |= {str(index): pl.Float64 for index in numbers}
        text = f"{separator.join(schema)}\n{block}".encode()
        try:
            frame = pl.read_csv(
                text, schema=schema, separator=separator, decimal_comma=self.decimal_comma
            )
        except pl.exceptions.PolarsError:
            return None
        lines = np.arange(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")) - 1)
        if frame.height != len(lines) or frame.to_series(width).null_count() < frame.height:
            return None
        # A row without any number may be a blank line or a comment.
        if numbers:
            values = frame[:, list(numbers)].to_numpy(order="c", writable=True)
            is_doubtful = np.isnan(values[np.isnan(values[:, -1])]).all(axis=1).any()
        else:
            values = np.empty((len(lines), 0))
            has_digit = pl.any_horizontal(pl.nth(range(min(width, 4))).str.contains(r"\d"))
            is_row = (has_digit & ~pl.first().fill_null("").str.contains(COMMENT)).fill_null(False)
            is_doubtful = not frame.select(is_row.all()).item()
        return (
            None if is_doubtful else Chunk(values, {at: frame.to_series(at) for at in texts}, lines)
        )

    def _read_small(self, block: str, numbers: Sequence[int], texts: Sequence[int]) -> Chunk | None:
        """Starting Polars' CSV reader takes longer than splitting a small file."""
        rows = [line.split(self._layout.separator) for line in block.split("\n")[:-1]]
        if any(len(row) != self._layout.width for row in rows):
            return None
        cells = pl.Series([row[at] for row in rows for at in numbers], dtype=pl.String)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count():
            return None
        columns = {
            at: pl.Series([row[at] or None for row in rows], dtype=pl.String) for at in texts
        }
        lines = np.arange(len(rows))
        return Chunk(values.to_numpy(writable=True).reshape(len(rows), -1), columns, lines)

    def _read_untidy(
        self, block: str, line: int, numbers: Sequence[int], texts: Sequence[int]
    ) -> Chunk:
        cells, lines = self._splitter.split(block, line)
        starts = np.arange(len(lines)) * self._layout.width
        wanted = cells.gather((starts[:, None] + np.array(numbers, int)).ravel())
        columns = {index: cells.gather(starts + index) for index in texts}
        return Chunk(self.to_values(wanted, numbers, lines), columns, lines)


class _CellSplitter:
    """Splits a block that Polars cannot read alone into cells."""

    def __init__(self, layout: Layout, above: list[str], place: str, notes: list[str]) -> None:
        self._separator, self._width = layout.separator, layout.width
        self._place, self._notes = place, notes
        # A logger that restarts writes these lines again.
        self.preamble = [line.strip() for line in above if line.strip(" \t,;|")]

    def split(self, block: str, line: int) -> tuple[pl.Series, np.ndarray]:
        """The cells of all rows of data, short rows filled up with nulls, and the rows' lines."""
        records = self._without_comments(pl.Series(block.split("\n"), dtype=pl.String))
        if self._separator == SPACES:
            records = records.str.strip_chars().str.replace_many(["\t", "\xa0"], [SPACES] * 2)
        if '"' in block:
            records, lines = self._unquoted(records, line)
            rows = records.str.split(_CELL_BREAK)
        else:
            rows, lines = records.str.split(self._separator), np.arange(len(records)) + line
            if self._separator == SPACES:
                rows = rows.list.filter(pl.element() != "")
        is_filled = records.str.contains(f"[^\\s{_CELL_BREAK}{self._separator}]")
        rows, lines = rows.filter(is_filled), lines[is_filled.to_numpy()]
        return (self._evened(rows, lines) if len(rows) else records.clear()), lines

    def _without_comments(self, records: pl.Series) -> pl.Series:
        stripped = records.str.strip_chars()
        is_skipped = stripped.str.contains(COMMENT).to_numpy(writable=True)
        for index in np.flatnonzero(is_skipped).tolist():  # but #N/A and #7 can start a row
            row = split_line(records[index], self._separator)
            is_skipped[index] = len(row) < self._width or not any(map(is_number, row[1:]))
        is_skipped |= stripped.is_in(self.preamble).to_numpy()
        if not is_skipped.any():
            return records
        add_note(self._notes, "Skipped comments and repeated headers between the rows.")
        return records.set(pl.Series(is_skipped), "")

    def _unquoted(self, records: pl.Series, line: int) -> tuple[pl.Series, np.ndarray]:
        # The mark after the last line is a row of its own, unless an open quote swallows it.
        text = io.StringIO("\n".join(records) + "\n" + _CELL_BREAK)
        reader = csv.reader(text, delimiter=self._separator, skipinitialspace=True)
        rows, lines = [], [line]
        for row in reader:
            rows.append(_CELL_BREAK.join(row))
            lines.append(line + reader.line_num)
            if lines[-1] - lines[-2] > 1 and any(map(self._has_swallowed_rows, row)):
                raise LvqError(f"{self._place} {lines[-2]} has a quote that is not closed")
        return pl.Series(rows, dtype=pl.String), np.array(lines[:-1])

    def _has_swallowed_rows(self, cell: str) -> bool:
        pieces = cell.partition("\n")[2].split(self._separator)
        return _CELL_BREAK in cell or (len(pieces) >= self._width and any(map(is_number, pieces)))

    def _evened(self, rows: pl.Series, lines: np.ndarray) -> pl.Series:
        lengths = rows.list.len().to_numpy().astype(np.int64)
        if (lengths == self._width).all():
            return rows.explode()
        has_surplus = rows.list.slice(self._width).list.join("").str.strip_chars() != ""
        for index in has_surplus.arg_true().head(1):
            raise LvqError(
                f"{self._place} {lines[index]} has {lengths[index]} cells, but there are "
                f"{self._width} columns: {quoted(self._separator.join(rows[index]))}; "
                "mend or remove the line"
            )
        offsets = np.arange(self._width)
        places = (np.cumsum(lengths) - lengths)[:, None] + offsets
        cells = pl.concat([rows.explode(), pl.Series([None], dtype=pl.String)])
        return cells.gather(np.where(offsets < lengths[:, None], places, -1).ravel())


def _decoded(stream: io.BufferedReader, options: ReadOptions, notes: list[str]) -> TextIO:
    head = stream.peek()
    if len(head) == HEAD_BYTES:
        head = head[: head.rfind(b"\n") & ~1 if b"\0" in head else head.rfind(b"\n")]
    # A chunk of one byte turns off the scoring by language, so the first encoding that fits wins.
    match = charset_normalizer.from_bytes(
        head, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    encoding = options.encoding or (match.encoding if match else "utf_8")
    if not options.encoding and encoding == "cp1252":
        add_note(notes, _WINDOWS_TEXT)
    # Where the start is plain ASCII, the first other byte decides; see `_read_block`.
    is_undecided = not options.encoding and encoding == "utf_8" and head.isascii()
    try:
        return io.TextIOWrapper(stream, encoding, "surrogateescape" if is_undecided else "strict")
    except LookupError as error:
        raise LvqError(f"--encoding {encoding} is not known: try utf-8 or cp1252") from error
