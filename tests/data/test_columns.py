"""Which column is the label, which are features, and where classes come from."""

import numpy as np
import polars as pl
import pytest

from lvq_edge.errors import LvqError

RANDOM = np.random.default_rng(0)
SORTED = np.sort(RANDOM.uniform(0, 90, 60)).round(2)
COUNT = np.arange(60)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("subjectId", COUNT // 10),
        ("Unnamed: 0", RANDOM.permutation(60)),
        ("row", RANDOM.permutation(60)),
        ("#", COUNT * 2),
        ("Messung", COUNT + 1),
        ("Nr.", COUNT * 3 + 7),
        ("Time (s)", RANDOM.permutation(SORTED)),
        ("t", SORTED),
        ("imu_time_us", COUNT * 20_000 + RANDOM.integers(0, 900, 60)),
        ("received", 1_700_000_000 + SORTED),
        ("when", [f"2024-03-01 12:00:{second:02}" for second in COUNT]),
        ("Remarks", ["checked"] * 60),
        ("spare", [""] * 60),
    ],
)
def test_ids_and_times_are_left_out_and_named(read, name, cells):
    data = read.train(read.with_column(name, cells))
    read.assert_clean(data)
    assert repr(name) in data.notes[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *[(name, SORTED) for name in ("rise_time", "time_to_collision", "humidity", "T", "id")],
        ("width", COUNT // 4),
        ("rise_time", COUNT // 4),
        ("speed", COUNT),
        ("refractive_index", SORTED),
        ("constant", [7] * 60),
        ("door_open", ["true", "False"] * 30),
    ],
)
def test_measurements_stay_even_when_sorted(read, name, cells):
    assert read.train(read.with_column(name, cells)).features[0] == name


def test_flags_choose_columns(read):
    text = read.with_column("driver,time", [f"{'AB'[row % 2]},{row}" for row in COUNT])
    data = read.train(text, keep=("Time",), ignore=("temp,5",), group="driver")
    assert data.features == ["time", "accel"]
    assert data.groups.tolist() == [0, 1] * 30
    with pytest.raises(LvqError, match=r"--ignore 'tmp'.*no such column"):
        read.train(text, ignore=("tmp",))


def test_amounts_with_units_are_not_dropped_as_text(read):
    with pytest.raises(LvqError, match="line 2, column 'supply': '12 V'"):
        read.train(read.with_column("supply", ["12 V", "13 V"] * 30))


def test_two_candidates_need_a_flag(read):
    path = read.inputs / "two_label_candidates.csv"
    with pytest.raises(LvqError, match=r"'road', 'style'.*--label"):
        read.train(path)
    read.assert_clean(read.train(path, label="style"))


def test_a_column_of_codes_competes_with_a_column_of_names(read):
    with pytest.raises(LvqError, match=r"'site', 'fault'.*--label"):
        read.train("site,x,fault\n" + "a,0.5,0\nb,0.7,1\n" * 3)


def test_readings_with_a_unit_are_not_guessed_to_be_labels(read):
    with pytest.raises(LvqError, match="no label column"):
        read.train("x [mg],z [mg]\n" + "1,5\n2,6\n" * 9)


@pytest.mark.parametrize("pattern", ["{x},{y},{code}", "{code},{x},{y}", "{id},c{code},{x},{y}"])
def test_the_label_of_a_file_without_header(read, pattern):
    rows = zip(RANDOM.normal(size=60), RANDOM.normal(size=60), COUNT % 3, strict=True)
    ids = iter(RANDOM.permutation(900))
    text = "".join(pattern.format(x=x, y=y, code=c, id=next(ids)) + "\n" for x, y, c in rows)
    data = read.train(text)
    assert (data.values.shape, data.labels.tolist()) == ((60, 2), [0, 1, 2] * 20)
    assert (read.stream(text, model=data, need_labels=True)[0].labels == data.labels).all()


@pytest.mark.parametrize(
    "classes",
    [["-10", "-1", "01", "1.5", "2", "10"], ["NA", "None", "null"], ["#1", "run 2", "Run 10"]],
)
def test_labels_keep_their_spelling_and_sort_naturally(read, classes):
    rows = "".join(f"{name},{at}.5\n" for at, name in enumerate(classes[::-1] * 2))
    assert read.train("label,x\n" + rows).classes == classes


def test_labels_that_differ_in_case_stay_apart(read):
    data = read.train(read.text.replace("idle", "Idle", 1))
    assert data.classes == ["brake", "cruise", "Idle", "idle"]
    assert "'Idle', 'idle'" in data.notes[0]


@pytest.mark.parametrize(("rows", "message"), [(60, "not classes"), (3000, "over 1,000")])
def test_a_measurement_is_refused_as_the_label(read, rows, message):
    text = "x,label\n" + "".join(f"{x},{y}\n" for x, y in RANDOM.normal(size=(rows, 2)))
    with pytest.raises(LvqError, match=message):
        read.train(text)


@pytest.mark.parametrize(
    "cells", [48.137154 + RANDOM.uniform(0, 1e-5, 60), 400_000_001 + RANDOM.integers(0, 9**7, 60)]
)
def test_a_column_too_fine_for_float32_stays_exact(read, cells):
    text = read.with_column("fine", cells)
    pl.read_csv(text.encode()).write_parquet(read.folder / "log.parquet")
    for source in (text, text.replace(",", " "), read.folder / "log.parquet"):
        data = read.train(source)
        assert data.values[:, 0].tolist() == cells.tolist()
        assert (data.values[:, 1:] == read.clean.values).all()
    one_row = "\n".join(text.splitlines()[:2])
    assert read.stream(one_row, model=data)[0].values[0, 0] == cells[0]


def test_a_constant_fraction_needs_no_float64(read):
    assert read.train(read.with_column("gain", [0.1] * 60)).values.dtype == np.float32


def test_further_files_are_matched_by_name(read):
    picked = "row,Pressure,TEMP [C], accel ,label\n17,3,2,1,idle\n5,3,2,1,\n"
    for first in (read.text, read.inputs / "file_per_class", read.inputs / "time_last.csv"):
        data = read.train(first, picked)
        assert data.values[60:].tolist() == [[1, 2, 3]]
        assert data.classes[data.labels[60]] == "idle"
        assert "1 row with no label" in data.notes[-1]
    with pytest.raises(LvqError, match=r"log1\.csv lacks the column 'temp'"):
        read.train(read.text, "accel,pressure,label\n1,2,idle\n")


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["Speed_2.csv", "Speed_10.csv"], ["Speed_2", "Speed_10"]),
        (["load_0.5.csv", "load_0.7.csv"], ["load_0.5", "load_0.7"]),
        (["up/day1/log.csv", "down/day2/log.csv"], ["down", "up"]),
        (["1/a.csv", "2/b.csv"], ["1", "2"]),
    ],
)
def test_classes_from_paths(read, names, classes):
    for name in names:
        read.save("x,y\n0.5,1.5\n", f"set/{name}")
    read.save("Recorded in May", "set/README.txt")
    assert read.train(read.folder / "set").classes == classes


def test_folders_of_people_with_files_of_classes_need_a_flag(read):
    for name in ("s1/run", "s1/walk", "s2/run", "s2/walk"):
        read.save("x,y\n0.5,1.5\n", f"set/{name}.csv")
    with pytest.raises(LvqError, match="--label-from"):
        read.train(read.folder / "set")
    assert read.train(read.folder / "set", label_from="files").classes == ["run", "walk"]


def test_parts_with_a_column_of_codes_need_a_flag(read):
    part = "x,gear\n0.5,1\n0.7,2\n0.1,1\n0.2,2\n"
    with pytest.raises(LvqError, match=r"--label 'gear'.*--label-from"):
        read.train(part, part)
