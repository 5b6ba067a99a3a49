"""Each class of the training rows as a mixture of clusters, and the linear map to their frame.

`adapt` fits a changed sensor to it. The prototypes cannot serve for that, since training pushes
them off their rows and the metric drops directions.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from lvq_edge.data.rows import Frame, Rows
from lvq_edge.errors import require

T_DEGREES = 5  # of Student's t, whose heavy tails let an outlier count for little
MOST_CLUSTERS, ROWS_A_CLUSTER = 6, 40
MOST_FACTORS = 40
MOST_NUMBERS = 16_000  # in the largest table, which bounds what the model file grows by
ROWS_A_CLASS = 600
EM_ITERATIONS = 6
LEAST_VARIANCE = 0.002
DECIMALS = 4


class Affine(Struct, frozen=True, forbid_unknown_fields=True):
    """gain @ row + offset. `gain` is a matrix, or a vector that stands for a diagonal one."""

    gain: np.ndarray
    offset: np.ndarray

    def __post_init__(self) -> None:
        width = self.offset.size
        fits = self.offset.ndim == 1 and self.gain.shape in ((width,), (width, width))
        require(fits, "a linear correction is uneven")

    @classmethod
    def identity(cls, width: int) -> "Affine":
        return cls(np.ones(width), np.zeros(width))

    @property
    def is_diagonal(self) -> bool:
        return self.gain.ndim == 1

    @property
    def matrix(self) -> np.ndarray:
        return np.diag(self.gain) if self.is_diagonal else self.gain

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows * self.gain if self.is_diagonal else rows @ self.gain.T) + self.offset

    def after(self, first: "Affine") -> "Affine":
        if first.is_diagonal:
            return Affine(self.gain * first.gain, self(first.offset))
        gain = self.gain[:, None] * first.gain if self.is_diagonal else self.gain @ first.gain
        return Affine(gain, self(first.offset))

    def inverse(self) -> "Affine":
        gain = 1 / self.gain if self.is_diagonal else np.linalg.inv(self.gain)
        return Affine(gain, -Affine(gain, 0 * self.offset)(self.offset))

    def widths(self, widths: np.ndarray) -> np.ndarray:
        """What becomes of the spreads of independent columns."""
        return np.sqrt(Affine(self.gain**2, 0 * self.offset)(widths**2))

    def pulled_back(self, slopes: np.ndarray) -> np.ndarray:
        """Gradients by the input, from those by the output."""
        return slopes * self.gain if self.is_diagonal else slopes @ self.gain


class ClassMixture(Struct, frozen=True, forbid_unknown_fields=True):
    """Each class as a mixture of t distributions over `frame(row)`.

    The clusters of class c share the scatter diag(noise[c]) + factors[c]' factors[c].
    """

    frame: Affine
    means: np.ndarray  # classes x clusters x features
    shares: np.ndarray  # classes x clusters
    noise: np.ndarray  # classes x features
    factors: np.ndarray  # classes x factors x features

    def __post_init__(self) -> None:
        fits = self.means.ndim == self.factors.ndim == 3 and self.means.size and self.factors.size
        fits = fits and self.means.shape[::2] == self.factors.shape[::2] == self.noise.shape
        fits = fits and self.shares.shape == self.means.shape[:2]
        fits = fits and self.noise.shape[1:] == self.frame.offset.shape
        require(fits, "the class mixture is uneven")
        largest = max(np.abs(table).max() for table in (self.means, self.factors, self.noise))
        is_sound = self.noise.min() > LEAST_VARIANCE / 2 and self.shares.min() >= 0
        require(is_sound and largest < 1e9, "the class mixture is out of range")

    def around(self, labels: np.ndarray) -> "Clusters":
        tables = self.means, self.shares, self.noise, axes_of(self.noise, self.factors)
        return Clusters(*(table[labels] for table in tables))

    def draw(self, labels: np.ndarray) -> np.ndarray:
        """Synthetic rows of these classes, in the sensor's units."""
        rng, shares = np.random.default_rng(0), self.shares[labels]
        points = self.means[labels, (shares / rng.exponential(size=shares.shape)).argmax(axis=1)]
        points = points + np.sqrt(self.noise[labels]) * rng.normal(size=points.shape)
        for factor in self.factors.swapaxes(0, 1):
            points += factor[labels] * rng.normal(size=(len(labels), 1))
        return self.frame.inverse()(points)


