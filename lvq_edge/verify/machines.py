"""Chooses the machines that run the probe: for a target, or for the user's own compiler."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lvq_edge import targets
from lvq_edge.errors import LvqError, require
from lvq_edge.verify.compilers import CLANG, GCC, UserCompiler, best_compiler, require_program
from lvq_edge.verify.emulator import Emulated
from lvq_edge.verify.firmware import QEMU, Qemu
from lvq_edge.verify.host import Host
from lvq_edge.verify.probe import Machine

HOST_SYSTEMS = {"__unix__", "__APPLE__", "_WIN32"}
M_PROFILE = {"77", "'M'"}
CORE_OF_ARCHITECTURE = {
    "__ARM_ARCH_6M__": targets.M0PLUS,
    "__ARM_ARCH_7M__": targets.M3,
    "__ARM_ARCH_7EM__": targets.M4,
    "__ARM_ARCH_8M_BASE__": targets.M33,
    "__ARM_ARCH_8M_MAIN__": targets.M33,
    "__ARM_ARCH_8_1M_MAIN__": targets.M55,
}


def machines_for(target: str, qemu: bool) -> list[Machine]:
    """Refuses at once where a program that they need is missing."""
    require(target in targets.CORES_OF_TARGET, f"unknown target {target!r}")
    chosen: list[Machine] = [
        (Emulated if core.emulated_as else Qemu)(core, best_compiler(core))
        for core in targets.CORES_OF_TARGET[target]
    ]
    if qemu:
        require_program(GCC, "build the images for --qemu")
        boards = [Qemu(c, by) for c in targets.BOARD_CORES for by in (GCC, CLANG)]
        chosen += [board for board in boards if board not in chosen]
    if any(isinstance(machine, Qemu) for machine in chosen):
        require_program(QEMU, "run --qemu" if qemu else f"run code for {target}")
    return chosen


def user_machines(
    compiler: UserCompiler, target_cores: Sequence[targets.Core]
) -> list[Host | Emulated | Qemu]:
    """An Arm cross compiler whose flags name no core builds for each core of the target."""
    is_cross = "__arm__" in compiler.macros and not HOST_SYSTEMS & compiler.macros.keys()
    names_core = any(flag.startswith(("-mcpu", "-march")) for flag in compiler.flags)
    has_core = names_core or compiler.macros.get("__ARM_ARCH_PROFILE") in M_PROFILE
    if has_core or not is_cross or not target_cores[0].gcc_flags:
        return [_user_machine(compiler)]
    # Clang knows no -mfpu=auto, which is the default of both compilers.
    defaults = (core.gcc_flags.replace("-mfpu=auto", "").split() for core in target_cores)
    return [_user_machine(replace(compiler, flags=(*own, *compiler.flags))) for own in defaults]


def _user_machine(compiler: UserCompiler) -> Host | Emulated | Qemu:
    """Where its code can run, which the macros that it predefines show."""
    macros = compiler.macros
    if macros.get("__ARM_ARCH_PROFILE") in M_PROFILE:
        require("__ARMEB__" not in macros, f"cannot run the big-endian code of {compiler}")
        core = _cortex(compiler)
        if core.emulated_as:
            return Emulated(core, compiler)
        require_program(QEMU, f"run the code of {compiler}")
        return Qemu(core, compiler)
    if macros.get("__riscv_xlen") == "32":
        return Emulated(targets.RV32, compiler)
    if HOST_SYSTEMS & macros.keys():
        return Host(compiler=compiler)
    if "__arm__" in macros:
        raise LvqError(
            f"{compiler} does not build for a Cortex-M; name the core in --cflags, as in "
            "--cflags='-mcpu=cortex-m4 -mthumb -Os'"
        )
    raise LvqError(
        f"cannot run the code of {compiler}: only Cortex-M, RV32 and this computer are supported; "
        "call model_self_test on the device instead"
    )


def _cortex(compiler: UserCompiler) -> targets.Core:
    """The emulated core that has every instruction that the compiler may use."""
    macros = compiler.macros
    # GCC has no macro for Armv8.1-M, and none that tells the M7's FPU from the M4's.
    flags = " ".join(compiler.flags)
    if "__ARM_FEATURE_MVE" in macros or re.search(r"cortex.m(5[25]|85)|armv8\.1-m", flags):
        return targets.M55
    core = next((core for name, core in CORE_OF_ARCHITECTURE.items() if name in macros), None)
    if core is None:
        raise LvqError(f"cannot run the code of {compiler}: no emulator here has its core")
    return (
        targets.M7 if core is targets.M4 and re.search(r"cortex.m7|fpv5|\+fp\.dp", flags) else core
    )
