import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tables import EXAMPLES, blobs, write_table

TRAIN, TEST = EXAMPLES / "segment_train.csv", EXAMPLES / "segment_test.csv"
QUICK = "--prototypes", 2


def labels_of(result):
    return [row["label"] for row in csv.DictReader(io.StringIO(result.stdout))]


def test_train_export_verify_without_a_flag(cli, segment):
    summary = cli("train", TRAIN).stdout
    for wanted in (
        "x19",
        "integer",
        "float",
        "recall",
        "flash",
        "RAM",
        "cycles",
        "lvq-edge export",
    ):
        assert wanted in summary
    cli("export", "--target", "cortex-m")
    cli("verify", TEST)

    results = json.loads(cli("evaluate", TEST, "--json").stdout)
    hits = np.array(labels_of(cli("predict", TEST))) == segment[3].astype(str)
    assert results["accuracy"] == pytest.approx(hits.mean())
    assert results["accuracy"] > 0.95
    assert (results["rows"], results["rejected"]) == (693, 0)
    assert results["classes"]["3"]["recall"] == pytest.approx(hits[segment[3] == 3].mean())

    facts = json.loads(cli("info", "--json").stdout)
    assert facts["features"] == [f"x{j}" for j in range(1, 20)]
    assert facts["classes"] == list("1234567")
    assert facts["flash"] <= 4096
    assert "Footprint" in cli("info").stdout


def test_a_seed_gives_one_file_on_any_number_of_threads(tmp_path):
    data = write_table(tmp_path / "data.csv", *blobs(3000, 30, 3, spread=4))

    def train(threads, seed):
        limits = ("LOKY_MAX_CPU_COUNT", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
        environment = os.environ | dict.fromkeys(limits, str(threads))
        command = [sys.executable, "-m", "lvq_edge", "train", data, "--flash=700", f"--seed={seed}"]
        subprocess.run(
            [*command, "--noise=0.1", "--slope=9"], cwd=tmp_path, env=environment, check=True
        )
        return (tmp_path / "model.lvq").read_bytes()

    assert train(1, seed=5) == train(4, seed=5) != train(4, seed=6)


def test_awkward_labels_come_back_unchanged(cli):
    names = np.array(["10", "-1", "tea-black", "Überholen", "int", 'a"b*/??/'])
    x, y = blobs(classes=6, spread=0.05)
    cli("train", write_table("data.csv", x, names[y]), *QUICK)
    assert labels_of(cli("predict", "data.csv")) == names[y].tolist()
    cli("export")
    cli("verify", "data.csv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b,label\n1,2,x\n3,4,x\n", "class"),
        ("a,b,label\n" + "1,2,x\n3,4,y\n" * 9 + "oops,4,y\n", "oops"),
        ("a,b,label\n" + "1,2,x\n3,4,y\n" * 9 + "inf,4,y\n", "inf"),
    ],
)
def test_bad_input_gets_one_line_and_spares_the_earlier_model(cli, content, cause):
    Path("model.lvq").write_text("earlier")
    Path("data.csv").write_text(content)
    error = cli("train", "data.csv", fails=True).stderr
    assert cause in error and error.count("\n") == 1
    assert Path("model.lvq").read_text() == "earlier"


@pytest.mark.parametrize(
    "rows",
    [
        "7,7,x\n7,7,y\n" * 5,
        "1,7,x\n2,7,y\n" * 20,
        "1,2,x\n3,4,y\n",
        "".join(f"{k % 5}.5,2,x\n" for k in range(20)) + "9,9,y\n",
        "3e38,1e-38,x\n-3e38,-1e-38,y\n" * 4,
    ],
    ids=["constant", "duplicates", "two rows", "a class of one row", "extreme"],
)
def test_degenerate_input_gives_a_model_that_exports(cli, rows):
    Path("data.csv").write_text("a,b,label\n" + rows)
    cli("train", "data.csv")
    cli("export")
    truth = [line[-1] for line in rows.splitlines()]
    answers = labels_of(cli("predict", "data.csv"))
    assert answers == truth or (rows.startswith("7,7") and len(set(answers)) == 1)


def test_evaluate_counts_an_unknown_class_as_errors(cli):
    x, y = blobs()
    cli("train", write_table("data.csv", x[y < 2], y[y < 2]), *QUICK)
    result = cli("evaluate", write_table("more.csv", x, y), "--json")
    assert json.loads(result.stdout)["accuracy"] == pytest.approx(2 / 3)
    assert "does not know" in result.stderr


def test_neither_train_nor_export_overwrites_the_users_files(cli):
    before = Path(write_table("data.csv", *blobs())).read_text()
    cli("train", "data.csv", "-o", "data.csv", fails=True)
    cli("train", "data.csv", *QUICK)
    cli("export", "-o", "data.csv", fails=True)
    assert Path("data.csv").read_text() == before


@pytest.mark.parametrize("arguments", [["--help"], ["info"], ["export"]], ids=str)
def test_light_commands_leave_the_heavy_libraries_alone(cli, arguments):
    cli("train", write_table("data.csv", *blobs()), *QUICK)
    command = [sys.executable, "-X", "importtime", "-m", "lvq_edge", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True, env={}).stderr
    assert "click" in imports
    heavy = "numba", "polars", "scipy", "sklearn", "matplotlib"
    assert not any(f" {name}\n" in imports for name in heavy)
    # Loaded with the commands, NumPy would start its threads before `main` can limit them.
    assert (" numpy\n" in imports) == (arguments != ["--help"])
