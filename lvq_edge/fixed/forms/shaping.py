"""What may come before a term's dissimilarity, and after it."""

from typing import Literal

import numpy as np
from msgspec import Struct

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import check_table, saturate

Normalising = Literal["none", "length", "mean and length"]

UNIT_BITS = 14  # a normalised row has a length of 2**UNIT_BITS
MAX_NORMALISED = 1 << 14  # columns
MAX_GAIN_BITS = 31
NEIGHBOUR_BITS = 12
SEGMENTS, LINK_FRACTION = 64, 13


def peak_bits(columns: int) -> int:
    """The bits of a row's largest value under which its squares add up to less than 2**30."""
    return (30 - (columns - 1).bit_length()) // 2


def normalised(x: np.ndarray, gain_bits: np.ndarray | None) -> np.ndarray:
    """Rows of length 2**UNIT_BITS; a row with no length stays 0.

    Without `gain_bits`, the row's mean is subtracted first, so that no offset changes the result.
    With them, value j is magnified by 2**gain_bits[j], in `x` and in the result, which keeps the
    detail of a small column. Multiplying a whole row by a power of two never changes the result.
    """
    values = x.astype(np.int32)
    if gain_bits is None:  # multiplying by the count saves the division in the mean
        values = values * x.shape[1] - values.sum(axis=1, keepdims=True, dtype=np.int32)
    sizes = np.abs(values)
    used = np.frexp(sizes.max(axis=1, keepdims=True))[1]
    sizes <<= 31 - np.maximum(used, 1)
    bits = peak_bits(x.shape[1])
    sizes >>= 31 - bits
    actual = sizes if gain_bits is None else sizes >> gain_bits.astype(np.int32)
    length = np.sqrt(np.einsum("ij,ij->i", actual, actual)).astype(np.int32)
    sizes *= np.sign(values)
    sizes *= ((1 << (UNIT_BITS + 15)) // np.maximum(length, 1 << (bits - 1)))[:, None]
    return (sizes >> 15).astype(np.int16)


def mixed(x: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each value but the last, plus its share of the next.

    A diagonal map after this acts as a bidiagonal one.
    """
    parts = x[:, 1:] * shares.astype(np.int32) >> NEIGHBOUR_BITS
    return np.column_stack([saturate(x[:, :-1] + parts, 16), x[:, -1]]).astype(np.int16)


class Link(Struct, frozen=True, forbid_unknown_fields=True):
    """d = s + 2**LINK_FRACTION * the line through `knots`, which lie 2**shift apart from s = 0.

    Past the last knot the line is level. d rises with every step of s, so a link changes no winner.
    """

    knots: np.ndarray
    shift: int

    def __post_init__(self) -> None:
        check_table("knots", self.knots, (SEGMENTS + 1,), 0, 65535)
        require((np.diff(self.knots) >= 0).all(), "the link must not fall")
        require(1 <= self.shift <= 24, "the shift of the link is out of range")

    @property
    def last(self) -> int:
        """The largest s under the line."""
        return (SEGMENTS << self.shift) - 1

    def apply(self, s: np.ndarray) -> np.ndarray:
        knots, within = self.knots.astype(np.int32), np.minimum(s, self.last)
        index = (within >> self.shift).astype(np.intp)
        rest = (within & ((1 << self.shift) - 1)) << (31 - self.shift) >> (31 - LINK_FRACTION)
        return s + (knots << LINK_FRACTION).take(index) + np.diff(knots).take(index) * rest
