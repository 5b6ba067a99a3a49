"""`lvq-edge info` and `lvq-edge report`: a model on the terminal, and on an HTML page."""

from pathlib import Path

import click

from lvq_edge.cli.options import TARGET, json_option, model_option, reading_options
from lvq_edge.cli.summary import field, print_summary
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import require


@click.command()
@model_option
@click.option("--target", type=TARGET, help="The core.  [default: the one trained for]")
@json_option
def info(model_file: Path, target: str | None, as_json: bool) -> None:
    """Describe a model and what it costs on the device."""
    from lvq_edge.model import load
    from lvq_edge.report.summary import of_model

    model = load(model_file)
    print_summary(of_model(model, target or model.record.target), as_json)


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
    from lvq_edge.cli.inputs import read_inputs
    from lvq_edge.model import load
    from lvq_edge.report.evidence import Evidence
    from lvq_edge.report.page import check_destination, write_report

    model, evidence = load(model_file), None
    check_destination(output)
    if sources:
        evidence, need_labels = Evidence(model), bool(reading.label or reading.label_from)
        for inputs in read_inputs(model, sources, reading, need_labels):
            evidence.add(inputs.prepared, inputs.labels, inputs.classes)
        unit = model.fixed.frontend.unit
        require(evidence.rows, f"no {unit} has all of its features; fill in the empty cells")
    # The page is made to be passed on, so it names the files without their folders.
    names = [Path(source).absolute().name for source in sources]
    write_report(model, output, evidence, title=model_file.name, sources=names)
    click.echo(field("Wrote", str(output)))
    if not (evidence and evidence.labelled):
        click.echo(field("Note", "Labelled DATA would add its results, ROC and reject curves."))
