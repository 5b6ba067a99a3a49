"""The linear map from int16 inputs to the space of the prototypes."""

import numpy as np
from msgspec import Struct

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import SUM_LIMIT, check_signed, exact_product, largest_sum, saturate

NARROW_BITS = 8
MAX_BITS = 14


class LinearMap(Struct, frozen=True, forbid_unknown_fields=True):
    """z = saturate((weights x + biases) >> shift) to `bits` bits.

    `weights` is a matrix, rank x inputs, or a vector that stands for a diagonal matrix. It is
    int8 in a narrow map (8 bits) and int16 in a wider one. The biases include the rounding.
    """

    weights: np.ndarray
    biases: np.ndarray
    shift: int
    bits: int = NARROW_BITS

    def __post_init__(self) -> None:
        require(NARROW_BITS <= self.bits <= MAX_BITS, "the width of the map is out of range")
        require(0 <= self.shift <= 30, "the shift of the map is out of range")
        shape = (None,) if self.is_diagonal else (None, None)
        check_signed("map weights", self.weights, shape, 8 if self.is_narrow else 16)
        check_signed("map biases", self.biases, (self.rank,), 32)
        require(self.largest_sum <= SUM_LIMIT, "a sum of the map could overflow 32 bits")

    @property
    def is_diagonal(self) -> bool:
        return self.weights.ndim == 1

    @property
    def is_narrow(self) -> bool:
        return self.bits == NARROW_BITS

    @property
    def rank(self) -> int:
        return self.weights.shape[0]

    @property
    def inputs(self) -> int:
        return self.weights.shape[-1]

    @property
    def largest_sum(self) -> int:
        return largest_sum(self.weights, self.biases)

    def apply(self, x: np.ndarray) -> np.ndarray:
        if self.is_diagonal:
            sums = x * self.weights.astype(np.int32)
        else:
            sums = exact_product(x, self.weights.T, SUM_LIMIT)
        return saturate((sums + self.biases.astype(np.int32)) >> self.shift, self.bits)
