"""Quantising the steps before a dissimilarity: normalising a row, and mixing its neighbours."""

from typing import NamedTuple

import numpy as np

from lvq_edge.errors import require
from lvq_edge.fixed.forms.linear import MAX_BITS, LinearMap
from lvq_edge.fixed.forms.shaping import MAX_ZOOM, NEIGHBOUR_BITS, UNIT_BITS
from lvq_edge.fixed.scaling import MAX_EXPONENT, MAX_OFFSET, Scaling
from lvq_edge.quantize.dissimilarities import Setting
from lvq_edge.quantize.euclidean import BULK
from lvq_edge.quantize.linear import round_map
from lvq_edge.saved.columns import TRAINING_REACH, Columns
from lvq_edge.training.forms import FloatForm, Mapped, Shaped

QUIET_ROW_STEPS = 256  # in a usual value of a quiet row, if the headroom allows
GLITCH = 8  # times what nearly all rows stay under
LEAST_VARIATION = 1e-3  # a few steps of x


class RowScale(NamedTuple):
    """Values lie within `reach` of `middle`, even at 2**zooms times their size."""

    middle: float
    reach: float
    quiet: float
    zooms: np.ndarray

    @property
    def scaling(self) -> Scaling:
        """With up to four times the usual headroom: these distances are for gains that drift."""
        finest = np.floor(np.log2(TRAINING_REACH / self.reach))
        enough = np.ceil(np.log2(QUIET_ROW_STEPS / max(self.quiet, 1e-30)))
        exponent = np.clip(enough, finest - 2, finest)
        exponent = min(exponent, np.floor(np.log2(MAX_OFFSET / max(abs(self.middle), 1e-30))))
        exponent = int(np.clip(exponent, -MAX_EXPONENT, MAX_EXPONENT - MAX_ZOOM))
        offset = int(np.clip(np.rint(self.middle * 2.0**exponent), -MAX_OFFSET, MAX_OFFSET))
        return Scaling(exponent + self.zooms, np.full(len(self.zooms), offset))

    @property
    def unit_scaling(self) -> Scaling:
        """Of the normalised row."""
        return Scaling(UNIT_BITS + self.zooms, 0 * self.zooms)

    def alignment(self, form: Shaped, columns: Columns, scaling: Scaling) -> LinearMap:
        """The map to this scale from another, for columns that are corrected or in two terms."""
        gains = (1 << (MAX_BITS - 2)) / self.reach * np.exp2(self.zooms)
        at_centre = (form.aligned(columns.centre) - self.middle) * gains
        gains = gains * form.gains_and_offsets[0]
        return round_map(gains, columns.centre, at_centre, scaling, MAX_BITS)


def row_scale(form: Shaped, sample: np.ndarray) -> RowScale:
    unit, sample = form.normalised(sample), form.aligned(sample.astype(np.float64))
    if form.normalise == "mean and length":
        middle = float(np.median(sample))
        reach = max(float(largest(np.abs(sample - middle).max(axis=1))), 1e-6 * abs(middle), 1e-30)
        quiet = float(np.quantile(sample.std(axis=1), 0.05))
        return RowScale(middle, reach, quiet, np.zeros(form.inputs, np.int64))
    # A column that is small in every row may still be the one that tells the classes apart.
    lengths = np.linalg.norm(sample, axis=1)
    peaks = largest(np.abs(unit))
    zooms = np.clip(-np.log2(np.where(peaks > 0, peaks, 1)), 0, MAX_ZOOM).astype(np.int64)
    variation = (unit * np.exp2(zooms)).clip(-2, 2).std(axis=0).max()
    require(
        variation > LEAST_VARIATION or form.inputs == 1,
        "the rows differ too little in direction for cauchy-schwarz in 16 bits;"
        " subtract their common offset, or use pearson",
    )
    quiet = float(np.quantile(lengths, 0.05) * variation)
    return RowScale(0, max(float(largest(lengths)), 1e-30), quiet, zooms)


def largest(sizes: np.ndarray) -> np.ndarray:
    """Over the rows. Detail wins over a glitch that lies far past all others."""
    usual, most = np.quantile(sizes, [1 - BULK, 1], axis=0)
    return np.where(usual > 0, np.minimum(most, GLITCH * usual), most)


LEAST_COLUMNS = 17  # a smaller matrix takes less flash than the code that would spare it


def is_bidiagonal(omega: np.ndarray) -> bool:
    if omega.ndim != 2 or not LEAST_COLUMNS <= len(omega) == omega.shape[1]:
        return False
    return not (np.tril(omega, -1).any() or np.triu(omega, 2).any())


def unmixed(form: FloatForm, setting: Setting) -> tuple[Mapped, Setting, np.ndarray] | None:
    """A diagonal form, its setting, and the shares that `mixed` needs before it; if there are."""
    if not (isinstance(form, Mapped) and is_bidiagonal(form.omega)):
        return None
    scaling = setting.scaling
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
    in_steps = setting._replace(sample=mixed(setting.sample), scaling=Scaling(zeros, zeros))
    return Mapped(mixed(form.centre), own, form.points), in_steps, shares.astype(np.int64)
