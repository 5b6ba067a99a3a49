"""What to train, in plain names and numbers. The CLI, the estimators and the search all fill it.

The name of a distance or an objective may carry a number: lp:1.5, fbeta:2.
"""

import functools
import math
import numbers
from typing import NamedTuple

from msgspec import Struct

from lvq_edge.errors import LvqError, require

MAX_TERMS = 8

KOHONEN = ("lvq1", "olvq1", "lvq21", "lvq3")
MAX_SLOPE = 200
COUNTS = ("per_class", "total", "rank", "steps", "support")
REALS = ("slope", "rate", "noise", "generative", "border", "regularization")


class Named(NamedTuple):
    name: str
    number: float


class Parameter(NamedTuple):
    letter: str
    least: float
    most: float
    default: float | None = None


DISTANCES: dict[str, Parameter | None] = {
    "euclidean": None,
    "l1": None,
    "lp": Parameter("P", 0.5, 8),
    "kl": None,
    "cauchy-schwarz": None,
    "pearson": None,
    "rbf": Parameter("WIDTH", 0.1, 100, 1.0),
    "sobolev": Parameter("SHARE", 0.01, 0.99, 0.5),
    "complex": None,
    "precomputed": None,
}
OBJECTIVES: dict[str, Parameter | None] = {
    "accuracy": None,
    "balanced": None,
    "f1": None,
    "fbeta": Parameter("B", 0.01, 100),
    "sensitivity": Parameter("WEIGHT", 0.001, 0.999),
    "specificity": Parameter("WEIGHT", 0.001, 0.999),
    "auroc": None,
}


def spelled(known: dict[str, Parameter | None]) -> str:
    return ", ".join(
        name if p is None else f"{name}:{p.letter}" if p.default is None else f"{name}[:{p.letter}]"
        for name, p in known.items()
    )


def parsed(text: str, kind: str, known: dict[str, Parameter | None]) -> Named:
    name, colon, digits = text.strip().lower().partition(":")
    require(name in known, f"there is no {kind} {text!r}; choose from {spelled(known)}")
    parameter = known[name]
    if parameter is None:
        require(not colon, f"{name} takes no number")
        return Named(name, 0.0)
    letter, least, most, default = parameter
    try:
        number = float(digits) if colon or default is None else default
    except ValueError:
        raise LvqError(f"{name}:{letter} needs a number for {letter}") from None
    require(least <= number <= most, f"in {name}:{letter}, {letter} must be from {least} to {most}")
    return Named(name, number)


@functools.cache
def terms_of(distance: str) -> tuple[Named, ...]:
    """The terms of a sum such as `l1+pearson`, with l1 as lp:1."""
    terms = [parsed(text, "distance", DISTANCES) for text in distance.split("+")]
    require(len(terms) <= MAX_TERMS, f"a combination has at most {MAX_TERMS} distances")
    return tuple(Named("lp", 1.0) if term.name == "l1" else term for term in terms)


@functools.cache
def objective_of(optimize: str) -> Named:
    """f1 comes back as fbeta:1, and specificity:W as sensitivity:1-W."""
    objective = parsed(optimize, "objective", OBJECTIVES)
    if objective.name == "specificity":
        return Named("sensitivity", 1 - objective.number)
    return Named("fbeta", 1.0) if objective.name == "f1" else objective


