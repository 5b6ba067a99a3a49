"""`lvq-edge train`"""

import dataclasses
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lvq_edge.cli.options import Amount, reading_options
from lvq_edge.config import TrainConfig, flags
from lvq_edge.data.options import ReadOptions

LOGGED_STEPS = 4


class GroupedCommand(click.Command):
    """Lists its options by purpose."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Data": [], "Output": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                about = flags().get(option.name or "")
                is_reading = option.name in ReadOptions.__dataclass_fields__
                group = about.group if about else "Data" if is_reading else "Output"
                groups.setdefault(group, []).append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records)


def numbers_by_name(_ctx: click.Context, _flag: click.Parameter, texts: tuple[str, ...]) -> Any:
    found = {}
    for text in texts:
        name, equals, number = text.rpartition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} does not end in =NUMBER")
        found[name] = click.FLOAT(number)
    return found or None


def config_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """An option for each field of TrainConfig."""
    hints = typing.get_type_hints(TrainConfig)
    for name, about in reversed(flags().items()):
        kind, default = (*typing.get_args(hints[name]), hints[name])[0], getattr(TrainConfig, name)
        traits: dict[str, Any] = {
            "type": kind,
            "default": default,
            "show_default": default is not None,
        }
        if about.choices:
            traits["type"] = click.Choice(about.choices, case_sensitive=False)
        elif about.kilo:
            traits["type"] = Amount(about.kilo)
        elif kind is bool:
            traits = {"is_flag": True, "default": None}
        elif typing.get_origin(kind) is dict:
            traits = {"multiple": True, "callback": numbers_by_name}
        choices = f" One of {', '.join(about.choices)}." if about.choices and about.metavar else ""
        flag = "--" + name.replace("_", "-")
        option = click.option(flag, help=about.help + choices, metavar=about.metavar, **traits)
        command = option(command)
    return command


class ProgressLine:
    """Progress on standard error: one line that rewrites itself, or a few lines in a log."""

    def __init__(self) -> None:
        self._is_terminal, self._logged = sys.stderr.isatty(), -1

    def __call__(self, share: float, text: str) -> None:
        line = f"Training {share:4.0%}  {text}"
        if self._is_terminal:
            click.echo(f"\r{line}\033[K", err=True, nl=False)
        elif int(share * LOGGED_STEPS) > self._logged:
            self._logged = int(share * LOGGED_STEPS)
            click.echo(line, err=True)

    def announce_compiling(self) -> None:
        self.clear()
        click.echo("Compiling the training loop; this happens once.", err=True)

    def clear(self) -> None:
        if self._is_terminal:
            click.echo("\r\033[K", err=True, nl=False)


@click.command(cls=GroupedCommand)
@reading_options()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="model.lvq",
    show_default=True,
    help="The model file to write.",
)
@config_options
def train(sources: tuple[str, ...], reading: ReadOptions, output: Path, **options: Any) -> None:
    """Find the best model for DATA that fits the budgets."""
    from lvq_edge.data.diagnostics import TIME_SERIES_HINT, looks_like_time_series
    from lvq_edge.data.loading import read_dataset
    from lvq_edge.saved.file import check_replaceable

    config = TrainConfig(**options)
    check_replaceable(output)
    dataset = read_dataset(sources, reading, config.block_rows)
    if config.window is None and looks_like_time_series(dataset):
        dataset.notes.append(TIME_SERIES_HINT)
    dataset = dataclasses.replace(dataset, sample_rate=reading.rate or dataset.sample_rate)

    # Numba takes a second to load, which a mistake in the flags or the data should not wait for.
    from lvq_edge import pipeline
    from lvq_edge.cli.summary import print_training
    from lvq_edge.training.jit import when_compiling

    progress = ProgressLine()
    try:
        with when_compiling(progress.announce_compiling):
            outcome = pipeline.train(dataset, config, progress)
    finally:
        progress.clear()
    outcome.model.save(output)
    print_training(outcome, output)
