"""Forms that map the input once, z = omega (raw - centre), and compare z with each point."""

from typing import Self

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.rows import squared_distances
from lvq_edge.errors import require
from lvq_edge.training.forms.base import Form, adding_up_to, with_unit_trace

MAX_POWER = 16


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
        from lvq_edge.training.nearest import nearest_mapped  # Numba, which `export` goes without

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
        from lvq_edge.training.nearest import nearest_by_axis  # Numba, which `export` goes without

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
