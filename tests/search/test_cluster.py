"""The search on a real Dask scheduler with two workers, all on loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import Client
from processes import started
from tables import blobs, write_table

FLAGS = "--flash=600", "--cost=soft", "--slope=8"
LOOPBACK = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"


@pytest.fixture
def start():
    started = []

    def run(*arguments):
        started.append(subprocess.Popen([sys.executable, "-m", *map(str, arguments)]))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def start_scheduler(start, contact):
    module = "distributed.cli.dask_scheduler"
    scheduler = start(module, *LOOPBACK, "--port=0", "--scheduler-file", contact)
    wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
    return scheduler, json.loads(contact.read_text())["address"]


def test_a_cluster_that_loses_a_worker_gives_the_local_model(cli, start, tmp_path):
    data = write_table("data.csv", *blobs(2000, 12, 4, spread=3))
    cli("train", data, *FLAGS, "-o", "local.lvq")

    _, address = start_scheduler(start, tmp_path / "scheduler.json")
    doomed, _ = (
        start("distributed.cli.dask_worker", address, *LOOPBACK, "--nthreads=1", "--no-nanny")
        for _ in range(2)
    )

    def is_midway(dask_worker):
        return (
            os.getpid(),
            dask_worker.state.executed_count > 3 and dask_worker.state.executing_count,
        )

    with Client(address) as client:
        client.wait_for_workers(2, 180)
        training = start("lvq_edge", "train", data, *FLAGS, "--scheduler", address)
        wait_for(lambda: dict(client.run(is_midway).values())[doomed.pid])
    doomed.kill()
    assert training.poll() is None
    assert training.wait(300) == 0
    assert Path("model.lvq").read_bytes() == Path("local.lvq").read_bytes()


@pytest.mark.parametrize(
    ("victim", "message"), [("scheduler", "lost the Dask scheduler"), ("worker", "has no workers")]
)
def test_a_cluster_that_dies_gives_one_line(cli, start, tmp_path, victim, message):
    data = write_table("data.csv", *blobs(2000, 12, 4, spread=3))
    scheduler, address = start_scheduler(start, tmp_path / "scheduler.json")
    worker = start("distributed.cli.dask_worker", address, *LOOPBACK, "--nthreads=2", "--no-nanny")
    impatient = "from lvq_edge.training import parallel\nparallel.PATIENCE = 3"
    with Client(address) as client:
        client.wait_for_workers(1, 180)
        with started("train", data, *FLAGS, "--scheduler", address, before=impatient) as training:
            wait_for(lambda: any(client.processing().values()))
            client.close()
            {"scheduler": scheduler, "worker": worker}[victim].kill()
            errors = training.communicate(timeout=60)[1].splitlines()
    [error] = [line for line in errors if not line.startswith(("Training", "Compiling"))]
    assert training.returncode == 1 and message in error and "without --scheduler" in error


def test_a_malformed_address_gets_a_clear_error(cli):
    data = write_table("data.csv", *blobs())
    assert "Dask scheduler" in cli("train", data, "--scheduler=127.0.0.1", fails=True).stderr
