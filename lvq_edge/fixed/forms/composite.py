"""The integer form of the other distances: a weighted sum of one or more terms.

A term may normalise the row or mix its neighbours before its dissimilarity, and link it after.
"""

from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import FAR, MAX_INPUTS, check_signed, check_table, saturate
from lvq_edge.fixed.forms.dissimilarities import AnyDissimilarity
from lvq_edge.fixed.forms.linear import LinearMap

Normalising = Literal["none", "length", "mean and length"]

UNIT_BITS = 14  # a normalised row has a length of 2**UNIT_BITS
MAX_NORMALISED = 1 << 14  # columns
MAX_GAIN_BITS = 31
NEIGHBOUR_BITS = 12
SEGMENTS, LINK_FRACTION = 64, 13

MAX_TERMS = 64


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


class Term(
    Struct,
    frozen=True,
    rename={"dissimilarity": "measure", "gain_bits": "zooms"},
    forbid_unknown_fields=True,
):
    """weight * (link(dissimilarity(mix(normalise(align(x[columns]))))) >> shift)"""

    dissimilarity: AnyDissimilarity
    columns: np.ndarray | None = None  # None is the whole row
    align: LinearMap | None = None  # from the scale of each column to a shared one
    normalise: Normalising = "none"
    gain_bits: np.ndarray | None = None  # of `normalised`, if it keeps the mean
    neighbours: np.ndarray | None = None  # the shares of `mixed`
    link: Link | None = None
    weight: int = 1
    shift: int = 0

    def __post_init__(self) -> None:
        fits = self.normalise == "none" or self.dissimilarity.map.inputs <= MAX_NORMALISED
        require(fits, f"a row of up to {MAX_NORMALISED} columns can be normalised")
        require(
            (self.gain_bits is None) != (self.normalise == "length"), "the gain bits are misplaced"
        )
        if self.gain_bits is not None:
            check_table(
                "gain bits", self.gain_bits, (self.dissimilarity.map.inputs,), 0, MAX_GAIN_BITS
            )
        if self.align:
            fits = self.align.weights.shape == (self.dissimilarity.map.inputs,)
            require(fits, "the alignment of a term is uneven")
        if self.neighbours is not None:
            check_signed("neighbours", self.neighbours, (self.dissimilarity.map.inputs - 1,), 16)
        require(0 <= self.weight < FAR and 0 <= self.shift <= 30, "a term's weight is out of range")
        require(self.largest_linked < FAR, "a distance could overflow 30 bits")

    @property
    def largest_linked(self) -> int:
        largest = self.dissimilarity.largest_distance
        return int(self.link.apply(np.array([largest], np.int32))[0]) if self.link else largest

    def distances(self, x: np.ndarray) -> np.ndarray:
        if self.columns is not None:
            x = x.take(self.columns, axis=1)
        if self.align:
            x = self.align.apply(x)
        if self.normalise != "none":
            x = normalised(x, self.gain_bits)
        if self.neighbours is not None:
            x = mixed(x, self.neighbours)
        distances = self.dissimilarity.distances(self.dissimilarity.map.apply(x))
        if self.link:
            distances = self.link.apply(distances)
        distances >>= self.shift
        distances *= self.weight
        return distances


class Composite(Struct, frozen=True, forbid_unknown_fields=True, tag="summed", tag_field="form"):
    """d_k = the sum of `terms`"""

    inputs: int
    terms: list[Term]

    def __post_init__(self) -> None:
        require(0 < len(self.terms) <= MAX_TERMS, f"a distance has 1 to {MAX_TERMS} terms")
        require(self.inputs <= MAX_INPUTS, f"this distance takes up to {MAX_INPUTS} columns")
        for term in self.terms:
            seen = np.arange(max(self.inputs, 0)) if term.columns is None else term.columns
            check_table("columns", seen, (term.dissimilarity.map.inputs,), 0, self.inputs - 1)
            require(term.dissimilarity.size == self.size, "the terms differ in size")
        require(self.largest_distance < FAR, "a distance could overflow 30 bits")

    @property
    def size(self) -> int:
        return self.terms[0].dissimilarity.size

    @property
    def largest_distance(self) -> int:
        return sum(term.weight * (term.largest_linked >> term.shift) for term in self.terms)

    def bounds(self) -> dict[str, int]:
        maps = [term.dissimilarity.map for term in self.terms]
        maps += [term.align for term in self.terms if term.align]
        counts = [term.dissimilarity.map.inputs for term in self.terms if term.normalise != "none"]
        lengths = {"squared length": max(n << 2 * peak_bits(n) for n in counts)} if counts else {}
        return lengths | {
            "projection sum": max(linear.largest_sum for linear in maps),
            "term": max(term.largest_linked for term in self.terms),
            "distance": self.largest_distance,
        }

    def resized(self, size: int) -> "Composite":
        chosen = np.arange(size) % self.size
        terms = [
            replace(term, dissimilarity=term.dissimilarity.take(chosen)) for term in self.terms
        ]
        return Composite(self.inputs, terms)

    def distances(self, x: np.ndarray) -> np.ndarray:
        total = self.terms[0].distances(x)
        for term in self.terms[1:]:
            total += term.distances(x)
        return total
