"""A model's design in a few words."""

from lvq_edge.fixed.forms import Form
from lvq_edge.fixed.forms.linear import NARROW_BITS
from lvq_edge.training.recipe import Recipe


def description(recipe: Recipe, size: int, shortlist: int, bits: int) -> str:
    parts = [f"{size} prototypes"]
    parts += [recipe.exemplars] if recipe.exemplars else []
    parts += [f"{recipe.distance} distance"] if recipe.distance != "euclidean" else []
    parts += [f"{recipe.tangents} tangents"] if recipe.tangents else []
    parts += [f"rank {recipe.rank}" if recipe.rank else "full rank"] if recipe.has_rank else []
    parts += ["diagonal metric"] if recipe.metric == "diagonal" else []
    parts += [f"a metric for each {recipe.local}"] if recipe.local else []
    parts += [f"shortlist {shortlist}"] if shortlist else []
    parts += ["16-bit tables"] if bits > NARROW_BITS else []
    return ", ".join(parts)


def shortlist_and_bits(form: Form) -> tuple[int, int]:
    shortlist, linear = getattr(form, "shortlist", None), getattr(form, "map", None)
    return shortlist.length if shortlist else 0, linear.bits if linear else NARROW_BITS
