"""From calibration targets and held-out rows to the tables of the integer model."""

from collections.abc import Sequence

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
from lvq_edge.calibrate.scores import PARTS, CalibrationSet, Holdout
from lvq_edge.fixed.arithmetic import FAR, MARGIN_ONE, blocks
from lvq_edge.fixed.decision.rules import BYTE, Border, Margins, Outliers, Pairs, RangeChecks, Rules
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved.calibration import Targets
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
