"""Plots of how the model was found, and of what it costs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lvq_edge.errors import require
from lvq_edge.export.footprint import Footprint, estimate
from lvq_edge.export.targets import TARGETS
from lvq_edge.report.plots import drawing
from lvq_edge.report.plots.drawing import BLUE, GREY, INK, RED
from lvq_edge.training.objectives import score_name

MOST_POINTS = 60  # of a learning curve; more epochs are averaged
SCORES_SHOWN = 0.12  # under the best, so that poor candidates do not flatten the others
UNITS = {"flash": "bytes of flash", "ram": "bytes of RAM", "cycles": "cycles"}


def plot_learning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The mean cost and the share of errors in each epoch, on the rows that it drew."""
    curve = drawing.model_of(model).trained.curve
    require(len(curve), "this model has no learning curve")
    numbered = np.column_stack([np.arange(1, len(curve) + 1), curve[:, :2]])
    stretches = np.array_split(numbered, min(len(curve), MOST_POINTS))
    epochs, cost, errors = np.array([stretch.mean(axis=0) for stretch in stretches]).T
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
    require(cost in ("flash", "cycles"), "the cost is flash or cycles")
    require(record.tried, "this model did not come from a search")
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
    ax.set(xlabel=f"{UNITS[cost]} on {record.target}", ylabel=score_name(model.trained.recipe))
    return ax


def plot_footprint(model: Any, cost: str = "cycles", *, ax: Axes | None = None) -> Axes:
    """The upper bound of "flash", "ram" or "cycles" on each target."""
    model = drawing.model_of(model)
    require(cost in Footprint._fields, "the cost is flash, ram or cycles")
    ax = drawing.axes_or_new(ax)
    sizes = [getattr(estimate(model.fixed, target), cost) for target in TARGETS]
    colours = [BLUE if target == model.record.target else GREY for target in TARGETS]
    ax.bar_label(ax.barh(TARGETS, sizes, color=colours), fmt="{:,.0f}", padding=3)
    ax.set(xlim=(0, 1.2 * max(sizes)), ylim=(len(sizes) - 0.5, -0.5), xlabel=UNITS[cost], xticks=[])
    return ax
