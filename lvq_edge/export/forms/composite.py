"""The composite form in C.

Where its only term is a squared Euclidean distance between a preprocessing and a link, the
Euclidean form's search does the work, so that the tuned kernels find the winner.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from lvq_edge.export.cost import Call, allowance
from lvq_edge.export.forms import euclidean, loops
from lvq_edge.export.forms.loops import Loop
from lvq_edge.export.kernels import routine_cost
from lvq_edge.export.tables import Block, CArray, StageCode, index_kind
from lvq_edge.fixed.forms import Composite, Euclidean
from lvq_edge.fixed.forms.composite import Term, peak_bits
from lvq_edge.fixed.forms.dissimilarities import LOG_TABLE, Divergence, Powers, Tangents, Weighted
from lvq_edge.fixed.model import FixedModel

NORMALISERS = {"length": "normalise", "mean and length": "centre"}
LEADING_ZEROS = Loop("leading_zeros")
FORMULAS = {
    "squares": "sum((z - w[k])^2)",
    "weighted": "sum(relevances[k] * (z - w[k])^2)",
    "absolute": "sum(|z - w[k]|)",
    "powers": "sum(powers[|z - w[k]|])",
    "tangents": "max(sum((z - w[k])^2) - sum((t . (z - w[k]))^2 for each tangent t of w[k]), 0)",
    "divergence": "max(sum(z log(z / w[k]) - z + w[k]), 0)",
}


@dataclass(frozen=True)
class TermCode:
    """One term of the sum: its tables, and the calls that it makes."""

    term: Term
    is_weighed: bool
    labels: np.ndarray | None  # None for the cost, which must not depend on what training finds

    @property
    def operation(self) -> str:
        return str(self.term.dissimilarity.__struct_config__.tag)

    @property
    def steps(self) -> list[str]:
        """The preprocessing between x and the map."""
        term = self.term
        steps = ["gather"] if term.columns is not None else []
        steps += ["align"] if term.align else []
        steps += [NORMALISERS[term.normalise]] if term.normalise != "none" else []
        return steps + (["mix"] if term.neighbours is not None else [])

    @property
    def only_projects(self) -> bool:
        return not self.steps and self.operation != "divergence"

    @property
    def drop(self) -> int:
        """The bits that normalising drops from a value whose leading bit is bit 31."""
        return 32 - peak_bits(self.term.dissimilarity.map.inputs)

    @property
    def set_source(self) -> str:
        """Where the C finds which set of relevances a prototype has."""
        assert isinstance(self.term.dissimilarity, Weighted)
        return loops.index_source(self.term.dissimilarity.map_indices, self.labels)

    @property
    def set_kind(self) -> str:
        return index_kind(self.term.dissimilarity.size - 1)

    @property
    def sums(self) -> list[Loop]:
        """The loops over the axes of a prototype."""
        dissimilarity = self.term.dissimilarity
        kind = loops.kind_of(dissimilarity.map)
        match dissimilarity:
            case Weighted():
                return [Loop("weighted", kind, "uint8")]
            case Powers():
                is_short = dissimilarity.powers.max() < 65536
                return [Loop("powers", kind, "uint16" if is_short else "int32")]
            case Tangents():
                return [Loop("squares", kind), Loop("tangent_dot", kind, "int16")]
            case Divergence():
                return [Loop("dot", "int16")]
        return [Loop(self.operation, kind)]

    def describe(self) -> list[str]:
        term, source, distance = self.term, "x", FORMULAS[self.operation]
        for step in self.steps:
            source = f"{step}({source})"
        if term.link:
            distance = f"link({distance})"
        if self.is_weighed:
            distance = f"{term.weight} * floor({distance} / 2^{term.shift})"
        return [loops.describe_map(term.dissimilarity.map, source), distance]

    def preprocessing(self) -> Iterator[Call]:
        inputs = self.term.dissimilarity.map.inputs
        for step in self.steps:
            if step == "align" and self.term.align:
                yield loops.projection(self.term.align)
            elif step in NORMALISERS.values():
                yield Loop(step).call(inputs, [LEADING_ZEROS.call(), Loop("inverse_root").call()])
            else:
                yield Loop(step).call(inputs)

    def embed(self) -> Call:
        linear = self.term.dissimilarity.map
        if self.only_projects:
            return loops.projection(linear)
        calls = [*self.preprocessing(), loops.projection(linear)]
        if self.operation == "divergence":
            calls.append(Loop("entropy").call(linear.rank, [LEADING_ZEROS.call(times=linear.rank)]))
        return loops.function("form: embed", calls, arrays=2 * linear.inputs if self.steps else 0)

    def distance(self) -> Call:
        dissimilarity, rank = self.term.dissimilarity, self.term.dissimilarity.map.rank
        tangents = dissimilarity.bases.shape[1] if isinstance(dissimilarity, Tangents) else 0
        counted = zip(self.sums, (1, tangents), strict=False)
        calls = [loop.call(rank, times=times) for loop, times in counted]
        calls += [Loop("link").call()] if self.term.link else []
        calls += [Loop("weigh").call()] if self.is_weighed else []
        # GCC multiplies by the length of a row in shifts and additions, one for each set bit.
        additions = min(rank.bit_count() - 1 + rank // 16, 3)
        items = additions if self.operation == "weighted" else tangents
        own = loops.function(f"form: distance {self.operation}", calls, items)
        return own.repeated(dissimilarity.size)

    def distance_tables(self, notes: Sequence[str]) -> Iterator[CArray]:
        own, sums = self.term.dissimilarity, self.sums[0]
        yield from loops.map_tables(own.map)
        meaning = (
            "log2(e w) for one prototype w" if self.operation == "divergence" else "One prototype"
        )
        yield CArray("prototypes", sums.kind, own.prototypes, f"{meaning} in each row.", notes)
        match own:
            case Weighted():
                yield CArray("relevances", "uint8", own.relevances, "One set in each row.")
                if self.set_source == "table":
                    purpose = "The row of relevances of each prototype."
                    yield CArray("relevance_sets", self.set_kind, own.map_indices, purpose)
            case Powers():
                yield CArray("powers", sums.extra_kind, own.powers, "The power of each |z - w|.")
            case Tangents():
                bases = own.bases.reshape(-1, own.map.rank)
                yield CArray("tangents", "int16", bases, "The tangents of each prototype in turn.")
            case Divergence():
                yield CArray("masses", "int32", own.masses, "log2(e) times the sum of each w.")

    def other_tables(self) -> Iterator[CArray]:
        term = self.term
        if term.columns is not None:
            yield CArray("columns", "uint16", term.columns, "The features that this term sees.")
        if term.gain_bits is not None:
            yield CArray(
                "gain_bits", "uint8", term.gain_bits, "The bits by which each value is magnified."
            )
        if term.neighbours is not None:
            yield CArray("neighbours", "int16", term.neighbours, "Each value's share of the next.")
        if term.link:
            yield CArray("knots", "uint16", term.link.knots, "The knots of the link.")
        if self.is_weighed:
            yield CArray(
                "weight", "int32", np.array([term.weight]), "The weight of this term in the sum."
            )


def code(model: FixedModel) -> StageCode:
    terms = _terms_of(model)
    described = [own.describe() for own in terms]
    if len(terms) == 1:
        summary = {"Distance": [described[0][0], f"d[k] = {described[0][1]}"]}
    else:
        summary = {"Distance": [f"d[k] = the sum of {len(terms)} terms for prototype w[k]"]}
        summary |= {f"Term {number}": lines for number, lines in enumerate(described, 1)}
    if inner := _as_euclidean(model):
        inner_code = euclidean.code(inner)
        calls = [
            _around_euclidean(model, links=1),
            loops.projection(terms[0].term.dissimilarity.map),
        ]
        context = inner_code.context["form"] | {"loops": loops.loops_in(Call(calls=calls))}
        context |= {"code": terms[0], "is_linked": bool(terms[0].term.link)}
        blocks = [*inner_code.blocks, *_blocks_around_euclidean(terms[0])]
        own = StageCode("forms/normalised.c.j2", summary, blocks, {"form": context})
        return replace(own, kernels=inner_code.kernels, test_inputs=likely_inputs(model))
    return StageCode(
        "forms/composite.c.j2",
        summary,
        _blocks(model, terms, loops.prototype_notes(model)),
        {"form": loops.context(model, _search(terms)) | {"terms": terms}},
        test_inputs=likely_inputs(model),
    )


def cost(model: FixedModel, target: str, later: Call) -> Call:
    terms = [replace(term, labels=None) for term in _terms_of(model)]
    if inner := _as_euclidean(model):
        name, is_tuned = "normalised", routine_cost(euclidean.shape_of(inner), target) is not None
        # The tuned search links no distance, or under rules those of the two nearest classes.
        links = 2 * bool(model.rules) if is_tuned else model.form.size
        own = euclidean.search(inner, target)
        if _around_euclidean(model, links).calls:
            blocks = [b for b in _blocks_around_euclidean(terms[0]) if links or b.name != "curve"]
            own = _around_euclidean(model, links, [own]) + loops.table_cost(blocks)
    else:
        name, is_tuned = "composite", False
        own = _search(terms) + loops.table_cost(_blocks(model, terms))
    parts = Counter(part for term in terms for part in (term.operation, *term.steps))
    parts["further term"] = len(terms) - 1
    own += loops.selection(model, name, is_tuned, model.form.size)
    return later + own + loops.form_allowance(name) + allowance(parts)


def likely_inputs(model: FixedModel) -> np.ndarray:
    """For each prototype, an input that the last term to see each column takes near it."""
    x = np.zeros((model.form.size, model.form.inputs))
    for term in (own.term for own in _terms_of(model)):
        z = term.dissimilarity.prototypes
        if isinstance(term.dissimilarity, Divergence):
            z = np.exp2(np.minimum(z / 2**term.dissimilarity.fraction, 16)) / np.e
        seen = slice(None) if term.columns is None else term.columns
        x[:, seen] = loops.inputs_for(term.dissimilarity.map, z)
    return x


def _terms_of(model: FixedModel) -> list[TermCode]:
    assert isinstance(model.form, Composite)
    terms = model.form.terms
    is_weighed = len(terms) > 1 or (terms[0].weight, terms[0].shift) != (1, 0)
    return [TermCode(term, is_weighed, model.labels) for term in terms]


def _search(terms: list[TermCode]) -> Call:
    point_bytes = sum(
        2 * own.term.dissimilarity.map.rank + 6 * (own.operation == "divergence") for own in terms
    )
    embeds, distances = [own.embed() for own in terms], [own.distance() for own in terms]
    return loops.search(embeds, distances, point_bytes)


def _blocks(model: FixedModel, terms: list[TermCode], notes: Sequence[str] = ()) -> list[Block]:
    blocks = []
    for number, own in enumerate(terms, 1):
        tables = [*own.distance_tables(notes), *own.other_tables()]
        blocks.append(Block(f"term{number}", sorted(tables, key=lambda table: -table.item_size)))
        if own.term.align:
            blocks.append(Block(f"term{number}_scales", loops.map_tables(own.term.align)))
    if any(own.operation == "divergence" for own in terms):
        knots = CArray("knots", "uint16", LOG_TABLE, "log2 from 1 to 2.")
        blocks.append(Block("logarithms", [knots]))
    return [*blocks, Block("tables", [loops.label_table(model)])]


def _as_euclidean(model: FixedModel) -> FixedModel | None:
    """The model without its preprocessing and its link, if what is left is Euclidean."""
    own = _terms_of(model)[0]
    if own.is_weighed or own.operation != "squares" or {"gather", "align"} & set(own.steps):
        return None
    squares = own.term.dissimilarity
    return structs.replace(model, form=Euclidean(squares.map, squares.prototypes))


def _around_euclidean(model: FixedModel, links: int, search: Sequence[Call] = ()) -> Call:
    own = _terms_of(model)[0]
    calls = list(own.preprocessing())
    if links and own.term.link:
        calls.append(Loop("link").call(times=links))
    arrays = 2 * model.form.inputs if own.steps else 0
    return loops.function("form: preprocess and search", [*calls, *search], arrays=arrays)


def _blocks_around_euclidean(own: TermCode) -> list[Block]:
    """The link has a block of its own, so that the linker drops it where no distance is needed."""
    knots = [table for table in own.other_tables() if table.name == "knots"]
    steps = [table for table in own.other_tables() if table.name != "knots"]
    return [Block(name, tables) for name, tables in (("term", steps), ("curve", knots)) if tables]
