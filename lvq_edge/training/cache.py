"""A disk cache of compiled kernels whose failures cost only time.

Numba's own numbers its files in a shared index, so two first runs can swap their machine code, and
a damaged file or a full disk ends the run. Here each signature has one file, with a checksum.
This builds on private parts of Numba that any release may change, so every exception counts as a
miss.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from lvq_edge.files import write_atomically

CHECKSUM_BYTES = 32


class KernelCache(caching.FunctionCache):
    _cache_file: "Entries"

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        del self._cache_file  # this raises if Numba now keeps its unsafe index under another name
        self._cache_file = Entries(Path(self.cache_path), self._impl.filename_base)

    def load_overload(self, *arguments: Any, **options: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(*arguments, **options)
        return None

    def save_overload(self, *arguments: Any, **options: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments, **options)


class Entries:
    """In the place of Numba's IndexDataCacheFile."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder, self._stem = folder, stem

    def save(self, key: Any, data: Any) -> None:
        content = serialize.dumps((key, data))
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
