"""Each process here would go on for minutes, or for ever, unless the signal ends it."""

import os
import signal
from pathlib import Path

import pytest
from processes import PATIENCE, contents, started

ENDLESS_FITS = """
from lvq_edge.training import trainer
def descend(distance, cost, penalty, sampler, schedule, *rest, real=trainer.descend):
    real(distance, cost, penalty, sampler, schedule._replace(epochs=1), *rest)
    threading.Timer(0.1, os.write, [2, b"ready\\n"]).start()
    real(distance, cost, penalty, sampler, schedule._replace(epochs=10**7), *rest)
trainer.descend = descend
"""
ONE_CORE = "os.environ['LOKY_MAX_CPU_COUNT'] = '1'\n"  # so that the main thread runs the kernel
STALL = "lambda *_: (os.write(2, b'ready\\n'), time.sleep(1e5))"
STALLED_WRITE = f"os.fsync = {STALL}"
ENDLESS_COMPILER = """
import subprocess
from lvq_edge.verify import compilers
compilers.ZIG_CC[:] = ["sh", "-c", "sleep 100000"]
def communicate(*arguments, real=subprocess.Popen.communicate, **options):
    os.write(2, b"ready\\n")
    return real(*arguments, **options)
subprocess.Popen.communicate = communicate
"""


@pytest.fixture
def stop(project, tmp_path_factory):
    """Signal the process and its children, as a terminal does, once it says `cue`."""
    scratch = tmp_path_factory.mktemp("scratch")

    def run(*arguments, cue="ready", preprocess="", number=signal.SIGINT, env=None, **options):
        earlier, env = contents(), {"TMPDIR": str(scratch)} | (env or {})
        with started(*arguments, env=env, **options) as process:
            process.stdin.write(preprocess)
            process.stdin.flush()
            assert preprocess or any(line.startswith(cue) for line in process.stderr)
            os.killpg(process.pid, number)
            assert process.wait(PATIENCE) == -number
            said = [line for line in process.stderr.read().splitlines() if line != "ready"]
        assert contents() == earlier and not list(scratch.iterdir())
        return said

    return run


@pytest.mark.parametrize("command", ["train", "query"])
def test_while_waiting_for_input(stop, command):
    more_than_a_pipe_holds = Path("data.csv").read_text() * 30
    assert stop(command, "-", preprocess=more_than_a_pipe_holds) == ["Interrupted."]


def test_while_compiling(stop, tmp_path_factory):
    cold = {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
    assert stop("train", "data.csv", cue="Compiling", env=cold) == ["Interrupted."]


@pytest.mark.parametrize("cores", ["", ONE_CORE], ids=["in threads", "in the main thread"])
def test_inside_a_kernel(stop, cores):
    assert stop("train", "data.csv", before=cores + ENDLESS_FITS) == ["Interrupted."]


@pytest.mark.parametrize(
    ("number", "message"), [(signal.SIGINT, "Interrupted."), (signal.SIGTERM, "Terminated.")]
)
def test_while_writing(stop, number, message):
    assert stop("export", "--target=generic", before=STALLED_WRITE, number=number) == [message]


def test_while_verify_runs_the_header(stop):
    before = f"from lvq_edge.verify import host\nhost.ask = {STALL}"
    assert stop("verify", before=before) == ["Interrupted."]


def test_a_child_that_dies_of_the_signal_is_no_error(stop):
    assert stop("verify", before=ENDLESS_COMPILER) == ["Interrupted."]


def test_a_kill_leaves_the_earlier_file_and_the_next_write_removes_its_draft(project):
    earlier = contents()
    with started("export", "--target=generic", before=STALLED_WRITE) as process:
        assert process.stderr.readline() == "ready\n"
        process.kill()
    assert earlier.items() < contents().items()
    project.export()
    assert contents() == earlier
