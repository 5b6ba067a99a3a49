"""The labelled rows or windows in data of any length, in the sensor's own units."""

from collections.abc import Iterable

import numpy as np

from lvq_edge.fixed.frontend.windows import Cutter
from lvq_edge.fixed.model import FixedModel

MOST_EXAMPLES, MOST_CELLS = 20_000, 8_000_000


def gather(
    model: FixedModel, pieces: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """From pieces of values, labels and runs: an even sample, in order, and its labels.

    It is rows x features, or windows x samples x channels.
    """
    windows, rng = model.windows, np.random.default_rng(0)
    shape = (windows.length, len(windows.channels)) if windows else (len(model.features),)
    cutter = Cutter(windows.length, windows.hop) if windows and not windows.whole_rows else None
    limit = min(MOST_EXAMPLES, max(MOST_CELLS // int(np.prod(shape)), 100))
    examples, classes, keys = np.empty((0, *shape)), np.empty(0, np.int64), np.empty(0)
    for raw, labels, runs in pieces:
        is_usable = np.isfinite(raw).all(axis=1) & (labels >= 0) & (labels < len(model.classes))
        starts = rows = np.arange(len(raw))
        if cutter:
            raw, starts, rows = cutter.cut(raw, runs)
        starts, rows = starts[is_usable[rows]], rows[is_usable[rows]]
        keys = np.concatenate([keys, rng.random(len(rows))])
        kept = np.sort(np.argsort(keys)[:limit])
        old, new = kept[kept < len(classes)], kept[kept >= len(classes)] - len(classes)
        taken = raw[starts[new, None] + np.arange(shape[0])] if cutter else raw[starts[new]]
        if windows and windows.whole_rows:
            taken = windows.whole_rows.samples(taken, windows.length).reshape(-1, *shape)
        examples = np.concatenate([examples[old], taken])
        classes, keys = np.concatenate([classes[old], labels[rows[new]]]), keys[kept]
    return examples, classes


def spaced(labels: np.ndarray, each: int) -> np.ndarray:
    """Up to `each` rows of every class, evenly apart."""
    members = (np.flatnonzero(labels == label) for label in np.unique(labels))
    picks = [own[np.arange(n := min(len(own), each)) * len(own) // n] for own in members]
    return np.sort(np.concatenate(picks))
