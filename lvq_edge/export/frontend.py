"""The stages before the classifier in C, with their costs: the scaling and the windows.

No window feature is named here. Each has a template in templates/frontend/features, which holds
its C and lists in `needs` what that C uses:

    samples   it has a loop over the samples of the window
    mean      the mean of its channel
    log       the logarithm
    root      the square root
"""

from collections import Counter
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from lvq_edge.export.cost import Call, Footprint, allowance, exact, footprint_of, in_group
from lvq_edge.export.tables import Block, CArray, StageCode, round_up
from lvq_edge.export.text import environment
from lvq_edge.fixed.frontend.features import KINDS, lag_of
from lvq_edge.fixed.frontend.windows import MISSING, Windows
from lvq_edge.fixed.model import FixedModel

TEST_FACTOR, TEST_SHIFT = 0x9E3779B1, 19  # of the noise that the self test pushes

LONG_LOOP = 128  # from so many samples on, a count no longer fits a short instruction


class WindowPlan(NamedTuple):
    """What the C computes. A slot is the place of a channel among those that the state holds."""

    channels: list[int]  # of each slot
    totals: int  # so many of the first slots need their sum
    spreads: int  # and so many their spread
    kinds: dict[str, range]  # the features of each kind
    length: int

    def needs(self, helper: str) -> bool:
        return any(helper in needs_of(kind) for kind in self.kinds)

    def has_argument(self, argument: str) -> bool:
        return any(KINDS[kind].argument == argument for kind in self.kinds)

    @property
    def centres(self) -> bool:
        return self.spreads > 0 or self.needs("mean")

    @property
    def divides_total(self) -> bool:
        return self.centres and self.length.bit_count() > 1

    @property
    def pairs(self) -> bool:
        return self.has_argument("channel")

    @property
    def divides(self) -> bool:
        return self.divides_total or self.pairs

    @property
    def takes_roots(self) -> bool:
        return self.spreads > 0 or self.needs("root")


@cache
def needs_of(kind: str) -> list[str]:
    template: Any = environment().get_template(f"frontend/features/{kind}.c.j2").module
    return template.needs


def plan_of(windows: Windows) -> WindowPlan:
    moments = dict.fromkeys(windows.kept_channels, 0)
    for feature in windows.features:
        for channel in feature.channels:
            moments[channel] = max(moments[channel], KINDS[feature.kind].moments)
    kinds, first = {}, 0
    for kind, group in groupby(feature.kind for feature in windows.features):
        kinds[kind] = range(first, first := first + len(list(group)))
    totals, spreads = (sum(need >= least for need in moments.values()) for least in (1, 2))
    channels = sorted(moments, key=lambda channel: -moments[channel])
    return WindowPlan(channels, totals, spreads, kinds, windows.length)


def scaling_code(model: FixedModel) -> StageCode:
    scaling, notes = model.frontend.scaling, model.frontend.channels
    tables = [
        CArray("offsets", "int32", scaling.offsets, "x = round(raw * 2^exponent) - offset", notes),
        CArray("exponents", "int8", scaling.exponents, "In the same order."),
    ]
    raw = "raw"
    if scaling.origins is not None:
        tables.append(CArray("origins", "int32", scaling.origins, "Subtracted from raw first."))
        raw = "(raw - origin)"
    return StageCode(
        "frontend/scaling.c.j2",
        {"Scaling": [f"x = saturate16(round({raw} * 2^exponent) - offset)"]},
        [Block("scaling", tables)],
        {"scaling": scaling},
        interface="frontend/scaling.h.j2",
    )


def window_code(model: FixedModel) -> StageCode:
    windows = model.windows
    assert windows is not None
    plan = plan_of(windows)
    summary = [
        f"every {windows.hop} samples, the last {windows.length} give the features,"
        " which are scaled likewise and are the x of what follows",
        f"kinds of feature: {', '.join(plan.kinds)}",
    ]
    if windows.correction:
        summary.insert(0, "each sample is first corrected by an affine map of its channels")
    test = {"factor": TEST_FACTOR, "shift": TEST_SHIFT, "sum": _self_test_sum(model, windows)}
    return StageCode(
        "frontend/stream.c.j2",
        {"Windows": summary},
        window_blocks(model, windows, plan),
        {
            "windows": windows,
            "plan": plan,
            "lag": lag_of(windows.length),
            "stream_test": test,
            "missing": MISSING,
        },
        interface="frontend/stream.h.j2",
    )


