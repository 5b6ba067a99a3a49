"""What the window stage costs: the pieces of templates/frontend that a model uses."""

from collections import Counter

from lvq_edge.export.cost import Call, Footprint, allowance, exact, footprint_of, in_group
from lvq_edge.export.frontend import WindowPlan, needs_of, plan_of, window_blocks
from lvq_edge.export.tables import round_up
from lvq_edge.fixed.frontend.features import KINDS
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.fixed.model import FixedModel

LONG_LOOP = 128  # from so many samples on, a count no longer fits a short instruction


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
