"""Quantisation-aware fine-tuning: a short last training of the prototypes behind the integer map.

It wins back what saturation, coarse weights or a shortlist would cost.
"""

import numpy as np
from msgspec.structs import replace
from scipy.ndimage import minimum_filter1d

from lvq_edge.data.rows import SAMPLE, Rows, fair_sample
from lvq_edge.fixed.arithmetic import saturate
from lvq_edge.fixed.forms.euclidean import BUCKETS, Euclidean, Shortlist
from lvq_edge.fixed.model import FixedModel
from lvq_edge.training.distances.euclidean import Shortlisted
from lvq_edge.training.objectives import weigh
from lvq_edge.training.parts import HUGE
from lvq_edge.training.recipe import Recipe
from lvq_edge.training.trainer import default_steps, jitter_for, run_loop

LIMIT = 4.0  # where z saturates, in the units of training
SHARE_OF_STEPS = 0.4
RATE = 0.03
HIT_WEIGHT = 100  # a right answer counts this many times as much as keeping the same winner


def can_fine_tune(recipe: Recipe) -> bool:
    """Whether the cost alone, on plain squared distances, is all that the model learns from."""
    is_plain = recipe.distance == "euclidean" and not (recipe.is_penalised or recipe.rejects)
    return is_plain and recipe.has_free_prototypes


def fine_tuned(
    model: FixedModel, rows: Rows, spread: np.ndarray, recipe: Recipe, length: int
) -> tuple[FixedModel, np.ndarray]:
    """The model, with a shortlist of `length` unless that is 0; and its prototypes' old indices."""
    form, rows = model.form, weigh(recipe, rows)
    assert isinstance(form, Euclidean)
    order = np.arange(form.size)
    if 0 < length < form.size:
        sample = fair_sample(rows, 4 * SAMPLE)
        sample = sample._replace(x=model.scaling.apply(sample.x))
        order, shortlist = choose_shortlist(form, model.labels, sample, length)
        form = replace(form, prototypes=form.prototypes[order], shortlist=shortlist)
    labels, rng = model.labels[order], np.random.default_rng(recipe.seed)

    step = LIMIT / (1 << (form.map.bits - 1))
    z = ((form.map.apply(model.scaling.apply(rows.x)) + 0.5) * step).astype(np.float32)
    prototypes = ((form.prototypes + 0.5) * step).astype(np.float32)
    gains = form.map.weights * np.exp2(model.scaling.exponents - form.map.shift) * spread * step
    jitter = jitter_for(recipe, len(spread), rng)
    jitter = (jitter * gains if form.map.is_diagonal else jitter @ gains.T).astype(np.float32)
    run_loop(
        Shortlisted(LIMIT, np.where(form.listed(), 0, HUGE).astype(np.float32)),
        replace(recipe, rate=RATE),
        (prototypes, np.zeros((1, 1), np.float32), labels.astype(np.int32)),
        rows._replace(x=z),
        jitter,
        rng,
        SHARE_OF_STEPS * (recipe.steps or default_steps(len(z))),
        (1, 1),
    )
    rounded = saturate(np.floor(prototypes / step), form.map.bits).astype(np.int64)
    return replace(model, form=replace(form, prototypes=rounded), labels=labels), order


def choose_shortlist(
    form: Euclidean, labels: np.ndarray, rows: Rows, length: int
) -> tuple[np.ndarray, Shortlist]:
    """Order the prototypes by where along z[0] they win; give each bucket its best block."""
    z0, distances = form.map.apply(rows.x)[:, 0], form.distances(rows.x)
    winners, buckets = distances.argmin(axis=1), form.buckets(z0)
    own = form.prototypes[:, 0]  # counts as one more row, for a prototype that wins none
    wins = np.bincount(winners, minlength=form.size)
    positions = (np.bincount(winners, z0, form.size) + own) / (wins + 1)
    order = np.argsort(positions, kind="stable")

    demand = np.zeros((BUCKETS, form.size))
    np.add.at(demand, (buckets, winners), 1)
    # Among blocks that hold every winner, prefer the one around the bucket.
    centres = (np.arange(BUCKETS) - BUCKETS / 2 + 0.5) * (1 << form.bucket_shift)
    demand -= 1e-3 * np.abs(positions - centres[:, None]) / (1 << form.map.bits)
    running = np.pad(demand[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
    scores = running[:, length:] - running[:, :-length]
    # The block with the most winners could lack a class, which fine-tuning cannot bring back.
    hits = block_hits(distances[:, order], labels[order] == rows.y[:, None], length)
    members = np.equal.outer(np.arange(BUCKETS), buckets) * rows.weights.astype(np.float32)
    scores += HIT_WEIGHT * (members @ hits)
    return order, Shortlist(scores.argmax(axis=1).astype(np.int64), length)


def block_hits(distances: np.ndarray, is_own: np.ndarray, length: int) -> np.ndarray:
    """Rows x starts: whether the nearest prototype in that block is of the row's class."""
    keys = 2 * distances.astype(np.uint32) + is_own
    nearest = minimum_filter1d(keys, length, origin=-(length // 2))
    return nearest[:, : keys.shape[1] - length + 1] % 2 == 1
