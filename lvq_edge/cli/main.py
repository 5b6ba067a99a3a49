"""The command group, and how the process ends: with a message for each failure and signal."""

import ctypes
import errno
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from lvq_edge import __version__, files
from lvq_edge.cli.answers import evaluate, predict
from lvq_edge.cli.describe import info, report
from lvq_edge.cli.export import export
from lvq_edge.cli.improve import adapt, query
from lvq_edge.cli.train import train
from lvq_edge.cli.verify import verify
from lvq_edge.errors import LvqError
from lvq_edge.text import printable

SIGNALS: dict[int, bytes] = {signal.SIGINT: b"Interrupted.\n", signal.SIGTERM: b"Terminated.\n"}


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
            if error.errno == errno.EPIPE:  # Click ends quietly when the pipe's reader has gone.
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
    # The matrices are small, so BLAS threads would take time to start and then only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if hasattr(sys.stdout, "reconfigure"):  # The console's encoding may lack a name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")


def run() -> None:
    """`main` as a process of its own."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # A service manager may have closed it.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    _stop_on_signals()
    try:
        main(prog_name="lvq-edge")
    except OSError as error:  # Printing the help can fail outside `Commands.invoke`.
        _in_words(error).show()
        sys.exit(1)
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # This was reported already, and Python would flush again on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _stop_on_signals() -> None:
    """Make Ctrl-C and SIGTERM end the process at once, whatever it is doing.

    KeyboardInterrupt cannot: it waits for a kernel or a thread pool to finish, gets lost in the
    compiler's callbacks, and never comes during a read once Polars is loaded.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    watcher = threading.Thread(target=_watch, args=[receiver], daemon=True)
    watcher.start()

    def wait_for_the_end(*_signal: object) -> None:
        """If the main thread ran on, it would report the death of a child process as an error."""
        if not files.UNBROKEN.locked():
            watcher.join()

    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # A shell's background job ignores Ctrl-C.
            signal.signal(number, wait_for_the_end)


def _watch(receiver: socket.socket) -> None:
    while (number := receiver.recv(1)[0]) not in SIGNALS:
        pass
    files.abandon()
    with suppress(OSError):
        os.write(2, b"\n" * os.isatty(2) + SIGNALS[number])
    # Dying of the signal stops a calling script too. The default handler is restored through the
    # C API, since only the main thread may call signal.signal.
    ctypes.pythonapi.PyOS_setsig(number, None)
    signal.raise_signal(number)
