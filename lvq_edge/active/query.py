"""The rows or windows of a stream that a model is least sure of, and the sheet that lists them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lvq_edge.calibrate.model import without_rules
from lvq_edge.data.cells import is_missing, is_number
from lvq_edge.data.formats import open_table
from lvq_edge.data.names import is_label_name, normalised
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.reader import Batch
from lvq_edge.data.roles import match_roles
from lvq_edge.data.rows import fingerprints, squared_distances
from lvq_edge.data.sources import find_files
from lvq_edge.data.stream import MajorityLabels, fetch_rows
from lvq_edge.errors import require
from lvq_edge.fixed.model import FixedModel, Preprocessed, Preprocessor
from lvq_edge.saved.columns import Columns
from lvq_edge.saved.model import SavedModel

MOST_PICKS = 10_000
NEAR = 0.1  # in standard deviations: the root mean square difference between near-duplicates
BLOCK = 256


class Picks(NamedTuple):
    rows: np.ndarray
    margins: np.ndarray
    points: np.ndarray

    def take(self, chosen: np.ndarray) -> "Picks":
        return Picks(*(column[chosen] for column in self))


class Picker:
    """Keeps the rows of the smallest margins in bounded memory, and passes over near-duplicates.

    Rows under `gap` apart also count as near-duplicates, since their windows overlap.
    """

    def __init__(self, count: int, centre: np.ndarray, spread: np.ndarray, gap: int = 1) -> None:
        require(0 < count <= MOST_PICKS, f"ask for 1 to {MOST_PICKS:,} rows at a time")
        self._count, self._centre, self._spread, self._gap = count, centre, spread, gap
        # With few features, `count` rows could not all be NEAR apart, so the bound shrinks.
        self._radius = len(centre) * min(NEAR, count ** (-1 / len(centre))) ** 2
        # A later row can displace several picks that are near it, so twice as many are kept.
        self._capacity, self._threshold = 2 * count + 16, np.inf
        self._waiting = [Picks(np.empty(0, np.int64), np.empty(0), np.empty((0, len(centre))))]

    def offer(self, rows: np.ndarray, margins: np.ndarray, values: np.ndarray) -> None:
        """`rows` rise from one call to the next. Of equal margins, the first wins."""
        below = np.flatnonzero(margins < self._threshold)
        points = np.clip((values[below] - self._centre) / self._spread, -1e5, 1e5)
        self._waiting.append(Picks(rows[below], margins[below], points))
        if sum(len(picks.rows) for picks in self._waiting) > 2 * self._capacity:
            self._waiting = [best := self._best(self._capacity)]
            self._threshold = best.margins[-1] if len(best.rows) == self._capacity else np.inf

    def rows(self) -> np.ndarray:
        """The least certain first; fewer than asked for if no more are distinct."""
        return self._best(self._count).rows

    def _best(self, count: int) -> Picks:
        offered = Picks(*map(np.concatenate, zip(*self._waiting, strict=True)))
        order = np.argsort(offered.margins, kind="stable")
        chosen: list[int] = []
        for start in range(0, len(order), BLOCK):
            block = order[start : start + BLOCK]
            block = block[~self._near(offered, block, np.array(chosen, np.int64)).any(axis=1)]
            near, is_free = self._near(offered, block, block), np.ones(len(block), bool)
            for at in range(len(block)):
                if is_free[at]:
                    chosen.append(block[at])
                    is_free &= ~near[at]
            if len(chosen) >= count:
                break
        return offered.take(np.array(chosen[:count], np.int64))

    def _near(self, offered: Picks, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        is_alike = squared_distances(offered.points[these], offered.points[those]) < self._radius
        return is_alike | (np.abs(offered.rows[these, None] - offered.rows[those]) < self._gap)


class Pool:
    """Takes consecutive pieces of data, and picks by the margin that the model gives each row."""

    def __init__(self, model: FixedModel, columns: Columns, count: int) -> None:
        self._model, self._span = without_rules(model), model.frontend.span
        self._picker = Picker(count, columns.centre, columns.spread, self._span)
        self._skipped, self._start = np.empty(0, np.uint64), 0

    def skip(self, batches: Iterable[Batch]) -> None:
        """Never ask for rows or windows that equal these."""
        preprocess = Preprocessor(self._model)
        for batch in batches:
            values = preprocess(batch.values, batch.segments).values
            self._skipped = np.union1d(self._skipped, keys_of(values))

    def add(self, prepared: Preprocessed, is_unlabelled: np.ndarray) -> None:
        """The next piece of the pool; `is_unlabelled` has an entry for each of its rows."""
        is_open = prepared.is_whole & is_unlabelled[prepared.rows]
        if len(self._skipped):
            is_open &= ~np.isin(keys_of(prepared.values), self._skipped)
        chosen = slice(None) if is_open.all() else is_open
        margins = self._model.classify(prepared.x[chosen]).margin
        self._picker.offer(self._start + prepared.rows[chosen], margins, prepared.values[chosen])
        self._start += len(is_unlabelled)

    def add_batches(self, batches: Iterable[Batch]) -> None:
        """The rows of files, where a label such as ? or NA is none unless the model knows it."""
        preprocess, majority = Preprocessor(self._model), MajorityLabels(self._span)
        for batch in batches:
            prepared = preprocess(batch.values, batch.segments)
            blanks = [n not in self._model.classes and is_missing(n) for n in batch.classes]
            is_blank = np.array([*blanks, True])  # The last entry serves the label -1.
            is_unlabelled = np.zeros(len(batch.lines), bool)
            is_unlabelled[prepared.rows] = is_blank[majority(batch.labels, prepared.rows)]
            self.add(prepared, is_unlabelled)

    def picks(self) -> np.ndarray:
        """The row of each pick, or its window's first, from 0. The least certain comes first."""
        return self._picker.rows() - (self._span - 1)


