"""All that is known about each core: its kernels, its compiler flags and how it is emulated.

A new core is an entry of CORES and a column of cost/table.csv, which benchmarks/cost_tables.py
measures. The command line reads this file before it has set up NumPy.
"""

from typing import NamedTuple

from lvq_edge.errors import require


class Core(NamedTuple):
    title: str
    gcc_flags: str  # empty where Clang is the only compiler
    clang_flags: str  # as `zig cc` spells them
    emulated_as: str | None  # Unicorn's name; None where it lacks the instruction set
    timing: str | None = None  # whose instruction timings count the cycles; None if none can
    board: str | None = None  # QEMU's machine
    kernels: tuple[str, ...] = ()  # the first whose instruction set the compiler reports is built
    layout: str = "compact"  # the layout of the prototypes that saves it the most cycles


def _arm(cpu: str, fpu: str | None = None, features: str = "") -> tuple[str, str, str]:
    """The title, and the flags of both compilers."""
    floats = f"hard -mfpu={fpu}" if fpu else "soft"
    abi = "eabihf" if fpu else "eabi"
    return (
        f"Cortex-{cpu.replace('plus', '+').upper()}",
        f"-mthumb -mcpu=cortex-{cpu} -mfloat-abi={floats}",
        f"-target thumb-freestanding-{abi} -mcpu=cortex_{cpu}{features}",
    )


THUMB, DSP, HELIUM = ("thumb",), ("dsp", "thumb"), ("helium", "dsp", "thumb")
CORES = {
    "cortex-m0plus": Core(*_arm("m0plus"), "ARM_CORTEX_M0", "m0plus", None, THUMB, "thumb"),
    "cortex-m3": Core(*_arm("m3"), "ARM_CORTEX_M3", "m4", None, THUMB, "thumb"),
    "cortex-m4": Core(
        *_arm("m4", "fpv4-sp-d16", "+vfp4d16sp"), "ARM_CORTEX_M4", "m4", "mps2-an386", DSP, "dsp"
    ),
    "cortex-m7": Core(
        *_arm("m7", "fpv5-d16", "+fp_armv8d16"), "ARM_CORTEX_M7", "m4", None, DSP, "dsp"
    ),
    "cortex-m33": Core(
        *_arm("m33", "fpv5-sp-d16", "+dsp+fp_armv8d16sp"), "ARM_CORTEX_M33", "m4", None, DSP, "dsp"
    ),
    "cortex-m55": Core(*_arm("m55", "auto", "+mve_fp"), None, None, "mps3-an547", HELIUM),
    "riscv32": Core(
        "RV32IMC", "", "-target riscv32-freestanding-none -mcpu=generic_rv32+m+c", "RISCV32_ANY"
    ),
}
# QEMU has no board with an M0+, so an M0 runs the same instructions there.
M0 = Core(*_arm("m0"), "ARM_CORTEX_M0", board="microbit")


class Target(NamedTuple):
    """What `--target` names: one core, or several."""

    cores: tuple[Core, ...]  # those that `verify` builds for
    kernels: tuple[str, ...]
    layout: str


_COMMON = "cortex-m0plus", "cortex-m4"
_COMMON_CORES = tuple(CORES[name] for name in _COMMON)
TARGET_TABLE = {
    "cortex-m": Target(_COMMON_CORES, HELIUM, "thumb"),
    **{name: Target((core,), core.kernels, core.layout) for name, core in CORES.items()},
    "generic": Target(_COMMON_CORES, (), "compact"),
}
TARGETS = tuple(TARGET_TABLE)
QUICK_LAYOUTS = {name: target.layout for name, target in TARGET_TABLE.items()}


def members(target: str) -> list[str]:
    """The estimate for a family is the worst of those for these targets."""
    return list(_COMMON) if target == "cortex-m" else [target]


def bounded_figures(target: str) -> tuple[str, ...]:
    """The figures of a Footprint that are tested as upper bounds; the others are estimates.

    Cycles never are, since a taken branch may cost a real core one more than is counted. The stack
    is measured only on a core that can be emulated, and `generic` names no core or compiler.
    """
    if target == "generic":
        return ()
    is_emulated = all(core.emulated_as for core in TARGET_TABLE[target].cores)
    return ("flash", "ram") if is_emulated else ("flash",)


def check_target(target: str) -> None:
    require(target in TARGETS, f"unknown target {target!r}; choose from {', '.join(TARGETS)}")


M0PLUS, M3, M4, M7, M33, M55 = (CORES[f"cortex-m{n}"] for n in ("0plus", 3, 4, 7, 33, 55))
RV32 = CORES["riscv32"]
BOARD_CORES = (M0, *(core for core in CORES.values() if core.board))
CORES_OF_TARGET = {name: target.cores for name, target in TARGET_TABLE.items()}
