"""Relevance learning: which window features earn what they cost.

A small GMLVQ model is trained, the features with the least relevance for their price are dropped,
and so on, down a ladder of ever shorter lists.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.rows import Rows, standard_frame
from lvq_edge.export.window_costs import code_cost
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trained import Trained
from lvq_edge.training.trainer import train

KEPT_SHARE = 0.75  # from one rung to the next
LONG_LIST = 200  # which is halved instead
FLASH_EACH = 16  # about, in tables and in the weights of the map


class Rung(NamedTuple):
    kept: np.ndarray  # places among all features
    model: Trained


def fitted(rows: Rows, kept: np.ndarray, recipe: Recipe) -> Rung:
    narrow = rows._replace(x=np.ascontiguousarray(rows.x[:, kept]))
    return Rung(kept, train(narrow, replace(recipe, rank=min(recipe.rank or 1, len(kept)))))


class Ladder:
    """The `pinned` features are on every rung."""

    def __init__(
        self, windows: Windows, recipe: Recipe, target: str, pinned: Sequence[int]
    ) -> None:
        self._features, self._recipe, self._pinned = windows.features, recipe, pinned
        examples = {feature.kind: feature for feature in reversed(windows.features)}
        self._costs = {
            kind: code_cost(replace(windows, features=[feature]), target)
            for kind, feature in examples.items()
        }

    def rungs(self, rows: Rows) -> list[Rung]:
        """From all features down to one. The lengths do not depend on the rows."""
        spread, varies = standard_frame(rows.x).spread, np.ptp(rows.x, axis=0) > 0
        rungs = [fitted(rows, np.arange(len(self._features)), self._recipe)]
        while len(kept := rungs[-1].kept) > (fewest := max(len(self._pinned), 1)):
            relevance = np.diag(rungs[-1].model.form.relevance_matrix(spread[kept])) * varies[kept]
            worth = np.where(np.isin(kept, self._pinned), np.inf, relevance / self._prices(kept))
            count = max(int(len(kept) * (0.5 if len(kept) > LONG_LIST else KEPT_SHARE)), fewest)
            best = np.sort(np.argsort(-worth, kind="stable")[:count])
            rungs.append(fitted(rows, kept[best], self._recipe))
        return rungs

    def _prices(self, kept: np.ndarray) -> np.ndarray:
        """Each one's mean share of flash, RAM and cycles. Users of code or a channel share it."""
        features = [self._features[at] for at in kept]
        kinds = Counter(feature.kind for feature in features)
        channels = Counter(channel for feature in features for channel in feature.channels)
        costs = np.array(
            [
                (
                    FLASH_EACH + self._costs[f.kind].flash / kinds[f.kind],
                    sum(1 / channels[channel] for channel in f.channels),
                    self._costs[f.kind].cycles,
                )
                for f in features
            ]
        )
        return (costs / costs.sum(axis=0)).mean(axis=1)
