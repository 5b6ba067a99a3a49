import csv
import io
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from signals import CHANNELS, recording, write_recordings, write_samples
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from tables import blobs, write_table

from lvq_edge import GLVQ, LvqError, learn_actively, load
from lvq_edge.active.query import Picker
from lvq_edge.data.loading import read_dataset
from lvq_edge.data.options import ReadOptions

SMALL = "--model", "glvq", "--prototypes", 1
NAMES = ["f0", "f1", "f2", "f3"]
POOL, TRUTH = blobs(200, spread=1.5, seed=1)
CELLS = [[f"{value:.12f}0" for value in row] for row in POOL]


@pytest.fixture
def query(cli):
    cli("train", write_table("first.csv", *blobs(30, spread=1.5)), *SMALL)
    return lambda *words, **more: list(csv.reader(io.StringIO(cli("query", *words, **more).stdout)))


def write_lines(path, lines, separator=","):
    with Path(path).open("w", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows(lines)
    return path


def rows_of(sheet):
    return [int(line[0]) - 1 for line in sheet[1:]]


def filled_in(sheet):
    lines = [[*line[:-1], TRUTH[int(line[0]) - 1]] for line in sheet[1:]]
    return write_lines("picks.csv", [sheet[0], *lines])


def test_it_asks_for_the_smallest_margins(query):
    sheet = query(write_lines("pool.csv", [NAMES, *CELLS]), "-n", 8)
    fixed = load().fixed
    margins = fixed.classify(fixed.scaling.apply(POOL.astype(np.float32))).margin
    assert sheet[0] == ["row", *NAMES, "label"]
    assert rows_of(sheet) == np.argsort(margins, kind="stable")[:8].tolist()
    assert rows_of(sheet) == load().query(POOL, 8).tolist()
    assert [line[1:] for line in sheet[1:]] == [[*CELLS[row], ""] for row in rows_of(sheet)]


def test_the_filled_in_sheet_trains_beside_the_first_file(query, cli):
    sheet = query(write_lines("pool.csv", [NAMES, *CELLS]))
    for files in (["first.csv", filled_in(sheet)], ["picks.csv", "first.csv"]):
        assert "50 rows" in cli("train", *files, *SMALL).stdout
        assert load().features == NAMES
    again = query("pool.csv", "--skip", "picks.csv", "-n", 150)
    assert len(again) > 100
    assert not set(rows_of(again)) & set(rows_of(sheet))


@pytest.mark.parametrize("kind", ["semicolons", "no header", "pipe", "parquet", "two files"])
def test_any_pool_gives_the_same_rows_and_values(query, kind):
    wanted, words, more = rows_of(query(write_lines("plain.csv", [NAMES, *CELLS]))), ["pool"], {}
    if kind == "semicolons":
        write_lines("pool", [NAMES, *np.char.replace(CELLS, ".", ",")], ";")
    elif kind == "no header":
        write_lines("pool", CELLS, " ")
    elif kind == "pipe":
        words, more = ["-"], {"stdin": Path("plain.csv").read_bytes()}
    elif kind == "parquet":
        pl.read_csv("plain.csv").write_parquet("pool")
    else:
        write_lines("pool", [NAMES, *CELLS[:90]])
        words.append(write_lines("rest.csv", [line[::-1] for line in [NAMES, *CELLS[90:]]]))
    sheet = query(*words, **more)
    assert rows_of(sheet) == wanted
    data = read_dataset(["first.csv", filled_in(sheet)], ReadOptions())
    np.testing.assert_allclose(data.values[30:], POOL[wanted], atol=1e-6)


def test_under_the_decimal_flag_the_sheet_reads_back_under_it(query):
    cells = [[f"{value:.3f}".replace(".", ",") for value in row] for row in POOL]
    sheet = query(write_lines("pool.csv", [NAMES, *cells], ";"), "--decimal", "comma")
    data = read_dataset([filled_in(sheet)], ReadOptions(decimal="comma"))
    np.testing.assert_allclose(data.values, POOL[rows_of(sheet)], atol=1e-3)


def test_labelled_and_broken_rows_are_not_asked_for(query):
    first = rows_of(query(write_lines("pool.csv", [NAMES, *CELLS]), "-n", 6))
    lines = [["", *cells] for cells in CELLS]
    lines[first[0]][0], lines[first[1]][0], lines[first[2]][0] = "1", "new class", "?"
    lines[first[3]][2] = "NaN"
    sheet = query(write_lines("pool.csv", [["label", *NAMES], *lines]), "-n", 3)
    assert rows_of(sheet) == [first[2], *first[4:]]
    assert sheet[0] == ["row", *NAMES, "label"]
    assert {line[-1] for line in sheet[1:]} == {""}


def test_other_columns_come_along_as_text(query):
    lines = [[f"=1+{row}", 7 * row, *cells] for row, cells in enumerate(CELLS)]
    sheet = query(write_lines("pool.csv", [["@note", "row", *NAMES], *lines]), "-n", 1)
    assert sheet[0][:3] == ["row", "'@note", "pool_row"]
    assert sheet[1][1:3] == [f"'=1+{rows_of(sheet)[0]}", str(7 * rows_of(sheet)[0])]


def test_near_duplicates_are_asked_for_once(query, cli):
    copies = np.tile(POOL[:12], (50, 1)) + np.random.default_rng(0).normal(0, 0.01, (600, 4))
    sheet = query(write_lines("pool.csv", [NAMES, *copies]))
    assert sorted(row % 12 for row in rows_of(sheet)) == list(range(12))
    assert "only 12 distinct rows" in cli("query", "pool.csv").stderr


def test_refusals(query, cli):
    assert "no whole row is left" in cli("query", "first.csv", fails=True).stderr
    assert "1 to 10,000" in cli("query", "first.csv", "-n", 0, fails=True).stderr


def test_the_picker_holds_little_however_long_the_stream_and_a_stuck_sensor():
    rng, picker = np.random.default_rng(0), Picker(10, np.zeros(8), np.ones(8))
    margins, values = rng.uniform(1, 2, 60_000), rng.normal(size=(60_000, 8))
    margins[5000:40_000], values[5000:40_000] = 0, 0
    for rows in np.split(np.arange(60_000), 60):
        picker.offer(rows, margins[rows], values[rows])
        assert sum(len(picks.rows) for picks in picker._waiting) < 100
    assert picker.rows().tolist() == [5000, *np.argsort(margins)[35_000:35_009]]


def test_for_recordings_it_prints_whole_windows_that_train(cli):
    flags = "--window", 32, "--hop", 8, *SMALL
    old = cli("train", write_recordings("data", 2), *flags).stdout
    samples = np.vstack([recording(label, seed=9) for label in ("walk", "run")])
    out = cli("query", write_samples("pool.csv", samples), "-n", 5).stdout
    header, *lines = csv.reader(io.StringIO(out))
    assert header == ["row", "window_id", *CHANNELS, "label"]
    rows = [int(line[0]) - 1 for line in lines if line[0]]
    assert len(set(rows)) == 5 * 32
    assert rows[::32] == load().query(samples, 5).tolist()

    write_lines("picks.csv", [header, *([*line[:-1], "run"] for line in lines)])
    new = cli("train", "data", "picks.csv", *flags).stdout
    assert windows_in(new) == windows_in(old) + 5
    assert load().features == CHANNELS


def windows_in(summary):
    return int(re.match(r"Data +(\d+) windows", summary)[1])


def test_on_wdbc_15_percent_of_the_labels_nearly_match_all():
    values, labels = load_breast_cancer(return_X_y=True)
    scores, glvq = [], GLVQ(1)
    for seed in range(20):
        pool, test, truth, wanted = train_test_split(
            values, labels, test_size=0.5, stratify=labels, random_state=seed
        )
        learned = learn_actively(glvq, pool, truth.take, 42, random_state=seed)
        assert len(set(learned.rows)) == 42
        drawn = np.random.default_rng(seed).permutation(len(pool))[:42]
        others = [glvq.fit(pool[at], truth[at]).score(test, wanted) for at in (slice(None), drawn)]
        scores.append([learned.estimator.score(test, wanted), *others])
    active, every, random = np.mean(scores, axis=0)
    assert active >= every - 0.007
    assert active >= random + 0.01


def test_the_oracle_is_asked_once_for_each_row_and_never_for_known_ones():
    asked, names = [], np.array(["a", "b", "c"])[TRUTH]

    def oracle(rows):
        asked.extend(rows)
        return list(names[rows])

    frame, known = pl.DataFrame(POOL, NAMES), {row: names[row] for row in range(12)}
    learned = learn_actively(GLVQ(1), frame, oracle, 13, known=known)
    assert learned.rows.tolist() == [*known, *asked]
    assert len(set(learned.rows)) == 25
    assert learned.labels.tolist() == names[learned.rows].tolist()
    assert learned.estimator.quantize().features == NAMES
    assert len(learn_actively(GLVQ(1), POOL[:20], TRUTH.take, 99).rows) == 20
    with pytest.raises(LvqError, match="one label for each row"):
        learn_actively(GLVQ(1), POOL, lambda rows: [0], 10, batch=5)


def accuracy_from_few(cli, values, labels, count):
    """Of the model that `train` finds on the first rows, on all the others."""
    cli("train", write_table("few.csv", values[:count], labels[:count]))
    return np.mean(load().predict(values[count:]) == labels[count:].astype(str))


def test_on_few_rows_the_search_is_not_far_behind_plain_glvq(cli):
    values, labels = load_breast_cancer(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))
    values, labels = values[order], labels[order]
    plain = GLVQ(1).fit(values[:40], labels[:40]).score(values[40:], labels[40:])
    assert accuracy_from_few(cli, values, labels, 40) > plain - 0.03


def test_few_rows_get_a_metric_where_it_clearly_helps(cli):
    labels, noise = np.arange(660) % 2, np.random.default_rng(0).normal(size=(660, 24))
    noise[:, 0] = labels + noise[:, 0] / 20
    noise[:, 1:] += 3 * noise[:, 1:2]  # which a plain distance cannot see past
    noise[:, 0] += noise[:, 1]
    assert accuracy_from_few(cli, noise, labels, 60) > 0.9
