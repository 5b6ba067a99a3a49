"""`lvq-edge report`"""

from pathlib import Path

import click

from lvq_edge.cli.options import model_option, reading_options
from lvq_edge.cli.text import field
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import require


@click.command()
@reading_options(required=False)
@model_option
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="report.html",
    show_default=True,
    help="The page to write.",
)
def report(sources: tuple[str, ...], reading: ReadOptions, model_file: Path, output: Path) -> None:
    """Write one offline page that shows the model, and how it does on DATA."""
    from lvq_edge.model import load
    from lvq_edge.report.evidence import Evidence
    from lvq_edge.report.page import check_destination, write_report

    model, evidence = load(model_file), None
    check_destination(output)
    if sources:
        from lvq_edge.cli.inputs import read_inputs

        evidence, need_labels = Evidence(model), bool(reading.label or reading.label_from)
        for inputs in read_inputs(model, sources, reading, need_labels):
            evidence.add(inputs.prepared, inputs.labels, inputs.classes)
        require(evidence.rows, "no row has all of its features")
    # Names without their folders, since the page is made to be passed on.
    names = [Path(source).absolute().name for source in sources]
    write_report(model, output, evidence, title=model_file.name, sources=names)
    click.echo(field("Wrote", str(output)))
    if not (evidence and evidence.labelled):
        click.echo(field("Note", "Labelled DATA would add its results, ROC and reject curves."))
