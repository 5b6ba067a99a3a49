"""The integer form of the other distances: a weighted sum of one or more terms."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import FAR, MAX_INPUTS, check_signed, check_table
from lvq_edge.fixed.forms.dissimilarities import AnyDissimilarity
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.forms.shaping import (
    MAX_GAIN_BITS,
    MAX_NORMALISED,
    Link,
    Normalising,
    mixed,
    normalised,
    peak_bits,
)

MAX_TERMS = 64


class Term(Struct, frozen=True, rename={"dissimilarity": "measure"}, forbid_unknown_fields=True):
    """weight * (link(dissimilarity(mix(normalise(align(x[columns]))))) >> shift)"""

    dissimilarity: AnyDissimilarity
    columns: np.ndarray | None = None  # None is the whole row
    align: LinearMap | None = None  # from the scale of each column to a shared one
    normalise: Normalising = "none"
    zooms: np.ndarray | None = None  # the gain bits of `normalised`, if it keeps the mean
    neighbours: np.ndarray | None = None  # the shares of `mixed`
    link: Link | None = None
    weight: int = 1
    shift: int = 0

    def __post_init__(self) -> None:
        fits = self.normalise == "none" or self.dissimilarity.map.inputs <= MAX_NORMALISED
        require(fits, f"a row of up to {MAX_NORMALISED} columns can be normalised")
        require((self.zooms is None) != (self.normalise == "length"), "the gain bits are misplaced")
        if self.zooms is not None:
            check_table("gain bits", self.zooms, (self.dissimilarity.map.inputs,), 0, MAX_GAIN_BITS)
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
            x = normalised(x, self.zooms)
        if self.neighbours is not None:
            x = mixed(x, self.neighbours)
        distances = self.dissimilarity.distances(self.dissimilarity.map.apply(x))
        if self.link:
            distances = self.link.apply(distances)
        distances >>= self.shift
        distances *= self.weight
        return distances


class Summed(Struct, frozen=True, forbid_unknown_fields=True, tag="summed", tag_field="form"):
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

    def resized(self, size: int) -> "Summed":
        chosen = np.arange(size) % self.size
        terms = [
            replace(term, dissimilarity=term.dissimilarity.take(chosen)) for term in self.terms
        ]
        return Summed(self.inputs, terms)

    def distances(self, x: np.ndarray) -> np.ndarray:
        total = self.terms[0].distances(x)
        for term in self.terms[1:]:
            total += term.distances(x)
        return total
