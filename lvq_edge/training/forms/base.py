"""What every float form offers."""

from typing import Self

import numpy as np
from msgspec import Struct

from lvq_edge.errors import LvqError

CELLS_AT_ONCE = 1 << 16  # which stay in the cache


class Form(Struct, frozen=True, forbid_unknown_fields=True, tag_field="form"):
    """The distances from a row, in the sensor's own units, to each prototype."""

    @property
    def inputs(self) -> int:
        raise NotImplementedError

    @property
    def size(self) -> int:
        raise NotImplementedError

    @property
    def kept(self) -> np.ndarray:
        """The columns that the integer model takes."""
        return np.arange(self.inputs)

    def narrowed(self) -> Self:
        """The same form over the `kept` columns alone."""
        return self

    def distances(self, raw: np.ndarray) -> np.ndarray:
        """Rows x prototypes."""
        raise NotImplementedError

    def nearest(self, raw: np.ndarray) -> np.ndarray:
        """The argmin of `distances`."""
        pieces = 1 + len(raw) * max(self.size, self.inputs) // CELLS_AT_ONCE
        blocks = np.array_split(raw, pieces)
        return np.concatenate([self.distances(block).argmin(axis=1) for block in blocks])

    def relevance_matrix(self, spread: np.ndarray) -> np.ndarray:
        """Lambda over columns of unit spread, with trace 1."""
        raise NotImplementedError

    def places(self, anchors: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """For each prototype, the input nearest to its anchor that lies on it."""
        raise NotImplementedError

    def contributions(self, row: np.ndarray, k: int, place: np.ndarray) -> np.ndarray:
        """Each feature's part of the distance from `row` to prototype k, which lies at `place`.

        The parts add up to the distance. Under a dense map some may be negative. `row` may
        also be rows x features.
        """
        raise NotImplementedError

    @property
    def can_mix(self) -> bool:
        """Whether `corrected` takes a matrix."""
        return True

    def corrected(self, gain: np.ndarray, offset: np.ndarray) -> Self:
        """The form that answers for `raw` what this one does for `gain @ raw + offset`.

        `gain` is a matrix, or a vector that stands for a diagonal one.
        """
        raise LvqError("a model of dissimilarities has no sensor to correct; train it again")


def with_unit_trace(matrix: np.ndarray) -> np.ndarray:
    return matrix / max(np.trace(matrix), 1e-300)


def adding_up_to(total: np.ndarray, parts: np.ndarray) -> np.ndarray:
    sums = parts.sum(axis=-1)
    return parts * np.divide(total, sums, out=np.ones(sums.shape), where=sums != 0)[..., None]
