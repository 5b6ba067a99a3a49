"""Whatever a file holds, reading ends in data or in one line of error."""

import csv
import gzip
import io
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lvq_edge.config import TrainConfig
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.stream import fetch_rows
from lvq_edge.errors import LvqError
from lvq_edge.search.windowing import windowed

seeded = settings(
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
PIECES = [*'\n\n\r,,,;\t "#.-0129e?\0é', "label", "time", "id", "inf", "1e308", "12:30", "1,234"]
pieces = st.lists(st.sampled_from(PIECES), max_size=40).map(lambda parts: "".join(parts).encode())
edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 30), pieces | st.binary(max_size=4)), max_size=3
)
starts = st.sampled_from([b"", b"\x1f\x8b", b"PAR1", b"\xff\xfe", b"x,label\n1,a\n2,b\n"])


@contextmanager
def one_line_errors():
    try:
        yield
    except LvqError as error:
        assert "\n" not in str(error)


def check(read, content):
    with one_line_errors():
        data = read.train(content)
        assert data.values.shape == (len(data.labels), len(data.features))
        assert np.isfinite(data.values).all()
        assert np.unique(data.labels).tolist() == list(range(len(data.classes)))
    with one_line_errors():
        count = len(read.stream(content)[0].values)
        assert len(fetch_rows(read.paths([content]), [count - 1], ReadOptions())[1]) == 1


@seeded
@given(start=starts, rest=st.binary() | pieces)
def test_any_bytes(read, start, rest):
    check(read, start + rest)


def damaged(content, edits):
    for place, length, insert in edits:
        start = int(place * len(content))
        content = content[:start] + insert[:6] + content[start + length :]
    return content


def overwritten(content, edits):
    """The length stays, or a binary file would be refused by its last bytes alone."""
    return damaged(content, [(place, len(new[:6]), new) for place, _, new in edits])


def parquet(text):
    stream = io.BytesIO()
    pl.read_csv(text.encode()).write_parquet(stream, compression="uncompressed")
    return stream.getvalue()


@seeded
@given(edits=edits)
def test_damage_to_a_good_file(read, edits):
    content = "\n".join(read.with_column("time", range(60)).splitlines()[::5]).encode()
    check(read, damaged(content, edits))


@pytest.mark.parametrize(
    "pack",
    [parquet, lambda text: gzip.compress(text.encode(), mtime=0), lambda t: t.encode("utf-16")],
    ids=["parquet", "gzip", "utf-16"],
)
@settings(seeded, max_examples=40)
@given(edits=edits)
def test_damage_to_a_binary_file(read, pack, edits):
    check(read, overwritten(pack(read.text), edits))


@settings(seeded, max_examples=40)
@given(edits=edits)
def test_damage_to_a_recording(read, edits):
    lines = (f"{20 * at},{at % 7},{at * at % 11},{'ab'[at // 40]}\n" for at in range(80))
    content = damaged(("time,x,y,label\n" + "".join(lines)).encode(), edits)
    with one_line_errors():
        config = TrainConfig(window=8, hop=4)
        data = windowed(read.train(content, block=config.block_rows), config)[1]
        assert len(data.values) == len(data.labels) and np.isfinite(data.values).all()


@settings(seeded, max_examples=40)
@given(
    cells=st.lists(
        st.floats(width=32, min_value=-(2.0**99), max_value=2.0**99), min_size=3, max_size=3
    ),
    name=st.text("ab,;\"' é|#", max_size=6),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_was_written_is_read(read, cells, name, delimiter, ending, quoting, encoding):
    rows = [[at % 5 + 0.5, at * at % 7 + 0.25, at % 3, f"k{name}{at % 2}"] for at in range(12)]
    rows[5][:3] = cells
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([["x", "y", "z", "label"], *rows])
    data = read.train(text.getvalue().encode(encoding))
    found = zip(data.values.tolist(), data.labels, strict=True)
    assert sorted([*values, data.classes[label]] for values, label in found) == sorted(rows)
