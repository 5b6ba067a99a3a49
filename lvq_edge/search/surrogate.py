"""A Gaussian process over the candidates' log error.

Similar candidates have similar errors. Pooling their results tells where to look next.
"""

from collections.abc import Sequence

import numpy as np

from lvq_edge.data.rows import squared_distances
from lvq_edge.quantize.candidate import Candidate

USUAL_RANK = 11


def coordinates(candidates: Sequence[Candidate], classes: int) -> np.ndarray:
    """Scaled so that a step of 1 along any axis changes the error about equally."""
    return np.array(
        [
            (
                np.log1p(np.log2(c.size / classes)),
                np.log2(c.size) / 5,
                np.log1p(np.log2(c.recipe.rank or USUAL_RANK)) * 2.0,
                np.log2(c.recipe.slope) / 3,
                c.recipe.noise**0.5 / 0.6,
                (c.recipe.cost == "soft") * 0.6,
                np.log2(c.size / (c.shortlist or c.size)) / 2,
                (c.recipe.metric == "matrix") * 1.3,
                bool(c.recipe.local) * 1.3,
                c.bits / 8,
            )
            for c in candidates
        ]
    )


def most_diverse(
    pool: Sequence[Candidate], classes: int, given: int, count: int
) -> list[Candidate]:
    """The first `given`, then each time the one farthest from those before, up to `count`."""
    places, chosen = coordinates(pool, classes), list(range(given))
    while len(chosen) < min(count, len(pool)):
        gaps = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1)
        gaps[chosen] = -1
        chosen.append(int(gaps.argmax()))
    return [pool[index] for index in chosen]


def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The Matern kernel of order 5/2."""
    r = np.sqrt(5 * squared_distances(a, b))
    return (1 + r + r * r / 3) * np.exp(-r)


def posterior(
    seen: np.ndarray, errors: np.ndarray, noise: np.ndarray, asked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and deviation of the log error at `asked`; `noise` is the variance of each error."""
    level, variance = errors.mean(), max(errors.var(), 1e-4)
    inverse = np.linalg.inv(covariance(seen, seen) + np.diag(noise / variance + 1e-4))
    cross = covariance(asked, seen)
    weights = cross @ inverse
    unexplained = np.maximum(1 - (weights * cross).sum(axis=1), 0)
    return level + weights @ (errors - level), np.sqrt(variance * unexplained)
