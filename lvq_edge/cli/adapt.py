"""`lvq-edge adapt`"""

from pathlib import Path

import click

from lvq_edge.adapt import METHODS
from lvq_edge.cli.options import Amount, model_option, reading_options
from lvq_edge.cli.text import field, next_line, percent
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import require

DEFAULT_OUTPUT = Path("adapted.lvq")
LEARNED = {
    "none": "no correction: the data shows no change that one would mend",
    "gain": "a gain and an offset for each column",
    "rotation": "one rotation of the x, y and z columns",
    "matrix": "a full matrix and an offset",
    "tangent": "tangents for each prototype",
}


@click.command()
@reading_options()
@model_option
@click.option("-o", "--output", type=click.Path(path_type=Path), help="[default: adapted.lvq]")
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="auto",
    show_default=True,
    help="What to learn; auto picks none, gain, rotation or matrix by cross-validation.",
)
@click.option("--flash", type=Amount(1024), metavar="BYTES", help="A new flash budget.")
@click.option("--cycles", type=Amount(1000), metavar="N", help="A new cycle budget.")
def adapt(
    sources: tuple[str, ...],
    reading: ReadOptions,
    model_file: Path,
    output: Path | None,
    method: str,
    flash: int | None,
    cycles: int | None,
) -> None:
    """Follow a changed sensor, from about 10 labelled rows or windows of each class."""
    from lvq_edge.adapt import model as adaptation
    from lvq_edge.adapt.examples import gather
    from lvq_edge.cli import summary
    from lvq_edge.cli.inputs import batches_for
    from lvq_edge.cli.rules import rule_fields
    from lvq_edge.export.footprint import estimate
    from lvq_edge.model import load
    from lvq_edge.saved import file

    model = load(model_file)
    require(
        output or not (DEFAULT_OUTPUT.exists() and DEFAULT_OUTPUT.samefile(model_file)),
        f"{DEFAULT_OUTPUT} is the model that is being adapted; name the new one with -o",
    )
    output = output or DEFAULT_OUTPUT
    file.check_replaceable(output)
    batches = batches_for(model, sources, reading, need_labels=True)
    raw, labels = gather(model.fixed, ((b.values, b.labels, b.runs) for b in batches))
    adapted = adaptation.adapt(model, raw, labels, method, flash, cycles)
    adapted.model.save(output)

    target, unit = model.record.target, f"{model.fixed.frontend.unit}s"
    old, new = (estimate(each.fixed, target) for each in (model, adapted.model))
    more = [after - before for before, after in zip(old, new, strict=True)]
    cost = (
        "{:+} B flash, {:+} B RAM, {:+} cycles (estimates)".format(*more) if any(more) else "none"
    )
    family = "cortex-m" if target.startswith("cortex-m") else target
    before, after = percent(adapted.before), percent(adapted.after)
    lines = [
        field("Data", f"{len(labels):,} {unit}"),
        field("Learned", LEARNED[adapted.method]),
        field("Accuracy", f"{before} before, {after} after (cross-validated on these {unit})"),
        *(field("Note", note) for note in adapted.notes),
        *rule_fields(adapted.model),
        field("Added cost", cost),
        summary.footprint(adapted.model, target),
        field("Saved", str(output)),
        next_line("export", "--target", family, "-m", output),
    ]
    click.echo("\n".join(lines))
