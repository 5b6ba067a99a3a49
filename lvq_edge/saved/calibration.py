"""The calibration targets: what the user asks of the reject rules and the conformal sets."""

import math
from collections.abc import Iterable

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lvq_edge.errors import require

RATES = ("reject_rate", "outlier_rate", "conformal", "false_positive_rate")
# The targets in each group set the same threshold.
EXCLUSIVE = ("reject_cost", "reject_rate", "false_positive_rate"), ("outlier_cost", "outlier_rate")
ROWS_FOR_A_COST = 20


class Targets(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Each is named after its flag. A wrong answer costs 1."""

    reject_cost: float | None = None
    reject_rate: float | None = None
    outlier_cost: float | None = None
    outlier_rate: float | None = None
    conformal: float | None = None  # the share of rows whose set may miss the true class
    false_positive_rate: float | None = None
    positive: str | None = None  # the class that `false_positive_rate` is about

    def __post_init__(self) -> None:
        for name in (*RATES, "reject_cost"):
            value = getattr(self, name)
            require(value is None or 0 < value < 1, f"{flag(name)} must be above 0 and below 1")
        cost = self.outlier_cost
        require(cost is None or 0 < cost < math.inf, "--outlier-cost must be above 0")
        for group in EXCLUSIVE:
            given = [flag(name) for name in group if getattr(self, name)]
            require(len(given) < 2, f"{' and '.join(given)} set the same threshold; give one")
        require(
            (self.positive is None) == (self.false_positive_rate is None),
            "--false-positive-rate and --positive CLASS go together",
        )

    def __bool__(self) -> bool:
        return self != Targets()

    @property
    def rejects_ambiguous(self) -> bool:
        return bool(self.reject_cost or self.reject_rate)

    @property
    def rejects_outliers(self) -> bool:
        return bool(self.outlier_cost or self.outlier_rate)

    @property
    def needs_held_rows(self) -> bool:
        """Margins carry over from one model to the next, so a reject cost can use folds."""
        return bool(replace(self, reject_cost=None))

    @property
    def makes_promises(self) -> bool:
        """Whether a share of new rows is to stay under a bound."""
        return bool(replace(self, reject_cost=None, reject_rate=None))

    def given(self) -> dict[str, float]:
        numbers = {name: getattr(self, name) for name in self.__struct_fields__}
        return {name: value for name, value in numbers.items() if value and name != "positive"}

    def without(self, names: Iterable[str]) -> "Targets":
        dropped = dict.fromkeys(names)
        if "false_positive_rate" in dropped:
            dropped["positive"] = None
        return replace(self, **dropped)

    def then(self, newer: "Targets") -> "Targets":
        """Both, except where `newer` sets the same threshold."""
        overridden = [name for group in EXCLUSIVE if newer.given().keys() & group for name in group]
        kept = self.without(overridden)
        return replace(kept, **newer.given(), positive=newer.positive or kept.positive)

    def spelled(self, name: str) -> str:
        about = f" --positive {self.positive}" if name == "false_positive_rate" else ""
        return f"{flag(name)} {getattr(self, name):g}{about}"

    def flags(self) -> str:
        return " ".join(map(self.spelled, self.given()))

    def rows_needed(self) -> dict[str, int]:
        """For each target, the fewest held-out rows on which its promise can rest."""
        return {
            name: math.ceil(min(1 / value, 1e18) - 1e-9) - 1 if name in RATES else ROWS_FOR_A_COST
            for name, value in self.given().items()
        }

    def shortfalls(
        self, labels: np.ndarray, independent: np.ndarray, classes: list[str], alone: bool = False
    ) -> dict[str, str]:
        """For each target that held-out rows of these `labels` cannot keep, the reason.

        Only the `independent` rows count. If they are `alone`, which means that the training rows
        are not at hand, half of them must set up the outlier test.
        """
        require(
            self.positive is None or self.positive in classes,
            f"--positive {self.positive} is not a class; choose from {', '.join(classes[:40])}",
        )
        reasons = {}
        for name, needed in self.rows_needed().items():
            counted, whose = independent, ""
            if name == "false_positive_rate":
                counted = independent[labels != classes.index(str(self.positive))]
                whose = " of the other classes"
            if alone and name.startswith("outlier"):
                needed = 2 * max(needed, ROWS_FOR_A_COST)
            if (rows := int(counted.sum())) < needed:
                kind, found = f"rows{whose}", f"{rows:,}"
                if rows < len(counted):
                    kind = f"windows{whose} that do not overlap"
                    found += f" among {len(counted):,}"
                reasons[name] = (
                    f"{self.spelled(name)} needs {needed:,} held-out {kind}, and there are {found}"
                )
        return reasons

    def complaint(
        self, labels: np.ndarray, independent: np.ndarray, classes: list[str], alone: bool = False
    ) -> str:
        """The `shortfalls` in one line, which is empty if there are none."""
        reasons = "; ".join(self.shortfalls(labels, independent, classes, alone).values())
        return reasons and f"{reasons}; give more data, or ask for less"


class Calibration(Struct, frozen=True, rename={"targets": "wishes"}, forbid_unknown_fields=True):
    """What a model's rules were asked to do, and the rows that they were set on."""

    targets: Targets
    rows: int
    method: str


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
