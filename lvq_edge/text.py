"""Users' text, names and numbers, as they stand in messages and summaries."""

import math
from collections.abc import Iterable, Sequence

LONGEST_LITERAL = 4000  # bytes in a name; C99 guarantees string literals of 4095
NAMES_LISTED = 5  # in a one-line message
NAMES_SHOWN = 40  # in a summary


def printable(text: str) -> str:
    """Users' text, with its control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def percent(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.1%}"


def quoted(text: str) -> str:
    """A user's text, short and on one line."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Iterable[str]) -> str:
    """The first few names, quoted, for a one-line message."""
    return listing(list(map(quoted, texts)), NAMES_LISTED)


def listing(names: Sequence[str], most: int = NAMES_SHOWN) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
