"""Our own outputs, odd Parquet types, control characters and names that are too long."""

import gzip
import tracemalloc
from pathlib import Path

import pytest

from lvq_edge import load
from lvq_edge.errors import LvqError
from lvq_edge.export.header import model_hash

QUICK = "--prototypes", 1


@pytest.mark.parametrize("layout", ["clean.csv", "folder_per_class"])
def test_training_on_a_folder_passes_over_our_own_outputs(cli, read, layout):
    source = read.inputs / layout
    for file in source.rglob("*.csv") if source.is_dir() else [source]:
        read.save(file.read_bytes(), file.relative_to(source) if source.is_dir() else "log.csv")
    read.save(cli("train", ".", *QUICK).stdout, "train.log")
    wanted = model_hash(load().fixed)
    cli("export", "--library", "lib")
    cli("report")
    read.save("CMAKE_C_COMPILER:FILEPATH=cc\n", "build/CMakeCache.txt")
    read.save("cc main.o\n", "build/CMakeFiles/link.txt")
    read.save("", "being_written.csv")
    read.save(cli("predict", ".").stdout.encode("utf-16"), "answers.csv")
    read.save(cli("predict", ".", "--explain").stdout, "explained.csv")
    read.save(cli("evaluate", ".").stdout, "scores.txt")
    read.save(cli("info").stdout, "info.txt")
    sheet = cli("query", read.inputs / "columns_reordered.csv", "-n", 3).stdout
    read.save(sheet, "a_round.csv")
    cli("train", ".", *QUICK)
    assert model_hash(load().fixed) == wanted
    read.save(sheet.replace(",\n", ",idle\n"), "a_round.csv")
    assert "63 rows, 3 classes" in cli("train", ".", *QUICK).stdout


def test_no_unused_column_makes_parquet_unreadable(read):
    """PyArrow wrote the file, with a time at +05:30, a decimal256 and JSON."""
    path = read.inputs / "odd_types.parquet"
    read.assert_clean(read.train(path))
    assert read.train(path, block=8).sample_rate == 50
    read.assert_clean(read.stream(path, need_labels=True)[0])


def test_control_characters_are_spelled_out_and_read_back(cli, read):
    text = read.text.replace("idle", "id\x1b]0;le\x07").replace("temp", "te\x9bmp")
    printed = cli("train", read.save(text), *QUICK, "-o", "m\x1b[2J.lvq").stdout
    Path("m\x1b[2J.lvq").rename("model.lvq")
    answers, sheet = (
        cli(command, "log.csv", "--ignore", "label").stdout for command in ("predict", "query")
    )
    assert (printed + answers + sheet).replace("\n", "").isprintable()
    assert r"id\x1b]0;le\x07" in answers
    filled = sheet.replace(",\n", r",id\x1b]0;le\x07" + "\n")
    model = read.train(text)
    assert set(read.stream(filled, model=model, need_labels=True)[0].labels) == {2}


def test_a_stray_quote_does_not_swallow_the_file(read):
    start = gzip.compress((read.text + '1,2,3,"idle\n' + "1,2,3,idle\n" * 381_100).encode())
    path = read.save(start + gzip.compress(b"1" * 3_000_000 + b"\n") * 100)
    tracemalloc.start()
    with pytest.raises(LvqError, match=r"line 62 has a quote|cannot read"):
        read.train(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


@pytest.mark.parametrize("name", ["idle", "temp"])
def test_a_name_that_is_too_long_is_refused_before_training(read, name):
    with pytest.raises(LvqError, match="over the limit of 4,000 bytes"):
        read.train(read.text.replace(name, "é" * 2001))
