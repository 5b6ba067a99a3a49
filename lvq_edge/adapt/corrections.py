"""The most likely correction of each kind, and which of them cross-validation supports.

The priors say that most of the sensor is as it was.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from lvq_edge.adapt.examples import Examples
from lvq_edge.data.splitting import consecutive_blocks
from lvq_edge.errors import require
from lvq_edge.saved.mixture import Affine

DRIFT_SCALE = 0.2  # of the Cauchy prior on a log gain, and on an offset in standard deviations
MIXING_SCALE = 0.1  # of the prior on how much of one column leaks into another
# A log gain stays this near to the rough guess; a higher one would saturate the samples.
LOG_GAIN_RANGE = np.array([[-10], [3]])
RANDOM_ROTATIONS, REFINED_ROTATIONS = 200, 2
AXIS = re.compile(r"[xyz]", re.IGNORECASE)
MOST_MIXED, MOST_ROTATED = 64, 512  # columns
FOLDS = 4
FOLDS_BY_CLASS = 6  # From so many classes on, each fold holds whole classes.
# A correction must raise a left-out row's log likelihood by this much on average,
LEAST_GAIN = 0.5
# and the rise is clear where it is so many standard errors.
CLEAR_GAIN = 3.0


class Fit(NamedTuple):
    correction: Affine
    # Without the Jacobian, squeezing all rows onto a cluster's centre would be likeliest.
    log_jacobian: float = 0.0

    def costs(self, examples: Examples) -> np.ndarray:
        """Each row's negative log likelihood."""
        return examples.costs(self.correction) - self.log_jacobian


def descend(
    cost: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, examples: Examples
) -> tuple[float, np.ndarray]:
    options = {"maxfun": examples.most_evaluations, "ftol": 1e-6, "maxls": 8}
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options=options)
    return found.fun, found.x


def gain_and_offset(examples: Examples) -> Fit:
    # The gain acts about the median of the new rows, where it hardly trades off with the offset.
    median, rows = np.median(examples.samples, axis=0), len(examples.labels)
    guess, powers = examples.rough_guess(), examples.jacobian_powers
    limits = np.log(np.abs(guess.gain)) + LOG_GAIN_RANGE

    def from_start(start: Affine, with_errors: bool = False) -> tuple[float, Fit]:
        def fit(parameters: np.ndarray) -> Fit:
            logs, shifts = np.split(parameters, 2)
            logs = logs.clip(*limits)
            gain = np.sign(start.gain) * np.exp(logs)
            return Fit(Affine(gain, median + shifts - gain * median), powers @ logs)

        def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            tried, log_jacobian = fit(parameters)
            total, slope = examples.cost_and_gradient(tried, with_errors)
            by_log = (slope.gain - slope.offset * median) * tried.gain - rows * powers
            by_log *= parameters[: len(median)] <= limits[1]
            spans = DRIFT_SCALE**2 + parameters**2
            gradient = np.concatenate([by_log, slope.offset]) + 2 * parameters / spans
            return total - rows * log_jacobian + np.log(spans).sum(), gradient

        logs = np.log(np.abs(start.gain)).clip(*limits)
        first = np.concatenate([logs, start(median) - median])
        total, parameters = descend(cost, first, examples)
        return total, fit(parameters)

    starts = Affine.identity(len(median)), guess
    best = min(map(from_start, starts), key=lambda found: found[0])[1]
    # The GLVQ term comes in last, since it has many local minima.
    return from_start(best.correction, True)[1] if examples.counts_errors else best


def full_matrix(examples: Examples, start: Fit) -> Fit:
    """`start`, then a matrix that is shrunk towards the identity."""
    first, rows, power = start.correction, len(examples.labels), examples.jacobian_powers.mean()
    width, median = len(first.offset), first(np.median(examples.samples, axis=0))

    def fit(parameters: np.ndarray) -> tuple[Fit, np.ndarray]:
        table = parameters.reshape(width + 1, width) * MIXING_SCALE
        mixing = Affine(np.eye(width) + table[:-1], table[-1] - table[:-1] @ median)
        log_jacobian = start.log_jacobian + power * np.linalg.slogdet(mixing.gain)[1]
        return Fit(mixing.after(first), log_jacobian), mixing.gain

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        (tried, log_jacobian), mixing = fit(parameters)
        total, slope = examples.cost_and_gradient(tried, examples.counts_errors)
        by_mixing = slope.gain @ first.matrix.T + np.outer(slope.offset, first.offset - median)
        by_mixing -= rows * power * np.linalg.inv(mixing).T
        gradient = np.vstack([by_mixing, slope.offset]).ravel() * MIXING_SCALE
        span = 1 + np.mean(parameters**2)  # The prior widens where the rows ask for much.
        prior = parameters.size * np.log(span) / 2
        return total - rows * log_jacobian + prior, gradient + parameters / span

    return fit(descend(cost, np.zeros((width + 1) * width), examples)[1])[0]


def triples_in(names: list[str]) -> np.ndarray:
    """Columns whose names differ in x, y and z alone; without such, each three neighbours."""
    stems: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for column, name in enumerate(names):
        for axis in AXIS.finditer(name):
            stems[name[: axis.start()], name[axis.end() :]][axis[0].lower()] = column
    named = [[axes[axis] for axis in "xyz"] for axes in stems.values() if len(axes) == 3]
    if named and len(np.unique(named)) == 3 * len(named):
        return np.array(named)
    return np.arange(0 if len(names) % 3 else len(names)).reshape(-1, 3)


