"""When the integer model withholds its answer, or gives the runner-up's."""

import numpy as np
from msgspec import Struct

from lvq_edge.errors import require
from lvq_edge.fixed.arithmetic import FAR, MARGIN_ONE, SUM_LIMIT, check_signed, check_table

ABOVE_EVERY_MARGIN = MARGIN_ONE + 1
BYTE = 255
GAIN_SHIFT = 8


class Margins(Struct, frozen=True, forbid_unknown_fields=True):
    """A row is ambiguous if its margin is under steps[nearest prototype] << shift."""

    steps: np.ndarray
    shift: int

    def __post_init__(self) -> None:
        check_table("least margins", self.steps, (None,), 0, BYTE)
        require(0 <= self.shift <= 7, "the shift of the least margins is out of range")

    @property
    def least(self) -> np.ndarray:
        return self.steps << self.shift

    def flag(self, prototype: np.ndarray, margin: np.ndarray) -> np.ndarray:
        return margin < self.least[prototype]


class Pairs(Struct, frozen=True, forbid_unknown_fields=True):
    """Pairs of correlated inputs. If one of the two sticks, their residual leaves its range."""

    inputs: np.ndarray  # pairs x (a, b)
    gains: np.ndarray
    ranges: np.ndarray  # pairs x (lowest, highest)

    def __post_init__(self) -> None:
        check_signed("pair gains", self.gains, (None,), 16)
        check_signed("paired inputs", self.inputs, (len(self.gains), 2), 16)
        check_ranges(self.ranges, len(self.gains))


def residuals(x: np.ndarray, inputs: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """x[a] - (gain * x[b] >> GAIN_SHIFT). A product of two int16 cannot overflow."""
    return x[:, inputs[:, 0]] - ((x[:, inputs[:, 1]] * gains.astype(np.int32)) >> GAIN_SHIFT)


def check_ranges(ranges: np.ndarray, count: int | None) -> None:
    check_signed("range checks", ranges, (count, 2), 16)
    require((ranges[:, 0] <= ranges[:, 1]).all(), "a range check has an empty range")


def is_outside(values: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    low, high = ranges.T.astype(values.dtype)
    return ((values < low) | (values > high)).any(axis=1)


class RangeChecks(Struct, frozen=True, forbid_unknown_fields=True):
    """Bounds on the inputs themselves, which catch faults that the metric projects away."""

    ranges: np.ndarray  # inputs x (lowest, highest)
    pairs: Pairs | None = None

    def __post_init__(self) -> None:
        check_ranges(self.ranges, None)
        if self.pairs:
            check_table("paired inputs", self.pairs.inputs, (None, 2), 0, len(self.ranges) - 1)

    def crossed(self, x: np.ndarray) -> np.ndarray:
        crossed = is_outside(x, self.ranges)
        if pairs := self.pairs:
            crossed |= is_outside(residuals(x, pairs.inputs, pairs.gains), pairs.ranges)
        return crossed


class Outliers(Struct, frozen=True, rename={"range_checks": "fences"}, forbid_unknown_fields=True):
    """An outlier fails a range check, or has d1 above radii[nearest prototype]**2 << shift."""

    range_checks: RangeChecks
    radii: np.ndarray
    shift: int

    def __post_init__(self) -> None:
        check_table("radii", self.radii, (None,), 0, BYTE)
        fits = 0 <= self.shift <= 30 and BYTE**2 << self.shift <= SUM_LIMIT
        require(fits, "a distance limit could overflow 32 bits")

    @property
    def limits(self) -> np.ndarray:
        return self.radii**2 << self.shift

    def flag(self, x: np.ndarray, prototype: np.ndarray, distance: np.ndarray) -> np.ndarray:
        return self.range_checks.crossed(x) | (distance > self.limits[prototype])


class Border(Struct, frozen=True, forbid_unknown_fields=True):
    """Where `positive` is one of the two nearest classes, it wins if its lead reaches `gamma`.

    The lead is (d_neg - d_pos) / (d_neg + d_pos), in the units of the margin.
    """

    positive: int
    gamma: int

    def __post_init__(self) -> None:
        require(abs(self.gamma) <= ABOVE_EVERY_MARGIN, "gamma is out of range")

    def overturns(self, label: np.ndarray, runner_up: np.ndarray, margin: np.ndarray) -> np.ndarray:
        concerned = label if self.gamma > 0 else runner_up
        return (concerned == self.positive) & (runner_up >= 0) & (margin < abs(self.gamma))


class Rules(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What `predict` obeys. An outlier is reported before an ambiguous row."""

    margins: Margins | None = None
    outliers: Outliers | None = None
    border: Border | None = None

    def __post_init__(self) -> None:
        require(not (self.margins and self.border), "least margins and gamma exclude each other")
        require(self.needs_runner_up or self.outliers, "the rules are empty")

    @property
    def needs_runner_up(self) -> bool:
        return bool(self.margins or self.border)

    @property
    def rejects(self) -> bool:
        return bool(self.margins or self.outliers)

    def check_fit(self, inputs: int, prototypes: int, classes: int) -> None:
        if self.margins:
            require(len(self.margins.steps) == prototypes, "the least margins are uneven")
        if self.outliers:
            sizes = len(self.outliers.range_checks.ranges), len(self.outliers.radii)
            require(sizes == (inputs, prototypes), "the outlier tables are uneven")
        if self.border:
            require(0 <= self.border.positive < classes, "the positive class is out of range")

    def bounds(self) -> dict[str, int]:
        """The largest magnitude that each sum can reach, for any int16 input."""
        bounds = {}
        if self.needs_runner_up:
            bounds["d1 + d2"] = 2 * FAR
        if self.outliers:
            bounds["distance limit"] = int(self.outliers.limits.max())
            if pairs := self.outliers.range_checks.pairs:
                bounds["pair product"] = int(np.abs(pairs.gains).max()) << 15
        return bounds
