"""What a model may cost: how many prototypes a budget buys, and on which core it binds."""

import bisect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.errors import LvqError
from lvq_edge.export.footprint import Footprint, estimate
from lvq_edge.fixed.forms.euclidean import BUCKETS, Euclidean, Shortlist
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved.model import Record, SavedModel
from lvq_edge.targets import QUICK_LAYOUTS

DEFAULT_FLASH = 4096


@dataclass(frozen=True)
class Budget:
    target: str = "cortex-m4"
    flash: int | None = None
    cycles: int | None = None
    # Each adds a stage that will stand before or after the classifier, since those count too.
    stages: tuple[Callable[[FixedModel], FixedModel], ...] = ()

    @property
    def is_given(self) -> bool:
        return bool(self.flash or self.cycles)

    def footprint(self, model: FixedModel) -> Footprint:
        for attach in self.stages:
            model = attach(model)
        return estimate(model, self.target)

    def allows(self, cost: Footprint) -> bool:
        return cost.flash <= (self.flash or math.inf) and cost.cycles <= (self.cycles or math.inf)

    def layouts(self, model: FixedModel) -> list[tuple[Footprint, FixedModel]]:
        """The ways to store the model, which all give the same answers."""
        ways = [model]
        if isinstance(model.form, Euclidean):
            ways.append(replace(model, form=replace(model.form, layout=QUICK_LAYOUTS[self.target])))
        return [(self.footprint(way), way) for way in ways]

    def laid_out(self, model: FixedModel) -> FixedModel | None:
        """The layout that fits and gives most speed for its flash; None if none fits."""
        fitting = [way for way in self.layouts(model) if self.allows(way[0])]
        return min(fitting, key=lambda way: way[0].flash * way[0].cycles)[1] if fitting else None

    def fitted(self, model: FixedModel) -> FixedModel:
        """`laid_out`, for a model that the search has costed."""
        if (laid_out := self.laid_out(model)) is None:
            raise LvqError("the trained model is just over its budget; allow a few more bytes")
        return laid_out

    def fits(self, template: FixedModel, size: int, shortlist: int = 0) -> bool:
        return self.laid_out(stand_in(template, size, shortlist)) is not None

    def most_prototypes(self, template: FixedModel, limit: int, shortlist: int = 0) -> int:
        """The most that fit, up to `limit`, in a model like `template`; 0 if too few do."""
        sizes = range(max(len(template.classes), shortlist + 1), limit + 1)
        return last_true(sizes, lambda size: self.fits(template, size, shortlist))

    def longest_shortlist(self, template: FixedModel, size: int) -> int:
        return last_true(range(2, size), lambda length: self.fits(template, size, length))


def stand_in(template: FixedModel, size: int, shortlist: int = 0) -> FixedModel:
    """A model that costs what one like `template` would with `size` prototypes."""
    form = template.form.resized(size)
    if shortlist:
        form = replace(form, shortlist=Shortlist(np.full(BUCKETS, size - shortlist), shortlist))
    return replace(template, form=form, labels=np.arange(size) * len(template.classes) // size)


def last_true(values: range, holds: Callable[[int], bool]) -> int:
    """A value that holds and whose successor does not; 0 if the first fails."""
    count = bisect.bisect_left(values, True, key=lambda value: not holds(value))
    return values[count - 1] if count else 0


class Limits(NamedTuple):
    """The most that a model may cost on the cores of `target`. None sets no limit."""

    target: str
    flash: int | None = None
    cycles: int | None = None

    def exceeded(self, flash: int, cycles: int | None) -> dict[str, tuple[int, int]]:
        """The limit and the need, by flag, for each limit that is broken."""
        pairs = ("--flash", self.flash, flash), ("--cycles", self.cycles, cycles or 0)
        return {flag: (limit, need) for flag, limit, need in pairs if limit and need > limit}

    def check(self, flash: int, cycles: int | None) -> None:
        """Refuse a footprint that is over a limit. Cycles are None where they are unknown."""
        if over := self.exceeded(flash, cycles):
            had = " ".join(f"{flag} {limit}" for flag, (limit, _) in over.items())
            needs = " ".join(f"{flag} {need}" for flag, (_, need) in over.items())
            raise LvqError(
                f"the model is over its budget of {had} on {self.target}; train it again with"
                f" --target {self.target}, or allow more with `lvq-edge export {needs}`"
            )


def binding_limits(
    record: Record, target: str, flash: int | None = None, cycles: int | None = None
) -> Limits:
    """The limits for an export or a verification for `target`.

    `flash` and `cycles` replace the stored budgets. A budget moves to any single core that is
    named. The family `cortex-m` leaves it on the core that the model was trained for. `generic`
    names no core, so a budget that was given for another target does not bind there.
    """
    if target == "generic" and record.target != target:
        return Limits(target, flash, cycles)
    if target == "cortex-m" and record.target != "generic":
        target = record.target
    return Limits(target, flash or record.flash_budget, cycles or record.cycle_budget)


def check_budget(
    model: SavedModel, target: str, flash: int | None = None, cycles: int | None = None
) -> None:
    """Refuse to export a model whose estimated footprint breaks the limits that bind."""
    limits = binding_limits(model.record, target, flash, cycles)
    cost = estimate(model.fixed, limits.target)
    limits.check(cost.flash, cost.cycles)


def overrides_in(header: str) -> tuple[int | None, int | None]:
    """The `--flash` and `--cycles` that end the command in the text of an exported header."""
    lines = re.search(r"^\s*\* Command: .*(?:\n \* {2,}.*)*", header, re.MULTILINE)
    command = re.sub(r"\s*\n \* +", " ", lines[0]) if lines else ""
    found = re.search(r"(?: --flash (\d{1,19}))?(?: --cycles (\d{1,19}))?\s*$", command)
    flash, cycles = found.groups() if found else (None, None)
    return int(flash) if flash else None, int(cycles) if cycles else None
