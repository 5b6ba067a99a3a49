"""Opens a file as a `Table`, and turns what can go wrong in reading it into one line.

A new format is a subclass of `Table` in FORMATS, and its suffix in `sources.DATA_SUFFIX`.
"""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from lvq_edge.data.formats.parquet import ParquetTable
from lvq_edge.data.formats.table import HEAD_BYTES, Source, Table
from lvq_edge.data.formats.text import TextTable
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.sources import STDIN, open_bytes
from lvq_edge.errors import LvqError, require

# The first format that recognises a file reads it. Text has no signature, so it comes last.
FORMATS: tuple[type[Table], ...] = (ParquetTable, TextTable)
_GZIP, _WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAMAGE = (EOFError, zlib.error, csv.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException)


@contextmanager
def open_table(file: str, options: ReadOptions, notes: list[str]) -> Iterator[Table]:
    name = "standard input" if file == STDIN else file
    try:
        with open_bytes(file) as raw:
            stream = _buffered(raw)
            if is_packed := stream.peek().startswith(_GZIP):
                stream = _buffered(gzip.GzipFile(fileobj=stream))
            head = stream.peek()
            require(
                not head.startswith(_WORKBOOKS),
                f"{name} is a workbook or a zip archive: save it as CSV, or unpack it",
            )
            on_disk = file != STDIN and not is_packed and Path(file).is_file()
            source = Source(name, stream, Path(file).absolute() if on_disk else None)
            yield next(kind for kind in FORMATS if kind.recognises(head))(source, options, notes)
    except UnicodeError as error:
        raise LvqError(
            f"{name} is not text, or not in the encoding that was assumed: name the right one, "
            "as in --encoding cp1252"
        ) from error
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise LvqError(f"cannot read {name}: {cause}") from error


def _buffered(stream: Any) -> io.BufferedReader:
    return io.BufferedReader(stream, HEAD_BYTES)
