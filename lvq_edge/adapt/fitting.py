"""The most likely correction of each kind, under a prior that most of the sensor is as it was."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from lvq_edge.adapt.likelihood import Evidence
from lvq_edge.saved.mixture import Affine

USUAL_DRIFT = 0.2  # of a log gain, and of an offset in spreads; the tails are Cauchy's
USUAL_MIXING = 0.1  # of one column into another
LEEWAY = np.array([[-10], [3]])  # of a log gain about the rough guess; more would saturate samples
TRIED_TURNS, REFINED_TURNS = 200, 2
AXIS = re.compile(r"[xyz]", re.IGNORECASE)


class Fit(NamedTuple):
    correction: Affine
    stretch: float = 0.0  # the log of its Jacobian: without it, squeezing all rows would pay

    def costs(self, evidence: Evidence) -> np.ndarray:
        """Each row's negative log likelihood."""
        return evidence.misfits(self.correction) - self.stretch


def descend(
    cost: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, evidence: Evidence
) -> tuple[float, np.ndarray]:
    calls = 150 if evidence.raw.ndim == 2 else 20  # windows are dear, and their cost is rough
    options = {"maxfun": calls, "ftol": 1e-6, "maxls": 8}
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options=options)
    return found.fun, found.x


def gain_and_offset(evidence: Evidence) -> Fit:
    # About the middle of the new rows, a gain and an offset hardly trade off.
    middle, rows = np.median(evidence.samples, axis=0), len(evidence.labels)
    guess = evidence.rough_guess()
    limits = np.log(np.abs(guess.gain)) + LEEWAY

    def from_start(start: Affine, with_errors: bool = False) -> tuple[float, Fit]:
        def fit(parameters: np.ndarray) -> Fit:
            logs, shifts = np.split(parameters, 2)
            logs = logs.clip(*limits)
            gain = np.sign(start.gain) * np.exp(logs)
            return Fit(Affine(gain, middle + shifts - gain * middle), evidence.volumes @ logs)

        def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            tried, stretch = fit(parameters)
            misfit, slopes = evidence.misfit_and_slopes(tried, with_errors)
            by_log = (slopes.gain - slopes.offset * middle) * tried.gain - rows * evidence.volumes
            by_log *= parameters[: len(middle)] <= limits[1]
            spans = USUAL_DRIFT**2 + parameters**2
            gradient = np.concatenate([by_log, slopes.offset]) + 2 * parameters / spans
            return misfit - rows * stretch + np.log(spans).sum(), gradient

        logs = np.log(np.abs(start.gain)).clip(*limits)
        first = np.concatenate([logs, start(middle) - middle])
        total, parameters = descend(cost, first, evidence)
        return total, fit(parameters)

    starts = Affine.identity(len(middle)), guess
    best = min(map(from_start, starts), key=lambda found: found[0])[1]
    # Errors come in last, since their cost is full of hollows.
    return from_start(best.correction, True)[1] if evidence.counts_errors else best


def full_matrix(evidence: Evidence, start: Fit) -> Fit:
    """`start`, then a matrix that is shrunk towards the identity."""
    first, rows, volume = start.correction, len(evidence.labels), evidence.volumes.mean()
    width, middle = len(first.offset), first(np.median(evidence.samples, axis=0))

    def fit(parameters: np.ndarray) -> tuple[Fit, np.ndarray]:
        table = parameters.reshape(width + 1, width) * USUAL_MIXING
        mixing = Affine(np.eye(width) + table[:-1], table[-1] - table[:-1] @ middle)
        stretch = start.stretch + volume * np.linalg.slogdet(mixing.gain)[1]
        return Fit(mixing.after(first), stretch), mixing.gain

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        (tried, stretch), mixing = fit(parameters)
        misfit, slopes = evidence.misfit_and_slopes(tried, evidence.counts_errors)
        by_mixing = slopes.gain @ first.matrix.T + np.outer(slopes.offset, first.offset - middle)
        by_mixing -= rows * volume * np.linalg.inv(mixing).T
        gradient = np.vstack([by_mixing, slopes.offset]).ravel() * USUAL_MIXING
        span = 1 + np.mean(parameters**2)  # the prior widens where the rows ask for much
        prior = parameters.size * np.log(span) / 2
        return misfit - rows * stretch + prior, gradient + parameters / span

    return fit(descend(cost, np.zeros((width + 1) * width), evidence)[1])[0]


def triples_in(names: list[str]) -> np.ndarray:
    """Columns whose names differ in x, y and z alone; without such, each three in a row."""
    stems: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for column, name in enumerate(names):
        for axis in AXIS.finditer(name):
            stems[name[: axis.start()], name[axis.end() :]][axis[0].lower()] = column
    named = [[axes[axis] for axis in "xyz"] for axes in stems.values() if len(axes) == 3]
    if named and len(np.unique(named)) == 3 * len(named):
        return np.array(named)
    return np.arange(0 if len(names) % 3 else len(names)).reshape(-1, 3)


class Turns:
    """One rotation of all `triples`, as when the sensor is mounted another way."""

    def __init__(self, evidence: Evidence, triples: np.ndarray) -> None:
        self._evidence, self._triples = evidence, triples
        scattered = Rotation.from_quat(np.random.default_rng(0).normal(size=(TRIED_TURNS, 4)))
        self._tried = Rotation.concatenate([Rotation.create_group("O"), scattered])
        self._misfits = np.array([evidence.misfits(self._correction(turn)) for turn in self._tried])

    def best(self, rows: np.ndarray) -> Fit:
        """For these rows of the evidence."""
        evidence = self._evidence.take(rows)

        def refined(start: Rotation) -> tuple[float, Affine]:
            def correction(vector: np.ndarray) -> Affine:
                return self._correction(Rotation.from_rotvec(vector) * start)

            simplex = np.vstack([np.zeros(3), 0.25 * np.eye(3)])
            found = minimize(
                lambda vector: evidence.misfits(correction(vector)).sum(),
                simplex[0],
                method="Nelder-Mead",
                options={"initial_simplex": simplex, "xatol": 0.005, "fatol": np.inf},
            )
            return found.fun, correction(found.x)

        starts = np.argsort(self._misfits[:, rows].sum(axis=1))[:REFINED_TURNS]
        found = (refined(self._tried[at]) for at in starts)
        return Fit(min(found, key=lambda each: each[0])[1])

    def _correction(self, turn: Rotation) -> Affine:
        standard = self._evidence.standard
        gain = np.eye(len(standard.offset))
        gain[self._triples[:, :, None], self._triples[:, None, :]] = turn.as_matrix()
        return standard.after(Affine(gain, 0 * standard.offset).after(standard.inverse()))
