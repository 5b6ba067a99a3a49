"""The one splitter: folds for validation and calibration that near-copies cannot straddle."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.near_copies import first_copies
from lvq_edge.errors import require

FOLDS = 5
NEVER = -1  # the fold of a row that always trains, since it is all that its class has
MOSTLY_DISTINCT = 0.75  # of the rows; with fewer sets of near-copies, the summary names them


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    dataset: Dataset | None = None  # with the features that were selected without its test rows


class Split(NamedTuple):
    folds: list[Fold]
    numbers: np.ndarray  # the fold that tests each row
    method: str
    independent: int  # rows, with near-copies counted once


def split(dataset: Dataset, count: int = FOLDS) -> Split:
    """Cut each class into `count` blocks of consecutive rows, or the groups into `count` sets.

    Recordings stay whole too. A class that has only one group or recording is cut in time, and
    the windows that overlap a tested one do not train.
    """
    labels, is_grouped = dataset.labels, dataset.groups is not None
    wholes = dataset.files if dataset.groups is None else dataset.groups
    copies = first_copies(dataset)
    units, is_cut = copies, np.ones(len(labels), bool)
    if is_grouped or dataset.is_windowed:
        pairs = np.unique(np.column_stack([labels, wholes]), axis=0)
        is_cut = np.bincount(pairs[:, 0])[labels] == 1
        units = np.where(is_cut, copies, wholes)
        # A recording of several classes must go to one fold with all of them.
        is_grouped |= len(pairs) > len(np.unique(wholes)) > 1
    numbers = consecutive_blocks(labels, units, count)
    if is_grouped and not is_cut.all():
        numbers[~is_cut] = group_folds(labels[~is_cut], wholes[~is_cut], count)
    folds = [fold_of(dataset, numbers == number) for number in np.unique(numbers[numbers != NEVER])]
    folds = [fold for fold in folds if len(np.unique(labels[fold.train])) > 1]
    method, sets = describe(dataset, len(folds), is_cut), len(np.unique(copies))
    if is_cut.all() and sets < MOSTLY_DISTINCT * len(labels):
        return Split(folds, numbers, f"{method}; near-copies kept together, in {sets:,} sets", sets)
    return Split(folds, numbers, method, len(labels))


def interleaved_folds(dataset: Dataset, count: int, blocks: int) -> Iterator[Fold]:
    """`count` folds that each test so many `blocks` of every class, from all over the data."""
    labels = dataset.labels
    numbers = consecutive_blocks(labels, first_copies(dataset), blocks * count)
    # Fold 0 comes last, since it holds the first row of every class, however rare.
    for number in range(1, count + 1):
        test = (numbers != NEVER) & (numbers % count == number % count)
        trained = np.bincount(labels[fold_of(dataset, test).train], minlength=len(dataset.classes))
        if (test := test & (trained[labels] > 0)).any():
            yield fold_of(dataset, test)


def fold_of(dataset: Dataset, test: np.ndarray) -> Fold:
    """All rows train but those of the mask `test`, and the windows that overlap one of them."""
    is_near, runs = test.copy(), dataset.runs
    for step in range(1, dataset.overlap + 1):
        same_run = runs[step:] == runs[:-step]
        is_near[step:] |= test[:-step] & same_run
        is_near[:-step] |= test[step:] & same_run
    return Fold(np.flatnonzero(~is_near), np.flatnonzero(test))


def consecutive_blocks(labels: np.ndarray, units: np.ndarray, count: int) -> np.ndarray:
    """The block of each row, where each class is cut into `count` runs of whole `units`."""
    numbers = np.full(len(labels), NEVER)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        distinct, rank = np.unique(units[members], return_inverse=True)
        if len(distinct) > 1:
            numbers[members] = rank * count // len(distinct)
    return numbers


def group_folds(labels: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Give each group, largest first, to the fold that so far has least of its classes."""
    members = np.unique(groups, return_inverse=True)[1]
    require(members.max() < 100_000, "--group names over 100,000 groups; is it the right column?")
    sizes = np.zeros((members.max() + 1, labels.max() + 1))
    np.add.at(sizes, (members, labels), 1)
    sizes /= np.maximum(sizes.sum(axis=0), 1)
    filled, numbers = np.zeros((count, sizes.shape[1])), np.zeros(len(sizes), int)
    for group in np.argsort(-sizes.sum(axis=1), kind="stable"):
        numbers[group] = np.argmin(filled @ sizes[group] + 1e-9 * filled.sum(axis=1))
        filled[numbers[group]] += sizes[group]
    return numbers[members]


def describe(dataset: Dataset, count: int, is_cut: np.ndarray) -> str:
    if dataset.groups is None and not dataset.is_windowed:
        return f"{count} folds of consecutive rows"
    kind = "recording" if dataset.groups is None else "group"
    method = f"{count} folds in time" if is_cut.all() else f"{count} folds of whole {kind}s"
    if is_cut.any():
        names = ", ".join(dataset.classes[label] for label in np.unique(dataset.labels[is_cut]))
        gap = " with a gap" if dataset.overlap else ""
        method += f"; optimistic: one {kind} each, cut in time{gap}, for {names}"
    return method
