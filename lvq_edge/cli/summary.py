"""What `train` and `info` say about a model."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from lvq_edge.cli.rules import rule_fields
from lvq_edge.cli.text import field, listing, next_line, percent, table
from lvq_edge.cli.windows import window_fields
from lvq_edge.export.budget import Limits
from lvq_edge.export.footprint import estimate
from lvq_edge.export.targets import bounded_figures, members
from lvq_edge.saved.model import SavedModel, Tried, description, shortlist_and_bits
from lvq_edge.training import objectives

if TYPE_CHECKING:
    from lvq_edge.pipeline import Outcome

TRADE_OFFS_SHOWN = 7


def columns(model: SavedModel) -> Iterator[str]:
    yield field("Label", model.record.label_column or "none: classes are not from a column")
    yield from window_fields(model.fixed.windows)
    yield field("Features", f"{len(model.fixed.features)}: {listing(model.fixed.features)}")


def design(model: SavedModel) -> str:
    recipe, form = model.trained.recipe, model.fixed.form
    shape = description(recipe, form.size, *shortlist_and_bits(form))
    return field(
        "Model", f"{shape}; {recipe.cost} cost, slope {recipe.slope:g}, noise {recipe.noise:g}"
    )


def footprint(model: SavedModel, target: str, name: str = "Footprint") -> str:
    cost, bounded = estimate(model.fixed, target), bounded_figures(target)
    figures = {
        "flash": f"{cost.flash} B flash",
        "ram": f"{cost.ram} B RAM",
        "cycles": f"{cost.cycles} cycles",
    }
    bounds = ", ".join(figures.pop(figure) for figure in bounded)
    claims = [f"at most {bounds}"] if bounds else []
    claims.append(f"{', '.join(figures.values())} (estimate{'s' * (len(figures) > 1)})")
    scope = ", for the state and a push that completes a window" if model.fixed.windows else ""
    return field(name, f"{'; '.join(claims)} on {target}{scope}")


def exported_footprints(model: SavedModel, target: str, limits: Limits) -> Iterator[str]:
    """On the core where the budget binds, and then on the target's other cores."""
    record = model.record
    first = limits.target if limits.target.startswith(target) else target
    given = Limits(
        record.target, limits.flash or record.flash_budget, limits.cycles or record.cycle_budget
    )
    for core in [first, *(core for core in members(target) if core not in members(first))]:
        yield footprint(model, core, "Footprint" if core == first else "Also")
        cost = estimate(model.fixed, core)
        if over := given.exceeded(cost.flash, cost.cycles):
            budget = " ".join(f"{flag} {limit}" for flag, (limit, _) in over.items())
            yield field("Note", f"On {core} that is over {budget}, the budget for {given.target}.")


def held_out(model: SavedModel) -> Iterator[str]:
    results = model.record.held_out
    if results is None:
        yield field("Held out", "not measured")
        return
    integer, floating = (objectives.accuracy(c) for c in (results.integer, results.floating))
    before = ", before the rules" if model.fixed.rules else ""
    balanced = objectives.balanced_accuracy(results.integer)
    yield field(
        "Held out",
        f"accuracy {percent(integer)} integer, {percent(floating)} float;"
        f" balanced {percent(balanced)} ({results.method}){before}",
    )
    recalls = objectives.recalls(results.integer)
    counts = np.bincount(model.fixed.labels, minlength=len(model.classes))
    rows = zip(model.classes, results.integer.sum(axis=1), counts, recalls, strict=True)
    yield table(
        [("class", f"{model.fixed.frontend.unit}s", "prototypes", "recall")]
        + [(name, f"{n:,.0f}", str(count), percent(recall)) for name, n, count, recall in rows]
    )
    missed = [name for name, recall in zip(model.classes, recalls, strict=True) if recall < 0.5]
    if missed:
        is_plain = model.trained.recipe.optimize == "accuracy"
        advice = "Try --optimize balanced, or more rows." if is_plain else "More rows would help."
        yield field("Warning", f"mostly missed: {listing(missed)}. {advice}")
    untested = [name for name, r in zip(model.classes, recalls, strict=True) if np.isnan(r)]
    if untested:
        yield field("Warning", f"too few rows to test: {listing(untested)}")


def trade_off(model: SavedModel) -> Iterator[str]:
    """The candidates that no smaller one beat, and the one chosen."""
    tried = model.record.tried
    if len(tried) < 2:
        return
    front: list[Tried] = []
    for candidate in sorted(tried, key=lambda t: (t.flash, -t.score)):
        if not front or candidate.score > front[-1].score:
            front.append(candidate)
    picks = np.unique(np.linspace(0, len(front) - 1, TRADE_OFFS_SHOWN).round().astype(int))
    # One of the chosen size with another cost or noise would look like the same model twice.
    shown = [t for t in tried if t.chosen]
    shown += [front[i] for i in picks if all(front[i].description != t.description for t in shown)]
    yield field(
        "Search", f"{len(tried)} candidates. These scores made the choice, so they flatter:"
    )
    yield table(
        [("  model", objectives.score_name(model.trained.recipe), "flash", "est. cycles")]
        + [
            (
                f"{'*' if t.chosen else ' '} {t.description}",
                percent(t.score),
                str(t.flash),
                str(t.cycles),
            )
            for t in sorted(shown, key=lambda t: t.flash)
        ]
    )


def print_training(outcome: "Outcome", output: Path) -> None:
    model, dataset, notes = outcome
    target, unit = model.record.target, model.fixed.frontend.unit
    named = [] if output == Path("model.lvq") else ["-m", output]
    lines = [
        field("Data", f"{len(dataset.labels):,} {unit}s, {len(dataset.classes)} classes"),
        *columns(model),
        *(field("Note", note) for note in notes),
        *(field("Warning", warning) for warning in dataset.warnings),
        *trade_off(model),
        design(model),
        *held_out(model),
        *rule_fields(model),
        footprint(model, target),
        field("Saved", str(output)),
        next_line(
            "export", "--target", "cortex-m" if target.startswith("cortex-m") else target, *named
        ),
    ]
    click.echo("\n".join(lines))
