"""The names of distances and objectives, some of which carry a number: lp:1.5, fbeta:2."""

import functools
from typing import NamedTuple

from lvq_edge.errors import LvqError, require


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
MAX_TERMS = 8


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
