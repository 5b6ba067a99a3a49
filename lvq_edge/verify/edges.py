"""Rows that real data seldom holds and that fixed-point code gets wrong."""

import numpy as np

from lvq_edge.fixed.arithmetic import saturate
from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.verify.rule_edges import rule_edges
from lvq_edge.verify.stage import INT32, Vectors, evenly, nearest_int32
from lvq_edge.verify.streaming import edge_stretches

INT16, FLOAT32 = np.iinfo(np.int16), np.finfo(np.float32)
SPECIAL_FLOATS = np.array(
    [0.0, 0.5, FLOAT32.smallest_subnormal, FLOAT32.tiny, FLOAT32.max, 2.0**31]
)
NOT_FINITE = [np.nan, -np.nan, np.inf, -np.inf]
BORDERS, TIES_KEPT = 64, 16
CELLS_AT_A_BORDER = 1 << 14  # of inputs and distances; about one try in a thousand is a tie


def edge_rows(model: FixedModel) -> Vectors:
    """The same for the same model. The types of input are made apart."""
    rng = np.random.default_rng(0)
    width = len(model.scaling.offsets)
    spread = every_magnitude(rng, width)
    borders = ties(model, spread, rng), rule_edges(model, rng)
    x = np.vstack([extremes(rng, width), spread, *borders]).astype(np.int16)
    samples = np.zeros((len(x), 0), np.int16)
    sensed = x
    if model.windows:
        samples = edge_stretches(model.windows, len(x), rng)
        sensed = x.take(np.arange(len(model.frontend.channels)), axis=1, mode="wrap")
        spread = every_magnitude(rng, len(model.frontend.channels))
    raw, whole = unscaled(model.frontend.scaling, sensed, spread, rng)
    return Vectors(raw, whole, x, samples, np.zeros(len(x), int))


def unscaled(
    scaling: Scaling, x: np.ndarray, spread: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """As many float32 and int32 rows as `x` has."""
    width = x.shape[1]
    # Exact halves of a step, also where x begins to saturate.
    limits = np.repeat([[INT16.min - 1], [INT16.min], [INT16.max - 1], [INT16.max]], width, axis=1)
    halves = scaling.restore(np.vstack([spread[::8], limits]) + 0.5)
    specials = np.repeat(np.outer([1, -1], SPECIAL_FLOATS).reshape(-1, 1), width, axis=1)
    any_bits = rng.integers(INT32.min, INT32.max, (12, width), np.int32)
    with np.errstate(over="ignore"):
        steps, near = (values.astype(np.float32) for values in (scaling.restore(x), halves))
        beside = [np.nextafter(near, np.float32(side)) for side in (-np.inf, np.inf)]
    raw = np.vstack(
        [spoiled(steps[-1]), near, *beside, specials, any_bits.view(np.float32), steps[::-1]],
        dtype=np.float32,
    )
    wholes = [halves - 1, halves, halves + 1, specials, 2 * specials, any_bits, steps]
    whole = nearest_int32(np.vstack(wholes))
    return raw[: len(x)], whole[: len(x)]


def spoiled(row: np.ndarray) -> np.ndarray:
    """Copies of `row` with one value that is not finite, in the first, middle or last place."""
    places = evenly(len(row), 3)[:, None] == np.arange(len(row))
    return np.vstack([np.where(places, value, row) for value in NOT_FINITE])


def extremes(rng: np.random.Generator, width: int) -> np.ndarray:
    level = np.repeat([[INT16.min], [INT16.max], [0], [-1], [1]], width, axis=1)
    corners = rng.choice([INT16.min, INT16.max], (8, width))
    alone = evenly(width, 4)[:, None] == np.arange(width)
    return np.vstack([level, corners, alone * INT16.min, alone * INT16.max])


def every_magnitude(rng: np.random.Generator, width: int) -> np.ndarray:
    limits = np.repeat(1 << np.arange(4, 16), 6)[:, None]
    return rng.integers(-limits, limits, (len(limits), width))


def ties(model: FixedModel, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows on class borders, found by bisection: exact ties, or else the nearest to them."""
    inside, outside = rng.choice(x.astype(np.int64), (2, BORDERS))
    label = model.classify(inside.astype(np.int16)).label
    for _ in range(INT16.bits):
        middle = (inside + outside) >> 1
        same = (model.classify(middle.astype(np.int16)).label == label)[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    count = np.clip(CELLS_AT_A_BORDER // (model.form.size + x.shape[1]), 4, 512)
    reach = 1 << rng.integers(0, 6, (count, BORDERS, 1))
    jitter = rng.integers(-reach, reach + 1, (count, *inside.shape))
    tries = saturate(inside + jitter, INT16.bits).reshape(-1, x.shape[1])
    result = model.classify(tries.astype(np.int16))
    gaps = result.runner_up_distance - result.distance
    return tries[np.argsort(gaps, kind="stable")[:TIES_KEPT]]
