"""From calibration targets and held-out rows to the rules of a model; and taking them away."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.calibrate.margins import (
    HeldOutAnswers,
    border_for,
    conformal_for,
    in_bytes,
    margins_for_cost,
    margins_for_rate,
)
from lvq_edge.calibrate.outliers import most_pairs, outliers_for
from lvq_edge.calibrate.scores import PARTS, CalibrationSet, Holdout, non_overlapping
from lvq_edge.data.arrays import coded_labels
from lvq_edge.data.rows import Rows
from lvq_edge.errors import require
from lvq_edge.export.footprint import estimate
from lvq_edge.fixed.arithmetic import FAR, MARGIN_ONE, blocks
from lvq_edge.fixed.decision.rules import BYTE, Border, Margins, Outliers, Pairs, RangeChecks, Rules
from lvq_edge.fixed.model import FixedModel, Preprocessor
from lvq_edge.saved.calibration import ROWS_FOR_A_COST, Calibration, Targets
from lvq_edge.saved.model import SavedModel
from lvq_edge.training.trained import Trained

# On training rows without outliers, a learned outlier threshold can grow without bound. The test
# for this rate caps it.
OUTLIER_CAP = 0.01


def without_rules(model: FixedModel) -> FixedModel:
    return replace(model, rules=None, conformal=None)


def calibrated(
    trained: Trained,
    targets: Targets,
    holdouts: Sequence[Holdout],
    cost_holdouts: Sequence[Holdout] = (),
) -> FixedModel:
    """The model of the first holdout, with the rules of `targets`.

    Any others are the folds of a cross-validation, as are `cost_holdouts`.
    """
    model = holdouts[0].model
    margins = outliers = border = conformal = None
    if targets.reject_rate:
        answers = HeldOutAnswers.of(holdouts[:1], by_class=False)
        margins = in_bytes(margins_for_rate(answers, model.labels, targets.reject_rate))
    if targets.reject_cost:
        margins = cheapest_margins(model, trained, targets.reject_cost, cost_holdouts or holdouts)
    if targets.rejects_outliers:
        own = holdouts[0] if len(holdouts[0].seen.x) else halved(model, holdouts[0].held)
        limit = learned_limit(model, trained, own.seen) if targets.outlier_cost else FAR
        outliers = outliers_for([own, *holdouts[1:]], targets.outlier_rate or OUTLIER_CAP, limit)
    if targets.false_positive_rate:
        positive = model.classes.index(str(targets.positive))
        border = border_for(holdouts, positive, targets.false_positive_rate)
    if targets.conformal:
        conformal = conformal_for(holdouts, targets.conformal)
    return replace(model, rules=rules_of(margins, outliers, border), conformal=conformal)


def as_learned(
    model: FixedModel, trained: Trained, seen: CalibrationSet, cost_holdouts: Sequence[Holdout] = ()
) -> FixedModel:
    """`model` with the thresholds of its training, where no rows are held out.

    `cost_holdouts` are the folds of a cross-validation, which then sets the least margins.
    """
    margins = outliers = None
    if cost_holdouts and trained.recipe.reject_cost:
        margins = cheapest_margins(model, trained, trained.recipe.reject_cost, cost_holdouts)
    elif trained.reject_margin is not None:
        margins = in_bytes(np.full(model.form.size, trained.reject_margin))
    if trained.outlier_distance is not None:
        limit = learned_limit(model, trained, seen)
        outliers = outliers_for([halved(model, seen)], OUTLIER_CAP, limit)
    return replace(model, rules=rules_of(margins, outliers, None))


def cheapest_margins(
    model: FixedModel, trained: Trained, cost: float, holdouts: Sequence[Holdout]
) -> Margins:
    answers, classes = HeldOutAnswers.of(holdouts, by_class=True), np.arange(len(model.classes))
    return in_bytes(margins_for_cost(answers, classes, cost, trained.reject_margin)[model.labels])


def with_worst_case_rules(model: FixedModel, targets: Targets) -> FixedModel:
    """A stand-in that costs the most that `model` can once it is calibrated."""
    entries, inputs = np.full(model.form.size, BYTE), model.form.inputs
    count = most_pairs(inputs)
    pairs = Pairs(*(np.zeros(shape, np.int64) for shape in ((count, 2), count, (count, 2))))
    range_checks = RangeChecks(np.zeros((inputs, 2), np.int64), pairs if inputs > 1 else None)
    rules = rules_of(
        Margins(entries, 1) if targets.rejects_ambiguous else None,
        Outliers(range_checks, entries, 1) if targets.rejects_outliers else None,
        Border(0, MARGIN_ONE) if targets.false_positive_rate else None,
    )
    return replace(model, rules=rules)


def rules_of(
    margins: Margins | None, outliers: Outliers | None, border: Border | None
) -> Rules | None:
    return Rules(margins, outliers, border) if margins or outliers or border else None


def halved(model: FixedModel, rows: CalibrationSet) -> Holdout:
    """One half of the rows sets the radii's proportions, and the other their common factor."""
    is_early = rows.parts < PARTS // 2
    return Holdout(model, rows.take(is_early), rows.take(~is_early))


