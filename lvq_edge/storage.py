"""The model file: versioned JSON, written atomically and validated when read."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from lvq_edge import packing
from lvq_edge.errors import LvqError, require
from lvq_edge.files import check_writable, write_atomically

VERSION = 2
OPENING = b'{"format":"lvq-edge"'
LARGEST_FLOAT = 1e100  # so that products of two still are numbers

Content = TypeVar("Content")
Table = list[int | float | list[int | float | list[int | float]]]


class Envelope(msgspec.Struct):
    format: str
    version: int


def write(path: Path, content: Any) -> None:
    check_replaceable(path)
    write_atomically(path, msgspec.json.encode(content, enc_hook=_plain) + b"\n")


def check_replaceable(path: Path) -> None:
    """Refuse a place where a model cannot go, or where it would destroy something else."""
    check_writable(path)
    if path.is_file() and path.suffix != ".lvq":
        with path.open("rb") as stream:
            is_model = OPENING.startswith(stream.read(len(OPENING)))
        require(is_model, f"{path} is not a model file, so it is left alone; choose another path")


def read(path: Path, kind: type[Content]) -> Content:
    try:
        text = path.read_text("utf-8-sig")
        envelope = msgspec.json.decode(text, type=Envelope)
        require(envelope.format == "lvq-edge" and 0 < envelope.version < 1 << 31, "unknown format")
        if envelope.version <= VERSION:
            return msgspec.json.decode(text, type=kind, dec_hook=_table)
    except FileNotFoundError as error:
        raise LvqError(
            f"no model file {path}; run `lvq-edge train`, or name one with -m"
        ) from error
    except OSError as error:
        raise LvqError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, ValueError, IndexError, RecursionError) as error:
        cause = re.sub(r"(?s)(.{100}).{4,}(.{100})", r"\1...\2", str(error))  # it quotes the file
        raise LvqError(f"{path} is damaged or not a model file: {cause}") from error
    raise LvqError(
        f"{path} has format version {envelope.version}, newer than this lvq-edge reads"
        f" ({VERSION}); upgrade lvq-edge"
    )


def _plain(value: np.ndarray | np.generic) -> Any:
    return value.tolist() if value.size <= packing.MOST_PLAIN else packing.packed(np.asarray(value))


def _table(_kind: type, content: Any) -> np.ndarray:
    if isinstance(content, dict):
        table = packing.unpacked(content)
    else:
        table = np.array(msgspec.convert(content, Table))  # one long string would widen every cell
    require(table.dtype.kind in "if", "expected a table of numbers")
    ends = float(table.min(initial=0)), float(table.max(initial=0))
    require(all(abs(end) < LARGEST_FLOAT for end in ends), "a number is out of range")
    return table.astype(np.int64 if table.dtype.kind == "i" else np.float64)
