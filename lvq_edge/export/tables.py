"""What a stage hands to the templates. Its constant tables are declared once: their C text, their
size and their checksum follow from that."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lvq_edge.export import text


@dataclass(frozen=True)
class CArray:
    """A C array of one or two dimensions."""

    name: str
    kind: str  # int8, uint8, int16, uint16, int32, or char for rows of text
    values: np.ndarray
    purpose: str
    row_notes: Sequence[str] = ()

    @property
    def ctype(self) -> str:
        return "char" if self.kind == "char" else f"{self.kind}_t"

    @property
    def item_size(self) -> int:
        return 1 if self.kind == "char" else np.dtype(self.kind).itemsize

    @property
    def rows(self) -> list[str]:
        """The initialiser of each row; of each entry, where the entries have notes."""
        if self.kind == "char":
            return [text.literal(bytes(row).rstrip(b"\0")) for row in self.values.tolist()]
        suffix = "U" if self.kind.startswith("u") else ""
        width = max(len(str(self.values.min())), len(str(self.values.max())))
        entry = f"{{:{width}}}{suffix}".format
        if self.values.ndim == 2:
            return ["{" + ", ".join(map(entry, row)) + "}" for row in self.values.tolist()]
        entries = list(map(entry, self.values.tolist()))
        step = 1 if self.row_notes else 16 if width <= 4 else 8
        return [", ".join(entries[at : at + step]) for at in range(0, len(entries), step)]

    @property
    def checksum(self) -> int:
        """CRC-32 of the entries, each as little-endian bytes."""
        return zlib.crc32(self.values.astype(f"<u{self.item_size}").tobytes())


@dataclass(frozen=True)
class Block:
    """Tables in one C struct: a kernel reaches them all from one address, and the linker
    keeps or drops them together."""

    name: str
    tables: Sequence[CArray]
    in_program_memory: bool = True  # matters on AVR only

    @property
    def offsets(self) -> dict[str, int]:
        """Where each table starts on a 32-bit core, and the "end" of the last."""
        offsets, at = {}, 0
        for table in self.tables:
            offsets[table.name] = at = round_up(at, table.item_size)
            at += table.values.size * table.item_size
        return offsets | {"end": at}

    @property
    def size(self) -> int:
        return round_up(self.offsets["end"], max(table.item_size for table in self.tables))


@dataclass(frozen=True)
class StageCode:
    template: str  # of its definitions
    summary: Mapping[str, list[str]]  # what it computes: lines for the banner, by their heading
    blocks: Sequence[Block]
    context: Mapping[str, Any]  # what the templates see of it
    interface: str = ""  # the template of its public declarations
    kernels: Mapping[str, Any] = field(default_factory=dict)  # its routine by instruction set
    # For the self test: rows of x that are likely to reach each answer, and what to compare for
    # such rows besides the fields of `model_result_t`, by its name in the C.
    test_inputs: np.ndarray | None = None
    test_results: Callable[[np.ndarray], dict[str, np.ndarray]] = lambda _: {}


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def index_kind(largest: int) -> str:
    return "uint8" if largest < 256 else "uint16"


def text_table(name: str, texts: Sequence[str], purpose: str) -> CArray:
    encoded = np.array([line.encode() + b"\0" for line in texts])
    return CArray(name, "char", encoded.view(np.uint8).reshape(len(texts), -1), purpose, texts)
