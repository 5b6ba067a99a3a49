"""What the rows of each prototype look like.

A prototype's own position is no reading: training pushes it away from the other classes, often to
where no sensor can go, such as a minimum above the maximum.
"""

from typing import Literal, NamedTuple

import numpy as np

from lvq_edge.inspection.evidence import NO_LABEL, Evidence
from lvq_edge.model import Model


class Readings(NamedTuple):
    values: np.ndarray  # prototypes x features, as the float model takes them
    source: Literal["training", "data", "clusters"]


def typical_readings(model: Model, evidence: Evidence | None = None) -> Readings:
    """Each is a median or a mean of real rows, so it keeps every order that all rows keep.

    A file of version 1 holds none, so they come from the `evidence`, or else from its clusters.
    """
    if model.record.readings is not None:
        return Readings(model.record.readings, "training")
    centres = nearest_cluster_centres(model)
    if not evidence:
        return Readings(centres, "clusters")
    sample = evidence.sample()
    answers = model.fixed.classify(sample.x).label
    labels = np.where(sample.labels == NO_LABEL, answers, sample.labels)
    medians = model.trained.typical(sample.values, labels)
    return Readings(np.where(np.isnan(medians), centres, medians), "data")


def nearest_cluster_centres(model: Model) -> np.ndarray:
    """For each prototype, the nearest of the means that sum up the training rows of its class."""
    cloud, columns, labels = model.record.cloud, model.record.columns, model.trained.labels
    nearest = np.empty(model.record.places.shape)
    for label in np.unique(labels):
        shares = cloud.shares[label]
        centres = cloud.frame.inverse()(cloud.means[label, shares >= min(shares.max(), 1e-9)])
        distances = model.trained.form.distances(centres)[:, labels == label]
        nearest[labels == label] = centres[distances.argmin(axis=0)]
    return nearest.clip(columns.low, columns.high)  # The file holds the means rounded.
