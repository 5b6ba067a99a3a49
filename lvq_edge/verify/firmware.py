"""A complete bare-metal image around the header: for QEMU, or in a folder for a real board."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lvq_edge.files import scratch_folder, write_folder
from lvq_edge.targets import M0, Core
from lvq_edge.verify.check import Vectors
from lvq_edge.verify.compilers import (
    Arguments,
    Compiler,
    build_for_core,
    command_for,
    require_program,
)
from lvq_edge.verify.probe import (
    Case,
    Fault,
    Probe,
    Run,
    harness_files,
    render,
    time_limit,
    timed_out,
    write_sources,
)

QEMU = "qemu-system-arm"
BOARD_ROOM = 16 << 10  # bytes of vectors, which leaves room in a part with 32 KiB of flash
QEMU_ROOM = 256 << 10
QEMU_FLASH, QEMU_RAM = 512 << 10, 512 << 10  # fits every machine of QEMU that is used


def portable_files(probe: Probe, cases: Sequence[Case]) -> dict[str, bytes]:
    """All of the image but the start-up code and lvq_board.h's functions."""
    timed = next(case for case in cases if case.check.name == f"model_{probe.hot_path.name}")
    width = probe.hot_path.width
    vectors = render("lvq_vectors.c.j2", cases=cases, timed=timed, timed_width=width, words=words)
    fixed = harness_files("lvq_main.c", "lvq_board.h", "lvq_vectors.h")
    return probe.files() | fixed | {"lvq_vectors.c": vectors.encode()}


def image_files(probe: Probe, cases: Sequence[Case]) -> dict[str, bytes]:
    return portable_files(probe, cases) | harness_files("lvq_startup.c", "lvq_board.c", "link.ld")


def write_harness(directory: Path, probe: Probe, rows: Vectors, core: Core) -> None:
    files = image_files(probe, probe.cases(rows, BOARD_ROOM))
    files["Makefile"] = render("Makefile.j2", core=core if core.gcc_flags else M0).encode()
    write_folder(directory, files, editable=("Makefile", "link.ld", "lvq_board.c", "lvq_startup.c"))


def words(values: np.ndarray) -> list[str]:
    """C literals for the bits of each value, which keeps NaNs and signed zeros as they are."""
    bits = np.ascontiguousarray(values).view(f"u{values.itemsize}")
    return [f"0x{value:X}U" for value in bits.ravel().tolist()]


@dataclass(frozen=True)
class Qemu:
    core: Core
    compiler: Compiler
    flags: Sequence[str] = ()
    room = QEMU_ROOM

    @property
    def title(self) -> str:
        return f"{self.core.title} under QEMU ({' '.join([str(self.compiler), *self.flags])})"

    @property
    def command(self) -> list[str]:
        return [*command_for(self.core, self.compiler), *self.flags]

    @contextmanager
    def start(self, probe: Probe) -> Iterator[Run]:
        require_program(QEMU, f"run the {self.core.title} image")
        yield partial(self._run, probe)

    def _run(self, probe: Probe, cases: Sequence[Case]) -> Iterator[np.ndarray]:
        with scratch_folder() as name:
            folder = Path(name)
            sources = write_sources(folder, image_files(probe, cases))
            script = folder / "link.ld"
            script.write_text(with_sizes(script.read_text(), QEMU_FLASH, QEMU_RAM))
            arguments: Arguments = [
                *self.flags,
                "-DLVQ_ECHO",
                "-T",
                script,
                "-Wl,-e,lvq_reset",
                *sources,
            ]
            build_for_core(self.core, self.compiler, arguments, folder / "image.elf")
            return echoed_outputs(qemu_command(self.core, folder / "image.elf"), cases)


def with_sizes(script: str, flash: int, ram: int) -> str:
    sizes = iter([flash, ram])
    return re.sub(r"LENGTH = \w+", lambda _: f"LENGTH = {next(sizes)}", script)


def qemu_command(core: Core, image: Path) -> list[str]:
    command = [QEMU, "-M", str(core.board), "-kernel", str(image), "-nodefaults", "-nic", "none"]
    command += ["-display", "none", "-semihosting"]
    if core.board == "microbit":
        command += ["-global", f"nrf51-soc.flash-size={QEMU_FLASH}"]
        command += ["-global", f"nrf51-soc.sram-size={QEMU_RAM}"]
    return command


def echoed_outputs(command: Sequence[str], cases: Sequence[Case]) -> Iterator[np.ndarray]:
    """Run a simulator on an image that was built with LVQ_ECHO, and split what it prints."""
    work = sum(case.work for case in cases)
    seconds = time_limit(work)
    with tempfile.TemporaryFile() as log:
        try:
            subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=seconds
            )
            fault = None
        except subprocess.TimeoutExpired:
            fault = timed_out(work)
        log.seek(0)
        printed = log.read().decode(errors="replace").strip()
    values = np.array(re.findall(r"put (-?\d+)", printed), np.int32)
    last_line = printed.rpartition("\n")[2]
    return split_outputs(values, cases, fault or Fault(f"stopped after: {last_line}"))


def split_outputs(
    values: np.ndarray, cases: Sequence[Case], if_short: Fault
) -> Iterator[np.ndarray]:
    for case in cases:
        outputs, values = np.split(values, [case.expected.size])
        if len(outputs) < case.expected.size:
            raise if_short
        yield outputs
