"""Runs one C function, or the probe, on a core that Unicorn emulates."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import unicorn
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from unicorn import arm_const, riscv_const

from lvq_edge.files import scratch_folder
from lvq_edge.targets import Core
from lvq_edge.verify.compilers import Arguments, Compiler, build_for_core, command_for
from lvq_edge.verify.probe import Case, Fault, Probe, Run, harness_files, watchdog, write_sources

# Each region ends at unmapped memory, so that a read or write past its end faults.
FLASH, RAM, INPUT, OUTPUT = 0x0800_0000, 0x2000_0000, 0x2400_0000, 0x2800_0000
REGION = 0x200_0000
STACK_TOP, RETURN = RAM + REGION, FLASH + REGION - 16
LINKER_SCRIPT = f"""
SECTIONS {{
  . = {FLASH}; .text : {{ *(.text*) *(.rodata*) *(.srodata*) }}
  . = {RAM}; .data : {{ *(.data*) *(.sdata*) }} .bss : {{ *(.bss*) *(.sbss*) *(COMMON) }}
  /DISCARD/ : {{ *(.ARM.exidx*) *(.ARM.extab*) *(.eh_frame*) *(.init_array*) *(.fini_array*) }}
}}"""
# The stack pointer, the return address, then the arguments; the first of those takes the result.
ARM_REGISTERS = "SP", "LR", "R0", "R1", "R2", "R3"
RISCV_REGISTERS = "SP", "RA", "A0", "A1", "A2", "A3"


class Image(NamedTuple):
    """One function, all that it pulls in, and nothing else."""

    elf: ELFFile
    contents: dict[int, bytes]  # by address
    static_ram: int

    @property
    def flash(self) -> int:
        return sum(map(len, self.contents.values()))


def link_alone(core: Core, compiler: Compiler, arguments: Arguments, entry: str) -> Image:
    with scratch_folder() as folder:
        script, image = Path(folder, "link.ld"), Path(folder, "image.elf")
        script.write_text(LINKER_SCRIPT)
        build_for_core(core, compiler, [*arguments, "-T", script, f"-Wl,-e,{entry}"], image)
        elf = ELFFile(io.BytesIO(image.read_bytes()))
    sections = [s for s in elf.iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC]
    return Image(
        elf,
        {s["sh_addr"]: s.data() for s in sections if s["sh_size"] and s["sh_type"] != "SHT_NOBITS"},
        sum(s["sh_size"] for s in sections if s["sh_addr"] >= RAM),
    )


class Emulator:
    def __init__(self, core: Core, image: Image) -> None:
        self._power_on(core)
        self._entry = image.elf["e_entry"]
        for address, content in image.contents.items():
            self.cpu.mem_write(address, content)

    def _power_on(self, core: Core) -> None:
        name = f"UC_CPU_{core.emulated_as}"
        if hasattr(arm_const, name):
            # UC_MODE_MCLASS would make every core an M33, which allows what faults on an M0.
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self.cpu.ctl_set_cpu_model(getattr(arm_const, name))
            self._registers = [getattr(arm_const, f"UC_ARM_REG_{r}") for r in ARM_REGISTERS]
            self._counter = arm_const.UC_ARM_REG_PC
        else:
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self.cpu.ctl_set_cpu_model(getattr(riscv_const, name))
            self._registers = [getattr(riscv_const, f"UC_RISCV_REG_{r}") for r in RISCV_REGISTERS]
            self._counter = riscv_const.UC_RISCV_REG_PC
        self.cpu.mem_map(FLASH, REGION, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self.cpu.mem_map(INPUT, REGION, unicorn.UC_PROT_READ)
        for start in (RAM, OUTPUT):
            self.cpu.mem_map(start, REGION, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)

    def place_input(self, content: bytes) -> int:
        """The address of a copy of `content` that ends where memory ends."""
        address = INPUT + REGION - len(content)
        self.cpu.mem_write(address, content)
        return address

    def call(self, *arguments: int, work: int = 0) -> int:
        """The function's int32 result. `work`, in multiply-adds, extends the time limit."""
        thumb = self._entry & 1
        for register, value in zip(
            self._registers, (STACK_TOP, RETURN | thumb, *arguments), strict=False
        ):
            self.cpu.reg_write(register, value)
        # Unicorn's own time limit keeps a second core busy with waiting.
        with watchdog(self.cpu.emu_stop, work):
            try:
                self.cpu.emu_start(self._entry, RETURN)
            except unicorn.UcError as error:
                raise Fault(f"faulted: {error}") from error
            if self.cpu.reg_read(self._counter) != RETURN:
                raise Fault("halted the core")
        result = self.cpu.reg_read(self._registers[2])
        return result - (result >> 31 << 32)


@dataclass(frozen=True)
class Emulated:
    core: Core
    compiler: Compiler
    flags: Sequence[str] = ()
    room = REGION

    @property
    def title(self) -> str:
        return f"{self.core.title} ({' '.join([str(self.compiler), *self.flags])})"

    @property
    def command(self) -> list[str]:
        return [*command_for(self.core, self.compiler), *self.flags]

    @contextmanager
    def start(self, probe: Probe) -> Iterator[Run]:
        with scratch_folder() as folder:
            sources = write_sources(Path(folder), probe.files() | harness_files("lvq_collect.c"))
            arguments: Arguments = [*self.flags, *sources]
            image = link_alone(self.core, self.compiler, arguments, "lvq_probe_collect")
        yield partial(map, partial(ask, Emulator(self.core, image)))


def ask(emulator: Emulator, case: Case) -> np.ndarray:
    inputs = emulator.place_input(case.inputs.tobytes())
    emulator.call(case.place, inputs, len(case.inputs), OUTPUT, work=case.work)
    return np.frombuffer(emulator.cpu.mem_read(OUTPUT, 4 * case.expected.size), np.int32)
