"""Reading the cost tables that benchmarks/window_prices.py measures."""

from collections import Counter
from math import ceil

from lvq_edge.export.parts import Footprint
from lvq_edge.export.targets import TARGETS, members

COLUMNS = tuple(target for target in TARGETS if members(target) == [target])

# Both are by figure of a Footprint, and then by part. A row of costs follows COLUMNS.
CostTable = dict[str, dict[str, tuple[float, ...]]]
Usage = dict[str, Counter[str]]


def total_cost(table: CostTable, used: Usage, target: str) -> Footprint:
    """For a family, each figure is that of its worst member."""

    def total(figure: str, column: int) -> int:
        rows = table[figure]
        return ceil(sum(rows[part][column] * n for part, n in used[figure].items() if part in rows))

    columns = [COLUMNS.index(member) for member in members(target)]
    return Footprint(*(max(total(figure, at) for at in columns) for figure in Footprint._fields))
