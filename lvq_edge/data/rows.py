"""Training rows in a canonical order, and the coordinate frame that standardises them."""

from typing import NamedTuple

import numpy as np

SAMPLE = 4096  # rows that are enough for a statistic
TAIL = 0.01  # the share of a column's values that is clipped at each end, for its statistics


class Rows(NamedTuple):
    """Distinct rows in a fixed pseudo-random order, so that any prefix is a fair sample."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray  # mean 1
    classes: int

    def take(self, chosen: np.ndarray) -> "Rows":
        weights = self.weights[chosen]
        return Rows(self.x[chosen], self.y[chosen], weights / weights.mean(), self.classes)


class Frame(NamedTuple):
    """x = (raw - centre) / spread"""

    centre: np.ndarray
    spread: np.ndarray

    def apply(self, raw: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            x = (raw - self.centre.astype(raw.dtype)) / self.spread.astype(raw.dtype)
        np.clip(x, -1e4, 1e4, out=x)  # so that squares stay finite
        return x.astype(np.float32, "C", copy=False)


def distinct_rows(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, classes: int
) -> Rows:
    """Merge equal rows. A model then depends neither on their order nor on how weight is given."""
    if weights is None:
        weights = np.ones(len(labels))
    kept = np.flatnonzero(weights > 0)
    _, first, copies = np.unique(
        fingerprints(values, labels)[kept], return_index=True, return_inverse=True
    )
    merged, chosen = np.bincount(copies, weights[kept]), kept[first]
    return Rows(values[chosen], labels[chosen].astype(np.int32), merged / merged.mean(), classes)


def fair_sample(rows: Rows, size: int = SAMPLE) -> Rows:
    """About `size` rows drawn by weight, so that a rare class that counts is among them."""
    if len(rows.y) <= size:
        return rows
    expected = rows.weights * (size / rows.weights.sum())
    drawn = np.flatnonzero(np.diff(np.floor(np.minimum(expected, 1).cumsum()), prepend=0))
    return Rows(rows.x[drawn], rows.y[drawn], np.maximum(expected[drawn], 1), rows.classes)


def fingerprints(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each labelled row."""
    words = np.ascontiguousarray(values + 0.0).view(np.uint32)  # adding 0 turns -0 into 0
    factors = np.random.default_rng(0).integers(0, 1 << 64, words.shape[1] + 1, dtype=np.uint64)
    factors |= np.uint64(1)
    mixed = np.einsum("ij,j->i", words, factors[1:]) + labels.astype(np.uint64) * factors[0]
    return (mixed ^ (mixed >> np.uint64(32))) * factors[0]


def standard_frame(values: np.ndarray) -> Frame:
    """Mean and deviation of each column, winsorised.

    A few outliers would otherwise squeeze all others together.
    """
    sample = np.sort(values[:SAMPLE].T, axis=1).astype(np.float64)
    cut = int(TAIL * sample.shape[1])
    np.clip(sample, sample[:, [cut]], sample[:, [-1 - cut]], out=sample)
    centre, spread = sample.mean(axis=1), sample.std(axis=1)
    flat = np.flatnonzero(sample[:, 0] == sample[:, -1])
    centre[flat] = sample[flat, 0]
    spread[flat] = np.abs(values[:, flat] - centre[flat]).max(axis=0) / 4
    return Frame(centre, np.where(spread > 1e-30, spread, 1.0))


def pooled_frame(values: np.ndarray, size: int) -> Frame:
    """The standard frame, with one spread for each group of `size` columns."""
    centre, spread = standard_frame(values)
    varies = (values[:SAMPLE] != values[0]).any(axis=0)
    pooled = np.sqrt(np.mean((spread * varies).reshape(-1, size) ** 2, axis=1))
    return Frame(centre, np.repeat(np.where(pooled > 0, pooled, 1.0), size))


def squared_distances(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    distances = rows @ (-2 * points.T)
    distances += np.einsum("ij,ij->i", points, points)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.maximum(distances, 0, out=distances)
