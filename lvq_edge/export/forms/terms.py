"""One term of a summed distance in C: its tables, and the calls that it makes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lvq_edge.export.forms.linear import map_tables
from lvq_edge.export.forms.loops import Loop, kind_of
from lvq_edge.export.loop_costs import Call, projection
from lvq_edge.export.tables import CArray, index_kind
from lvq_edge.fixed.forms import dissimilarities
from lvq_edge.fixed.forms.shaping import peak_bits
from lvq_edge.fixed.forms.summed import Summed, Term
from lvq_edge.fixed.model import FixedModel

NORMALISERS = {"length": "normalise", "mean and length": "centre"}
ZEROS = Call(Loop("zeros"))


@dataclass(frozen=True)
class TermCode:
    term: Term
    is_weighed: bool

    @property
    def job(self) -> str:
        return str(self.term.dissimilarity.__struct_config__.tag)

    @property
    def steps(self) -> list[str]:
        """What prepares the row for the map."""
        term = self.term
        steps = ["gather"] if term.columns is not None else []
        steps += ["align"] if term.align else []
        steps += [NORMALISERS[term.normalise]] if term.normalise != "none" else []
        return steps + (["mix"] if term.neighbours is not None else [])

    @property
    def only_projects(self) -> bool:
        return not self.steps and self.job != "divergence"

    @property
    def drop(self) -> int:
        return 32 - peak_bits(self.term.dissimilarity.map.inputs)

    @property
    def owner_kind(self) -> str:
        return index_kind(self.term.dissimilarity.size - 1)

    @property
    def sums(self) -> list[Loop]:
        """The loops over the axes of a prototype."""
        dissimilarity = self.term.dissimilarity
        kind = kind_of(dissimilarity.map)
        match dissimilarity:
            case dissimilarities.Weighted():
                return [Loop("weighted", kind, "uint8")]
            case dissimilarities.Powers():
                return [
                    Loop(
                        "powers", kind, "uint16" if dissimilarity.powers.max() < 65536 else "int32"
                    )
                ]
            case dissimilarities.Tangents():
                return [Loop("squares", kind), Loop("along", kind, "int16")]
            case dissimilarities.Divergence():
                return [Loop("dot", "int16")]
        return [Loop(self.job, kind)]

    def preparing(self) -> Iterator[Call]:
        """The calls of `steps`."""
        inputs = self.term.dissimilarity.map.inputs
        for step in self.steps:
            if step == "align" and self.term.align:
                yield projection(self.term.align)
            elif step in NORMALISERS.values():
                yield Call(Loop(step), inputs, [ZEROS, Call(Loop("inverse_root"))])
            else:
                yield Call(Loop(step), inputs)

    def embed(self) -> Call:
        linear = self.term.dissimilarity.map
        if self.only_projects:
            return projection(linear)
        calls = [*self.preparing(), projection(linear)]
        if self.job == "divergence":
            calls.append(Call(Loop("entropy"), linear.rank, [ZEROS._replace(times=linear.rank)]))
        return Call("embed", calls=calls, buffer=2 * linear.inputs if self.steps else 0)

    def distance(self) -> Call:
        dissimilarity = self.term.dissimilarity
        tangents = (
            dissimilarity.bases.shape[1]
            if isinstance(dissimilarity, dissimilarities.Tangents)
            else 0
        )
        counted = zip(self.sums, (1, tangents), strict=False)
        calls = [Call(loop, dissimilarity.map.rank, times=times) for loop, times in counted]
        calls += [Call(Loop("link"))] if self.term.link else []
        calls += [Call(Loop("weigh"))] if self.is_weighed else []
        # GCC multiplies by the length of a line in shifts and additions, one for each set bit.
        steps = min(dissimilarity.map.rank.bit_count() - 1 + dissimilarity.map.rank // 16, 3)
        turns = steps if self.job == "weighted" else tangents
        return Call(f"distance {self.job}", turns, calls, dissimilarity.size)

    def measure_tables(self, notes: Sequence[str]) -> Iterator[CArray]:
        dissimilarity, sums = self.term.dissimilarity, self.sums[0]
        yield from map_tables(dissimilarity.map)
        meaning = "log2(e w) for one prototype w" if self.job == "divergence" else "One prototype"
        yield CArray("prototypes", sums.kind, dissimilarity.prototypes, f"{meaning} a line.", notes)
        match dissimilarity:
            case dissimilarities.Weighted():
                yield CArray("relevances", "uint8", dissimilarity.relevances, "One set a line.")
                yield CArray(
                    "owners", self.owner_kind, dissimilarity.owners, "The set of each prototype."
                )
            case dissimilarities.Powers():
                yield CArray("powers", sums.third, dissimilarity.powers, "The power of each gap.")
            case dissimilarities.Tangents():
                bases = dissimilarity.bases.reshape(-1, dissimilarity.map.rank)
                yield CArray("tangents", "int16", bases, "Those of each prototype in turn.")
            case dissimilarities.Divergence():
                yield CArray(
                    "masses", "int32", dissimilarity.masses, "log2(e) times the sum of each w."
                )

    def other_tables(self) -> Iterator[CArray]:
        term = self.term
        if term.columns is not None:
            yield CArray("columns", "uint16", term.columns, "The features that this term sees.")
        if term.zooms is not None:
            yield CArray("zooms", "uint8", term.zooms, "The bits by which each value is magnified.")
        if term.neighbours is not None:
            yield CArray("neighbours", "int16", term.neighbours, "Each value's share of the next.")
        if term.link:
            yield CArray("knots", "uint16", term.link.knots, "From the measure to the distance.")
        if self.is_weighed:
            yield CArray("weight", "int32", np.array([term.weight]), "Of this term in the sum.")


def terms_of(model: FixedModel) -> list[TermCode]:
    assert isinstance(model.form, Summed)
    terms = model.form.terms
    return [TermCode(term, len(terms) > 1 or (term.weight, term.shift) != (1, 0)) for term in terms]
