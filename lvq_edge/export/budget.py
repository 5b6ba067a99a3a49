"""On which core a model's stored budget binds, and the error for a footprint that breaks it."""

import re
from typing import NamedTuple

from lvq_edge.errors import LvqError
from lvq_edge.export.footprint import estimate
from lvq_edge.saved.model import Record, SavedModel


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
