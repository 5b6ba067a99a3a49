"""Opens the files of data, and takes classes from their names."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from lvq_edge.data.cells import to_name
from lvq_edge.data.notes import add_note, listed
from lvq_edge.errors import require
from lvq_edge.files import scratch_folder

STDIN = "-"
DATA_SUFFIX = re.compile(r"\.(csv|tsv|tab|txt|dat|data|log|parquet|pq)(\.gz)?$", re.IGNORECASE)


@contextmanager
def open_bytes(file: str) -> Iterator[BinaryIO]:
    if file == STDIN:
        yield sys.stdin.buffer
    else:
        with Path(file).open("rb") as stream:
            yield stream


@contextmanager
def rereadable(sources: Sequence[str]) -> Iterator[list[str]]:
    """The same sources with pipes copied to disk, for a command that reads them twice."""
    with ExitStack() as stack:
        copies = list(sources)
        for index, source in enumerate(sources):
            if (first := sources.index(source)) < index:
                copies[index] = copies[first]
            elif source == STDIN or Path(source).is_fifo():
                folder = stack.enter_context(scratch_folder())
                copies[index] = str(Path(folder, f"input-{index + 1}"))
                with open_bytes(source) as pipe, Path(copies[index]).open("wb") as copy:
                    shutil.copyfileobj(pipe, copy)
        yield copies


def file_names(files: Sequence[str]) -> list[str]:
    """`idle.csv` and `idle.a3f1.csv` are both idle; the point in `load_0.5.csv` stays."""
    stems = (DATA_SUFFIX.sub("", Path(file).name) for file in files)
    return [_readable(re.split(r"(?<!\d)\.|\.(?!\d+[a-zA-Z]{0,3}(?:\.|$))", s)[0]) for s in stems]


def folder_names(files: Sequence[str]) -> list[list[str]]:
    """Each file's folder, then each file's folder above that, and so on."""
    paths = [Path(os.path.normpath(Path(file).absolute())).parent.parts for file in files]
    return [list(map(_readable, level)) for level in zip(*map(reversed, paths), strict=False)]


@lru_cache(maxsize=1024)
def _readable(name: str) -> str:
    return to_name(os.fsencode(name).decode(errors="replace"))


def classes_from_paths(files: Sequence[str], choice: str | None, notes: list[str]) -> list[str]:
    """The class of each file: its folder's name where there are several folders, else its own."""
    stems, levels = file_names(files), folder_names(files)
    varying = [level for level in levels if len(set(level)) > 1]
    if choice == "files" or not (choice or varying):
        add_note(notes, "The classes are the names of the files.")
        return stems
    folders = next((level for level in varying if not _only_numbered(level)), None)
    folders = folders or (varying or levels)[0]
    require(
        choice or not _only_numbered(folders) or _only_numbered(stems) or _all_differ(stems),
        f"the classes may be the folders ({listed(dict.fromkeys(folders))}) or the files "
        f"({listed(dict.fromkeys(stems))}): pass --label-from folders or --label-from files",
    )
    add_note(notes, "The classes are the names of the folders.")
    return folders


def _only_numbered(names: list[str]) -> bool:
    return len({re.sub(r"\d+", "", name) for name in names}) == 1


def _all_differ(names: list[str]) -> bool:
    return len(set(names)) == len(names)
