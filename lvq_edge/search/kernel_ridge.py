"""Kernel ridge regression: far too large to ship, but a teacher whose errors differ from LVQ's."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve
from scipy.special import softmax

from lvq_edge.data.rows import Frame, squared_distances, standard_frame
from lvq_edge.fixed.arithmetic import blocks
from lvq_edge.training.trained import Trained

WIDTHS = (2.0, 1.0, 0.5)  # in root mean square distances between rows
RIDGES = (3.0, 0.3, 0.03, 0.003, 0.0003)
TUNING_ROWS = 1000
CLIP = 8  # deviations
SHARPNESS = 4


class KernelRidge(NamedTuple):
    frame: Frame
    axes: np.ndarray
    points: np.ndarray
    weights: np.ndarray  # points x classes

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        z = embedded(raw, self.frame, self.axes)
        parts = [matern(block, self.points) @ self.weights for block in blocks(z, len(self.points))]
        return softmax(SHARPNESS * np.concatenate(parts), axis=1)


def fit_kernel_ridge(
    values: np.ndarray, labels: np.ndarray, folds: np.ndarray, ensemble: list[Trained]
) -> KernelRidge:
    """`folds` holds the fold of each row; the width and the ridge are cross-validated on them."""
    frame, classes = standard_frame(values), labels.max() + 1
    axes, targets = halfway_metric(ensemble, frame), np.eye(classes)[labels] - 1 / classes
    z = embedded(values, frame, axes)
    apart = np.sqrt(2 * z.var(axis=0).sum()) or 1
    some = np.random.default_rng(0).permutation(len(z))[:TUNING_ROWS]
    losses = [held_out_losses(z[some] / (apart * w), targets[some], folds[some]) for w in WIDTHS]
    width, ridge = np.unravel_index(np.argmin(losses), np.shape(losses))
    axes, z = axes / (apart * WIDTHS[width]), z / (apart * WIDTHS[width])
    gram = matern(z, z)
    gram[np.diag_indices(len(z))] += RIDGES[ridge]
    weights = solve(gram, targets, overwrite_a=True, assume_a="pos")
    return KernelRidge(frame, *(part.astype(np.float32) for part in (axes, z, weights)))


def halfway_metric(ensemble: list[Trained], frame: Frame) -> np.ndarray:
    """A map half way, in logarithms, from the plain distance to the ensemble's mean metric."""
    metric = np.mean([model.form.relevance_matrix(frame.spread) for model in ensemble], axis=0)
    relevances, axes = np.linalg.eigh(metric.astype(np.float64))
    return axes * np.maximum(relevances, 0) ** 0.25


def embedded(raw: np.ndarray, frame: Frame, axes: np.ndarray) -> np.ndarray:
    return np.clip(frame.apply(raw), -CLIP, CLIP) @ axes


def matern(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The kernel of order 3/2."""
    r = np.sqrt(3 * squared_distances(rows, points))
    return (1 + r) * np.exp(-r)


def held_out_losses(z: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> list[float]:
    """For each ridge. What a fit without a fold misses there follows from the fit to all rows."""
    strengths, modes = np.linalg.eigh(matern(z, z))
    members, losses = [folds == fold for fold in np.unique(folds)], []
    for ridge in RIDGES:
        damped = modes / (strengths + ridge)
        weights = damped @ (modes.T @ targets)
        misses = (solve(damped[own] @ modes[own].T, weights[own]) for own in members)
        losses.append(sum(np.sum(miss**2) for miss in misses))
    return losses


def kernel_ridge_work(rows: int, features: int, asked: int) -> float:
    """As `space.work` counts it: of a fit, and of its answers for `asked` rows."""
    return (rows**3 / 80 + features**3 + (rows + asked) * rows * (10 + features / 40)) * 1e-9
