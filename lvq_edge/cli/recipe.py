"""The flags of `train` that settle fields of the recipe."""

import functools
from collections.abc import Callable
from typing import Any

import click

from lvq_edge.training.names import DISTANCES, OBJECTIVES, spelled
from lvq_edge.training.presets import PRESETS, settle
from lvq_edge.training.recipe import CHOICES, Recipe

Command = Callable[..., Any]
COUNT = click.IntRange(min=1)


def choice(field: str, help: str) -> Callable[[Command], Command]:
    kinds = click.Choice(CHOICES[field], case_sensitive=False)
    return click.option(f"--{field}", type=kinds, help=help)


def numbers_by_name(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float] | None:
    found = {}
    for text in texts:
        name, equals, number = text.rpartition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} does not end in =NUMBER")
        found[name] = click.FLOAT(number)
    return found or None


# Each is named after the field that it settles. The search chooses what is left open.
_FLAGS = (
    click.option(
        "--model",
        type=click.Choice(["auto", *PRESETS], case_sensitive=False),
        default="auto",
        show_default=True,
        metavar="NAME",
        help=f"The member of the LVQ family: {', '.join(PRESETS)}.",
    ),
    click.option(
        "--prototypes", "per_class", type=COUNT, metavar="PER_CLASS", help="Fix their number."
    ),
    click.option("--rank", type=COUNT, metavar="N", help="Fix the rank of the metric."),
    click.option(
        "--distance",
        metavar="NAME",
        help=f"{spelled(DISTANCES)}; or a sum with learned weights, such as l1@a,b+pearson@c..h.",
    ),
    choice("metric", "What to learn of the distance."),
    choice("local", "A metric for each of these."),
    click.option(
        "--tangents", type=COUNT, metavar="N", help="Directions that each prototype ignores."
    ),
    click.option("--support", type=COUNT, metavar="N", help="Rows in each relational prototype."),
    click.option("--optimize", metavar="NAME", help=f"What to maximise: {spelled(OBJECTIVES)}."),
    click.option(
        "--positive", metavar="CLASS", help="The class to detect.  [default: the rarer of two]"
    ),
    click.option(
        "--class-weight",
        "class_weights",
        multiple=True,
        callback=numbers_by_name,
        metavar="CLASS=W",
        help="What a row of this class counts for, in place of 1. Repeatable.",
    ),
    click.option(
        "--error-cost",
        "error_costs",
        multiple=True,
        callback=numbers_by_name,
        metavar="TRUE:ANSWER=C",
        help="What this confusion costs, in place of 1. Repeatable.",
    ),
    click.option(
        "--reject-cost",
        type=float,
        metavar="C",
        help="Learn to answer 'ambiguous' at this cost; an error costs 1.",
    ),
    click.option(
        "--outlier-cost", type=float, metavar="C", help="Learn to answer 'outlier' at this cost."
    ),
    click.option(
        "--cost",
        type=click.Choice(CHOICES["cost"], case_sensitive=False),
        metavar="NAME",
        help=f"The cost function: {', '.join(CHOICES['cost'])}.",
    ),
    click.option("--slope", type=float, help="Border sensitivity: the sigmoid's last slope."),
    click.option(
        "--generative", type=float, metavar="W", help="Keep prototypes typical of their rows."
    ),
    click.option("--border", type=float, metavar="W", help="Draw prototypes to the class borders."),
    click.option(
        "--regularization", type=float, metavar="W", help="Keep the metric from collapsing."
    ),
    choice("cooperation", "Begin with all prototypes learning from each row."),
    choice("start", "Where the prototypes start."),
    click.option("--grow", is_flag=True, default=None, help="Add prototypes where the errors are."),
    choice("sampling", "Which rows to train on."),
    click.option("--noise", type=float, help="Input noise while training, in deviations."),
    click.option(
        "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, metavar="N"
    ),
)


def recipe_options(command: Command) -> Command:
    """Pass the command `settled`: the preset's fields, and over them those that flags gave."""

    @functools.wraps(command)
    def with_recipe(*args: Any, model: str, **given: Any) -> Any:
        flags = {name: given.pop(name, None) for name in Recipe.__struct_fields__}
        settled = settle(model, {k: v for k, v in flags.items() if v is not None})
        return command(*args, settled=settled, **given)

    decorated: Command = with_recipe
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    return decorated
