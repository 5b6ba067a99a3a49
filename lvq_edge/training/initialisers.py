"""Where the prototypes and Omega start."""

import functools
from collections.abc import Callable

import numpy as np

from lvq_edge.data.rows import SAMPLE, Rows
from lvq_edge.training.fast_math import new_state, uniform
from lvq_edge.training.jit import kernel

ROWS_PER_CENTRE = 60
LLOYD_ITERATIONS = 6
SCATTER = 0.01  # prototypes that start at a class's mean scatter by this share of its spread

Finder = Callable[[Rows, int], np.ndarray]

LEADING = 128  # directions of a wide table that are searched for the first Omega
RIDGE = 0.1
OWN_SHARE = 0.5  # the weight of a class's own scatter, which is shrunk towards the pooled one
VARIANCE_SHARE = 0.05  # orders the directions that do not separate the class means


def first_prototypes(
    start: str, points: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """From the embedded rows of one class: some of them, points beside their mean, or k-means."""
    if start != "k-means":
        mean, picked = points.mean(axis=0), points[rng.permutation(len(points))[:count]]
        return (mean + (picked - mean) * (SCATTER if start == "mean" else 1)).astype(np.float32)
    return k_means(np.ascontiguousarray(points.T, np.float32), count, new_state(rng))


@kernel
def k_means(columns: np.ndarray, count: int, state: np.ndarray) -> np.ndarray:
    """Lloyd's rounds on `columns` (dimensions x rows), seeded in proportion to distance.

    Unlike k-means++, it seeds by the distance and not its square, so outliers take fewer seeds.
    """
    dimensions, rows = columns.shape
    centres = np.empty((count, dimensions), np.float32)
    nearest, squares = np.empty(rows, np.float32), np.empty(rows, np.float32)
    cell = np.empty(rows, np.int32)
    for iteration in range(LLOYD_ITERATIONS):
        for i in range(rows):
            nearest[i], cell[i] = 1e30, 0
        for k in range(count):
            if iteration == 0:
                total = 0.0
                for i in range(rows):
                    total += np.sqrt(nearest[i])
                seed, due = 0, uniform(state) * total - np.sqrt(nearest[0])
                while due > 0 and seed < rows - 1:
                    seed += 1
                    due -= np.sqrt(nearest[seed])
                for j in range(dimensions):
                    centres[k, j] = columns[j, seed]
            for i in range(rows):
                squares[i] = 0
            for j in range(dimensions):
                centre = centres[k, j]
                for i in range(rows):
                    squares[i] += (columns[j, i] - centre) * (columns[j, i] - centre)
            for i in range(rows):
                if squares[i] < nearest[i]:
                    nearest[i], cell[i] = squares[i], k
        members = np.zeros((count, 1), np.float32)
        for i in range(rows):  # a running mean, which leaves a centre without rows in place
            members[cell[i], 0] += 1
            share = np.float32(1) / members[cell[i], 0]
            for j in range(dimensions):
                centres[cell[i], j] += share * (columns[j, i] - centres[cell[i], j])
    return centres


def among_leading(directions: Finder) -> Finder:
    """Clip outliers, and on a wide table search only among its leading directions.

    Those are the class means and a random sketch of the principal axes. A whole eigendecomposition
    would take longer than the training.
    """

    @functools.wraps(directions)
    def narrowed(rows: Rows, rank: int) -> np.ndarray:
        rows = rows._replace(x=np.clip(rows.x, -5, 5))
        x, y, count = rows.x[:SAMPLE], rows.y[:SAMPLE], max(LEADING, rank)
        if x.shape[1] <= 2 * count + rows.classes:
            return directions(rows, rank)
        x = x - x.mean(axis=0)
        probes = np.random.default_rng(0).standard_normal((x.shape[1], count), np.float32)
        mixtures = np.hstack([np.equal.outer(y, np.arange(rows.classes)), x @ probes])
        basis = np.linalg.qr(x.T @ mixtures)[0]
        omega = directions(rows._replace(x=rows.x @ basis), rank)
        return np.ascontiguousarray(omega @ basis.T, np.float32)

    return narrowed


@among_leading
def discriminant_map(rows: Rows, rank: int) -> np.ndarray:
    """Regularised discriminant directions, then those of most variance; z has deviation 1."""
    x = rows.x[:SAMPLE].astype(np.float64)
    return np.ascontiguousarray(discriminants(x, rows, rank), np.float32)


def complex_map(rows: Rows, rank: int) -> np.ndarray:
    """`discriminant_map` for columns in real and imaginary pairs; Omega is stored in pairs too."""
    x = np.clip(rows.x[:SAMPLE], -5, 5).astype(np.float64, "C").view(np.complex128)
    omega = discriminants(x, rows, rank) * 2**0.5
    return np.ascontiguousarray(omega, np.complex64).view(np.float32)


def discriminants(x: np.ndarray, rows: Rows, rank: int) -> np.ndarray:
    x -= x.mean(axis=0)
    members = np.equal.outer(np.arange(rows.classes), rows.y[:SAMPLE]).astype(np.float64)
    sums = members @ x
    between = sums.conj().T @ (sums / np.maximum(members.sum(axis=1), 1)[:, None]) / len(x)
    total = x.conj().T @ x / len(x)
    omega = generalised_eigenvectors(between + VARIANCE_SHARE * total, total - between, rank)
    return with_unit_deviation(omega, total)


def generalised_eigenvectors(wanted: np.ndarray, unwanted: np.ndarray, rank: int) -> np.ndarray:
    """The directions with the highest ratio of `wanted` to `unwanted` scatter, whitened."""
    variances, axes = np.linalg.eigh(unwanted)
    whiten = axes / np.sqrt(np.maximum(variances, 0) + RIDGE)
    _, directions = np.linalg.eigh(whiten.conj().T @ wanted @ whiten)
    return (whiten @ directions[:, ::-1][:, :rank]).T


@among_leading
def class_maps(rows: Rows, rank: int) -> np.ndarray:
    """For each class, the directions in which it is narrow and the other rows lie far from it."""
    x, y = rows.x[:SAMPLE].astype(np.float64), rows.y[:SAMPLE]
    centre, total = x.mean(axis=0), scatter(x)
    members = [rows.x[rows.y == label][:SAMPLE] for label in range(rows.classes)]
    members = [own if len(own) else x for own in members]
    counts = np.bincount(y, minlength=rows.classes)
    # Each scatter is computed twice, since those of many wide classes would not fit the memory.
    pooled = sum(count * scatter(own) for count, own in zip(counts, members, strict=True)) / len(y)
    maps = []
    for own in members:
        own_weight = OWN_SHARE * len(own) / (len(own) + x.shape[1])
        offset = own.mean(axis=0) - centre
        within = own_weight * scatter(own) + (1 - own_weight) * pooled
        maps.append(generalised_eigenvectors(total + np.outer(offset, offset), within, rank))
    return np.ascontiguousarray(with_unit_deviation(np.vstack(maps), total), np.float32)


def scatter(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=0, dtype=np.float64)
    return centred.T @ centred / len(x)


def with_unit_deviation(omega: np.ndarray, total: np.ndarray) -> np.ndarray:
    deviation = np.sqrt(np.mean(np.einsum("rj,rj->r", omega.conj() @ total, omega).real))
    return omega / (deviation if deviation > 1e-6 else 1)
