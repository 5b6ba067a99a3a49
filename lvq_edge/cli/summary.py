"""Printing a Summary, and laying out other text for a terminal."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lvq_edge.text import printable

if TYPE_CHECKING:  # These load NumPy, which `--help` goes without.
    from lvq_edge.pipeline import Outcome
    from lvq_edge.report.summary import Summary, TextTable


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


def print_summary(summary: "Summary", as_json: bool = False) -> None:
    click.echo(json.dumps(summary.values, indent=2) if as_json else "\n".join(_lines(summary)))


def print_saved(output: Path, target: str) -> None:
    """Where a new model is, and the command that exports it."""
    family = "cortex-m" if target.startswith("cortex-m") else target
    named = [] if output == Path("model.lvq") else ["-m", output]
    click.echo(field("Saved", str(output)))
    click.echo(next_line("export", "--target", family, *named))


def print_training(outcome: "Outcome", output: Path) -> None:
    from lvq_edge.report.summary import of_training

    print_summary(of_training(outcome.model, outcome.dataset, outcome.notes))
    print_saved(output, outcome.model.record.target)


def _lines(summary: "Summary") -> Iterator[str]:
    for fact in summary.facts:
        yield field(fact.name, fact.text)
        if fact.table:
            yield from _table_lines(fact.table)


def _table_lines(table: "TextTable") -> Iterator[str]:
    """Indented, with names aligned to the left and numbers to the right."""
    cells = [list(map(printable, row)) for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.ljust if at < table.text_columns else str.rjust for at in range(len(widths))]
    for at, row in enumerate(cells, -1):
        mark = "" if table.marked is None else "* " if at == table.marked else "  "
        padded = (pad(cell, width) for pad, cell, width in zip(aligns, row, widths, strict=True))
        yield f"  {mark}{'  '.join(padded)}".rstrip()
