"""Columns and files that would make the held-out figure flatter."""

import numpy as np
import polars as pl
import pytest

from lvq_edge import load
from lvq_edge.data import loading as train_reader
from lvq_edge.data.formats import text as text_reader
from lvq_edge.errors import LvqError

ROWS = np.arange(600)
LABELS = ROWS // 200


def random():
    return np.random.default_rng(0)


def table(labels=LABELS, **columns):
    noise = np.random.default_rng(1).normal(size=(2, len(labels))).round(3)
    return pl.DataFrame({**columns, "a": noise[0], "b": noise[1], "label": labels}).write_csv()


JITTERY = 7_000_000_000_000 + 20_000_000 * ROWS + random().integers(0, 12_000_000, 600)
COUNTERS = {
    "from 5000": 5000 + ROWS,
    "jittery": JITTERY,
    "with gaps": JITTERY + 10**10 * (ROWS // 70),
    "dropping half": np.cumsum(random().geometric(0.5, 600)),
    "wrapping": (200 + 3 * ROWS) % 256,
    "coarse": ROWS // 10,
    "in bursts": ROWS // 5 + ROWS % 5 / 1000,
    "falling": 99 - ROWS / 50,
    "shuffled": random().permutation(JITTERY),
    "shuffled subset": random().choice(2000, 600, replace=False),
    "shuffled restarts": random().permutation(ROWS % 150),
}


@pytest.mark.parametrize("kind", COUNTERS)
def test_a_counter_is_left_out_under_any_name(read, kind):
    text = table(q=COUNTERS[kind])
    data = read.train(text)
    assert data.features == ["a", "b"] and "'q': a counter" in data.notes[0]
    assert (data.values == read.train(table()).values).all()
    assert read.train(text, keep=("q",)).features == ["q", "a", "b"]


def test_a_clock_may_restart_at_another_pace_in_each_file(read):
    files = [table(LABELS[k::3], q=(k + 1) ** 2 * JITTERY[:200]) for k in range(3)]
    assert read.train(*files).features == ["a", "b"]


def test_a_column_is_judged_on_all_rows_even_of_a_thinned_log(read, monkeypatch):
    monkeypatch.setattr(train_reader, "MAX_ROWS", 300)
    monkeypatch.setattr(train_reader, "_SURVEY_ROWS", 4000)
    monkeypatch.setattr(text_reader, "BLOCK_CHARACTERS", 20_000)
    rows = np.arange(9000)
    late, early = (rows - 1500).clip(0), np.where(rows < 1500, rows, random().normal(size=9000))
    assert read.train(table(rows // 3000, q=late, r=early)).features == ["r", "a", "b"]


@pytest.mark.parametrize("steps", [15, 100, 400, 2000, 10**6])
@pytest.mark.parametrize("offset", [0, 1_400_000_000])
def test_a_measurement_stays_when_the_file_is_sorted_by_it(read, steps, offset):
    values = offset + np.sort(random().integers(0, steps, 600))
    name = "frequency" if offset and steps > 100 else "q"  # or else it is a Unix time
    assert read.train(table(**{name: values})).features[0] == name


def test_copies_of_the_label_go_and_a_perfect_feature_stays(read):
    perfect, switch = 10 * LABELS + random().integers(0, 2, 600), LABELS == 0
    assert read.train(table(q=perfect, r=switch)).features == ["q", "r", "a", "b"]
    data = read.train(table(q=np.array([7.5, 2, 4])[LABELS]))
    assert data.features == ["a", "b"] and "'q': the label in numbers" in data.notes[0]
    assert read.train(table(**{f"is{k}": k == LABELS for k in range(3)})).features == ["a", "b"]


PEOPLE = ROWS // 5 % 12


@pytest.mark.parametrize("name", ["subject", "User ID", "driver_name", "device", "serialNumber"])
@pytest.mark.parametrize("cells", [PEOPLE, [f"p{k}" for k in PEOPLE]], ids=["numbers", "text"])
def test_a_person_or_device_groups_the_folds(read, name, cells):
    data = read.train(table(PEOPLE % 2, **{name: cells}))
    assert data.features == ["a", "b"] and data.groups.tolist() == PEOPLE.tolist()
    assert f"keep each {name!r} on one side" in data.notes[-1]


@pytest.mark.parametrize("cells", [ROWS * 0, ROWS, LABELS], ids=["one", "all new", "the label"])
def test_a_column_that_cannot_serve_gives_way(read, cells):
    data = read.train(table(subject=cells), block=8)
    assert data.groups is None and data.runs.max() == 2
    assert read.train(table(subject=cells, device=PEOPLE)).groups.max() == 11


def test_flags_override_the_grouping_and_no_row_is_lost_to_it(read):
    text = table(subject=PEOPLE, site=ROWS % 3)
    assert read.train(text, group="site").groups.max() == 2
    assert read.train(text, ignore=("subject",)).groups is None
    assert read.train(text, keep=("subject",)).groups is None
    data = read.train(text, table(site=ROWS % 3))
    assert (len(data.labels), data.groups.max()) == (1200, 12)
    assert read.train(table(vehicle_speed=PEOPLE)).features[0] == "vehicle_speed"


def test_the_held_out_figure_is_that_of_new_people(cli, read):
    values = random().normal(size=(12, 8))[PEOPLE] + random().normal(0, 0.1, (600, 8))
    columns = {f"f{at}": column for at, column in enumerate(values.T)}
    cli("train", read.save(table(PEOPLE % 2, subject=PEOPLE, **columns)), "--prototypes", 6)
    confusion = load().record.held_out.integer
    assert np.trace(confusion) / confusion.sum() < 0.8


def test_a_sensor_that_starts_late_is_not_dropped_unasked(read):
    level = pl.Series([None] * 1100 + random().normal(size=900).tolist(), dtype=pl.Float64)
    labels = np.arange(2000) % 2
    parts = [table(labels[at], level=level[at]) for at in (slice(1100), slice(1100, None))]
    for files in ([table(labels, level=level)], parts):
        with pytest.raises(LvqError, match=r"900 of 2,000 rows.*--keep 'level'.*--ignore 'level'"):
            read.train(*files)
        assert read.train(*files, keep=("level",)).values.shape == (900, 3)
        assert read.train(*files, ignore=("level",)).values.shape == (2000, 2)


def test_the_advice_on_missing_values_is_true(read):
    q, r = (np.where(start > ROWS % 10, random().normal(size=600), np.nan) for start in (2, 3))
    text = table(q=q, r=r)
    (warning,) = read.train(text).warnings
    assert "80% of the rows" in warning and "--ignore 'q', 'r' to get 480 rows back" in warning
    assert len(read.train(text, ignore=("q", "r")).labels) == 120 + 480
    (warning,) = read.train("a,b,label\n" + "1,2,x\n3,5,y\n,,x\n" * 5).warnings
    assert "--ignore" not in warning


def test_a_file_is_read_once_and_by_its_own_name(read):
    for name in ("idle", "walk"):
        read.save("x,y\n0.5,1.5\n", f"set/{name}/1.csv")
    read.save("x,y\n0.5,1.5\n", "outside.csv")
    root = read.folder / "set"
    links = {"current": ".", "again": ".", "up": "..", "best": "walk", "a.csv": "idle/1.csv"}
    for link, target in links.items():
        (root / link).symlink_to(target)
    (root / "idle/2.csv").hardlink_to(root / "idle/1.csv")
    for sources in ([root], [root / "best", root, root]):
        data = read.train(*sources)
        assert (data.classes, len(data.labels)) == (["idle", "walk"], 2)
