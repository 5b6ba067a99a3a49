"""The dissimilarities between z = map(x) and a prototype that a composite form adds up."""

from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import (
    FAR,
    SUM_LIMIT,
    check_signed,
    check_table,
    exact_product,
    largest_squared_distance,
)
from lvq_edge.fixed.forms.linear import LinearMap

LOG_BITS, LOG_INDEX_BITS = 14, 6
# log2 from 1 to 2. It is rounded up, so that rounding leaves a divergence positive.
LOG_TABLE = np.ceil(np.log2(np.linspace(1, 2, 65)) * (1 << LOG_BITS)).astype(np.int64) + 1


class Dissimilarity(Struct, frozen=True, forbid_unknown_fields=True, tag_field="form"):
    map: LinearMap
    prototypes: np.ndarray

    def __post_init__(self) -> None:
        check_signed("prototypes", self.prototypes, (None, self.map.rank), self.prototype_bits)
        self.check_tables()
        require(self.largest_distance < FAR, "a distance could overflow 30 bits")

    def check_tables(self) -> None:
        """Check the tables that a subclass adds."""

    @property
    def size(self) -> int:
        return len(self.prototypes)

    @property
    def prototype_bits(self) -> int:
        return self.map.bits

    @property
    def largest_gaps(self) -> np.ndarray:
        """A bound on each |z - w|."""
        return np.abs(self.prototypes) + (1 << (self.map.bits - 1))

    @property
    def largest_distance(self) -> int:
        """Also a bound on every partial sum."""
        return largest_squared_distance(self.prototypes, self.map.bits)

    def take(self, chosen: np.ndarray) -> Self:
        """A stand-in with the `chosen` prototypes, for working out a footprint."""
        return replace(self, prototypes=self.prototypes[chosen])

    def distances(self, z: np.ndarray) -> np.ndarray:
        w = self.prototypes
        distances = exact_product(z, -2 * w.T, self.largest_distance)
        distances += np.einsum("ij,ij->i", z, z)[:, None]
        distances += (w * w).sum(axis=1, dtype=np.int32)
        return distances


class Squares(Dissimilarity, frozen=True, tag="squares"):
    """sum((z - w)**2)"""


class Weighted(Dissimilarity, frozen=True, tag="weighted", rename={"map_indices": "owners"}):
    """sum(relevances[map_indices[k]] * (z - w)**2)"""

    relevances: np.ndarray
    map_indices: np.ndarray

    def check_tables(self) -> None:
        check_table("relevances", self.relevances, (None, self.map.rank), 0, 255)
        check_table("map indices", self.map_indices, (self.size,), 0, len(self.relevances) - 1)
        require(len(self.relevances) <= self.size, "there are more relevances than prototypes")

    @property
    def largest_distance(self) -> int:
        return int((self.relevances[self.map_indices] * self.largest_gaps**2).sum(axis=1).max())

    def take(self, chosen: np.ndarray) -> "Weighted":
        """The chosen prototypes share rows of relevances if the present ones do."""
        sets = len(self.relevances) if len(self.relevances) < self.size else len(chosen)
        relevances = self.relevances[self.map_indices[chosen[:sets]]]
        return Weighted(
            self.map, self.prototypes[chosen], relevances, np.arange(len(chosen)) % sets
        )

    def distances(self, z: np.ndarray) -> np.ndarray:
        w, relevances = self.prototypes, self.relevances[self.map_indices]
        left = np.column_stack([z * z, z, np.ones(len(z), np.int32)])
        right = np.column_stack([relevances, -2 * relevances * w, (relevances * w * w).sum(axis=1)])
        return exact_product(left, right.T, self.largest_distance)


class Absolute(Dissimilarity, frozen=True, tag="absolute"):
    """sum(|z - w|)"""

    @property
    def largest_distance(self) -> int:
        return int(self.largest_gaps.sum(axis=1).max())

    def distances(self, z: np.ndarray) -> np.ndarray:
        # |z - w| = z + w - 2 min(z, w), with the rows along the fast axis
        across, w = np.ascontiguousarray(z.T, np.int16), self.prototypes.astype(np.int16)
        at_once = (1 << 15) >> (self.map.bits - 1)  # axes whose sum fits an int16
        total = np.zeros((self.size, len(z)), np.int32)
        for start in range(0, self.map.rank, at_once):
            axes = range(start, min(start + at_once, self.map.rank))
            total += sum(np.minimum(across[i], w[:, i : i + 1]) for i in axes)
        total *= -2
        total += z.sum(axis=1, dtype=np.int32)
        return total.T + w.sum(axis=1, dtype=np.int32)


