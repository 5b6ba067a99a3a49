"""The front end that cuts a recording into windows and measures them."""

import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from msgspec import Struct, field
from numpy.lib.stride_tricks import sliding_window_view

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import (
    SUM_LIMIT,
    check_signed,
    check_table,
    exact_product,
    largest_sum,
    saturate,
)
from lvq_edge.fixed.frontend.base import Extracted, Extractor
from lvq_edge.fixed.frontend.features import KINDS, SPAN, Feature, Signal
from lvq_edge.fixed.scaling import Scaling

MIN_LENGTH, MAX_LENGTH = 4, 16_384
MAX_CHANNELS = 128
# In the first channel, it marks a sample that holds NaN or infinity. It is not -32768, which every
# saturated reading gives.
MISSING = -32767
SAMPLES_AT_ONCE = 1 << 15  # of one channel, which then stay in the cache


class Correction(Struct, frozen=True, forbid_unknown_fields=True):
    """Turns a changed sensor's samples into those that the model was trained on.

    y[c] = saturate16((sum(weights[c] * x[sources[c]]) + biases[c]) >> shift)

    Each channel has one source for a gain, and three for a rotation.
    """

    sources: np.ndarray
    weights: np.ndarray
    biases: np.ndarray  # with the rounding
    shift: int

    def __post_init__(self) -> None:
        check_signed("correction biases", self.biases, (None,), 32)
        channels = len(self.biases)
        check_table("correction sources", self.sources, (channels, None), 0, channels - 1)
        check_signed("correction weights", self.weights, self.sources.shape, 16)
        require(self.taps <= channels, "the correction has too many sources")
        require(0 <= self.shift <= 30, "the shift of the correction is out of range")
        require(self.largest_sum <= SUM_LIMIT, "a sum of the correction could overflow 32 bits")

    @classmethod
    def of(cls, matrix: np.ndarray, biases: np.ndarray, shift: int) -> "Correction":
        taps = max(np.count_nonzero(matrix, axis=1).max(), 1)
        sources = np.argsort(matrix == 0, axis=1, kind="stable")[:, :taps].astype(np.int64)
        return cls(sources, np.take_along_axis(matrix, sources, axis=1), biases, shift)

    @property
    def taps(self) -> int:
        return self.sources.shape[1]

    @property
    def matrix(self) -> np.ndarray:
        matrix = np.zeros((len(self.biases), len(self.biases)), np.int64)
        np.add.at(matrix, (np.arange(len(matrix))[:, None], self.sources), self.weights)
        return matrix

    @property
    def largest_sum(self) -> int:
        return largest_sum(self.weights, self.biases)

    def apply(self, x: np.ndarray) -> np.ndarray:
        sums = exact_product(x, self.matrix.T, SUM_LIMIT) + self.biases.astype(np.int32)
        return saturate(sums >> self.shift, 16).astype(np.int16)


class WholeRows(Struct, frozen=True, forbid_unknown_fields=True):
    """The columns in file order: x0 x1 .. y0 y1 .. if `by_channel`, otherwise x0 y0 x1 y1 .."""

    columns: list[str]
    by_channel: bool

    def samples(self, rows: np.ndarray, length: int) -> np.ndarray:
        """Samples x channels: the rows' windows, one after the other."""
        channels = len(self.columns) // length
        if self.by_channel:
            rows = rows.reshape(-1, channels, length).transpose(0, 2, 1)
        return rows.reshape(-1, channels)

    def channels(self, length: int) -> list[str]:
        """The names of each channel's columns without their counter, or else numbers."""
        columns = self.samples(np.array([self.columns]), length).T.tolist()
        stems = [_shared_text(names) for names in columns]
        are_distinct = all(stems) and len(set(stems)) == len(stems)
        return stems if are_distinct else [f"channel {k + 1}" for k in range(len(stems))]


def _shared_text(names: list[str]) -> str:
    pieces = zip(*(re.split(r"(\d+)", name) for name in names), strict=False)
    return "".join(piece[0] for piece in pieces if len(set(piece)) == 1).strip(" _-.:[]()")


