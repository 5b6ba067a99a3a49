"""The options and value types that several commands share."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lvq_edge.config import amount
from lvq_edge.data.options import ReadOptions
from lvq_edge.errors import LvqError
from lvq_edge.targets import TARGETS

model_option = click.option(
    "-m",
    "--model-file",
    type=click.Path(path_type=Path),
    default="model.lvq",
    show_default=True,
    help="The model file.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
TARGET = click.Choice(TARGETS, case_sensitive=False)


class Amount(click.ParamType):
    """A positive whole number, where k and M multiply by `unit` and its square."""

    name = "amount"

    def __init__(self, unit: int) -> None:
        self.unit = unit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return amount(value, self.unit)
        except LvqError as error:
            self.fail(str(error), param, ctx)


Command = Callable[..., Any]


def _checked_rate(_context: click.Context, _flag: click.Parameter, rate: float | None) -> Any:
    if rate is not None and not 1e-9 <= rate <= 1e9:
        raise click.BadParameter("a sample rate is from 1e-9 to 1e9 Hz")
    return rate


_FLAGS = (
    click.option("--label", metavar="COL", help="The column that holds the class."),
    click.option(
        "--label-from",
        type=click.Choice(["files", "folders"]),
        help="Take the classes from the names of the files or of their folders.",
    ),
    click.option("--ignore", metavar="COL", multiple=True, help="Leave a column out; repeatable."),
    click.option(
        "--keep",
        metavar="COL",
        multiple=True,
        help="Use a column that looks like an id, a time or the label as a feature; repeatable.",
    ),
    click.option(
        "--group", metavar="COL", help="The column that names the person, vehicle or drive."
    ),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark, where 1,234 could be read in two ways.",
    ),
    click.option(
        "--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252."
    ),
    click.option(
        "--rate",
        type=float,
        metavar="HZ",
        callback=_checked_rate,
        help="The sample rate of recordings.  [default: from their time column]",
    ),
)


def reading_options(required: bool = True) -> Callable[[Command], Command]:
    """`@reading_options()` passes a command `sources` and `reading`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_reading(*args: Any, **given: Any) -> Any:
            flags = {field.name: given.pop(field.name) for field in dataclasses.fields(ReadOptions)}
            return command(*args, reading=ReadOptions(**flags), **given)

        decorated: Command = with_reading
        for flag in reversed(_FLAGS):
            decorated = flag(decorated)
        metavar = "DATA..." if required else "[DATA]..."
        return click.argument("sources", nargs=-1, required=required, metavar=metavar)(decorated)

    return decorate
