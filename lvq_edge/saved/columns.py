"""What the training rows say about each column, and the scales that this allows."""

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace

from lvq_edge.data.rows import SAMPLE, standard_frame
from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import SUM_LIMIT
from lvq_edge.fixed.scaling import MAX_EXPONENT, MAX_OFFSET, Scaling

TRAINING_REACH = 8191  # the largest |x| of a training row, which leaves a factor of four spare
STEPS_PER_SPREAD = 32  # the resolution that counts as keeping a column's detail
LEAST_SPREAD = 1e-60  # far under the least float32


class Columns(Struct, frozen=True, forbid_unknown_fields=True):
    """Statistics in the sensor's own units. `centre` and `spread` ignore the far tails."""

    centre: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray
    step: np.ndarray  # 1 for a column of whole numbers, otherwise 0

    def __post_init__(self) -> None:
        shapes = {getattr(self, name).shape for name in self.__struct_fields__}
        require(shapes == {(self.centre.size,)}, "the feature statistics are uneven")
        require((self.spread > LEAST_SPREAD).all(), "a feature's spread is out of range")

    def take(self, chosen: np.ndarray) -> "Columns":
        return Columns(*(statistic[chosen] for statistic in astuple(self)))

    def shifted(self, origins: np.ndarray) -> "Columns":
        """The statistics of raw - origins."""
        centre, low, high = self.centre - origins, self.low - origins, self.high - origins
        return replace(self, centre=centre, low=low, high=high)

    def covering(self, reach: np.ndarray) -> "Columns":
        """With spreads just wide enough for x to hold values that lie `reach` from the centre."""
        least_spread = reach * 2 * STEPS_PER_SPREAD / (4 * TRAINING_REACH)
        return replace(self, spread=np.maximum(self.spread, least_spread))

    @property
    def outgrow_float32(self) -> np.ndarray:
        """Whether each column varies by so little of its size that float32 loses its detail."""
        spacing = np.spacing(np.abs(self.centre).clip(max=1e38).astype(np.float32))
        detail = np.maximum(self.spread / STEPS_PER_SPREAD, self.step)
        return (spacing > detail) & (self.high > self.low)

    def origins(self) -> np.ndarray | None:
        """What to subtract from int32 values, if a column needs that type and fits it."""
        fits = (self.step > 0) & (np.maximum(self.high, -self.low) <= SUM_LIMIT)
        needs = self.outgrow_float32 & fits
        return np.where(needs, np.rint(self.centre), 0).astype(np.int64) if needs.any() else None

    def exponent_range(self) -> tuple[np.ndarray, np.ndarray]:
        """The coarsest scale that keeps a column's detail, and the finest that keeps headroom.

        Where a glitch lies thousands of spreads out, the detail is kept and the glitch saturates.
        """
        reach = np.maximum(np.maximum(self.high - self.centre, self.centre - self.low), self.spread)
        detailed = np.ceil(np.log2(STEPS_PER_SPREAD / self.spread))
        coarsest = np.where(self.step > 0, np.minimum(detailed, 0), detailed)
        finest = np.maximum(np.floor(np.log2(TRAINING_REACH / reach)), coarsest)
        ceiling = np.floor(np.log2(MAX_OFFSET / np.maximum(np.abs(self.centre), 1e-30)))
        both = np.clip(np.minimum([coarsest, finest], ceiling), -MAX_EXPONENT, MAX_EXPONENT)
        return both[0].astype(np.int64), both[1].astype(np.int64)

    def scaling(self, exponents: np.ndarray) -> Scaling:
        offsets = np.clip(np.rint(self.centre * np.exp2(exponents)), -MAX_OFFSET, MAX_OFFSET)
        return Scaling(exponents, offsets.astype(np.int64))


def describe(values: np.ndarray) -> Columns:
    """`values` are in the order of `distinct_rows`."""
    frame, sample = standard_frame(values), values[:SAMPLE]
    low, high = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
    whole = (
        (sample == np.rint(sample)).all(axis=0) & (low == np.rint(low)) & (high == np.rint(high))
    )
    return Columns(frame.centre, frame.spread, low, high, whole.astype(np.float64))
