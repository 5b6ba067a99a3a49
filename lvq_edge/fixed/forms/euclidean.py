"""The main integer form: one linear map, then squared Euclidean distances."""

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
