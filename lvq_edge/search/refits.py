"""Training a finished model's recipe again on folds, to see how it errs on new rows."""

import numpy as np

from lvq_edge.calibrate.scores import CalibrationSet, Holdout
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import Fold
from lvq_edge.saved.model import SavedModel
from lvq_edge.search.candidates import Candidate, Material, build
from lvq_edge.search.description import shortlist_and_bits
from lvq_edge.search.holdout import single_folds
from lvq_edge.search.jobs import side_by_side
from lvq_edge.training.threads import one_blas_thread

COST_FOLDS = 5


def cross_validated(
    model: SavedModel, values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None
) -> list[Holdout]:
    """The model's recipe, trained without each block of consecutive rows of every class in turn."""
    weights = np.ones(len(labels)) if weights is None else weights
    values, labels, weights = (column[weights > 0] for column in (values, labels, weights))
    names, zeros = list(map(str, range(values.shape[1]))), np.zeros(len(labels), np.int32)
    dataset = Dataset(names, model.classes, values, labels, zeros, zeros, None, weights, None, [])

    def trial(fold: Fold) -> Holdout:
        own = values[fold.train], labels[fold.train], weights[fold.train]
        trained, fixed = build(candidate_of(model), Material.of(*own, names, model.classes))
        x = fixed.scaling.apply(values[:, trained.form.kept])
        sample = CalibrationSet.of(x, labels, weights)
        return Holdout(fixed, sample.take(fold.train), sample.take(fold.test))

    with one_blas_thread():
        return side_by_side(trial, zip(single_folds(dataset, None, COST_FOLDS)), here=True)


def candidate_of(model: SavedModel) -> Candidate:
    form = model.fixed.form
    return Candidate(model.trained.recipe, form.size, 0, 0, *shortlist_and_bits(form))
