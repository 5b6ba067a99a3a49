"""All that a tuned kernel depends on: where it finds each table, and how prototypes are stored."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from lvq_edge.export.tables import CArray, round_up
from lvq_edge.fixed.forms.euclidean import BUCKETS, Layout
from lvq_edge.fixed.forms.linear import NARROW_BITS

# An 8-bit prototype is stored as BYTE_OFFSET - w. That is unsigned, and z - w takes one addition.
BYTE_OFFSET = 127
LARGEST_SQUARE = 255**2
LARGEST_SCORE = 81_154  # of w**2 + 2 z (BYTE_OFFSET - w), in magnitude
MAX_RANK, MAX_INPUTS = 64, 1000
CLASS_BITS = 7  # beneath the score, in the layout "dsp"
HEADS = {
    "compact": "",
    "dsp": f"an int32 with its class in the low {CLASS_BITS} bits and a norm above; then ",
    "thumb": "an int32 with its index in the low bits and a norm above; then ",
}

# What a kernel works out. A key is distance << index_bits | the place among those scored.
#   class    (x, tables): the class of the winner.
#   keys     (x, tables, keys): lowers keys[c] to the least key of class c, and returns the index
#            of the first prototype scored.
#   nearest  (x, weights, {biases, rows, count}): the least key, for one map of several.
Goal = Literal["class", "keys", "nearest"]


def lane(axis: int) -> int:
    """The byte of an axis. Bytes 0 and 2 of a word unpack together, so they hold neighbours."""
    return axis - axis % 4 + (0, 2, 1, 3)[axis % 4]


class Shape(NamedTuple):
    """The dimensions of a Euclidean form, or of one map of a local form."""

    inputs: int
    rank: int
    is_diagonal: bool
    size: int
    classes: int
    shortlist: int = 0
    layout: Layout = "compact"
    goal: Goal = "class"
    shift: int = 1  # of the map; no estimate depends on it
    bits: int = NARROW_BITS

    @property
    def is_narrow(self) -> bool:
        return self.bits == NARROW_BITS

    @property
    def entry_size(self) -> int:
        return 1 if self.is_narrow else 2

    @property
    def scored(self) -> int:
        return self.shortlist or self.size

    @property
    def words(self) -> int:
        return -(-self.rank // 4)

    @property
    def span(self) -> int:
        """The entries that the portable C visits: two axes at the end have a byte between them."""
        return self.rank + (self.is_narrow and self.rank % 4 == 2)

    @property
    def index_bits(self) -> int:
        """The room beneath a distance in an unsigned word."""
        return 32 - (self.rank * LARGEST_SQUARE).bit_length()

    @property
    def score_shift(self) -> int:
        """The room beneath a score in a signed word, in the layout "thumb"."""
        return 31 - (self.rank * LARGEST_SCORE).bit_length()

    @property
    def can_unroll(self) -> bool:
        return self.rank <= MAX_RANK and self.inputs <= MAX_INPUTS and self.label_size == 1

    @property
    def packs_keys(self) -> bool:
        """Whether the main kernels serve: a distance and a place must share a word."""
        return self.is_narrow and self.can_unroll and self.scored <= 1 << self.index_bits

    @property
    def label_size(self) -> int:
        return 1 if self.classes <= 256 else 2

    @property
    def suits_layout(self) -> bool:
        if not self.packs_keys:
            return self.layout == "compact"
        if self.layout == "dsp":
            return self.classes <= 1 << CLASS_BITS
        return self.layout == "compact" or self.size <= 1 << self.score_shift

    @property
    def head(self) -> int:
        """Bytes of a prototype's row before its coordinates."""
        return 0 if self.layout == "compact" else 4

    @property
    def is_padded(self) -> bool:
        """Whether a row of 16-bit entries gets one more, so that its words are aligned."""
        has_kernel = not self.is_narrow and self.can_unroll and self.goal == "class"
        return has_kernel and self.rank % 2 == 1 and self.rank > 1

    @property
    def stride(self) -> int:
        return self.head + 4 * self.words if self.is_narrow else 2 * (self.rank + self.is_padded)

    @property
    def class_at(self) -> int | None:
        """The byte of a row that holds its class, if there is no table of classes."""
        if self.layout == "dsp":
            return 0
        if self.is_padded:
            return 2 * self.rank
        has_room = self.layout == "compact" and self.rank % 4 and self.label_size == 1
        return self.stride - 1 if has_room and self.is_narrow else None

    @property
    def line(self) -> int:
        """Bytes of weights for two rows of the map."""
        return 2 * self.entry_size * (1 if self.is_diagonal else round_up(self.inputs, 2))

    @property
    def start_size(self) -> int:
        return 1 if self.size <= 256 else 2

    @property
    def weights_at(self) -> int:
        return 4 * (self.rank if self.is_diagonal else round_up(self.rank, 2))

    @property
    def starts_at(self) -> int:
        return self.weights_at + round_up(self.line * -(-self.rank // 2), 4 * self.entry_size)

    @property
    def prototypes_at(self) -> int:
        return self.starts_at + (BUCKETS * self.start_size if self.shortlist else 0)

    @property
    def labels_at(self) -> int:
        return self.prototypes_at + self.size * self.stride

    @property
    def table_bytes(self) -> int:
        label_size = 0 if self.class_at is not None else self.label_size
        return round_up(self.labels_at + self.size * label_size, 4)


def prototype_table(
    shape: Shape, prototypes: np.ndarray, labels: np.ndarray, notes: Sequence[str] = ()
) -> CArray:
    if shape.is_padded:
        purpose = "One in each row; the last entry is its class."
        return CArray("prototypes", "int16", np.column_stack([prototypes, labels]), purpose, notes)
    if not shape.is_narrow:
        return CArray("prototypes", "int16", prototypes, "One in each row.", notes)
    lanes = np.array([lane(axis) for axis in range(shape.rank)])
    rows = np.zeros((len(prototypes), shape.stride), np.int64)
    rows[:, shape.head + lanes] = BYTE_OFFSET - prototypes
    purpose = f"One in each row: {HEADS[shape.layout]}{BYTE_OFFSET} - w for each axis"
    purpose += ", in the order 0, 2, 1, 3, 4, 6, 5, 7 and so on, padded to whole words"
    norms = (prototypes**2).sum(axis=1)
    if shape.layout == "compact":
        if shape.class_at is not None:
            rows[:, shape.class_at] = labels
            purpose += "; the last entry is its class"
        return CArray("prototypes", "uint8", rows, f"{purpose}.", notes)
    if shape.layout == "thumb":
        heads = (norms << shape.score_shift) + np.arange(len(prototypes))
    else:
        # A halfword's high byte is signed, and is multiplied by z - BYTE_OFFSET instead of z.
        is_high = lanes % 2 == 1
        rows[:, shape.head + lanes[is_high]] ^= 0x80
        norms -= 2 * BYTE_OFFSET * prototypes[:, is_high].sum(axis=1)
        heads = (norms << CLASS_BITS) + labels
        purpose += "; every second byte has its top bit flipped"
    rows[:, : shape.head] = heads.astype("<i4").view(np.uint8).reshape(-1, 4)
    return CArray("prototypes", "uint8", rows, f"{purpose}.", notes)
