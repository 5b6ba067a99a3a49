import os

import numpy as np
import pytest
from click.testing import CliRunner
from float_forms import Maker, bumps
from hypothesis import HealthCheck, settings
from tables import EXAMPLES, blobs, write_table
from tools import require
from whole_models import whole_model

from lvq_edge.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def segment():
    """The example table: training rows and labels, then test rows and labels."""
    parts = [
        np.loadtxt(EXAMPLES / f"segment_{part}.csv", delimiter=",", skiprows=1)
        for part in ("train", "test")
    ]
    return [column for part in parts for column in (part[:, :-1], part[:, -1].astype(int))]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """`cli("train", ...)` runs in an empty folder; `fails=True` expects one error line."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        if fails:
            assert result.stderr.splitlines()[-1].startswith("Error: "), result.stderr
        return result

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every tool, so a skip there would hide a check."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture
def project(cli):
    """The current folder holds data.csv, model.lvq and model.h."""
    model, rows, names = whole_model(data=blobs())
    write_table("data.csv", rows, names)
    model.save()
    model.export()
    return model


@pytest.fixture
def as_a_user():
    """What to start a process through so that permissions bind it, even under root."""
    if os.geteuid():
        return []
    require("setpriv")
    return ["setpriv", "--inh-caps=-dac_override", "--bounding-set=-dac_override"]


@pytest.fixture(scope="session")
def maker():
    return Maker(*bumps(features=19))
