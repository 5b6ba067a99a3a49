"""`lvq-edge query`"""

from pathlib import Path

import click

from lvq_edge.cli.options import model_option, reading_options
from lvq_edge.cli.text import print_notes
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import require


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
    import numpy as np

    from lvq_edge.active.query import Pool
    from lvq_edge.active.sheet import sheet
    from lvq_edge.cli.inputs import batches_for
    from lvq_edge.data.cells import is_missing
    from lvq_edge.data.output import CsvWriter
    from lvq_edge.data.sources import rereadable
    from lvq_edge.data.stream import MajorityLabels
    from lvq_edge.fixed.preprocessing import Preprocessor
    from lvq_edge.model import load

    model = load(model_file)
    pool, preprocess = Pool(model.fixed, model.record.columns, count), Preprocessor(model.fixed)
    for batch in batches_for(model, skip, reading, need_labels=False, quiet=True) if skip else ():
        pool.skip(preprocess(batch.values, batch.segments))
    with rereadable(sources) as files:
        preprocess, majority = Preprocessor(model.fixed), MajorityLabels(pool.span)
        for batch in batches_for(model, files, reading, need_labels=False):
            blanks = [name not in model.classes and is_missing(name) for name in batch.classes]
            prepared, is_unlabelled = (
                preprocess(batch.values, batch.segments),
                np.zeros(len(batch.lines), bool),
            )
            is_unlabelled[prepared.rows] = np.array([*blanks, True])[
                majority(batch.labels, prepared.rows)
            ]
            pool.add(prepared, is_unlabelled)
        picks, unit = pool.picks(), "row" if pool.span == 1 else "window"
        require(
            len(picks),
            f"no whole {unit} is left without a label; empty the labels that are not known,"
            " or --ignore their column",
        )
        header, *lines = sheet(model, files, reading, picks, pool.span)
    CsvWriter(header).write_rows(lines)
    if len(picks) < count:
        print_notes([f"The data has only {len(picks):,} distinct {unit}s without a label."])
