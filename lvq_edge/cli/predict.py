"""`lvq-edge predict`"""

from pathlib import Path

import click

from lvq_edge.cli.options import model_option, reading_options
from lvq_edge.data.options import ReadOptions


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
    from lvq_edge.cli.answers import columns_of, explaining_columns
    from lvq_edge.cli.inputs import read_inputs
    from lvq_edge.data.output import CsvWriter
    from lvq_edge.model import load

    model, writer = load(model_file), None
    for inputs in read_inputs(model, sources, reading, need_labels=False):
        columns = columns_of(model.fixed, inputs)
        columns |= explaining_columns(model, inputs) if explain else {}
        writer = writer or CsvWriter(list(columns))
        writer.write(*columns.values())
