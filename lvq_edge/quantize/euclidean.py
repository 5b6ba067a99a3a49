"""Quantising a float model that has one linear map."""

from collections.abc import Iterator

import numpy as np

from lvq_edge.fixed.arithmetic import FAR, saturate
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.forms.linear import MAX_BITS
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.quantize.linear import round_map, scaling_for
from lvq_edge.saved.columns import Columns
from lvq_edge.training.forms import Mapped

RARE, BULK = 0.001, 0.02  # shares of the rows that may saturate at each end of an axis


def euclidean_grids(
    form: Mapped, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Euclidean]]:
    """The model on grids that span less and less, and so resolve more and more."""
    form = on_principal_axes(form, sample)
    bits = min(bits, MAX_BITS, int(np.log2((FAR - 1) / form.points.shape[1]) / 2))
    for low, high in spans(form.project(sample), form.points):
        yield on_grid(form, low, high, columns, bits)


def spans(z: np.ndarray, points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    z = np.sort(z, axis=0)
    rare, bulk = (z[[int(tail * len(z)), -1 - int(tail * len(z))]] for tail in (RARE, BULK))
    for ends in (rare, bulk):
        covered = np.vstack([points, ends])
        low, high = covered.min(axis=0), covered.max(axis=0)
        yield low, high
    # With heavy tails, a few far prototypes give way too.
    middle, reach = bulk.mean(axis=0), np.ptp(bulk, axis=0).max()
    while 0 < 3 * reach < (high - low).max():
        yield np.maximum(low, middle - reach), np.minimum(high, middle + reach)
        reach = max(2 * reach, (high - low).max() / 4096)


def on_principal_axes(form: Mapped, sample: np.ndarray) -> Mapped:
    """The same distances, turned so that z[0] spreads the rows most, as a shortlist wants."""
    if form.omega.ndim == 1:
        return form
    z = form.project(sample)
    z -= np.median(z, axis=0)
    lengths = np.linalg.norm(z, axis=1, keepdims=True)
    z /= np.maximum(lengths, max(2 * float(np.median(lengths)), 1e-9))  # outliers count for less
    turn = np.linalg.eigh(z.T @ z)[1][:, ::-1]
    return Mapped(form.centre, turn.T @ form.omega, form.points @ turn)


def on_grid(
    form: Mapped, low: np.ndarray, high: np.ndarray, columns: Columns, bits: int
) -> tuple[Scaling, Euclidean]:
    """Span `low` to `high` with one step size on all axes."""
    middle, steps = (low + high) / 2, ((1 << bits) - 2) / max((high - low).max(), 1e-3)
    scaling = scaling_for(form.omega * steps, columns, bits)
    linear = round_map(form.omega * steps, form.centre, -middle * steps, scaling, bits)
    prototypes = saturate(np.rint((form.points - middle) * steps), bits).astype(np.int64)
    return scaling, Euclidean(linear, prototypes)
