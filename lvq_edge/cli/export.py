"""`lvq-edge export`"""

import shlex
from pathlib import Path

import click

from lvq_edge.cli.options import TARGET, Amount, model_option
from lvq_edge.cli.summary import field, next_line, print_summary


@click.command()
@model_option
@click.option(
    "--target", type=TARGET, default="cortex-m", show_default=True, help="A core, or the family."
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="[default: NAME.h]")
@click.option("--name", default="model", show_default=True, help="The prefix of every C name.")
@click.option(
    "--library",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write a CMake, ESP-IDF, Zephyr, Arduino and PlatformIO library in place of a header.",
)
@click.option("--flash", type=Amount(1024), metavar="BYTES", help="A new flash budget.")
@click.option("--cycles", type=Amount(1000), metavar="N", help="A new cycle budget.")
def export(
    model_file: Path,
    target: str,
    output: Path | None,
    name: str,
    library: Path | None,
    flash: int | None,
    cycles: int | None,
) -> None:
    """Write the model as a C header, unless it is over its budget on the target."""
    from lvq_edge.export.budget import binding_limits, check_budget
    from lvq_edge.export.header import write_header
    from lvq_edge.export.library import write_library
    from lvq_edge.model import load
    from lvq_edge.report.summary import of_export

    if library and output:
        raise click.UsageError("give --library or --output, not both")
    model = load(model_file)
    check_budget(model, target, flash, cycles)
    # The header records this command without folders, so its bytes do not depend on where it ran.
    words = ["lvq-edge", "export", "-m", model_file.name, "--target", target, "--name", name]
    words += ["--library", name] if library else []
    # New budgets end the command, where `overrides_in` finds them for `verify`.
    words += ["--flash", str(flash)] if flash else []
    words += ["--cycles", str(cycles)] if cycles else []
    command = shlex.join(words)
    if library:
        header = library / "src" / f"{name}.h"
        write_library(library, model.fixed, target, name, command, model.examples)
    else:
        header = output or Path(f"{name}.h")
        write_header(header, model.fixed, target, name, command, model.examples)

    check = [] if model_file == Path("model.lvq") else ["-m", str(model_file)]
    check += [] if header == Path("model.h") else ["--header", str(header)]
    limits = binding_limits(model.record, target, flash, cycles)
    click.echo(field("Wrote", str(library or header)))
    print_summary(of_export(model, target, limits))
    click.echo(next_line("verify", *check, "DATA"))
