"""Why the model gives each row its answer."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lvq_edge.fixed.arithmetic import FAR, MARGIN_ONE, blocks
from lvq_edge.fixed.decision.rules import RangeChecks, residuals
from lvq_edge.fixed.model import OUTLIER, FixedModel, Preprocessed
from lvq_edge.saved.model import SavedModel

FEATURES_NAMED = 3
CELLS_AT_ONCE = 1 << 20


class Explanation(NamedTuple):
    """One entry for each row. Where there is nothing to name, an index is -1 and a share NaN."""

    winner: np.ndarray  # index into classes; given for a rejected row too
    prototype: np.ndarray  # the winner's nearest
    runner_up: np.ndarray
    runner_up_prototype: np.ndarray
    margin: np.ndarray  # from 0, a tie, to 1
    features: np.ndarray  # rows x 3, into FixedModel.features: those that decided, strongest first
    shares: np.ndarray  # rows x 3: of all that spoke for the answer


def explain(model: SavedModel, prepared: Preprocessed) -> Explanation:
    """Classes, prototypes and the margin are the integer model's; the float model splits them up.

    A feature speaks for the winner by its part of the distance to the runner-up's prototype, less
    its part of that to the winner's. For an outlier, the features are those that make it one.
    """
    whole, count = np.flatnonzero(prepared.is_whole), len(prepared.x)
    named = count, FEATURES_NAMED
    indices = [np.full(count, -1) for _ in range(4)]
    result = Explanation._make(
        [*indices, np.full(count, np.nan), np.full(named, -1), np.full(named, np.nan)]
    )
    for rows in np.array_split(whole, 1 + prepared.x.size // CELLS_AT_ONCE):
        for column, part in zip(
            result, _explain(model, prepared.values[rows], prepared.x[rows]), strict=True
        ):
            column[rows] = part
    return result


def _explain(model: SavedModel, values: np.ndarray, x: np.ndarray) -> Explanation:
    fixed, result = model.fixed, model.fixed.classify(x)
    others = [_nearest_of_another_class(fixed, block) for block in blocks(x, fixed.form.size)]
    other = np.where(result.runner_up < 0, -1, np.concatenate(others))
    is_overturned = fixed.labels[result.prototype] != result.label  # by gamma
    first, second = np.where(is_overturned, [other, result.prototype], [result.prototype, other])

    own = _parts(model, values, first)
    support = _parts(model, values, second) - own
    support[other < 0] = 0  # The shortlist held one class only, so no feature decided.
    if fixed.rules and fixed.rules.outliers:
        is_outlier = result.verdict == OUTLIER
        beyond = _range_excess(fixed.rules.outliers.range_checks, x[is_outlier])
        own[is_outlier] = _parts(model, values[is_outlier], result.prototype[is_outlier])
        support[is_outlier] = np.where(beyond.any(axis=1, keepdims=True), beyond, own[is_outlier])
    runner_up, margin = result.runner_up.clip(-1), result.margin / MARGIN_ONE
    return Explanation(result.label, first, runner_up, second, margin, *_strongest(support))


def _nearest_of_another_class(model: FixedModel, x: np.ndarray) -> np.ndarray:
    distances = model.form.distances(x)
    distances[model.labels == model.labels[distances.argmin(axis=1), None]] = FAR
    return distances.argmin(axis=1)


def _parts(model: SavedModel, values: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Rows x features: the parts of each row's distance to its entry of `prototypes`."""
    parts = np.zeros(values.shape)
    for k, rows in _groups(prototypes):
        parts[rows] = model.trained.form.contributions(values[rows], k, model.record.places[k])
    return parts


def _groups(prototypes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    order = np.argsort(prototypes.astype(np.int16), kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(prototypes[order])) + 1):
        if len(rows) and prototypes[rows[0]] >= 0:
            yield int(prototypes[rows[0]]), rows


def _range_excess(range_checks: RangeChecks, x: np.ndarray) -> np.ndarray:
    """How far each input lies past its range; where none does, how far its pairs do."""
    beyond = _excess(x, range_checks.ranges)
    if pairs := range_checks.pairs:
        members = (pairs.inputs[..., None] == np.arange(x.shape[1])).any(axis=1)
        of_pairs = _excess(residuals(x, pairs.inputs, pairs.gains), pairs.ranges) @ members
        return np.where(beyond.any(axis=1, keepdims=True), beyond, of_pairs)
    return beyond


def _excess(values: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    low, high = ranges.T
    return np.maximum(np.maximum(low - values, values - high), 0) / (high - low + 1)


def _strongest(support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    support, rows = np.maximum(support, 0), np.arange(len(support))
    totals = np.maximum(support.sum(axis=1), 1e-300)
    features = np.empty((len(support), FEATURES_NAMED), np.int64)
    shares = np.empty(features.shape)
    for rank in range(FEATURES_NAMED):
        best = features[:, rank] = support.argmax(axis=1)
        shares[:, rank] = support[rows, best] / totals
        support[rows, best] = 0
    return np.where(shares > 0, features, -1), np.where(shares > 0, shares, np.nan)
