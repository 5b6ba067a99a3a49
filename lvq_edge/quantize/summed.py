"""A float distance as a sum of integer terms."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.fixed.arithmetic import FAR
from lvq_edge.fixed.forms.shaping import LINK_FRACTION, SEGMENTS, Link
from lvq_edge.fixed.forms.summed import Summed, Term
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.quantize.dissimilarities import PLACERS, Placed, Setting, under_one_map
from lvq_edge.quantize.linear import scaling_for
from lvq_edge.quantize.shaping import row_scale, unmixed
from lvq_edge.saved.columns import Columns
from lvq_edge.training import forms
from lvq_edge.training.forms.composed import shaped

ROOM_UNDER_A_LINK = FAR >> 4
WEIGHT_STEPS = 256  # at least, for each term


class Part(NamedTuple):
    """A float term. `form` holds its normalising and its link, `plain` what lies between."""

    form: forms.Shaped
    plain: forms.FloatForm
    columns: np.ndarray
    weight: float
    shares_columns: bool = False

    @property
    def needs_alignment(self) -> bool:
        return self.shares_columns or self.form.correction is not None


def summed_grids(
    form: forms.FloatForm, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Summed]]:
    parts = parts_of(form)
    scaling = common_scaling(parts, sample, columns, bits)
    choices = [list(terms_for(part, sample, columns, scaling, bits)) for part in parts]
    for turn in range(max(map(len, choices))):
        terms, units = zip(*(own[min(turn, len(own) - 1)] for own in choices), strict=True)
        worths = np.array([part.weight for part in parts]) / units
        yield scaling, Summed(form.inputs, weighed(terms, worths))


def parts_of(form: forms.FloatForm) -> list[Part]:
    if isinstance(form, forms.Combined):
        terms = [term for term in form.terms if term.weight > 0] or form.terms
        is_shared = np.bincount(np.concatenate([term.columns for term in terms])) > 1
        return [
            Part(
                shaped(t.form),
                shaped(t.form).inner,
                t.columns,
                t.weight,
                is_shared[t.columns].any(),
            )
            for t in terms
        ]
    whole = np.arange(form.inputs)
    if isinstance(form, forms.Local):
        return [Part(shaped(under_one_map(form)), form, whole, 1)]
    assert not isinstance(form, forms.Relational)
    return [Part(shaped(form), shaped(form).inner, whole, 1)]


def common_scaling(parts: list[Part], sample: np.ndarray, columns: Columns, bits: int) -> Scaling:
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


def terms_for(
    part: Part, sample: np.ndarray, columns: Columns, scaling: Scaling, bits: int
) -> Iterator[tuple[Term, float]]:
    """The part on finer and finer grids, each with its integer distance for a float one of 1."""
    form, own = part.form, part.columns
    seen = None if np.array_equal(own, np.arange(sample.shape[1])) else own
    scaling, align, zooms = Scaling(scaling.exponents[own], scaling.offsets[own]), None, None
    if form.normalise != "none":
        row = row_scale(form, sample[:, own])
        align = row.alignment(form, columns.take(own), scaling) if part.needs_alignment else None
        scaling, zooms = row.unit_scaling, row.zooms if form.normalise == "length" else None
    room = FAR if form.link == "none" else ROOM_UNDER_A_LINK
    plain, setting = part.plain, Setting(form.normalised(sample[:, own]), scaling, bits, room)
    plain, setting, shares = unmixed(plain, setting) or (plain, setting, None)
    for placed in PLACERS[type(plain)](plain, setting):
        link, unit = (None, placed.unit) if form.link == "none" else link_for(form, placed)
        yield Term(placed.dissimilarity, seen, align, form.normalise, zooms, shares, link), unit


def link_for(form: forms.Shaped, placed: Placed) -> tuple[Link, float]:
    end = min(form.link_end * placed.unit, placed.dissimilarity.largest_distance)
    shift = int(np.ceil(np.log2(max(end / SEGMENTS, 2))))
    s = np.arange(SEGMENTS + 1) << shift
    wanted = form.linked(np.minimum(s / placed.unit, form.link_end))
    unit = (65535 << LINK_FRACTION) / wanted[-1]
    knots = np.maximum.accumulate(np.rint((wanted * unit - s) / (1 << LINK_FRACTION)))
    return Link(knots.astype(np.int64), shift), unit


def weighed(terms: tuple[Term, ...], worths: np.ndarray) -> list[Term]:
    """`worths` are what one step of each term adds to the float distance."""
    if len(terms) == 1:
        return list(terms)
    largest = worths @ [term.largest_linked for term in terms]
    ratios = np.maximum(worths * (0.99 * FAR / max(largest, 1e-300)), 1e-30)
    shifts = np.clip(np.ceil(np.log2(WEIGHT_STEPS / ratios)), 0, 30).astype(int)
    return [
        replace(term, weight=min(round(ratio * 2.0**shift), FAR - 1), shift=int(shift))
        for term, ratio, shift in zip(terms, ratios, shifts, strict=True)
    ]
