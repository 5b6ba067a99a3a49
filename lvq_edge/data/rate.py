"""The sample rate that a column of times shows, and the check that all files share one."""

import math
from dataclasses import dataclass

from lvq_edge.data.notes import add_note, quoted
from lvq_edge.errors import LvqError, require

TOLERANCE = 0.1  # the oscillator of a sensor is often a few percent off


@dataclass(frozen=True)
class Period:
    """The time from one row to the next."""

    step: float  # as the column writes it
    error: float  # the standard error, as a share of the step
    unit: float | None  # in seconds, where it is known
    is_unit_assumed: bool = False

    @property
    def rate(self) -> float | None:
        """In hertz, with no more digits than were measured."""
        if self.unit is None:
            return None
        exact = 1 / (self.step * self.unit)
        slack = exact * min(max(self.error, 1e-4), 0.005)
        rounded = (float(f"{exact:.{digits}g}") for digits in range(1, 7))
        return next(rate for rate in rounded if abs(rate - exact) <= slack)


class RateCheck:
    """Refuses recordings that are known to differ in rate from the model, --rate or each other."""

    def __init__(self, stated: float | None, trained: float | None, notes: list[str]) -> None:
        if stated and trained:
            require(
                _agree(stated, trained),
                f"--rate is {stated:g} Hz, but the model was trained at {trained:g} Hz: "
                "resample the data, or train a model at its rate",
            )
        self._given, self._notes = trained or stated, notes
        self._source = "the model was trained at" if trained else "--rate is"
        self._measured: list[tuple[float, bool, str]] = []  # rate, whether assumed, file
        self._first_steps: dict[str, tuple[Period, str]] = {}

    @property
    def rate(self) -> float | None:
        """The one that was given, or else the middle one of those that the files show."""
        rates = sorted(rate for rate, _, _ in self._measured)
        usual = [rate for rate in rates if _agree(rate, self._measured[0][0], 0.2)]
        return self._given or (usual[len(usual) // 2] if usual else None)

    def add(self, file: str, column: str, period: Period) -> None:
        if rate := period.rate:
            self._add_rate(file, rate, period)
        elif self._given and period.step != 1 and not _agree(1 / period.step, self._given, 0, True):
            add_note(
                self._notes,
                f"Column {quoted(column)} does not fit {self._given:g} Hz in s, ms, us or ns. "
                "It names no unit, so the sample rate is not checked.",
            )
        first, other = self._first_steps.setdefault(column, (period, file))
        # Steps of 1 beside far longer ones are numbers of samples, which show no rate.
        short, long = sorted([period.step, first.step])
        if not (rate and first.rate) and not (short == 1 and long > 10):
            require(
                _agree(period.step, first.step, period.error + first.error, any_unit=True),
                f"{file} has another sample rate than {other}: column {quoted(column)} steps by "
                f"{period.step:.4g}, against {first.step:.4g}; resample one of them",
            )

    def _add_rate(self, file: str, rate: float, period: Period) -> None:
        expected, source, is_assumed = self._given, self._source, False
        if not expected and self._measured:
            expected, is_assumed, other = self._measured[0]
            source = f"{'its start' if other == file else other} is at"
        is_assumed |= period.is_unit_assumed
        if expected and not _agree(rate, expected, period.error, any_unit=is_assumed):
            raise LvqError(
                f"{file} is sampled at {rate:g} Hz, but {source} {expected:g} Hz: resample it, "
                "or --ignore its time column if that is wrong"
            )
        self._measured.append((rate, period.is_unit_assumed, file))


def _agree(first: float, second: float, error: float = 0, any_unit: bool = False) -> bool:
    """With `any_unit`, a factor of 1,000 is taken for a change of unit, as from ms to us."""
    distance = math.log(first) - math.log(second)
    if any_unit:
        distance = math.remainder(distance, math.log(1000))
    return abs(distance) <= math.log(1 + TOLERANCE) + 2 * error
