"""Streams users' files past a trained model, in bounded memory."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np

from lvq_edge.data.cells import escape_controls, is_number, to_number
from lvq_edge.data.clock import RateCheck
from lvq_edge.data.diagnostics import LineTally, add_note
from lvq_edge.data.formats import open_table
from lvq_edge.data.names import match_names
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.reader import Batch, Coder, RowReader
from lvq_edge.data.roles import match_roles
from lvq_edge.data.sources import file_names, find_files, folder_names
from lvq_edge.errors import require
from lvq_edge.text import counted, listed


def read_batches(
    sources: Sequence[str],
    features: Sequence[str],
    options: ReadOptions,
    *,
    label_column: str | None,
    classes: list[str],
    need_labels: bool,
    notes: list[str],
    rates: RateCheck | None = None,
) -> Iterator[Batch]:
    """One row for each line of data. A batch's classes are `classes`, then others met so far."""
    files = find_files(sources, notes)
    file_classes = _classes_in_paths(files, classes, options.label_from)
    by_path = options.label_from or (label_column is None and file_classes)
    reader = RowReader(_ModelCoder(classes, notes), rates)
    faulty, labelled = LineTally(), False
    names: list[str] = []
    for file, file_class in zip_longest(files, file_classes or ()):
        with open_table(file, options, notes) as table:
            if table.names != names or not table.has_header:
                names = table.names
                roles = match_roles(
                    table,
                    features,
                    label_column,
                    classes,
                    seek_label=not by_path,
                    strict_flags=need_labels,
                )
            require(
                not need_labels or roles.label is not None or file_classes,
                f"{table.file} has no label column, and neither it nor its folder is named after "
                "a class: add the labels, or name their column with --label",
            )
            if need_labels and roles.label is None:
                add_note(notes, "The labels are the names of the files or their folders.")
            for batch in reader.read(table, roles, file_class):
                faulty.add(table.place, batch.lines[~batch.is_whole])
                labelled = labelled or bool((batch.labels >= 0).any())
                yield batch
    require(labelled or not need_labels, f"no row of {listed(sources)} has a label: fill them in")
    if faulty.count:
        add_note(
            notes, f"A value is missing or infinite in {counted(faulty.count, 'row')}: {faulty}."
        )
    if need_labels and (unknown := list(reader.classes.codes)[len(classes) :]):
        add_note(notes, f"The model has no class {listed(unknown)}.")


def fetch_rows(
    sources: Sequence[str], rows: Sequence[int], options: ReadOptions
) -> tuple[list[str], list[list[str]]]:
    """The header, and the cells as written of these rows, counted from 0 as `read_batches` does.

    This reads the sources again, so take them through `sources.rereadable` first.
    """
    wanted = np.unique(np.asarray(rows, np.int64))
    header: list[str] = []
    found: dict[int, dict[int, str]] = {}
    start = 0
    for file in find_files(sources, []):
        with open_table(file, options, []) as table:
            if header and not table.has_header and len(table.names) == len(header):
                table.names = header
            places = []
            for name, place in zip(table.names, match_names(table.names, header), strict=True):
                places.append(len(header) if place is None else place)
                header += [name] * (place is None)
            for chunk in table.chunks([], range(len(places))):
                end = start + len(chunk.lines)
                here = wanted[(start <= wanted) & (wanted < end)]
                columns = [
                    texts.gather(here - start).fill_null("") for texts in chunk.texts.values()
                ]
                for row, *cells in zip(here.tolist(), *columns, strict=True):
                    if table.decimal_comma:
                        cells = [_with_point(cell) for cell in cells]
                    found[row] = dict(zip(places, cells, strict=True))
                start = end
                if len(found) == len(wanted):
                    break
        if len(found) == len(wanted):
            break
    require(len(found) == len(wanted), f"{listed(sources)} changed while it was being read")
    return header, [[found[row].get(at, "").strip() for at in range(len(header))] for row in rows]


def _with_point(cell: str) -> str:
    """A number with a decimal point, since the cells are written out with commas between them."""
    is_decimal = "," in cell and is_number(cell.strip())
    return cell.replace(".", "").replace(",", ".") if is_decimal else cell


class _ModelCoder(Coder):
    """Also matches classes by value, as a spreadsheet turns 01 into 1, and pandas 1 into 1.0."""

    def __init__(self, classes: list[str], notes: list[str]) -> None:
        super().__init__(classes)
        self._notes = notes
        self._by_output = {escape_controls(name): name for name in classes}
        self._by_value = {to_number(name): name for name in classes}
        if len(self._by_value) < len(classes) or not all(map(is_number, classes)):
            self._by_value = {}

    def code(self, name: str) -> int:
        if name not in self.codes and (known := self._by_value.get(to_number(name))):
            add_note(self._notes, "Labels are matched to classes by value, as 1.0 to 1.")
            name = known
        return super().code(name if name in self.codes else self._by_output.get(name, name))


def _classes_in_paths(files: list[str], classes: list[str], choice: str | None) -> list[str] | None:
    """The files' own names or their folders', whichever name more of the model's classes."""
    levels = [] if choice == "files" else folder_names(files)
    levels += [] if choice == "folders" else [file_names(files)]
    known = set(classes)
    best = max(
        levels,
        key=lambda names: (sum(name in known for name in names), len(known.intersection(names))),
    )
    return best if choice or known.intersection(best) else None


class MajorityLabels:
    """Takes the labels of consecutive samples in pieces. Having no label, -1, counts as one."""

    def __init__(self, length: int) -> None:
        self._length, self._tail = length, np.empty(0, np.int32)

    def __call__(self, labels: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The commonest label of each window that ends at `ends`; a tie goes to its last sample."""
        if self._length == 1:
            return labels[ends]
        stops = ends + len(self._tail) + 1
        labels = np.concatenate([self._tail, labels])
        self._tail = labels[1 - self._length :]
        changes = np.cumsum(np.diff(labels, prepend=0) != 0)
        result = labels[stops - 1]
        for at in np.flatnonzero(changes[stops - 1] != changes[stops - self._length]).tolist():
            counts = np.bincount(labels[stops[at] - self._length : stops[at]] + 1)
            if counts.max() > counts[result[at] + 1]:
                result[at] = counts.argmax() - 1
        return result
