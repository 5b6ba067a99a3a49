"""`lvq-edge info`"""

import json
from pathlib import Path

import click

from lvq_edge.cli.options import TARGET, json_option, model_option
from lvq_edge.cli.rules import rule_facts, rule_fields
from lvq_edge.cli.text import field, listing
from lvq_edge.cli.windows import window_facts


@click.command()
@model_option
@click.option("--target", type=TARGET, help="The core.  [default: the one trained for]")
@json_option
def info(model_file: Path, target: str | None, as_json: bool) -> None:
    """Describe a model and what it costs on the device."""
    from lvq_edge.cli import summary
    from lvq_edge.export.footprint import estimate
    from lvq_edge.model import load

    model = load(model_file)
    target = target or model.record.target
    bounds = model.fixed.bounds()
    if as_json:
        cost = estimate(model.fixed, target)
        facts: dict[str, object] = {"features": model.features, "classes": model.classes}
        facts |= window_facts(model.fixed) | rule_facts(model)
        figures = {"flash": cost.flash, "ram": cost.ram, "cycles": cost.cycles}
        sizes = {"prototypes": model.fixed.form.size, "target": target, **figures, "bounds": bounds}
        click.echo(json.dumps(facts | sizes, indent=2))
        return
    lines = [
        *summary.columns(model),
        field("Classes", f"{len(model.classes)}: {listing(model.classes)}"),
        summary.design(model),
        *summary.held_out(model),
        *rule_fields(model),
        summary.footprint(model, target),
        field("Bounds", ", ".join(f"{name} {bound:,}" for name, bound in bounds.items())),
    ]
    click.echo("\n".join(lines))
