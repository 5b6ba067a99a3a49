"""Quantising a recording's samples."""

import numpy as np
from msgspec.structs import replace

from lvq_edge.errors import require
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.quantize.selection import class_reach, not_carried
from lvq_edge.saved.columns import STEPS_PER_SPREAD, describe


def sample_scaling(raw: np.ndarray, labels: np.ndarray, length: int, names: list[str]) -> Scaling:
    """The finest scaling that keeps headroom and saturates the usual peaks of no class."""
    drawn = np.random.default_rng(0).choice(len(raw), min(len(raw), 100_000), replace=False)
    columns = describe(np.vstack([raw[drawn], raw.min(axis=0), raw.max(axis=0)]))
    firsts = np.arange(0, len(raw), length)
    highs, lows = np.maximum.reduceat(raw, firsts), np.minimum.reduceat(raw, firsts)
    peaks = np.maximum(highs - columns.centre, columns.centre - lows)
    is_lossy = columns.outgrow_float32 & (raw[drawn] != raw[drawn].astype(np.float32)).any(axis=0)
    origins = columns.origins() if is_lossy.any() else None
    columns = columns.covering(class_reach(peaks, labels[firsts], np.zeros(len(names))))
    columns = columns if origins is None else columns.shifted(origins)
    scaling = replace(columns.scaling(columns.exponent_range()[1]), origins=origins)
    if is_lossy.any():
        errors = np.abs(scaling.carried(raw[drawn]) - raw[drawn]).mean(axis=0) / columns.spread
        require(
            errors.max() < 1 / STEPS_PER_SPREAD / 4,
            not_carried(names[errors.argmax()], scaling, names),
        )
    return scaling