def learned_limit(model: FixedModel, trained: Trained, rows: CalibrationSet) -> float:
    """The learned outlier threshold as an integer distance: one that as many `rows` exceed."""
    if trained.outlier_distance is None:
        return FAR
    raw = blocks(model.scaling.restore(rows.x), model.form.size)
    nearest = np.concatenate([trained.form.distances(block).min(axis=1) for block in raw])
    within = int(np.sum(nearest <= trained.outlier_distance))
    if within == len(nearest):
        return FAR
    return float(np.sort(model.classify(rows.x).distance)[max(within - 1, 0)])


class Changed(NamedTuple):
    model: SavedModel
    notes: list[str]  # what to tell the user


def targets_of(model: SavedModel) -> Targets:
    return model.record.calibration.targets if model.record.calibration else Targets()


def with_rules(model: SavedModel, fixed: FixedModel, calibration: Calibration | None) -> SavedModel:
    return replace(model, fixed=fixed, record=replace(model.record, calibration=calibration))


def with_learned_rules(model: SavedModel, rows: Rows, folds: Sequence[Holdout] = ()) -> SavedModel:
    """Obey the reject and outlier costs of the recipe that was trained on `rows`, if it has any.

    A model errs less on its training rows than on new ones, so the margin that it learned there
    rejects too little. Given the `folds` of a cross-validation, they set that margin.
    """
    recipe = model.trained.recipe
    targets = Targets(reject_cost=recipe.reject_cost, outlier_cost=recipe.outlier_cost)
    if not targets:
        return model
    needed = 2 * ROWS_FOR_A_COST if targets.outlier_cost else 0
    require(len(rows.y) >= needed, f"an outlier test needs {needed} distinct rows to train on")
    seen = CalibrationSet.of(model.fixed.scaling.apply(rows.x), rows.y, rows.weights)
    fixed = as_learned(model.fixed, model.trained, seen, folds)
    method = f"each left out of one of {len(folds)} fits" if folds else "the training rows"
    count = sum(len(fold.held.x) for fold in folds) or len(rows.y)
    return with_rules(model, fixed, Calibration(targets, count, method))


def calibrate(model: SavedModel, targets: Targets, held: CalibrationSet) -> SavedModel:
    """Set the rules of `targets` on rows that took no part in training."""
    complaint = targets.complaint(held.labels, held.independent, model.classes, alone=True)
    require(not complaint, complaint)
    holdout = Holdout(without_rules(model.fixed), held.take(np.arange(0)), held)
    fixed = calibrated(model.trained, targets, [holdout])
    return with_rules(model, fixed, Calibration(targets, len(held.x), "which training did not see"))


def held_rows(
    model: FixedModel, x: np.ndarray, labels: np.ndarray, runs: np.ndarray
) -> CalibrationSet:
    """Consecutive inputs of the classifier, of which overlapping windows count as one."""
    return CalibrationSet.of(x, labels, independent=non_overlapping(runs, model.frontend.overlap))


def labelled(model: SavedModel, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, the index of each one's class, and runs that end at a new class or a missing value."""
    raw = model.as_rows(X)
    labels, classes = coded_labels(y, model.classes, len(raw))
    unknown = classes[len(model.classes) :]
    require(not unknown, f"the model does not know the classes {', '.join(unknown[:10])}")
    is_whole = np.isfinite(raw).all(axis=1)
    runs = np.cumsum(np.diff(np.where(is_whole, labels, -1), prepend=0) != 0)
    return raw, labels, runs


def calibrate_on_data(model: SavedModel, X: Any, y: Any, targets: Targets) -> SavedModel:
    """Add `targets` to the model's own, and set all rules on rows in the sensor's units."""
    raw, labels, runs = labelled(model, X, y)
    prepared = Preprocessor(model.fixed)(raw, runs)
    targets = targets_of(model).then(targets)
    require(targets, "nothing to calibrate; give conformal=0.1, reject_rate=0.05 or the like")
    rows = prepared.rows[prepared.is_whole]
    held = held_rows(model.fixed, prepared.x[prepared.is_whole], labels[rows], runs[rows])
    model = calibrate(model, targets, held)

    record = model.record
    flash, _, cycles = estimate(model.fixed, record.target)
    if flash > (record.flash_budget or math.inf) or cycles > (record.cycle_budget or math.inf):
        cost = f"{flash} B of flash and {cycles} cycles"
        warnings.warn(f"with its rules the model takes {cost}, over its budget", stacklevel=3)
    return model


def recalibrate(model: SavedModel, x: np.ndarray, labels: np.ndarray) -> Changed:
    """Set the model's rules anew, and remove those for which the rows are too few.

    `x` are int16 inputs of the classifier. No part of the model may have been fitted to them.
    """
    targets = targets_of(model)
    held = held_rows(model.fixed, x, labels, runs=labels)
    reasons = targets.shortfalls(labels, held.independent, model.classes, alone=True)
    notes = [f"Removed: {reason}." for reason in reasons.values()]
    kept = targets.without(reasons)
    if not kept:
        return Changed(remove_rules(model).model, notes)
    notes.append(f"Set anew on {len(x):,} {model.fixed.frontend.unit}s: {kept.flags()}.")
    return Changed(calibrate(model, kept, held), notes)


def remove_rules(model: SavedModel) -> Changed:
    """The model that answers every row, and gives no sets."""
    targets = targets_of(model)
    notes = [f"Removed, since they no longer hold: {targets.flags()}."] if targets else []
    return Changed(with_rules(model, without_rules(model.fixed), None), notes)
