"""How many prototypes each class gets, which to remove, and where to add more.

`distances` are prototypes x rows, for a sample of the training rows called `evaluation`.
"""

from collections.abc import Iterator

import numpy as np

from lvq_edge.data.rows import Rows
from lvq_edge.training.jit import kernel
from lvq_edge.training.parts import HUGE, TINY

EVALUATION_SLOPE = 15.0


def apportion(total: int, demand: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """Divide `total` in proportion to `demand`. A class gets from one up to its `capacity`."""
    counts = np.minimum(capacity, 1)
    for _ in range(min(total, capacity.sum()) - counts.sum()):
        counts[np.argmax(np.where(counts < capacity, demand / (counts + 0.5), -1))] += 1
    return counts


@kernel
def nearest_distances(
    distances: np.ndarray, kept: np.ndarray, prototype_labels: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Among the `kept` rows of `distances`, for each column: w+, d+, d+ without w+, and d-."""
    rows = len(labels)
    winner, right = np.zeros(rows, np.int32), np.empty(rows, np.float32)
    second, wrong = np.empty(rows, np.float32), np.empty(rows, np.float32)
    for i in range(rows):
        right[i] = second[i] = wrong[i] = HUGE
    for k in range(len(kept)):
        near, label, index = distances[kept[k]], prototype_labels[kept[k]], np.int32(k)
        for i in range(rows):
            d = max(near[i], TINY) if labels[i] == label else HUGE
            winner[i] = max(winner[i], index if d < right[i] else np.int32(0))
            second[i] = min(second[i], max(d, right[i]))
            right[i] = min(right[i], d)
        for i in range(rows):
            wrong[i] = min(wrong[i], max(near[i], TINY) if labels[i] != label else HUGE)
    return winner, right, second, wrong


def usefulness(
    distances: np.ndarray, kept: np.ndarray, prototype_labels: np.ndarray, evaluation: Rows
) -> np.ndarray:
    """How much the cost would rise without each kept prototype."""
    winner, right, second, wrong = nearest_distances(
        distances, kept, prototype_labels, evaluation.y
    )
    rise = row_costs(second, wrong) - row_costs(right, wrong)
    return np.bincount(winner, evaluation.weights * rise, len(kept))


def row_costs(right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    return np.log1p(np.exp(EVALUATION_SLOPE * (right - wrong) / (right + wrong)))


def survivors(
    distances: np.ndarray, prototype_labels: np.ndarray, evaluation: Rows, total: int
) -> np.ndarray:
    """The indices of `total` prototypes, after the least useful have gone; no class is emptied."""
    kept = np.arange(len(prototype_labels))
    total = max(total, len(np.unique(prototype_labels)))
    while len(kept) > total:
        # Two neighbours each look useless while the other stays, so only half of the surplus goes
        # before usefulness is computed again.
        leaving = max((len(kept) - total + 1) // 2, min(len(kept) - total, len(kept) // 30))
        useful = usefulness(distances, kept, prototype_labels, evaluation)
        for label in np.unique(prototype_labels):
            own = np.flatnonzero(prototype_labels[kept] == label)
            useful[own[useful[own].argmax()]] = np.inf
        kept = np.delete(kept, np.argsort(useful, kind="stable")[:leaving])
    return kept


def growth_sites(
    distances: np.ndarray, prototype_labels: np.ndarray, evaluation: Rows, total: int
) -> Iterator[tuple[np.ndarray, int, int]]:
    """Where to add prototypes, up to `total`, in proportion to what each class costs.

    For each class that gets some: its costliest rows, how many it gets, and a parent for them.
    """
    labels, present = evaluation.y, np.bincount(prototype_labels)
    winner, right, _, wrong = nearest_distances(
        distances, np.arange(len(prototype_labels)), prototype_labels, labels
    )
    costs = evaluation.weights * row_costs(right, wrong)
    capacity = np.maximum(np.bincount(labels, minlength=len(present)) - present, 0)
    demand = np.bincount(labels, costs, len(present))
    # `apportion` gives every class at least one, which stands here for the prototypes that it has.
    counts = apportion(total - len(prototype_labels) + len(present), demand, capacity + 1) - 1
    for label in np.flatnonzero(counts):
        members = np.flatnonzero(labels == label)
        costliest = members[np.argsort(-costs[members], kind="stable")]
        # Take the rows that make up half of the class's cost.
        enough = np.searchsorted(costs[costliest].cumsum(), demand[label] / 2) + 1
        yield costliest[: max(enough, counts[label])], counts[label], winner[costliest[0]]
