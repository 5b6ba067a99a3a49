"""How many prototypes each class gets, and which ones earn their place.

`distances` are prototypes x judges.
"""

from collections.abc import Iterator

import numpy as np

from lvq_edge.data.rows import Rows
from lvq_edge.training.jit import kernel
from lvq_edge.training.winners import HUGE, TINY

JUDGING_SLOPE = 15.0
NEGLIGIBLE = 1e-4  # share of the cost


def share_out(total: int, need: np.ndarray, room: np.ndarray) -> np.ndarray:
    """`total` places in proportion to `need`: at least one for a class, and at most its `room`."""
    counts = np.minimum(room, 1)
    for _ in range(min(total, room.sum()) - counts.sum()):
        counts[np.argmax(np.where(counts < room, need / (counts + 0.5), -1))] += 1
    return counts


@kernel
def standings(
    distances: np.ndarray, kept: np.ndarray, owners: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Among the `kept` rows of `distances`, for each column: w+, d+, d+ without w+, and d-."""
    rows = len(labels)
    winner, right = np.zeros(rows, np.int32), np.empty(rows, np.float32)
    second, wrong = np.empty(rows, np.float32), np.empty(rows, np.float32)
    for i in range(rows):
        right[i] = second[i] = wrong[i] = HUGE
    for k in range(len(kept)):
        near, owner, index = distances[kept[k]], owners[kept[k]], np.int32(k)
        for i in range(rows):
            d = max(near[i], TINY) if labels[i] == owner else HUGE
            winner[i] = max(winner[i], index if d < right[i] else np.int32(0))
            second[i] = min(second[i], max(d, right[i]))
            right[i] = min(right[i], d)
        for i in range(rows):
            wrong[i] = min(wrong[i], max(near[i], TINY) if labels[i] != owner else HUGE)
    return winner, right, second, wrong


def usefulness(
    distances: np.ndarray, kept: np.ndarray, owners: np.ndarray, judges: Rows
) -> np.ndarray:
    """How much the cost would rise without each kept prototype.

    An idle one of a class that costs next to nothing is worth even less than a dead one.
    """
    winner, right, second, wrong = standings(distances, kept, owners, judges.y)
    costs, own = row_costs(right, wrong), owners[kept]
    rise = np.bincount(winner, judges.weights * (row_costs(second, wrong) - costs), len(kept))
    class_costs = np.bincount(judges.y, judges.weights * costs, judges.classes)
    # Two classes share their only border, so neither is the easy one.
    little = NEGLIGIBLE * class_costs.sum() * (judges.classes > 2)
    return rise - (class_costs[own] < little) * (little / len(kept))


def row_costs(right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    return np.log1p(np.exp(JUDGING_SLOPE * (right - wrong) / (right + wrong)))


def survivors(distances: np.ndarray, owners: np.ndarray, judges: Rows, total: int) -> np.ndarray:
    """The indices of `total` prototypes, after the least useful have gone; no class is emptied."""
    kept = np.arange(len(owners))
    total = max(total, len(np.unique(owners)))
    while len(kept) > total:
        # Two neighbours each look useless while the other stays, so judge again half way.
        leaving = max((len(kept) - total + 1) // 2, min(len(kept) - total, len(kept) // 30))
        useful = usefulness(distances, kept, owners, judges)
        for label in np.unique(owners):
            own = np.flatnonzero(owners[kept] == label)
            useful[own[useful[own].argmax()]] = np.inf
        kept = np.delete(kept, np.argsort(useful, kind="stable")[:leaving])
    return kept


def neediest(
    distances: np.ndarray, owners: np.ndarray, judges: Rows, total: int
) -> Iterator[tuple[np.ndarray, int, int]]:
    """Where to add prototypes, up to `total`, in proportion to what each class costs.

    For each class that gets some: its dearest rows, how many it gets, and a parent for them.
    """
    labels, held = judges.y, np.bincount(owners)
    winner, right, _, wrong = standings(distances, np.arange(len(owners)), owners, labels)
    costs = judges.weights * row_costs(right, wrong)
    room = np.maximum(np.bincount(labels, minlength=len(held)) - held, 0)
    need = np.bincount(labels, costs, len(held))
    # `share_out` gives every class one place, which stands for those that it holds.
    counts = share_out(total - len(owners) + len(held), need, room + 1) - 1
    for label in np.flatnonzero(counts):
        members = np.flatnonzero(labels == label)
        dearest = members[np.argsort(-costs[members], kind="stable")]
        # They are half of the class's cost.
        enough = np.searchsorted(costs[dearest].cumsum(), need[label] / 2) + 1
        yield dearest[: max(enough, counts[label])], counts[label], winner[dearest[0]]
