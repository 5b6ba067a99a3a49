"""The integer form whose inputs are dissimilarities to a few training rows."""

import numpy as np
from msgspec import Struct

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import FAR, MAX_INPUTS, check_signed, check_table, largest_sum


class Relational(
    Struct, frozen=True, forbid_unknown_fields=True, tag="relational", tag_field="form"
):
    """d_k = max(sum(weights[k] * x[columns[k]]) + biases[k], 0)"""

    inputs: int
    columns: np.ndarray
    weights: np.ndarray
    biases: np.ndarray

    def __post_init__(self) -> None:
        require(self.inputs <= MAX_INPUTS, f"a model keeps up to {MAX_INPUTS} rows")
        check_table("columns", self.columns, (None, None), 0, self.inputs - 1)
        check_signed("weights", self.weights, self.columns.shape, 16)
        check_signed("biases", self.biases, (self.size,), 32)
        require(self.largest_distance < FAR, "a distance could overflow 30 bits")

    @property
    def size(self) -> int:
        return len(self.columns)

    @property
    def largest_distance(self) -> int:
        return largest_sum(self.weights, self.biases)

    def bounds(self) -> dict[str, int]:
        return {"distance": self.largest_distance}

    def resized(self, size: int) -> "Relational":
        zeros = np.zeros((size, self.columns.shape[1]), np.int64)
        return Relational(self.inputs, zeros, zeros, zeros[:, 0])

    def distances(self, x: np.ndarray) -> np.ndarray:
        total = np.tile(self.biases.astype(np.int32), (len(x), 1))
        for columns, weights in zip(self.columns.T, self.weights.T.astype(np.int32), strict=True):
            total += x.take(columns, axis=1) * weights
        return np.maximum(total, 0, out=total)
