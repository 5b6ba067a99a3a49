"""What is said about a model and its results, as plain data for the terminal and the HTML page.

`info` and `export` come here, so this module must load neither Matplotlib, Numba nor Polars.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from msgspec import to_builtins

from lvq_edge.data.dataset import Dataset
from lvq_edge.export.budget import Limits
from lvq_edge.export.footprint import estimate
from lvq_edge.export.header import model_hash
from lvq_edge.fixed.arithmetic import MARGIN_ONE
from lvq_edge.fixed.decision.conformal import Conformal
from lvq_edge.fixed.decision.rules import Rules
from lvq_edge.fixed.forms import Form
from lvq_edge.fixed.frontend.base import PassThrough
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.report.tally import Tally, class_rates
from lvq_edge.saved.model import SavedModel, Tried, description, shortlist_and_bits
from lvq_edge.targets import bounded_figures, members
from lvq_edge.text import counted, listing, percent
from lvq_edge.training import objectives

CANDIDATES_SHOWN = 7
# Balancing the classes helps one that is mistaken for a class with this many times its rows.
IMBALANCE = 1.5
WITHOUT_RULES = ", with the rules switched off"

# Each line is shown where the results of `evaluate --json` have its key.
RESULT_LINES = (
    ("ambiguous", "Rejected", "{rejected:.2%}: {ambiguous:.2%} ambiguous, {outliers:.2%} outliers"),
    ("accuracy", "Accuracy", "{accuracy:.2%}"),
    ("ambiguous", "", "of those answered; {accuracy_without_rejecting:.2%} if none were rejected"),
    ("balanced_accuracy", "Balanced", "{balanced_accuracy:.2%}, the mean recall of the classes"),
    ("cost", "Cost", "{cost:.4f} a {unit}, where an error costs 1 and a rejection --reject-cost"),
    (
        "false_positive_rate",
        "False pos.",
        "{false_positive_rate:.2%} of the other classes' {unit}s are taken for the positive class",
    ),
    ("coverage", "Coverage", "{coverage:.2%} of the sets hold the true class"),
    ("coverage", "Set size", "{mean_set_size:.2f} classes on average; {empty_sets:.2%} are empty"),
)
LEARNED = {
    "none": "nothing, since the data shows no clear change; --method gain forces a correction",
    "gain": "a gain and an offset for each column",
    "rotation": "one rotation of the x, y and z columns",
    "matrix": "a full matrix and an offset",
    "tangent": "tangents: directions of change that each prototype ignores",
}


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # The leading columns hold names, and the others numbers.
    marked: int | None = None  # the row that stands out

    @classmethod
    def of(cls, columns: dict[str, list[str]]) -> "TextTable":
        return cls(list(columns), list(map(list, zip(*columns.values(), strict=True))))


class Fact(NamedTuple):
    """One named statement. Notes and warnings are facts of the names "Note" and "Warning"."""

    name: str
    text: str
    table: TextTable | None = None


class Summary(NamedTuple):
    facts: list[Fact]
    values: dict[str, Any] | None = None  # what `--json` prints, for the commands that have it


# The summary of each command.


def of_training(model: SavedModel, dataset: Dataset, notes: list[str]) -> Summary:
    rows = counted(len(dataset.labels), model.fixed.frontend.unit)
    facts = [
        Fact("Data", f"{rows}, {len(dataset.classes)} classes"),
        Fact("Label", model.record.label_column or "the names of the files or folders"),
        *input_facts(model),
        *(Fact("Note", note) for note in notes),
        *(Fact("Warning", warning) for warning in dataset.warnings),
        *search_facts(model),
        *stage_facts(model, "classifier"),
        *held_out_facts(model),
        *decision_facts(model),
        footprint_fact(model, model.record.target),
    ]
    return Summary(facts)


def of_model(model: SavedModel, target: str) -> Summary:
    fixed, record, bounds = model.fixed, model.record, model.fixed.bounds()
    unnamed = "no column: it was trained on the names of files or folders, or from Python"
    largest = "; ".join(f"{name} {bound:,}" for name, bound in bounds.items())
    facts = [
        Fact("Label", record.label_column or unnamed),
        *input_facts(model),
        Fact("Classes", f"{len(model.classes)}: {listing(model.classes)}"),
        *stage_facts(model, "classifier"),
        *held_out_facts(model),
        *decision_facts(model),
        footprint_fact(model, target),
        Fact("Bounds", f"no input can overflow a sum. The largest possible values: {largest}"),
        Fact("Hash", f"{hash_of(model)}, which is MODEL_HASH in its headers"),
    ]
    values = {
        "hash": hash_of(model),
        "features": model.features,
        "classes": model.classes,
        "sample_rate": fixed.frontend.sample_rate,
        "held_out": held_out_values(model),
    }
    for stage in fixed.stages:
        values |= STAGES[type(stage)].values(stage, model)
    if calibration := record.calibration:
        values["rules"] = to_builtins(calibration.targets) | {"rows": calibration.rows}
    values |= {"prototypes": fixed.form.size, "target": target}
    return Summary(facts, values | estimate(fixed, target)._asdict() | {"bounds": bounds})


def of_export(model: SavedModel, target: str, limits: Limits) -> Summary:
    """The footprint on the core where the budget binds, and then on the target's other cores."""
    record, facts = model.record, []
    first = limits.target if limits.target.startswith(target) else target
    given = Limits(
        record.target, limits.flash or record.flash_budget, limits.cycles or record.cycle_budget
    )
    for core in [first, *(core for core in members(target) if core not in members(first))]:
        facts.append(footprint_fact(model, core, "Footprint" if core == first else "Also"))
        cost = estimate(model.fixed, core)
        if over := given.exceeded(cost.flash, cost.cycles):
            budget = " ".join(f"{flag} {limit}" for flag, (limit, _) in over.items())
            note = f"On {core} that is over {budget}, the budget for {given.target}."
            facts.append(Fact("Note", f"{note} To meet it there, train with --target {core}."))
    return Summary(facts)


