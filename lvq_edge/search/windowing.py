"""From a Dataset of samples to one of windows, with every feature on offer."""

import dataclasses
import re

import numpy as np

from lvq_edge.config import TrainConfig
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.sampling import stratified
from lvq_edge.errors import LvqError, require
from lvq_edge.fixed.frontend.features import offered
from lvq_edge.fixed.frontend.windows import MAX_CHANNELS, Cutter, WholeRows, Windows
from lvq_edge.quantize.selection import sample_scaling
from lvq_edge.text import counted, listed

MOST_WINDOWS, MOST_CELLS = 100_000, 20_000_000
ROTATION = 0.25  # radians: the deviation of the turn around each axis
MOST_COPIES, WANTED_ROWS = 3, 30_000
VALUES_AT_ONCE = 1 << 20


def windowed(data: Dataset, config: TrainConfig) -> tuple[Windows, Dataset]:
    kinds, length, hop = config.feature_kinds(), config.window or 0, config.window_hop
    raw, channels, layout, notes = data.values, data.features, None, list(data.notes)
    if config.whole_rows:
        require(
            len(channels) % length == 0,
            f"{counted(len(channels), 'column')} of numbers cannot be windows of {length} samples;"
            " check --window, and --ignore columns that are no samples",
        )
        layout = WholeRows(channels, config.whole_rows == "by-channel")
        raw, channels = layout.samples(raw, length), layout.channels(length)
    elif len(channels) % length == 0:
        notes.append("Each column is a channel; if each row is a window, add --whole-rows.")
    require(
        len(channels) <= MAX_CHANNELS,
        f"{len(channels):,} channels are over the limit of {MAX_CHANNELS}; "
        "if each row is a whole window, add --whole-rows",
    )
    features = offered(len(channels), length, kinds)
    require(features, "correlation and lead need two channels; choose other --features")
    scaling = sample_scaling(
        raw, data.labels.repeat(len(raw) // len(data.labels)), length, channels
    )
    windows = Windows(
        length, hop, channels, scaling, features, layout, sample_rate=data.sample_rate
    )

    rows, factors = np.arange(len(data.labels)), None
    starts, overlap = rows * length, 1  # Rows that were cut elsewhere often overlap by half.
    if not layout:
        starts = window_starts(data, windows, notes)
        kept, factors = stratified(
            data.labels[starts], min(MOST_WINDOWS, MOST_CELLS // len(features))
        )
        if len(kept) < len(starts):
            notes.append(f"Thinned {len(starts):,} windows to {len(kept):,}, evenly in each class.")
        # Windows that were thinned lie further apart, so fewer of them overlap.
        overlap = (length - 1) // (hop * int(factors.min()))
        rows = starts = starts[kept]
    return windows, dataclasses.replace(
        data.take(rows, factors),
        features=[feature.name(channels) for feature in features],
        values=windows.measure(scaling.apply(raw), starts).astype(np.float32),
        runs=data.runs[rows],
        notes=notes,
        is_windowed=True,
        overlap=overlap,
        augmented=rotated(windows, raw, starts),
    )


def window_starts(data: Dataset, windows: Windows, notes: list[str]) -> np.ndarray:
    firsts = np.flatnonzero(np.diff(data.runs, prepend=-1))
    lengths, labels = np.diff(firsts, append=len(data.runs)), data.labels[firsts]
    longest = np.zeros(len(data.classes), int)
    np.maximum.at(longest, labels, lengths)
    if short := [name for name, n in zip(data.classes, longest, strict=True) if n < windows.length]:
        hint = ", or add --whole-rows" if len(data.features) % windows.length == 0 else ""
        raise LvqError(
            f"no window of {windows.length} samples fits the class {listed(short)}: its longest "
            f"unbroken run has {longest.min()}; lower --window or record more{hint}"
        )
    if lost := lengths[lengths < windows.length].tolist():
        notes.append(
            f"Left out {counted(len(lost), 'run')} shorter than a window, with "
            f"{counted(sum(lost), 'sample')} in all."
        )
    return Cutter(windows.length, windows.hop).cut(data.runs, data.runs)[1]


def triads(channels: list[str]) -> list[int]:
    """Where three channels start whose names differ only by x, y and z."""
    names = [name.lower() for name in channels]
    return [
        first
        for first, name in enumerate(names)
        if any(
            names[first : first + 3]
            == [name[: x.start()] + axis + name[x.end() :] for axis in "xyz"]
            for x in re.finditer("x", name)
        )
    ]


def rotated(windows: Windows, raw: np.ndarray, starts: np.ndarray) -> np.ndarray | None:
    """Rotation augmentation: the windows as seen by a sensor that is mounted a little askew.

    It gives windows x copies x features, if there is a triad. All triads of a window turn together.
    """
    if not (firsts := triads(windows.channels)):
        return None
    from scipy.spatial.transform import Rotation

    copies = int(np.clip(WANTED_ROWS // len(starts), 1, MOST_COPIES))
    starts, rng, parts = np.repeat(starts, copies), np.random.default_rng(0), []
    count = max(VALUES_AT_ONCE // (windows.length * raw.shape[1]), 1)
    for block in np.split(starts, range(count, len(starts), count)):
        samples = raw[block[:, None] + np.arange(windows.length)]
        turns = Rotation.from_rotvec(rng.normal(0, ROTATION, (len(block), 3))).as_matrix()
        for first in firsts:
            with np.errstate(over="ignore"):
                samples[..., first : first + 3] = samples[..., first : first + 3] @ turns
        x = windows.scaling.apply(samples.reshape(-1, raw.shape[1]))
        parts.append(windows.measure(x, np.arange(len(block)) * windows.length))
    return np.concatenate(parts, dtype=np.float32).reshape(-1, copies, len(windows.features))
