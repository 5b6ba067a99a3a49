"""The sample rate, and windows that are cut without the labels."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from lvq_edge.data.formats import text as text_reader
from lvq_edge.data.stream import MajorityLabels
from lvq_edge.errors import LvqError

ROWS = np.arange(600)
JITTER = np.random.default_rng(0).uniform(-4, 4, 600)
KEPT = np.cumsum(1 + (np.random.default_rng(0).random(600) < 0.05))
START = np.datetime64("2024-03-01T23:59:55")
TRAIN = "--window", 32, "--prototypes", 1


def log(name="time", times=ROWS / 50, labels=ROWS // 300):
    values = np.random.default_rng(0).normal(size=600) * (1 + 5 * (ROWS // 300))
    columns = {name: times, "acc": values.round(3)}
    return pl.DataFrame(columns | ({} if labels is None else {"label": labels})).write_csv()


@pytest.mark.parametrize(
    ("name", "times", "rate"),
    [
        ("time", ROWS / 50, 50),
        ("Time [ms]", ROWS / 8, 8000),
        ("time_ms", 20 * ROWS + JITTER, 50),
        ("time_ms", 20 * KEPT, 50),
        ("time_ms", 20 * ROWS + 9000 * (ROWS > 250), 50),
        ("millis", (ROWS * 2.5).astype(int), 400),
        ("uptimeNanos", 10**13 + 10**7 * ROWS, 100),
        ("timestamp", 1_700_000_000 + (ROWS + 7) // 25, 25),
        ("timestamp", 1_700_000_000_000 + 20 * ROWS, 50),
        ("when", (START + (20 * ROWS).astype("m8[ms]")).astype(str), 50),
        ("when", (START + ROWS.astype("m8[m]")).astype("M8[m]").astype(str), None),
        ("timestamp", 20 * ROWS, None),
        ("timestamp", 1_500_000_000_000 + 10**7 * ROWS, None),  # an uptime, not a date
        ("time", ROWS / 2, None),
        ("time", 45_000 + ROWS / 86_400, None),  # a spreadsheet's days
        ("time_ms", ROWS // 20 * 400 + ROWS % 20 / 10, None),  # stamped on arrival
    ],
)
def test_the_rate_is_right_or_unknown(read, name, times, rate):
    found = read.train(log(name, times), block=8).sample_rate
    assert found == (rate and pytest.approx(rate, rel=0.003))


def test_a_row_of_units_counts(read):
    assert read.train(log().replace("\n", "\nms,g,\n", 1), block=8).sample_rate == 50_000


@pytest.mark.parametrize(
    ("files", "stated", "message"),
    [
        ([log(), log(times=ROWS / 25)], None, r"log1\.csv.* 25 Hz.*log0\.csv.* 50 Hz"),
        ([log(), log("t_ms", ROWS * 10)], None, "100 Hz.* 50 Hz"),
        ([log(times=np.cumsum(1 + ROWS // 300) / 50)], None, "25 Hz.* 50 Hz"),
        ([log()], 100, "50 Hz, but --rate is 100 Hz"),
        ([log(times=ROWS * 20), log(times=ROWS * 40)], None, "steps by 40, against 20"),
    ],
    ids=range(5),
)
def test_rates_that_disagree_are_refused_but_not_in_a_table(read, files, stated, message):
    with pytest.raises(LvqError, match=message):
        read.train(*files, block=8, rate=stated)
    assert read.train(*files, rate=stated).sample_rate is None


def test_what_is_close_or_unknown_is_not_refused(read):
    assert read.train(log(), log(times=ROWS / 52), log(), block=8).sample_rate == 50
    assert read.train(log(times=ROWS * 7), block=8, rate=50).sample_rate == 50
    assert read.train(log(), block=8, rate=50_000).sample_rate == 50_000  # so it was in ms
    assert read.train(log(), block=8, rate=70, ignore=("time",)).sample_rate == 70


def test_every_command_refuses_another_rate(cli):
    Path("log.csv").write_text(log())
    Path("slow.csv").write_text(log(times=ROWS / 25))
    Path("ticks.csv").write_text(log(times=ROWS * 3))
    assert "50 Hz" in cli("train", "log.csv", *TRAIN).stdout
    assert json.loads(cli("info", "--json").stdout)["sample_rate"] == 50
    cli("export")
    for command in ("evaluate", "predict", "query", "report", "adapt", "verify"):
        for words in (["slow.csv"], ["ticks.csv", "--rate", 25]):
            error = cli(command, *words, fails=True).stderr
            assert "25 Hz" in error and "50 Hz" in error
    cli("evaluate", "ticks.csv")


def test_the_step_of_a_time_column_without_a_unit_is_kept(read):
    def step(*files, **options):
        return read.train(*files, block=8, **options).time_step

    ticks = log("timestamp", 20 * ROWS)
    assert step(ticks) == step(ticks, rate=50) == step(log("timestamp", ROWS), ticks) == 20
    assert step(log()) is step(ticks, ignore=("timestamp",)) is read.train(ticks).time_step is None
    assert step(ticks, log("time", 655 * ROWS)) is None


def test_every_command_refuses_another_step_where_the_unit_is_unknown(cli):
    for step in (20, 40, 21, 20_000, 0.02, 0.04, 1):
        Path(f"{step}.csv").write_text(log("timestamp", step * ROWS))
    cli("train", "20.csv", *TRAIN)
    assert json.loads(cli("info", "--json").stdout)["sample_rate"] is None
    cli("export")
    for command in ("evaluate", "predict", "query", "report", "adapt", "verify"):
        assert "steps by 40, against 20" in cli(command, "40.csv", fails=True).stderr
    assert "steps by 0.04, against 20" in cli("predict", "0.04.csv", fails=True).stderr
    answers = cli("predict", "20.csv").stdout
    for step in (21, 20_000, 0.02, 1):  # a slow clock, two other units, and a count of samples
        assert cli("predict", f"{step}.csv").stdout == answers.replace("20.csv", f"{step}.csv")
    assert cli("predict", "40.csv", "--ignore", "timestamp").stdout.count("\n") == 37
    cli("adapt", "20.csv", "-o", "adapted.lvq")
    assert "against 20" in cli("predict", "40.csv", "-m", "adapted.lvq", fails=True).stderr


def test_the_flag_serves_whole_rows_and_leaves_tables_alone(cli):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(40, 8)))
    frame.with_columns(time_s=ROWS[:40], label=ROWS[:40] % 2).write_csv("rows.csv")
    for flags, rate in (([], None), (["--window", 8, "--whole-rows", "by-sample"], 8.5)):
        cli("train", "rows.csv", "--rate", 8.5, "--prototypes", 1, *flags)
        assert json.loads(cli("info", "--json").stdout)["sample_rate"] == rate
        cli("predict", "rows.csv", "--rate", 8.5)
    assert "--rate" in cli("predict", "rows.csv", "--rate", "nan", fails=True).stderr


def test_answers_do_not_depend_on_the_labels(cli, monkeypatch):
    monkeypatch.setattr(text_reader, "BLOCK_CHARACTERS", 500)
    Path("log.csv").write_text(log())
    cli("train", "log.csv", *TRAIN)
    labelled, scores = cli("predict", "log.csv").stdout, cli("evaluate", "log.csv", "--json").stdout
    Path("log.csv").write_text(log(labels=None))
    assert cli("predict", "log.csv").stdout == labelled
    answers = [int(line["label"]) for line in csv.DictReader(io.StringIO(labelled))]
    truth = np.arange(0, 569, 16) + 16 >= 300
    assert json.loads(scores)["rows"] == len(answers) == 36
    assert json.loads(scores)["accuracy"] == pytest.approx(np.mean(answers == truth))


def test_a_window_takes_the_label_of_most_samples():
    majority = MajorityLabels(4)
    assert majority(np.array([2, 2]), np.array([], int)).tolist() == []
    assert majority(np.array([2, 0, 0, -1, -1, -1, 1]), np.arange(1, 7)).tolist() == [
        *(2, 0, 0, -1, -1, -1)
    ]
