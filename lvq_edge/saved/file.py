"""The model file: versioned JSON, written atomically and validated when read."""

import codecs
import math
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
import numpy as np
from msgspec.structs import replace

from lvq_edge.errors import LvqError, require
from lvq_edge.files import check_writable, write_atomically

VERSION = 2
OPENING = b'{"format":"lvq-edge"'
# With every table at its limit in training/choices.py, a file takes about 1.1 GB.
MAX_BYTES = 2 << 30
TOO_LARGE = f"over the limit of {MAX_BYTES >> 30} GiB for a model file"
CHUNK = 1 << 20
LARGEST_FLOAT = 1e100  # so that the product of two numbers from a file is finite

Content = TypeVar("Content")
NestedNumbers = list[int | float | list[int | float | list[int | float]]]

MOST_PLAIN = 20_000  # numbers in a table that stays readable
PackedType = Literal["int8", "int16", "int64", "float32", "float64"]


class Envelope(msgspec.Struct):
    format: str
    version: int


def write(path: Path, content: Any) -> None:
    """In today's format version, whichever version `content` was read from."""
    check_replaceable(path)
    text = msgspec.json.encode(replace(content, version=VERSION), enc_hook=_plain) + b"\n"
    require(len(text) <= MAX_BYTES, f"the model is {TOO_LARGE}; use fewer prototypes or tangents")
    write_atomically(path, text)


def check_replaceable(path: Path) -> None:
    """Refuse a place where a model cannot go, or where it would destroy something else.

    The content decides, since a link or a data file may end in .lvq too. A file of that ending
    that is neither a model nor data is taken for a damaged model.
    """
    check_writable(path)
    if path.is_file():
        with path.open("rb") as stream:
            head = stream.read(CHUNK)
        is_model = OPENING.startswith(head[: len(OPENING)])
        is_damaged = path.resolve().suffix == ".lvq" and not _may_be_data(head)
        require(
            is_model or is_damaged,
            f"{path} is not a model file, so it is left alone; choose another path",
        )


def _may_be_data(head: bytes) -> bool:
    """Whether a file that begins so is gzip, Parquet, zip, or several lines of other text."""
    if head.startswith((b"\x1f\x8b", b"PAR1", b"PK\x03\x04")):
        return True
    text = head.replace(b"\0", b"")  # this makes UTF-16 look like any other text
    is_text = len(re.findall(rb"[\x01-\x08\x0e-\x1f]", text)) < len(text) / 20
    return is_text and len(text.splitlines()) > 1 and not _begins_as_object(text)


def _begins_as_object(head: bytes) -> bool:
    return head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")


def _bytes_of(path: Path) -> bytearray:
    """A pipe or a device has no size to ask for, so it is read only while it can be a model."""
    with path.open("rb") as stream:
        require(os.fstat(stream.fileno()).st_size <= MAX_BYTES, f"it is {TOO_LARGE}")
        text = bytearray(stream.read(CHUNK).removeprefix(codecs.BOM_UTF8))
        require(_begins_as_object(bytes(text)), "it is not a JSON object")
        while chunk := stream.read(CHUNK):
            text += chunk
            require(len(text) <= MAX_BYTES, f"it is {TOO_LARGE}")
    return text


def read(path: Path, kind: type[Content]) -> Content:
    try:
        text = _bytes_of(path)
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
    return value.tolist() if value.size <= MOST_PLAIN else packed(np.asarray(value))


def _table(_kind: type, content: Any) -> np.ndarray:
    if isinstance(content, dict):
        table = unpacked(content)
    else:
        # msgspec checks the cells first, since one long string would make NumPy widen them all.
        table = np.array(msgspec.convert(content, NestedNumbers))
    require(table.dtype.kind in "if", "expected a table of numbers")
    ends = float(table.min(initial=0)), float(table.max(initial=0))
    require(all(abs(end) < LARGEST_FLOAT for end in ends), "a number is out of range")
    return table.astype(np.int64 if table.dtype.kind == "i" else np.float64)


class Packed(msgspec.Struct, forbid_unknown_fields=True):
    """Little-endian numbers, with the last axis running fastest."""

    shape: Annotated[
        list[Annotated[int, msgspec.Meta(gt=0)]], msgspec.Meta(min_length=1, max_length=3)
    ]
    type: PackedType
    base64: bytes


def packed(table: np.ndarray) -> Packed:
    """In the narrowest type that loses nothing."""
    with np.errstate(over="ignore"):
        names = (name for name in get_args(PackedType) if np.dtype(name).kind == table.dtype.kind)
        name = next(name for name in names if np.array_equal(table.astype(name), table, True))
    return Packed(list(table.shape), name, table.astype(_little_endian(name)).tobytes())


def unpacked(content: Any) -> np.ndarray:
    table = msgspec.convert(content, Packed)
    kind = _little_endian(table.type)
    fits = len(table.base64) == math.prod(table.shape) * kind.itemsize
    require(fits, "a packed table does not have the size of its shape")
    return np.frombuffer(table.base64, kind).reshape(table.shape)


def _little_endian(name: str) -> np.dtype:
    return np.dtype(name).newbyteorder("<")
