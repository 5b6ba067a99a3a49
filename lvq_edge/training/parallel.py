"""Running fits side by side: on all cores, or on a Dask cluster.

BLAS is held to one thread, which is faster on matrices this small and gives the same bits on any
number of cores.
"""

import contextlib
import functools
import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from importlib import metadata
from typing import TYPE_CHECKING, Any, TypeVar

import joblib
import scipy.linalg.cython_blas  # noqa: F401  Numba's BLAS has to be loaded to be limited
from threadpoolctl import ThreadpoolController

from lvq_edge import __version__
from lvq_edge.errors import LvqError, require

if TYPE_CHECKING:
    from distributed import Client


PATIENCE = 10  # seconds
ADVICE = "start the cluster again, or train without --scheduler"
Result = TypeVar("Result")
_controller = functools.cache(ThreadpoolController)
_lock = threading.Lock()
_limit = contextlib.ExitStack()
_users = 0


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last thread that needs it leaves."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def in_parallel(
    job: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], locally: bool = False
) -> list[Result]:
    """On all cores, or on the cluster that joblib is set to unless the jobs run `locally`."""
    # Dask would park plain arguments on one worker, and lose them if that one dies.
    calls = (joblib.delayed(functools.partial(job, *each))() for each in arguments)
    memory = "sharedmem" if locally else None
    return list(joblib.Parallel(-1, prefer="threads", require=memory, batch_size=1)(calls))


@contextlib.contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within this, `in_parallel` sends its jobs to the cluster, if there is an address."""
    if address is None:
        yield
        return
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