class Windows(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Every `hop` samples, the last `length` are measured. `scaling` makes the samples int16."""

    length: int
    hop: int
    channels: list[str]
    scaling: Scaling
    features: list[Feature]  # in the order of KINDS
    # A default from a factory is always saved, as MODEL_HASH of released models needs.
    whole_rows: WholeRows | None = field(default_factory=lambda: None)
    correction: Correction | None = field(default_factory=lambda: None)  # of each int16 sample
    sample_rate: float | None = None  # in hertz, where it is known

    unit: ClassVar[str] = "window"

    def __post_init__(self) -> None:
        check_window(self.length, self.hop)
        check_rate(self.sample_rate)
        channels = len(self.channels)
        require(channels <= MAX_CHANNELS, f"a recording has up to {MAX_CHANNELS} channels")
        require(channels == len(self.scaling.offsets), "the tables of the channels are uneven")
        names = self.file_columns
        is_fine = len(set(names)) == len(names) and not any("\0" in name for name in names)
        require(is_fine, "a column's name is repeated or holds a NUL")
        limits = {None: 1, "channel": channels, "octave": self.length.bit_length() - 1}
        for feature in self.features:
            require(feature.kind in KINDS, "a window feature is unknown")
            fits = 0 <= feature.argument < limits[KINDS[feature.kind].argument]
            require(fits and 0 <= feature.channel < channels, "a window feature is out of range")
        kinds = [list(KINDS).index(feature.kind) for feature in self.features]
        require(kinds == sorted(kinds), "the window features are out of order")
        if self.correction:
            require(len(self.correction.biases) == channels, "the correction is uneven")
        if self.whole_rows:
            is_even = len(self.whole_rows.columns) == channels * self.length
            require(is_even and self.hop == self.length, "the columns do not make one window")

    @property
    def file_columns(self) -> list[str]:
        return self.whole_rows.columns if self.whole_rows else self.channels

    @property
    def span(self) -> int:
        return 1 if self.whole_rows else self.length

    @property
    def overlap(self) -> int:
        return (self.length - 1) // self.hop

    @property
    def kept_channels(self) -> list[int]:
        """The channels that a feature needs."""
        return sorted({channel for feature in self.features for channel in feature.channels})

    @property
    def read_channels(self) -> list[int]:
        """The sensor's channels from which the correction makes the kept ones."""
        if not self.correction:
            return self.kept_channels
        return np.flatnonzero(self.correction.matrix[self.kept_channels].any(axis=0)).tolist()

    def bounds(self) -> dict[str, int]:
        """Each sum has a term of up to 16 bits for each sample, or the product of two."""
        sums = {"window sum": (self.length + 1) * SPAN}
        if any(KINDS[f.kind].moments == 2 or f.kind == "band" for f in self.features):
            sums["window energy, in 64 bits"] = self.length * SPAN**2
        if self.correction:
            sums["correction sum"] = self.correction.largest_sum
        return sums

    def quantize(self, raw: np.ndarray) -> np.ndarray:
        """`model_quantize` for each sample."""
        x = self.scaling.apply(raw)
        x[x[:, 0] == MISSING, 0] = MISSING - 1
        if not (is_finite := np.isfinite(raw)).all():
            x[~is_finite.all(axis=1), 0] = MISSING
        return x

    def measure(self, x: np.ndarray, starts: np.ndarray) -> np.ndarray:
        x = self.correction.apply(x) if self.correction else x
        return measure(self.features, self.length, x, starts)

    def extractor(self) -> Extractor:
        cutter = Cutter(self.length, self.hop)

        def extract(raw: np.ndarray, is_whole: np.ndarray, runs: np.ndarray) -> Extracted:
            if self.whole_rows:
                rows, raw = np.arange(len(raw)), self.whole_rows.samples(raw, self.length)
                samples, starts = self.quantize(raw), rows * self.length
            else:
                samples, starts, rows = cutter.cut(self.quantize(raw), runs)
                starts, rows = starts[is_whole[rows]], rows[is_whole[rows]]
            return Extracted(self.measure(samples, starts), rows, raw, samples, starts)

        return extract

    def in_sensor_units(self, values: np.ndarray) -> np.ndarray:
        """A deviation or a band is a root mean square, and a step the mean size of one."""
        zeros = self.scaling.restore(np.zeros(len(self.channels)))
        steps, columns = np.exp2(-self.scaling.exponents), []
        for feature, column in zip(self.features, values.T.astype(np.float64), strict=True):
            kind = KINDS[feature.kind]
            column = kind.restore(column, self.length, feature.argument)
            column = column if kind.unit == "none" else column * steps[feature.channel]
            columns.append(column + zeros[feature.channel] * (kind.unit == "level"))
        return np.column_stack(columns)


def check_window(length: int, hop: int) -> None:
    fits = MIN_LENGTH <= length <= MAX_LENGTH
    require(fits, f"a window has {MIN_LENGTH} to {MAX_LENGTH:,} samples")
    require(0 < hop <= MAX_LENGTH, f"a hop has 1 to {MAX_LENGTH:,} samples")


def check_rate(rate: float | None) -> None:
    require(rate is None or 1e-9 <= rate <= 1e9, "a sample rate is from 1e-9 to 1e9 Hz")


def measure(
    features: Sequence[Feature], length: int, x: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Windows x features, as int32, for the windows of the int16 samples `x` at `starts`."""
    values = np.empty((len(starts), len(features)), np.int32)
    if not len(starts):
        return values
    needed = {channel for feature in features for channel in feature.channels}
    views = {c: sliding_window_view(np.ascontiguousarray(x[:, c]), length) for c in needed}
    count = max(SAMPLES_AT_ONCE // length, 8)
    for first in range(0, len(starts), count):
        block = slice(first, first + count)
        signals = {channel: Signal(view[starts[block]]) for channel, view in views.items()}
        for place, feature in enumerate(features):
            kind = KINDS[feature.kind]
            octave = [feature.argument] if kind.argument == "octave" else []
            values[block, place] = kind.measure(*(signals[c] for c in feature.channels), *octave)
    return values


class Cutter:
    """Finds the windows in samples that come in pieces. Each run starts afresh."""

    def __init__(self, length: int, hop: int) -> None:
        self._length, self._hop = length, hop
        self._tail: np.ndarray | None = None
        self._run, self._age = -1, 0

    def cut(self, x: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`x` after the samples kept from before, each window's start in that, its end in `x`."""
        places = np.arange(len(x))
        begun = np.where(np.diff(runs, prepend=self._run) != 0, places, -self._age)
        ages = places + 1 - np.maximum.accumulate(begun)
        ends = np.flatnonzero((ages >= self._length) & ((ages - self._length) % self._hop == 0))
        joined = x if self._tail is None else np.concatenate([self._tail, x])
        if len(x):
            self._tail, self._run, self._age = joined[1 - self._length :], runs[-1], ages[-1]
        return joined, ends + len(joined) - len(x) + 1 - self._length, ends
