"""The form with a map for each class or each prototype."""

import numpy as np

from lvq_edge.errors import require
from lvq_edge.training.forms.base import Form, with_unit_trace
from lvq_edge.training.forms.mapped import Mapped


class Local(Form, frozen=True, tag="local"):
    """d_k = |omegas[m] (raw - centre) - points[k]|**2, where map m serves prototype k.

    `omegas` is maps x rank x features, or maps x features for diagonal maps. The first map serves
    the first `counts[0]` prototypes, and so on.
    """

    centre: np.ndarray
    omegas: np.ndarray
    points: np.ndarray
    counts: np.ndarray

    def __post_init__(self) -> None:
        fits = self.omegas.ndim in (2, 3) and self.counts.shape == self.omegas.shape[:1]
        fits = fits and self.counts.dtype.kind == "i" and min(self.counts) > 0
        require(
            fits and sum(self.counts.tolist()) == self.size and self.parts,
            "the local maps are uneven",
        )

    @property
    def inputs(self) -> int:
        return len(self.centre)

    @property
    def size(self) -> int:
        return len(self.points)

    @property
    def owners(self) -> np.ndarray:
        """The map of each prototype."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @property
    def parts(self) -> list[Mapped]:
        """Each map with its own prototypes."""
        pairs = zip(self.omegas, self.split(self.points), strict=True)
        return [Mapped(self.centre, omega, points) for omega, points in pairs]

    def split(self, by_prototype: np.ndarray) -> list[np.ndarray]:
        return np.split(by_prototype, self.counts.cumsum()[:-1])

    def distances(self, raw: np.ndarray) -> np.ndarray:
        if self.omegas.ndim == 3:
            return np.hstack([part.distances(raw) for part in self.parts])
        shifted, gains = raw - self.centre, self.omegas[self.owners]
        distances = shifted**2 @ (gains**2).T - 2 * shifted @ (gains * self.points).T
        return np.maximum(distances + (self.points**2).sum(axis=1), 0)

    def nearest(self, raw: np.ndarray) -> np.ndarray:
        if self.omegas.ndim == 2:
            return super().nearest(raw)
        from lvq_edge.training.nearest import nearest_by_axis  # Numba, which `export` goes without

        stacked, starts = self.omegas.reshape(-1, self.inputs), self.owners * self.omegas.shape[1]
        return nearest_by_axis(raw, self.centre, stacked, self.points, starts, power=2)

    def relevance_matrix(self, spread: np.ndarray) -> np.ndarray:
        """The mean over the maps; `parts` has each map's own."""
        omegas = self.omegas * spread
        if omegas.ndim == 2:
            return with_unit_trace(np.diag((omegas**2).sum(axis=0)))
        stacked = omegas.reshape(-1, self.inputs)
        return with_unit_trace(stacked.T @ stacked)

    def places(self, anchors: np.ndarray, spread: np.ndarray) -> np.ndarray:
        pairs = zip(self.parts, self.split(anchors), strict=True)
        return np.vstack([part.places(own, spread) for part, own in pairs])

    def contributions(self, row: np.ndarray, k: int, place: np.ndarray) -> np.ndarray:
        alone = Mapped(self.centre, self.omegas[self.owners[k]], self.points[k : k + 1])
        return alone.contributions(row, 0, place)

    def corrected(self, gain: np.ndarray, offset: np.ndarray) -> "Local":
        parts = [part.corrected(gain, offset) for part in self.parts]
        omegas, points = np.stack([p.omega for p in parts]), np.vstack([p.points for p in parts])
        return Local(parts[0].centre, omegas, points, self.counts)
