"""Run the probe on this computer."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lvq_edge.errors import LvqError
from lvq_edge.files import scratch_folder
from lvq_edge.verify import host_worker
from lvq_edge.verify.compilers import CLANG, ZIG_CC, UserCompiler, build_for_host
from lvq_edge.verify.probe import Case, Fault, Probe, Run, harness_files, watchdog, write_sources


@dataclass(frozen=True)
class Host:
    flags: Sequence[str] = ()
    compiler: UserCompiler | None = None  # by default the Clang of `ziglang`
    room = None

    @property
    def title(self) -> str:
        return f"the host ({' '.join([str(self.compiler or CLANG), *self.flags])})"

    @property
    def command(self) -> list[str]:
        own = [*self.compiler.program, *self.compiler.flags] if self.compiler else ZIG_CC
        return [*own, *self.flags]

    def build(self, probe: Probe, folder: Path) -> list[str]:
        """The command that starts the worker."""
        start = "lvq_serve.c" if self.compiler else "lvq_windows.c"
        sources = write_sources(folder, probe.files() | harness_files("lvq_collect.c", start))
        # Windows needs these suffixes, and other systems ignore them.
        if self.compiler:
            self.compiler.build([*self.flags, *sources], folder / "probe.exe", for_core=False)
            return [str(folder / "probe.exe")]
        build_for_host([*self.flags, *sources], folder / "probe.dll")
        # -P keeps this folder's modules from hiding the standard library's.
        return [sys.executable, "-P", host_worker.__file__, str(folder / "probe.dll")]

    @contextmanager
    def start(self, probe: Probe) -> Iterator[Run]:
        with scratch_folder() as folder:
            command = self.build(probe, Path(folder))
            try:
                worker = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"UBSAN_OPTIONS": "halt_on_error=1"},
                )
            except OSError as error:
                raise LvqError(
                    f"cannot run the build for {self.title}: {error.strerror}"
                ) from error
            try:
                yield partial(map, partial(ask, worker))
            finally:
                worker.kill()
                worker.communicate()


def ask(worker: subprocess.Popen[bytes], case: Case) -> np.ndarray:
    assert worker.stdin and worker.stdout
    size = 4 * case.expected.size
    request = host_worker.REQUEST.pack(case.place, len(case.inputs), case.inputs.nbytes, size)
    with watchdog(worker.kill, case.work):
        with suppress(OSError):  # a broken pipe, which Windows reports as EINVAL
            worker.stdin.write(request + case.inputs.tobytes())
            worker.stdin.flush()
        answer = worker.stdout.read(size)
        if len(answer) < size:
            status = worker.wait()
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise Fault(f"crashed: {cause}")
    return np.frombuffer(answer, np.int32)