def of_evaluation(tally: Tally) -> Summary:
    results, unit = tally.results(), tally.model.fixed.frontend.unit
    facts = [Fact(f"{unit.title()}s", f"{results['rows']:,}")]
    facts += [
        Fact(name, text.format(unit=unit, **results))
        for key, name, text in RESULT_LINES
        if key in results
    ]
    columns = class_columns(tally.model, tally.confusion, tally.classes, tally.coverages)
    facts[-1] = facts[-1]._replace(table=TextTable.of(columns))
    return Summary(facts, results)


def of_adaptation(
    old: SavedModel,
    rows: int,
    model: SavedModel,
    method: str,
    before: float,
    after: float,
    notes: list[str],
) -> Summary:
    """`model` was adapted from `old` on so many `rows`. The rest is as in `Adapted`."""
    target, unit = old.record.target, old.fixed.frontend.unit
    added = np.subtract(estimate(model.fixed, target), estimate(old.fixed, target))
    cost = "{:+} B flash, {:+} B RAM, {:+} cycles (estimates)".format(*added)
    change = f"{percent(before)} before, {percent(after)} after"
    facts = [
        Fact("Data", counted(rows, unit)),
        Fact("Learned", LEARNED[method]),
        Fact("Accuracy", f"{change} (cross-validated on these {unit}s)"),
        *(Fact("Note", note) for note in notes),
        *decision_facts(model),
        Fact("Added cost", cost if added.any() else "none"),
        footprint_fact(model, target),
    ]
    return Summary(facts)


# What is said about each stage.

Section = Literal["input", "classifier", "decision"]


class StageText(NamedTuple):
    section: Section
    facts: Callable[[Any, SavedModel], Iterable[Fact]] = lambda stage, model: ()
    values: Callable[[Any, SavedModel], dict[str, Any]] = lambda stage, model: {}  # for --json
    # Only a front end has these two.
    scope: str = ""  # what the footprint covers, where that is more than `model_predict`
    units: str = ""  # how to read its features in the units of the data


def window_facts(windows: Windows, _model: SavedModel) -> Iterator[Fact]:
    pace = "one in each row" if windows.whole_rows else f"one every {windows.hop}"
    yield Fact("Window", f"{windows.length} samples, {pace}")
    rate = windows.sample_rate
    yield Fact("Sample rate", f"{rate:g} Hz" if rate else "unknown; train --rate states it")
    kept = [windows.channels[channel] for channel in windows.read_channels]
    dropped = [name for name in windows.channels if name not in kept]
    unused = f"; not needed: {listing(dropped)}" if dropped else ""
    yield Fact("Channels", f"{len(kept)}: {listing(kept)}{unused}")


def window_values(windows: Windows, model: SavedModel) -> dict[str, Any]:
    return {
        "window": windows.length,
        "hop": windows.hop,
        "channels": windows.channels,
        "kept_channels": [windows.channels[channel] for channel in windows.read_channels],
        "window_features": model.fixed.features,
    }


def classifier_facts(form: Form, model: SavedModel) -> Iterator[Fact]:
    recipe = model.trained.recipe
    yield Fact("Model", description(recipe, form.size, *shortlist_and_bits(form)))
    flags = f"--cost {recipe.cost} --slope {recipe.slope:g} --noise {recipe.noise:g}"
    yield Fact("Settings", f"{flags} (train chooses these unless you give them)")


