"""The layout of a text file: its separator, its header, and a last line that is no row."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from lvq_edge.data.cells import has_two_readings, is_missing, is_number, to_number
from lvq_edge.data.names import is_label_name
from lvq_edge.errors import LvqError, require

COMMENT = r"^\s*(#($|[^,;\t|])|//|%\s|```)"
SPACES = " "  # as a separator: any run of spaces and tabs

_TYPICAL_LINES = 16
_LINES_TO_COMPARE = 100
_TOTAL = re.compile(
    r"^(?:.*[,;|\t])?[ \"]*((?:grand )?totals?|sum|summe|gesamt|average):?[ \"]*"
    r"(?:[,;|\t].*)?[\s,;|]*\Z",
    re.IGNORECASE | re.MULTILINE,
)


def split_line(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = " ".join(line.split())
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def find_separator(lines: list[str]) -> str:
    """The separator that splits these lines into the most numbers."""
    lines = [line[:300] for line in lines[-8:]]

    def score(separator: str) -> tuple[int, float, int]:
        cells = [cell for line in lines for cell in split_line(line, separator)]
        numbers = sum(map(is_number, cells))
        return numbers, numbers / len(cells), len(cells) * (separator != SPACES)

    def present(separators: str) -> list[str]:
        return [
            s for s in separators if 2 * sum(s in line.strip(" ") for line in lines) >= len(lines)
        ]

    best = max(present("\t;|,") or [";"], key=score)
    # Spaces also stand inside labels and dates, so they yield to any mark but the comma.
    if best == "," or not present(best):
        return max([best, *present(SPACES)], key=score)
    return best


def has_decimal_commas(lines: list[str], separator: str) -> bool:
    mark = '"' if separator == "," else ","
    cells = [cell for line in lines if mark in line for cell in split_line(line, separator)[:200]]
    commas = (cell for cell in cells if "," in cell and to_number(cell, True) is not None)
    if separator == ";" and not any("." in cell and is_number(cell) for cell in cells):
        return any(commas)
    return not all(map(has_two_readings, commas))


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal_comma: bool
    header: list[str] | None
    width: int
    start: int  # how many lines stand above the data
    skipped: int  # those of them that are neither blank nor the header


def find_layout(lines: list[str], file: str) -> Layout:
    if plain := _plain_layout(lines):
        return plain
    head = _FileStart(lines, file)
    header_at = head.find_header()
    start = head.find_start(header_at)
    header = None if header_at is None else head.names_in(header_at)
    return Layout(
        separator=head.separator,
        decimal_comma=has_decimal_commas(lines[start : start + 200], head.separator),
        header=header,
        width=max(head.width, _filled_width(header or [])),
        start=start,
        skipped=sum(index < start and index != header_at for index in head.above),
    )


def _plain_layout(lines: list[str]) -> Layout | None:
    """A shortcut for names above rows of one shape, which speeds up a folder of small files."""
    separators = [mark for mark in ",;\t|" if mark in lines[0]]
    if len(separators) != 1 or len(lines) < 4 or re.match(COMMENT, lines[0]):
        return None
    separator = separators[0]
    header, *rows = (split_line(lines[at], separator) for at in (0, 1, len(lines) // 2, -2))
    shapes = {tuple(map(is_number, row)) for row in rows}
    shape, width = shapes.pop(), len(header)
    if shapes or not len(shape) == len(_texts(header)) == width or sum(shape) < max(width - 1, 2):
        return None
    return Layout(separator, has_decimal_commas(lines[1:201], separator), header, width, 1, 0)


class _FileStart:
    """The first lines of a file. The later ones show the shape of a row of data."""

    def __init__(self, lines: list[str], file: str) -> None:
        self.lines, self.file = lines, file
        filled = [line for line in lines if line.strip(" \t,;|")]
        require(filled, f"{file} is empty")
        typical = [line for line in filled if not re.match(COMMENT, line)] or filled
        typical = typical[len(typical) // 2 :][-_TYPICAL_LINES:]
        self.separator = find_separator(typical)
        rows = [split_line(line, self.separator) for line in typical]
        self.length = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]
        self.rows = [row for row in rows if len(row) == self.length]
        self.width = max(1, *map(_filled_width, self.rows))  # less trailing separators
        columns = zip(*self.rows[-6:], strict=True)
        self.numeric = [
            index
            for index, cells in enumerate(columns)
            if _count_numbers(cells) > len(_texts(cells))
        ]

        self.above: dict[int, list[str]] = {}  # the lines above the first flawless row
        self.comments: set[int] = set()
        self.first = self._find_first_row()

    def _find_first_row(self) -> int:
        for index, line in enumerate(self.lines):
            row = split_line(line, self.separator)
            cells = self._numeric_cells(row)
            is_full = 2 * _count_numbers(cells) > len(self.numeric)
            if re.match(COMMENT, line) and not (len(row) == self.length and is_full):
                self.comments.add(index)
                self.above[index] = split_line(line.lstrip(" #/%"), self.separator)
            elif (is_full and not _texts(cells)) or (self._uncommented() and not self.numeric):
                self.rows.append(row)
                return index
            elif any(row):
                self.above[index] = row
        return len(self.lines)

    def find_header(self) -> int | None:
        """Among titles, settings and units, the first line with the most different names."""

        def rank(index: int) -> tuple[bool, int, bool]:
            names = _texts(self.above[index])
            return any(map(is_label_name, names)), len(set(names)), index not in self.comments

        def fits(index: int) -> bool:
            row = self.above[index]
            if index in self.comments:  # as numpy.savetxt writes it
                is_likely = index == max(self.above) or rank(index)[0]
                return is_likely and len(row) == self.width == rank(index)[1]
            return len(row) >= self.width and 2 * sum(map(bool, row)) >= self.width

        wordy = [at for at, row in self.above.items() if len(_texts(row)) > _count_numbers(row)]
        fitting = [index for index in wordy if fits(index)][-4:]
        if strong := [at for at in fitting if at not in self.comments or rank(at)[0]] or fitting:
            return max(strong, key=rank)
        for index in [*self._uncommented()[-1:], self.first]:
            if index < len(self.lines) and self._is_header_of_numbers(index):
                return index
        return next(
            (at for at in self._uncommented()[-1:] if at in wordy and self._is_short_header(at)),
            None,
        )

    def find_start(self, header_at: int | None) -> int:
        """Rows with gaps or faults may stand above the first flawless one."""
        if header_at is None:
            rows = [at for at in self._uncommented() if len(self.above[at]) >= self.length]
        else:
            rows = [at for at in self._uncommented() if at > header_at]
        first = self.first + (header_at == self.first)
        return min((at for at in rows if self._is_data(self.above[at])), default=first)

    def names_in(self, index: int) -> list[str]:
        line = self.lines[index].lstrip(" #/%") if index in self.comments else self.lines[index]
        names = split_line(line, self.separator)
        if self.separator != SPACES or len(names) <= self.width:
            return [""] * (self.width - len(names)) + names  # R has no name for its row names
        for between in (r"\s+(?![\s(\[])", r"\s\s+|\t"):
            if len(names := re.split(between, line.strip())) == self.width:
                return names
        raise LvqError(
            f"{self.file} line {index + 1} has more names than the {self.width} columns below it: "
            "quote the names that have spaces, or start a title with #"
        )

    def _uncommented(self) -> list[int]:
        return [index for index in self.above if index not in self.comments]

    def _numeric_cells(self, row: list[str]) -> list[str]:
        return [row[index] for index in self.numeric if index < len(row)]

    def _is_short_header(self, index: int) -> bool:
        """R omits the name of its index, and a title is no header. Other short lines are errors."""
        row, width = self.above[index], self.width
        if len(row) == width - 1 and self.separator != "," and self.lines[index].startswith('"'):
            return True
        is_title = len(row) < width - 1 and (len(row) == 1 or self.separator == SPACES)
        require(
            is_title or len(row) >= width or _count_numbers(row),
            f"{self.file} line {index + 1} names {len(row)} columns, but the rows have {width} "
            "cells: name every column, and use ; between numbers that have a decimal comma",
        )
        return False

    def _is_header_of_numbers(self, index: int) -> bool:
        """Such as 0,1,2,3 from pandas, or wavelengths and then `material`."""
        row = split_line(self.lines[index], self.separator)
        below = [line for line in self.lines[index + 1 :] if line and line != self.lines[index]]
        texts = _texts(row)
        if len(row) < self.width or not below:
            return False
        if any(is_label_name(text) and text not in below[0] for text in texts):
            return True
        numbers = [to_number(cell, "," in cell) or 0 for cell in row if is_number(cell)]
        steps = {after - before for before, after in pairwise(numbers)}
        if len(numbers) < 3 or len(below) < 3 or min(steps) <= 0:
            return False
        if any(set(texts) & set(split_line(line, self.separator)) for line in below[:20]):
            return False
        is_unlike_data = len(numbers) >= 8 or ("." in below[0] and "." not in self.lines[index])
        return (steps == {1} and "0" in row[:2]) or (bool(texts) and is_unlike_data)

    def _is_data(self, row: list[str]) -> bool:
        """Tells a row with gaps or faults from a row of units."""
        cells = self._numeric_cells(row)
        if 1 < len(cells) == len(_texts(cells)):
            return False
        return (
            _count_numbers(cells) > 0
            or any(a and a == b for other in self.rows for a, b in zip(row, other, strict=False))
            or (all(map(is_missing, cells)) and "-" not in cells)
        )


def _texts(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if not (is_missing(cell) or is_number(cell))]


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(map(is_number, cells))


def _filled_width(row: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def closing_total(block: str) -> re.Match[str] | None:
    """The last line, if a cell says Total or the like, and no row before it does."""
    start = block.rstrip(" \t\n,;|").rfind("\n") + 1
    total = _TOTAL.match(block, start)
    if total and block.count("\n", 0, start) > 3:
        return None if total[1].lower() in block[block.find("\n") : start].lower() else total
    return None


def ends_in_mid_line(block: str, separator: str) -> bool:
    """Whether a block that lacks its last line end was cut off.

    A logger that loses power stops in mid-line: 101325.3 is left as 101, and brake as bra.
    """
    *before, last = block.rsplit("\n", _LINES_TO_COMPARE)
    cells = split_line(last, separator)
    rows = [split_line(line, separator) for line in before[1:] if line.strip()]
    if not any(cells) or re.match(COMMENT, last) or len(rows) < 3:
        return False
    peers = [row[len(cells) - 1] for row in rows if len(row) >= len(cells)]
    if all(len(row) > len(cells) for row in rows) or last.count('"') % 2:
        return True
    cell = cells[-1]
    if is_missing(cell) or f"{cell}\n" in block or cell in peers:
        return False
    if not all(map(is_number, peers)):
        return any(peer.startswith(cell) for peer in peers)
    decimals = set(map(_decimals, peers))
    return len(peers) >= 20 and len(decimals) == 1 and _decimals(cell) < min(decimals)


def without_last_cell(block: str, separator: str) -> str:
    start = block.rfind("\n") + 1
    whole = block[start:].rstrip(" ").rpartition(separator)[0]
    return block[:start] + ("" if whole.count('"') % 2 else whole)


def _decimals(cell: str) -> int:
    fraction = re.search(r"[.,](\d*([eE][-+]?\d*)?)$", cell)
    return len(fraction[1]) if fraction else 0
