"""Reading for a trained model, and writing its answers."""

import csv
import io
import sys

import click
import numpy as np
import pytest
from click.testing import CliRunner

from lvq_edge.cli.options import reading_options
from lvq_edge.data.formats import text as text_reader
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.output import CsvWriter, Names
from lvq_edge.data.sources import rereadable
from lvq_edge.data.stream import fetch_rows
from lvq_edge.errors import LvqError


def test_columns_match_by_name(read):
    batch, _ = read.stream(read.inputs / "columns_reordered.csv")
    assert (batch.values.astype(np.float32) == read.clean.values).all()
    assert (batch.labels == -1).all()
    with pytest.raises(LvqError, match="no label column"):
        read.stream(read.inputs / "columns_reordered.csv", need_labels=True)


def test_extra_and_missing_columns(read):
    batch, notes = read.stream("Temp,volts,ACCEL,pressure (Pa)\n2,9,1,inf\n")
    assert batch.values.tolist() == [[1, 2, np.inf]]
    assert "'volts'" in notes
    with pytest.raises(LvqError, match="lacks the column 'temp'"):
        read.stream("accel,volts,pressure\n1,2,3\n")


def test_other_units_are_another_column(read):
    model = read.train(read.inputs / "tabs_units_in_names.txt")
    with pytest.raises(LvqError, match=r"lacks the column 'temp \[C\]'"):
        read.stream("accel,temp [F],pressure\n1,2,3\n", model=model)


def test_without_header_the_width_must_fit(read):
    assert read.stream("1,2,3\n")[0].values.tolist() == [[1, 2, 3]]
    with pytest.raises(LvqError, match="cannot be matched"):
        read.stream("1,2,3,4\n")


def test_unknown_labels_follow_the_models_classes(read):
    model = read.train("x,label\n0.5,01\n0.7,2\n")
    batch, notes = read.stream("x,label\n1,2.0\n1,7\n1,1\n1,\n", model=model, need_labels=True)
    assert (batch.classes, batch.labels.tolist()) == (["01", "2", "7"], [1, 2, 0, -1])
    assert "no class '7'" in notes


def test_one_file_takes_its_class_from_its_folder(read):
    batch, _ = read.stream(read.inputs / "folder_per_class/idle/log_0.csv", need_labels=True)
    assert batch.labels.tolist() == [2] * 10


def test_fetched_rows_are_the_streamed_rows(read, monkeypatch):
    monkeypatch.setattr(text_reader, "BLOCK_CHARACTERS", 300)
    lines = read.lines
    untidy = "\n".join([*lines[:30], "", "# pause 2", lines[0], "?,?,?,idle", *lines[30:], ""])
    second = read.inputs / "semicolons_decimal_commas.csv"
    batch, _ = read.stream(untidy, second)
    wanted = [120, 0, 45, 30, 60, 61]
    header, rows = fetch_rows(read.paths([untidy, second]), wanted, ReadOptions())
    assert header == lines[0].split(",")
    assert rows[1] == rows[-1] == lines[1].split(",")
    assert (np.array([row[:3] for row in rows], float) == batch.values[wanted]).all()


def test_standard_input_can_be_read_twice(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(read.text.encode())))
    with rereadable(["-"]) as sources:
        for row in (0, 59):
            assert fetch_rows(sources, [row], ReadOptions())[1] == [read.lines[row + 1].split(",")]


def written(header, *columns):
    stream = io.BytesIO()
    CsvWriter(header, stream).write(*columns)
    return stream.getvalue().decode()


def test_formulas_stay_text_and_read_back(read):
    plain = ["-1", "+5", "01", "tea-black", "-", "-1.5e-3", 'a"b,c', "'quoted'", "Überholen"]
    formulas = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "-A1", "'=x"]
    names = plain + formulas
    codes = np.arange(2 * len(names)) % len(names)
    text = written(["x", "label"], codes + 0.5, Names(codes, names))
    cells = [row["label"] for row in csv.DictReader(io.StringIO(text))]
    assert cells[: len(names)] == plain + ["'" + name for name in formulas]
    data = read.train(text)
    assert [data.classes[label] for label in data.labels] == names * 2


@pytest.mark.parametrize("width", [1, 2])
def test_few_rows_are_written_as_many_are(width):
    names, codes = ["", "a", "=1", 'b,"c', "\x1b", "Ü"], np.arange(-1, 6)
    tiled = np.tile(codes, 99)
    few, many = (written("xy"[:width], *[Names(c, names), c][:width]) for c in (codes, tiled))
    assert len(few.splitlines()) == 8
    assert many.startswith(few)


def test_an_empty_label_is_still_a_row():
    text = written(["label"], Names(np.array([0, -1, -2]), ["a"]))
    assert [row["label"] for row in csv.DictReader(io.StringIO(text))] == ["a", "", ""]


def test_the_decorator_gathers_the_flags():
    @click.command()
    @reading_options(required=False)
    def command(sources, reading):
        return sources, reading

    def run(*words):
        return CliRunner().invoke(command, words, standalone_mode=False).return_value

    assert run() == ((), ReadOptions())
    assert run("a", "-", "--ignore", "x", "--label-from", "files") == (
        ("a", "-"),
        ReadOptions(ignore=("x",), label_from="files"),
    )
