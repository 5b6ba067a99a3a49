"""`lvq-edge query` and `lvq-edge adapt`: improving a finished model with few new labels."""

from pathlib import Path

import click

from lvq_edge.adapt import METHODS
from lvq_edge.cli.options import Amount, model_option, reading_options
from lvq_edge.cli.summary import print_notes, print_saved, print_summary
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import require
from lvq_edge.text import counted

ADAPTED_FILE = Path("adapted.lvq")


@click.command()
@reading_options()
@model_option
@click.option(
    "-n", "--count", default=20, show_default=True, help="How many rows or windows to ask for."
)
@click.option(
    "--skip",
    metavar="FILE",
    multiple=True,
    help="Do not ask again for the rows of this file, such as an earlier round's; repeatable.",
)
def query(
    sources: tuple[str, ...],
    reading: ReadOptions,
    model_file: Path,
    count: int,
    skip: tuple[str, ...],
) -> None:
    """Print the unlabelled rows of DATA that the model is least sure of, as CSV to fill in."""
    from lvq_edge.active.query import Pool, sheet
    from lvq_edge.cli.inputs import batches_for
    from lvq_edge.data.output import CsvWriter
    from lvq_edge.data.sources import rereadable
    from lvq_edge.model import load

    model = load(model_file)
    pool, unit = Pool(model.fixed, model.record.columns, count), model.fixed.frontend.unit
    if skip:
        pool.skip(batches_for(model, skip, reading, need_labels=False, quiet=True))
    with rereadable(sources) as files:
        pool.add_batches(batches_for(model, files, reading, need_labels=False))
        picks = pool.picks()
        require(
            len(picks),
            f"no whole {unit} is left without a label; empty the labels that are not known,"
            " or --ignore their column",
        )
        header, *lines = sheet(model, files, reading, picks)
    CsvWriter(header).write_rows(lines)
    if len(picks) < count:
        found = counted(len(picks), f"distinct {unit}")
        print_notes([f"The data has only {found} without a label."])


@click.command()
@reading_options()
@model_option
@click.option("-o", "--output", type=click.Path(path_type=Path), help=f"[default: {ADAPTED_FILE}]")
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="auto",
    show_default=True,
    help="What to learn; auto picks none, gain, rotation or matrix by cross-validation.",
)
@click.option("--flash", type=Amount(1024), metavar="BYTES", help="A new flash budget.")
@click.option("--cycles", type=Amount(1000), metavar="N", help="A new cycle budget.")
def adapt(
    sources: tuple[str, ...],
    reading: ReadOptions,
    model_file: Path,
    output: Path | None,
    method: str,
    flash: int | None,
    cycles: int | None,
) -> None:
    """Follow a changed sensor, from about 10 labelled rows or windows of each class."""
    from lvq_edge.adapt import model as adaptation
    from lvq_edge.adapt.examples import gather
    from lvq_edge.cli.inputs import batches_for
    from lvq_edge.model import load
    from lvq_edge.report.summary import of_adaptation
    from lvq_edge.saved import file

    model = load(model_file)
    require(
        output or not (ADAPTED_FILE.exists() and ADAPTED_FILE.samefile(model_file)),
        f"{ADAPTED_FILE} is the model that is being adapted; name the new one with -o",
    )
    output = output or ADAPTED_FILE
    file.check_replaceable(output)
    batches = batches_for(model, sources, reading, need_labels=True)
    raw, labels = gather(model.fixed, ((b.values, b.labels, b.runs) for b in batches))
    new, method, _, before, after, notes = adaptation.adapt(
        model, raw, labels, method, flash, cycles
    )
    new.save(output)
    print_summary(of_adaptation(model, len(labels), new, method, before, after, notes))
    print_saved(output, new.record.target)
