"""The window stage in C."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from lvq_edge.export.tables import Block, CArray
from lvq_edge.fixed.frontend.features import KINDS, lag_of
from lvq_edge.fixed.frontend.windows import MISSING, Windows
from lvq_edge.fixed.model import FixedModel

TEST_FACTOR, TEST_SHIFT = 0x9E3779B1, 19


class Plan(NamedTuple):
    """What the C computes. A slot is the place of a channel among those that the state holds."""

    channels: list[int]  # of each slot
    totals: int  # so many of the first slots need their sum
    spreads: int  # and so many their spread
    kinds: dict[str, range]  # the features of each kind
    length: int

    @property
    def centres(self) -> bool:
        return self.spreads > 0 or "crossings" in self.kinds

    @property
    def divides_total(self) -> bool:
        return self.centres and self.length.bit_count() > 1

    @property
    def pairs(self) -> bool:
        return any(KINDS[kind].argument == "channel" for kind in self.kinds)

    @property
    def lag(self) -> int:
        return lag_of(self.length)

    @property
    def divides(self) -> bool:
        return self.divides_total or self.pairs

    @property
    def takes_roots(self) -> bool:
        return self.spreads > 0 or "band" in self.kinds

    @property
    def takes_logs(self) -> bool:
        return not self.kinds.keys().isdisjoint(("deviation", "step", "band"))


def plan(windows: Windows) -> Plan:
    needs = dict.fromkeys(windows.kept_channels, 0)
    for feature in windows.features:
        for channel in feature.channels:
            needs[channel] = max(needs[channel], KINDS[feature.kind].moments)
    kinds, first = {}, 0
    for kind, group in groupby(feature.kind for feature in windows.features):
        kinds[kind] = range(first, first := first + len(list(group)))
    totals, spreads = (sum(need >= moments for need in needs.values()) for moments in (1, 2))
    channels = sorted(needs, key=lambda channel: -needs[channel])
    return Plan(channels, totals, spreads, kinds, windows.length)


def window_block(model: FixedModel, windows: Windows) -> Block:
    channels, names = plan(windows).channels, model.features
    slots = np.array([channels.index(feature.channel) for feature in windows.features])
    arguments = np.array(
        [
            channels.index(f.argument) if len(f.channels) > 1 else f.argument
            for f in windows.features
        ]
    )
    kept = [windows.channels[channel] for channel in channels]
    offsets, exponents = model.scaling.offsets, model.scaling.exponents
    tables = [
        CArray("offsets", "int32", offsets, "x = round(measure * 2^exponent) - offset", names),
        CArray("exponents", "int8", exponents, "In the same order."),
        CArray("slots", "uint8", slots, "The row of the state that each feature measures."),
        CArray("arguments", "uint8", arguments, "Its second row, or its octave."),
        CArray("channels", "uint8", np.array(channels), "The channel of each row.", kept),
    ]
    return Block("window", tables)


def self_test_sum(model: FixedModel, windows: Windows) -> int:
    """What templates/windows/self_test.c.j2 adds up over two windows of noise."""
    count = (windows.length + windows.hop) * len(windows.channels)
    places = np.arange(count, dtype=np.uint32)
    noise = (places * places * np.uint32(TEST_FACTOR) >> TEST_SHIFT).astype(np.int16)
    samples = noise.reshape(-1, len(windows.channels)) - (1 << (31 - TEST_SHIFT))
    measures = windows.measure(samples, np.array([0, windows.hop]))
    x = model.scaling.apply(measures)
    total = 0
    for value in np.column_stack([measures + x, model.predict(x)]).ravel().tolist():
        total = (31 * total + value) % (1 << 32)
    return total


def context(model: FixedModel) -> dict[str, object]:
    """What the templates see."""
    if not model.windows:
        return {"windows": None}
    test = {"factor": TEST_FACTOR, "shift": TEST_SHIFT, "sum": self_test_sum(model, model.windows)}
    return {
        "windows": model.windows,
        "plan": plan(model.windows),
        "stream_test": test,
        "missing": MISSING,
    }
