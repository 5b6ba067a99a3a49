"""What the window stage adds to the footprint of its classifier.

Each figure is a sum of the parts of templates/windows/ that a model uses, times their prices.
benchmarks/window_prices.py measures the prices.
"""

from collections import Counter

from lvq_edge.export.correction import correction_blocks
from lvq_edge.export.cost_table import Usage, total_cost
from lvq_edge.export.parts import Footprint
from lvq_edge.export.tables import round_up
from lvq_edge.export.window_prices import PRICES
from lvq_edge.export.windows import plan
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.fixed.model import FixedModel

PUSH_STACK = 24  # below the classifier's
WITHOUT_LOOP = "channel", "mean", "deviation"  # the parts that do not visit each sample
# Clang writes out a loop of up to about so many turns, and the code stops growing at the second.
LONGEST_UNROLLED, FULLEST_UNROLLED = 48, 16
BAND_SPILL = 8  # of stack, for some lengths on some cores


def with_windows(classifier: Footprint, model: FixedModel, target: str) -> Footprint:
    """Of `model_stream_push` when it completes a window; RAM includes the state."""
    windows = model.windows
    if not windows:
        return classifier
    flash, stack, cycles = code_cost(windows, target)
    stack += BAND_SPILL * any(feature.kind == "band" for feature in windows.features)
    return Footprint(
        classifier.flash + flash + table_size(windows),
        max(stack, PUSH_STACK + classifier.ram) + state_size(windows),
        classifier.cycles + cycles,
    )


def code_cost(windows: Windows, target: str) -> Footprint:
    return total_cost(PRICES, parts(windows, target), target)


def table_size(windows: Windows) -> int:
    own = round_up(7 * len(windows.features) + len(windows.kept_channels), 4)
    return own + sum(block.size for block in correction_blocks(windows))


def state_size(windows: Windows) -> int:
    samples = len(windows.kept_channels) * windows.length
    return round_up(4 + 6 * len(windows.features) + 2 * samples, 4)


def parts(windows: Windows, target: str) -> Usage:
    """How much of each part counts towards each figure."""
    steps, length = plan(windows), windows.length
    calls = {kind: len(features) for kind, features in steps.kinds.items()}
    calls |= {"total": steps.totals, "spread": steps.spreads, "channel": len(steps.channels)}
    calls["slide"] = calls["channel"] * (windows.hop < length)
    helpers = {"push": 1, "divide": steps.divides, "root": steps.takes_roots}
    helpers |= {"log": steps.takes_logs, "centre": steps.centres}

    flash = Counter(
        helpers | {part: count > 0 for part, count in calls.items() if part != "channel"}
    )
    flash["second feature"] = len(windows.features) > 1
    flash["second channel"] = len(steps.channels) > 1
    flash["long loop"] = sum(count > 0 for count in calls.values()) * (length >= 128)
    flash["correction"] = bool(windows.correction)
    if target == "riscv32":
        loops = sum(bool(count) for part, count in calls.items() if part not in WITHOUT_LOOP)
        flash["unrolled sample"] = loops * unrolled_turns(length)
        flash["unrolled feature"] = unrolled_turns(len(windows.features))

    uses = calls | {"pair": steps.pairs}
    deep = [part for part in ("band", "pair", "spread", "total") if uses.get(part)]
    stack = Counter({" ".join(["push", *deep]): 1, "moments": max(steps.totals, 1)})
    stack["second feature"], stack["third feature"] = (len(windows.features) > n for n in (1, 2))
    stack["lead"] = "lead" in calls
    for kind in ("step", "crossings"):
        stack[kind] = kind in calls and deep in ([], ["total"])

    cycles = Counter(calls | {f"{part} sample": count * length for part, count in calls.items()})
    cycles["dispatch"] = sum(at * len(run) for at, run in enumerate(steps.kinds.values()))
    cycles["push"], cycles["divide"] = 1, steps.totals * steps.divides_total
    cycles["slide sample"] = calls["slide"] * (length - windows.hop)
    cycles["band start"] = sum(1 << f.argument for f in windows.features if f.kind == "band")
    cycles["band sample"] -= 2 * cycles["band start"]
    if windows.correction:
        cycles["corrected channel"] = calls["channel"]
        cycles["tap"] = calls["channel"] * windows.correction.taps
    for part in WITHOUT_LOOP:
        del cycles[f"{part} sample"]
    return {"flash": flash, "ram": stack, "cycles": cycles}


def unrolled_turns(turns: int) -> int:
    """How many copies of a loop's body to allow for on RISC-V, where Clang is the compiler."""
    return min(turns, FULLEST_UNROLLED) if turns <= LONGEST_UNROLLED else 0