class Powers(Dissimilarity, frozen=True, tag="powers"):
    """sum(powers[|z - w|])"""

    powers: np.ndarray

    def check_tables(self) -> None:
        check_table("powers", self.powers, (1 << self.map.bits,), 0, FAR)

    @property
    def largest_distance(self) -> int:
        return int(self.powers.max()) * self.map.rank

    def distances(self, z: np.ndarray) -> np.ndarray:
        half, powers = 1 << (self.map.bits - 1), self.powers.astype(np.int32)
        levels = np.arange(-half, half)[:, None]
        total = np.zeros((len(z), self.size), np.int32)
        for axis, w in zip(z.T, self.prototypes.T, strict=True):
            if len(z) > len(levels):  # then a table over all values of z is less work
                total += powers[np.abs(levels - w)].take(axis + half, axis=0)
            else:
                total += powers[np.abs(axis[:, None] - w)]
        return total


class Tangents(Dissimilarity, frozen=True, tag="tangents"):
    """max(4**fraction |g|**2 - sum((|bases[k] g| >> shift)**2), 0), with g = z - w.

    The rows of bases[k] have a length of about 2**(shift + fraction).
    """

    bases: np.ndarray  # prototypes x tangents x rank
    shift: int
    fraction: int  # bits that a length along a tangent keeps below one step of z

    def check_tables(self) -> None:
        shape = self.size, None, self.map.rank
        check_signed("tangents", self.bases, shape, 16)
        fits = 0 <= self.shift <= 30 and 0 <= self.fraction <= 8
        require(fits, "the scale of the tangents is out of range")
        along = int((np.abs(self.bases) * self.largest_gaps[:, None]).sum(axis=2).max())
        fits = along <= SUM_LIMIT and (along >> self.shift) ** 2 <= SUM_LIMIT
        require(fits, "a length along a tangent could overflow 32 bits")

    @property
    def largest_distance(self) -> int:
        return super().largest_distance << 2 * self.fraction

    def take(self, chosen: np.ndarray) -> "Tangents":
        return replace(self, prototypes=self.prototypes[chosen], bases=self.bases[chosen])

    def distances(self, z: np.ndarray) -> np.ndarray:
        total = super().distances(z) << 2 * self.fraction
        for tangents in self.bases.transpose(1, 0, 2):
            bound = int(np.abs(tangents).sum(axis=1).max()) << (self.map.bits - 1)
            along = exact_product(z, tangents.T, bound)
            along -= (tangents * self.prototypes).sum(axis=1, dtype=np.int32)
            total -= np.square(np.abs(along) >> self.shift)
            np.maximum(total, 0, out=total)
        return total


class Divergence(Dissimilarity, frozen=True, tag="divergence"):
    """max(sum(z log2(z)) - sum(z * prototypes[k]) + masses[k], 0); a negative z counts as 0.

    With prototypes of log2(e w) and masses of log2(e) sum(w), this is the Kullback-Leibler
    divergence from w. All three sums keep `fraction` bits.
    """

    masses: np.ndarray
    fraction: int

    def check_tables(self) -> None:
        check_table("masses", self.masses, (self.size,), 0, FAR)
        require(0 <= self.fraction <= LOG_BITS, "the fraction of the logarithms is out of range")

    @property
    def prototype_bits(self) -> int:
        return 16

    @property
    def largest_distance(self) -> int:
        top = (1 << (self.map.bits - 1)) - 1
        own = self.map.rank * int(self.times_log2(np.array(top)))
        above = own + self.masses + top * np.maximum(-self.prototypes, 0).sum(axis=1)
        return int(max(above.max(), top * np.maximum(self.prototypes, 0).sum(axis=1).max()))

    def take(self, chosen: np.ndarray) -> "Divergence":
        return replace(self, prototypes=self.prototypes[chosen], masses=self.masses[chosen])

    def times_log2(self, z: np.ndarray) -> np.ndarray:
        """z log2(z), for z from 0 to 2**13."""
        whole = np.frexp(z | 1)[1].astype(np.int64) - 1
        above_one = z << (LOG_BITS - whole)
        index, rest = np.divmod(above_one % (1 << LOG_BITS), 1 << (LOG_BITS - LOG_INDEX_BITS))
        rise = (LOG_TABLE[index + 1] - LOG_TABLE[index]) * rest >> (LOG_BITS - LOG_INDEX_BITS)
        return z * ((whole << LOG_BITS) + LOG_TABLE[index] + rise) >> (LOG_BITS - self.fraction)

    def distances(self, z: np.ndarray) -> np.ndarray:
        z = np.maximum(z, 0)
        own = self.times_log2(np.arange(1 << (self.map.bits - 1))).astype(np.int32)
        total = exact_product(z, -self.prototypes.T, SUM_LIMIT)
        total += own.take(z).sum(axis=1, dtype=np.int32, keepdims=True)
        total += self.masses.astype(np.int32)
        return np.maximum(total, 0, out=total)


AnyDissimilarity = Squares | Weighted | Absolute | Powers | Tangents | Divergence
