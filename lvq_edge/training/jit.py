"""How parts and kernels reach Numba and its disk cache.

A part is a NamedTuple with ordinary methods, so it also runs as plain Python, in any precision.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event, types
from numba.extending import overload_method, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Not "nnan" or "ninf": costs compare with infinity.
OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
}

# Numba only watches a kernel's own file, and would run the old code of an edited part.
SOURCE_HASH = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL."""
    function.__qualname__ += f"_{SOURCE_HASH}"
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    # If no folder is writable, or Numba's private cache classes have changed, the kernel is
    # compiled at every start.
    with contextlib.suppress(Exception):
        from lvq_edge.training.cache import KernelCache

        compiled._cache = KernelCache(function)
    return compiled


def jitable(function: Function) -> Function:
    """Let kernels and parts call a function, which stays plain Python for other callers."""
    return register_jitable(**OPTIONS)(function)


def bind_methods(*methods: Callable[..., Any]) -> None:
    """Let kernels call, on any part, what has the name and the arguments of one of these."""
    for method in methods:
        options: dict[str, Any] = {"strict": False, "jit_options": OPTIONS}
        overload_method(types.BaseNamedTuple, method.__name__, **options)(_finder_of(method))


def _finder_of(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def find(part: Any, *_arguments: Any) -> Any:
        return getattr(part.instance_class, method.__name__)

    return find


@contextlib.contextmanager
def when_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, if a kernel turns out not to be in the cache."""
    once = functools.cache(announce)

    class Listener(event.Listener):
        def on_start(self, _event: event.Event) -> None:
            once()

        def on_end(self, _event: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
