"""The outlier test: range checks on the inputs, and a radius for each prototype."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from lvq_edge.calibrate.scores import CalibrationSet, Holdout, Scores, conformal_quantile, evidence
from lvq_edge.fixed.arithmetic import FAR, saturate
from lvq_edge.fixed.decision.rules import BYTE, GAIN_SHIFT, Outliers, Pairs, RangeChecks, residuals
from lvq_edge.fixed.model import FixedModel

MOST_CELLS = 2_000_000  # in the rows that the statistics are taken from
COMMON_ROWS = 10  # a prototype's radius is shrunk towards its class's, with this many rows' weight
# Range checks and radii together aim at this share of the rate, since the range checks reject more
# of new rows than of those that they were set on.
AIM = 0.75
LEAST_SHARE = 0.2  # of the rate, for the radii
BEYOND = 1.25  # the factor on the farthest row's radius, where the rows are too few for the rate

TAIL, TAIL_ROWS = 0.005, 8  # the share, and the fewest rows, past a range before it is widened
LEAST_WIDENING = 0.25  # in deviations, since new rows fall a little past the old ones
LEAST_DEVIATION = 2.0  # in steps of x; rounding alone can give this much
FARTHEST = 7.0  # a range ends this many deviations from the mean at most, if the rate allows
CLASS_ROOM = 2.0  # a range that misses a class's bulk is extended past it by this many widths
LEAST_CORRELATION = 0.6
INPUTS_SHARE, PAIRS_SHARE, ZERO_SHARE, CAPPED_SHARE = 0.4, 0.2, 0.1, 0.5  # of the rate
OWN_TAIL_SHARE = 0.25  # of the rate of `widened`, for new rows past what a column's own tail allows
LEAST_TAIL_LENGTHS = 2


def outliers_for(holdouts: Sequence[Holdout], rate: float, limit: float = FAR) -> Outliers:
    """At most `rate` of the rows like those held out are outliers, besides any past `limit`."""
    model, seen, held = holdouts[0]
    zero = model.scaling.apply(np.zeros((1, model.form.inputs), np.float32))[0]
    rows = subsampled(seen.then(held))
    range_checks = range_checks_for(rows, zero, rate)

    def ratios(holdout: Holdout) -> Scores:
        result = holdout.model.classify(holdout.held.x)
        radii = typical_radii(holdout.model, holdout.seen)
        ratio = radius(result.distance) / radii[result.prototype]
        if holdout.model.features == model.features:  # a relational refit keeps other columns
            raw = holdout.model.scaling.restore(holdout.held.x)
            ratio[range_checks.crossed(model.scaling.apply(raw))] = 0
        return holdout.held.scored(ratio)

    out_of_range = np.average(range_checks.crossed(rows.x), weights=rows.weights)
    rest = max(AIM * rate - out_of_range, LEAST_SHARE * rate)
    scores = evidence(list(map(ratios, holdouts)), rest, standard_errors=0)
    factor = max(conformal_quantile(scores, rest), 1)
    if not scores.supports(rest):
        factor *= BEYOND
    limits = np.minimum((factor * typical_radii(model, seen)) ** 2, limit)
    shift = int(limits.max() // BYTE**2).bit_length()
    radii = np.ceil(np.sqrt(limits / (1 << shift))).astype(np.int64)
    return Outliers(range_checks, radii, shift)


def subsampled(rows: CalibrationSet) -> CalibrationSet:
    """A random share of the rows, where they are many, with at least about 100 of each class.

    The quantiles below are unweighted, so the classes keep their proportions. Evenly spaced rows
    would not do either, since their stride can fall in step with the `independent` windows.
    """
    counts, most = np.bincount(rows.labels), MOST_CELLS / rows.x.shape[1]
    shares = np.minimum(np.maximum(most / len(rows.labels), 100 / counts[rows.labels]), 1)
    kept = np.random.default_rng(0).random(len(shares)) < shares
    return rows._replace(weights=rows.weights / shares).take(kept)


def typical_radii(model: FixedModel, seen: CalibrationSet) -> np.ndarray:
    """How far out each prototype's rows lie; for one with few rows, how far out its class's do."""
    result = model.classify(subsampled(seen).x)
    logs = np.log(radius(result.distance))
    typical = np.full(model.form.size, logs.mean())
    for tier, common in ((model.labels, 1), (np.arange(model.form.size), COMMON_ROWS)):
        nearest, size = tier[result.prototype], tier.max() + 1
        excess = np.bincount(nearest, logs - typical[result.prototype], size)
        typical += (excess / (np.bincount(nearest, minlength=size) + common))[tier]
    return np.exp(typical)


def radius(distance: np.ndarray) -> np.ndarray:
    return np.sqrt(distance + 1.0)


def range_checks_for(rows: CalibrationSet, zero: np.ndarray, rate: float) -> RangeChecks:
    """`zero` is the x of a sensor that reads 0."""
    x = rows.x.astype(np.float32)
    low, high = widened(x, rows, INPUTS_SHARE * rate)

    mean, deviation = moments(x, rows.weights)
    farthest = (np.abs(x - mean) / deviation).max(axis=1)
    cap = max(FARTHEST, float(np.quantile(farthest, 1 - CAPPED_SHARE * rate))) * deviation
    low, high = np.maximum(low, mean - cap), np.minimum(high, mean + cap)
    above, below = clear_of_zero(x - zero, int(rows.independent.sum()), ZERO_SHARE * rate)
    low = np.where(above, np.maximum(low, zero + 1.0), low)
    high = np.where(below, np.minimum(high, zero - 1.0), high)
    ranges = as_ranges(low, high, x, rows.labels)

    inputs, gains = best_pairs(rows.x, mean, deviation)
    if not len(gains):
        return RangeChecks(ranges)
    values = residuals(rows.x, inputs, gains).astype(np.float32)
    low, high = widened(values, rows, PAIRS_SHARE * rate)
    return RangeChecks(ranges, Pairs(inputs, gains, as_ranges(low, high, values, rows.labels)))


def moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = np.average(values, axis=0, weights=weights)
    variance = np.average((values - mean) ** 2, axis=0, weights=weights)
    return mean, np.maximum(np.sqrt(variance), LEAST_DEVIATION)


def widened(values: np.ndarray, rows: CalibrationSet, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Ranges that all but `rate` of new rows keep to, testing each part of `rows` on the others.

    All columns are widened by one number of deviations, so the rate holds for them together. A
    heavy tail makes that number large, so each column stops where its own tail can reach.
    """
    deviation, past = moments(values, rows.weights)[1], np.zeros(len(values))
    for part in np.unique(rows.parts):
        is_own = rows.parts == part
        if not is_own.all():
            low, high = tails(values[~is_own])
            own = values[is_own]
            past[is_own] = (np.maximum(low - own, own - high) / deviation).max(axis=1)
    slack = max(conformal_quantile(rows.scored(past), rate), LEAST_WIDENING) * deviation
    low, high = tails(values)
    floor, top = (
        sign * tail_end(sign * values, rows, OWN_TAIL_SHARE * rate / (2 * values.shape[1]))
        for sign in (-1, 1)
    )
    room = LEAST_WIDENING * deviation
    return np.maximum(low - slack, floor - room), np.minimum(high + slack, top + room)


