"""The form whose input is a row of a dissimilarity matrix."""

import numpy as np
from msgspec.structs import replace

from lvq_edge.errors import require
from lvq_edge.training.forms.base import Form, adding_up_to, with_unit_trace


class Relational(Form, frozen=True, tag="relational"):
    """d_k = sum(weights[k] * raw[columns[k]]) - constants[k], over rows of `width` columns.

    A median prototype has one column. d can be negative if the dissimilarity is not Euclidean.
    """

    width: int
    columns: np.ndarray  # prototypes x the rows that each is made of
    weights: np.ndarray
    constants: np.ndarray

    def __post_init__(self) -> None:
        fits = self.columns.ndim == 2 and self.columns.size and self.columns.dtype.kind == "i"
        fits = fits and self.columns.min() >= 0 and self.columns.max() < self.width
        fits = fits and self.weights.shape == self.columns.shape
        require(fits and self.constants.shape == (self.size,), "the float model is uneven")

    @property
    def inputs(self) -> int:
        return self.width

    @property
    def size(self) -> int:
        return len(self.columns)

    @property
    def kept(self) -> np.ndarray:
        return np.unique(self.columns)

    def narrowed(self) -> "Relational":
        return replace(self, width=len(self.kept), columns=np.searchsorted(self.kept, self.columns))

    def distances(self, raw: np.ndarray) -> np.ndarray:
        total = np.tile(-self.constants.astype(np.float64), (len(raw), 1))
        for columns, weights in zip(self.columns.T, self.weights.T, strict=True):
            total += raw[:, columns] * weights
        return total

    def relevance_matrix(self, spread: np.ndarray) -> np.ndarray:
        use = np.bincount(self.columns.ravel(), np.abs(self.weights).ravel(), self.width)
        return with_unit_trace(np.diag(use))

    def places(self, anchors: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """The dissimilarities of a typical row that each prototype wins."""
        return anchors

    def contributions(self, row: np.ndarray, k: int, place: np.ndarray) -> np.ndarray:
        parts = row * np.bincount(self.columns[k], self.weights[k], self.width)
        return adding_up_to(parts.sum(axis=-1) - self.constants[k], parts)
