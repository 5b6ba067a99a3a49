"""Tuned kernels for Euclidean models, written in assembly for each model's shape."""

from functools import lru_cache

from lvq_edge.export.cost import Footprint
from lvq_edge.export.kernels.base import Kernel, Routine
from lvq_edge.export.kernels.dsp import Dsp, Helium, WideDsp
from lvq_edge.export.kernels.shape import Shape
from lvq_edge.export.kernels.thumb import Looped, Thumb
from lvq_edge.targets import TARGET_TABLE

# For each instruction set, the first that serves a shape writes its kernel.
WRITERS: dict[str, list[type[Kernel]]] = {
    "helium": [Helium],
    "dsp": [Dsp, WideDsp],
    "thumb": [Thumb, Looped],
}


def routines(shape: Shape) -> dict[str, Routine]:
    """For `StageCode.kernels`: the routine in each instruction set that has one."""
    return {name: writer(shape, "m4").routine() for name, writer in _writers(shape).items()}


def routine_cost(shape: Shape, target: str) -> Footprint | None:
    """Of the routine alone on one core, without its tables and its call; None if there is none."""
    return _cost(shape._replace(shift=1), target)


@lru_cache(maxsize=1 << 14)
def _cost(shape: Shape, target: str) -> Footprint | None:
    writers = _writers(shape)
    for name in TARGET_TABLE[target].kernels:
        if name in writers:
            timing = TARGET_TABLE[target].cores[0].timing or "m4"  # the M55 is counted as an M4
            return writers[name](shape, timing).routine().cost
    return None


def _writers(shape: Shape) -> dict[str, type[Kernel]]:
    able = {name: [one for one in WRITERS[name] if one.serves(shape)] for name in WRITERS}
    return {name: writers[0] for name, writers in able.items() if writers}
