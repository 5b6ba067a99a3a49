"""The label of a window that may span a change of label."""

import numpy as np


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