def rule_facts(rules: Rules, model: SavedModel) -> Iterator[Fact]:
    if rules.margins:
        assert model.record.calibration
        ends = (f"{end(rules.margins.least) / MARGIN_ONE:.3f}" for end in (min, max))
        has_cost = model.record.calibration.targets.reject_cost
        yield Fact(
            "Ambiguous",
            "no answer where two classes are about as near: a margin (d2 - d1) / (d2 + d1) under"
            f" {' to '.join(dict.fromkeys(ends))}. For more answers,"
            f" {'raise --reject-cost' if has_cost else 'lower --reject-rate'}.",
        )
    if rules.border:
        name, gamma = model.classes[rules.border.positive], rules.border.gamma / MARGIN_ONE
        yield Fact(
            "Gamma",
            f"{gamma:.3f}: the answer is {name} {gamma_condition(gamma)}."
            " To detect more of it, raise --false-positive-rate.",
        )
    if rules.outliers:
        pairs = rules.outliers.range_checks.pairs
        parted = " when two features that moved together no longer do," if pairs else ""
        yield Fact(
            "Outlier",
            f"no answer when a feature leaves its range from training,{parted}"
            " or when the nearest prototype is too far away",
        )


def gamma_condition(gamma: float) -> str:
    """(d_other - d) / (d_other + d) >= gamma, solved for the positive class's distance d."""
    if gamma <= -1:
        return "whenever it is one of the two nearest classes"
    if gamma > 1:
        return "never, since no threshold kept the false positives low enough"
    ratio = f"{(1 - gamma) / (1 + gamma):.3g} times"
    if gamma < 0:
        return f"even where it is the second nearest class, at up to {ratio} the first's distance"
    return f"only where its distance is at most {ratio} that of the next class"


def conformal_facts(conformal: Conformal, model: SavedModel) -> Iterator[Fact]:
    assert model.record.calibration
    unit, rate = model.fixed.frontend.unit, model.record.calibration.targets.conformal or 0
    whose = f"all {unit}s" if conformal.limits is None else f"each class's {unit}s"
    yield Fact(
        "Set",
        "predict and model_predict_set list the classes that cannot be ruled out; on average, the"
        f" true one is missing for at most {100 * rate:g}% of {whose}",
    )
    if scarce := [model.classes[label] for label in conformal.scarce or ()]:
        shortage = f"too few {unit}s to promise the coverage of {listing(scarce)}"
        yield Fact("Warning", f"{shortage}; record more, or raise --conformal")


STAGES: dict[type, StageText] = {
    Scaling: StageText("input"),
    PassThrough: StageText("input"),
    Windows: StageText(
        "input",
        window_facts,
        window_values,
        scope="the stream's state and a push that completes a window",
        units="a deviation or a band is a root mean square, and a step is the mean change from one"
        " sample to the next",
    ),
    **dict.fromkeys(get_args(Form), StageText("classifier", classifier_facts)),
    Rules: StageText("decision", rule_facts),
    Conformal: StageText("decision", conformal_facts),
}


def stage_facts(model: SavedModel, section: Section) -> Iterator[Fact]:
    for stage in model.fixed.stages:
        if (text := STAGES[type(stage)]).section == section:
            yield from text.facts(stage, model)


def front_end_text(model: SavedModel) -> StageText:
    return STAGES[type(model.fixed.frontend)]


def input_facts(model: SavedModel) -> Iterator[Fact]:
    yield from stage_facts(model, "input")
    yield Fact("Features", f"{len(model.fixed.features)}: {listing(model.fixed.features)}")


def decision_facts(model: SavedModel) -> Iterator[Fact]:
    if calibration := model.record.calibration:
        rows = counted(calibration.rows, model.fixed.frontend.unit)
        yield Fact("Rules", f"{calibration.targets.flags()}; set on {rows}, {calibration.method}")
    yield from stage_facts(model, "decision")


# What is said about the whole model.


def hash_of(model: SavedModel) -> str:
    return f"{model_hash(model.fixed):08X}"


def footprint_fact(model: SavedModel, target: str, name: str = "Footprint") -> Fact:
    cost = estimate(model.fixed, target)
    figures = {
        "flash": f"{cost.flash} B flash",
        "ram": f"{cost.ram} B RAM",
        "cycles": f"{cost.cycles} cycles",
    }
    bounds = ", ".join(figures.pop(figure) for figure in bounded_figures(target))
    claims = [f"at most {bounds}"] if bounds else []
    claims.append(f"{', '.join(figures.values())} (estimate{'s' * (len(figures) > 1)})")
    scope = front_end_text(model).scope
    return Fact(name, f"{'; '.join(claims)} on {target}" + (scope and f", for {scope}"))


