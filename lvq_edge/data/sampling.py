"""Subsampling: `stratified` for rows in memory, and `Reservoir` for a stream of any length.

Both give every class the same quota, so a rare class keeps all of its rows.
"""

import numpy as np


def stratified(labels: np.ndarray, most: int, least: int = 20) -> tuple[np.ndarray, np.ndarray]:
    """About `most` rows, evenly spaced within each class, and how many rows each stands for.

    The quota of a class is at least `least` rows.
    """
    counts = np.bincount(labels)
    quota = len(labels) if len(labels) <= most else max(most // len(counts[counts > 0]), least)
    strides = np.maximum(-(-counts // quota), 1)
    places = [np.flatnonzero(labels == label)[::stride] for label, stride in enumerate(strides)]
    kept = np.sort(np.concatenate(places))
    return kept, strides[labels[kept]].astype(np.float32)


class Reservoir:
    """A random sample of at most `limit` rows of a stream, with labels from 0 to `classes` - 1.

    Each row has a random key that depends only on its position in the stream, and a class keeps
    the rows with its lowest keys. With one class, the sample is uniform. The rows of a `block`
    share a key, so that a recording keeps consecutive samples; each class may then exceed its
    quota by part of a block.
    """

    def __init__(self, classes: int, limit: int, block: int = 1) -> None:
        self.counts = np.zeros(classes, np.int64)  # of all rows that were added, kept or not
        self._limit, self._block = limit, block
        self._highest_keys = np.full(classes, np.iinfo(np.uint64).max, np.uint64)
        self._pieces: list[list[np.ndarray]] = []  # each is [keys, labels, *columns]
        self._held = 0

    def add(self, labels: np.ndarray, *columns: np.ndarray) -> None:
        """Each of `columns` has an entry of any shape for each label. They are not copied."""
        first, offset = divmod(int(self.counts.sum()), self._block)
        blocks = (offset + np.arange(len(labels))) // self._block
        keys = np.random.PCG64(0).advance(first).random_raw(len(labels))[blocks]
        self.counts += np.bincount(labels, minlength=len(self.counts))
        piece = [keys, labels, *columns]
        if not (stays := keys <= self._highest_keys[labels]).all():
            piece = [array[stays] for array in piece]
        if len(piece[0]) or not self._pieces:
            self._pieces.append(piece)
        self._held += len(piece[0])
        if self._held > 1.5 * self._limit:
            self._thin()

    def arrays(self) -> list[np.ndarray]:
        """The labels and columns of the kept rows, in the stream's order. More rows may follow."""
        if self._held > self._limit:
            self._thin()
        if len(self._pieces) > 1:
            # Popping frees a column's pieces as soon as they are joined, which halves the peak.
            width = len(self._pieces[0])
            self._pieces = [
                [np.concatenate([p.pop(0) for p in self._pieces]) for _ in range(width)]
            ]
        return self._pieces[0][1:]

    def weights(self, labels: np.ndarray) -> np.ndarray:
        """How many rows of the stream each row stands for, in a sample with these labels."""
        return self.counts[labels] / np.bincount(labels)[labels]

    def _thin(self) -> None:
        keys, labels = (np.concatenate([piece[at] for piece in self._pieces]) for at in (0, 1))
        quota = _quota(self.counts, self._limit)
        for label in np.flatnonzero(self.counts > quota):
            self._highest_keys[label] = np.partition(keys[labels == label], quota - 1)[quota - 1]
        for piece in self._pieces:
            stays = piece[0] <= self._highest_keys[piece[1]]
            piece[:] = [array[stays] for array in piece]
        self._held = sum(len(piece[0]) for piece in self._pieces)


def _quota(counts: np.ndarray, limit: int) -> int:
    """The largest q with sum(min(counts, q)) <= limit. It only falls as the counts grow."""
    ordered = np.sort(counts)
    smaller = np.cumsum(ordered) - ordered
    return max(1, int(((limit - smaller) // np.arange(len(ordered), 0, -1)).max()))
