"""Finds the files of data among the paths that a user gives, each file once."""

import os
import re
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from lvq_edge.data.names import natural_key
from lvq_edge.data.notes import add_note, counted, listed
from lvq_edge.data.sources import DATA_SUFFIX, STDIN
from lvq_edge.errors import LvqError, require
from lvq_edge.export.folder import MARK

_NO_DATA = re.compile(r"(readme|licen[cs]e)(\.|$)|(cmakelists|requirements)\.txt$", re.IGNORECASE)
_BUILD_FILES = {"CMakeCache.txt", "pyvenv.cfg"}
# What lvq-edge writes: generated files, the answers of `predict`, and printed summaries.
_OWN_OUTPUT = re.compile(
    rf".{{0,40}}{MARK}|label,verdict(,set|,file,line|,winner|\r?\n)"
    r"|(Compiling the .*\n|Note: .*\n)*(Data {8}\d|Rows {8}\d|Windows {5}\d|Label {7}.*\n[FW]"
    r"|Same bits on )"
)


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
        if distinct.setdefault(identity, file) != file:  # a link's name is no class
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
