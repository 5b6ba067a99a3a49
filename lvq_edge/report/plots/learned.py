"""Plots of what the model has learned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from lvq_edge.errors import require
from lvq_edge.report import metric
from lvq_edge.report.evidence import NO_LABEL
from lvq_edge.report.plots import drawing
from lvq_edge.report.plots.drawing import (
    BLUE,
    INK,
    MOST_IN_LEGEND,
    MOST_TICKS,
    PLAIN,
    number,
    short,
)
from lvq_edge.saved.model import SavedModel

COLOUR_RANGE = 2.5  # in standard deviations: where a reading's colour is fullest
MOST_WRITTEN = 300  # cells that get their number
SMALL_DIGITS = 1.3  # how many small digits fit in the width of a letter
MOST_CURVES = 200
PEAKS_NAMED = 5
BESIDE = {"loc": "upper left", "bbox_to_anchor": (1, 1)}


def plot_prototypes(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The typical reading of each prototype, as a column over the 48 most relevant features."""
    model, ax = drawing.model_of(model), drawing.axes_or_new(ax)
    shown = metric.most_relevant(metric.relevance_matrix(model), MOST_TICKS)
    order, columns = np.argsort(model.fixed.labels, kind="stable"), model.record.columns
    readings = metric.typical_readings(model, drawing.evidence_of(model, X, y)).values[order]
    deviations = ((readings - columns.centre) / columns.spread)[:, shown].T
    values = model.fixed.frontend.in_sensor_units(readings)[:, shown].T
    image = drawing.heat_map(ax, deviations, "RdBu_r", -COLOUR_RANGE, COLOUR_RANGE)
    names = [model.fixed.features[j] for j in shown]
    drawing.name_ticks(ax.yaxis, names)
    room = SMALL_DIGITS * drawing.letters_to_a_cell(ax)
    if values.size <= MOST_WRITTEN and all(len(number(value)) <= room for value in values.flat):
        for (row, column), value in np.ndenumerate(values):
            is_dark = abs(deviations[row, column]) > 0.6 * COLOUR_RANGE
            drawing.write_cell(ax, row, column, number(value), is_dark, "small")
    else:
        beside = ax.get_yaxis_transform()
        for row, own in enumerate(values):
            span = f"{number(own.min())} to {number(own.max())}"
            ax.text(1.01, row, span, transform=beside, va="center", size="small")

    present, counts = np.unique(model.fixed.labels, return_counts=True)
    ends = counts.cumsum() - 0.5
    drawing.name_ticks(ax.xaxis, [model.classes[label] for label in present], ends - counts / 2)
    if len(present) <= MOST_TICKS:
        ax.vlines(ends[:-1], -0.5, len(shown) - 0.5, INK, linewidth=0.8)
    ax.set_xlabel("prototypes, by class")
    label = "standard deviations from the mean of the training data"
    ax.figure.colorbar(
        image, ax=ax, label=label, location="top", fraction=0.03, pad=0.02, aspect=40
    )
    return ax


