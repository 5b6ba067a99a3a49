"""`lvq-edge train`"""

from pathlib import Path
from typing import Any

import click

from lvq_edge.cli.cluster import scheduler_option
from lvq_edge.cli.options import TARGET, Amount
from lvq_edge.cli.progress import ProgressLine
from lvq_edge.cli.reading import reading_options
from lvq_edge.cli.recipe import recipe_options
from lvq_edge.cli.rules import rule_fields, rule_options
from lvq_edge.cli.text import field, next_line
from lvq_edge.cli.windows import window_options
from lvq_edge.data.options import ReadOptions
from lvq_edge.recordings.options import WindowOptions


@click.command()
@reading_options()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="model.lvq",
    show_default=True,
    help="The model file to write.",
)
@click.option(
    "--target", type=TARGET, default="cortex-m4", show_default=True, help="The core of the budgets."
)
@click.option("--flash", type=Amount(1024), metavar="BYTES", help="Flash budget.  [default: 4k]")
@click.option("--cycles", type=Amount(1000), metavar="N", help="Cycle budget for one prediction.")
@window_options
@recipe_options
@rule_options
@scheduler_option
def train(
    sources: tuple[str, ...],
    reading: ReadOptions,
    output: Path,
    target: str,
    flash: int | None,
    cycles: int | None,
    windows: WindowOptions | None,
    settled: dict[str, Any],
    rates: dict[str, Any],
) -> None:
    """Find the best model for DATA that fits the budgets."""
    from lvq_edge.recordings.reading import read_source
    from lvq_edge.saved import file
    from lvq_edge.saved.calibration import Targets

    costs = {name: settled.get(name) for name in ("reject_cost", "outlier_cost")}
    positive = settled.get("positive") if rates["false_positive_rate"] else None
    targets = Targets(**rates, **costs, positive=positive)
    file.check_replaceable(output)
    source = read_source(sources, reading, windows)
    dataset = source.dataset

    from lvq_edge.cli import summary
    from lvq_edge.recordings.find import find_model_of
    from lvq_edge.search.budget import Budget
    from lvq_edge.search.pool import Request
    from lvq_edge.search.ruled import find_with_rules
    from lvq_edge.training.jit import when_compiling

    progress = ProgressLine()
    size = f"{len(dataset.labels):,} {'windows' if windows else 'rows'}"
    progress(0, size)
    request = Request(settled, Budget(target, flash, cycles), may_imitate=not targets)
    try:
        with when_compiling(
            lambda: progress.say("Compiling the training loop; this happens once.")
        ):
            found = find_with_rules(
                dataset,
                source.overlap,
                request,
                targets,
                lambda rows, asked: find_model_of(
                    source._replace(dataset=rows), asked, progress, targets.rejects_outliers
                ),
            )
    finally:
        progress.clear()
    model, notes = found.model, found.notes
    model.save(output)

    named = [] if output == Path("model.lvq") else ["-m", output]
    family = "cortex-m" if target.startswith("cortex-m") else target
    lines = [
        field("Data", f"{size}, {len(dataset.classes)} classes"),
        *summary.columns(model),
        *(field("Note", note) for note in [*dataset.notes, *notes]),
        *(field("Warning", warning) for warning in dataset.warnings),
        *summary.trade_off(model),
        summary.design(model),
        *summary.held_out(model),
        *rule_fields(model),
        summary.footprint(model, target),
        field("Saved", str(output)),
        next_line("export", "--target", family, *named),
    ]
    click.echo("\n".join(lines))
