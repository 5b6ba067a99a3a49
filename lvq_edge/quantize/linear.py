"""From a float linear map to an integer one, and the ranges that its output is clipped to."""

from collections.abc import Iterator

import numpy as np

from lvq_edge.fixed.arithmetic import INPUT_MAGNITUDE, SUM_LIMIT
from lvq_edge.fixed.forms.linear import NARROW_BITS, LinearMap
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.saved.columns import Columns


def largest_weight(bits: int) -> int:
    return 127 if bits == NARROW_BITS else 32767


def scaling_for(gains: np.ndarray, columns: Columns, bits: int) -> Scaling:
    """Scale each column so that its weights fill their range under the map's one shift."""
    coarsest, finest = columns.exponent_range()
    peaks = np.abs(gains).reshape(-1, len(finest)).max(axis=0)
    needed = np.log2(np.maximum(peaks, 1e-300) / largest_weight(bits))
    shift = np.floor((finest - needed).min())
    return columns.scaling(np.clip(np.ceil(needed + shift), coarsest, finest).astype(np.int64))


def round_map(
    gains: np.ndarray, centre: np.ndarray, at_centre: np.ndarray, scaling: Scaling, bits: int
) -> LinearMap:
    """z = gains (raw - centre) + at_centre, at the finest shift under which no sum overflows."""
    per_step = gains * np.exp2(-scaling.exponents)
    x_centre = centre * np.exp2(scaling.exponents) - scaling.offsets
    limit = largest_weight(bits)
    for shift in range(30, -1, -1):
        if shift and np.abs(per_step).max() * 2.0**shift >= limit + 0.5:
            continue
        weights = np.clip(np.rint(per_step * 2.0**shift), -limit, limit)
        drift = weights * x_centre if weights.ndim == 1 else weights @ x_centre
        biases = np.rint(at_centre * 2.0**shift - drift) + (1 << shift >> 1)
        sums = np.abs(weights).reshape(len(weights), -1).sum(axis=1) * INPUT_MAGNITUDE
        if (sums + np.abs(biases)).max() <= SUM_LIMIT:
            break
    return LinearMap(weights.astype(np.int64), biases.astype(np.int64), shift, bits)


RARE, BULK = 0.001, 0.02  # shares of the rows that may saturate at each end of an axis


def clipping_ranges(z: np.ndarray, points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The lowest and highest z to represent on each axis, in ever narrower ranges."""
    z = np.sort(z, axis=0)
    rare, bulk = (z[[int(tail * len(z)), -1 - int(tail * len(z))]] for tail in (RARE, BULK))
    for ends in (rare, bulk):
        covered = np.vstack([points, ends])
        low, high = covered.min(axis=0), covered.max(axis=0)
        yield low, high
    # With heavy tails, a few far prototypes are left to saturate too.
    middle, reach = bulk.mean(axis=0), np.ptp(bulk, axis=0).max()
    while 0 < 3 * reach < (high - low).max():
        yield np.maximum(low, middle - reach), np.minimum(high, middle + reach)
        reach = max(2 * reach, (high - low).max() / 4096)
