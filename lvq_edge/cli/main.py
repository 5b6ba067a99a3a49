"""The command group, and the one place where failures become messages."""

import errno
import os
import sys
from pathlib import Path
from typing import Any

import click

from lvq_edge import __version__
from lvq_edge.cli.adapt import adapt
from lvq_edge.cli.evaluate import evaluate
from lvq_edge.cli.export import export
from lvq_edge.cli.info import info
from lvq_edge.cli.predict import predict
from lvq_edge.cli.query import query
from lvq_edge.cli.report import report
from lvq_edge.cli.stopping import stop_on_signals
from lvq_edge.cli.train import train
from lvq_edge.cli.verify import verify
from lvq_edge.errors import LvqError
from lvq_edge.text import printable


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LvqError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("out of memory; use fewer rows or prototypes") from error
        except OSError as error:
            if error.errno == errno.EPIPE:  # click ends quietly when the reader has gone
                raise
            raise _in_words(error) from error


def _in_words(error: OSError) -> click.ClickException:
    place = f"{error.filename}: " if error.filename else ""
    return click.ClickException(printable(f"{place}{error.strerror or error}"))


@click.group(
    cls=Commands,
    commands=[train, evaluate, predict, info, export, verify, report, query, adapt],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="lvq-edge")
def main() -> None:
    """Train a small prototype classifier and export it as fixed-point C."""
    # Our products are small: BLAS threads would only spin, and take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if hasattr(sys.stdout, "reconfigure"):  # a class name must not fail on a narrow console
        sys.stdout.reconfigure(errors="backslashreplace")


def run() -> None:
    """`main` as a process of its own."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed, as by a service manager
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    stop_on_signals()
    try:
        main(prog_name="lvq-edge")
    except OSError as error:  # from printing the help
        _in_words(error).show()
        sys.exit(1)
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # already reported, and Python would try again on its way out
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
