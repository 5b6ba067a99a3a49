"""The rows of DATA as a model takes them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lvq_edge.cli.text import print_notes
from lvq_edge.data.clock import RateCheck
from lvq_edge.data.dataset import Batch
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.stream import MajorityLabels, read_batches
from lvq_edge.errors import require
from lvq_edge.fixed.feed import Fed, Feed
from lvq_edge.saved.model import Model
from lvq_edge.text import counted


class Inputs(NamedTuple):
    """One entry for each answer that the model is to give: for a row, or for a window."""

    x: np.ndarray  # int16, for FixedModel.predict and classify
    is_whole: np.ndarray  # False where a cell is missing or infinite
    labels: np.ndarray  # index into classes; -1 where there is none; most samples' in a window
    classes: list[str]  # the model's, then any others in the data
    file: str
    lines: np.ndarray  # of the row in the file, or of the window's last
    fed: Fed


def batches_for(
    model: Model,
    sources: Sequence[str],
    reading: ReadOptions,
    need_labels: bool,
    quiet: bool = False,
) -> Iterator[Batch]:
    """Stream the files, then print what the reader has to say about them."""
    notes: list[str] = []
    windows = model.fixed.windows
    rates = RateCheck(reading.rate, windows.sample_rate, notes) if windows else None
    yield from read_batches(
        sources,
        model.features,
        reading,
        label_column=model.record.label_column,
        classes=model.classes,
        need_labels=need_labels,
        notes=notes,
        rates=None if windows and windows.whole_rows else rates,
    )
    print_notes([] if quiet else notes)


def read_inputs(
    model: Model, sources: tuple[str, ...], reading: ReadOptions, need_labels: bool
) -> Iterator[Inputs]:
    """Windows are cut as on the device, which knows no labels."""
    feed, windows, answers = Feed(model.fixed), model.fixed.windows, 0
    majority = MajorityLabels(windows.length if windows and not windows.whole_rows else 1)
    for batch in batches_for(model, sources, reading, need_labels):
        fed = feed(batch.values, batch.segments)
        answers += len(fed.x)
        labels, lines = majority(batch.labels, fed.rows), batch.lines[fed.rows]
        yield Inputs(fed.x, fed.is_whole, labels, batch.classes, batch.file, lines, fed)
    if windows:
        require(answers, f"the data has no unbroken run of {windows.length} samples, a window")
    if feed.unused:
        print_notes([f"Left out {counted(feed.unused, 'sample')} in runs shorter than a window."])
