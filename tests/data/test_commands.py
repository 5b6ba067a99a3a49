"""Each case of inputs/README.md through `train`, `evaluate` and `predict`."""

import csv
import gzip
import io
import json
from pathlib import Path

import polars as pl
import pytest

from lvq_edge import load
from lvq_edge.export.header import model_hash

INPUTS = Path(__file__).parent / "inputs"
CLEAN = INPUTS / "clean.csv"


@pytest.fixture
def train(cli):
    return lambda *words, **how: cli("train", *words, "--prototypes", 1, **how)


def labels(result):
    return [row["label"] for row in csv.DictReader(io.StringIO(result.stdout))]


def outcome(cli, data, **how):
    """What does not depend on the order of the rows or the names of the columns."""
    model = load().fixed
    scores = json.loads(cli("evaluate", data, "--json", **how).stdout)
    answers = sorted(filter(None, labels(cli("predict", data, **how))))
    return model.classes, model.form.prototypes.tolist(), scores, answers


@pytest.fixture
def clean(cli, train):
    train(CLEAN)
    return outcome(cli, CLEAN)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("id_first_label_second.csv", "an id"),
        ("unnamed_index.csv", "an id"),
        ("time_last.csv", "a time"),
        ("no_header_spaces.data", "no header"),
        ("semicolons_decimal_commas.csv", "decimal marks"),
        ("units_row.csv", "Skipped 1 line"),
        ("comment_first.csv", "Skipped"),
        ("tabs_units_in_names.txt", "60 rows"),
        ("trailing_commas.csv", "60 rows"),
        ("file_per_class", "names of the files"),
        ("folder_per_class", "names of the folders"),
        ("label_dot_id", "names of the files"),
        ("missing_cells.csv", "Left out 3 rows"),
    ],
)
def test_an_untidy_file_gives_the_model_of_the_clean_one(cli, train, clean, name, said):
    assert said in " ".join(train(INPUTS / name).stdout.split())
    assert len(load().features) == 3
    assert outcome(cli, INPUTS / name) == clean


def test_gzip_parquet_and_standard_input(cli, train, clean):
    wanted = model_hash(load().fixed)
    Path("log.csv.gz").write_bytes(gzip.compress(CLEAN.read_bytes()))
    pl.read_csv(CLEAN).write_parquet("log.parquet")
    for data in ("log.csv.gz", "log.parquet", "-"):
        train(data, stdin=CLEAN.read_bytes())
        assert model_hash(load().fixed) == wanted
        assert outcome(cli, data, stdin=CLEAN.read_bytes()) == clean


def test_predict_keeps_a_line_for_each_row_and_matches_by_name(cli, clean):
    given = labels(cli("predict", INPUTS / "missing_cells.csv"))
    assert (len(given), given.count("")) == (63, 3)
    assert cli("predict", INPUTS / "columns_reordered.csv").stdout == cli("predict", CLEAN).stdout


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("fused_cell.csv", ["fused_cell.csv", "line 13", "'temp'"]),
        ("two_label_candidates.csv", ["'road'", "'style'", "--label"]),
    ],
)
def test_an_ambiguous_file_names_the_cause(train, name, causes):
    error = train(INPUTS / name, fails=True).stderr
    assert all(cause in error for cause in causes)
    assert not Path("model.lvq").exists()


@pytest.mark.parametrize("command", ["evaluate", "predict"])
def test_a_fused_cell_stops_the_other_commands_too(cli, clean, command):
    assert "line 13, column 'temp'" in cli(command, INPUTS / "fused_cell.csv", fails=True).stderr


def test_numbers_in_the_names_of_files_make_classes(train):
    for number, label in enumerate(["idle", "brake"], 2):
        Path(f"Speed_{number}.csv").write_bytes(
            (INPUTS / f"file_per_class/{label}.csv").read_bytes()
        )
    train("Speed_2.csv", "Speed_3.csv")
    assert load().classes == ["Speed_2", "Speed_3"]


def test_whole_numbers_past_float32_reach_the_model_exactly(cli, train):
    rows = (f"{1_400_000_000 + 40 * (at % 2) + at * at % 7},{'ab'[at % 2]}\n" for at in range(60))
    Path("log.csv").write_text("hertz,label\n" + "".join(rows))
    train("log.csv")
    assert labels(cli("predict", "log.csv")) == ["a", "b"] * 30
