"""The rows of DATA as a model takes them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lvq_edge.cli.summary import print_notes
from lvq_edge.data.clock import RateCheck
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.reader import Batch
from lvq_edge.data.stream import MajorityLabels, read_batches
from lvq_edge.errors import require
from lvq_edge.fixed.model import Preprocessed, Preprocessor
from lvq_edge.saved.model import SavedModel
from lvq_edge.text import counted


class Inputs(NamedTuple):
    """One entry for each answer that the model is to give: for a row, or for a window."""

    x: np.ndarray  # int16, for FixedModel.predict and classify
    is_whole: np.ndarray  # False where a cell is missing or infinite
    labels: np.ndarray  # index into classes; -1 where there is none; most samples' in a window
    classes: list[str]  # the model's, then any others in the data
    file: str
    lines: np.ndarray  # of the row in the file, or of the window's last
    prepared: Preprocessed


def batches_for(
    model: SavedModel,
    sources: Sequence[str],
    reading: ReadOptions,
    need_labels: bool,
    quiet: bool = False,
) -> Iterator[Batch]:
    """Stream the files, then print what the reader has to say about them."""
    notes: list[str] = []
    frontend = model.fixed.frontend
    rates = RateCheck(notes, reading.rate, frontend.sample_rate, model.record.time_step)
    yield from read_batches(
        sources,
        model.features,
        reading,
        label_column=model.record.label_column,
        classes=model.classes,
        need_labels=need_labels,
        notes=notes,
        rates=rates if frontend.span > 1 else None,  # otherwise the rows are not samples
    )
    print_notes([] if quiet else notes)


def read_inputs(
    model: SavedModel, sources: tuple[str, ...], reading: ReadOptions, need_labels: bool
) -> Iterator[Inputs]:
    """Windows are cut as on the device, which knows no labels."""
    preprocess, span, answers = Preprocessor(model.fixed), model.fixed.frontend.span, 0
    majority = MajorityLabels(span)
    for batch in batches_for(model, sources, reading, need_labels):
        prepared = preprocess(batch.values, batch.segments)
        answers += len(prepared.x)
        labels, lines = majority(batch.labels, prepared.rows), batch.lines[prepared.rows]
        yield Inputs(
            prepared.x, prepared.is_whole, labels, batch.classes, batch.file, lines, prepared
        )
    require(answers or span == 1, f"the data has no unbroken run of {span} samples, a window")
    if preprocess.unused:
        print_notes(
            [f"Left out {counted(preprocess.unused, 'sample')} in runs shorter than a window."]
        )
