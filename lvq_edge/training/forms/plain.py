"""What every float form offers, and the forms that hold no other form."""

from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lvq_edge.data.rows import squared_distances
from lvq_edge.errors import LvqError, require

CELLS_AT_ONCE = 1 << 16  # distances in one block, which then stays in the cache

MAX_POWER = 16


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


class Projected(Form, frozen=True):
    """`omega` is rank x features, or a vector that stands for a diagonal matrix."""

    centre: np.ndarray
    omega: np.ndarray
    points: np.ndarray

    def __post_init__(self) -> None:
        fits = self.omega.ndim in (1, 2) and self.centre.shape == self.omega.shape[-1:]
        require(fits and self.points.shape[1:] == self.omega.shape[:1], "the float model is uneven")

    @property
    def inputs(self) -> int:
        return len(self.centre)

    @property
    def size(self) -> int:
        return len(self.points)

    @property
    def matrix(self) -> np.ndarray:
        return np.diag(self.omega) if self.omega.ndim == 1 else self.omega

    def project(self, raw: np.ndarray) -> np.ndarray:
        shifted = raw - self.centre
        return shifted * self.omega if self.omega.ndim == 1 else shifted @ self.omega.T

    def by_axis(self, z: np.ndarray, k: int) -> np.ndarray:
        """What each axis adds to the distance from `z` to prototype k."""
        return (z - self.points[k]) ** 2

    def distances(self, raw: np.ndarray) -> np.ndarray:
        z = self.project(raw)
        return np.column_stack([self.by_axis(z, k).sum(axis=1) for k in range(self.size)])

    def relevance_matrix(self, spread: np.ndarray) -> np.ndarray:
        omega = self.matrix * spread
        return with_unit_trace(omega.T @ omega)

    def places(self, anchors: np.ndarray, spread: np.ndarray) -> np.ndarray:
        gaps = self.points - self.project(anchors)
        if self.omega.ndim == 1:
            return anchors + np.divide(gaps, self.omega, out=0 * gaps, where=self.omega != 0)
        return anchors + gaps @ np.linalg.pinv(self.omega * spread).T * spread

    def contributions(self, row: np.ndarray, k: int, place: np.ndarray) -> np.ndarray:
        z = self.project(row)
        parts, gaps = self.by_axis(z, k), z - self.points[k]
        if self.omega.ndim == 1:
            return parts
        per_gap = np.divide(parts, gaps, out=0 * gaps, where=gaps != 0)
        return adding_up_to(parts.sum(axis=-1), (row - place) * (per_gap @ self.omega))

    def corrected(self, gain: np.ndarray, offset: np.ndarray) -> Self:
        square = np.diag(gain) if gain.ndim == 1 else gain
        centre = np.linalg.lstsq(square, self.centre - offset, rcond=None)[0]
        omega = self.omega * gain if gain.ndim == 1 else self.matrix @ gain
        points = self.points - self.project(square @ centre + offset)  # 0 unless gain is singular
        return replace(self, centre=centre, omega=omega, points=points)


class Mapped(Projected, frozen=True, tag="mapped"):
    """d_k = |z - points[k]|**2"""

    def distances(self, raw: np.ndarray) -> np.ndarray:
        return squared_distances(self.project(raw), self.points)

    def nearest(self, raw: np.ndarray) -> np.ndarray:
        from lvq_edge.training.nearest import nearest_mapped  # late, as it loads Numba

        return nearest_mapped(raw, self.centre, self.omega, self.points)


class Elementwise(Projected, frozen=True, tag="elementwise"):
    """d_k = sum(|z - points[k]|**power). A column of weight l has omega = l**(1 / power)."""

    power: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.power <= MAX_POWER, f"the power must be above 0 and at most {MAX_POWER}")

    def by_axis(self, z: np.ndarray, k: int) -> np.ndarray:
        return np.abs(z - self.points[k]) ** self.power

    def nearest(self, raw: np.ndarray) -> np.ndarray:
        from lvq_edge.training.nearest import nearest_by_axis  # late, as it loads Numba

        starts = np.zeros(self.size, np.int64)
        return nearest_by_axis(raw, self.centre, self.omega, self.points, starts, self.power)


class Divergence(Projected, frozen=True, tag="divergence"):
    """d_k = sum(z log(z / w) - z + w) with w = points[k] > 0; a negative z counts as 0.

    A column of weight l has omega = l, and its points are l times as large.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        require((self.points > 0).all(), "the prototypes of a divergence must be positive")

    def by_axis(self, z: np.ndarray, k: int) -> np.ndarray:
        z = np.maximum(z, 1e-200)
        return z * np.log(z / self.points[k]) - z + self.points[k]

    def distances(self, raw: np.ndarray) -> np.ndarray:
        z = np.maximum(self.project(raw), 1e-200)
        own = (z * np.log(z) - z).sum(axis=1, keepdims=True)
        return np.maximum(own - z @ np.log(self.points).T + self.points.sum(axis=1), 0)


class Tangent(Projected, frozen=True, tag="tangent"):
    """d_k = |g - B' B g|**2 with g = z - points[k] and B = bases[k], whose rows are orthonormal."""

    bases: np.ndarray  # prototypes x tangents x rank

    def __post_init__(self) -> None:
        super().__post_init__()
        fits = self.bases.ndim == 3 and self.bases.shape[::2] == self.points.shape
        require(fits and self.bases.size, "the tangents are uneven")

    def by_axis(self, z: np.ndarray, k: int) -> np.ndarray:
        gaps = z - self.points[k]
        return (gaps - gaps @ self.bases[k].T @ self.bases[k]) ** 2

    def distances(self, raw: np.ndarray) -> np.ndarray:
        z = self.project(raw)
        distances = squared_distances(z, self.points)
        for tangents in self.bases.transpose(1, 0, 2):
            distances -= (z @ tangents.T - (self.points * tangents).sum(axis=1)) ** 2
        return np.maximum(distances, 0, out=distances)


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
    def map_indices(self) -> np.ndarray:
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
        shifted, gains = raw - self.centre, self.omegas[self.map_indices]
        distances = shifted**2 @ (gains**2).T - 2 * shifted @ (gains * self.points).T
        return np.maximum(distances + (self.points**2).sum(axis=1), 0)

    def nearest(self, raw: np.ndarray) -> np.ndarray:
        if self.omegas.ndim == 2:
            return super().nearest(raw)
        from lvq_edge.training.nearest import nearest_by_axis  # late, as it loads Numba

        stacked, starts = (
            self.omegas.reshape(-1, self.inputs),
            self.map_indices * self.omegas.shape[1],
        )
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
        alone = Mapped(self.centre, self.omegas[self.map_indices[k]], self.points[k : k + 1])
        return alone.contributions(row, 0, place)

    def corrected(self, gain: np.ndarray, offset: np.ndarray) -> "Local":
        parts = [part.corrected(gain, offset) for part in self.parts]
        omegas, points = np.stack([p.omega for p in parts]), np.vstack([p.points for p in parts])
        return Local(parts[0].centre, omegas, points, self.counts)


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