class RotationSearch:
    """One rotation of all `triples`, as when the sensor is mounted another way."""

    def __init__(self, examples: Examples, triples: np.ndarray) -> None:
        self._examples, self._triples = examples, triples
        scattered = Rotation.from_quat(np.random.default_rng(0).normal(size=(RANDOM_ROTATIONS, 4)))
        self._tried = Rotation.concatenate([Rotation.create_group("O"), scattered])
        self._costs = np.array([examples.costs(self._correction(each)) for each in self._tried])

    def best(self, rows: np.ndarray) -> Fit:
        """The likeliest rotation for these rows of the examples."""
        examples = self._examples.take(rows)

        def refined(start: Rotation) -> tuple[float, Affine]:
            def correction(vector: np.ndarray) -> Affine:
                return self._correction(Rotation.from_rotvec(vector) * start)

            simplex = np.vstack([np.zeros(3), 0.25 * np.eye(3)])
            found = minimize(
                lambda vector: examples.costs(correction(vector)).sum(),
                simplex[0],
                method="Nelder-Mead",
                options={"initial_simplex": simplex, "xatol": 0.005, "fatol": np.inf},
            )
            return found.fun, correction(found.x)

        starts = np.argsort(self._costs[:, rows].sum(axis=1))[:REFINED_ROTATIONS]
        found = (refined(self._tried[at]) for at in starts)
        return Fit(min(found, key=lambda each: each[0])[1])

    def _correction(self, rotation: Rotation) -> Affine:
        standard = self._examples.standard
        gain = np.eye(len(standard.offset))
        gain[self._triples[:, :, None], self._triples[:, None, :]] = rotation.as_matrix()
        return standard.after(Affine(gain, 0 * standard.offset).after(standard.inverse()))


class Validated(NamedTuple):
    """`fits` leave out one fold each, and the last none. The arrays are of the left-out rows."""

    method: str
    fits: list[Fit]
    costs: np.ndarray
    values: np.ndarray  # as the old classifier is given them
    is_wrong: np.ndarray

    def beats(self, simpler: "Validated", nuisance_gain: float) -> bool:
        """Whether the rows are clearly likelier and not clearly more often wrong, or the reverse.

        A rotation is too rigid to earn the `nuisance_gain`. A matrix is so free that fewer errors
        alone do not speak for it.
        """
        gains, errors_saved = simpler.costs - self.costs, 1 * simpler.is_wrong - self.is_wrong
        threshold = CLEAR_GAIN * gains.std() / np.sqrt(len(gains))
        threshold += nuisance_gain * (self.method != "rotation")
        mcnemar = errors_saved.sum() / max(np.sqrt(np.count_nonzero(errors_saved)), 1)
        if not gains.mean() > LEAST_GAIN:
            return False
        if gains.mean() > threshold:
            return bool(mcnemar > -2)
        return bool(mcnemar > 2) and self.method != "matrix"


def folds_of(labels: np.ndarray) -> np.ndarray:
    """The fold of each row. It holds whole classes, if there are enough.

    A sensor's change carries over to another class, and the quirks of one recording do not.
    """
    present, classes = np.unique(labels, return_inverse=True)
    return classes % FOLDS if len(present) >= FOLDS_BY_CLASS else consecutive_folds(labels)


def consecutive_folds(labels: np.ndarray) -> np.ndarray:
    """Each class starts in another fold, so that classes of few rows fill the folds evenly."""
    return (consecutive_blocks(labels, np.arange(len(labels)), FOLDS) + labels) % FOLDS


def choose(examples: Examples, method: str) -> Validated:
    """The correction of this `method`. For "auto", the simplest that no other beats."""
    folds, width, fixed = folds_of(examples.labels), examples.raw.shape[-1], examples.model.fixed
    seen = [folds != fold for fold in np.unique(folds)] + [folds >= 0]

    def tried(name: str, fit: Callable[[int], Fit]) -> Validated:
        fits = [fit(at) for at in range(len(seen))]
        costs, values = np.empty(len(folds)), np.empty((len(folds), len(fixed.features)))
        for rows, each in zip(seen[:-1], fits, strict=False):
            held = examples.take(~rows)
            costs[~rows], values[~rows] = each.costs(held), held.values(each.correction)
        answers = fixed.predict_raw(values)
        return Validated(name, fits, costs, values, answers != examples.labels)

    can_mix = examples.can_mix
    require(
        can_mix or method in ("auto", "gain"),
        "this model's distance takes only a gain and an offset; use --method gain",
    )
    triples = triples_in(fixed.frontend.channels if can_mix and width <= MOST_ROTATED else [])
    require(
        len(triples) or method != "rotation",
        f"a rotation needs triples such as ax, ay and az, among at most {MOST_ROTATED} columns;"
        " use --method gain or matrix",
    )
    require(
        width <= MOST_MIXED or method != "matrix",
        f"a full matrix takes up to {MOST_MIXED} columns; use --method gain",
    )
    none = tried("none", lambda at: Fit(Affine.identity(width)))
    simple = []
    if method != "rotation":
        simple.append(tried("gain", lambda at: gain_and_offset(examples.take(seen[at]))))
    if method != "gain" and len(triples):
        rotations = RotationSearch(examples, triples)
        simple.append(tried("rotation", lambda at: rotations.best(seen[at])))
    if method in ("gain", "rotation"):
        return simple[0]
    better = [each for each in simple if each.beats(none, examples.nuisance_gain)]
    best = min(better or [none], key=lambda each: each.costs.sum())
    if width > MOST_MIXED or not can_mix:
        return best
    mixed = tried("matrix", lambda at: full_matrix(examples.take(seen[at]), best.fits[at]))
    return mixed if method == "matrix" or mixed.beats(best, examples.nuisance_gain) else best