CHOICES: dict[str, tuple[str, ...]] = {
    "metric": ("none", "diagonal", "matrix"),
    "local": ("class", "prototype"),
    "exemplars": ("median", "relational"),
    "cost": ("relative", "identity", "soft", "rslvq", "snpc", "celvq", *KOHONEN),
    "cooperation": ("gas", "harmonic"),
    "start": ("k-means", "mean", "random"),
    "sampling": ("uniform", "threshold", "probabilistic"),
}


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    distance: str = "euclidean"  # a name, or a sum of them: "l1+pearson"
    groups: tuple[tuple[int, ...], ...] = ()  # the columns of each term, if not the whole row
    metric: str = "matrix"
    local: str | None = None  # a metric for each "class" or "prototype"
    rank: int | None = None  # None is full rank
    tangents: int = 0
    exemplars: str | None = None  # prototypes are rows ("median") or mixtures of them
    support: int | None = None  # rows in a mixture

    cost: str = "relative"
    slope: float = 25.0  # border sensitivity: where the slope of the transfer function ends
    generative: float = 0.0
    border: float = 0.0
    regularization: float = 0.0
    reject_cost: float | None = None  # an error costs 1
    outlier_cost: float | None = None

    optimize: str = "accuracy"
    positive: int | None = None
    class_weights: tuple[float, ...] = ()
    error_costs: tuple[tuple[float, ...], ...] = ()  # true class x answer

    per_class: int = 3
    total: int | None = None  # in place of `per_class`; the classes with more errors get more
    grow: bool = False  # start with one prototype a class and add more, instead of pruning
    start: str = "k-means"
    cooperation: str | None = None
    sampling: str | None = None  # None chooses it from the number of rows
    noise: float = 0.0  # added to the inputs while training, in deviations
    rate: float = 0.07
    steps: int | None = None  # batches; None chooses it from the number of rows
    seed: int = 0

    def __post_init__(self) -> None:
        check_values(self)
        check_distance(self)
        check_method(self)

    @property
    def terms(self) -> tuple[Named, ...]:
        return terms_of(self.distance)

    @property
    def objective(self) -> Named:
        return objective_of(self.optimize)

    @property
    def has_rank(self) -> bool:
        return self.metric == "matrix"

    @property
    def is_combined(self) -> bool:
        return len(self.terms) > 1 or bool(self.groups)

    @property
    def is_precomputed(self) -> bool:
        return self.terms[0].name == "precomputed"

    @property
    def is_penalised(self) -> bool:
        return bool(self.generative or self.border or self.regularization)

    @property
    def rejects(self) -> bool:
        return bool(self.reject_cost or self.outlier_cost)

    @property
    def has_free_prototypes(self) -> bool:
        """Whether further descent on the cost alone, as in fine-tuning, suits the prototypes."""
        return not (self.exemplars or self.cost in KOHONEN or self.generative or self.border)

    def check_classes(self, classes: int) -> None:
        sizes = {len(self.class_weights), len(self.error_costs), *map(len, self.error_costs)}
        require(
            sizes <= {0, classes}, f"class weights and error costs must cover {classes} classes"
        )
        require(0 <= (self.positive or 0) < classes, "the positive class is not one of the classes")
        needs_one = self.objective.name in ("sensitivity", "auroc")
        require(
            self.positive is not None or not needs_one, f"{self.optimize} needs a positive class"
        )


def check_values(recipe: Recipe) -> None:
    for name, known in CHOICES.items():
        value = getattr(recipe, name)
        is_unset = value is None and name not in ("metric", "cost", "start")
        require(is_unset or value in known, f"{name} is {value!r}; choose from {', '.join(known)}")
    for name in (*COUNTS, *REALS, "tangents", "reject_cost", "outlier_cost"):
        value = getattr(recipe, name)
        require(value is None or isinstance(value, numbers.Real), f"{name} must be a number")
    for name in COUNTS:
        value = getattr(recipe, name)
        require(value is None or (value > 0 and value % 1 == 0), f"{name} must be 1, 2, 3...")
    require(recipe.tangents >= 0 and recipe.tangents % 1 == 0, "tangents must be 0, 1, 2...")
    require(recipe.seed >= 0, "the seed must be 0 or more")
    require(0 < recipe.slope <= MAX_SLOPE, f"slope must be above 0 and at most {MAX_SLOPE}")
    require(0 < recipe.rate <= 10, "the learning rate must be above 0 and at most 10")
    require(0 <= recipe.noise <= 10, "noise must be from 0 to 10 deviations")
    for name in ("generative", "border", "regularization"):
        require(0 <= getattr(recipe, name) <= 1000, f"{name} must be from 0 to 1000")
    for name in ("reject_cost", "outlier_cost"):
        value, words = getattr(recipe, name), name.replace("_", " ")
        require(value is None or 0 < value < 1, f"the {words} must be between 0 and 1")
    are_positive = all(0 < weight < math.inf for weight in recipe.class_weights)
    require(are_positive, "class weights must be above 0 and finite")
    if recipe.error_costs:
        costs = [cost for row in recipe.error_costs for cost in row]
        require(all(0 <= c < math.inf for c in costs), "error costs must be 0 or more, and finite")
        require(any(costs), "every error cost is 0")
        free = all(not any(row[a : a + 1]) for a, row in enumerate(recipe.error_costs))
        require(free, "a right answer costs nothing, so the diagonal of the error costs must be 0")
    require(
        recipe.objective.name in ("accuracy", "balanced") or not recipe.error_costs,
        f"{recipe.optimize} weighs the errors itself, so it takes no error costs",
    )


