"""Local maps on the integer grid: each has its own origin, and all have one step size."""

from collections.abc import Iterator

import numpy as np

from lvq_edge.fixed.arithmetic import FAR, saturate
from lvq_edge.fixed.forms.local import Local
from lvq_edge.fixed.forms.summed import Summed
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.quantize.euclidean import BULK, RARE
from lvq_edge.quantize.linear import round_map, scaling_for
from lvq_edge.quantize.summed import summed_grids
from lvq_edge.saved.columns import Columns
from lvq_edge.training import forms


def local_grids(
    form: forms.Local, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Local | Summed]]:
    if form.omegas.ndim == 2:
        yield from summed_grids(form, sample, columns, bits)
        return
    bits = min(bits, int(np.log2((FAR - 1) / form.points.shape[1]) / 2))
    for middles, reach in boxes(form, sample):
        steps = ((1 << (bits - 1)) - 1) / max(reach, 1e-3)
        gains = form.omegas.reshape(-1, form.inputs) * steps
        scaling = scaling_for(gains, columns, bits)
        linear = round_map(gains, form.centre, -middles.ravel() * steps, scaling, bits)
        prototypes = saturate(np.rint((form.points - middles[form.owners]) * steps), bits)
        yield scaling, Local(linear, prototypes.astype(np.int64), form.counts)


def boxes(form: forms.Local, sample: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """The middle of each map's grid, and how far all reach from it: less and less.

    A row off a grid counts as on its edge. It must still lose there, so the edge keeps farther
    from the prototypes than rows are from their winners.
    """
    radii = np.sqrt(form.distances(sample).min(axis=1))
    rare, bulk, usual = np.quantile(radii, [1 - RARE, 1 - BULK, 0.5])
    owned = form.split(form.points)
    middles = np.array([(own.min(axis=0) + own.max(axis=0)) / 2 for own in owned])
    extent = np.abs(form.points - middles[form.owners]).max()
    yield middles, extent + 1.5 * rare
    yield middles, extent + 1.5 * bulk
    # With heavy tails, a few far prototypes give way too.
    middles, reach = np.array([np.median(own, axis=0) for own in owned]), (extent + bulk) / 2
    for _ in range(4):
        if reach > 4 * usual:
            yield middles, reach
        reach /= 3