def keys_of(values: np.ndarray) -> np.ndarray:
    return fingerprints(values, np.zeros(len(values), np.int64))


def sheet(
    model: SavedModel, sources: Sequence[str], options: ReadOptions, picks: np.ndarray
) -> list[list[str]]:
    """The CSV to fill in and give to `train`: a header, and each pick's rows as written."""
    span = model.fixed.frontend.span
    rows = (picks[:, None] + np.arange(span)).ravel().tolist()
    names, cells = fetch_rows(sources, rows, options)
    label = model.record.label_column or "label"
    features, pool_label = roles_in(model, sources, options)
    own = [unused(name, model.features) for name in ("row", "window_id")[: 1 + (span > 1)]]
    columns: dict[int, str] = {}
    for at, name in enumerate(names):
        if at in features:
            columns[at] = features[at]
        elif at != pool_label and normalised(name) != normalised(label) and not is_label_name(name):
            columns[at] = unused(name, [*own, *model.features, *columns.values()])

    lines = [[*own, *columns.values(), label]]
    for place, (row, written) in enumerate(zip(rows, cells, strict=True)):
        if options.decimal == "comma":  # `train` will be given the same flag.
            written = [cell.replace(".", ",") if is_number(cell) else cell for cell in written]
        window = [str(place // span + 1)] * (span > 1)
        if window and place and place % span == 0:  # An empty row keeps two windows apart.
            lines.append(["", *window, *[""] * (len(columns) + 1)])
        lines.append([str(row + 1), *window, *(written[at] for at in columns), ""])
    return lines


def roles_in(
    model: SavedModel, sources: Sequence[str], options: ReadOptions
) -> tuple[dict[int, str], int | None]:
    """The model's name for each column of the first file that is a feature; the label's column."""
    with open_table(find_files(sources, [])[0], options, []) as table:
        known = model.features, model.record.label_column, model.classes
        roles = match_roles(table, *known, seek_label=True, strict_flags=False)
    return dict(zip(roles.features, model.features, strict=True)), roles.label


def unused(name: str, taken: Sequence[str]) -> str:
    while normalised(name) in map(normalised, taken):
        name = f"pool_{name}"
    return name
