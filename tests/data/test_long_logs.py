"""Runs, gaps in time and sampling."""

import numpy as np
import polars as pl
import pytest

from lvq_edge.data import loading
from lvq_edge.data.diagnostics import looks_like_time_series
from lvq_edge.data.formats import text as text_reader

TICKS = np.r_[0:25, 26:40, 500:521] * 20


@pytest.mark.parametrize(
    "times",
    [
        TICKS,
        TICKS / 1000,
        TICKS + np.random.default_rng(0).integers(0, 2, 60),
        np.datetime64("2024-03-01T23:59:59.900") + TICKS.astype("timedelta64[ms]"),
    ],
)
def test_runs_break_at_gaps_and_labels(read, times):
    text = read.with_column("timestamp", times)
    data = read.train(text, block=8)
    assert (np.flatnonzero(np.diff(data.runs)) + 1).tolist() == [20, 25, 39, 40]
    assert "2 gaps" in data.notes[-1]
    assert (read.stream(text)[0].runs == data.runs).all()


def test_runs_break_at_files_and_lost_rows_but_not_at_blocks(read, monkeypatch):
    monkeypatch.setattr(text_reader, "BLOCK_CHARACTERS", 300)
    data = read.train(read.inputs / "missing_cells.csv", "accel,temp,pressure,label\n1,2,3,brake\n")
    assert (np.flatnonzero(np.diff(data.runs)) + 1).tolist() == [7, 20, 29, 40, 60]
    assert data.files.tolist() == [0] * 60 + [1]


def test_thinning_keeps_rare_classes_whatever_the_format(read, monkeypatch):
    monkeypatch.setattr(loading, "MAX_ROWS", 500)
    monkeypatch.setattr(text_reader, "BLOCK_CHARACTERS", 9000)
    labels = np.random.default_rng(0).choice(["a", "b", "rare"], 9000, p=[0.8, 0.195, 0.005])
    frame = pl.DataFrame({"x": np.arange(9000) + 0.5, "label": labels})
    frame.write_parquet(read.folder / "log.parquet")
    data = read.train(frame.write_csv())
    parts = read.train(frame[:1234].write_csv(), frame[1234:].write_csv())
    for other in (parts, read.train(read.folder / "log.parquet")):
        assert (other.values == data.values).all()
        assert (other.weights == data.weights).all()

    rows = data.values[:, 0].astype(int)
    assert 498 <= len(rows) <= 500
    assert (np.diff(rows) > 0).all()
    assert abs(rows.mean() - 4500) < 400
    assert (np.array(data.classes)[data.labels] == labels[rows]).all()
    assert (data.labels == 2).sum() == (labels == "rare").sum()
    totals = np.unique(labels, return_counts=True)[1]
    assert np.bincount(data.labels, data.weights) == pytest.approx(totals)
    assert "Thinned 9,000 rows" in data.notes[0]
    assert len(read.train(frame.write_csv(), block=8).values) == 9000


def test_samples_are_told_from_a_sorted_table(read):
    def dataset(values):
        return read.train(
            pl.DataFrame(values).with_columns(label=np.arange(600) // 300).write_csv()
        )

    noise = np.random.default_rng(0).normal(size=(600, 3))
    assert looks_like_time_series(dataset(np.sin(np.arange(600) / 5)[:, None] + noise / 10))
    assert not looks_like_time_series(dataset(noise[noise[:, 0].argsort()]))


def test_a_windows_byte_after_a_megabyte_of_ascii(read):
    text = read.text + "\n".join(read.lines[1:] * 900) + "\n1,2,3,Überholen\n"
    assert len(text) > 1 << 20
    for encoding in ("cp1252", "utf-8"):
        data = read.train(text.encode(encoding))
        assert "Überholen" in data.classes
        assert ("Windows-1252" in " ".join(data.notes)) == (encoding == "cp1252")


def test_a_column_that_starts_empty_counts_if_most_rows_fill_it(read):
    rows = "".join(
        f"{k % 7},{k % 5 if k >= 1500 else ''},{9 if k == 3000 else ''},{'ab'[k % 2]}\n"
        for k in range(5000)
    )
    data = read.train(f"rpm,gps,marker,label\n{rows}")
    assert (data.features, len(data.labels)) == (["rpm", "gps"], 3500)


@pytest.mark.parametrize("line", ["Total,5,6,\n", "4,5,6,TOTAL", '"Sum:",5,6,\n,,,\n\n'])
def test_a_closing_total_is_no_row(read, line):
    data = read.train(read.text + line)
    read.assert_clean(data)
    assert "closing" in " ".join(data.notes)
    assert len(read.stream(read.text + line)[0].labels) == 60


def test_a_class_called_average_is_no_total(read):
    assert len(read.train(read.text + "1,2,3,average\n4,5,6,average\n").labels) == 62


def test_a_long_recording_keeps_whole_blocks_and_no_run_spans_a_gap(read, monkeypatch):
    monkeypatch.setattr(loading, "MAX_SAMPLES", 2000)
    monkeypatch.setattr(text_reader, "BLOCK_CHARACTERS", 9000)
    labels = np.repeat(["a", "rare", "b"], [6000, 130, 5870])
    frame = pl.DataFrame({"x": np.arange(12_000) + 0.5, "label": labels})
    data = read.train(frame.write_csv(), block=50)
    rows = data.values[:, 0].astype(int)
    assert 2000 <= len(rows) <= 2100
    assert (data.labels == 2).sum() == 130
    assert (((np.diff(rows) > 1) | (np.diff(data.labels) != 0)) == np.diff(data.runs)).all()
    assert (np.bincount(rows[rows < 6000] // 50) % 50 == 0).all()
    assert np.bincount(data.labels, data.weights) == pytest.approx([6000, 5870, 130])
