"""What a tree of calls to the functions of templates/forms costs under GCC at -O2."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lvq_edge.export.forms.loops import Loop, kind_of
from lvq_edge.export.loop_prices import PRICES, Price
from lvq_edge.export.parts import Footprint
from lvq_edge.export.tables import Block, round_up
from lvq_edge.export.targets import Processor, processors
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.model import FixedModel

SMALL_FRAME = 120  # bytes
STACKED = {"diagonal": 3, "normalise": 1}  # arguments past the four that go in registers


class Call(NamedTuple):
    """`function` is a loop, which all callers share; the name of a function that is written for
    this one place; or the known cost of a routine."""

    function: Loop | str | Footprint
    items: int = 0  # the turns of its loop
    calls: Sequence["Call"] = ()
    times: int = 1  # in each call of its caller
    buffer: int = 0  # bytes of arrays on its stack

    def tree(self) -> Iterator["Call"]:
        """Every call, each after those that it makes."""
        for call in self.calls:
            yield from call.tree()
        yield self

    def loops(self) -> list[Loop]:
        return [call.function for call in self.tree() if isinstance(call.function, Loop)]

    @property
    def stacked_arguments(self) -> int:
        return STACKED.get(self.function.job, 0) if isinstance(self.function, Loop) else 0

    def own_cost(self, timing: str) -> Footprint:
        if isinstance(self.function, Footprint):
            return self.function
        prices = PRICES[timing]
        if isinstance(self.function, Loop):
            price = prices[self.function.name]
            return Footprint(price.flash, price.stack, price.cycles + price.each * self.items)
        price, site = prices[self.function], prices["site"]
        frame = prices["large frame"] if self.buffer > SMALL_FRAME else Price(0, 0, 0)
        stacked = [call.stacked_arguments for call in self.calls]
        extra = sum((count + 1) // 2 for count in stacked)  # two of them are worth another call
        turns = extra + sum(call.times for call in self.calls)
        arrays = round_up(self.buffer, 8) + round_up(4 * max(stacked, default=0), 8)
        return Footprint(
            price.flash + frame.flash + site.flash * (extra + len(self.calls)),
            price.stack + frame.stack + arrays,
            price.cycles + frame.cycles + price.each * self.items + site.cycles * turns,
        )

    def cycles(self, timing: str) -> int:
        inner = sum(call.cycles(timing) for call in self.calls)
        return self.times * (self.own_cost(timing).cycles + inner)

    def stack(self, timing: str) -> int:
        deepest = max((call.stack(timing) for call in self.calls), default=0)
        return self.own_cost(timing).ram + deepest


def projection(linear: LinearMap) -> Call:
    """The function of loops/project.c.j2."""
    if linear.is_diagonal:
        return Call(Loop("diagonal", kind_of(linear)), linear.rank)
    row = Call(Loop("paired", kind_of(linear)), linear.inputs, times=linear.rank)
    return Call(f"project {kind_of(linear)}", linear.rank, [row])


def search(embeds: list[Call], distances: list[Call], point: int) -> Call:
    """The portable `model_predict`, with a point of so many bytes."""
    name = "search" if len(distances) == 1 else "search sum"
    return Call(name, distances[0].times, [*embeds, *distances], buffer=point + 4)


def cost_of(call: Call, blocks: Sequence[Block], processor: Processor) -> Footprint:
    timing = processor.timing
    functions = {c.function if isinstance(c.function, Loop) else id(c): c for c in call.tree()}
    code = sum(each.own_cost(timing).flash for each in functions.values())
    tables = sum(round_up(block.size, 4) for block in blocks)
    code += min(tables // 32, 32 * len(blocks))  # for constants that reach far into the tables
    return Footprint(code + tables, call.stack(timing), call.cycles(timing))


def on_worst_core(
    cost: Callable[[FixedModel, Processor], Footprint], model: FixedModel, target: str
) -> Footprint:
    costs = [cost(model, processor) for processor in processors(target)]
    return Footprint(*map(max, zip(*costs, strict=True)))
