"""What the plots share: their arguments, colours, and users' names as plain text."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import colormaps, rcParams, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import PercentFormatter

from lvq_edge.errors import require
from lvq_edge.report.evidence import Evidence, gather
from lvq_edge.saved.model import SavedModel
from lvq_edge.text import printable

BLUE, RED, GREY, INK = "#2b6cb0", "#c53030", "#a0aec0", "#1a202c"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
LONGEST_NAME = 28
LETTER_WIDTH = 0.0092  # inches of width, for each point of a font's size
MOST_TICKS = 48
MOST_IN_LEGEND = 10
MOST_DOTS = 4000
STYLE = {
    "svg.fonttype": "none",
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.edgecolor": "#718096",
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "xtick.color": "#4a5568",
    "ytick.color": "#4a5568",
}
POINTS = 72  # to an inch
DPI = 160  # of the dots of a scatter plot
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def model_of(model: Any) -> SavedModel:
    """A Model, or a fitted estimator."""
    return model if isinstance(model, SavedModel) else model.quantize()


def evidence_of(model: SavedModel, X: Any, y: Any) -> Evidence | None:
    """`X` may be evidence already, so that the page counts its data once for all plots."""
    return X if X is None or isinstance(X, Evidence) else gather(model, X, y)


def labelled_evidence(model: SavedModel, X: Any, y: Any) -> Evidence:
    evidence = evidence_of(model, X, y)
    require(evidence and evidence.labelled, "this plot needs rows X and their classes y")
    assert evidence is not None
    return evidence


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # This picks a backend, which the page does not need.

    return pyplot.subplots(layout="constrained")[1]


def class_colours(count: int) -> np.ndarray:
    """Classes x RGBA. They repeat after 60."""
    paired = colormaps["tab20"](np.arange(20))
    shades = [colormaps[name](np.arange(20)) for name in ("tab20b", "tab20c")]
    order = np.arange(20).reshape(5, 4).T.ravel()
    colours = np.vstack([paired[::2], shades[0][order[:10]], paired[1::2], shades[0][order[10:]]])
    return np.resize(np.vstack([colours, shades[1][order]]), (count, 4))


def short(name: str) -> str:
    """Both ends of a long name, since names often differ only at one."""
    name, half = printable(name), LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def number(value: float) -> str:
    """Four digits, or all those before the point."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value + 0:.4g}"


def name_ticks(axis: Axis, names: Sequence[str], positions: np.ndarray | None = None) -> None:
    """Of many names, every nth is shown. Names that would overlap under the plot are turned."""
    positions = np.arange(len(names)) if positions is None else positions
    every = -(-len(names) // MOST_TICKS)
    labels = [short(name) for name in names[::every]]
    ax, positions, turn = axis.axes, positions[::every], 0
    if axis is ax.xaxis:
        gaps = np.diff(positions) * letters_to_a_cell(ax)
        halves = np.array([len(label) + 0.5 for label in labels]) / 2
        turn = 90 if (halves[:-1] + halves[1:] > gaps).any() else 0
    axis.set_tick_params(length=0)
    axis.set_ticks(positions, labels, rotation=turn, **PLAIN)


def letters_to_a_cell(ax: Axes) -> float:
    """How many letters fit across one unit of x."""
    inches = ax.bbox.width / ax.figure.dpi / np.ptp(ax.get_xlim())
    return inches / (LETTER_WIDTH * rcParams["font.size"])


def percent_ticks(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(PercentFormatter(1))


def legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str], **where: Any) -> None:
    """The names go in afterwards: matplotlib drops an entry that starts with an underscore."""
    box = ax.legend(handles, ["-"] * len(names), framealpha=0.85, edgecolor="none", **where)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **PLAIN)


def heat_map(ax: Axes, cells: np.ndarray, colours: str, low: float, high: float) -> AxesImage:
    return ax.imshow(cells, colours, vmin=low, vmax=high, aspect="auto", interpolation="none")


def write_cell(ax: Axes, row: int, column: int, text: str, is_dark: bool, size: str) -> None:
    colour = "white" if is_dark else INK
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": size, "in_layout": False}
    ax.text(column, row, text, color=colour, **style)


def colour_bar(ax: Axes, image: AxesImage, label: str, **style: Any) -> None:
    ax.figure.colorbar(image, ax=ax, label=label, fraction=0.04, pad=0.02, aspect=30, **style)


def inline_svg(plot: Callable[..., object], name: str, width: float, height: float) -> Markup:
    """The axes are `width` x `height` inches, and their labels add to that."""
    stream = io.StringIO()
    with style.context(["default", STYLE | {"svg.hashsalt": name}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), POINTS)
        plot(ax=figure.add_subplot(figure.add_gridspec(left=0, right=1, bottom=0, top=1)[0]))
        # Finding the box here spares the trial drawing that bbox_inches="tight" would make.
        frame = figure.get_tightbbox(RendererSVG(1, 1, io.StringIO())).padded(0.06)
        figure.savefig(stream, format="svg", dpi=DPI, bbox_inches=frame, metadata=NO_METADATA)
    opening, rest = stream.getvalue().partition("<svg")[2].split(">", 1)
    # HTML needs no namespaces, and the numbered ids would repeat from plot to plot.
    opening = re.sub(r'\s+xmlns\S*="[^"]*"', "", opening)
    rest = re.sub(r'<g id="\w+"', "<g", re.sub(r"\n +", "\n", rest))
    return Markup(f'<svg role="img" aria-label="{name}"{opening}>{rest}')
