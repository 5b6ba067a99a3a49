"""Plots of results: the model's answers, its training and search, and its footprint."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm

from lvq_edge.errors import require
from lvq_edge.export.footprint import Footprint, estimate
from lvq_edge.report.evidence import both_margins, confusion_for, reject_curve, rocs
from lvq_edge.report.plots import drawing
from lvq_edge.report.plots.drawing import BLUE, GREY, INK, MOST_IN_LEGEND, RED, short
from lvq_edge.report.tally import false_positive_rate
from lvq_edge.targets import TARGETS, bounded_figures
from lvq_edge.training import objectives

MOST_COUNTED = 30  # classes whose cells have room for a number
WORST_NAMED = 5
MOST_REJECTED = 0.9  # Past this share, too few rows are left for a steady accuracy.
MOST_POINTS = 60  # of a learning curve; more epochs are averaged
SCORES_SHOWN = 0.12  # under the best, so that poor candidates do not flatten the others
UNITS = {"flash": "bytes of flash", "ram": "bytes of RAM", "cycles": "cycles"}


def plot_confusion(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Rows of each true class by answer. Without data, those that training held out."""
    model = drawing.model_of(model)
    found = confusion_for(model, drawing.evidence_of(model, X, y))
    require(found, "this model has no held-out results, so the plot needs X and y")
    assert found is not None
    (confusion, names), known = found, len(model.classes)
    ax, truths, answers = drawing.axes_or_new(ax), model.classes, model.classes
    counts = confusion[:, [*range(known), -1] if confusion[:, -1].any() else slice(known)]
    if len(names) > known:
        counts, truths = np.vstack([counts[:known], counts[known:].sum(0)]), [*truths, "(other)"]
    answers = [*answers, "(rejected)"][: counts.shape[1]]

    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    image = drawing.heat_map(ax, shares, "Blues", 0, 1)
    image.set_norm(PowerNorm(0.5, 0, 1))  # The square root makes rare errors visible.
    if known <= MOST_COUNTED:
        digits, size = (6, "medium") if len(answers) <= 4 else (4 - (len(answers) > 12), "small")
        for row, column in np.argwhere(counts):
            text = count_text(counts[row, column], digits)
            drawing.write_cell(ax, row, column, text, shares[row, column] > 0.35, size)
    drawing.name_ticks(ax.xaxis, answers)
    drawing.name_ticks(ax.yaxis, truths)
    ax.set(xlabel="answer", ylabel="true class")
    return ax


def count_text(count: float, digits: int) -> str:
    """A count in at most so many digits. Repeated cross-validation can make it a fraction."""
    if count < 10:
        return f"{count:.2g}"
    if count < 10**digits:
        return f"{count:.0f}"
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.0f}M"


