"""The learned metric: what it weighs, and the plane in which it best shows the prototypes.

A prototype's own position is not a possible reading: training pushes it away from the other
classes, often to where no sensor can go, such as a minimum above the maximum.
"""

from typing import Literal, NamedTuple

import numpy as np

from lvq_edge.errors import require
from lvq_edge.report.evidence import NO_LABEL, Evidence
from lvq_edge.saved.model import SavedModel, saved_readings
from lvq_edge.training.forms import Local, Normalised

# The plane is found from at most so many prototypes and features.
SPANNING_PROTOTYPES, SPANNING_FEATURES = 300, 20
TIE_BREAK = 1e-3  # a step along each feature, which settles an axis that the prototypes leave open


def relevance_matrix(model: SavedModel) -> np.ndarray:
    return model.trained.form.relevance_matrix(model.record.columns.spread)


def most_relevant(matrix: np.ndarray, count: int) -> np.ndarray:
    """The indices of up to `count` features, in file order."""
    return np.sort(np.argsort(-np.diag(matrix), kind="stable")[:count])


def class_relevances(model: SavedModel) -> np.ndarray | None:
    """Classes x features, each row adding up to 1, where the maps are local."""
    form = model.trained.form
    if not isinstance(form, Local):
        return None
    squares = (form.omegas * model.record.columns.spread) ** 2
    by_map = squares.sum(axis=1) if squares.ndim == 3 else squares
    totals = np.zeros((len(model.classes), form.inputs))
    np.add.at(totals, model.trained.labels, by_map[form.map_indices])
    return totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300)


class Plane(NamedTuple):
    """The two principal axes of the prototypes, under the relevance matrix Lambda.

    The farthest quarter of them is first moved towards the median, so that one stray prototype
    cannot claim an axis. Where Lambda has rank 1, the second axis is the standardised feature
    `spare`.
    """

    model: SavedModel
    axes: np.ndarray  # features x 2
    shares: np.ndarray  # of the variance
    spare: int | None

    def project(self, values: np.ndarray) -> np.ndarray:
        return standardised(self.model, values) @ self.axes


def plane_of(model: SavedModel) -> Plane:
    matrix, places = relevance_matrix(model), model.record.places
    points = standardised(model, places[:: -(-len(places) // SPANNING_PROTOTYPES)])
    points -= np.median(points, axis=0)
    lengths = np.sqrt(np.maximum(np.einsum("ij,ij->i", points @ matrix, points), 1e-300))
    points *= np.minimum(np.quantile(lengths, 0.75, method="higher") / lengths, 1)[:, None]
    points -= points.mean(axis=0)
    steps = most_relevant(matrix, SPANNING_FEATURES)[:, None] == np.arange(len(matrix))
    # The Gram matrix of these few rows gives the eigenvectors, however many features there are.
    rows = np.vstack([points, TIE_BREAK * np.abs(points).max() * steps])
    mapped = rows @ matrix
    products = mapped @ rows.T
    require(np.isfinite(products).all(), "the model is damaged: its metric is out of range")
    variances, mixes = (part[..., ::-1] for part in np.linalg.eigh(products))
    variances = np.maximum(variances, 1e-300)
    axes = mapped.T @ mixes[:, :2] / np.sqrt(variances[:2])
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    spare = None
    if variances[1] <= 1e-13 * variances[0]:
        spare = int(np.argsort(-np.diag(matrix), kind="stable")[:2][-1])
        axes[:, 1] = np.arange(len(matrix)) == spare
    return Plane(model, axes, variances[:2] / variances.sum(), spare)


def standardised(model: SavedModel, values: np.ndarray) -> np.ndarray:
    form, columns = model.trained.form, model.record.columns
    if isinstance(form, Normalised):
        return (form.normalised(values) - form.normalised(columns.centre)) / columns.spread
    return (values - columns.centre) / columns.spread


class Readings(NamedTuple):
    values: np.ndarray  # prototypes x features, as the float model takes them
    source: Literal["training", "data", "clusters"]


def typical_readings(model: SavedModel, evidence: Evidence | None = None) -> Readings:
    """Each is a median or a mean of real rows, so a minimum stays below its maximum.

    A file of version 1 holds none, so they come from the `evidence`, or else from its clusters.
    """
    saved = saved_readings(model)
    if model.record.readings is not None:
        return Readings(saved, "training")
    if not evidence:
        return Readings(saved, "clusters")
    sample = evidence.sample()
    answers = model.fixed.classify(sample.x).label
    labels = np.where(sample.labels == NO_LABEL, answers, sample.labels)
    medians = model.trained.typical(sample.values, labels)
    return Readings(np.where(np.isnan(medians), saved, medians), "data")