def tail_end(values: np.ndarray, rows: CalibrationSet, rate: float) -> np.ndarray:
    """For each column, a value that only `rate` of new rows exceed if its tail is exponential.

    The tail's length is from the k-th highest of n values to the highest. A new row lies c such
    lengths above the highest with probability 1 / ((n + 1) * binomial(k - 1 + c, c)).
    """
    separate, highest = values[rows.independent], values.max(axis=0)
    count, k = len(separate), TAIL_ROWS
    if count < k:
        return np.full(len(highest), np.inf)
    # The highest rows may be near-copies from one burst, so the tail takes in every part's highest.
    starts = [values[rows.parts == part].max(axis=0) for part in np.unique(rows.parts)]
    start = np.min([np.partition(separate, -k, axis=0)[-k], *starts], axis=0)
    candidates = itertools.count(LEAST_TAIL_LENGTHS)
    lengths = next(c for c in candidates if (count + 1) * math.comb(k - 1 + c, c) * rate >= 1)
    return highest + lengths * (highest - start)


def tails(values: np.ndarray) -> np.ndarray:
    tail = min(max(TAIL, TAIL_ROWS / len(values)), 0.25)
    return np.quantile(values, [tail, 1 - tail], axis=0)


def clear_of_zero(values: np.ndarray, count: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The columns that stay above 0, and those that stay below, in all but `rate` of new rows.

    A dead sensor reads 0, and a stuck one has a spread of 0, so their ranges must stop short of it.
    `count` of the rows are independent.
    """
    signs = np.sign(values[0])
    nearest = np.sort(values * signs, axis=0)[:TAIL_ROWS]
    gap, spacing = np.maximum(nearest[0], 0), np.ptp(nearest, axis=0) + 1
    # The share of new rows that would reach 0, if the tail is exponential.
    shares = np.exp(-np.log(TAIL_ROWS) * gap / spacing) / max(count, 1)
    order = np.argsort(np.where(gap > 0, shares, np.inf), kind="stable")
    is_clear = (gap > 0) & (np.cumsum(shares[order]) <= rate)[np.argsort(order)]
    return is_clear & (signs > 0), is_clear & (signs < 0)


def as_ranges(
    low: np.ndarray, high: np.ndarray, values: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Whole ranges that hold every class, however rare and far out it is."""
    for label in np.unique(labels):
        lower, upper = np.quantile(values[labels == label], [0.2, 0.8], axis=0, method="nearest")
        room = CLASS_ROOM * (upper - lower) + LEAST_DEVIATION
        low = np.where(lower < low, lower - room, low)
        high = np.where(upper > high, upper + room, high)
    return saturate(np.column_stack([np.floor(low), np.ceil(high)]), 16).astype(np.int64)


def most_pairs(inputs: int) -> int:
    return (inputs + 1) // 2


def best_pairs(
    x: np.ndarray, mean: np.ndarray, deviation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Match correlated inputs, the most correlated first. Those left over may share one."""
    standard = ((x - mean) / deviation).clip(-4, 4).astype(np.float32)
    standard -= standard.mean(axis=0)
    standard /= np.maximum(np.linalg.norm(standard, axis=0), 1e-9)
    correlations = standard.T @ standard
    gains = np.rint(correlations * deviation[:, None] / deviation * (1 << GAIN_SHIFT))
    # The narrower input is predicted, so a gain is at most 1 and the residual stays an int16.
    places = np.argsort(np.argsort(deviation, kind="stable"))
    useful = (np.abs(correlations) >= LEAST_CORRELATION) & (places[:, None] < places)
    order = np.argsort(-np.abs(correlations[useful]), kind="stable")
    candidates = np.argwhere(useful)[order].tolist()
    pairs, watched = [], set[int]()
    for shared in (0, 1):
        for a, b in candidates:
            if (a in watched) + (b in watched) <= shared:
                pairs.append((a, b))
                watched |= {a, b}
    inputs = np.array(pairs[: most_pairs(x.shape[1])], np.int64).reshape(-1, 2)
    return inputs, gains[inputs[:, 0], inputs[:, 1]].astype(np.int64)
