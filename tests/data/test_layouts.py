"""The same 60 rows, however they were saved."""

import gzip
import io
import re
import sys

import numpy as np
import polars as pl
import pytest

from lvq_edge.data.formats import text as text_reader
from lvq_edge.data.loading import read_dataset
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import LvqError

HEADER = "accel,temp,pressure,label\n"


def german(text):
    return text.replace(",", ";").replace(".", ",")


def quote_all(text):
    return re.sub(r"[^,\n]+", r'"\g<0>"', text)


def in_middle(text, extra):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:31], extra, *lines[31:]])


def parquet(text):
    stream = io.BytesIO()
    pl.read_csv(text.encode()).write_parquet(stream)
    return stream.getvalue()


SAVED_AS = {
    "old mac": lambda t: t.replace("\n", "\r"),
    "doubled returns": lambda t: t.replace("\n", "\r\r\n"),
    "no last line end": str.rstrip,
    "utf-16": lambda t: t.replace(",", "\t").encode("utf-16"),
    "colour codes": lambda t: t.replace("idle", "\x1b[0;32midle\x1b[0m"),
    "windows units": lambda t: t.replace("\n", "\nm/s²,°C,Pa,\n", 1).encode("cp1252"),
    "dashes for units": lambda t: t.replace("\n", "\n-,-,-,\n", 1),
    "pipes": lambda t: t.replace(",", "|"),
    "padded": lambda t: t.replace(",", " , "),
    "comma and tab": lambda t: t.replace(",", ",\t"),
    "quoted": quote_all,
    "quoted and padded": lambda t: quote_all(t).replace(",", ", "),
    "quoted decimal commas": lambda t: quote_all(t).replace(".", ","),
    "spaces and decimal commas": lambda t: german(t).replace(";", " "),
    "spaces and units": lambda t: t.replace(",", " ").replace("temp", "temp [C]"),
    "thousands commas": lambda t: re.sub(r"101(\d+\.\d+)", r'"101,\1"', t),
    "thousands points": lambda t: re.sub(r";101(\d{3})", r";101.\1", german(t)),
    "typographic minus": lambda t: t.replace("-", "\u2212"),
    "title and settings": lambda t: "Test drive,,,\nRate,52,,\nDriver,Ann,,\n,,,\n" + t,
    "numbers in settings": lambda t: "Offsets,0.1,0.2,0.3\n" + t,
    "long preamble": lambda t: "gain: 2\n" * 250 + t,
    "rows of units and types": lambda t: t.replace("\n", "\ng,K,Pa,\nf32,f32,f64,str\n", 1),
    "serial monitor": lambda t: re.sub(r"(?m)^(?=.)", "12:00:01.120 -> ", t),
    "two header rows": lambda t: "IMU,Air,,\n" + t,
    "commented header": lambda t: "# " + t,
    "sep line": lambda t: "sep=;\n" + german(t),
    "restart": lambda t: in_middle("Logger 2\n" + t, "Logger 2\n" + HEADER),
    "joined with marks": lambda t: in_middle("\ufeff" + t, "\ufeff" + HEADER),
    "comment and blanks": lambda t: in_middle(t, "\n  \n# lunch, 20 min\n,,,\n"),
    "card padding": lambda t: t + "\0" * 500,
    "cut in a number": lambda t: t + "0.2,41.6,1013",
    "cut in a label": lambda t: t + "0.2,41.6,101325.1,bra",
    "cut in a quote": lambda t: quote_all(t) + '"0.2","41.6","101325.1","bra',
    "gzip": lambda t: gzip.compress(t.encode()),
    "parquet": parquet,
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_an_ordinary_file_reads_as_the_clean_one(read, way):
    content = SAVED_AS[way](read.text)
    data = read.train(content)
    read.assert_clean(data)
    assert [name.split()[0] for name in data.features] == read.clean.features
    batch, _ = read.stream(content, need_labels=True)
    assert len(batch.values) == 60 + way.startswith("cut")
    assert (batch.values[:60].astype(np.float32) == read.clean.values).all()
    assert (batch.labels[:60] == read.clean.labels).all()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("id_first_label_second.csv", "'id'"),
        ("unnamed_index.csv", "'column_1'"),
        ("time_last.csv", "'Timestamp'"),
        ("no_header_spaces.data", "no header"),
        ("semicolons_decimal_commas.csv", "decimal"),
        ("units_row.csv", "units"),
        ("comment_first.csv", "comments"),
        ("tabs_units_in_names.txt", ""),
        ("trailing_commas.csv", ""),
        ("file_per_class", "names of the files"),
        ("folder_per_class", "names of the folders"),
        ("label_dot_id", "names of the files"),
    ],
)
def test_sample_inputs(read, name, said):
    data = read.train(read.inputs / name)
    read.assert_clean(data)
    assert said in " ".join(data.notes)
    for model in (data, read.clean):
        read.assert_clean(read.stream(read.inputs / name, model=model, need_labels=True)[0])
    read.assert_clean(read.stream(read.text, model=data, need_labels=True)[0])


