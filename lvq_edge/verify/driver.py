"""Runs all checks of one header: every row on the host, a sample on cores, and the footprint."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from lvq_edge import targets
from lvq_edge.data.sampling import Reservoir
from lvq_edge.export.budget import Limits
from lvq_edge.export.footprint import estimate
from lvq_edge.files import scratch_folder
from lvq_edge.fixed.model import FixedModel, Preprocessed
from lvq_edge.verify import compilers, meter
from lvq_edge.verify.check import Vectors, evenly, nearest_int32
from lvq_edge.verify.header import Header
from lvq_edge.verify.host import Host
from lvq_edge.verify.probe import Machine, Mismatch, Probe, compare, write_sources
from lvq_edge.verify.stages import data_rows, edge_rows

SAMPLE_ROWS, SAMPLE_BYTES = 200, 32 << 20
METERED_ROWS, METERED_WORK = 48, 200_000  # the meter is slow: it sees every branch
HOST_ROWS, HOST_WORK = 4096, 50_000_000  # in one block


class Agreement(NamedTuple):
    """Counts are those of the check that was given the fewest rows."""

    title: str
    data_rows: int
    edge_rows: int
    values: int


class MeteredFootprint(NamedTuple):
    """Of the probe's hot path. Cycles are the most that any of `rows` rows took."""

    core: targets.Core
    compiler: compilers.Compiler
    flash: int
    ram: int | None = None
    cycles: int | None = None
    rows: int = 0


def check_on_host(
    model: FixedModel, probe: Probe, batches: Iterable[Preprocessed], host: Host | None = None
) -> tuple[Agreement, Vectors]:
    """Compare every row or window. Also gives a sample of them, followed by the edge rows."""
    host, edges, hot = host or Host(), edge_rows(model), probe.hot_path
    block_rows = int(np.clip(HOST_WORK // probe.work["samples"], 1, HOST_ROWS))
    sample_rows = int(np.clip(SAMPLE_BYTES // (2 * probe.widths[hot.takes]), 1, SAMPLE_ROWS))
    sample, seen, values = Reservoir(1, sample_rows), 0, 0
    # BLAS threads gain nothing on small blocks, and they spin while the worker needs the core.
    with host.start(probe) as run, threadpool_limits(1):
        for prepared in batches:
            if len(prepared.raw) > len(prepared.x):  # A window has many samples to quantise.
                every = edges._replace(raw=prepared.raw, whole=nearest_int32(prepared.raw))
                every = every._replace(numbers=np.zeros(len(prepared.raw), int))
                values += compare(host.title, run, probe.cases(every, only=("raw", "whole")))
            for start in range(0, len(prepared.x), block_rows):
                rows = data_rows(model, _sliced(prepared, start, block_rows), seen + 1)
                values += compare(host.title, run, probe.cases(rows, only=Vectors._fields))
                seen += len(rows.x)
                sample.add(np.zeros(len(rows.x), int), *rows)
        for start in range(0, len(edges.x), block_rows):
            rows = edges.pick(slice(start, start + block_rows))
            values += compare(host.title, run, probe.cases(rows, only=Vectors._fields))
        values += compare(host.title, run, probe.cases(edges, only=[None]))
    kept = Vectors(*sample.arrays()[1:]).then(edges) if seen else edges
    return Agreement(host.title, seen, len(edges.x), values), kept


def _sliced(prepared: Preprocessed, start: int, count: int) -> Preprocessed:
    """Some of the answers, with all of the samples."""
    names = "values", "x", "is_whole", "rows", "starts"
    return prepared._replace(**{n: getattr(prepared, n)[start : start + count] for n in names})


def check_on(machine: Machine, probe: Probe, rows: Vectors) -> Agreement:
    cases = probe.cases(rows, machine.room)
    with machine.start(probe) as run:
        values = compare(machine.title, run, cases)
    fewest = min((case.numbers for case in cases if case.check.takes), key=len)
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
    core: targets.Core,
    compiler: compilers.Compiler | None = None,
) -> MeteredFootprint:
    compiler, prefix = compiler or compilers.best_compiler(core), probe.header.prefix
    hot = probe.hot_path
    count = int(np.clip(METERED_WORK // probe.work[hot.takes], 2, METERED_ROWS))
    x = rows.pick(evenly(len(rows.x), count)).column(hot.takes).reshape(-1, hot.width)
    call = hot.metered.format(p=prefix)
    with scratch_folder() as folder:
        sources = write_sources(Path(folder), probe.header.files)
        header = Path(folder, f"{prefix}.h")
        if not core.timing:
            return MeteredFootprint(
                core, compiler, meter.link(header, core, compiler, sources, call).flash
            )
        metered = meter.run_metered(header, x, core, compiler, sources, call)
    if not np.array_equal(metered.answers, hot.expect(x)):
        raise Mismatch(f"mismatch in model_{hot.name} on {core.title} ({compiler}), linked alone")
    cycles = int(metered.cycles.max())
    return MeteredFootprint(core, compiler, metered.flash, metered.ram, cycles, len(x))


def check_budget(model: FixedModel, limits: Limits, metered: Iterable[MeteredFootprint]) -> None:
    """Refuse a header that is over a limit on one of the cores of `limits.target`.

    The estimate stands in for what the meter cannot count, and for what it counted with another
    compiler than the one that budgets are defined for.
    """
    estimated = estimate(model, limits.target)
    for one in metered:
        if one.compiler == compilers.CLANG and one.core.gcc_flags:
            limits.check(estimated.flash, estimated.cycles)
        else:
            limits.check(one.flash, estimated.cycles if one.cycles is None else one.cycles)
