"""From users' files to the rows that a classifier trains on: a table's own, or windows."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.diagnostics import looks_like_time_series
from lvq_edge.data.loading import read_dataset
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import LvqError, require
from lvq_edge.fixed.frontend.features import offered
from lvq_edge.fixed.frontend.windows import MAX_CHANNELS, Cutter, WholeRows, Windows, check_window
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.quantize.selection import class_reach, not_carried
from lvq_edge.recordings.options import FAMILIES, WindowOptions
from lvq_edge.recordings.tilting import tilted
from lvq_edge.saved.columns import STEPS_PER_SPREAD, describe
from lvq_edge.text import counted, listed

MOST_WINDOWS, MOST_CELLS = 100_000, 20_000_000
WINDOWS_A_STRETCH = 8  # in the pieces that are kept of a long recording
HINT = (
    "The rows look like consecutive samples of a signal, and each was classified alone. "
    "For features over time, add --window N, the number of samples in a second or two."
)


class Source(NamedTuple):
    dataset: Dataset
    windows: Windows | None = None  # made the rows, with every feature on offer
    overlap: int | None = None  # as `search.folds.split` takes it


def read_source(
    sources: Sequence[str], reading: ReadOptions, options: WindowOptions | None
) -> Source:
    if options is None:
        dataset = read_dataset(sources, reading)
        dataset.notes.extend([HINT] if looks_like_time_series(dataset) else [])
        return Source(dataset)
    check_window(options.length, options.hop)
    stretch = 1 if options.whole_rows else WINDOWS_A_STRETCH * options.length
    data = read_dataset(sources, reading, stretch)
    # Where each row is a window, its time says nothing about the samples in it.
    return windowed(
        dataclasses.replace(data, sample_rate=reading.rate or data.sample_rate), options
    )


def windowed(data: Dataset, options: WindowOptions) -> Source:
    length, raw, channels, layout = options.length, data.values, data.features, None
    if options.whole_rows:
        require(
            len(channels) % length == 0,
            f"{counted(len(channels), 'column')} of numbers cannot be windows of {length} samples;"
            " check --window, and --ignore columns that are no samples",
        )
        layout = WholeRows(channels, options.whole_rows == "by-channel")
        raw, channels = layout.samples(raw, length), layout.channels(length)
    require(
        len(channels) <= MAX_CHANNELS,
        f"{len(channels):,} channels are over the limit of {MAX_CHANNELS}; "
        "if each row is a whole window, add --whole-rows",
    )
    if not layout and len(channels) % length == 0:
        data.notes.append("Each column is a channel; if each row is a window, add --whole-rows.")
    kinds = [kind for family in options.families for kind in FAMILIES[family]]
    features = offered(len(channels), length, kinds)
    require(features, "correlation and lead need two channels; choose other --features")
    labels = data.labels.repeat(len(raw) // len(data.labels))
    scaling, rate = sample_scaling(raw, labels, length, channels), data.sample_rate
    windows = Windows(length, options.hop, channels, scaling, features, layout, sample_rate=rate)
    samples = windows.scaling.apply(raw)
    rows, weights, notes = np.arange(len(data.labels)), data.weights, data.notes
    starts, overlap = rows * length, 1  # rows that were cut elsewhere often overlap by half
    if not layout:
        starts, overlap = window_starts(data, options), (length - 1) // options.hop
        most = min(MOST_WINDOWS, MOST_CELLS // len(features))
        kept, strides = evenly_by_class(data.labels[starts], most)
        if len(kept) < len(starts):
            notes.append(f"Thinned {len(starts):,} windows to {len(kept):,}, evenly in each class.")
        rows = starts = starts[kept]
        if weights is not None or strides.max() > 1:
            weights = strides * (1 if weights is None else weights[rows])
    dataset = dataclasses.replace(
        data,
        features=[feature.name(channels) for feature in features],
        values=windows.measure(samples, starts).astype(np.float32),
        labels=data.labels[rows],
        files=data.files[rows],
        runs=data.runs[rows],
        groups=None if data.groups is None else data.groups[rows],
        weights=weights,
        variants=tilted(windows, raw, starts),
    )
    return Source(dataset, windows, overlap)


def sample_scaling(raw: np.ndarray, labels: np.ndarray, length: int, names: list[str]) -> Scaling:
    """As fine as the headroom allows, without saturating the usual peaks of any class."""
    drawn = np.random.default_rng(0).choice(len(raw), min(len(raw), 100_000), replace=False)
    columns = describe(np.vstack([raw[drawn], raw.min(axis=0), raw.max(axis=0)]))
    firsts = np.arange(0, len(raw), length)
    highs, lows = np.maximum.reduceat(raw, firsts), np.minimum.reduceat(raw, firsts)
    peaks = np.maximum(highs - columns.centre, columns.centre - lows)
    is_lossy = columns.outgrow_float32 & (raw[drawn] != raw[drawn].astype(np.float32)).any(axis=0)
    origins = columns.origins() if is_lossy.any() else None
    columns = columns.covering(class_reach(peaks, labels[firsts], np.zeros(len(names))))
    columns = columns if origins is None else columns.shifted(origins)
    scaling = replace(columns.scaling(columns.exponent_range()[1]), origins=origins)
    if is_lossy.any():
        errors = np.abs(scaling.carried(raw[drawn]) - raw[drawn]).mean(axis=0) / columns.spread
        require(
            errors.max() < 1 / STEPS_PER_SPREAD / 4,
            not_carried(names[errors.argmax()], scaling, names),
        )
    return scaling


def window_starts(data: Dataset, options: WindowOptions) -> np.ndarray:
    firsts = np.flatnonzero(np.diff(data.runs, prepend=-1))
    lengths, labels = np.diff(firsts, append=len(data.runs)), data.labels[firsts]
    longest = np.zeros(len(data.classes), int)
    np.maximum.at(longest, labels, lengths)
    if short := [name for name, n in zip(data.classes, longest, strict=True) if n < options.length]:
        raise LvqError(
            f"no window of {options.length} samples fits the class {listed(short)}: its longest "
            f"unbroken run has {longest.min()}; lower --window or record more"
            + ", or add --whole-rows"
            * (len(data.features) % options.length == 0)
        )
    if lost := lengths[lengths < options.length].tolist():
        data.notes.append(
            f"Left out {counted(len(lost), 'run')} shorter than a window, with "
            f"{counted(sum(lost), 'sample')} in all."
        )
    return Cutter(options.length, options.hop).cut(data.runs, data.runs)[1]


def evenly_by_class(labels: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """About `most` places, evenly spaced within each class, and how many each stands for."""
    counts = np.bincount(labels)
    quota = len(labels) if len(labels) <= most else max(most // len(counts), 20)
    strides = np.maximum(-(-counts // quota), 1)
    places = [np.flatnonzero(labels == label)[::stride] for label, stride in enumerate(strides)]
    kept = np.sort(np.concatenate(places))
    return kept, strides[labels[kept]].astype(np.float32)
