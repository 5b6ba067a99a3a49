"""Cross-validation folds that near-copies cannot straddle."""

from typing import NamedTuple

import numpy as np

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.near_copies import first_near_copies
from lvq_edge.data.rows import fingerprints
from lvq_edge.errors import require

NEVER = -1  # the fold of a row that always trains, being all that its class has


class Fold(NamedTuple):
    repeat: int
    train: np.ndarray
    test: np.ndarray
    values: np.ndarray | None = None  # in place of the dataset's, if the fold chose its features


class Split(NamedTuple):
    folds: list[Fold]
    blocks: np.ndarray  # each row's fold in the first repeat
    method: str
    independent: float = 1  # the share of the rows that are no near-copies of others

    @property
    def repeats(self) -> int:
        return 1 + max((fold.repeat for fold in self.folds), default=0)


def split(dataset: Dataset, overlap: int | None = None, count: int | None = None) -> Split:
    """Cut each class into `count` consecutive stretches, or the groups into `count` sets.

    Where rows are windows, `overlap` is how many neighbours on each side share samples with one.
    Recordings then stay whole, and a class that has only one is cut in time, with a gap.
    """
    rows, labels = len(dataset.labels), dataset.labels
    count = count or (5 if rows < 10_000 else 3)
    whole = dataset.groups if dataset.groups is not None else dataset.files
    units = np.arange(rows) if overlap is not None else first_copies(dataset)
    cut, by_group = np.ones(rows, bool), dataset.groups is not None
    if by_group or overlap is not None:
        pairs = np.unique(np.column_stack([labels, whole]), axis=0)
        cut = np.bincount(pairs[:, 0])[labels] == 1
        units = np.where(cut, units, whole)
        # A recording of several classes must go to one fold with all of them.
        by_group |= len(pairs) > len(np.unique(whole)) > 1
    repeats = 1 if by_group else int(np.clip(3000 // rows, 1, 4))

    folds, layouts = [], []
    for repeat in range(repeats):
        places = stretches(labels, units, count, repeat / repeats)
        if by_group and not cut.all():
            places[~cut] = group_folds(labels[~cut], whole[~cut], count)
        layouts.append(places)
        for number in np.unique(places[places != NEVER]):
            test = places == number
            train = ~test & ~touches(test, dataset.runs, overlap or 0)
            if len(np.unique(labels[train])) > 1:
                folds.append(Fold(repeat, np.flatnonzero(train), np.flatnonzero(test)))
    method = describe(dataset, overlap, len(folds) // repeats, repeats, cut)
    sets = len(np.unique(units))
    if overlap is None and not by_group and sets < 0.75 * rows:
        method += f"; near-copies kept together, in {sets:,} sets"
        return Split(folds, layouts[0], method, sets / rows)
    return Split(folds, layouts[0], method)


def first_copies(dataset: Dataset) -> np.ndarray:
    """For each row, the first of its near-copies; itself where a few values recur by nature."""
    hashes = fingerprints(dataset.values, dataset.labels)
    _, first, copies = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) < len(hashes) / 8 and is_discrete(dataset.values[first]):
        return np.arange(len(hashes))
    distinct = np.sort(first)
    near = distinct[first_near_copies(dataset.values[distinct], dataset.labels[distinct])]
    return near[np.searchsorted(distinct, first[copies])]


def is_discrete(distinct: np.ndarray) -> bool:
    """Whether distinct rows are made of few levels, as those of switches and small counts are."""
    levels = [len(np.unique(column)) for column in distinct[:4096].T]
    return len(levels) == 1 or 2 * max(levels) <= max(min(len(distinct), 4096), 16)


def stretches(labels: np.ndarray, units: np.ndarray, count: int, turn: float) -> np.ndarray:
    """The fold of each row: runs of units within each class, moved on by `turn` of a fold."""
    places = np.full(len(labels), NEVER)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        distinct, rank = np.unique(units[members], return_inverse=True)
        if len(distinct) > 1:
            places[members] = (rank * count / len(distinct) + turn).astype(int) % count
    return places


def group_folds(labels: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Give each group, largest first, to the fold that so far has least of its classes."""
    members = np.unique(groups, return_inverse=True)[1]
    require(members.max() < 100_000, "--group names over 100,000 groups; is it the right column?")
    sizes = np.zeros((members.max() + 1, labels.max() + 1))
    np.add.at(sizes, (members, labels), 1)
    sizes /= np.maximum(sizes.sum(axis=0), 1)
    filled, places = np.zeros((count, sizes.shape[1])), np.zeros(len(sizes), int)
    for group in np.argsort(-sizes.sum(axis=1), kind="stable"):
        places[group] = np.argmin(filled @ sizes[group] + 1e-9 * filled.sum(axis=1))
        filled[places[group]] += sizes[group]
    return places[members]


def touches(marked: np.ndarray, runs: np.ndarray, reach: int) -> np.ndarray:
    """The rows within `reach` of a marked row of the same run."""
    near = marked.copy()
    for step in range(1, reach + 1):
        same_run = runs[step:] == runs[:-step]
        near[step:] |= marked[:-step] & same_run
        near[:-step] |= marked[step:] & same_run
    return near


def describe(
    dataset: Dataset, overlap: int | None, count: int, repeats: int, cut: np.ndarray
) -> str:
    is_grouped = dataset.groups is not None
    kind = "group" if is_grouped else "recording"
    in_stretches = not is_grouped and overlap is None
    method = f"{count} folds of " + ("consecutive rows" if in_stretches else f"whole {kind}s")
    if not in_stretches and cut.all():
        method = f"{count} folds in time"
    if repeats > 1:
        method += f", {repeats} times"
    if not in_stretches and cut.any():
        names = ", ".join(dataset.classes[label] for label in np.unique(dataset.labels[cut]))
        gap = " with a gap" if overlap is not None else ""
        method += f"; optimistic: one {kind} each, cut in time{gap}, for {names}"
    return method
