"""Which rows calibrate a model's rules, and the refits that show how it errs on new rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.calibrate.model import calibrated, with_worst_case_rules
from lvq_edge.calibrate.scores import CalibrationSet, Holdout, non_overlapping
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import Fold, interleaved_folds, split
from lvq_edge.errors import LvqError, require
from lvq_edge.fixed.model import FixedModel
from lvq_edge.quantize.candidate import Candidate, TrainingSet, build
from lvq_edge.saved.calibration import Calibration, Targets
from lvq_edge.saved.model import SavedModel
from lvq_edge.training.parallel import in_parallel, one_blas_thread

USUAL_SHARE, FEWEST_PARTS = 0.15, 3
FEWEST_WANTED, MOST_WANTED = 400, 5000
MOST_OF_RECORDINGS = 0.36  # of the windows: a third, with room for recordings of unequal length
MOST_IN_GAPS = 0.05  # of the windows
MOST_OF_GROUPS = 0.5  # of the rows, since two groups can only be parted in halves
SAFETY_FACTOR = 10  # times the fewest rows that can support a rate
BLOCKS = 3  # of each class are held out, since a single one may be unusually easy or hard


class Plan(NamedTuple):
    targets: Targets
    holdout: Fold  # Its test rows stay out of training, and there may be none.
    record: Calibration | None = None

    def attach_worst_case(self, model: FixedModel) -> FixedModel:
        return with_worst_case_rules(model, self.targets) if self.targets else model


def plan_calibration(dataset: Dataset, targets: Targets) -> Plan:
    """Refuse targets that the rows cannot support, before any training."""
    everything = np.arange(len(dataset.labels))
    holdout, record = Fold(everything, everything[:0]), None
    if targets.reject_cost:
        folds = split(dataset).folds
        tested = np.concatenate([holdout.test, *(fold.test for fold in folds)])
        complaint = complaint_of(Targets(reject_cost=targets.reject_cost), dataset, tested)
        require(not complaint, complaint)
        record = Calibration(targets, len(tested), f"each left out of one of {len(folds)} fits")
    if targets.needs_held_rows:
        holdout, units = hold_out(dataset, targets)
        record = Calibration(targets, len(holdout.test), f"held out of training, in {units}")
    return Plan(targets, holdout, record)


def hold_out(dataset: Dataset, targets: Targets) -> tuple[Fold, str]:
    """The rows to train on and those to calibrate on, and what the latter consist of."""
    independent, most = non_overlapping(dataset.runs, dataset.overlap), np.arange(0)
    for fold, units in ways_to_hold_out(dataset, targets):
        if np.bincount(dataset.labels[fold.train], minlength=len(dataset.classes)).all():
            if not complaint_of(targets, dataset, fold.test):
                return fold, units
            most = max(most, fold.test, key=lambda held: independent[held].sum())
    raise LvqError(complaint_of(targets, dataset, most))


def complaint_of(targets: Targets, dataset: Dataset, held: np.ndarray) -> str:
    independent = non_overlapping(dataset.runs, dataset.overlap)
    return targets.complaint(dataset.labels[held], independent[held], dataset.classes)


def ways_to_hold_out(dataset: Dataset, targets: Targets) -> Iterator[tuple[Fold, str]]:
    """Those that leave enough to train on, the best first."""
    rows, overlap = len(dataset.labels), dataset.overlap
    # Groups and recordings differ from each other, so their number counts for more than their rows.
    whole = (
        fold for count in (FEWEST_PARTS + 1, FEWEST_PARTS) for fold in split(dataset, count).folds
    )
    if dataset.groups is not None:  # A promise about new groups cannot rest on the known ones.
        yield from ((f, "whole groups") for f in whole if len(f.test) <= MOST_OF_GROUPS * rows)
        return
    for fold in whole if dataset.is_windowed else ():
        has_recording = not np.isin(dataset.files[fold.test], dataset.files[fold.train]).all()
        if has_recording and len(fold.test) <= MOST_OF_RECORDINGS * rows:
            yield fold, "recordings"
    usual = np.clip(USUAL_SHARE * rows, FEWEST_WANTED, MOST_WANTED)
    wanted = max(usual, SAFETY_FACTOR * max(targets.rows_needed().values()) * (overlap + 1))
    in_gaps = 2 * overlap * BLOCKS * len(dataset.classes)
    blocks = BLOCKS if in_gaps <= MOST_IN_GAPS * rows else 1
    units = f"{blocks} {'blocks' if blocks > 1 else 'block'} of each class"
    for count in dict.fromkeys((int(np.clip(rows / wanted, FEWEST_PARTS, 20)), FEWEST_PARTS)):
        yield from ((fold, units) for fold in interleaved_folds(dataset, count, blocks))


def calibrate_as_planned(model: SavedModel, dataset: Dataset, plan: Plan) -> SavedModel:
    """`dataset` has all rows, and `model` was trained on those that the plan left to it."""
    if not (targets := plan.targets):
        return model
    # Of a recording's features, the model has selected some. A relational model keeps fewer
    # columns than it trains on, but it is always one of a table.
    dataset = dataset.select(model.fixed.features) if dataset.is_windowed else dataset
    folds = split(dataset)
    own = holdout_of(model.fixed, dataset, plan.holdout, folds.numbers)
    needs_refits = targets.makes_promises or targets.reject_cost
    others = refits(model, dataset, folds.folds, folds.numbers) if needs_refits else []
    fixed = calibrated(model.trained, targets, [own, *others * targets.makes_promises], others)
    return replace(model, fixed=fixed, record=replace(model.record, calibration=plan.record))


def cross_validated(model: SavedModel, dataset: Dataset) -> list[Holdout]:
    folds = split(dataset)
    return refits(model, dataset, folds.folds, folds.numbers)


def refits(
    model: SavedModel, dataset: Dataset, folds: Sequence[Fold], parts: np.ndarray
) -> list[Holdout]:
    """The model's recipe, trained again for each fold."""

    def refit(fold: Fold) -> Holdout:
        examples = TrainingSet.of(dataset, fold.train, augmented=False)
        return holdout_of(build(Candidate.of(model), examples)[1], dataset, fold, parts)

    with one_blas_thread():
        return in_parallel(refit, zip(folds), locally=True)


def holdout_of(model: FixedModel, dataset: Dataset, fold: Fold, parts: np.ndarray) -> Holdout:
    x = model.scaling.apply(dataset.select(model.features).values)
    independent = non_overlapping(dataset.runs, dataset.overlap)
    rows = CalibrationSet(x, dataset.labels, dataset.row_weights, parts, independent)
    return Holdout(model, rows.take(fold.train), rows.take(fold.test))
