"""The forms of squared Euclidean distances: after one linear map, or after local ones."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import (
    FAR,
    check_signed,
    check_table,
    exact_product,
    largest_squared_distance,
)
from lvq_edge.fixed.forms.linear import LinearMap

BUCKETS = 32  # equal parts of the range of z[0], each with a shortlist of its own

# How the C stores the prototypes; no result depends on it. "dsp" and "thumb" spend flash on stored
# norms and unrolled loops, to save cycles in the kernel of that name.
Layout = Literal["compact", "dsp", "thumb"]


class Shortlist(Struct, frozen=True, forbid_unknown_fields=True):
    """The top bits of z[0] pick a bucket, and only `length` prototypes from its start compete."""

    starts: np.ndarray
    length: int


class Euclidean(Struct, frozen=True, forbid_unknown_fields=True, tag="euclidean", tag_field="form"):
    """d_k = sum((z - prototypes[k])**2) with z = map(x); FAR for one off the shortlist."""

    map: LinearMap
    prototypes: np.ndarray
    shortlist: Shortlist | None = None
    layout: Layout = "compact"

    def __post_init__(self) -> None:
        check_signed("prototypes", self.prototypes, (None, self.map.rank), self.map.bits)
        require(self.largest_distance < FAR, "a distance could overflow 30 bits")
        if self.shortlist:
            require(0 < self.shortlist.length <= self.size, "the shortlist has the wrong length")
            last_start = self.size - self.shortlist.length
            check_table("shortlist starts", self.shortlist.starts, (BUCKETS,), 0, last_start)

    @property
    def inputs(self) -> int:
        return self.map.inputs

    @property
    def size(self) -> int:
        return len(self.prototypes)

    @property
    def bucket_shift(self) -> int:
        """bucket = (z[0] >> bucket_shift) + BUCKETS / 2"""
        return self.map.bits - (BUCKETS.bit_length() - 1)

    @property
    def largest_distance(self) -> int:
        return largest_squared_distance(self.prototypes, self.map.bits)

    def bounds(self) -> dict[str, int]:
        """The largest magnitude that each sum can reach, for any int16 input."""
        return {"projection sum": self.map.largest_sum, "distance": self.largest_distance}

    def resized(self, size: int) -> "Euclidean":
        """A stand-in with `size` prototypes, for working out a footprint."""
        prototypes = np.zeros((size, self.map.rank), np.int64)
        return replace(self, prototypes=prototypes, shortlist=None)

    def buckets(self, z0: np.ndarray) -> np.ndarray:
        return (z0 >> self.bucket_shift) + BUCKETS // 2

    def listed(self) -> np.ndarray:
        """Buckets x prototypes: whether the prototype competes there."""
        shortlist = self.shortlist or Shortlist(np.zeros(BUCKETS, np.int64), self.size)
        place = np.arange(self.size) - shortlist.starts[:, None]
        return (place >= 0) & (place < shortlist.length)

    def distances(self, x: np.ndarray) -> np.ndarray:
        z, w = self.map.apply(x), self.prototypes
        # |z - w|**2 = z.(-2w) + |z|**2 + |w|**2, as one product
        left = np.column_stack([z, np.einsum("ij,ij->i", z, z), np.ones(len(z), np.int32)])
        right = np.vstack([-2 * w.T, np.ones(self.size, np.int64), (w * w).sum(axis=1)])
        distances = exact_product(left, right, self.map.rank << 2 * self.map.bits)
        if self.shortlist:
            floors = np.where(self.listed(), np.int32(0), np.int32(FAR))
            np.maximum(distances, floors[self.buckets(z[:, 0])], out=distances)
        return distances


class Local(Struct, frozen=True, forbid_unknown_fields=True, tag="local", tag_field="form"):
    """d_k = sum((z[m] - prototypes[k])**2), where map m serves prototype k.

    `map` holds the maps one under the other. The first serves the first `counts[0]` prototypes,
    and so on. Where each serves one, the prototypes are 0: they are in the biases.
    """

    map: LinearMap
    prototypes: np.ndarray
    counts: np.ndarray

    def __post_init__(self) -> None:
        check_signed("prototypes", self.prototypes, (None, None), self.map.bits)
        check_table("counts", self.counts, (None,), 1, self.size)
        fits = not self.map.is_diagonal and self.map.rank == len(self.counts) * self.rank
        require(fits and self.counts.sum() == self.size, "the local maps are uneven")
        require(self.shares_maps or not self.prototypes.any(), "the prototypes must be 0")
        require(self.largest_distance < FAR, "a distance could overflow 30 bits")

    @property
    def inputs(self) -> int:
        return self.map.inputs

    @property
    def size(self) -> int:
        return len(self.prototypes)

    @property
    def rank(self) -> int:
        return self.prototypes.shape[1]

    @property
    def shares_maps(self) -> bool:
        return len(self.counts) < self.size

    @property
    def largest_distance(self) -> int:
        return largest_squared_distance(self.prototypes, self.map.bits)

    def bounds(self) -> dict[str, int]:
        return {"projection sum": self.map.largest_sum, "distance": self.largest_distance}

    def resized(self, size: int) -> "Local":
        """A stand-in with `size` prototypes, which share maps if these do."""
        maps = min(len(self.counts), size) if self.shares_maps else size
        weights = np.zeros((maps * self.rank, self.inputs), np.int64)
        linear = replace(self.map, weights=weights, biases=weights[:, 0])
        counts = np.bincount(np.arange(size) % maps)
        return Local(linear, np.zeros((size, self.rank), np.int64), counts)

    def parts(self) -> Iterator[tuple[LinearMap, np.ndarray]]:
        """Each map with its own prototypes."""
        maps = len(self.counts)
        weights, biases = np.split(self.map.weights, maps), np.split(self.map.biases, maps)
        for m, prototypes in enumerate(np.split(self.prototypes, self.counts.cumsum()[:-1])):
            yield replace(self.map, weights=weights[m], biases=biases[m]), prototypes

    def distances(self, x: np.ndarray) -> np.ndarray:
        z = self.map.apply(x).reshape(len(x), len(self.counts), self.rank)
        lengths = np.einsum("imr,imr->im", z, z)
        if not self.shares_maps:
            return lengths
        w, bound = self.prototypes, self.largest_distance
        owned = np.split(-2 * w.T, self.counts.cumsum()[:-1], axis=1)
        distances = np.hstack([exact_product(z[:, m], own, bound) for m, own in enumerate(owned)])
        distances += lengths.repeat(self.counts, axis=1)
        distances += (w * w).sum(axis=1, dtype=np.int32)
        return distances
