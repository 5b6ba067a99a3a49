"""The wording of notes and errors about data."""

import numpy as np

from lvq_edge.text import NAMES_LISTED


def add_note(notes: list[str], note: str) -> None:
    """What holds for a hundred files is still said once."""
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
