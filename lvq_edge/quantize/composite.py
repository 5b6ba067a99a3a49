"""Quantising a float distance as a weighted sum of integer terms.

The scaling of the inputs is chosen first, for all terms. Each term then gets its normalisation, its
map, its dissimilarity and its link, and last the terms get their weights.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import FAR, SUM_LIMIT, saturate
from lvq_edge.fixed.forms import dissimilarities
from lvq_edge.fixed.forms.composite import (
    LINK_FRACTION,
    MAX_GAIN_BITS,
    NEIGHBOUR_BITS,
    SEGMENTS,
    UNIT_BITS,
    Composite,
    Link,
    Term,
)
from lvq_edge.fixed.forms.linear import MAX_BITS, NARROW_BITS, LinearMap
from lvq_edge.fixed.scaling import MAX_EXPONENT, MAX_OFFSET, Scaling
from lvq_edge.quantize.linear import BULK, RARE, clipping_ranges, round_map, scaling_for
from lvq_edge.saved.columns import TRAINING_REACH, Columns
from lvq_edge.training import forms
from lvq_edge.training.forms.composed import as_normalised
from lvq_edge.training.forms.plain import Projected

WIDEST_POWERS = 10  # bits; the table has an entry for every gap
LEAST_LOG = -6  # the least log2 of a divergence's prototype, in steps of z

QUIET_ROW_STEPS = 256  # that a typical value of a weak signal gets, if the headroom allows
GLITCH = 8  # a value that is this many times the size of nearly all others may saturate
LEAST_VARIATION = 1e-3  # of normalised rows; less would be only a few steps of x

LEAST_COLUMNS = 17  # a smaller bidiagonal matrix takes less flash than the code that replaces it

LIMIT_BEFORE_LINK = FAR >> 4
WEIGHT_STEPS = 256  # each term's weight is at least this, so that rounding it changes little


class TermContext(NamedTuple):
    """What one term is quantised for."""

    sample: np.ndarray  # training rows, as the term's map gets them
    scaling: Scaling
    bits: int
    limit: int  # every distance must stay below it

    def bits_for_squares(self, count: float) -> int:
        """The most bits of z at which the sum of `count` squared gaps stays below `limit`."""
        return max(min(self.bits, int(np.log2((self.limit - 1) / count) / 2)), NARROW_BITS)


class ScaledDissimilarity(NamedTuple):
    dissimilarity: dissimilarities.AnyDissimilarity
    unit: float  # the integer distance for a float distance of 1


def map_onto(
    form: Projected, origin: np.ndarray, steps: float, context: TermContext, bits: int
) -> LinearMap:
    """The map is made exact at the median row, so rounding its weights harms few rows."""
    usual = np.median(context.sample, axis=0).astype(np.float64)
    at_usual = (form.project(usual) - origin) * steps
    return round_map(form.omega * steps, usual, at_usual, context.scaling, bits)


def quantized_maps(
    form: Projected, context: TermContext, bits: int
) -> Iterator[tuple[LinearMap, np.ndarray, float]]:
    """The map, the prototypes and the steps in a length of 1, at ever finer step sizes."""
    for low, high in clipping_ranges(form.project(context.sample), form.points):
        middle, span = (low + high) / 2, (high - low).max()
        steps = ((1 << bits) - 2) / (span if span > 1e-9 * np.abs(middle).max() else 1)
        linear = map_onto(form, middle, steps, context, bits)
        prototypes = saturate(np.rint((form.points - middle) * steps), bits).astype(np.int64)
        yield linear, prototypes, steps


def squares(form: Projected, context: TermContext) -> Iterator[ScaledDissimilarity]:
    bits = context.bits_for_squares(len(form.omega))
    for linear, prototypes, steps in quantized_maps(form, context, bits):
        yield ScaledDissimilarity(dissimilarities.Squares(linear, prototypes), steps**2)


def under_one_map(form: forms.Local) -> forms.Mapped:
    """Diagonal local maps, with each column at the largest gain that any gives it."""
    peaks, own = np.abs(form.omegas).max(axis=0), form.omegas[form.map_indices]
    places = np.divide(form.points, own, out=0.0 * own, where=own != 0)
    return forms.Mapped(form.centre, peaks, places * peaks)


def weighted(form: forms.Local, context: TermContext) -> Iterator[ScaledDissimilarity]:
    shared = under_one_map(form)
    relevances = (form.omegas / np.where(shared.omega > 0, shared.omega, 1)) ** 2
    total = max(relevances.sum(axis=1).max(), 1)
    bits = context.bits_for_squares(63 * total + form.inputs)
    top = min(255, (context.limit / 4**bits - form.inputs / 2) / total)
    rounded = np.rint(relevances * top).astype(np.int64)
    for linear, prototypes, steps in quantized_maps(shared, context, bits):
        dissimilarity = dissimilarities.Weighted(linear, prototypes, rounded, form.map_indices)
        yield ScaledDissimilarity(dissimilarity, top * steps**2)


def elementwise(form: forms.Elementwise, context: TermContext) -> Iterator[ScaledDissimilarity]:
    if form.power == 2:
        yield from squares(form, context)
    elif form.power == 1:
        for linear, prototypes, steps in quantized_maps(form, context, context.bits):
            yield ScaledDissimilarity(dissimilarities.Absolute(linear, prototypes), steps)
    else:
        yield from powers(form, context)


def powers(form: forms.Elementwise, context: TermContext) -> Iterator[ScaledDissimilarity]:
    """High powers overflow 32 bits, so the table saturates at gaps that no winner has."""
    bits, ceiling = min(context.bits, WIDEST_POWERS), (context.limit - 1) // len(form.omega)
    if form.power < 2 and bits == NARROW_BITS:
        ceiling = min(ceiling, 65535)
    nearest = form.distances(context.sample[:1024]).min(axis=1)
    lost = np.quantile(nearest, [1 - RARE, 1 - BULK]) * [64, 4]
    for linear, prototypes, steps in quantized_maps(form, context, bits):
        exact = (np.arange(1 << bits) / steps) ** form.power
        for top in np.unique(np.clip(lost, exact[8], exact[-1]))[::-1]:
            table = np.rint(np.minimum(exact / top, 1) * ceiling).astype(np.int64)
            yield ScaledDissimilarity(
                dissimilarities.Powers(linear, prototypes, table), ceiling / top
            )


def tangents(form: forms.Tangent, context: TermContext) -> Iterator[ScaledDissimilarity]:
    """The distance is a small difference of large squares, so tangents always have 16 bits."""
    rank = len(form.omega)
    bits = context.bits_for_squares(rank * 64)
    fraction = int(np.clip(np.log2((context.limit - 1) / rank) // 2 - bits, 0, 8))
    by_entry = 32767 / max(np.abs(form.bases).max(), 1e-3)
    by_sum = SUM_LIMIT / (2 << bits) / max(np.abs(form.bases).sum(axis=2).max(), 1)
    length_bits = int(np.log2(min(by_entry, by_sum)))
    bases = np.rint(form.bases * 2**length_bits).astype(np.int64)
    for linear, prototypes, steps in quantized_maps(form, context, bits):
        dissimilarity = dissimilarities.Tangents(
            linear, prototypes, bases, length_bits - fraction, fraction
        )
        yield ScaledDissimilarity(dissimilarity, 4**fraction * steps**2)


def divergence(form: forms.Divergence, context: TermContext) -> Iterator[ScaledDissimilarity]:
    """z starts at 0 and has as many bits as the sums allow, whatever `context.bits` says."""
    shared = int(np.log2(context.limit / len(form.omega) / 24))  # bits for z and its logarithm
    bits = int(np.clip(0.6 * shared + 1.5, NARROW_BITS + 1, MAX_BITS))
    fraction = int(np.clip(shared - bits + 1, 0, 11))
    z = form.project(context.sample)
    most, bulk = np.quantile(z, [1, 1 - BULK], axis=0).max(axis=1) * 1.5
    for reach in (max(most, form.points.max()), max(bulk, float(np.median(form.points)))):
        steps, points = (1 << (bits - 1)) / reach, np.minimum(form.points, reach)
        linear = map_onto(form, np.zeros(len(form.omega)), steps, context, bits)
        logs = np.maximum(np.log2(np.e * points * steps), LEAST_LOG)
        logs = np.rint(logs * 2**fraction)
        # From the rounded logarithms, so that rounding only moves a prototype.
        masses = np.exp2(logs / 2**fraction + fraction).sum(axis=1) / np.e / np.log(2)
        tables = logs.astype(np.int64), np.ceil(masses).astype(np.int64)
        dissimilarity = dissimilarities.Divergence(linear, *tables, fraction)
        yield ScaledDissimilarity(dissimilarity, steps * 2**fraction / np.log(2))


TERM_QUANTIZERS: dict[type, Callable[..., Iterator[ScaledDissimilarity]]] = {
    forms.Mapped: squares,
    forms.Local: weighted,
    forms.Elementwise: elementwise,
    forms.Tangent: tangents,
    forms.Divergence: divergence,
}


class RowScale(NamedTuple):
    """The one scale of a row that is to be normalised.

    Its values lie within `reach` of `middle`, even when they are magnified by 2**gain_bits.
    """

    middle: float
    reach: float
    quiet: float  # how much the values of a weak signal vary
    gain_bits: np.ndarray

    @property
    def scaling(self) -> Scaling:
        """With up to four times the usual headroom: these distances are for gains that drift."""
        finest = np.floor(np.log2(TRAINING_REACH / self.reach))
        enough = np.ceil(np.log2(QUIET_ROW_STEPS / max(self.quiet, 1e-30)))
        exponent = np.clip(enough, finest - 2, finest)
        exponent = min(exponent, np.floor(np.log2(MAX_OFFSET / max(abs(self.middle), 1e-30))))
        exponent = int(np.clip(exponent, -MAX_EXPONENT, MAX_EXPONENT - MAX_GAIN_BITS))
        offset = int(np.clip(np.rint(self.middle * 2.0**exponent), -MAX_OFFSET, MAX_OFFSET))
        return Scaling(exponent + self.gain_bits, np.full(len(self.gain_bits), offset))

    @property
    def unit_scaling(self) -> Scaling:
        """The scaling of the normalised row."""
        return Scaling(UNIT_BITS + self.gain_bits, 0 * self.gain_bits)

    def alignment(self, form: forms.Normalised, columns: Columns, scaling: Scaling) -> LinearMap:
        """The map to this scale from another, for columns that are corrected or in two terms."""
        gains = (1 << (MAX_BITS - 2)) / self.reach * np.exp2(self.gain_bits)
        at_centre = (form.aligned(columns.centre) - self.middle) * gains
        gains = gains * form.gains_and_offsets[0]
        return round_map(gains, columns.centre, at_centre, scaling, MAX_BITS)


def row_scale(form: forms.Normalised, sample: np.ndarray) -> RowScale:
    unit, sample = form.normalised(sample), form.aligned(sample.astype(np.float64))
    if form.normalise == "mean and length":
        middle = float(np.median(sample))
        reach = max(float(largest(np.abs(sample - middle).max(axis=1))), 1e-6 * abs(middle), 1e-30)
        quiet = float(np.quantile(sample.std(axis=1), 0.05))
        return RowScale(middle, reach, quiet, np.zeros(form.inputs, np.int64))
    # A column that is small in every row may still be the one that tells the classes apart.
    lengths = np.linalg.norm(sample, axis=1)
    peaks = largest(np.abs(unit))
    gain_bits = np.clip(-np.log2(np.where(peaks > 0, peaks, 1)), 0, MAX_GAIN_BITS).astype(np.int64)
    variation = (unit * np.exp2(gain_bits)).clip(-2, 2).std(axis=0).max()
    require(
        variation > LEAST_VARIATION or form.inputs == 1,
        "the rows differ too little in direction for cauchy-schwarz in 16 bits;"
        " subtract their common offset, or use pearson",
    )
    quiet = float(np.quantile(lengths, 0.05) * variation)
    return RowScale(0, max(float(largest(lengths)), 1e-30), quiet, gain_bits)


def largest(sizes: np.ndarray) -> np.ndarray:
    """The largest over the rows, except for a glitch that lies far past all others."""
    usual, most = np.quantile(sizes, [1 - BULK, 1], axis=0)
    return np.where(usual > 0, np.minimum(most, GLITCH * usual), most)


def is_bidiagonal(omega: np.ndarray) -> bool:
    if omega.ndim != 2 or not LEAST_COLUMNS <= len(omega) == omega.shape[1]:
        return False
    return not (np.tril(omega, -1).any() or np.triu(omega, 2).any())


def factor_bidiagonal(
    form: forms.FloatForm, context: TermContext
) -> tuple[forms.Mapped, TermContext, np.ndarray] | None:
    """Factor a bidiagonal map, as of sobolev, into `mixed` and a diagonal one, if possible.

    Returns the diagonal form, its context, and the shares for `mixed`.
    """
    if not (isinstance(form, forms.Mapped) and is_bidiagonal(form.omega)):
        return None
    scaling = context.scaling
    per_step = form.omega * np.exp2(-scaling.exponents)
    own, following = np.diag(per_step), np.diag(per_step, 1)
    shares = np.rint(following / np.where(own[:-1] != 0, own[:-1], 1e-200) * 2**NEIGHBOUR_BITS)
    if np.abs(shares).max() > 32767:
        return None

    def mixed(raw: np.ndarray) -> np.ndarray:
        x = raw * np.exp2(scaling.exponents) - scaling.offsets
        x[..., :-1] += x[..., 1:] * shares / 2**NEIGHBOUR_BITS
        return x

    zeros = np.zeros(len(own), np.int64)
    in_steps = context._replace(sample=mixed(context.sample), scaling=Scaling(zeros, zeros))
    return forms.Mapped(mixed(form.centre), own, form.points), in_steps, shares.astype(np.int64)


class FloatTerm(NamedTuple):
    """A float term. `form` holds its normalising and its link, `plain` what lies between."""

    form: forms.Normalised
    plain: forms.FloatForm
    columns: np.ndarray
    weight: float
    shares_columns: bool = False

    @property
    def needs_alignment(self) -> bool:
        return self.shares_columns or self.form.correction is not None


def quantize_composite(
    form: forms.FloatForm, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Composite]]:
    parts = float_terms(form)
    scaling = common_scaling(parts, sample, columns, bits)
    choices = [list(quantize_term(part, sample, columns, scaling, bits)) for part in parts]
    for number in range(max(map(len, choices))):
        terms, units = zip(*(own[min(number, len(own) - 1)] for own in choices), strict=True)
        step_sizes = np.array([part.weight for part in parts]) / units
        yield scaling, Composite(form.inputs, with_weights(terms, step_sizes))


def float_terms(form: forms.FloatForm) -> list[FloatTerm]:
    if isinstance(form, forms.Combined):
        terms = [term for term in form.terms if term.weight > 0] or form.terms
        wrapped = [as_normalised(term.form) for term in terms]
        is_shared = np.bincount(np.concatenate([term.columns for term in terms])) > 1
        return [
            FloatTerm(own, own.inner, term.columns, term.weight, is_shared[term.columns].any())
            for term, own in zip(terms, wrapped, strict=True)
        ]
    whole = np.arange(form.inputs)
    if isinstance(form, forms.Local):
        return [FloatTerm(as_normalised(under_one_map(form)), form, whole, 1)]
    assert not isinstance(form, forms.Relational)
    return [FloatTerm(as_normalised(form), as_normalised(form).inner, whole, 1)]


def common_scaling(
    parts: list[FloatTerm], sample: np.ndarray, columns: Columns, bits: int
) -> Scaling:
    """Each column at the scale that suits its maps, or at the one of its normalised row."""
    coarsest, finest = columns.exponent_range()
    exponents, is_mapped = coarsest.copy(), np.zeros(len(finest), bool)
    for part in parts:
        if part.form.normalise == "none":
            own = part.columns
            wanted = scaling_for(part.form.inner.omega, columns.take(own), bits).exponents
            exponents[own], is_mapped[own] = np.maximum(exponents[own], wanted), True
    exponents = np.where(is_mapped, exponents, finest)
    offsets = columns.scaling(exponents).offsets
    for part in parts:
        if part.form.normalise != "none" and not part.needs_alignment:
            own = part.columns
            row = row_scale(part.form, sample[:, own]).scaling
            exponents[own], offsets[own] = row.exponents, row.offsets
    return Scaling(exponents, offsets)


def quantize_term(
    part: FloatTerm, sample: np.ndarray, columns: Columns, scaling: Scaling, bits: int
) -> Iterator[tuple[Term, float]]:
    """The term at ever finer step sizes, each with its integer distance for a float one of 1."""
    form, own = part.form, part.columns
    seen = None if np.array_equal(own, np.arange(sample.shape[1])) else own
    scaling, align, gain_bits = Scaling(scaling.exponents[own], scaling.offsets[own]), None, None
    if form.normalise != "none":
        row = row_scale(form, sample[:, own])
        align = row.alignment(form, columns.take(own), scaling) if part.needs_alignment else None
        scaling, gain_bits = row.unit_scaling, row.gain_bits if form.normalise == "length" else None
    limit = FAR if form.link == "none" else LIMIT_BEFORE_LINK
    plain, context = part.plain, TermContext(form.normalised(sample[:, own]), scaling, bits, limit)
    plain, context, shares = factor_bidiagonal(plain, context) or (plain, context, None)
    for scaled in TERM_QUANTIZERS[type(plain)](plain, context):
        link, unit = (None, scaled.unit) if form.link == "none" else link_for(form, scaled)
        yield Term(scaled.dissimilarity, seen, align, form.normalise, gain_bits, shares, link), unit


def link_for(form: forms.Normalised, scaled: ScaledDissimilarity) -> tuple[Link, float]:
    end = min(form.link_end * scaled.unit, scaled.dissimilarity.largest_distance)
    shift = int(np.ceil(np.log2(max(end / SEGMENTS, 2))))
    s = np.arange(SEGMENTS + 1) << shift
    wanted = form.linked(np.minimum(s / scaled.unit, form.link_end))
    unit = (65535 << LINK_FRACTION) / wanted[-1]
    knots = np.maximum.accumulate(np.rint((wanted * unit - s) / (1 << LINK_FRACTION)))
    return Link(knots.astype(np.int64), shift), unit


def with_weights(terms: tuple[Term, ...], step_sizes: np.ndarray) -> list[Term]:
    """`step_sizes` are what one integer step of each term adds to the float distance."""
    if len(terms) == 1:
        return list(terms)
    largest = step_sizes @ [term.largest_linked for term in terms]
    ratios = np.maximum(step_sizes * (0.99 * FAR / max(largest, 1e-300)), 1e-30)
    shifts = np.clip(np.ceil(np.log2(WEIGHT_STEPS / ratios)), 0, 30).astype(int)
    return [
        replace(term, weight=min(round(ratio * 2.0**shift), FAR - 1), shift=int(shift))
        for term, ratio, shift in zip(terms, ratios, shifts, strict=True)
    ]
