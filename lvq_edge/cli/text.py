"""The lines of a terminal: named fields, the next command, and notes."""

import os
import shlex
from collections.abc import Iterable

import click

from lvq_edge.text import printable

LINE_WIDTH, NAME_WIDTH = 100, 12


def field(name: str, text: str) -> str:
    """`text` beside its name, wrapped."""
    return click.wrap_text(printable(text), LINE_WIDTH, name.ljust(NAME_WIDTH), " " * NAME_WIDTH)


def next_line(*words: object) -> str:
    """The command to run next. It is never wrapped, so that it can be pasted into a shell."""
    return "Next".ljust(NAME_WIDTH) + " ".join(_quoted(str(word)) for word in ("lvq-edge", *words))


def _quoted(word: str) -> str:
    """A terminal would obey control characters, so they are spelled in the shell's $'...' form."""
    if word.isprintable():
        return shlex.quote(word)
    plain = (c if c.isprintable() and c not in "'\\" else _octal(c) for c in word)
    return f"$'{''.join(plain)}'"


def _octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))


def print_notes(notes: Iterable[str]) -> None:
    """Notes go to standard error, which leaves standard output to the results."""
    for note in notes:
        click.echo(f"Note: {printable(note)}", err=True)
