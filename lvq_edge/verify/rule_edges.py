"""Rows on both sides of a model's thresholds, which other edge rows are too wild to reach."""

import numpy as np

from lvq_edge.export.rules import ordinary_inputs
from lvq_edge.fixed.arithmetic import saturate
from lvq_edge.fixed.decision.rules import RangeChecks, residuals
from lvq_edge.fixed.model import FixedModel
from lvq_edge.verify.stage import evenly

PATHS, TRIES, KEPT, FENCES_TRIED = 48, 24, 6, 3
LIMITS_TRIED = 4  # The self test checks the whole table of conformal limits by its checksum.


def rule_edges(model: FixedModel, rng: np.random.Generator) -> np.ndarray:
    if not (model.rules or model.conformal):
        return np.empty((0, model.form.inputs), np.int64)
    ordinary = ordinary_inputs(model)
    rows = [ordinary[evenly(len(ordinary), 2 * KEPT)]]
    for threshold in range(len(excesses(model, ordinary[:1]))):
        rows.append(at_threshold(model, threshold, ordinary, rng))
    if model.rules and model.rules.outliers:
        calmest = ordinary[model.classify(ordinary).verdict.argmax()]
        rows.append(at_fences(model.rules.outliers.range_checks, calmest))
    return np.vstack(rows)


def excesses(model: FixedModel, x: np.ndarray) -> list[np.ndarray]:
    """For each threshold, how far each row is past it. The answer changes from -1 to 0."""
    x = x.astype(np.int16)
    result, rules, found = model.classify(x), model.rules, []
    if rules and rules.margins:
        found.append(result.margin - rules.margins.least[result.prototype])
    if rules and rules.border:
        found.append(result.margin - abs(rules.border.gamma))
    if rules and rules.outliers:
        found.append(rules.outliers.limits[result.prototype] - result.distance)
    if model.conformal:
        limits = model.conformal.class_limits(len(model.classes))
        found.extend((limits - model.class_scores(x)).T[evenly(len(limits), LIMITS_TRIED)])
    return found


def at_threshold(
    model: FixedModel, threshold: int, ordinary: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The rows closest to it on each side, found by bisection and then by chance."""
    is_past = excesses(model, ordinary)[threshold] >= 0
    sides = (ordinary[side] if side.any() else ordinary for side in (is_past, ~is_past))
    inside, outside = (rng.choice(side, PATHS).astype(np.int64) for side in sides)
    for _ in range(16):
        middle = (inside + outside) >> 1
        same = (excesses(model, middle)[threshold] >= 0)[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    reach = 1 << rng.integers(0, 6, (TRIES, PATHS, 1))
    jitter = rng.integers(-reach, reach + 1, (TRIES, *inside.shape))
    tries = saturate(np.vstack([inside, outside, *(inside + jitter)]), 16)
    excess = excesses(model, tries)[threshold]
    gaps = (np.where(side >= 0, side, np.inf) for side in (excess, -1 - excess))
    return np.vstack([tries[np.argsort(gap, kind="stable")[:KEPT]] for gap in gaps])


def at_fences(range_checks: RangeChecks, row: np.ndarray) -> np.ndarray:
    """Copies of `row` with one input on a fence, or one step past it."""
    inputs = evenly(len(row), FENCES_TRIED)
    ends = range_checks.ranges[inputs]
    if pairs := range_checks.pairs:
        tried = evenly(len(pairs.gains), FENCES_TRIED)
        foretold = row[pairs.inputs[:, 0]] - residuals(row[None], pairs.inputs, pairs.gains)[0]
        inputs = np.append(inputs, pairs.inputs[tried, 0])
        ends = np.vstack([ends, (pairs.ranges + foretold[:, None])[tried]])
    values = np.hstack([ends, ends + np.array([-1, 1])]).reshape(-1, 1)
    return saturate(np.where(np.repeat(inputs, 4)[:, None] == np.arange(len(row)), values, row), 16)
