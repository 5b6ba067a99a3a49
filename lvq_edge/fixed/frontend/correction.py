"""The stage that turns a changed sensor's samples into those that the model was trained on."""

import numpy as np
from msgspec import Struct

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import (
    SUM_LIMIT,
    check_signed,
    check_table,
    exact_product,
    largest_sum,
    saturate,
)


class Correction(Struct, frozen=True, forbid_unknown_fields=True):
    """y[c] = saturate16((sum(weights[c] * x[sources[c]]) + biases[c]) >> shift)

    Each channel has one source for a gain, and three for a rotation.
    """

    sources: np.ndarray
    weights: np.ndarray
    biases: np.ndarray  # with the rounding
    shift: int

    def __post_init__(self) -> None:
        check_signed("correction biases", self.biases, (None,), 32)
        channels = len(self.biases)
        check_table("correction sources", self.sources, (channels, None), 0, channels - 1)
        check_signed("correction weights", self.weights, self.sources.shape, 16)
        require(self.taps <= channels, "the correction has too many sources")
        require(0 <= self.shift <= 30, "the shift of the correction is out of range")
        require(self.largest_sum <= SUM_LIMIT, "a sum of the correction could overflow 32 bits")

    @classmethod
    def of(cls, matrix: np.ndarray, biases: np.ndarray, shift: int) -> "Correction":
        taps = max(np.count_nonzero(matrix, axis=1).max(), 1)
        sources = np.argsort(matrix == 0, axis=1, kind="stable")[:, :taps].astype(np.int64)
        return cls(sources, np.take_along_axis(matrix, sources, axis=1), biases, shift)

    @property
    def taps(self) -> int:
        return self.sources.shape[1]

    @property
    def matrix(self) -> np.ndarray:
        matrix = np.zeros((len(self.biases), len(self.biases)), np.int64)
        np.add.at(matrix, (np.arange(len(matrix))[:, None], self.sources), self.weights)
        return matrix

    @property
    def largest_sum(self) -> int:
        return largest_sum(self.weights, self.biases)

    def apply(self, x: np.ndarray) -> np.ndarray:
        sums = exact_product(x, self.matrix.T, SUM_LIMIT) + self.biases.astype(np.int32)
        return saturate(sums >> self.shift, 16).astype(np.int16)
