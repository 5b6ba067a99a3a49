"""The tables of the page, as rows of text."""

from typing import NamedTuple

import numpy as np

from lvq_edge.cli.text import percent
from lvq_edge.export.footprint import estimate
from lvq_edge.export.targets import TARGETS
from lvq_edge.report import evidence as curves
from lvq_edge.report import metric
from lvq_edge.report.evidence import Evidence
from lvq_edge.report.plots.drawing import number
from lvq_edge.report.tally import rates_of
from lvq_edge.saved.model import SavedModel
from lvq_edge.training import objectives

MOST_CELLS = 120_000
FEWEST_FEATURES = 4
MISTAKES_SHOWN = 10


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    names: int = 1  # leading columns that hold text
    marked: int | None = None  # a row to stand out


def classes(
    model: SavedModel, evidence: Evidence | None, confusion: np.ndarray, names: list[str]
) -> Table:
    """As `evaluate` counts: recall and precision are those of the rows that got an answer."""
    answered = np.pad(confusion[:, :-1], ((0, 0), (0, 1)))
    rates = rates_of(confusion, names)["classes"].values()
    columns = {
        "class": names,
        "prototypes": list(map(str, np.bincount(model.fixed.labels, minlength=len(names)))),
        unit_of(model): [f"{rows:,.0f}" for rows in confusion.sum(axis=1)],
        "recall": list(map(percent, objectives.recalls(answered))),
        "precision": list(map(percent, objectives.precisions(answered))),
    }
    if confusion[:, -1].any():
        columns["rejected"] = [percent(rate["rejected"]) for rate in rates]
    if evidence and evidence.labelled and model.fixed.conformal:
        columns["coverage"] = list(map(percent, evidence.tally.coverages))
    if evidence and (rocs := curves.rocs(evidence)):
        areas = [f"{rocs[at].area:.4f}" if at in rocs else "-" for at in range(len(names))]
        columns["ROC area"] = areas
    return Table(list(columns), list(map(list, zip(*columns.values(), strict=True))))


def mistakes(model: SavedModel, confusion: np.ndarray, names: list[str]) -> Table:
    wrong, totals = confusion[:, :-1] * (1 - np.eye(len(names))), confusion.sum(axis=1)
    cells = np.argwhere(wrong)
    worst = cells[np.argsort(-wrong[wrong != 0], kind="stable")[:MISTAKES_SHOWN]]
    rows = [
        [names[t], names[a], number(wrong[t, a]), percent(wrong[t, a] / totals[t])]
        for t, a in worst
    ]
    return Table(["true class", "taken for", unit_of(model), "of the class"], rows, 2)


def prototypes(model: SavedModel, readings: np.ndarray) -> Table:
    """All prototypes' `readings`, with as many of the most relevant features as a page can bear."""
    fixed = model.fixed
    room = max(MOST_CELLS // fixed.form.size, FEWEST_FEATURES)
    shown = metric.most_relevant(metric.relevance_matrix(model), room)
    values = fixed.frontend.in_sensor_units(readings)[:, shown].tolist()
    rows = [
        [fixed.classes[fixed.labels[k]], str(k), *map(number, values[k])]
        for k in np.argsort(fixed.labels, kind="stable")
    ]
    return Table(["class", "prototype", *(fixed.features[j] for j in shown)], rows)


def features(model: SavedModel) -> Table:
    columns, shares = model.record.columns, np.diag(metric.relevance_matrix(model))
    figures = model.fixed.frontend.in_sensor_units(
        np.array([columns.low, columns.centre, columns.high])
    )
    rows = [
        [name, str(j), f"{shares[j]:.2%}", *map(number, figures[:, j])]
        for j, name in enumerate(model.fixed.features)
    ]
    return Table(["feature", "index", "relevance", "lowest", "centre", "highest"], rows)


def agreement(model: SavedModel, evidence: Evidence | None) -> Table:
    pairs = {}
    if evidence and evidence.labelled:
        right = np.array([evidence.float_right, evidence.integer_right])
        pairs["on the data"] = list(right / evidence.labelled)
    if held_out := model.record.held_out:
        pairs["held out"] = list(map(objectives.accuracy, (held_out.floating, held_out.integer)))
    rows = [
        [name, f"{floating:.2%}", f"{integer:.2%}", f"{100 * (integer - floating):+.2f}"]
        for name, (floating, integer) in pairs.items()
    ]
    return Table(["accuracy", "float", "integer", "points"], rows)


def candidates(model: SavedModel) -> Table:
    tried = sorted(model.record.tried, key=lambda t: (t.flash, -t.score))
    rows = [[t.description, percent(t.score), f"{t.flash:,}", f"{t.cycles:,}"] for t in tried]
    chosen = next((at for at, t in enumerate(tried) if t.chosen), None)
    return Table(
        ["candidate", objectives.score_name(model.trained.recipe), "flash", "cycles"],
        rows,
        1,
        chosen,
    )


def footprints(model: SavedModel) -> Table:
    rows = [[t, *(f"{size:,}" for size in estimate(model.fixed, t))] for t in TARGETS]
    marked = TARGETS.index(model.record.target)
    return Table(["target", "flash, bytes", "RAM, bytes", "cycles"], rows, 1, marked)


def bounds(model: SavedModel) -> Table:
    rows = []
    for name, bound in model.fixed.bounds().items():
        bits = 64 if "64 bits" in name else 32
        rows.append([name, f"{bound:,}", f"int{bits}", str(bits - 1 - int(bound).bit_length())])
    return Table(["sum", "largest magnitude", "held in", "spare bits"], rows)


def unit_of(model: SavedModel) -> str:
    return f"{model.fixed.frontend.unit}s"
