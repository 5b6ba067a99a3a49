"""The tables of a linear map, as templates/linear.c.j2 and the tuned kernels read them."""

import numpy as np

from lvq_edge.export.tables import CArray, round_up
from lvq_edge.fixed.forms.linear import LinearMap


def map_tables(linear: LinearMap) -> list[CArray]:
    """Biases, then weights. Rows of a matrix go in pairs, so that one load of x serves two."""
    kind = "int8" if linear.is_narrow else "int16"
    weights: np.ndarray
    if linear.is_diagonal:
        biases, weights = linear.biases, np.zeros(round_up(linear.rank, 4), np.int64)
        weights[: linear.rank] = linear.weights
        purpose = "The weight of each feature, then padding."
    else:
        rank, inputs = round_up(linear.rank, 2), round_up(linear.inputs, 2)
        biases, padded = np.zeros(rank, np.int64), np.zeros((rank, inputs), np.int64)
        biases[: linear.rank] = linear.biases
        padded[: linear.rank, : linear.inputs] = linear.weights
        weights = padded.reshape(-1, 2, inputs).transpose(0, 2, 1).reshape(-1, 2 * inputs)
        purpose = "Two rows of the map a line, interleaved; zeros pad odd counts."
    return [
        CArray("biases", "int32", biases, "Where each sum of the map starts; includes rounding."),
        CArray("weights", kind, weights, purpose),
    ]