def check_distance(recipe: Recipe) -> None:
    names, is_learned = {term.name for term in recipe.terms}, recipe.metric != "none"
    is_alone = not recipe.is_combined
    require(len(recipe.groups) in (0, len(recipe.terms)), "each distance needs its own columns")
    require(recipe.rank is None or recipe.has_rank, "only a matrix metric has a rank")
    require(not recipe.local or is_learned, "only a learned metric can be local")
    require(
        not recipe.local or (is_alone and names == {"euclidean"} and not recipe.tangents),
        "a local metric exports only with the plain Euclidean distance, without tangents",
    )
    require(
        not recipe.tangents or names <= {"euclidean", "rbf", "pearson", "cauchy-schwarz"},
        f"tangents rest on a real orthogonal projection, which {recipe.distance} does not have",
    )
    require(
        not (recipe.has_rank and "kl" in names),
        "a matrix would give kl negative values; use a diagonal metric, as in grlvq",
    )
    require(
        not (recipe.has_rank and "sobolev" in names),
        "a matrix metric already spans the slopes that sobolev adds; use a diagonal one (grlvq)",
    )
    if "precomputed" in names:
        require(is_alone, "precomputed dissimilarities have no columns to combine over")
        require(recipe.exemplars, "precomputed dissimilarities need the model median or relational")
        require(not is_learned, "precomputed dissimilarities have no features to learn a metric on")
        require(not recipe.noise, "precomputed dissimilarities have no features to add noise to")
    require(
        not recipe.border or not (recipe.local or recipe.tangents or recipe.exemplars),
        "the border penalty needs prototypes that are free points of one space",
    )
    require(not recipe.regularization or is_learned, "there is no learned metric to regularise")
    require(
        not recipe.regularization or (is_alone and not names & {"sobolev", "complex"}),
        f"regularization needs a plain matrix or gains, which {recipe.distance} does not have",
    )


def check_method(recipe: Recipe) -> None:
    require(
        recipe.support is None or recipe.exemplars == "relational", "only relational has a support"
    )
    if recipe.exemplars:
        require(
            not (recipe.local or recipe.tangents or recipe.grow or recipe.cost in KOHONEN),
            f"{recipe.exemplars} prototypes are tied to rows, so they take no local metric,"
            " tangents, growth or Kohonen rule",
        )
    if recipe.exemplars == "relational":
        require(
            recipe.metric == "none",
            "relational compares rows under a fixed dissimilarity, so it learns no metric",
        )
    if recipe.exemplars == "median" and recipe.metric == "none":
        require(
            recipe.cost == "relative"
            and recipe.sampling in (None, "uniform")
            and not (recipe.cooperation or recipe.noise),
            "median searches the rows under the relative cost; without a metric to learn, it takes"
            " no other cost, sampling, cooperation or noise",
        )
    if recipe.exemplars == "median" or recipe.cost in KOHONEN:
        method = recipe.exemplars or recipe.cost
        require(
            not (recipe.is_penalised or recipe.rejects or recipe.objective.name == "auroc"),
            f"{method} follows no gradient, which penalties, reject costs and auroc need",
        )
    require(
        recipe.cost not in KOHONEN or (recipe.metric == "none" and not recipe.tangents),
        f"{recipe.cost} has no cost from which to learn a metric or tangents",
    )
    require(
        recipe.cost not in KOHONEN or recipe.sampling in (None, "uniform"),
        f"{recipe.cost} diverges on the rows near the border alone, which sampling would pick",
    )
