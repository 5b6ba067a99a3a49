"""Whatever happens to the cache of compiled kernels costs only time. A tiny kernel shows it."""

import os
import runpy
import subprocess
import sys

import numba
import pytest
from tables import blobs, write_table

TINY = """
from lvq_edge.training.jit import kernel

@kernel
def twice(value):
    return 2 * value
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "tiny.py").write_text(TINY)
    return tmp_path / "tiny.py"


def comes_from_the_cache(source):
    twice = runpy.run_path(str(source), run_name="__main__")["twice"]
    assert twice(21) == 42
    return bool(twice.stats.cache_hits)


def start(source, script, through=()):
    """With no cache but the one beside the source, or under a home that is there too."""
    env = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(source.parent))
    command = [*through, sys.executable, "-c", f"import os, resource\n{script}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=source.parent, env=env | {"NUMBA_CACHE_DIR": ""}, **pipes)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:1000] + bytes(512) + content[1512:],
    ],
    ids=["emptied", "truncated", "machine code zeroed"],
)
def test_a_damaged_entry_is_compiled_again_and_mended(source, damage):
    assert [comes_from_the_cache(source) for _ in range(2)] == [False, True]
    [entry] = source.parent.glob("__pycache__/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [comes_from_the_cache(source) for _ in range(2)] == [False, True]


def test_two_first_runs_at_once_keep_each_others_entries(source):
    """Both are held in the middle of saving, each a different signature of the one kernel."""
    script = "from tiny import twice\nos.fsync = lambda _: input('saving\\n')\nprint(twice({}))"
    runs = [start(source, script.format(value)) for value in (21, 0.25)]
    assert [run.stdout.readline() for run in runs] == ["saving\n"] * 2
    assert [run.communicate("\n")[0] for run in runs] == ["42\n", "0.5\n"]
    script = "from tiny import twice\nprint(twice(21), twice(0.25), len(twice.stats.cache_hits))"
    assert start(source, script).communicate()[0] == "42 0.5 2\n"


RENAMED = """
def renaming(self, function, init=caching.Cache.__init__):
    init(self, function)
    self.renamed = self.__dict__.pop({!r})
caching.Cache.__init__ = renaming
"""


@pytest.mark.parametrize(
    "change",
    [
        RENAMED.format("_impl"),
        RENAMED.format("_cache_file"),
        "import numba\nnumba.njit(lambda: 0)()\ndel caching.FunctionCache",
        "caching.Cache._index_key = lambda self, sig, codegen: 7",
    ],
    ids=["_impl", "_cache_file", "no class", "another key"],
)
def test_a_numba_whose_private_parts_have_changed(source, change):
    script = f"from numba.core import caching\n{change}\nfrom tiny import twice\n"
    assert start(source, script + "print(twice(21))").communicate()[0] == "42\n"


def test_a_full_disk(source):
    script = "from tiny import twice\nresource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))\n"
    assert start(source, script + "print(twice(21))").communicate()[0] == "42\n"
    assert {path.suffix for path in source.parent.glob("__pycache__/*")} <= {".pyc"}


def test_nowhere_to_write(source, as_a_user):
    source.parent.chmod(0o555)
    run = start(source, "from tiny import twice\nprint(twice(21))", as_a_user)
    assert run.communicate()[0] == "42\n"
    assert list(source.parent.iterdir()) == [source]


def test_the_run_that_compiles_gives_the_model_of_later_runs(tmp_path):
    data = write_table(tmp_path / "data.csv", *blobs(2000, 12, 4, spread=3))
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    train = [sys.executable, "-m", "lvq_edge", "train", data, "--flash=600", "--cost=soft"]
    for name in ("first.lvq", "second.lvq"):
        subprocess.run([*train, "--slope=8", "-o", name], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "first.lvq").read_bytes() == (tmp_path / "second.lvq").read_bytes()
