"""Subsampling: of rows in memory, and of a stream in bounded memory.

Each row draws a ticket that depends on its place in the log alone. A class keeps the rows with its
lowest tickets, up to one quota for all classes, so rare classes keep every row. In a recording,
a whole stretch of rows shares one ticket.
"""

import numpy as np

from lvq_edge.data.options import MAX_CLASSES

MAX_ROWS = 400_000
MAX_CELLS = 40_000_000
MAX_SAMPLES = 4_000_000
MAX_SAMPLE_CELLS = 60_000_000


def stratified(labels: np.ndarray, most: int, least: int = 20) -> tuple[np.ndarray, np.ndarray]:
    """About `most` rows, evenly spaced within each class, and how many rows each stands for.

    All classes have one quota of at least `least` rows, so a rare class keeps all of its own.
    """
    counts = np.bincount(labels)
    quota = len(labels) if len(labels) <= most else max(most // len(counts[counts > 0]), least)
    strides = np.maximum(-(-counts // quota), 1)
    places = [np.flatnonzero(labels == label)[::stride] for label, stride in enumerate(strides)]
    kept = np.sort(np.concatenate(places))
    return kept, strides[labels[kept]].astype(np.float32)


def row_limit(features: int, stretch: int) -> int:
    if stretch > 1:
        return min(MAX_SAMPLES, MAX_SAMPLE_CELLS // features)
    return min(MAX_ROWS, MAX_CELLS // features)


class Reservoir:
    """Rows as parallel arrays, of which the first holds the labels."""

    def __init__(self, limit: int, stretch: int) -> None:
        self.counts = np.zeros(MAX_CLASSES, np.int64)  # of all rows, kept or not
        self._limit, self._stretch = limit, stretch
        self._highest = np.full(MAX_CLASSES, np.iinfo(np.uint64).max, np.uint64)
        self._parts: list[list[np.ndarray]] = []
        self._held = 0

    def add(self, labels: np.ndarray, *others: np.ndarray) -> None:
        start = int(self.counts.sum())
        stretches = np.arange(start, start + len(labels)) // self._stretch
        first = start // self._stretch
        tickets = _tickets(first, len(labels))[stretches - first]
        self.counts += np.bincount(labels, minlength=MAX_CLASSES)
        part = [tickets, labels, *others, stretches.astype(np.int32)]
        if not (stays := tickets <= self._highest[labels]).all():
            part = [array[stays] for array in part]
        self._parts.append(part)
        self._held += len(part[0])
        if self._held > 1.5 * self._limit:
            self._thin(self._limit)

    def arrays(self) -> list[np.ndarray]:
        """Those that were added, and the number of each row's stretch. This empties the sample."""
        if self._held > self._limit:
            self._thin(self._limit)
        # Each column's pieces are freed as it is joined.
        return [
            np.concatenate([p.pop(1) for p in self._parts]) for _ in range(len(self._parts[0]) - 1)
        ]

    def _thin(self, limit: int) -> None:
        tickets, labels = (np.concatenate([part[at] for part in self._parts]) for at in (0, 1))
        quota = _quota(self.counts, limit)
        for label in np.flatnonzero(self.counts > quota):
            self._highest[label] = np.partition(tickets[labels == label], quota - 1)[quota - 1]
        for part in self._parts:
            stays = part[0] <= self._highest[part[1]]
            part[:] = [array[stays] for array in part]
        self._held = sum(len(part[0]) for part in self._parts)


def _quota(counts: np.ndarray, limit: int) -> int:
    """The largest q with sum(min(counts, q)) <= limit. It only falls as the counts grow."""
    ordered = np.sort(counts)
    smaller = np.cumsum(ordered) - ordered
    return max(1, int(((limit - smaller) // np.arange(len(ordered), 0, -1)).max()))


def _tickets(start: int, count: int) -> np.ndarray:
    return np.random.PCG64(0).advance(start).random_raw(count)
