"""Counts missing values, and says which columns to give up to get the lost rows back."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lvq_edge.data.notes import counted, listed, quoted

_MOST_PATTERNS = 2000


class MissingValues:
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
