"""Run the probe on an emulated core, with the last row at the very end of memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lvq_edge.files import scratch_folder
from lvq_edge.verify.compilers import Arguments, Compiler, command_for
from lvq_edge.verify.cores import Core
from lvq_edge.verify.emulator import OUTPUT, REGION, Emulator, link_alone
from lvq_edge.verify.probe import Case, Probe, Run, harness_files, write_sources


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