def held_out_values(model: SavedModel) -> dict[str, Any] | None:
    if not (held_out := model.record.held_out):
        return None
    return {
        "accuracy": objectives.accuracy(held_out.integer),
        "balanced_accuracy": objectives.balanced_accuracy(held_out.integer),
        "method": held_out.method,
    }


def held_out_facts(model: SavedModel) -> Iterator[Fact]:
    if not (held_out := model.record.held_out):
        yield Fact("Held out", "not measured; run lvq-edge evaluate on labelled test data")
        return
    confusion, unit = held_out.integer, model.fixed.frontend.unit
    integer, floating = map(objectives.accuracy, (confusion, held_out.floating))
    columns = class_columns(model, confusion, model.classes)
    columns["prototypes"] = prototype_counts(model, model.classes)
    yield Fact(
        "Held out",
        f"accuracy {percent(integer)} integer, {percent(floating)} float;"
        f" balanced {percent(objectives.balanced_accuracy(confusion))} ({held_out.method})"
        + (WITHOUT_RULES if model.fixed.rules else ""),
        TextTable.of({key: columns[key] for key in ("class", f"{unit}s", "prototypes", "recall")}),
    )
    recalls, names = objectives.recalls(confusion), np.array(model.classes, object)
    if len(missed := np.flatnonzero(recalls < 0.5)):
        advice = advice_on_missed(model, confusion, missed)
        yield Fact("Warning", f"mostly missed: {listing(names[missed].tolist())}. {advice}")
    if untested := names[np.isnan(recalls)].tolist():
        yield Fact("Warning", f"too few {unit}s to test: {listing(untested)}. Record more of them.")


def advice_on_missed(model: SavedModel, confusion: np.ndarray, missed: np.ndarray) -> str:
    errors = confusion[:, :-1] * (1 - np.eye(len(confusion)))
    rivals, totals = errors[missed].argmax(axis=1), confusion.sum(axis=1)
    is_rare = IMBALANCE * totals[missed] <= totals[rivals]
    at = int(is_rare.argmax())
    pair = f"{model.classes[missed[at]]} is most often taken for {model.classes[rivals[at]]}"
    if not is_rare[at]:
        return f"{pair}; check their labels, or add a signal that tells them apart."
    remedy = "try --optimize balanced, or " if model.trained.recipe.optimize == "accuracy" else ""
    return f"{pair}, which has more {model.fixed.frontend.unit}s; {remedy}record more of it."


def class_columns(
    model: SavedModel,
    confusion: np.ndarray,
    classes: list[str],
    coverages: np.ndarray | None = None,
) -> dict[str, list[str]]:
    """The columns of a table with a row for each class."""
    rates, rules = class_rates(confusion, coverages), model.fixed.rules
    if not (rules and rules.rejects):
        del rates["rejected"]
    rows = [f"{count:,.0f}" for count in confusion.sum(axis=1)]
    shares = {name: list(map(percent, column)) for name, column in rates.items()}
    return {"class": classes, f"{model.fixed.frontend.unit}s": rows} | shares


def prototype_counts(model: SavedModel, classes: list[str]) -> list[str]:
    return list(map(str, np.bincount(model.fixed.labels, minlength=len(classes))))


def search_facts(model: SavedModel) -> Iterator[Fact]:
    """The chosen candidate, and some of those that no smaller one beat."""
    tried = model.record.tried
    if len(tried) < 2:
        return
    front: list[Tried] = []
    for candidate in sorted(tried, key=lambda t: (t.flash, -t.score)):
        if not front or candidate.score > front[-1].score:
            front.append(candidate)
    picks = np.unique(np.linspace(0, len(front) - 1, CANDIDATES_SHOWN).round().astype(int))
    # A candidate that differs from the chosen one only in its settings would look like a repeat.
    shown = [t for t in tried if t.chosen]
    shown += [front[i] for i in picks if all(front[i].description != t.description for t in shown)]
    advice = "* won on these scores, so they are optimistic; go by Held out."
    yield Fact("Search", f"{len(tried)} candidates. {advice}", candidate_table(model, shown))


def candidate_table(model: SavedModel, candidates: Sequence[Tried]) -> TextTable:
    ordered = sorted(candidates, key=lambda t: (t.flash, -t.score))
    return TextTable(
        ["model", objectives.score_name(model.trained.recipe), "flash", "est. cycles"],
        [[t.description, percent(t.score), str(t.flash), str(t.cycles)] for t in ordered],
        marked=next((at for at, t in enumerate(ordered) if t.chosen), None),
    )
