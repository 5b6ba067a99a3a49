"""The rows or windows that a model is least sure of, from a stream of any length."""

from typing import NamedTuple

import numpy as np

from lvq_edge.calibrate.thresholds import without_rules
from lvq_edge.data.rows import fingerprints, squared_distances
from lvq_edge.errors import require
from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.preprocessing import Preprocessed
from lvq_edge.saved.columns import Columns

MOST_PICKS = 10_000
NEAR = 0.1  # root mean square difference, in spreads
BLOCK = 256


class Picks(NamedTuple):
    rows: np.ndarray
    margins: np.ndarray
    points: np.ndarray

    def take(self, chosen: np.ndarray) -> "Picks":
        return Picks(*(column[chosen] for column in self))


class Picker:
    """Rows under `gap` apart also count as near-duplicates, since their windows overlap."""

    def __init__(self, count: int, centre: np.ndarray, spread: np.ndarray, gap: int = 1) -> None:
        require(0 < count <= MOST_PICKS, f"ask for 1 to {MOST_PICKS:,} rows at a time")
        self._count, self._centre, self._spread, self._gap = count, centre, spread, gap
        # Few dimensions have room for fewer rows.
        self._reach = len(centre) * min(NEAR, count ** (-1 / len(centre))) ** 2
        # A later row can displace several picks that are near it, so as many again stand by.
        self._held, self._bar = 2 * count + 16, np.inf
        self._waiting = [Picks(np.empty(0, np.int64), np.empty(0), np.empty((0, len(centre))))]

    def offer(self, rows: np.ndarray, margins: np.ndarray, values: np.ndarray) -> None:
        """`rows` rise from one call to the next. Of equal margins, the first wins."""
        hopeful = np.flatnonzero(margins < self._bar)
        points = np.clip((values[hopeful] - self._centre) / self._spread, -1e5, 1e5)
        self._waiting.append(Picks(rows[hopeful], margins[hopeful], points))
        if sum(len(picks.rows) for picks in self._waiting) > 2 * self._held:
            self._waiting = [best := self._best(self._held)]
            self._bar = best.margins[-1] if len(best.rows) == self._held else np.inf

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
        is_alike = squared_distances(offered.points[these], offered.points[those]) < self._reach
        return is_alike | (np.abs(offered.rows[these, None] - offered.rows[those]) < self._gap)


class Pool:
    def __init__(self, model: FixedModel, columns: Columns, count: int) -> None:
        windows, self._model = model.windows, without_rules(model)
        self.span = windows.length if windows and not windows.whole_rows else 1  # rows of a pick
        self._picker = Picker(count, columns.centre, columns.spread, self.span)
        self._done, self._start = np.empty(0, np.uint64), 0

    def skip(self, prepared: Preprocessed) -> None:
        """Never ask for rows or windows that equal these."""
        self._done = np.union1d(self._done, keys_of(prepared.values))

    def add(self, prepared: Preprocessed, is_unlabelled: np.ndarray) -> None:
        """The next piece of the pool; `is_unlabelled` has an entry for each of its rows."""
        is_open = prepared.is_whole & is_unlabelled[prepared.rows]
        if len(self._done):
            is_open &= ~np.isin(keys_of(prepared.values), self._done)
        chosen = slice(None) if is_open.all() else is_open
        margins = self._model.classify(prepared.x[chosen]).margin
        self._picker.offer(self._start + prepared.rows[chosen], margins, prepared.values[chosen])
        self._start += len(is_unlabelled)

    def picks(self) -> np.ndarray:
        """The row of each pick, or its window's first, from 0. The least certain comes first."""
        return self._picker.rows() - (self.span - 1)


def keys_of(values: np.ndarray) -> np.ndarray:
    return fingerprints(values, np.zeros(len(values), np.int64))
