"""Adapting by tangents: each prototype stays, and learns directions that its distance ignores."""

import numpy as np

from lvq_edge.adapt.corrections import consecutive_folds
from lvq_edge.errors import require
from lvq_edge.training.forms import Mapped, Tangent
from lvq_edge.training.trained import Trained

MOST_TANGENTS = 3
STEPS, RATE, SLOPE = 40, 0.1, 4.0


def with_tangents(
    trained: Trained, values: np.ndarray, labels: np.ndarray
) -> tuple[Tangent, float]:
    """The form with as many tangents as cross-validate best, and that accuracy."""
    form, folds = trained.form, consecutive_folds(labels)
    rank = form.points.shape[1] if isinstance(form, Mapped | Tangent) else 0
    require(
        rank > 1,
        "--method tangent needs one Euclidean metric, of rank 2 or more; use --method auto",
    )
    assert isinstance(form, Mapped | Tangent)
    z = form.project(values)

    def learned(count: int, rows: np.ndarray) -> Tangent:
        bases = bases_for(form.points, trained.labels, z[rows], labels[rows], count)
        return Tangent(form.centre, form.omega, form.points, bases)

    def accuracy(count: int) -> float:
        hits = np.empty(len(labels), bool)
        for held in (folds == fold for fold in np.unique(folds)):
            hits[held] = trained.labels[learned(count, ~held).nearest(values[held])] == labels[held]
        return float(hits.mean())

    scores = [accuracy(count) for count in range(1, min(MOST_TANGENTS, rank - 1) + 1)]
    return learned(1 + int(np.argmax(scores)), folds >= 0), max(scores)


def bases_for(
    points: np.ndarray, prototype_labels: np.ndarray, z: np.ndarray, labels: np.ndarray, count: int
) -> np.ndarray:
    """Prototypes x `count` x rank, by descent on the cost of GLVQ.

    All start from the principal directions of the rows' residuals from their own prototypes.
    """
    is_own, rows = labels[:, None] == prototype_labels, np.arange(len(z))
    is_known = is_own.any(axis=1)

    def nearest(distances: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.where(among, distances, np.inf).argmin(axis=1)

    plain = Mapped(0 * z[0], np.ones(z.shape[1]), points)
    residuals = z - points[nearest(plain.distances(z), is_own)]
    shared = np.linalg.eigh(residuals.T @ residuals)[1][:, : -count - 1 : -1].T
    bases = np.tile(shared, (len(points), 1, 1))
    for step in range(STEPS):
        distances = Tangent(plain.centre, plain.omega, points, bases).distances(z)
        winners = nearest(distances, is_own), nearest(distances, ~is_own)
        right, wrong = (distances[rows, winner] for winner in winners)
        total = right + wrong + 1e-30
        by_mu = is_known / np.cosh(SLOPE * (right - wrong) / total / 2) ** 2
        gradient = np.zeros_like(bases)
        for winner, by_distance in zip(winners, (wrong, -right), strict=True):
            gaps = (z - points[winner])[:, None]
            along = bases[winner] @ gaps.swapaxes(1, 2)
            factors = -(by_mu * by_distance / total**2)[:, None, None]
            np.add.at(
                gradient, winner, factors * along * (gaps - along.swapaxes(1, 2) @ bases[winner])
            )
        # Few prototypes win a row, so each also follows the mean gradient of all.
        gradient += gradient.mean(axis=0) * len(points) ** 0.5
        size = RATE * (1 - step / STEPS) / max(np.linalg.norm(gradient, axis=(1, 2)).max(), 1e-30)
        bases = np.linalg.qr((bases - size * gradient).swapaxes(1, 2))[0].swapaxes(1, 2)
    return bases
