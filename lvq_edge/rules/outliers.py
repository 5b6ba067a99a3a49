"""The outlier test: fences on the inputs, and a radius for each prototype."""

from collections.abc import Sequence

import numpy as np

from lvq_edge.fixed.arithmetic import FAR
from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.rules import BYTE, Outliers
from lvq_edge.rules.fences import fences_for
from lvq_edge.rules.sample import Sample, Scores, Trial, ceiling, evidence

SHAPING_CELLS = 2_000_000
COMMON_ROWS = 10  # a prototype's radius is its own once it wins many more rows than this
AIM = 0.75  # of the rate, for fences and radii together: fences do worse on rows they have not seen
LEAST_SHARE = 0.2  # of the rate, for the radii
BEYOND = 1.25  # times the farthest row, where the rows are too few to say more


def outliers_for(trials: Sequence[Trial], rate: float, limit: float = FAR) -> Outliers:
    """At most `rate` of the rows like those held out are outliers, besides any past `limit`."""
    model, seen, held = trials[0]
    zero = model.scaling.apply(np.zeros((1, model.form.inputs), np.float32))[0]
    rows = thinned(seen.then(held))
    fences = fences_for(rows, zero, rate)

    def ratios(trial: Trial) -> Scores:
        result = trial.model.classify(trial.held.x)
        ratio = radius(result.distance) / typical_radii(trial.model, trial.seen)[result.prototype]
        if trial.model.features == model.features:  # a relational refit keeps other columns
            raw = trial.model.scaling.restore(trial.held.x)
            ratio[fences.crossed(model.scaling.apply(raw))] = 0
        return trial.held.scored(ratio)

    fenced = np.average(fences.crossed(rows.x), weights=rows.weights)
    rest = max(AIM * rate - fenced, LEAST_SHARE * rate)
    scores = evidence(list(map(ratios, trials)), rest, doubt=0)
    factor = max(ceiling(scores, rest), 1)
    if not scores.supports(rest):
        factor *= BEYOND
    limits = np.minimum((factor * typical_radii(model, seen)) ** 2, limit)
    shift = int(limits.max() // BYTE**2).bit_length()
    radii = np.ceil(np.sqrt(limits / (1 << shift))).astype(np.int64)
    return Outliers(fences, radii, shift)


def thinned(rows: Sample) -> Sample:
    """Fewer rows of the common classes, where there are more than a statistic needs."""
    counts, most = np.bincount(rows.labels), SHAPING_CELLS / rows.x.shape[1]
    chances = np.minimum(np.maximum(most / len(rows.labels), 100 / counts[rows.labels]), 1)
    kept = np.random.default_rng(0).random(len(chances)) < chances
    return rows._replace(weights=rows.weights / chances).take(kept)


def typical_radii(model: FixedModel, seen: Sample) -> np.ndarray:
    """How far out each prototype's rows lie; for one with few rows, how far out its class's do."""
    result = model.classify(thinned(seen).x)
    logs = np.log(radius(result.distance))
    typical = np.full(model.form.size, logs.mean())
    for tier, common in ((model.labels, 1), (np.arange(model.form.size), COMMON_ROWS)):
        owners, size = tier[result.prototype], tier.max() + 1
        excess = np.bincount(owners, logs - typical[result.prototype], size)
        typical += (excess / (np.bincount(owners, minlength=size) + common))[tier]
    return np.exp(typical)


def radius(distance: np.ndarray) -> np.ndarray:
    return np.sqrt(distance + 1.0)
