"""The quantiser of each float form.

A quantiser yields the same model at several step sizes, from the coarsest on. A finer step resolves
more, but saturates more rows. `selection` chooses among them.
"""

from collections.abc import Callable, Iterator

import numpy as np

from lvq_edge.fixed.arithmetic import FAR, INPUT_MAGNITUDE, saturate
from lvq_edge.fixed.forms import Form
from lvq_edge.fixed.forms.composite import Composite
from lvq_edge.fixed.forms.euclidean import Euclidean, Local
from lvq_edge.fixed.forms.linear import MAX_BITS
from lvq_edge.fixed.forms.relational import Relational
from lvq_edge.fixed.scaling import MAX_EXPONENT, Scaling
from lvq_edge.quantize.composite import is_bidiagonal, quantize_composite
from lvq_edge.quantize.linear import BULK, RARE, clipping_ranges, round_map, scaling_for
from lvq_edge.saved.columns import TRAINING_REACH, Columns
from lvq_edge.training import forms

FINER = (0, 2, 5, 8)  # extra bits of resolution for small dissimilarities; large ones saturate


def quantize_euclidean(
    form: forms.Mapped, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Euclidean]]:
    """One linear map and squared distances, at ever finer step sizes."""
    form = on_principal_axes(form, sample)
    bits = min(bits, MAX_BITS, int(np.log2((FAR - 1) / form.points.shape[1]) / 2))
    for low, high in clipping_ranges(form.project(sample), form.points):
        yield euclidean_over(form, low, high, columns, bits)


def on_principal_axes(form: forms.Mapped, sample: np.ndarray) -> forms.Mapped:
    """The same distances, rotated so that z[0] varies most, which a shortlist needs."""
    if form.omega.ndim == 1:
        return form
    z = form.project(sample)
    z -= np.median(z, axis=0)
    lengths = np.linalg.norm(z, axis=1, keepdims=True)
    z /= np.maximum(lengths, max(2 * float(np.median(lengths)), 1e-9))  # outliers count for less
    rotation = np.linalg.eigh(z.T @ z)[1][:, ::-1]
    return forms.Mapped(form.centre, rotation.T @ form.omega, form.points @ rotation)


def euclidean_over(
    form: forms.Mapped, low: np.ndarray, high: np.ndarray, columns: Columns, bits: int
) -> tuple[Scaling, Euclidean]:
    """Span `low` to `high` with one step size on all axes."""
    middle, steps = (low + high) / 2, ((1 << bits) - 2) / max((high - low).max(), 1e-3)
    scaling = scaling_for(form.omega * steps, columns, bits)
    linear = round_map(form.omega * steps, form.centre, -middle * steps, scaling, bits)
    prototypes = saturate(np.rint((form.points - middle) * steps), bits).astype(np.int64)
    return scaling, Euclidean(linear, prototypes)


def quantize_local(
    form: forms.Local, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Local | Composite]]:
    """Each map gets its own origin, and all have one step size."""
    if form.omegas.ndim == 2:
        yield from quantize_composite(form, sample, columns, bits)
        return
    bits = min(bits, int(np.log2((FAR - 1) / form.points.shape[1]) / 2))
    for middles, reach in local_ranges(form, sample):
        steps = ((1 << (bits - 1)) - 1) / max(reach, 1e-3)
        gains = form.omegas.reshape(-1, form.inputs) * steps
        scaling = scaling_for(gains, columns, bits)
        linear = round_map(gains, form.centre, -middles.ravel() * steps, scaling, bits)
        prototypes = saturate(np.rint((form.points - middles[form.map_indices]) * steps), bits)
        yield scaling, Local(linear, prototypes.astype(np.int64), form.counts)


def local_ranges(form: forms.Local, sample: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """The middle of each map's range and their common half-width, in ever narrower ranges.

    A row outside a map's range saturates to its edge. That map's prototypes must still lose to the
    row's winner, so the edge lies farther from them than rows usually are from their winners.
    """
    radii = np.sqrt(form.distances(sample).min(axis=1))
    rare, bulk, usual = np.quantile(radii, [1 - RARE, 1 - BULK, 0.5])
    owned = form.split(form.points)
    middles = np.array([(own.min(axis=0) + own.max(axis=0)) / 2 for own in owned])
    extent = np.abs(form.points - middles[form.map_indices]).max()
    yield middles, extent + 1.5 * rare
    yield middles, extent + 1.5 * bulk
    # With heavy tails, a few far prototypes are left to saturate too.
    middles, reach = np.array([np.median(own, axis=0) for own in owned]), (extent + bulk) / 2
    for _ in range(4):
        if reach > 4 * usual:
            yield middles, reach
        reach /= 3


def quantize_relational(
    form: forms.Relational, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Relational]]:
    """All dissimilarities keep one scale, since they are added up."""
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


def quantize_mapped(
    form: forms.Mapped, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Form]]:
    quantizer = quantize_composite if is_bidiagonal(form.omega) else quantize_euclidean
    return quantizer(form, sample, columns, bits)


QUANTIZERS: dict[type, Callable[..., Iterator[tuple[Scaling, Form]]]] = {
    forms.Mapped: quantize_mapped,
    forms.Local: quantize_local,
    forms.Elementwise: quantize_composite,
    forms.Divergence: quantize_composite,
    forms.Tangent: quantize_composite,
    forms.Normalised: quantize_composite,
    forms.Combined: quantize_composite,
    forms.Relational: quantize_relational,
}
