"""A relational or median model in integers. All dissimilarities keep one scale."""

from collections.abc import Iterator

import numpy as np

from lvq_edge.fixed.arithmetic import FAR, INPUT_MAGNITUDE
from lvq_edge.fixed.forms.relational import Relational
from lvq_edge.fixed.scaling import MAX_EXPONENT, Scaling
from lvq_edge.saved.columns import TRAINING_REACH, Columns
from lvq_edge.training import forms

FINER = (0, 2, 5, 8)  # powers of two that near rows may gain, while far ones saturate


def relational_grids(
    form: forms.Relational, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Relational]]:
    reach = max(np.abs([columns.low, columns.high]).max(), 1e-30)
    # Dissimilarities that are not Euclidean can give distances below 0.
    biases = -form.constants - 2 * min(form.distances(sample).min(), 0)
    for finer in FINER:
        exponent = np.floor(np.log2(TRAINING_REACH / reach)) + finer
        exponent = int(np.clip(exponent, -MAX_EXPONENT, MAX_EXPONENT))
        in_steps = biases * 2.0**exponent
        sums = np.abs(form.weights).sum(axis=1) * INPUT_MAGNITUDE + np.abs(in_steps)
        unit = (FAR - 1) // 2 / max(sums.max(), 1e-30)
        weights = np.rint(form.weights * unit).astype(np.int64)
        fixed = Relational(
            form.inputs, form.columns, weights, np.rint(in_steps * unit).astype(np.int64)
        )
        yield Scaling(np.full(form.inputs, exponent), np.zeros(form.inputs, np.int64)), fixed
