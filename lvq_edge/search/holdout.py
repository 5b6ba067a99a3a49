"""Setting rows aside for calibration, in pieces that near-copies cannot straddle."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from lvq_edge.calibrate.scores import non_overlapping
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import Fold, first_copies, split, stretches, touches
from lvq_edge.errors import LvqError
from lvq_edge.saved.calibration import Targets

USUAL_SHARE, FEWEST_PARTS = 0.15, 3
FEWEST_WANTED, MOST_WANTED = 400, 5000
MOST_OF_RECORDINGS = 0.36  # of the windows: a third, with room for recordings of unequal length
MOST_IN_GAPS = 0.05  # of the windows
MOST_OF_GROUPS = 0.5  # of the rows: two groups can only be parted in halves
COMFORT = 10  # times the rows on which a promise can just rest
STRETCHES = 3  # of each class in one part: a single one may be an easy or a hard stretch


def single_folds(dataset: Dataset, overlap: int | None, count: int) -> list[Fold]:
    """About `count` folds that test each row once: whole groups, recordings or blocks of rows."""
    return [fold for fold in split(dataset, overlap, count).folds if fold.repeat == 0]


def stretch_folds(dataset: Dataset, overlap: int | None, count: int, each: int) -> Iterator[Fold]:
    """Folds of `each` stretches of a class. A window that overlaps a tested one does not train."""
    labels, classes = dataset.labels, len(dataset.classes)
    units = first_copies(dataset) if overlap is None else np.arange(len(labels))
    places = stretches(labels, units, each * count, 0)
    # Part 0 comes last, since it holds the first row of every class, however rare.
    for part in range(1, count + 1):
        test = (places >= 0) & (places % count == part % count)
        is_clear = ~touches(test, dataset.runs, overlap or 0)
        test &= np.bincount(labels[is_clear], minlength=classes)[labels] > 0  # every class trains
        if test.any():
            train = ~touches(test, dataset.runs, overlap or 0)
            yield Fold(0, np.flatnonzero(train), np.flatnonzero(test))


def hold_out(dataset: Dataset, targets: Targets, overlap: int | None) -> tuple[Fold, str]:
    """The rows to train on and those to calibrate on, and what the latter consist of."""
    labels, classes = dataset.labels, dataset.classes
    independent, most = non_overlapping(dataset.runs, overlap), np.arange(0)
    for fold, units in candidates(dataset, targets, overlap):
        if np.bincount(labels[fold.train], minlength=len(classes)).all():
            if not targets.shortfalls(labels[fold.test], independent[fold.test], classes):
                return fold, units
            most = max(most, fold.test, key=lambda held: independent[held].sum())
    raise LvqError(targets.complaint(labels[most], independent[most], classes))


def candidates(
    dataset: Dataset, targets: Targets, overlap: int | None
) -> Iterator[tuple[Fold, str]]:
    """The ways to hold rows out that leave enough to train on, the best first."""
    rows, counts = len(dataset.labels), (FEWEST_PARTS + 1, FEWEST_PARTS)
    # Groups and recordings differ from each other, so their number counts for more than their rows.
    whole = (fold for count in counts for fold in single_folds(dataset, overlap, count))
    if dataset.groups is not None:  # A promise about new groups cannot rest on the known ones.
        yield from ((f, "whole groups") for f in whole if len(f.test) <= MOST_OF_GROUPS * rows)
        return
    for fold in whole if overlap is not None else ():
        has_recording = not np.isin(dataset.files[fold.test], dataset.files[fold.train]).all()
        if has_recording and len(fold.test) <= MOST_OF_RECORDINGS * rows:
            yield fold, "recordings"

    reach = overlap or 0
    usual = np.clip(USUAL_SHARE * rows, FEWEST_WANTED, MOST_WANTED)
    wanted = max(usual, COMFORT * max(targets.rows_needed().values()) * (reach + 1))
    in_gaps = 2 * reach * STRETCHES * len(dataset.classes)
    each = STRETCHES if in_gaps <= MOST_IN_GAPS * rows else 1
    units = f"{each} {'stretches' if each > 1 else 'stretch'} of each class"
    for count in dict.fromkeys((int(np.clip(rows / wanted, FEWEST_PARTS, 20)), FEWEST_PARTS)):
        yield from ((fold, units) for fold in stretch_folds(dataset, overlap, count, each))


def subset(dataset: Dataset, chosen: np.ndarray) -> Dataset:
    names = "values", "labels", "files", "runs", "groups", "weights", "variants"
    columns = {name: getattr(dataset, name) for name in names}
    taken = {name: column[chosen] for name, column in columns.items() if column is not None}
    taken["runs"] += np.cumsum(np.diff(chosen, prepend=-1) > 1, dtype=np.int32)
    return dataclasses.replace(dataset, **taken)
