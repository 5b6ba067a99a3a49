"""A typical sensor reading for each prototype of a saved model."""

import numpy as np

from lvq_edge.saved.model import SavedModel


def saved_readings(model: SavedModel) -> np.ndarray:
    """Prototypes x features, as the float model takes them.

    A file of version 1 holds no readings. Each prototype then gets the nearest cluster mean of its
    class mixture.
    """
    record, labels = model.record, model.trained.labels
    if record.readings is not None:
        return record.readings
    mixture, nearest = record.mixture, np.empty(record.places.shape)
    for label in np.unique(labels):
        shares = mixture.shares[label]
        centres = mixture.frame.inverse()(mixture.means[label, shares >= min(shares.max(), 1e-9)])
        distances = model.trained.form.distances(centres)[:, labels == label]
        nearest[labels == label] = centres[distances.argmin(axis=0)]
    # The file holds the means rounded, which can put them just outside the training range.
    return nearest.clip(record.columns.low, record.columns.high)
