"""Finds and opens the files of data, and takes classes from their names."""

import os
import re
import shutil
import sys
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from lvq_edge.data.cells import to_name
from lvq_edge.data.diagnostics import add_note
from lvq_edge.data.names import natural_key
from lvq_edge.errors import LvqError, require
from lvq_edge.files import MARK, scratch_folder
from lvq_edge.text import counted, listed

STDIN = "-"
DATA_SUFFIX = re.compile(r"\.(csv|tsv|tab|txt|dat|data|log|parquet|pq)(\.gz)?$", re.IGNORECASE)

_NO_DATA = re.compile(r"(readme|licen[cs]e)(\.|$)|(cmakelists|requirements)\.txt$", re.IGNORECASE)
_BUILD_FILES = {"CMakeCache.txt", "pyvenv.cfg"}
# What lvq-edge writes: generated files, the answers of `predict`, and printed summaries.
_OWN_OUTPUT = re.compile(
    rf".{{0,40}}{MARK}|label,verdict(,set|,file,line|,winner|\r?\n)"
    r"|(Compiling the .*\n|Note: .*\n)*(Data {8}\d|Rows {8}\d|Windows {5}\d|Label {7}.*\n[FW]"
    r"|Same bits on )"
)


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


def find_files(sources: Sequence[str], notes: list[str]) -> list[str]:
    """Files in the order given; those in a folder in natural order."""
    require(sources, "no data was given: name a file or a folder, or - for standard input")
    files = []
    for source in map(str, sources):
        # Unlike Path's, these two do not raise on a name that is too long or forbidden.
        is_there, is_folder = os.path.exists(source), os.path.isdir(source)  # noqa: PTH110, PTH112
        require(source == STDIN or is_there, f"{source}: no such file or folder")
        files += _files_in(source, notes) if is_folder and source != STDIN else [source]
    distinct: dict[Hashable, str] = {}
    for file in files:
        identity = file if file == STDIN else _identity(file)
        if (
            distinct.setdefault(identity, file) != file
        ):  # the name of a link must not become a class
            distinct[identity] = min(distinct[identity], file, key=_count_links)
    if repeats := len(files) - len(distinct):
        add_note(notes, f"Skipped {counted(repeats, 'further path')} to a file that is read.")
    return list(distinct.values())


def _files_in(folder: str, notes: list[str]) -> list[str]:
    files, others = [], []
    for path in _walk(folder):
        if DATA_SUFFIX.search(path.name) and not (_NO_DATA.match(path.name) or _is_output(path)):
            files.append(str(path))
        else:
            others.append(path.name)
    require(files, f"{folder} holds no .csv, .tsv, .txt, .dat, .log or .parquet file of data")
    if others:
        add_note(notes, f"Not read as data in {folder}: {listed(sorted(set(others)))}.")
    return sorted(files, key=natural_key)


def _walk(folder: str) -> Iterator[Path]:
    """Each folder once. Links wait until the end, so that a folder goes by its own name."""

    def refuse(error: OSError) -> None:
        raise LvqError(f"cannot read {error.filename}: {error.strerror}")

    seen = set(map(_identity, Path(folder).resolve().parents))
    waiting = deque([folder])
    while waiting:
        for parent, children, names in os.walk(waiting.popleft(), onerror=refuse):
            is_build = parent != folder and _BUILD_FILES.intersection(names)
            if (identity := _identity(parent)) in seen or is_build:
                children.clear()
                continue
            seen.add(identity)
            children[:] = sorted(c for c in children if not c.startswith((".", "__MACOSX")))
            waiting += (str(path) for c in children if (path := Path(parent, c)).is_symlink())
            yield from (Path(parent, name) for name in names if not name.startswith("."))


def _identity(path: str | Path) -> Hashable:
    try:
        status = Path(path).stat()
    except OSError:
        return path  # opening it gives the error
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _count_links(file: str) -> int:
    return sum(path.is_symlink() for path in (Path(file), *Path(file).parents))


def is_query_sheet(file: str) -> bool:
    return (_head(Path(file)) or "").startswith("row,")


def _is_output(path: Path) -> bool:
    """An empty file counts, since a shell makes the file for our output before we start."""
    head = _head(path)
    return head is not None and bool(_OWN_OUTPUT.match(head) or not path.stat().st_size)


def _head(path: Path) -> str | None:
    """The first ASCII characters, also of UTF-16, in which PowerShell saves output."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            return stream.read(1000).replace(b"\0", b"").decode("ascii", "ignore")
    except OSError:
        return None  # opening it as data gives the error