def plot_prototype_curves(
    model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The typical readings of up to 200 prototypes, as lines: for spectra and other long rows."""
    model, ax = drawing.model_of(model), drawing.axes_or_new(ax)
    shown = np.argsort(model.fixed.labels, kind="stable")[
        :: -(-model.fixed.form.size // MOST_CURVES)
    ]
    readings = metric.typical_readings(model, drawing.evidence_of(model, X, y)).values
    values = model.fixed.frontend.in_sensor_units(readings[shown])
    colours = drawing.class_colours(len(model.classes))
    ax.set_prop_cycle(color=colours[model.fixed.labels[shown]])
    ax.plot(values.T, linewidth=0.7, alpha=0.8, rasterized=True)
    ax.set(xlabel="index of the feature", ylabel="value", xmargin=0)
    class_legend(ax, model.classes, colours)
    return ax


def plot_relevances(model: Any, *, ax: Axes | None = None) -> Axes:
    """The diagonal of the relevance matrix: a bar for each feature, or a line over many."""
    model, ax = drawing.model_of(model), drawing.axes_or_new(ax)
    shares, names = np.diag(metric.relevance_matrix(model)), model.fixed.features
    if len(names) <= MOST_TICKS:
        ax.barh(np.arange(len(names)), shares, color=BLUE)
        drawing.name_ticks(ax.yaxis, names)
        drawing.percent_ticks(ax.xaxis)
        ax.locator_params("x", nbins=4)
        ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="relevance")
        return ax
    ax.plot(shares, color=BLUE, linewidth=0.8, drawstyle="steps-mid")
    peaks = np.argsort(-shares, kind="stable")[:PEAKS_NAMED]
    dots = [
        ax.plot(peak, shares[peak], "o", color=colour)[0]
        for peak, colour in zip(peaks, drawing.class_colours(PEAKS_NAMED + 1)[1:], strict=True)
    ]
    drawing.legend(ax, dots, [short(names[peak]) for peak in peaks], **BESIDE)
    drawing.percent_ticks(ax.yaxis)
    ax.set(ylim=(0, 1.1 * shares.max() or 1), xlabel="index of the feature", ylabel="relevance")
    return ax


def plot_relevance_matrix(model: Any, *, ax: Axes | None = None) -> Axes:
    """The matrix over the 48 most relevant features, each scaled to a standard deviation of 1."""
    model, ax = drawing.model_of(model), drawing.axes_or_new(ax)
    matrix = metric.relevance_matrix(model)
    shown = metric.most_relevant(matrix, MOST_TICKS)
    largest = np.abs(matrix).max() or 1
    image = drawing.heat_map(ax, matrix[np.ix_(shown, shown)], "RdBu_r", -largest, largest)
    for axis in (ax.xaxis, ax.yaxis):
        drawing.name_ticks(axis, [model.fixed.features[j] for j in shown])
    drawing.colour_bar(ax, image, "")
    return ax


def plot_class_relevances(model: Any, *, ax: Axes | None = None) -> Axes:
    """For a model with local metrics, the relevance profile of each class."""
    model = drawing.model_of(model)
    shares = metric.class_relevances(model)
    require(shares is not None, "this model has one metric for all classes; use plot_relevances")
    assert shares is not None
    ax = drawing.axes_or_new(ax)
    shown = metric.most_relevant(metric.relevance_matrix(model), MOST_TICKS)
    image = drawing.heat_map(ax, shares.T[shown], "Blues", 0, shares.max() or 1)
    drawing.name_ticks(ax.xaxis, model.classes)
    drawing.name_ticks(ax.yaxis, [model.fixed.features[j] for j in shown])
    drawing.colour_bar(ax, image, "relevance", format=PercentFormatter(1))
    return ax


def plot_projection(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The prototypes and up to 4,000 rows, in the plane where the metric separates them most.

    A row has the colour of its class, or without `y` that of its answer.
    """
    model = drawing.model_of(model)
    evidence, plane = drawing.evidence_of(model, X, y), metric.plane_of(model)
    ax, classes = drawing.axes_or_new(ax), len(model.classes)
    # The last colour serves both an unknown class and NO_LABEL.
    colours = np.vstack([drawing.class_colours(classes), (0, 0, 0, 1)])
    points = framed = plane.project(model.record.places)
    has_others = False
    if evidence:
        sample = evidence.sample().at_most(drawing.MOST_DOTS)
        labels = sample.labels if evidence.labelled else model.fixed.classify(sample.x).label
        dots, has_others = plane.project(sample.values), bool({NO_LABEL, classes} & set(labels))
        size = np.clip(20_000 / len(dots), 6, 18)
        xs, ys = dots.T
        ax.scatter(xs, ys, size, colours[labels], alpha=0.55, linewidths=0, rasterized=True)
        low, high = np.quantile(dots, [0.01, 0.99], axis=0)  # An outlier must not shrink the rest.
        framed = np.vstack([points, dots.clip(low - (high - low) / 2, high + (high - low) / 2)])
    size = np.clip(5000 / len(points), 8, 70)
    style: dict[str, Any] = {"edgecolors": INK, "linewidths": size / 140 + 0.2, "marker": "D"}
    xs, ys = points.T
    ax.scatter(xs, ys, size, colours[model.fixed.labels], rasterized=len(points) > 300, **style)

    low, high = framed.min(axis=0), framed.max(axis=0)
    room = np.where(high > low, 0.05 * (high - low), 1)
    across, up = (f"axis {n}: {share:.0%}" for n, share in enumerate(plane.shares, 1))
    up = (
        up
        if plane.spare is None
        else f"{short(model.fixed.features[plane.spare])}, in standard deviations"
    )
    ax.set(xlim=(low[0] - room[0], high[0] + room[0]), ylim=(low[1] - room[1], high[1] + room[1]))
    ax.set_xlabel(across)
    ax.set_ylabel(up, **PLAIN)
    class_legend(ax, model.classes + ["(other or none)"] * has_others, colours)
    if MOST_IN_LEGEND < classes <= MOST_TICKS:
        name_classes(ax, model, points)
    return ax


def class_legend(ax: Axes, names: list[str], colours: np.ndarray) -> None:
    if len(names) <= MOST_TICKS:
        keys = [Line2D([], [], marker="o", linestyle="", color=c) for c in colours[: len(names)]]
        drawing.legend(ax, keys, list(map(short, names)), ncols=1 + len(names) // 21, **BESIDE)


def name_classes(ax: Axes, model: SavedModel, points: np.ndarray) -> None:
    """So many colours are hard to tell apart: name each class at its most central prototype."""
    for label in np.unique(model.fixed.labels):
        own = points[model.fixed.labels == label]
        central = own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()]
        beside: dict[str, Any] = {"xytext": (4, 4), "textcoords": "offset points", "weight": "bold"}
        ax.annotate(short(model.classes[label]), central, in_layout=False, **beside, **PLAIN)
