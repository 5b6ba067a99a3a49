"""A Gaussian process over the candidates' log error.

Like candidates err alike. Pooling their results tells where to look next, and keeps one lucky
score from deciding the search.
"""

from collections.abc import Sequence

import numpy as np

from lvq_edge.data.dataset import Dataset
from lvq_edge.search.candidates import Candidate

USUAL_RANK = 11


def coordinates(candidates: Sequence[Candidate], classes: int) -> np.ndarray:
    """Scaled so that a step of 1 along any axis changes the error about equally."""
    return np.array(
        [
            (
                np.log1p(np.log2(c.size / classes)) * 1.0,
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


def doubts(
    candidates: Sequence[Candidate], dataset: Dataset, independent: float, prefer_small: bool
) -> np.ndarray:
    """The standard errors by which each candidate must beat a plain one to be believed.

    Parameters are doubted once they outnumber half the independent rows. Below that, size is a
    little in a candidate's favour, since the final model has more rows and steps than a trial.
    """
    features, classes = len(dataset.features), len(dataset.classes)
    parameters = np.array([candidate.parameters(features, classes) for candidate in candidates])
    doublings = np.log2(2 * parameters / (independent * len(dataset.labels)))
    return np.where(doublings > 0, doublings, (0.3 if prefer_small else -0.5) * doublings)


def most_unlike(pool: Sequence[Candidate], classes: int, given: int, count: int) -> list[Candidate]:
    """The first `given`, then each time the one farthest from those before, up to `count`."""
    places, chosen = coordinates(pool, classes), list(range(given))
    while len(chosen) < min(count, len(pool)):
        gaps = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1)
        gaps[chosen] = -1
        chosen.append(int(gaps.argmax()))
    return [pool[index] for index in chosen]


def similarity(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The Matern kernel of order 5/2."""
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    r = np.sqrt(5 * np.maximum(squares, 0))
    return (1 + r + r * r / 3) * np.exp(-r)


def posterior(
    seen: np.ndarray, errors: np.ndarray, noise: np.ndarray, asked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and deviation of the log error at `asked`; `noise` is the variance of each error."""
    level, variance = errors.mean(), max(errors.var(), 1e-4)
    inverse = np.linalg.inv(similarity(seen, seen) + np.diag(noise / variance + 1e-4))
    cross = similarity(asked, seen)
    weights = cross @ inverse
    unexplained = np.maximum(1 - (weights * cross).sum(axis=1), 0)
    return level + weights @ (errors - level), np.sqrt(variance * unexplained)
