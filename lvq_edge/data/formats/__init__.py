"""Opens a file as a table, and turns what can go wrong in reading it into one line."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
import polars as pl

from lvq_edge.data.formats.parquet import ParquetTable
from lvq_edge.data.formats.table import Table
from lvq_edge.data.formats.text import WINDOWS_TEXT, TextTable
from lvq_edge.data.notes import add_note
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.sources import STDIN, open_bytes
from lvq_edge.errors import LvqError, require

_HEAD_BYTES = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAMAGE = (EOFError, zlib.error, csv.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException)


@contextmanager
def open_table(file: str, options: ReadOptions, notes: list[str]) -> Iterator[Table]:
    name = "standard input" if file == STDIN else file
    try:
        with open_bytes(file) as raw:
            stream = _buffered(raw)
            if is_packed := stream.peek().startswith(b"\x1f\x8b"):
                stream = _buffered(gzip.GzipFile(fileobj=stream))
            head = stream.peek()
            require(
                not head.startswith(_WORKBOOKS),
                f"{name} is a workbook or a zip archive: save it as CSV, or unpack it",
            )
            if head.startswith(b"PAR1") and b"\0" in head:
                on_disk = file != STDIN and not is_packed and Path(file).is_file()
                source = Path(file).absolute() if on_disk else stream.read()
                yield ParquetTable(source, name, options, notes)
            else:
                yield TextTable(_decoded(stream, name, options, notes), name, options, notes)
    except UnicodeError as error:
        raise LvqError(
            f"{name} is not text, or not in the encoding that was assumed: name the right one, "
            "as in --encoding cp1252"
        ) from error
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise LvqError(f"cannot read {name}: {cause}") from error


def _buffered(stream: Any) -> io.BufferedReader:
    return io.BufferedReader(stream, _HEAD_BYTES)


def _decoded(
    stream: io.BufferedReader, name: str, options: ReadOptions, notes: list[str]
) -> io.TextIOWrapper:
    head = stream.peek()
    if len(head) == _HEAD_BYTES:
        head = head[: head.rfind(b"\n") & ~1 if b"\0" in head else head.rfind(b"\n")]
    # A chunk of one byte turns off the judging of prose: the first encoding that fits is taken.
    match = charset_normalizer.from_bytes(
        head, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    encoding = options.encoding or (match.encoding if match else "utf_8")
    if not options.encoding and encoding == "cp1252":
        add_note(notes, WINDOWS_TEXT)
    # Where the start is plain ASCII, the first other byte decides; see TextTable.
    is_undecided = not options.encoding and encoding == "utf_8" and head.isascii()
    try:
        return io.TextIOWrapper(stream, encoding, "surrogateescape" if is_undecided else "strict")
    except LookupError as error:
        raise LvqError(f"--encoding {encoding} is not known: try utf-8 or cp1252") from error
