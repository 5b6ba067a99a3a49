"""`lvq-edge predict` and `lvq-edge evaluate`: a model's answers for DATA, and their scores."""

from pathlib import Path

import click

from lvq_edge.cli.options import json_option, model_option, reading_options
from lvq_edge.cli.summary import print_notes, print_summary
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import require
from lvq_edge.text import counted


@click.command()
@reading_options()
@model_option
@click.option(
    "--explain",
    is_flag=True,
    help="Add the winning prototype, the runner-up and the features that decided.",
)
def predict(
    sources: tuple[str, ...], reading: ReadOptions, model_file: Path, explain: bool
) -> None:
    """Print the integer model's answer for each row or window, as CSV.

    The label is empty unless the verdict is ok.
    """
    from lvq_edge.cli.inputs import read_inputs
    from lvq_edge.data.output import CsvWriter
    from lvq_edge.model import load
    from lvq_edge.report.predictions import answer_columns, explanation_columns

    model, writer = load(model_file), None
    for inputs in read_inputs(model, sources, reading, need_labels=False):
        columns = answer_columns(model.fixed, inputs.prepared, inputs.file, inputs.lines)
        columns |= explanation_columns(model, inputs.prepared) if explain else {}
        writer = writer or CsvWriter(list(columns))
        writer.write(*columns.values())


@click.command()
@reading_options()
@model_option
@json_option
def evaluate(
    sources: tuple[str, ...], reading: ReadOptions, model_file: Path, as_json: bool
) -> None:
    """Score the integer model on labelled DATA."""
    from lvq_edge.cli.inputs import read_inputs
    from lvq_edge.model import load
    from lvq_edge.report.summary import of_evaluation
    from lvq_edge.report.tally import Tally

    model = load(model_file)
    tally, skipped, unit = Tally(model), 0, model.fixed.frontend.unit
    for inputs in read_inputs(model, sources, reading, need_labels=True):
        usable = inputs.prepared.is_whole & (inputs.labels >= 0)
        skipped += int((~usable).sum())
        tally.add(inputs.prepared.x[usable], inputs.labels[usable], inputs.classes)
    require(
        tally.confusion.any(),
        f"no {unit} has both a label and all of its features; fill in the empty cells,"
        " or name the label column with --label",
    )
    if skipped:
        print_notes([f"Left out {counted(skipped, unit)} without a label or with a missing value."])
    print_notes(tally.notes)
    print_summary(of_evaluation(tally), as_json)
