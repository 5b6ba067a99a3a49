"""`--scheduler`: the search's trials on a Dask cluster."""

import contextlib
import functools
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from importlib import metadata
from typing import TYPE_CHECKING, Any

import click

from lvq_edge import __version__
from lvq_edge.errors import LvqError, require

if TYPE_CHECKING:
    from distributed import Client

PATIENCE = 10  # seconds
ADVICE = "start the cluster again, or train without --scheduler"


def scheduler_option(command: Callable[..., Any]) -> Callable[..., Any]:
    @click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run the search on a Dask cluster; its workers see the data.",
    )
    @functools.wraps(command)
    def on_cluster(*args: Any, scheduler: str | None, **given: Any) -> Any:
        with contextlib.nullcontext() if scheduler is None else cluster(scheduler):
            return command(*args, **given)

    return on_cluster


@contextlib.contextmanager
def cluster(address: str) -> Iterator[None]:
    """Within this, joblib sends its jobs to the cluster."""
    import joblib

    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise LvqError("--scheduler needs Dask; install lvq-edge with the extra `dask`") from error
    logging.getLogger("distributed.client").disabled = True  # it prints what it also raises
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise LvqError(f"no Dask scheduler answers at {address}; {ADVICE}") from error
    finished = threading.Event()
    with client:
        try:
            client.wait_for_workers(1, PATIENCE)
            versions = client.run(metadata.version, "lvq-edge", on_error="return")
            for worker, found in versions.items():
                require(found == __version__, f"the worker {worker} lacks lvq-edge {__version__}")
            threading.Thread(target=_watch_workers, args=(client, finished), daemon=True).start()
            with joblib.parallel_config(backend="dask"):
                yield
        except LvqError:
            raise
        except Exception as error:
            if client.status != "running" or isinstance(error, CommClosedError):
                raise LvqError(f"lost the Dask scheduler at {address}; {ADVICE}") from error
            if isinstance(error, CancelledError | KilledWorker | TimeoutError):
                problem = f"the Dask scheduler at {address} has no workers that stay alive"
                raise LvqError(f"{problem}; {ADVICE}") from error
            raise
        finally:
            finished.set()


def _watch_workers(client: "Client", finished: threading.Event) -> None:
    """Cancel the jobs once all workers have been gone a while, since Dask would wait for ever."""
    from distributed import Future

    idle_seconds = 0
    while not finished.wait(1):
        with contextlib.suppress(Exception):  # the main thread reports a lost scheduler
            idle_seconds = 0 if client.nthreads() else idle_seconds + 1
            if idle_seconds >= PATIENCE:
                client.cancel([Future(key, client) for key in list(client.futures)])
