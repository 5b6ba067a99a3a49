"""What a reader tells its user about data that trains, but perhaps not as expected."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from lvq_edge.data.cells import is_number, to_number
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.names import normalised
from lvq_edge.text import NAMES_LISTED, counted, listed, quoted

_MOST_PATTERNS = 2000
_ROWS, _MAX_CHANNELS, _MIN_RUN = 50_000, 24, 64  # for `looks_like_time_series`
TIME_SERIES_HINT = (
    "The rows look like consecutive samples of a signal, and each was classified alone. "
    "For features over time, add --window N, the number of samples in a second or two."
)


def add_note(notes: list[str], note: str) -> None:
    """A note that holds for many files is added only once."""
    if note not in notes:
        notes.append(note)


class LineTally:
    """Counts lines over many files, and remembers the first few."""

    def __init__(self) -> None:
        self.count = 0
        self._first: dict[str, list[int]] = {}

    def add(self, place: str, lines: np.ndarray) -> None:
        if len(lines) and self.count < NAMES_LISTED:
            self._first.setdefault(place, []).extend(lines[: NAMES_LISTED - self.count].tolist())
        self.count += len(lines)

    def __str__(self) -> str:
        places = (
            f"{place}{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
            for place, lines in self._first.items()
        )
        return "; ".join(places) + " and more" * (self.count > NAMES_LISTED)


def look_alike_classes(classes: list[str]) -> list[str]:
    alike = defaultdict(list)
    for name in classes:
        key = (
            to_number(name, "," in name)
            if is_number(name)
            else re.sub(r"\.$", "", normalised(name))
        )
        alike[key].append(name)
    sets = [listed(names) for names in alike.values() if len(names) > 1]
    if not sets:
        return []
    shown = "; ".join(sets[:3]) + "; ..." * (len(sets) > 3)
    return [f"These labels differ only in case or spelling, and stay separate classes: {shown}."]


class MissingValues:
    """Counts which columns the incomplete rows lack, in order to advise on --ignore."""

    def __init__(self, features: Sequence[str]) -> None:
        self._features = features
        self.rows = 0
        self._counts = np.zeros(len(features), np.int64)
        self._patterns: Counter[bytes] = Counter()  # which columns a row lacks, as bits

    def add(self, is_missing: np.ndarray) -> None:
        """For rows that would train if they were whole."""
        self.rows += len(is_missing)
        self._counts += is_missing.sum(axis=0)
        packed = np.ascontiguousarray(np.packbits(is_missing, axis=1))
        patterns, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_counts=True)
        for pattern, count in zip(map(bytes, patterns), counts.tolist(), strict=True):
            if pattern in self._patterns or len(self._patterns) < _MOST_PATTERNS:
                self._patterns[pattern] += count

    def advice(self) -> str:
        """Names the fewest of the emptiest columns without which half of the rows come back."""
        order = np.argsort(-self._counts, kind="stable")
        ranks = np.argsort(order)
        regained = np.zeros(len(order), np.int64)
        for pattern, count in self._patterns.items():
            lacking = np.flatnonzero(np.unpackbits(np.frombuffer(pattern, np.uint8)))
            regained[ranks[lacking].max() :] += count
        worst = quoted(self._features[order[0]])
        cause = f"{worst} is missing in {counted(self._counts.max(), 'row')}"
        for last in np.flatnonzero(2 * regained[:-1] >= self.rows)[:1]:
            names = listed(self._features[at] for at in sorted(order[: last + 1]))
            bound = "at least " * (self._patterns.total() < self.rows)
            back = f"{bound}{counted(regained[last], 'row')}"
            return f"{cause}; fill in the gaps, or --ignore {names} to get {back} back"
        return f"{cause}; fill in the gaps, as leaving out columns would not bring most rows back"


def looks_like_time_series(dataset: Dataset) -> bool:
    """Few channels, in long runs, where each row is much like the one before."""
    values, runs = dataset.values[:_ROWS].astype(float), dataset.runs[:_ROWS]
    starts = np.flatnonzero(np.diff(runs, prepend=-1))
    lengths = np.diff(starts, append=len(runs))
    if values.shape[1] > _MAX_CHANNELS or lengths[lengths >= _MIN_RUN].sum() < len(runs) / 2:
        return False
    # Each run is centred, so that a table sorted by class does not count.
    values -= np.repeat(np.add.reduceat(values, starts) / lengths[:, None], lengths, axis=0)
    power = (values**2).sum(axis=0)
    lagged = (values[1:] * values[:-1])[runs[1:] == runs[:-1]].sum(axis=0)
    correlations = lagged[power > 0] / power[power > 0]
    # One smooth column among several is not enough, since a table may be sorted by it.
    return bool(
        (correlations > 0.5).sum() >= max(min(2, len(correlations)), len(correlations) / 2, 1)
    )
