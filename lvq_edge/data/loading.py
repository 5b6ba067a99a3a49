"""Reads users' files into one Dataset to train on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lvq_edge.data.cells import is_number
from lvq_edge.data.clock import RateCheck
from lvq_edge.data.columns import is_counter, label_copies, profile_columns
from lvq_edge.data.dataset import Dataset, narrowed, narrowed_chunk
from lvq_edge.data.diagnostics import LineTally, MissingValues, look_alike_classes
from lvq_edge.data.formats import open_table
from lvq_edge.data.formats.table import Table
from lvq_edge.data.names import is_label_name, match_names, sorted_classes
from lvq_edge.data.options import MAX_CLASSES, ReadOptions
from lvq_edge.data.reader import Batch, Coder, RowReader
from lvq_edge.data.roles import MAX_GROUPS, Roles, as_groups, choose_roles, match_roles
from lvq_edge.data.sampling import Reservoir
from lvq_edge.data.sources import classes_from_paths, find_files, is_query_sheet
from lvq_edge.errors import LvqError, require
from lvq_edge.text import LONGEST_LITERAL, counted, listed, quoted

MAX_ROWS, MAX_CELLS = 400_000, 40_000_000  # what training keeps of a table
MAX_SAMPLES, MAX_SAMPLE_CELLS = 4_000_000, 60_000_000  # and of recordings
_SURVEY_ROWS, _SURVEY_CELLS, _SURVEY_BLOCK = 200_000, 2_000_000, 512  # searched for counters
_LATE_SHARE = 0.05  # a column with numbers in fewer of the rows holds event marks, not a sensor


def read_dataset(sources: Sequence[str], options: ReadOptions, block: int = 1) -> Dataset:
    """The first file names the columns, and all the data decides which of them are features.

    A long log is subsampled in blocks of `block` rows. Over 1, the rows are consecutive samples.
    """
    notes: list[str] = []
    files = find_files(sources, notes)
    # A sheet from `query` in a folder adds to the other files, so it must not name the columns.
    sheets = {file for file in set(files).difference(sources) if is_query_sheet(file)}
    files.sort(key=sheets.__contains__)
    with open_table(files[0], options, notes) as table:
        collector = _Collector(table, files, [*sources, *sheets], block)
    for index, file in enumerate(files[1:], 1):
        with open_table(file, options, notes) as table:
            collector.add(table, collector.match(table), index, file)
    return collector.dataset()


class _Collector:
    """Takes the files one by one, and keeps a bounded sample of their usable rows."""

    def __init__(self, first: Table, files: list[str], sources: Sequence[str], block: int) -> None:
        self.options, self.notes, self.names = first.options, first.notes, first.names
        self.where = first.file if len(files) == 1 else "the data"
        columns = profile_columns(first)
        self.roles = roles = choose_roles(first, columns, len(files) > 1)
        self.columns = [columns[index] for index in roles.features]
        self.features = [column.name for column in self.columns]
        _check_lengths(self.features, "the name of the column")
        self.label_column = None if roles.label is None else first.names[roles.label]
        self.file_classes: dict[str, str] = {}
        if roles.label is None:
            # A file of newly labelled rows may stand beside a folder of classes.
            beside = set(map(str, sources)).intersection(files[1:])
            named = [f for f in files if not (f in beside and _has_label_column(f, self.options))]
            classes = classes_from_paths(named, self.options.label_from, self.notes)
            self.file_classes = dict(zip(named, classes, strict=True))
        self.block, self.is_recording = block, block > 1
        self.rates = RateCheck(self.notes, self.options.rate) if self.is_recording else None
        self.reader = RowReader(Coder(), self.rates)
        rows, cells = (MAX_SAMPLES, MAX_SAMPLE_CELLS) if block > 1 else (MAX_ROWS, MAX_CELLS)
        self.sample = Reservoir(MAX_CLASSES, min(rows, cells // len(self.features)), block)
        # Counters show in exact, consecutive rows, which thinning and missing values would spoil.
        survey_rows = min(_SURVEY_ROWS, _SURVEY_CELLS // len(self.features))
        self.survey = Reservoir(1, survey_rows, _SURVEY_BLOCK)
        self.lost: defaultdict[str, LineTally] = defaultdict(LineTally)
        self.missing = MissingValues(self.features)
        self.group_coders = {name: Coder() for name in roles.possible_groups}
        self.late_numbers: Counter[str] = Counter()  # in the columns that start empty
        self.add(first, roles, 0, files[0])

    def match(self, table: Table) -> Roles:
        """The roles of the columns in a file after the first."""
        if table.names == self.names or (
            not table.has_header and len(table.names) == len(self.names)
        ):
            table.names = self.names
            return self.roles
        roles = match_roles(
            table,
            self.features,
            self.label_column,
            list(self.reader.classes.codes),
            seek_label=not self.options.label_from,
            strict_flags=True,
        )

        def found(names: Collection[str]) -> dict[str, int]:
            places = zip(names, match_names(list(names), table.names), strict=True)
            return {name: at for name, at in places if at is not None and at not in roles.features}

        return replace(
            roles,
            possible_groups=found(self.group_coders),
            starting_empty=found(self.roles.starting_empty),
        )

    def add(self, table: Table, roles: Roles, index: int, file: str) -> None:
        require(
            roles.label is not None or file in self.file_classes,
            f"{table.file} has no label column, unlike the first file: add one, or name the "
            "files whose names are classes first",
        )
        for rows in self.reader.read(table, roles, self.file_classes.get(file)):
            files = np.full(len(rows.lines), index, np.int32)
            self.survey.add(np.zeros_like(files), rows.values, files)
            for name, column in roles.starting_empty.items():
                if len(cells := rows.texts[column].drop_nulls()):
                    self.late_numbers[name] += int(np.isfinite(table.parse(cells)[0]).sum())
            arrays = [rows.labels, rows.values, rows.runs, files, rows.groups]
            for name, coder in self.group_coders.items():
                if name in roles.possible_groups and len(coder.codes) <= MAX_GROUPS:
                    arrays.append(coder.encode(rows.texts[roles.possible_groups[name]]))
                else:
                    arrays.append(np.full_like(files, -1))
            if not (usable := self._usable(table, roles, rows)).all():
                arrays = [array[usable] for array in arrays]
            arrays[1] = narrowed_chunk(arrays[1])
            blocks = (self.sample.counts.sum() + np.arange(len(arrays[0]))) // self.block
            self.sample.add(*arrays, blocks.astype(np.int32))

    def _usable(self, table: Table, roles: Roles, rows: Batch) -> np.ndarray:
        if not rows.is_whole.all():
            for row, column in np.argwhere(np.isinf(rows.values))[:1]:
                problem = "is infinite or beyond float32 (3.4e38); mend it or leave it empty"
                raise table.cell_error(
                    rows.lines[row], roles.features[column], f"the value {problem}"
                )
            is_lost = ~rows.is_whole & (rows.labels >= 0) & (rows.groups >= 0)
            self.missing.add(np.isnan(rows.values[is_lost]))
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
        self._check_late_columns()
        warnings = self._note_losses(codes)
        self._check_classes(classes)
        labels, values, runs, files, given_groups, *group_codes, blocks = self.sample.arrays()
        features = self._without_leaks(values, labels)
        if self.roles.group is None:
            groups = self._guessed_groups(group_codes, labels, files)
        else:
            groups = np.unique(given_groups, return_inverse=True)[1].astype(np.int32)
        breaks = np.diff(runs, prepend=runs[0]) > 0
        if groups is not None:
            breaks[1:] |= np.diff(groups) != 0
        if self.is_recording:
            breaks[1:] |= np.diff(blocks) > 1
        weights = None
        if len(labels) < counts.sum():
            weights = self.sample.weights(labels).astype(np.float32)
            self.notes.append(
                f"Thinned {counts.sum():,} rows to {len(labels):,}; rare classes keep every row."
            )
        self.notes += look_alike_classes(classes)
        ranks = np.zeros(len(counts), np.int32)
        ranks[[codes[name] for name in classes]] = np.arange(len(classes))
        if len(features) < len(self.features):
            values = values.take(features, axis=1)
        return Dataset(
            features=[self.features[at] for at in features],
            classes=classes,
            values=narrowed(values),
            labels=ranks[labels],
            files=files,
            runs=np.cumsum(breaks, dtype=np.int32),
            groups=groups,
            weights=weights,
            label_column=self.label_column,
            notes=self.notes,
            sample_rate=self.rates.rate if self.rates else None,
            time_step=self.rates.time_step if self.rates else None,
            warnings=warnings,
        )

    def _without_leaks(self, values: np.ndarray, labels: np.ndarray) -> list[int]:
        """The indices of the features that stay. A suspect one stays if no other varies."""
        _, surveyed, files = self.survey.arrays()
        free = [at for at, column in enumerate(self.columns) if column.index not in self.roles.kept]
        counters = [
            at
            for at in free
            if not self.columns[at].names_a_quantity
            and is_counter(surveyed[:, at].copy(), files, may_be_shuffled=not self.is_recording)
        ]
        leaks = {
            "the label in numbers": label_copies(values, labels, free),
            "a counter or a clock": counters,
        }
        features = set(range(len(self.features)))
        for reason, found in leaks.items():
            if found and any(np.ptp(values[:, at]) for at in features.difference(found)):
                features -= set(found)
                names = listed(self.features[at] for at in found)
                self.notes.append(f"Left out {names}: {reason} (--keep makes it a feature).")
        return sorted(features)

    def _guessed_groups(
        self, group_codes: list[np.ndarray], labels: np.ndarray, files: np.ndarray
    ) -> np.ndarray | None:
        for (name, coder), codes in zip(self.group_coders.items(), group_codes, strict=True):
            groups = as_groups(codes, labels, files) if len(coder.codes) <= MAX_GROUPS else None
            if groups is not None:
                self.notes.append(
                    f"The folds keep each {quoted(name)} on one side, in {groups.max() + 1:,} "
                    "groups; --group names another column, and --ignore turns this off."
                )
                return groups
        return None

    def _check_late_columns(self) -> None:
        rows = self.survey.counts.sum()
        for name, count in self.late_numbers.most_common(1):
            require(
                count < _LATE_SHARE * rows,
                f"column {quoted(name)} starts empty, and has a number in only {count:,} of "
                f"{rows:,} rows: pass --keep {quoted(name)} to train on those rows, or "
                f"--ignore {quoted(name)} to train on all rows without it",
            )

    def _note_losses(self, kept_classes: dict[str, int]) -> list[str]:
        """Adds a note for each kind of row that was left out, and returns the warnings."""
        for fault, tally in self.lost.items():
            if tally.count:
                self.notes.append(f"Left out {counted(tally.count, 'row')} with {fault}: {tally}.")
        warnings, kept = [], self.sample.counts.sum()
        if self.missing.rows > kept / 4:
            advice = self.missing.advice()
            require(len(kept_classes) > 1, f"too few whole rows in {self.where}: {advice}")
            share = self.missing.rows / (self.missing.rows + kept)
            warnings.append(f"{share:.0%} of the rows are left out: {advice}.")
        if self.reader.gaps and self.is_recording:
            self.notes.append(
                f"The recordings are split at {counted(self.reader.gaps, 'gap')} in time."
            )
        if gone := [name for name in self.reader.classes.codes if name not in kept_classes]:
            self.notes.append(f"No whole row is left of the class {listed(gone)}.")
        return warnings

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
        _check_lengths(classes, "the label")
        has_fractions = any("." in name.rstrip("0")[:-1] and is_number(name) for name in classes)
        most = 50 if has_fractions else MAX_CLASSES
        if self.label_column and len(classes) > min(most, max(20, self.sample.counts.sum() / 2)):
            raise LvqError(
                f"{source} has {len(classes)} different values in {self.sample.counts.sum():,} "
                "rows, so they are not classes: name the column of classes with --label"
            )


def _check_lengths(names: list[str], what: str) -> None:
    for name in names:
        require(
            len(name.encode()) <= LONGEST_LITERAL,
            f"{what} {quoted(name)} is over the limit of {LONGEST_LITERAL:,} bytes: shorten it",
        )


def _has_label_column(file: str, options: ReadOptions) -> bool:
    if options.label_from:
        return False
    if not Path(file).is_file():
        return True  # a pipe can be read only once, and has no name that could be a class
    with open_table(file, options, []) as table:
        return any(map(is_label_name, table.names))