class Clusters(NamedTuple):
    """The clusters of each row's class, or of one class for all rows."""

    means: np.ndarray
    shares: np.ndarray
    noise: np.ndarray
    axes: np.ndarray  # the inverse scatter is diag(1 / noise) - axes' axes

    def weigh(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's negative log likelihood plus a constant, and its EM weight by cluster."""
        gaps = points[:, None] - self.means
        along = gaps @ self.axes.swapaxes(-1, -2)
        squares = (gaps**2 @ (1 / self.noise)[..., None])[..., 0] - (along**2).sum(axis=2)
        squares, power = T_DEGREES + np.maximum(squares, 0), T_DEGREES + points.shape[1]
        logs = np.log(self.shares + 1e-30) - power / 2 * np.log(squares)
        peak = logs.max(axis=1, keepdims=True)
        odds = np.exp(logs - peak)
        total = odds.sum(axis=1, keepdims=True)
        return -(peak + np.log(total))[:, 0], odds / total * power / squares

    def misfit(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's negative log likelihood, and its gradient."""
        costs, weights = self.weigh(points)
        gaps = weights[:, None] @ (points[:, None] - self.means)
        explained = gaps @ self.axes.swapaxes(-1, -2) @ self.axes
        return costs, gaps[:, 0] / self.noise - explained[:, 0]


def axes_of(noise: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The `axes` of Clusters, from Woodbury's identity."""
    scales = np.sqrt(noise)[..., None, :]
    _, sizes, directions = np.linalg.svd(factors / scales, full_matrices=False)
    return (sizes / np.hypot(1, sizes))[..., None] * directions / scales


def fit_class_mixture(rows: Rows, kept: np.ndarray, frame: Frame) -> ClassMixture:
    """Over the `kept` columns, which `frame` describes."""
    room = max(MOST_NUMBERS // (rows.classes * len(kept)), 1)
    shape = min(room, MOST_CLUSTERS), min(room, MOST_FACTORS, len(kept))
    classes = []
    for label in range(rows.classes):
        members = rows.x[np.flatnonzero(rows.y == label)[:ROWS_A_CLASS]][:, kept]
        points = frame.apply(members) if len(members) else np.zeros((1, len(kept)))
        classes.append(fit_clusters(points.astype(np.float64), *shape))
    tables = [np.round(np.stack(table), DECIMALS) + 0.0 for table in zip(*classes, strict=True)]
    return ClassMixture(Affine(1 / frame.spread, -frame.centre / frame.spread), *tables)


def fit_clusters(points: np.ndarray, clusters: int, rank: int) -> tuple[np.ndarray, ...]:
    """One class's tables, by expectation maximisation. `points` are in random order."""
    count, width = points.shape
    used = int(np.clip(count // ROWS_A_CLUSTER, 1, clusters))
    means, shares, noise = points[:used], np.full(used, 1 / used), np.ones(width)
    factors, basis = np.zeros((rank, width)), np.random.default_rng(0).normal(size=(width, rank))
    for _ in range(EM_ITERATIONS):
        weights = Clusters(means, shares, noise, axes_of(noise, factors)).weigh(points)[1] + 1e-12
        means = weights.T @ points / weights.sum(axis=0)[:, None]
        shares = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)
        gaps = points - means[weights.argmax(axis=1)]
        gaps *= np.sqrt(weights.sum(axis=1, keepdims=True) / weights.sum())
        basis = np.linalg.qr(gaps.T @ (gaps @ basis))[0]  # one step towards the main directions
        along = gaps @ basis
        variances, turn = np.linalg.eigh(along.T @ along)
        shrinkage = count / (count + rank / 4)
        factors = (basis @ turn * np.sqrt(shrinkage * np.maximum(variances, 0))).T
        rest = (gaps**2).sum(axis=0) - (factors**2).sum(axis=0)
        noise = np.maximum(rest, 0) + LEAST_VARIANCE + 1 / count**2
    spare = clusters - used
    return np.pad(means, ((0, spare), (0, 0))), np.pad(shares, (0, spare)), noise, factors
