"""The features of a window, in whole numbers. templates/frontend/features/ holds the same in C.

A feature is a function and a line of KINDS. Each takes a Signal: one channel of many windows. No
sum is divided by the window's length, since the scaling that follows takes up any constant factor.
Strengths are logarithms, since what tells signals apart is their ratio.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

SPAN = (1 << 16) - 1  # the largest difference between two int16
CORRELATION_ONE = 1 << 16
OCTAVE = 1 << 16
MOST_OCTAVES = 6
NEIGHBOURS = 5  # each channel is paired with at most this many of the channels after it


def logarithm(values: np.ndarray) -> np.ndarray:
    """log2(values + 1) in units of 1 / OCTAVE: exact at powers of two, straight between them."""
    fractions, exponents = np.frexp(values + 1.0)
    return (exponents - 2) * OCTAVE + (fractions * (2 * OCTAVE)).astype(np.int32)


def root_of_squares(values: np.ndarray) -> np.ndarray:
    """floor(sqrt(sum(values**2))) of each row. Below 2**52, float64 gives it exactly."""
    values = values.astype(np.float64, copy=False)
    return np.sqrt(np.einsum("ij,ij->i", values, values)).astype(np.int64)


class Signal:
    """Windows x samples, with what several features share."""

    def __init__(self, samples: np.ndarray) -> None:
        self.samples, self.length = samples.astype(np.int32), samples.shape[1]

    @cached_property
    def total(self) -> np.ndarray:
        return self.samples.sum(axis=1, dtype=np.int32)

    @cached_property
    def centred(self) -> np.ndarray:
        """The samples minus their mean, which is rounded to the nearest whole number, halves up."""
        mean = (self.total + self.length // 2) // self.length
        return (self.samples - mean[:, None]).astype(np.float64)

    @cached_property
    def spread(self) -> np.ndarray:
        return root_of_squares(self.centred)

    @cached_property
    def running_total(self) -> np.ndarray:
        totals = np.zeros((len(self.samples), self.length + 1), np.int32)
        np.cumsum(self.samples, axis=1, out=totals[:, 1:])
        return totals


def step(signal: Signal) -> np.ndarray:
    return logarithm(np.abs(np.diff(signal.samples)).sum(axis=1, dtype=np.int32))


def crossings(signal: Signal) -> np.ndarray:
    """How often the signal passes its mean."""
    return np.count_nonzero(np.diff(signal.centred < 0), axis=1)


def band(signal: Signal, octave: int) -> np.ndarray:
    """The root of the energy in a Haar filter, which peaks near rate / 2**(octave + 1).

    Its output at each place is the mean of 2**octave samples less that of as many before them.
    """
    half, totals = 1 << octave, signal.running_total
    sums = totals[:, half:] - totals[:, :-half]
    return logarithm(root_of_squares(np.abs(sums[:, half:] - sums[:, :-half]) >> octave))


def correlation(signal: Signal, other: Signal) -> np.ndarray:
    return over_spreads(dot(signal.centred, other.centred), signal, other)


def lag_of(length: int) -> int:
    return max(length // 16, 1)


def lead(signal: Signal, other: Signal) -> np.ndarray:
    """Half the correlation with `other` a lag later, less half of that with it a lag earlier.

    The lag wraps around the window. The sign tells which way a motion turns.
    """
    later, earlier = (np.roll(other.centred, k * lag_of(other.length), axis=1) for k in (-1, 1))
    return over_spreads(dot(signal.centred, later - earlier) >> 1, signal, other)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b).astype(np.int64)


def over_spreads(products: np.ndarray, signal: Signal, other: Signal) -> np.ndarray:
    """In units of 1 / CORRELATION_ONE; by Cauchy-Schwarz its size stays below one."""
    magnitude = np.where(products < 0, -1 - products, products)
    size = magnitude // (signal.spread + 1) * CORRELATION_ONE // (other.spread + 1)
    return np.where(products < 0, -size, size)


def exponential(values: np.ndarray) -> np.ndarray:
    """The inverse of `logarithm`."""
    octaves, fractions = np.divmod(np.clip(values / OCTAVE, 0, 64), 1)
    return np.exp2(octaves) * (1 + fractions) - 1


class Kind(NamedTuple):
    measure: Callable[..., np.ndarray]
    family: str  # its name in --features
    # For display: from its values, the window's length and its argument to a quantity in `unit`.
    restore: Callable[[np.ndarray, int, int], np.ndarray]
    unit: Literal["level", "amplitude", "none"]  # a level has the channel's offset too
    moments: int = 0  # 1 if it needs the channel's total, 2 if also its spread
    argument: Literal["channel", "octave"] | None = None  # what it takes after the signal


def as_is(values: np.ndarray, _length: int, _argument: int) -> np.ndarray:
    return values


def as_share(values: np.ndarray, _length: int, _argument: int) -> np.ndarray:
    return values / CORRELATION_ONE


KINDS = {
    "mean": Kind(lambda s: s.total, "mean", lambda v, n, _: v / n, "level", moments=1),
    "deviation": Kind(
        lambda s: logarithm(s.spread),
        "deviation",
        lambda v, n, _: exponential(v) / np.sqrt(n),
        "amplitude",
        moments=2,
    ),
    "min": Kind(lambda s: s.samples.min(axis=1), "extremes", as_is, "level"),
    "max": Kind(lambda s: s.samples.max(axis=1), "extremes", as_is, "level"),
    "step": Kind(step, "step", lambda v, n, _: exponential(v) / (n - 1), "amplitude"),
    "crossings": Kind(crossings, "crossings", as_is, "none", moments=1),
    "band": Kind(
        band,
        "bands",
        lambda v, n, octave: exponential(v) / np.sqrt(n + 1 - (2 << octave)),
        "amplitude",
        argument="octave",
    ),
    "correlation": Kind(correlation, "correlation", as_share, "none", 2, "channel"),
    "lead": Kind(lead, "lead", as_share, "none", 2, "channel"),
}


class Feature(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    kind: str
    channel: int
    argument: int = 0  # as its Kind says

    @property
    def channels(self) -> tuple[int, ...]:
        is_pair = KINDS[self.kind].argument == "channel"
        return (self.channel, self.argument) if is_pair else (self.channel,)

    def name(self, channels: Sequence[str]) -> str:
        octave = self.argument + 1 if KINDS[self.kind].argument == "octave" else ""
        return f"{self.kind}{octave}({', '.join(channels[c] for c in self.channels)})"


def offered(channels: int, length: int, kinds: Collection[str] = KINDS) -> list[Feature]:
    """In the order of KINDS. A band's filter is at most half as long as the window."""
    octaves = range(length.bit_length() - 2)[-MOST_OCTAVES:]
    places = {
        None: [(channel, 0) for channel in range(channels)],
        "octave": [(channel, octave) for channel in range(channels) for octave in octaves],
        "channel": [(a, b) for a, b in combinations(range(channels), 2) if b - a <= NEIGHBOURS],
    }
    return [
        Feature(name, *place)
        for name, kind in KINDS.items()
        if name in kinds
        for place in places[kind.argument]
    ]
