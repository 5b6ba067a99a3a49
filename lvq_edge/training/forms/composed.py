"""Forms that are made of other forms."""

from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lvq_edge.errors import require
from lvq_edge.fixed.forms.composite import Normalising
from lvq_edge.training.forms.plain import (
    Divergence,
    Elementwise,
    Form,
    Mapped,
    Tangent,
    adding_up_to,
    with_unit_trace,
)

Plain = Mapped | Elementwise | Divergence | Tangent

LEAST_COSINE = 1e-3  # below it, the Cauchy-Schwarz link is continued as a straight line


class Normalised(Form, frozen=True, tag="shaped"):
    """d = link(s), where s is the distance of `inner` from the normalised row.

    Normalising scales the row to length 1, after taking away its mean if asked; a row with no
    length stays 0. Any `correction` comes before that.

    The links rise, so they leave the winner alone:

        rbf             2 - 2 exp(-s / (2 width**2))
        cauchy-schwarz  -log(1 - s / 2), which is -log(cosine) between rows of length 1
    """

    inner: Plain
    normalise: Normalising = "none"
    link: Literal["none", "rbf", "cauchy-schwarz"] = "none"
    width: float = 1.0
    correction: np.ndarray | None = None  # a row of gains and a row of offsets

    def __post_init__(self) -> None:
        if self.correction is not None:
            fits = self.correction.shape == (2, self.inputs) and self.correction[0].all()
            require(fits and self.normalise != "none", "the correction of a row is uneven")
        require(1e-50 < self.width < 1e50, "the width of the kernel is out of range")

    @property
    def inputs(self) -> int:
        return self.inner.inputs

    @property
    def size(self) -> int:
        return self.inner.size

    @property
    def matrix(self) -> np.ndarray:
        return self.inner.matrix

    @property
    def link_end(self) -> float:
        """The s past which the link is close to a straight line."""
        return 12 * self.width**2 if self.link == "rbf" else 2 * (1 - LEAST_COSINE)

    @property
    def can_mix(self) -> bool:
        return self.normalise == "none"

    @property
    def gains_and_offsets(self) -> np.ndarray:
        return np.array([[1.0], [0.0]]) if self.correction is None else self.correction

    def aligned(self, raw: np.ndarray) -> np.ndarray:
        """The row after its correction, ready to be normalised."""
        return raw if self.correction is None else raw * self.correction[0] + self.correction[1]

    def normalised(self, raw: np.ndarray) -> np.ndarray:
        if self.normalise == "none":
            return raw
        raw = self.aligned(raw)
        mean, length = self._mean_and_length(raw)
        return (raw - mean) / np.where(length > 0, length, np.inf)

    def linked(self, s: np.ndarray) -> np.ndarray:
        if self.link == "rbf":
            return -2 * np.expm1(-s / (2 * self.width**2))
        if self.link == "cauchy-schwarz":
            within = np.minimum(s / 2, 1 - LEAST_COSINE)
            return -np.log1p(-within) + (s / 2 - within) / LEAST_COSINE
        return s

    def distances(self, raw: np.ndarray) -> np.ndarray:
        return self.linked(self.inner.distances(self.normalised(raw)))

    def nearest(self, raw: np.ndarray) -> np.ndarray:
        if self.normalise == "none":
            return self.inner.nearest(raw)
        blocks = np.array_split(raw, 1 + raw.size // (1 << 18))
        return np.concatenate([self.inner.nearest(self.normalised(block)) for block in blocks])

    def relevance_matrix(self, spread: np.ndarray) -> np.ndarray:
        return self.inner.relevance_matrix(spread)

    def places(self, anchors: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """A normalised prototype takes the mean and the length of its anchor."""
        places = self.inner.places(self.normalised(anchors), spread)
        if self.normalise == "none":
            return places
        mean, length = self._mean_and_length(self.aligned(anchors))
        gains, offsets = self.gains_and_offsets
        return (mean + places * np.where(length > 0, length, 1) - offsets) / gains

    def contributions(self, row: np.ndarray, k: int, place: np.ndarray) -> np.ndarray:
        parts = self.inner.contributions(self.normalised(row), k, self.normalised(place))
        return adding_up_to(self.linked(parts.sum(axis=-1)), parts)

    def corrected(self, gain: np.ndarray, offset: np.ndarray) -> "Normalised":
        if self.normalise == "none":
            return replace(self, inner=self.inner.corrected(gain, offset))
        gains = gain * self.gains_and_offsets[0]
        return replace(self, correction=np.array([gains, self.aligned(offset)]))

    def _mean_and_length(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raw = raw.astype(np.float64)
        first = raw[..., :1]  # taken from it, a constant row has a length of exactly 0
        mean = first + (raw - first).mean(axis=-1, keepdims=True)
        mean = mean if self.normalise == "mean and length" else 0 * mean
        return mean, np.linalg.norm(raw - mean, axis=-1, keepdims=True)


class Term(Struct, frozen=True, forbid_unknown_fields=True):
    """`weight` times the distance of `form`, which sees only `columns`."""

    form: Plain | Normalised
    columns: np.ndarray
    weight: float = 1.0


class Combined(Form, frozen=True, tag="combined"):
    """The sum of `terms`, over rows of `width` columns."""

    width: int
    terms: list[Term]

    def __post_init__(self) -> None:
        require(len({term.form.size for term in self.terms}) == 1, "the terms are uneven")
        for term in self.terms:
            columns = term.columns
            fits = columns.shape == (term.form.inputs,) and columns.dtype.kind == "i"
            fits = fits and columns.min() >= 0 and columns.max() < self.width
            require(fits and len(set(columns)) == len(columns), "a term's columns are uneven")
            require(0 <= term.weight < 1e50, "a term's weight is out of range")

    @property
    def inputs(self) -> int:
        return self.width

    @property
    def size(self) -> int:
        return self.terms[0].form.size

    def distances(self, raw: np.ndarray) -> np.ndarray:
        total = np.zeros((len(raw), self.size))
        for term in self.terms:
            total += term.weight * term.form.distances(raw[:, term.columns])
        return total

    def relevance_matrix(self, spread: np.ndarray) -> np.ndarray:
        total = np.zeros((self.width, self.width))
        for term in self.terms:
            own = term.form.relevance_matrix(spread[term.columns])
            total[np.ix_(term.columns, term.columns)] += term.weight * own
        return with_unit_trace(total)

    def places(self, anchors: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """Where terms share a column, the last that does not normalise decides its value."""
        places = anchors.copy()
        for term in sorted(
            self.terms, key=lambda term: as_normalised(term.form).normalise == "none"
        ):
            own = term.columns
            places[:, own] = term.form.places(places[:, own], spread[own])
        return places

    def contributions(self, row: np.ndarray, k: int, place: np.ndarray) -> np.ndarray:
        total = np.zeros(row.shape)
        for term in self.terms:
            own = term.columns
            total[..., own] += term.weight * term.form.contributions(row[..., own], k, place[own])
        return total

    @property
    def can_mix(self) -> bool:
        return False

    def corrected(self, gain: np.ndarray, offset: np.ndarray) -> "Combined":
        terms = [
            replace(term, form=term.form.corrected(gain[term.columns], offset[term.columns]))
            for term in self.terms
        ]
        return replace(self, terms=terms)


def as_normalised(form: Plain | Normalised) -> Normalised:
    return form if isinstance(form, Normalised) else Normalised(form)
