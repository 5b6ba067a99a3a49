"""Laying out text for a terminal."""

import os
import shlex
from collections.abc import Iterable, Sequence

import click

from lvq_edge.text import printable

NAMES_SHOWN = 40


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more


def percent(share: float) -> str:
    return "-" if share != share else f"{share:.1%}"


def field(name: str, text: str) -> str:
    """`text` beside its name, wrapped."""
    return click.wrap_text(printable(text), 100, f"{name:<12}", " " * 12)


def next_line(*words: object) -> str:
    """The command to run next. It is never wrapped, so that it can be pasted into a shell."""
    return f"{'Next':<12}lvq-edge {' '.join(_quoted(str(word)) for word in words)}"


def _quoted(word: str) -> str:
    """A terminal would obey control characters, so they are spelled in the shell's $'...' form."""
    if word.isprintable():
        return shlex.quote(word)
    plain = (c if c.isprintable() and c not in "'\\" else _octal(c) for c in word)
    return f"$'{''.join(plain)}'"


def _octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))


def table(rows: Iterable[Sequence[str]]) -> str:
    """Indented columns: the first to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(["", row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


def print_notes(notes: Iterable[str]) -> None:
    """On standard error, which leaves standard output to the results."""
    for note in notes:
        click.echo(f"Note: {printable(note)}", err=True)