def window_blocks(model: FixedModel, windows: Windows, plan: WindowPlan) -> list[Block]:
    slot_of, features = plan.channels.index, windows.features
    slots = np.array([slot_of(feature.channel) for feature in features])
    arguments = [slot_of(f.argument) if len(f.channels) > 1 else f.argument for f in features]
    kept = [windows.channels[channel] for channel in plan.channels]
    formula = "x = round(measure * 2^exponent) - offset"
    tables = [
        CArray("offsets", "int32", model.scaling.offsets, formula, model.features),
        CArray("exponents", "int8", model.scaling.exponents, "In the same order."),
        CArray("slots", "uint8", slots, "The row of the state that each feature measures."),
        CArray("channels", "uint8", np.array(plan.channels), "The channel of each row.", kept),
    ]
    if any(KINDS[kind].argument for kind in plan.kinds):
        purpose = "The second row that each feature measures, or its octave."
        tables.append(CArray("arguments", "uint8", np.array(arguments), purpose))
    if not (correction := windows.correction):
        return [Block("window", tables)]
    taps = [
        CArray(
            "biases",
            "int32",
            correction.biases,
            "Of each channel, rounding included.",
            windows.channels,
        ),
        CArray("weights", "int16", correction.weights.ravel(), "The taps of each channel."),
        CArray("sources", "uint8", correction.sources.ravel(), "The channel that each tap reads."),
    ]
    return [Block("window", tables), Block("correction", taps)]


def _self_test_sum(model: FixedModel, windows: Windows) -> int:
    """What templates/frontend/stream_test.c.j2 adds up over two windows of noise."""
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


def cost(model: FixedModel, _target: str, later: Call) -> Call:
    """Of `model_stream_push` when it completes a window. RAM includes the state."""
    windows = model.windows
    assert windows is not None
    plan = plan_of(windows)
    tables = sum(block.size for block in window_blocks(model, windows, plan))
    state = round_up(4 + 6 * len(windows.features) + 2 * len(plan.channels) * windows.length, 4)
    answer = Call(ram={"window: answer": 1}, calls=[later])
    calls = Call(calls=[_measuring(windows, plan), answer])
    return exact(tables, state) + allowance({"windows": 1}) + calls


def code_cost(windows: Windows, target: str) -> Footprint:
    """Of measuring a window, without the tables, the state and the classifier."""
    return footprint_of(lambda _: _measuring(windows, plan_of(windows)), target)


def _measuring(windows: Windows, plan: WindowPlan) -> Call:
    runs = Counter({kind: len(features) for kind, features in plan.kinds.items()})
    slides = len(plan.channels) * (windows.hop < windows.length)
    runs.update(total=plan.totals, spread=plan.spreads, slide=slides)
    loops = [name for name in +runs if name not in plan.kinds or "samples" in needs_of(name)]
    cycles = _cycles(windows, plan, runs, loops)
    return in_group("window", _flash(windows, plan, runs), _stack(plan), cycles)


def _flash(windows: Windows, plan: WindowPlan, runs: Counter[str]) -> Counter[str]:
    flash = Counter(["push", *+runs])
    flash.update(divide=plan.divides, root=plan.takes_roots)
    flash.update(log=plan.needs("log"), centre=plan.centres, correction=bool(windows.correction))
    flash["second feature"] = len(windows.features) > 1
    flash["second channel"] = len(plan.channels) > 1
    flash["long loop"] = (len(+runs) + 1) * (plan.length >= LONG_LOOP)
    return flash


def _stack(plan: WindowPlan) -> Counter[str]:
    """The deepest calls decide the stack, so each combination of them is a piece of its own."""
    uses = {"octave": plan.has_argument("octave"), "pair": plan.pairs}
    uses |= {"spread": plan.spreads > 0, "total": plan.totals > 0}
    deep = [name for name, is_used in uses.items() if is_used]
    stack = Counter([" ".join(["push", *deep]), *plan.kinds])
    if deep in ([], ["total"]):
        stack.update(f"{kind} alone" for kind in plan.kinds)
    features = sum(map(len, plan.kinds.values()))
    stack["moments"] = max(plan.totals, 1)
    stack["second feature"], stack["third feature"] = features > 1, features > 2
    return stack


def _cycles(
    windows: Windows, plan: WindowPlan, runs: Counter[str], loops: list[str]
) -> Counter[str]:
    cycles = runs + Counter({f"{name} sample": runs[name] * plan.length for name in loops})
    cycles.update(push=1, channel=len(plan.channels), divide=plan.totals * plan.divides_total)
    cycles["dispatch"] = sum(at * len(features) for at, features in enumerate(plan.kinds.values()))
    cycles["slide sample"] = runs["slide"] * (plan.length - windows.hop)
    for feature in windows.features:
        if KINDS[feature.kind].argument == "octave":  # its filter is 2 << octave samples long
            cycles[f"{feature.kind} start"] += 1 << feature.argument
            cycles[f"{feature.kind} sample"] -= 2 << feature.argument
    if windows.correction:
        cycles["corrected channel"] = len(plan.channels)
        cycles["tap"] = len(plan.channels) * windows.correction.taps
    return cycles
