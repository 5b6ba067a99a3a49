"""`lvq-edge verify`"""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lvq_edge.cli.options import TARGET, model_option, reading_options
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import require

if TYPE_CHECKING:
    from lvq_edge.verify.driver import Agreement, MeteredFootprint

TOOL_CHAIN = ("ziglang", "unicorn", "capstone", "elftools")


@click.command()
@reading_options(required=False)
@model_option
@click.option(
    "--header",
    "header_file",
    type=click.Path(dir_okay=False, path_type=Path),
    default="model.h",
    show_default=True,
    help="The exported header to check.",
)
@click.option("--target", type=TARGET, help="The cores to run on.  [default: the header's]")
@click.option(
    "--qemu",
    is_flag=True,
    help="Also run whole images as Cortex-M0, M4 and M55, built with GCC and with Clang.",
)
@click.option(
    "--cc",
    metavar="COMPILER",
    help="Also check with your own GCC or Clang. A cross compiler's code runs emulated.",
)
@click.option(
    "--cflags",
    metavar="FLAGS",
    help="The flags of your build, its core among them.  [without --cc: for arm-none-eabi-gcc]",
)
@click.option(
    "--harness",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write the sources of a test image for a real board.",
)
def verify(
    sources: tuple[str, ...],
    reading: ReadOptions,
    model_file: Path,
    header_file: Path,
    target: str | None,
    qemu: bool,
    cc: str | None,
    cflags: str | None,
    harness: Path | None,
) -> None:
    """Check that a header gives the model's exact bits, and measure it.

    It is built and run on this computer and on emulated cores, with DATA and with edge rows.
    """
    require(
        all(map(find_spec, TOOL_CHAIN)),
        "cannot verify without the tool chain: pip install 'lvq-edge[verify]'",
    )
    from lvq_edge import targets
    from lvq_edge.cli.inputs import read_inputs
    from lvq_edge.export.budget import binding_limits, overrides_in
    from lvq_edge.model import load
    from lvq_edge.verify import compilers, driver
    from lvq_edge.verify.firmware import write_harness
    from lvq_edge.verify.header import read_header
    from lvq_edge.verify.host import Host
    from lvq_edge.verify.machines import machines_for, user_machines
    from lvq_edge.verify.probe import Probe

    model = load(model_file)
    probe = Probe(model.fixed, read_header(header_file, model.fixed))
    target = target or probe.header.target
    target_cores = targets.CORES_OF_TARGET[target]
    own = []
    if cc is not None or cflags is not None:
        compiler = compilers.user_compiler(compilers.GCC if cc is None else cc, cflags or "")
        own = user_machines(compiler, target_cores)
    host = next((machine for machine in own if isinstance(machine, Host)), Host())
    own_cores = [machine for machine in own if not isinstance(machine, Host)]
    machines = [*machines_for(target, qemu), *own_cores]

    batches = read_inputs(model, sources, reading, need_labels=False) if sources else ()
    on_host, rows = driver.check_on_host(
        model.fixed, probe, (one.prepared for one in batches), host
    )
    unit = model.fixed.frontend.unit
    click.echo(_agreement_line(on_host, on_host.data_rows, unit))
    for agreement in driver.check_on_all(machines, probe, rows):
        click.echo(_agreement_line(agreement, on_host.data_rows, unit))
    ran = {machine.title: driver.kernel_of(machine, probe.header) for machine in [host, *machines]}
    click.echo(_kernel_lines(probe.header.kernels, ran))

    limits = binding_limits(model.record, target, *overrides_in(probe.header.text))
    has_budget = bool(limits.flash or limits.cycles)
    binding_cores = targets.CORES_OF_TARGET[limits.target] if has_budget else ()
    meter = partial(driver.footprint, model.fixed, probe, rows)
    metered = {core: meter(core) for core in dict.fromkeys([*target_cores, *binding_cores])}
    click.echo(f"\nMeasured for {probe.header.prefix}_{probe.hot_path.name} at -O2:")
    click.echo("\n".join(map(_footprint_line, metered.values())))
    if own_cores:
        click.echo("With your compiler and flags, to which no budget applies:")
        click.echo("\n".join(_footprint_line(meter(one.core, one.compiler)) for one in own_cores))
    click.echo("Cycles are an estimate: Arm's instruction timings, at zero wait states.")
    if has_budget:
        driver.check_budget(model.fixed, limits, map(metered.__getitem__, binding_cores))
        amounts = {"B of flash": limits.flash, "cycles": limits.cycles}
        budget = " and ".join(f"{amount} {unit}" for unit, amount in amounts.items() if amount)
        click.echo(f"Within the budget of {budget} on {limits.target}.")
    click.echo(f"\nVerified: {header_file} equals {model_file} bit for bit.")
    if harness:
        write_harness(harness, probe, rows, target_cores[0])
        click.echo(f"Wrote {harness}: set your part's memory in its link.ld, then run make there.")


def _agreement_line(agreement: "Agreement", all_rows: int, unit: str) -> str:
    rows = f"{agreement.edge_rows:,} edge {unit}s"
    if all_rows:
        share = "all" if agreement.data_rows == all_rows else f"{agreement.data_rows:,} of"
        rows = f"{share} {all_rows:,} {unit}s and {rows}"
    return f"Same bits on {agreement.title}: {rows}, {agreement.values:,} values"


def _kernel_lines(held: list[str], ran: dict[str, str | None]) -> str:
    """`ran` has the kernel of each machine by its title, or None for the portable C."""
    lines = ["\nKernels:"]
    for kernel in [*held, None]:
        titles = [title for title, own in ran.items() if own == kernel]
        state = f"ran on {', '.join(titles)}" if titles else "not checked; --qemu runs it"
        lines.append(f"  {kernel or 'portable C'}: {state}")
    return "\n".join(lines)


def _footprint_line(footprint: "MeteredFootprint") -> str:
    from lvq_edge.verify.compilers import CLANG, GCC

    line = f"  {footprint.core.title} ({footprint.compiler}): flash {footprint.flash} B"
    if footprint.cycles is None:
        return f"{line}; RAM and cycles cannot be measured for this core"
    line += f", RAM {footprint.ram} B, {footprint.cycles} cycles (most of {footprint.rows} calls)"
    return line if footprint.compiler != CLANG else f"{line}; budgets are for {GCC}, not on PATH"
