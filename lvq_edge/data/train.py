"""Reads users' files into one Dataset to train on."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lvq_edge.data.cautions import look_alike_classes
from lvq_edge.data.cells import is_number
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.matching import match_roles
from lvq_edge.data.names import is_label_name, sorted_classes
from lvq_edge.data.notes import LineTally, counted, listed, quoted
from lvq_edge.data.opening import open_table
from lvq_edge.data.options import MAX_CLASSES, ReadOptions
from lvq_edge.data.precision import narrowed, narrowed_piece
from lvq_edge.data.profile import profile_columns
from lvq_edge.data.roles import Roles, choose_roles
from lvq_edge.data.rows import Coder, RowReader, Rows
from lvq_edge.data.sources import classes_from_paths, find_files
from lvq_edge.data.table import Table
from lvq_edge.data.thinning import Sample, row_limit
from lvq_edge.errors import LvqError, require


def read_dataset(sources: Sequence[str], options: ReadOptions, stretch: int = 1) -> Dataset:
    """The first file settles the columns. A long log is thinned, `stretch` rows at a time."""
    notes: list[str] = []
    files = find_files(sources, notes)
    with open_table(files[0], options, notes) as table:
        collector = _Collector(table, files, sources, stretch)
    for index, file in enumerate(files[1:], 1):
        with open_table(file, options, notes) as table:
            collector.add(table, collector.match(table), index, file)
    return collector.dataset()


class _Collector:
    def __init__(
        self, first: Table, files: list[str], sources: Sequence[str], stretch: int
    ) -> None:
        self.options, self.notes, self.names = first.options, first.notes, first.names
        self.where = first.file if len(files) == 1 else "the data"
        columns = profile_columns(first)
        self.roles = roles = choose_roles(first, columns, len(files) > 1)
        self.columns = [columns[index] for index in roles.features]
        self.features = [column.name for column in self.columns]
        self.label_column = None if roles.label is None else first.names[roles.label]
        self.file_classes: dict[str, str] = {}
        if roles.label is None:
            # A file of newly labelled rows may stand beside a folder of classes.
            beside = set(map(str, sources)).intersection(files[1:])
            named = [f for f in files if not (f in beside and _has_label_column(f, self.options))]
            classes = classes_from_paths(named, self.options.label_from, self.notes)
            self.file_classes = dict(zip(named, classes, strict=True))
        self.is_recording = stretch > 1
        self.reader = RowReader(Coder())
        self.sample = Sample(row_limit(len(self.features), stretch), stretch)
        self.lost: defaultdict[str, LineTally] = defaultdict(LineTally)
        self.missing = np.zeros(len(self.features), np.int64)
        self.add(first, roles, 0, files[0])

    def match(self, table: Table) -> Roles:
        if table.names == self.names or (
            not table.has_header and len(table.names) == len(self.names)
        ):
            table.names = self.names
            return self.roles
        return match_roles(
            table,
            self.features,
            self.label_column,
            list(self.reader.classes.codes),
            seek_label=not self.options.label_from,
            strict_flags=True,
        )

    def add(self, table: Table, roles: Roles, index: int, file: str) -> None:
        require(
            roles.label is not None or file in self.file_classes,
            f"{table.file} has no label column, unlike the first file: add one, or name the "
            "files whose names are classes first",
        )
        for rows in self.reader.read(table, roles, self.file_classes.get(file)):
            arrays = [rows.labels, rows.values, rows.runs, rows.groups]
            if not (usable := self._usable(table, roles, rows)).all():
                arrays = [array[usable] for array in arrays]
            arrays[1] = narrowed_piece(arrays[1])
            self.sample.add(*arrays, np.full(len(arrays[0]), index, np.int32))

    def _usable(self, table: Table, roles: Roles, rows: Rows) -> np.ndarray:
        faulty = rows.values[~rows.is_whole]
        for row, column in np.argwhere(np.isinf(faulty))[:1]:
            problem = "the value is infinite or beyond float32 (3.4e38); mend it or leave it empty"
            raise table.cell_error(rows.lines[~rows.is_whole][row], roles.features[column], problem)
        self.missing += np.isnan(faulty).sum(axis=0)
        usable = np.ones(len(rows.lines), bool)
        needs = {
            "a missing value": rows.is_whole,
            "no label": rows.labels >= 0,
            "no group": rows.groups >= 0,
        }
        for fault, is_fine in needs.items():
            self.lost[fault].add(table.place, rows.lines[usable & ~is_fine])
            usable &= is_fine
        return usable

    def dataset(self) -> Dataset:
        counts = self.sample.counts
        codes = {name: code for name, code in self.reader.classes.codes.items() if counts[code]}
        classes = sorted_classes(list(codes))
        self._note_losses(codes)
        self._check_classes(classes)
        labels, values, runs, groups, files, stretches = self.sample.arrays()
        breaks = np.diff(runs, prepend=runs[0]) > 0
        if self.is_recording:
            breaks[1:] |= np.diff(stretches) > 1
        weights = None
        if len(labels) < counts.sum():
            weights = (counts[labels] / np.bincount(labels)[labels]).astype(np.float32)
            self.notes.append(
                f"Thinned {counts.sum():,} rows to {len(labels):,}; rare classes keep every row."
            )
        self.notes += look_alike_classes(classes)
        ranks = np.zeros(len(counts), np.int32)
        ranks[[codes[name] for name in classes]] = np.arange(len(classes))
        return Dataset(
            features=self.features,
            classes=classes,
            values=narrowed(values),
            labels=ranks[labels],
            files=files,
            runs=np.cumsum(breaks, dtype=np.int32),
            groups=None
            if self.roles.group is None
            else np.unique(groups, return_inverse=True)[1].astype(np.int32),
            weights=weights,
            label_column=self.label_column,
            notes=self.notes,
        )

    def _note_losses(self, kept_classes: dict[str, int]) -> None:
        for fault, tally in self.lost.items():
            if tally.count:
                self.notes.append(f"Left out {counted(tally.count, 'row')} with {fault}: {tally}.")
        if self.missing.max() > self.sample.counts.sum() / 4:
            column = quoted(self.features[self.missing.argmax()])
            worst = f"{column} is missing in {counted(self.missing.max(), 'row')}"
            require(
                len(kept_classes) > 1,
                f"too few whole rows in {self.where}: {worst}; fill it in or --ignore it",
            )
            self.notes.append(f"Column {worst}; --ignore it to keep them.")
        if self.reader.gaps and self.is_recording:
            self.notes.append(
                f"The recordings are split at {counted(self.reader.gaps, 'gap')} in time."
            )
        if gone := [name for name in self.reader.classes.codes if name not in kept_classes]:
            self.notes.append(f"No whole row is left of the class {listed(gone)}.")

    def _check_classes(self, classes: list[str]) -> None:
        source = (
            f"column {quoted(self.label_column)}"
            if self.label_column
            else "the file or folder name"
        )
        require(classes, f"{self.where} has no whole row with a label in {source}")
        require(
            len(classes) > 1,
            f"{self.where} has only one class, {quoted(classes[0])}, in {source}: training needs "
            "two or more; add data, or pass --label or --label-from",
        )
        has_fractions = any("." in name.rstrip("0")[:-1] and is_number(name) for name in classes)
        most = 50 if has_fractions else MAX_CLASSES
        if self.label_column and len(classes) > min(most, max(20, self.sample.counts.sum() / 2)):
            raise LvqError(
                f"{source} has {len(classes)} different values in {self.sample.counts.sum():,} "
                "rows, so they are not classes: name the column of classes with --label"
            )


def _has_label_column(file: str, options: ReadOptions) -> bool:
    if options.label_from:
        return False
    if not Path(file).is_file():
        return True  # a pipe can be read only once, and has no name that could be a class
    with open_table(file, options, []) as table:
        return any(map(is_label_name, table.names))
