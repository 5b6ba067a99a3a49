"""Counting a model's answers against the labels of streamed files."""

from typing import Any

import numpy as np

from lvq_edge.cli.inputs import read_inputs
from lvq_edge.cli.text import listing, print_notes
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import require
from lvq_edge.report.tally import Tally
from lvq_edge.saved.model import SavedModel


def tally(model: SavedModel, sources: tuple[str, ...], reading: ReadOptions) -> dict[str, Any]:
    """The results of `evaluate --json`."""
    counted, skipped = Tally(model), 0
    for inputs in read_inputs(model, sources, reading, need_labels=True):
        usable = inputs.is_whole & (inputs.labels >= 0)
        skipped += int(np.sum(~usable))
        counted.add(inputs.x[usable], inputs.labels[usable], inputs.classes)
    require(counted.confusion.any(), "no row has both a label and all of its features")

    if skipped:
        print_notes([f"{skipped:,} rows without a label or a feature are not counted"])
    if strangers := counted.strangers:
        print_notes([f"classes that the model does not know count as errors: {listing(strangers)}"])
    return counted.results()