def test_the_clean_file_holds_what_numpy_reads(read):
    exact = np.loadtxt(read.lines[1:], delimiter=",", usecols=range(3), dtype=np.float32)
    assert (read.clean.values == exact).all()
    assert read.clean.classes == ["brake", "cruise", "idle"]
    assert (read.clean.label_column, read.clean.notes) == ("label", [])


def test_rows_with_gaps_are_named_and_still_streamed(read):
    data = read.train(read.inputs / "missing_cells.csv")
    read.assert_clean(data)
    assert "lines 9, 32, 64" in data.notes[0]
    batch, _ = read.stream(read.inputs / "missing_cells.csv")
    assert np.flatnonzero(np.isnan(batch.values).any(axis=1)).tolist() == [7, 30, 62]


def test_a_first_row_of_gaps_is_a_row_not_units(read):
    batch, _ = read.stream(read.text.replace("\n", "\n?,?,?,idle\n", 1))
    assert len(batch.values) == 61


def test_a_last_number_that_is_cut_short_is_missing(read):
    text = (read.inputs / "columns_reordered.csv").read_text()
    batch, notes = read.stream(text + "101325.330,41.643,0.2")
    assert np.isnan(batch.values[-1, 0])
    assert "line 62 is cut off" in notes


@pytest.mark.parametrize("way", ["quoted", "gzip", "parquet"])
def test_standard_input(read, monkeypatch, way):
    content = read.save(SAVED_AS[way](read.text)).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    read.assert_clean(read_dataset(["-"], ReadOptions()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["Überholen", "à", "5°±²"])
def test_encodings_keep_labels(read, encoding, label):
    assert label in read.train(read.text.replace("idle", label).encode(encoding)).classes


def test_another_encoding_can_be_named(read):
    content = read.text.replace("idle", "стоп").encode("cp1251")
    assert "стоп" in read.train(content, encoding="cp1251").classes


def test_block_ends_change_neither_rows_nor_line_numbers(read, monkeypatch):
    text = read.with_column("note", ['"two\nlines"', "", ""] * 20)
    monkeypatch.setattr(text_reader, "BLOCK_CHARACTERS", 300)
    read.assert_clean(read.train(text))
    with pytest.raises(LvqError, match="line 82, column 'temp'"):
        read.train(text + ",1,hot,3,idle\n")
    with pytest.raises(LvqError, match="line 63, column 'temp'"):
        read.train(in_middle(read.text, "\n") + "1,hot,3,idle\n")


@pytest.mark.parametrize("header", ["0,1,2,label", "0,1,2,3", "400,410,420,class", "10,20,50,road"])
def test_a_header_of_numbers(read, header):
    data = read.train(read.text.replace(HEADER, header + "\n"))
    read.assert_clean(data)
    assert data.features == header.split(",")[:3]


def test_a_number_with_two_readings_needs_a_flag(read):
    text = "rpm\tlabel\n1,250\ta\n2,500\tb\n900\ta\n"
    with pytest.raises(LvqError, match=r"line 2, column 'rpm': '1,250'.*--decimal"):
        read.train(text)
    assert read.train(text, decimal="point").values[0, 0] == 1250
    assert read.train(text, decimal="comma").values[0, 0] == 1.25


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,40.363-9.46,3,idle", r"log0.csv line 32, column 'temp': '40.363-9.46'"),
        ("1,2,inf,idle", "line 32, column 'pressure'.*infinite"),
        ("1e39,2,3,idle", "line 32, column 'accel'.*float32"),
        ("1,2,3,idle4,5,6,idle", "line 32 has 7 cells"),
        ("1,2,3,idle,,6", "line 32 has 6 cells"),
        ('1,2,3,"idle', "line 32 has a quote"),
        ('1,2,3,"idle\n1,2,3,idle\n1,2,3,idle"', "line 32 has a quote"),
    ],
)
def test_a_faulty_line_is_named(read, row, message):
    with pytest.raises(LvqError, match=message):
        read.train(in_middle(read.text, row + "\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (HEADER + "1,2,3,a\n4,5,6,a\n", "only one class, 'a'"),
        (HEADER + "0,2,41,6,1013,3,a\n0,1,41,7,1013,4,b\n", "names 4 columns.*7 cells"),
        ("a,b,label\n1,,x\n2,,y\n,3,x\n", "too few whole rows"),
        (b"PK\x03\x04 workbook", "save it as CSV"),
        (gzip.compress(b"1,2,a\n" * 99)[:-9], "cannot read"),
        (b"PAR1\0broken", "cannot read"),
        ("1," * 20_000 + "a\n", "limit is 10,000 features"),
    ],
    ids=range(9),
)
def test_unusable_files(read, content, message):
    with pytest.raises(LvqError, match=message):
        read.train(content)
