"""The members of the LVQ family, each as the fields of the recipe that it fixes."""

import re
from typing import Any

from lvq_edge.errors import require
from lvq_edge.training.recipe import KOHONEN, Recipe, terms_of

PLAIN = {"metric": "none", "cost": "relative"}
PRESETS: dict[str, dict[str, Any]] = {
    **{rule: PLAIN | {"cost": rule} for rule in KOHONEN},
    "glvq": PLAIN,
    "grlvq": PLAIN | {"metric": "diagonal"},
    "gmlvq": PLAIN | {"metric": "matrix"},
    "lgrlvq": PLAIN | {"metric": "diagonal", "local": "class"},
    "lgmlvq": PLAIN | {"metric": "matrix", "local": "class"},
    "gtlvq": PLAIN | {"tangents": 3},
    **{cost: PLAIN | {"cost": cost} for cost in ("rslvq", "snpc", "celvq")},
    "sng": PLAIN | {"cooperation": "gas"},
    "srng": PLAIN | {"metric": "diagonal", "cooperation": "gas"},
    "median": PLAIN | {"exemplars": "median"},
    "relational": PLAIN | {"exemplars": "relational"},
}
COLUMNS = re.compile(r"@[^+]*")  # of a term, as in l1@a,b+pearson@c..h


def settle(model: str, given: dict[str, Any]) -> dict[str, Any]:
    """The preset's fields, overridden by those `given` and completed by what they imply.

    Classes and columns may still be names. A senseless combination is refused here already.
    """
    preset = PRESETS.get(model, {})
    if "tangents" in preset and "rank" in given and not given.keys() & {"metric", "tangents"}:
        given = {"tangents" if name == "rank" else name: value for name, value in given.items()}
    fields = preset | given
    fields = implied(fields) | fields
    require(
        model not in PRESETS or fields.get("exemplars") == preset.get("exemplars"),
        f"{model} needs features; precomputed dissimilarities need the model median or relational",
    )
    unnamed = {k: v for k, v in fields.items() if k != "positive" and not isinstance(v, dict)}
    unnamed["distance"] = COLUMNS.sub("", fields.get("distance", "euclidean"))
    Recipe(**unnamed)
    return fields


def implied(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that follow from others, such as the only metric that a distance can take."""
    terms = terms_of(COLUMNS.sub("", fields.get("distance", "euclidean")))
    names, implications = {term.name for term in terms}, dict[str, Any]()
    if "rank" not in fields:
        if len(terms) > 1 or names & {"pearson", "cauchy-schwarz", "precomputed"}:
            implications["metric"] = "none"
        elif names & {"lp", "kl", "sobolev"}:
            implications["metric"] = "diagonal"
    if "precomputed" in names:
        implications |= {"exemplars": "relational", "noise": 0.0}
    if fields.get("cost") in KOHONEN:
        implications["metric"] = "none"
    if fields.get("cost") in (*KOHONEN, "identity") and not fields.get("reject_cost"):
        implications["slope"] = Recipe().slope
    if fields.get("exemplars") == "median" and fields.get("metric") == "none":
        implications["noise"] = 0.0
    return implications
