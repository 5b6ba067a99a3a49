"""Fit, ask for the labels that would teach most, and fit again."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, check_array

from lvq_edge.active.query import Picker
from lvq_edge.data.rows import SAMPLE, standard_frame
from lvq_edge.errors import require

# Rows are drawn at random until there are so many for each class seen, since margins cannot lead
# to a class that the model does not know.
ROWS_A_CLASS = 2


class Learned(NamedTuple):
    estimator: Any  # fitted to all the labels
    rows: np.ndarray  # of the pool: those `known`, then the others as they were asked for
    labels: np.ndarray


def learn_actively(
    estimator: Any,
    X: Any,
    oracle: Callable[[np.ndarray], Sequence[Any] | np.ndarray],
    budget: int,
    *,
    batch: int = 1,
    known: dict[int, Any] | None = None,
    random_state: int | None = 0,
) -> Learned:
    """Ask for up to `budget` labels of the pool `X`, `batch` at a time; fit a copy of `estimator`.

    `oracle(rows)` returns the labels of those rows of X, counted from 0. `known` maps rows to
    labels that you already have. The first rows are drawn at random.
    """
    require(budget > 0 and batch > 0, "budget and batch must be 1, 2, 3...")
    values, labels = check_array(X), dict(known or {})
    require(
        all(0 <= row < len(values) for row in labels),
        "`known` names a row that X lacks; rows count from 0",
    )
    shuffled = np.random.default_rng(random_state).permutation(len(values))
    frame, goal = standard_frame(values[shuffled[:SAMPLE]]), len(labels) + budget

    def fitted() -> Any:
        return clone(estimator).fit(_safe_indexing(X, list(labels)), list(labels.values()))

    while (count := min(batch, goal - len(labels), len(values) - len(labels))) > 0:
        rows = shuffled[~np.isin(shuffled, list(labels))]
        if len(labels) >= ROWS_A_CLASS * (classes := len(set(labels.values()))) and classes > 1:
            scores = fitted().decision_function(X)[rows]
            picker = Picker(count, *frame)
            picker.offer(rows, np.abs(scores) if scores.ndim == 1 else scores.max(1), values[rows])
            rows = picker.rows()
        answers = oracle(rows[:count].copy())
        require(len(answers) == len(rows[:count]), "the oracle must give one label for each row")
        labels.update(zip(rows[:count].tolist(), answers, strict=True))
    return Learned(fitted(), np.array(list(labels)), np.array(list(labels.values())))
