"""Users' text and counts, as they stand in messages."""

from collections.abc import Iterable

LONGEST_LITERAL = 4000  # C99 promises 4095 bytes


def printable(text: str) -> str:
    """Users' text, with its control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


NAMES_LISTED = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def quoted(text: str) -> str:
    """A user's text, short and on one line."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Iterable[str]) -> str:
    names = list(texts)
    rest = f" and {len(names) - NAMES_LISTED:,} more" if len(names) > NAMES_LISTED else ""
    return ", ".join(map(quoted, names[:NAMES_LISTED])) + rest
