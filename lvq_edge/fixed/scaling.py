"""From the sensor's own units to int16, one column at a time."""

import numpy as np
from msgspec import Struct

from lvq_edge.fixed.arithmetic import SUM_LIMIT, check_signed, check_table, saturate

MAX_EXPONENT = 120  # so that a subnormal float is 0 whether or not the core flushes it
MAX_OFFSET = 1 << 28
MAX_HALF_STEPS = 1 << 30  # far enough past any offset to saturate the result
CELLS_AT_ONCE = 1 << 18  # so that the temporaries stay in the cache


class Scaling(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """x = saturate16(round((raw - origin) * 2**exponent) - offset), halves rounded away from zero.

    A power of two makes the product exact, so no fused multiply-add can change it, and a float
    and an int32 of one value give the same x. NaN gives 0.

    There are `origins` only where a column has more digits than float32 holds. The model then
    takes int32 alone.
    """

    exponents: np.ndarray
    offsets: np.ndarray
    origins: np.ndarray | None = None

    def __post_init__(self) -> None:
        check_table("exponents", self.exponents, (None,), -MAX_EXPONENT, MAX_EXPONENT)
        check_table("offsets", self.offsets, self.exponents.shape, -MAX_OFFSET, MAX_OFFSET)
        if self.origins is not None:
            check_signed("origins", self.origins, self.exponents.shape, 32)

    @property
    def takes_floats(self) -> bool:
        return self.origins is None

    def bounds(self) -> dict[str, int]:
        return {}  # it saturates, and has no sums

    def carried(self, raw: np.ndarray) -> np.ndarray:
        """`raw` rounded to the type that the C takes, float or int32. NaN and infinity stay."""
        if raw.dtype == np.int32:
            return raw
        if not self.takes_floats:
            return as_whole_numbers(raw)
        with np.errstate(over="ignore"):
            return raw.astype(np.float32, copy=False)

    def apply(self, raw: np.ndarray) -> np.ndarray:
        x, rows = np.empty_like(raw, np.int16), max(CELLS_AT_ONCE // len(self.offsets), 1)
        for start in range(0, len(raw), rows):
            x[start : start + rows] = self._apply_block(self.carried(raw[start : start + rows]))
        return x

    def _apply_block(self, raw: np.ndarray) -> np.ndarray:
        missing = np.isnan(raw)
        raw = raw if self.origins is None else raw - self.origins
        carrier = raw.dtype if raw.dtype == np.float32 else np.float64
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = raw * np.exp2(self.exponents + 1).astype(carrier)
            half_steps = np.clip(scaled, -MAX_HALF_STEPS, MAX_HALF_STEPS).astype(np.int32)
        steps = (half_steps + (half_steps > 0)) >> 1
        x = saturate(steps - self.offsets.astype(np.int32), 16).astype(np.int16)
        x[missing] = 0
        return x

    def restore(self, x: np.ndarray) -> np.ndarray:
        """The raw values that `x` stands for."""
        raw = (x + self.offsets) * np.exp2(-self.exponents)
        return raw if self.origins is None else raw + self.origins


def as_whole_numbers(raw: np.ndarray) -> np.ndarray:
    """The nearest int32 of each finite value, in float64."""
    whole = np.rint(raw, dtype=np.float64)
    return np.where(np.isinf(whole), whole, whole.clip(-SUM_LIMIT - 1, SUM_LIMIT))
