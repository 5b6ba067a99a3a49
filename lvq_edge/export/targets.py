"""The cores that a header can be made for, and the tuned kernels that it then holds."""

from typing import TYPE_CHECKING, NamedTuple

from lvq_edge.errors import require

if TYPE_CHECKING:  # the command line reads this file before it has set up NumPy
    from lvq_edge.fixed.forms.euclidean import Layout

# In order of preference: the first whose instruction set the compiler reports is built.
KERNELS = {
    "cortex-m": ("helium", "dsp", "thumb"),
    "cortex-m0plus": ("thumb",),
    "cortex-m3": ("thumb",),
    "cortex-m4": ("dsp", "thumb"),
    "cortex-m7": ("dsp", "thumb"),
    "cortex-m33": ("dsp", "thumb"),
    "cortex-m55": ("helium", "dsp", "thumb"),
    "riscv32": (),
    "generic": (),
}
TARGETS = tuple(KERNELS)
# The layout that saves each target the most cycles.
QUICK_LAYOUTS: dict[str, "Layout"] = {
    "cortex-m": "thumb",
    "cortex-m0plus": "thumb",
    "cortex-m3": "thumb",
    "cortex-m4": "dsp",
    "cortex-m7": "dsp",
    "cortex-m33": "dsp",
    "cortex-m55": "compact",
    "riscv32": "compact",
    "generic": "compact",
}


class Processor(NamedTuple):
    """What an estimate assumes: the kernels of `target`, and the timings of "m0plus" or "m4"."""

    target: str
    timing: str


def members(target: str) -> list[str]:
    """The estimate for a family is the worst of those for these cores."""
    return ["cortex-m0plus", "cortex-m4"] if target == "cortex-m" else [target]


def bounded_figures(target: str) -> tuple[str, ...]:
    """The figures of a Footprint that are tested as upper bounds; the others are estimates.

    Cycles never are, since a taken branch may cost a real core one more than is counted. The
    emulator cannot run the M55 to measure its stack, and `generic` names no core or compiler.
    """
    return {"generic": (), "cortex-m55": ("flash",)}.get(target, ("flash", "ram"))


def processors(target: str) -> list[Processor]:
    """The estimate for a target is the worst of those for these."""
    if target in ("generic", "riscv32"):
        return [Processor(target, "m0plus"), Processor(target, "m4")]
    return [Processor(t, "m0plus" if t == "cortex-m0plus" else "m4") for t in members(target)]


def check_target(target: str) -> None:
    require(target in KERNELS, f"unknown target {target!r}; choose from {', '.join(TARGETS)}")
