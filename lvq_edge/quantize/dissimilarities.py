"""Each plain float form as an integer measure, under a scaling that is already settled."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from lvq_edge.fixed.arithmetic import SUM_LIMIT, saturate
from lvq_edge.fixed.forms import dissimilarities
from lvq_edge.fixed.forms.linear import MAX_BITS, NARROW_BITS, LinearMap
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.quantize.euclidean import BULK, RARE, spans
from lvq_edge.quantize.linear import round_map
from lvq_edge.training import forms
from lvq_edge.training.forms.plain import Projected

WIDEST_POWERS = 10  # bits; the table has an entry for every gap
LEAST_LOG = -6  # of a prototype of a divergence, in steps of z


class Setting(NamedTuple):
    sample: np.ndarray
    scaling: Scaling
    bits: int
    room: int  # what no distance may reach

    def bits_for_squares(self, count: float) -> int:
        """The most under which `count` squared gaps stay inside the room."""
        return max(min(self.bits, int(np.log2((self.room - 1) / count) / 2)), NARROW_BITS)


class Placed(NamedTuple):
    dissimilarity: dissimilarities.AnyDissimilarity
    unit: float  # the integer distance for a float distance of 1


def map_onto(
    form: Projected, origin: np.ndarray, steps: float, setting: Setting, bits: int
) -> LinearMap:
    """Rounded about a usual row, where the rounding of the weights then does least harm."""
    usual = np.median(setting.sample, axis=0).astype(np.float64)
    at_usual = (form.project(usual) - origin) * steps
    return round_map(form.omega * steps, usual, at_usual, setting.scaling, bits)


def grids(
    form: Projected, setting: Setting, bits: int
) -> Iterator[tuple[LinearMap, np.ndarray, float]]:
    """The map, the prototypes and the steps in a length of 1, on grids that span less and less."""
    for low, high in spans(form.project(setting.sample), form.points):
        middle, span = (low + high) / 2, (high - low).max()
        steps = ((1 << bits) - 2) / (span if span > 1e-9 * np.abs(middle).max() else 1)
        linear = map_onto(form, middle, steps, setting, bits)
        prototypes = saturate(np.rint((form.points - middle) * steps), bits).astype(np.int64)
        yield linear, prototypes, steps


def squares(form: Projected, setting: Setting) -> Iterator[Placed]:
    for linear, prototypes, steps in grids(
        form, setting, setting.bits_for_squares(len(form.omega))
    ):
        yield Placed(dissimilarities.Squares(linear, prototypes), steps**2)


def under_one_map(form: forms.Local) -> forms.Mapped:
    """Diagonal local maps, with each column at the largest gain that any gives it."""
    peaks, own = np.abs(form.omegas).max(axis=0), form.omegas[form.owners]
    places = np.divide(form.points, own, out=0.0 * own, where=own != 0)
    return forms.Mapped(form.centre, peaks, places * peaks)


def weighted(form: forms.Local, setting: Setting) -> Iterator[Placed]:
    shared = under_one_map(form)
    relevances = (form.omegas / np.where(shared.omega > 0, shared.omega, 1)) ** 2
    total = max(relevances.sum(axis=1).max(), 1)
    bits = setting.bits_for_squares(63 * total + form.inputs)
    top = min(255, (setting.room / 4**bits - form.inputs / 2) / total)
    rounded = np.rint(relevances * top).astype(np.int64)
    for linear, prototypes, steps in grids(shared, setting, bits):
        yield Placed(
            dissimilarities.Weighted(linear, prototypes, rounded, form.owners), top * steps**2
        )


def elementwise(form: forms.Elementwise, setting: Setting) -> Iterator[Placed]:
    if form.power == 2:
        yield from squares(form, setting)
    elif form.power == 1:
        for linear, prototypes, steps in grids(form, setting, setting.bits):
            yield Placed(dissimilarities.Absolute(linear, prototypes), steps)
    else:
        yield from powers(form, setting)


def powers(form: forms.Elementwise, setting: Setting) -> Iterator[Placed]:
    """High powers outrun 32 bits, so the table is level from where a prototype has surely lost."""
    bits, ceiling = min(setting.bits, WIDEST_POWERS), (setting.room - 1) // len(form.omega)
    if form.power < 2 and bits == NARROW_BITS:
        ceiling = min(ceiling, 65535)
    nearest = form.distances(setting.sample[:1024]).min(axis=1)
    lost = np.quantile(nearest, [1 - RARE, 1 - BULK]) * [64, 4]
    for linear, prototypes, steps in grids(form, setting, bits):
        exact = (np.arange(1 << bits) / steps) ** form.power
        for top in np.unique(np.clip(lost, exact[8], exact[-1]))[::-1]:
            table = np.rint(np.minimum(exact / top, 1) * ceiling).astype(np.int64)
            yield Placed(dissimilarities.Powers(linear, prototypes, table), ceiling / top)


def tangents(form: forms.Tangent, setting: Setting) -> Iterator[Placed]:
    """What is left is a small difference of large squares, so tangents always have 16 bits."""
    rank = len(form.omega)
    bits = setting.bits_for_squares(rank * 64)
    fraction = int(np.clip(np.log2((setting.room - 1) / rank) // 2 - bits, 0, 8))
    by_entry = 32767 / max(np.abs(form.bases).max(), 1e-3)
    by_sum = SUM_LIMIT / (2 << bits) / max(np.abs(form.bases).sum(axis=2).max(), 1)
    length_bits = int(np.log2(min(by_entry, by_sum)))
    bases = np.rint(form.bases * 2**length_bits).astype(np.int64)
    for linear, prototypes, steps in grids(form, setting, bits):
        dissimilarity = dissimilarities.Tangents(
            linear, prototypes, bases, length_bits - fraction, fraction
        )
        yield Placed(dissimilarity, 4**fraction * steps**2)


def divergence(form: forms.Divergence, setting: Setting) -> Iterator[Placed]:
    """The grid starts at 0 and is as wide as the sums allow, whatever `setting.bits` says."""
    shared = int(np.log2(setting.room / len(form.omega) / 24))  # between z and its logarithm
    bits = int(np.clip(0.6 * shared + 1.5, NARROW_BITS + 1, MAX_BITS))
    fraction = int(np.clip(shared - bits + 1, 0, 11))
    z = form.project(setting.sample)
    most, bulk = np.quantile(z, [1, 1 - BULK], axis=0).max(axis=1) * 1.5
    for reach in (max(most, form.points.max()), max(bulk, float(np.median(form.points)))):
        steps, points = (1 << (bits - 1)) / reach, np.minimum(form.points, reach)
        linear = map_onto(form, np.zeros(len(form.omega)), steps, setting, bits)
        logs = np.maximum(np.log2(np.e * points * steps), LEAST_LOG)
        logs = np.rint(logs * 2**fraction)
        # From the rounded logarithms, so that rounding only moves a prototype.
        masses = np.exp2(logs / 2**fraction + fraction).sum(axis=1) / np.e / np.log(2)
        tables = logs.astype(np.int64), np.ceil(masses).astype(np.int64)
        yield Placed(
            dissimilarities.Divergence(linear, *tables, fraction), steps * 2**fraction / np.log(2)
        )


PLACERS: dict[type, Callable[..., Iterator[Placed]]] = {
    forms.Mapped: squares,
    forms.Local: weighted,
    forms.Elementwise: elementwise,
    forms.Tangent: tangents,
    forms.Divergence: divergence,
}
