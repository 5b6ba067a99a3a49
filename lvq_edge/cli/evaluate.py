"""`lvq-edge evaluate`"""

import json
from pathlib import Path
from typing import Any

import click

from lvq_edge.cli.options import json_option, model_option, reading_options
from lvq_edge.cli.text import field, percent, table
from lvq_edge.data.options import ReadOptions

# Each is shown where the results have its key.
LINES = (
    ("ambiguous", "Rejected", "{rejected:.2%}: {ambiguous:.2%} ambiguous, {outliers:.2%} outliers"),
    ("accuracy", "Accuracy", "{accuracy:.2%}"),
    ("ambiguous", "", "of the rest; {accuracy_without_rejecting:.2%} if none were rejected"),
    ("balanced_accuracy", "Balanced", "{balanced_accuracy:.2%}"),
    ("cost", "Cost", "{cost:.4f} a row, where an error costs 1"),
    ("false_positive_rate", "False pos.", "{false_positive_rate:.2%}"),
    ("coverage", "Coverage", "{coverage:.2%}"),
    ("coverage", "Set size", "{mean_set_size:.2f} on average; {empty_sets:.2%} are empty"),
)


@click.command()
@reading_options()
@model_option
@json_option
def evaluate(
    sources: tuple[str, ...], reading: ReadOptions, model_file: Path, as_json: bool
) -> None:
    """Score the integer model on labelled DATA."""
    from lvq_edge.cli.tally import tally
    from lvq_edge.model import load

    model = load(model_file)
    results = tally(model, sources, reading)
    unit = f"{model.fixed.frontend.unit}s"
    click.echo(json.dumps(results, indent=2) if as_json else as_text(results, unit))


def as_text(results: dict[str, Any], unit: str) -> str:
    rejects = "accuracy_without_rejecting" in results
    names = ["recall", "precision", "rejected"] if rejects else ["recall", "precision"]
    names += ["coverage"] if "coverage" in results else []
    classes = [
        (name, f"{rates['rows']:,}", *(percent(rates[rate]) for rate in names))
        for name, rates in results["classes"].items()
    ]
    lines = [field(unit.title(), f"{results['rows']:,}")]
    lines += [field(name, text.format_map(results)) for key, name, text in LINES if key in results]
    return "\n".join([*lines, table([("class", unit, *names), *classes])])
