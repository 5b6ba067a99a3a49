"""Which kind of correction the new rows bear out, by cross-validation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lvq_edge.adapt.fitting import Fit, Turns, full_matrix, gain_and_offset, triples_in
from lvq_edge.adapt.likelihood import Evidence
from lvq_edge.calibrate.scores import PARTS, CalibrationSet
from lvq_edge.errors import require
from lvq_edge.saved.mixture import Affine

FOLDS_BY_CLASS = 6  # from so many classes on
MOST_MIXED, MOST_TURNED = 64, 512  # columns
LEAST_GAIN = 0.5  # in the log likelihood of a row
DOUBT = 3.0  # standard errors


class Candidate(NamedTuple):
    """`fits` leave out one fold each, and the last none. The rest is of rows that were left out."""

    method: str
    fits: list[Fit]
    costs: np.ndarray
    values: np.ndarray  # as the old classifier is given them
    is_wrong: np.ndarray

    def beats(self, simpler: "Candidate", wander: float) -> bool:
        """The rows are plainly likelier and not plainly more often wrong, or the other way round.

        A rotation is too rigid to follow the `wander`, and a matrix too free to go by errors.
        """
        gains, mended = simpler.costs - self.costs, 1 * simpler.is_wrong - self.is_wrong
        doubt = DOUBT * gains.std() / np.sqrt(len(gains)) + wander * (self.method != "rotation")
        lead = mended.sum() / max(np.sqrt(np.count_nonzero(mended)), 1)  # McNemar's
        is_borne_out = lead > -2 if gains.mean() > doubt else lead > 2 and self.method != "matrix"
        return bool(gains.mean() > LEAST_GAIN and is_borne_out)


def folds_of(labels: np.ndarray) -> np.ndarray:
    """Whole classes, if there are enough.

    A sensor's change carries over to another class, and the quirks of one recording do not.
    """
    present, classes = np.unique(labels, return_inverse=True)
    return classes % PARTS if len(present) >= FOLDS_BY_CLASS else stretches_of(labels)


def stretches_of(labels: np.ndarray) -> np.ndarray:
    return CalibrationSet.of(labels, labels).parts


def choose(evidence: Evidence, method: str) -> Candidate:
    """The correction of this `method`. For "auto", the simplest that no other beats."""
    folds, width, fixed = folds_of(evidence.labels), evidence.raw.shape[-1], evidence.model.fixed
    seen = [folds != fold for fold in np.unique(folds)] + [folds >= 0]

    def tried(name: str, fit: Callable[[int], Fit]) -> Candidate:
        fits = [fit(at) for at in range(len(seen))]
        costs, values = np.empty(len(folds)), np.empty((len(folds), len(fixed.features)))
        for rows, each in zip(seen[:-1], fits, strict=False):
            held = evidence.take(~rows)
            costs[~rows], values[~rows] = each.costs(held), held.values(each.correction)
        answers = fixed.predict_raw(values)
        return Candidate(name, fits, costs, values, answers != evidence.labels)

    can_mix = bool(fixed.windows) or evidence.model.trained.form.can_mix
    require(
        can_mix or method in ("auto", "gain"),
        "this model's distance takes only a gain and an offset; use --method gain",
    )
    triples = triples_in(fixed.frontend.channels if can_mix and width <= MOST_TURNED else [])
    require(
        len(triples) or method != "rotation",
        f"a rotation needs triples such as ax, ay and az, among at most {MOST_TURNED} columns",
    )
    require(
        width <= MOST_MIXED or method != "matrix",
        f"a full matrix takes up to {MOST_MIXED} columns; use --method gain",
    )
    none = tried("none", lambda at: Fit(Affine.identity(width)))
    simple = []
    if method != "rotation":
        simple.append(tried("gain", lambda at: gain_and_offset(evidence.take(seen[at]))))
    if method != "gain" and len(triples):
        turns = Turns(evidence, triples)
        simple.append(tried("rotation", lambda at: turns.best(seen[at])))
    if method in ("gain", "rotation"):
        return simple[0]
    better = [each for each in simple if each.beats(none, evidence.wander)]
    best = min(better or [none], key=lambda each: each.costs.sum())
    if width > MOST_MIXED or not can_mix:
        return best
    mixed = tried("matrix", lambda at: full_matrix(evidence.take(seen[at]), best.fits[at]))
    return mixed if method == "matrix" or mixed.beats(best, evidence.wander) else best
