"""Notes on data that trains, but perhaps not as its owner expects."""

import re
from collections import defaultdict

from lvq_edge.data.cells import is_number, to_number
from lvq_edge.data.names import folded
from lvq_edge.data.notes import listed


def look_alike_classes(classes: list[str]) -> list[str]:
    alike = defaultdict(list)
    for name in classes:
        key = to_number(name, "," in name) if is_number(name) else re.sub(r"\.$", "", folded(name))
        alike[key].append(name)
    sets = [listed(names) for names in alike.values() if len(names) > 1]
    if not sets:
        return []
    shown = "; ".join(sets[:3]) + "; ..." * (len(sets) > 3)
    return [f"These labels differ only in case or spelling, and stay separate classes: {shown}."]
