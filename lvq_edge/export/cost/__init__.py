"""The cost model: a tree of calls, made of pieces of code whose costs are in table.csv.

A piece is named "group: name". The table gives its bytes of flash, bytes of stack and cycles on
each core, and benchmarks/cost_tables.py measures one group at a time. A piece that the table
does not list costs nothing. The group "allowance" holds what a core's compiler adds to the rest.
"""

import csv
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from math import ceil
from pathlib import Path
from typing import NamedTuple

from lvq_edge.targets import TARGETS, members

TABLE_FILE = Path(__file__).with_name("table.csv")
COLUMNS = tuple(target for target in TARGETS if members(target) == [target])
EXACT = "exact"  # the piece that is one byte or one cycle, for what is counted and not measured
# These end the name of a piece that only takes time: for each turn of a loop, or as a share of all.
PER_ITEM, PER_THOUSAND = ", per item", ", per 1000 cycles"

Counts = Mapping[str, int]  # how much of each piece
Costs = dict[str, dict[str, float]]  # one core's column: by figure, and then by piece


class Footprint(NamedTuple):
    """Bytes of flash, bytes of RAM, and cycles in the worst case."""

    flash: int
    ram: int
    cycles: int


@dataclass(frozen=True, eq=False)
class Call:
    """A function: the pieces of its own code, of its own stack frame and of one run through it."""

    flash: Counts = field(default_factory=dict)
    ram: Counts = field(default_factory=dict)
    cycles: Counts = field(default_factory=dict)
    calls: Sequence["Call"] = ()
    times: int = 1  # in each run of its caller
    shared: Hashable = None  # calls with an equal value here run one copy of the code
    allowances: Counts = field(default_factory=dict)  # on top of the whole tree

    def __add__(self, other: "Call") -> "Call":
        """This function, with the other one inlined."""
        return Call(
            _added(self.flash, other.flash),
            _added(self.ram, other.ram),
            _added(self.cycles, other.cycles),
            [*self.calls, *other.calls],
            self.times,
            self.shared,
            _added(self.allowances, other.allowances),
        )

    def repeated(self, times: int) -> "Call":
        return replace(self, times=times)

    def tree(self, runs: int = 1) -> Iterator[tuple["Call", int]]:
        """Every call and how often it runs, each after those that it makes."""
        for call in self.calls:
            yield from call.tree(runs * self.times)
        yield self, runs * self.times


def piece(name: str, items: int = 0) -> Call:
    """One piece of code, whose loop takes `items` turns."""
    return Call({name: 1}, {name: 1}, {name: 1, name + PER_ITEM: items})


def in_group(group: str, flash: Counts, ram: Counts, cycles: Counts) -> Call:
    """Pieces that count differently towards each figure."""
    named = [{f"{group}: {name}": n for name, n in each.items()} for each in (flash, ram, cycles)]
    return Call(named[0], named[1], named[2])


def exact(flash: int = 0, ram: int = 0, cycles: int = 0) -> Call:
    """For tables, arrays and assembly, whose costs are known."""
    return Call({EXACT: flash}, {EXACT: ram}, {EXACT: cycles})


def allowance(counts: Counts) -> Call:
    return Call(allowances={f"allowance: {name}": count for name, count in counts.items()})


def usage(root: Call, costs: Costs) -> dict[str, Counts]:
    """How much of each piece counts towards each figure. `costs` decide which stack is deepest."""
    calls = list(root.tree())
    flash = _added(*{call.shared or call: call.flash for call, _ in calls}.values())
    cycles = _added(*({name: n * runs for name, n in call.cycles.items()} for call, runs in calls))
    allowed = _added(*(call.allowances for call, _ in calls))
    once = {name: n for name, n in allowed.items() if not name.endswith((PER_ITEM, PER_THOUSAND))}
    thousands = ceil(total(cycles, costs["cycles"]) / 1000)
    slower = {name: n * (thousands if PER_THOUSAND in name else 1) for name, n in allowed.items()}
    return {
        "flash": _added(flash, once),
        "ram": _added(_stack(root, costs), once),
        "cycles": _added(cycles, slower),
    }


def total(counts: Counts, costs: Mapping[str, float]) -> int:
    # The table holds tenths, and rounding first keeps their binary error out of the ceiling.
    return ceil(round(sum(costs.get(name, 0) * count for name, count in counts.items()), 3))


def footprint_of(call_on: Callable[[str], Call], target: str) -> Footprint:
    """For a family, each figure is that of its worst member. `call_on` takes a member's name."""
    figures = []
    for member in members(target):
        costs = cost_table()[member]
        used = usage(call_on(member), costs)
        figures.append([total(used[figure], costs[figure]) for figure in Footprint._fields])
    return Footprint(*map(max, zip(*figures, strict=True)))


@cache
def cost_table() -> dict[str, Costs]:
    """By target."""
    table = {name: {figure: {EXACT: 1.0} for figure in Footprint._fields} for name in COLUMNS}
    for row in csv.DictReader(TABLE_FILE.read_text().splitlines()):
        for name in row.keys() & COLUMNS:
            table[name][row["figure"]][row["piece"]] = float(row[name])
    return table


def _stack(call: Call, costs: Costs) -> Counts:
    below = (_stack(each, costs) for each in call.calls)
    return _added(call.ram, max(below, key=lambda counts: total(counts, costs["ram"]), default={}))


def _added(*counts: Counts) -> Counts:
    added: dict[str, int] = {}
    for each in counts:
        for name, count in each.items():
            added[name] = added.get(name, 0) + count
    return added
