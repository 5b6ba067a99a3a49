"""The options of `train`. The command line and `lvq_edge.train` are both made from this class."""

import dataclasses
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from lvq_edge.errors import LvqError, require
from lvq_edge.targets import TARGETS
from lvq_edge.training.presets import PRESETS, settle
from lvq_edge.training.recipe import CHOICES, DISTANCES, OBJECTIVES, Recipe, spelled

BUDGETS, RECORDINGS, MODEL, GOAL = "Budgets", "Recordings", "Model", "What to optimise"
RULES, TRAINING = "Rejecting rows, and sets of classes", "Training"
# The fields of the recipe whose flag has another name.
RECIPE_FIELDS = {
    "prototypes": "per_class",
    "class_weight": "class_weights",
    "error_cost": "error_costs",
}
# The search chooses these, so even their default value is a choice of the user's.
SEARCHED = {"metric", "local", "rank", "per_class", "cost", "slope", "noise", "sampling", "seed"}
WINDOWS_A_BLOCK = 8


class Flag(NamedTuple):
    group: str
    help: str
    metavar: str | None
    choices: tuple[str, ...]
    kilo: int  # what the suffix k stands for, where an amount may have one


def flag(
    group: str,
    help: str,
    metavar: str | None = None,
    *,
    default: Any = None,
    choices: Iterable[str] = (),
    kilo: int = 0,
) -> Any:
    about = Flag(group, help, metavar, tuple(choices), kilo)
    return dataclasses.field(default=default, metadata={"flag": about})


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The search chooses whatever is None."""

    target: str = flag(BUDGETS, "The core that they hold on.", default="cortex-m4", choices=TARGETS)
    flash: int | None = flag(BUDGETS, "Bytes of flash.  [default: 4k]", "BYTES", kilo=1024)
    cycles: int | None = flag(BUDGETS, "Cycles for one prediction.", "N", kilo=1000)

    window: int | None = flag(RECORDINGS, "DATA is raw samples: classify windows of N.", "N")
    hop: int | None = flag(RECORDINGS, "Samples between windows.  [default: half a window]", "N")
    features: str | None = flag(
        RECORDINGS, "The families of window features to choose from, as in mean,bands.", "LIST"
    )
    whole_rows: str | None = flag(
        RECORDINGS,
        "Each row is one window, ordered x0 y0 x1 y1 (by-sample) or x0 x1 y0 y1.",
        choices=("by-sample", "by-channel"),
    )

    optimize: str | None = flag(GOAL, f"What to maximise: {spelled(OBJECTIVES)}.", "NAME")
    positive: str | None = flag(GOAL, "The class to detect.  [default: the rarer of two]", "CLASS")
    class_weight: dict[Any, float] | None = flag(
        GOAL, "What a row of this class counts for, in place of 1. Repeatable.", "CLASS=W"
    )
    error_cost: dict[Any, float] | None = flag(
        GOAL, "What this confusion costs, in place of 1. Repeatable.", "TRUE:ANSWER=C"
    )

    reject_cost: float | None = flag(RULES, "Answer 'ambiguous' at this cost; an error is 1.", "C")
    reject_rate: float | None = flag(RULES, "Call the likeliest errors ambiguous: this share.", "R")
    outlier_cost: float | None = flag(RULES, "Answer 'outlier' at this cost.", "C")
    outlier_rate: float | None = flag(
        RULES, "Reject outliers, and at most this share of ordinary rows with them.", "R"
    )
    false_positive_rate: float | None = flag(
        RULES, "Call at most this share of the other classes' rows --positive.", "R"
    )
    conformal: float | None = flag(
        RULES, "Give sets of classes that miss the true one in this share of each class.", "R"
    )

    model: str = flag(
        MODEL, "The member of the LVQ family.", "NAME", default="auto", choices=("auto", *PRESETS)
    )
    prototypes: int | None = flag(MODEL, "Prototypes for each class.", "N")
    rank: int | None = flag(MODEL, "The rank of the metric.", "N")
    distance: str | None = flag(
        MODEL,
        f"{spelled(DISTANCES)}; or a sum with learned weights, such as l1@a,b+pearson@c..h.",
        "NAME",
    )
    metric: str | None = flag(MODEL, "What to learn of the distance.", choices=CHOICES["metric"])
    local: str | None = flag(MODEL, "A metric for each of these.", choices=CHOICES["local"])
    tangents: int | None = flag(MODEL, "Directions that each prototype ignores.", "N")
    support: int | None = flag(MODEL, "Rows in each relational prototype.", "N")

    cost: str | None = flag(TRAINING, "The cost function.", "NAME", choices=CHOICES["cost"])
    slope: float | None = flag(TRAINING, "Border sensitivity: the sigmoid's last slope.", "S")
    noise: float | None = flag(TRAINING, "Input noise while training, in deviations.", "D")
    generative: float | None = flag(TRAINING, "Keep prototypes typical of their rows.", "W")
    border: float | None = flag(TRAINING, "Draw prototypes to the class borders.", "W")
    regularization: float | None = flag(TRAINING, "Keep the metric from collapsing.", "W")
    cooperation: str | None = flag(
        TRAINING, "Begin with all prototypes learning from a row.", choices=CHOICES["cooperation"]
    )
    start: str | None = flag(TRAINING, "Where the prototypes start.", choices=CHOICES["start"])
    grow: bool | None = flag(TRAINING, "Add prototypes where the errors are.")
    sampling: str | None = flag(TRAINING, "Which rows to train on.", choices=CHOICES["sampling"])
    seed: int = flag(TRAINING, "The seed of all random choices.", "N", default=0)
    scheduler: str | None = flag(
        TRAINING, "Run the search on a Dask cluster; its workers see the data.", "ADDRESS"
    )

    def __post_init__(self) -> None:
        for name, about in flags().items():
            value = getattr(self, name)
            is_known = value is None or not about.choices or value in about.choices
            require(is_known, f"{name} is {value!r}; choose from {', '.join(about.choices)}")
        for name in ("prototypes", "rank", "tangents", "support"):
            count = getattr(self, name)
            require(count is None or count > 0, f"--{name} must be 1, 2, 3...")
        require(0 <= self.seed < 1 << 32, f"--seed must be from 0 to {(1 << 32) - 1}")
        require(
            self.window is not None or (self.hop, self.features, self.whole_rows) == (None,) * 3,
            "--hop, --features and --whole-rows need --window",
        )
        require(
            not self.whole_rows or self.hop in (None, self.window), "--whole-rows takes no --hop"
        )
        self.hyperparameters()
        if self.window is not None:
            self.feature_kinds()

    @classmethod
    def of(cls, **options: Any) -> "TrainConfig":
        """From Python values, or from amounts and lists as the command line spells them."""
        given = {name: value for name, value in options.items() if value is not None}
        for name, value in given.items():
            require(name in flags(), f"train has no option {name!r}; see `lvq-edge train --help`")
            value = plain(value)
            if kilo := flags()[name].kilo:
                value = amount(value, kilo)
            elif name == "features" and isinstance(value, list | tuple):
                value = ",".join(map(str, value))
            elif name == "positive":
                value = str(value)
            elif isinstance(value, dict):
                value = {class_names(key): plain(number) for key, number in value.items()}
            given[name] = value
        try:
            return msgspec.convert(given, cls)
        except msgspec.ValidationError as error:
            raise LvqError(str(error).replace("- at `$.", "for `")) from error

    def hyperparameters(self) -> dict[str, Any]:
        """The fields of the recipe that are fixed. Classes and columns are still names."""
        usual, given = Recipe(), {}
        for name, value in dataclasses.asdict(self).items():
            field = RECIPE_FIELDS.get(name, name)
            is_fixed = value is not None and field in Recipe.__struct_fields__
            if is_fixed and (field in SEARCHED or value != getattr(usual, field)):
                given[field] = value
        return settle(self.model, given)

    def feature_kinds(self) -> list[str]:
        """The kinds of window feature to choose from. This also checks the window."""
        # These load NumPy, which `--help` goes without.
        from lvq_edge.fixed.frontend.features import KINDS
        from lvq_edge.fixed.frontend.windows import check_window

        check_window(self.window or 0, self.window_hop)
        known = list(dict.fromkeys(kind.family for kind in KINDS.values()))
        asked = known if self.features is None else self.features.lower().replace(",", " ").split()
        require(asked and set(asked) <= set(known), f"--features: choose from {', '.join(known)}")
        return [name for name, kind in KINDS.items() if kind.family in asked]

    @property
    def window_hop(self) -> int:
        """--hop, or its default."""
        length = self.window or 0
        return self.hop if self.hop is not None else length if self.whole_rows else length // 2

    @property
    def block_rows(self) -> int:
        """How many consecutive rows stay together where a long log is subsampled."""
        return 1 if self.whole_rows or not self.window else WINDOWS_A_BLOCK * self.window


def flags() -> dict[str, Flag]:
    return {field.name: field.metadata["flag"] for field in dataclasses.fields(TrainConfig)}


def plain(value: Any) -> Any:
    """A number of NumPy's as one of Python's."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def class_names(key: Any) -> Any:
    return tuple(map(str, key)) if isinstance(key, tuple) else str(key)


def amount(value: Any, kilo: int) -> int:
    """A positive whole number, where k and M multiply by `kilo` and its square."""
    match = re.fullmatch(r"(\d{1,12}(?:\.\d{1,6}(?= ?[km]))?) ?([km]?)i?b?", str(value).lower())
    count = int(float(match[1]) * kilo ** ["", "k", "m"].index(match[2])) if match else 0
    require(count > 0, f"{value!r} is not a positive number such as 3000 or 4k")
    return count
