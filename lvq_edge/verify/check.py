"""The whole check of one header: every row on the host, a sample on cores, and the footprint."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from lvq_edge.errors import require
from lvq_edge.export.budget import Limits
from lvq_edge.export.footprint import estimate
from lvq_edge.files import scratch_folder
from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.preprocessing import Preprocessed
from lvq_edge.verify import compilers, cores, meter
from lvq_edge.verify.edges import edge_rows
from lvq_edge.verify.emulated import Emulated
from lvq_edge.verify.firmware import QEMU, Qemu
from lvq_edge.verify.header import Header
from lvq_edge.verify.host import Host
from lvq_edge.verify.probe import Machine, Mismatch, Probe, compare, write_sources
from lvq_edge.verify.stage import Vectors, evenly, nearest_int32
from lvq_edge.verify.streaming import METERED_PUSH, pushed

SAMPLE_ROWS, SAMPLE_BYTES = 200, 32 << 20
METERED_ROWS, METERED_WORK = 48, 200_000  # the meter is slow: it sees every branch
HOST_ROWS, HOST_WORK = 4096, 50_000_000  # in one block


class Agreement(NamedTuple):
    """Counts are those of the stage that was given the fewest rows."""

    title: str
    data_rows: int
    edge_rows: int
    values: int


class Footprint(NamedTuple):
    """Of the probe's hot path. Cycles are the most that any of `rows` rows took."""

    core: cores.Core
    compiler: compilers.Compiler
    flash: int
    ram: int | None = None
    cycles: int | None = None
    rows: int = 0


def machines_for(target: str, qemu: bool) -> list[Machine]:
    """Refuses at once where a program that they need is missing."""
    require(target in cores.CORES_OF_TARGET, f"unknown target {target!r}")
    chosen: list[Machine] = [
        (Emulated if core.emulated_as else Qemu)(core, compilers.best_compiler(core))
        for core in cores.CORES_OF_TARGET[target]
    ]
    if qemu:
        compilers.require_program(compilers.GCC, "build the images for --qemu")
        boards = [Qemu(c, by) for c in cores.BOARD_CORES for by in (compilers.GCC, compilers.CLANG)]
        chosen += [board for board in boards if board not in chosen]
    if any(isinstance(machine, Qemu) for machine in chosen):
        compilers.require_program(QEMU, "run --qemu" if qemu else f"run code for {target}")
    return chosen


def check_on_host(
    model: FixedModel, probe: Probe, batches: Iterable[Preprocessed], host: Host | None = None
) -> tuple[Agreement, Vectors]:
    """Compare every row or window. Also gives a sample of them, followed by the edge rows."""
    host, edges, rng = host or Host(), edge_rows(model), np.random.default_rng(0)
    sample, lots, seen = edges.pick(slice(0)), np.empty(0), 0
    block_rows = int(np.clip(HOST_WORK // probe.work_of("samples"), 1, HOST_ROWS))
    sample_rows = int(np.clip(SAMPLE_BYTES // (2 * probe.widths["samples"] or 1), 1, SAMPLE_ROWS))
    # BLAS threads gain nothing on small blocks, and they spin while the worker needs the core.
    with host.start(probe) as run, threadpool_limits(1):
        values = 0
        for prepared in batches:
            if model.windows:  # every sample is quantised, not only one for each window
                every = edges._replace(raw=prepared.raw, whole=nearest_int32(prepared.raw))
                every = every._replace(numbers=np.zeros(len(prepared.raw), int))
                values += compare(host.title, run, probe.cases(every, only=("raw", "whole")))
            for start in range(0, len(prepared.x), block_rows):
                rows = Vectors.of_prepared(
                    model, prepared, slice(start, start + block_rows), seen + 1
                )
                values += compare(host.title, run, probe.cases(rows, only=Vectors._fields))
                seen += len(rows.raw)
                lots = np.concatenate([lots, rng.random(len(rows.raw))])
                drawn = np.sort(np.argsort(lots)[:sample_rows])
                sample, lots = sample.then(rows).pick(drawn), lots[drawn]
        for start in range(0, len(edges.x), block_rows):
            rows = edges.pick(slice(start, start + block_rows))
            values += compare(host.title, run, probe.cases(rows, only=Vectors._fields))
        values += compare(host.title, run, probe.cases(edges, only=[None]))
    return Agreement(host.title, seen, len(edges.raw), values), sample.then(edges)


def check_on(machine: Machine, probe: Probe, rows: Vectors) -> Agreement:
    cases = probe.cases(rows, machine.room)
    with machine.start(probe) as run:
        values = compare(machine.title, run, cases)
    fewest = min((case.numbers for case in cases if case.stage.takes), key=len)
    from_data = int(np.count_nonzero(fewest))
    return Agreement(machine.title, from_data, len(fewest) - from_data, values)


def check_on_all(machines: Sequence[Machine], probe: Probe, rows: Vectors) -> Iterator[Agreement]:
    with ThreadPoolExecutor() as pool:
        yield from pool.map(partial(check_on, probe=probe, rows=rows), machines)


def kernel_of(machine: Machine, header: Header) -> str | None:
    """The tuned kernel that the machine's compiler chooses; None where it takes the portable C."""
    if not header.kernels:
        return None
    with scratch_folder() as folder:
        write_sources(Path(folder), header.files)
        code = Path(folder, list(header.files)[-1])
        source = Path(folder, "lvq_macros.c")
        source.write_text(f'#include "{code.name}"\n')
        macros = compilers.macros_of(machine.command, source, f"cannot preprocess {code.name}")
    return macros.get(f"{header.prefix.upper()}_KERNEL", "").strip('" ') or None


def footprint(
    model: FixedModel,
    probe: Probe,
    rows: Vectors,
    core: cores.Core,
    compiler: compilers.Compiler | None = None,
) -> Footprint:
    compiler, prefix = compiler or compilers.best_compiler(core), probe.header.prefix
    work = probe.work_of("samples" if model.windows else "x")
    chosen = rows.pick(evenly(len(rows.x), int(np.clip(METERED_WORK // work, 2, METERED_ROWS))))
    x, call, expected = chosen.x, f"{prefix}_predict(x)", model.predict(chosen.x)
    if model.windows:
        x = chosen.column("samples").reshape(-1, len(model.frontend.channels))
        call = METERED_PUSH.format(p=prefix)
        expected = pushed(model, model.windows, x)
    with scratch_folder() as folder:
        sources = write_sources(Path(folder), probe.header.files)
        header = Path(folder, f"{prefix}.h")
        if not core.timing:
            return Footprint(
                core, compiler, meter.link(header, core, compiler, sources, call).flash
            )
        measured = meter.measure(header, x, core, compiler, sources, call)
    if not np.array_equal(measured.answers, expected):
        raise Mismatch(
            f"mismatch in model_{probe.hot_path} on {core.title} ({compiler}), linked alone"
        )
    cycles = int(measured.cycles.max())
    return Footprint(core, compiler, measured.flash, measured.ram, cycles, len(x))


def check_budget(model: FixedModel, limits: Limits, measured: Iterable[Footprint]) -> None:
    """Refuse a header that is over a limit on one of the cores of `limits.target`.

    The estimate stands in for what the meter cannot count, and for what it counted with another
    compiler than the one that budgets are defined for.
    """
    estimated = estimate(model, limits.target)
    for one in measured:
        if one.compiler == compilers.CLANG and one.core.gcc_flags:
            limits.check(estimated.flash, estimated.cycles)
        else:
            limits.check(one.flash, estimated.cycles if one.cycles is None else one.cycles)
