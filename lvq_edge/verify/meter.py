"""Flash, RAM and cycles of one call, on an emulated Cortex-M.

The call is linked alone, so flash counts all that it pulls in and nothing else. Instruction
counts are exact. Cycles follow the instruction timings in Arm's technical reference manuals at
zero wait states; a real board differs.
"""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import capstone
import numpy as np
import unicorn

from lvq_edge.files import scratch_folder
from lvq_edge.targets import Core
from lvq_edge.verify.compilers import GCC, Arguments, Compiler
from lvq_edge.verify.emulator import FLASH, RETURN, STACK_TOP, Emulator, Image, link_alone

STACK_WATCHED, PAINT = 0x4_0000, b"\xa5"  # The stack is painted to find its high-water mark.
TAKEN_BRANCH = {"m0plus": 1, "m4": 2}  # extra cycles
GLUE = """\
#ifdef __cplusplus
extern "C"
#endif
int32_t lvq_measured(const int16_t x[]) {{ return {call}; }}
"""


class MeterReading(NamedTuple):
    """Answers and costs of each row, and the footprint in bytes; RAM includes the stack."""

    answers: np.ndarray
    instructions: np.ndarray
    cycles: np.ndarray
    flash: int
    ram: int


def link(header: Path, core: Core, compiler: Compiler, flags: Arguments, call: str) -> Image:
    with scratch_folder() as folder:
        glue = Path(folder, "glue.c")
        glue.write_text(GLUE.format(call=call))
        return link_alone(core, compiler, [*flags, "-include", header, glue], "lvq_measured")


def run_metered(
    header: Path,
    x: np.ndarray,
    core: Core,
    compiler: Compiler = GCC,
    flags: Arguments = (),
    call: str = "model_predict(x)",
    offsets: Sequence[int] = (2, 0),
) -> MeterReading:
    """Evaluate the C expression `call` for each int16 row of `x`. `flags` follow -O2.

    The rows take turns at these `offsets` from a multiple of 4. An offset of 2 is the worst case.
    """
    image = link(header, core, compiler, flags, call)
    emulator = Emulator(core, image)
    emulator.cpu.mem_write(STACK_TOP - STACK_WATCHED, PAINT * STACK_WATCHED)
    counter = _CycleCounter(emulator.cpu, str(core.timing))
    results = []
    for row, offset in zip(x, cycle(offsets)):
        padding = bytes((row.nbytes + offset) % 4)
        results.append(
            (emulator.call(emulator.place_input(row.tobytes() + padding)), *counter.lap())
        )
    stack = bytes(emulator.cpu.mem_read(STACK_TOP - STACK_WATCHED, STACK_WATCHED)).lstrip(PAINT)
    answers, instructions, cycles = np.array(results).T
    return MeterReading(answers, instructions, cycles, image.flash, image.static_ram + len(stack))


class _CycleCounter:
    """Adds up the cost of the basic blocks that a core executes."""

    def __init__(self, cpu: unicorn.Uc, timing: str) -> None:
        self._timing = timing
        self._costs: dict[tuple[int, int], tuple[int, int]] = {}
        self._instructions = self._cycles = self._next = 0
        cpu.hook_add(unicorn.UC_HOOK_BLOCK, self._count, begin=FLASH, end=RETURN - 1)

    def _count(self, cpu: unicorn.Uc, address: int, size: int, _data: object) -> None:
        if (address, size) not in self._costs:
            self._costs[address, size] = block_cost(
                bytes(cpu.mem_read(address, size)), self._timing
            )
        instructions, cycles = self._costs[address, size]
        # The branch into a call's first block stands for the one that returns from its last.
        self._cycles += cycles + (address != self._next) * TAKEN_BRANCH[self._timing]
        self._instructions += instructions
        self._next = address + size

    def lap(self) -> tuple[int, int]:
        """Instructions and cycles since the last lap."""
        counts = self._instructions, self._cycles
        self._instructions = self._cycles = self._next = 0
        return counts


def block_cost(code: bytes, timing: str) -> tuple[int, int]:
    """Instructions and cycles of one basic block, less the cost of a taken branch."""
    decoder = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    count = cycles = 0
    after_load = False
    for _, _, name, operands in decoder.disasm_lite(code, 0):
        single = name.startswith(("ldr", "str", "vldr", "vstr")) and name[3:4] != "d"
        if name.startswith(("ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop")):
            registers = operands[operands.index("{") + 1 :].split(",")
            cost = 1 + sum(2 if r.strip().startswith("d") else 1 for r in registers)
        elif name.startswith(("ldrd", "strd")):
            cost = 3
        elif single:
            cost = 1 if timing == "m4" and (after_load or name.startswith("str")) else 2
        elif name.startswith(("vdiv", "vsqrt")):
            cost = 14
        elif name.startswith(("sdiv", "udiv")):
            cost = 7
        elif name.startswith(("vmla", "vmls", "vfm", "vfnm", "vnml")):
            cost = 3
        else:
            cost = 2 if name == "bl" and timing == "m0plus" else 1
        after_load = single and "ldr" in name
        count, cycles = count + 1, cycles + cost
    return count, cycles