def plot_roc(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each class against the rest; a dot marks where the model stands. Many classes are grey."""
    model = drawing.model_of(model)
    evidence = drawing.labelled_evidence(model, X, y)
    curves = rocs(evidence)
    require(curves, "a ROC curve needs rows of two classes")
    ax, named = drawing.axes_or_new(ax), list(curves)
    colours = drawing.class_colours(len(model.classes))
    if len(model.classes) > MOST_IN_LEGEND:
        named = sorted(curves, key=lambda label: curves[label].area)[:WORST_NAMED]
        colours[named] = drawing.class_colours(len(named))
        others = [np.column_stack(roc) for label, roc in curves.items() if label not in named]
        ax.add_collection(LineCollection(others, colors=GREY, linewidths=0.5, rasterized=True))

    confusion, lines = evidence.tally.confusion, []
    for label in named:
        lines += ax.plot(*curves[label], color=colours[label], linewidth=1.3)
        point = false_positive_rate(confusion, label), objectives.recalls(confusion)[label]
        ax.plot(*point, "o", color=colours[label], markeredgecolor=INK, clip_on=False)
    names = [f"{short(model.classes[label])}: area {curves[label].area:.4f}" for label in named]
    drawing.legend(ax, lines, names, loc="lower right")
    ax.set_xscale("symlog", linthresh=0.001, linscale=0.4)
    ax.set_xticks([0, 0.001, 0.01, 0.1, 1], ["0", "0.1%", "1%", "10%", "100%"])
    ax.minorticks_off()
    drawing.percent_ticks(ax.yaxis)
    ax.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="false positives", ylabel="true positives")
    return ax


def plot_reject_curve(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The accuracy that is left as rows are rejected, those with the smallest margin first."""
    model = drawing.model_of(model)
    evidence = drawing.labelled_evidence(model, X, y)
    ax, (rejected, accuracy) = drawing.axes_or_new(ax), reject_curve(evidence)
    rejected, accuracy = rejected[rejected <= MOST_REJECTED], accuracy[rejected <= MOST_REJECTED]
    ax.plot(rejected, accuracy, color=BLUE, label="rejecting by margin")
    results = evidence.tally.results()
    if results["rejected"] < 1:
        point = results["rejected"], results["accuracy"]
        ax.plot(*point, "o", color=RED, markeredgecolor=INK, clip_on=False, label="this model")
    ax.legend(loc="lower right", frameon=False)
    drawing.percent_ticks(ax.xaxis, ax.yaxis)
    low = min(accuracy.min(), results["accuracy"] or 1, 0.99)
    limits = low - 0.05 * (1 - low), 1 + 0.03 * (1 - low)
    ax.set(xlim=(0, 1), ylim=limits, xlabel="rejected", ylabel="accuracy of the rest")
    return ax


def plot_agreement(model: Any, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """The integer model's margin against the float model's, for up to 4,000 rows.

    Without data, the recall of each class in both models, as held out in training.
    """
    model = drawing.model_of(model)
    evidence, held_out = drawing.evidence_of(model, X, None), model.record.held_out
    require(evidence or held_out, "this model has no held-out results, so the plot needs X")
    ax = drawing.axes_or_new(ax)
    if evidence:
        sample = evidence.sample().at_most(drawing.MOST_DOTS)
        floating, integer = both_margins(model, sample)
        differs = floating < 0
        style: dict[str, Any] = {"linestyle": "", "markeredgewidth": 0, "rasterized": True}
        same = floating[~differs], integer[~differs]
        ax.plot(*same, marker=".", color=BLUE, alpha=0.4, label="same class", **style)
        other = floating[differs], integer[differs]
        ax.plot(*other, marker="X", color=RED, label="another class", **style)
        ax.legend(loc="upper left", frameon=False)
        ax.set(xlabel="float margin", ylabel="integer margin")
    elif held_out:
        recalls = objectives.recalls(held_out.floating), objectives.recalls(held_out.integer)
        ax.plot(*recalls, "o", color=BLUE, alpha=0.7)
        drawing.percent_ticks(ax.xaxis, ax.yaxis)
        ax.set(xlabel="float recall of a class", ylabel="integer recall")
    ax.axline((1, 1), slope=1, color=GREY, linewidth=0.8, zorder=0)
    return ax


def plot_learning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The mean cost and the share of errors in each epoch, on the rows that it drew."""
    curve = drawing.model_of(model).trained.curve
    require(len(curve), "this model has no learning curve")
    numbered = np.column_stack([np.arange(1, len(curve) + 1), curve[:, :2]])
    blocks = np.array_split(numbered, min(len(curve), MOST_POINTS))
    epochs, cost, errors = np.array([block.mean(axis=0) for block in blocks]).T
    ax = drawing.axes_or_new(ax)
    marker = "." if len(cost) < 30 else ""
    ax.plot(epochs, errors, color=BLUE, marker=marker, linewidth=1.2)
    drawing.percent_ticks(ax.yaxis)
    ax.locator_params("x", integer=True)
    ax.set(xlabel="epoch", ylim=(0, 1.05 * errors.max() or 1))
    ax.set_ylabel("training errors", color=BLUE)
    beside = ax.twinx()
    beside.plot(epochs, cost, color=RED, marker=marker, linewidth=1.2)
    beside.set_ylabel("cost", color=RED)
    return ax


def plot_trade_off(model: Any, cost: str = "flash", *, ax: Axes | None = None) -> Axes:
    """The cross-validated score of each candidate of the search, against "flash" or "cycles"."""
    model = drawing.model_of(model)
    record = model.record
    require(cost in ("flash", "cycles"), "cost must be 'flash' or 'cycles'")
    require(record.tried, "this model was not chosen by a search; lvq_edge.train runs one")
    ax, tried = drawing.axes_or_new(ax), sorted(record.tried, key=lambda t: getattr(t, cost))
    sizes = np.array([max(getattr(t, cost), 1) for t in tried])
    scores, chosen = np.array([t.score for t in tried]), np.array([t.chosen for t in tried])
    best = np.maximum.accumulate(scores)
    ax.step(sizes, best, where="post", color=BLUE, linewidth=1, label="best up to this size")
    ax.plot(sizes, scores, "o", color=GREY, markersize=4, label="candidate")
    ax.plot(sizes[chosen], scores[chosen], "o", color=RED, markeredgecolor=INK, label="chosen")
    if budget := record.flash_budget if cost == "flash" else record.cycle_budget:
        ax.axvline(budget, color=INK, linestyle=":", linewidth=1, label="budget")
    if (floor := min([best[-1] - SCORES_SHOWN, *scores[chosen] - 0.01])) > scores.min():
        ax.set_ylim(floor, best[-1] + 0.005)
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    drawing.percent_ticks(ax.yaxis)
    ax.legend(loc="lower right", framealpha=0.85, edgecolor="none")
    ax.set(
        xlabel=f"{UNITS[cost]} on {record.target}",
        ylabel=objectives.score_name(model.trained.recipe),
    )
    return ax


def plot_footprint(model: Any, cost: str = "cycles", *, ax: Axes | None = None) -> Axes:
    """The "flash", "ram" or "cycles" on each target, marked as an upper bound or an estimate."""
    model = drawing.model_of(model)
    require(cost in Footprint._fields, "cost must be 'flash', 'ram' or 'cycles'")
    ax = drawing.axes_or_new(ax)
    sizes = [getattr(estimate(model.fixed, target), cost) for target in TARGETS]
    colours = [BLUE if target == model.record.target else GREY for target in TARGETS]
    labels = [
        f"{'at most' if cost in bounded_figures(target) else 'about'} {size:,}"
        for target, size in zip(TARGETS, sizes, strict=True)
    ]
    ax.bar_label(ax.barh(TARGETS, sizes, color=colours), labels, padding=3)
    ax.set(
        xlim=(0, 1.35 * max(sizes)), ylim=(len(sizes) - 0.5, -0.5), xlabel=UNITS[cost], xticks=[]
    )
    return ax
