"""Rows that real data seldom holds and that fixed-point code gets wrong."""

import numpy as np

from lvq_edge.fixed.model import FixedModel
from lvq_edge.verify.stage import INT16, Vectors, evenly
from lvq_edge.verify.stages import entries_of, every_magnitude


def edge_rows(model: FixedModel) -> Vectors:
    """Rows that real data seldom holds and that fixed-point code gets wrong; always the same."""
    rng, entries = np.random.default_rng(0), entries_of(model)
    spread = every_magnitude(rng, model.form.inputs)
    borders = [
        entry.borders(model, stage, spread, rng) for stage, entry in entries if entry.borders
    ]
    x = np.vstack([extremes(rng, model.form.inputs), spread, *borders]).astype(np.int16)
    unset = np.zeros((len(x), 0), np.int16)
    rows = Vectors(unset, unset, x, unset, np.zeros(len(x), int))
    for stage, entry in reversed(entries):
        if entry.edge_inputs:
            rows = entry.edge_inputs(stage, rows, rng)
    return rows


def extremes(rng: np.random.Generator, width: int) -> np.ndarray:
    level = np.repeat([[INT16.min], [INT16.max], [0], [-1], [1]], width, axis=1)
    corners = rng.choice([INT16.min, INT16.max], (8, width))
    alone = evenly(width, 4)[:, None] == np.arange(width)
    return np.vstack([level, corners, alone * INT16.min, alone * INT16.max])
