"""The search for a model that has rules: set rows aside, search on the rest, then calibrate."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from lvq_edge.calibrate.model import with_rules
from lvq_edge.calibrate.scores import CalibrationSet, Holdout, non_overlapping
from lvq_edge.calibrate.thresholds import calibrated, with_worst_case_rules
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import Fold, split
from lvq_edge.errors import require
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved.calibration import Calibration, Targets
from lvq_edge.search.candidates import build
from lvq_edge.search.find import Found
from lvq_edge.search.holdout import hold_out, single_folds, subset
from lvq_edge.search.jobs import side_by_side
from lvq_edge.search.pool import Request
from lvq_edge.search.refits import COST_FOLDS, candidate_of
from lvq_edge.search.trials import material_of
from lvq_edge.training.threads import one_blas_thread


def find_with_rules(
    dataset: Dataset,
    overlap: int | None,
    request: Request,
    targets: Targets,
    find: Callable[[Dataset, Request], Found],
) -> Found:
    """`find` is the search, which may drop features. `overlap` is as in `split`."""
    if not targets:
        return find(dataset, request)
    everything = np.arange(len(dataset.labels))
    independent = non_overlapping(dataset.runs, overlap)
    own, method, cost_folds = Fold(0, everything, everything[:0]), "", list[Fold]()
    if targets.needs_held_rows:
        own, units = hold_out(dataset, targets, overlap)
        rows, method = len(own.test), f"held out of training, in {units}"
    if targets.reject_cost:
        cost_folds = single_folds(dataset, overlap, COST_FOLDS)
        tested = np.concatenate([own.test[:0], *(fold.test for fold in cost_folds)])
        complaint = Targets(reject_cost=targets.reject_cost).complaint(
            dataset.labels[tested], independent[tested], dataset.classes
        )
        require(not complaint, complaint)
        if not method:
            rows, method = len(tested), f"each left out of one of {len(cost_folds)} fits"

    budget = dataclasses.replace(
        request.budget,
        complete=lambda m: with_worst_case_rules(request.budget.complete(m), targets),
    )
    found = find(subset(dataset, own.train), dataclasses.replace(request, budget=budget))

    model = found.model
    if model.fixed.windows:
        dataset = with_columns(dataset, model.fixed.features)
    layout = split(dataset, overlap)
    weights = np.ones(len(everything)) if dataset.weights is None else dataset.weights

    def trial(fixed: FixedModel, fold: Fold) -> Holdout:
        x = fixed.scaling.apply(with_columns(dataset, fixed.features).values)
        sample = CalibrationSet(x, dataset.labels, weights, layout.blocks, independent)
        return Holdout(fixed, sample.take(fold.train), sample.take(fold.test))

    def refit(fold: Fold) -> Holdout:
        return trial(build(candidate_of(model), material_of(dataset, fold.train))[1], fold)

    def refits(folds: Sequence[Fold]) -> list[Holdout]:
        return side_by_side(refit, zip(folds), here=True)

    checks = [fold for fold in layout.folds if fold.repeat == 0 and targets.makes_promises]
    with one_blas_thread():
        trials = [trial(model.fixed, own), *refits(checks)]
        fixed = calibrated(model.trained, targets, trials, refits(cost_folds))
    return found._replace(model=with_rules(model, fixed, Calibration(targets, rows, method)))


def with_columns(dataset: Dataset, features: list[str]) -> Dataset:
    places = {name: place for place, name in enumerate(dataset.features)}
    values = dataset.values[:, [places[name] for name in features]]
    return dataclasses.replace(dataset, features=features, values=values)
