"""How parts and kernels reach Numba and its disk cache.

Numba's own cache numbers its files in a shared index, so two first runs can swap their machine
code, and a damaged file or a full disk ends the run. Here each signature has one file, with a
checksum. This builds on private parts of Numba that any release may change, so every exception
counts as a cache miss.

A part is a NamedTuple with ordinary methods, so it also runs as plain Python, in any precision.
"""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event, types
from numba.extending import overload_method, register_jitable

from lvq_edge.files import write_atomically

CHECKSUM_BYTES = 32

# The flags "nnan" and "ninf" stay off, since costs compare with infinity.
OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    # A call that is not inlined can reach another copy of its function in a run that compiles than
    # in one that reads the cache. The copies round differently, so a seed would give two models.
    "forceinline": True,
}

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba only watches a kernel's own file, and would run the old code of an edited part.
SOURCE_HASH = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()[:12]


def _cache_for(function: Callable[..., Any]) -> Any:
    """Numba's private names are used only in here, where the caller can survive their loss."""
    from numba.core.caching import FunctionCache
    from numba.core.serialize import dumps

    class KernelCache(FunctionCache):
        _cache_file: Entries

        def __init__(self) -> None:
            super().__init__(function)
            del self._cache_file  # this raises if Numba now keeps its index under another name
            self._cache_file = Entries(Path(self.cache_path), self._impl.filename_base, dumps)

        def load_overload(self, *arguments: Any, **options: Any) -> Any:
            with contextlib.suppress(Exception):
                return super().load_overload(*arguments, **options)
            return None

        def save_overload(self, *arguments: Any, **options: Any) -> None:
            with contextlib.suppress(Exception):
                super().save_overload(*arguments, **options)

    return KernelCache()


class Entries:
    """One file for each signature. It replaces Numba's IndexDataCacheFile."""

    def __init__(self, folder: Path, stem: str, dumps: Callable[[Any], bytes]) -> None:
        self._folder, self._stem, self._dumps = folder, stem, dumps

    def save(self, key: Any, data: Any) -> None:
        content = self._dumps((key, data))
        write_atomically(self._path(key), hashlib.sha256(content).digest() + content)

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() != checksum:
            return None
        stored_key, data = pickle.loads(content)
        return data if stored_key == key else None

    def _path(self, key: Any) -> Path:
        signature, *rest = key
        words = repr([numba.__version__, *map(str, signature), *rest])
        return self._folder / f"{self._stem}.{hashlib.sha256(words.encode()).hexdigest()[:16]}.nbc"


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL."""
    function.__qualname__ += f"_{SOURCE_HASH}"
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    # If no folder is writable, or Numba's private cache classes have changed, the kernel is
    # compiled at every start.
    with contextlib.suppress(Exception):
        compiled._cache = _cache_for(function)
    return compiled


def jitable(function: Function) -> Function:
    """Let kernels and parts call a function, which stays plain Python for other callers."""
    return register_jitable(**OPTIONS)(function)


def bind_methods(*methods: Callable[..., Any]) -> None:
    """Let kernels call these methods on any part that has one of the same name and arguments."""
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
