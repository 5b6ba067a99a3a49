import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from msgspec.structs import replace
from tables import blobs
from whole_models import whole_model

from lvq_edge import GMLVQ, LvqError, report
from lvq_edge.report.evidence import gather
from lvq_edge.report.metric import typical_readings
from lvq_edge.saved.model import Tried

CLASSES = ["$a^{$", "_b", "$c$"]
MODEL, RAW, Y = whole_model("class_maps", blobs(spread=2), classes=CLASSES)
TRIED = [Tried("small", 0.8, 300, 100), Tried("large", 0.9, 900, 400, True)]
MODEL = replace(MODEL, record=replace(MODEL.record, tried=TRIED))
DATA = {"projection": (RAW, Y), "confusion": (RAW, Y), "roc": (RAW, Y), "reject_curve": (RAW, Y)}
DATA["agreement"] = (RAW,)


def new_axes():
    return Figure().add_subplot()


@pytest.mark.parametrize("name", [name for name in report.__all__ if name.startswith("plot_")])
def test_a_plot_draws_on_the_axes_given_and_no_other(name):
    figure = Figure()
    ax, other = figure.subplots(1, 2)
    assert getattr(report, name)(MODEL, *DATA.get(name[5:], ()), ax=ax) is ax
    assert ax.has_data() and not other.has_data() and not pyplot.get_fignums()
    figure.savefig(io.BytesIO(), format="png", dpi=20)  # which fails on a name read as mathtext


def test_an_estimator_gets_a_figure_of_its_own():
    x, y = blobs()
    ax = report.plot_confusion(GMLVQ(1, rank=2).fit(x, y), x, y.astype(float))
    assert [text.get_text() for text in ax.texts] == ["60"] * 3
    pyplot.close(ax.figure)


def test_every_class_is_in_the_legend():
    legend = report.plot_projection(MODEL, RAW, Y, ax=new_axes()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == CLASSES


def test_the_confusion_matrix_has_the_truth_in_its_rows():
    answers = MODEL.predict(RAW)
    y = np.where(np.arange(len(Y)) < 7, "new", Y)
    ax = report.plot_confusion(MODEL, RAW, y, ax=new_axes())
    written = {text.get_position()[::-1]: int(text.get_text()) for text in ax.texts}
    for row, truth in enumerate([*CLASSES, "new"]):
        for column, answer in enumerate(CLASSES):
            assert written.get((row, column), 0) == np.sum((y == truth) & (answers == answer))


def test_the_prototypes_are_written_in_the_sensors_units():
    ax = report.plot_prototypes(MODEL, RAW, Y, ax=new_axes())
    written = np.array([float(text.get_text()) for text in ax.texts])
    readings = typical_readings(MODEL, gather(MODEL, RAW, Y)).values
    assert written == pytest.approx(readings.T.ravel(), rel=1e-3)


@pytest.mark.parametrize(
    ("plot", "data", "message"),
    [
        (report.plot_roc, (RAW,), "classes y"),
        (report.plot_roc, (RAW[:1], Y[:1]), "two classes"),
        (report.plot_confusion, (), "no held-out results"),
        (report.plot_confusion, (RAW, Y[1:]), "one class for each row"),
        (report.plot_confusion, (RAW, np.zeros(len(RAW))), "none of the model's classes"),
        (report.plot_projection, (RAW[:, 1:],), "rows of 4 features"),
        (report.plot_projection, (RAW * np.nan,), "no row"),
    ],
)
def test_what_a_plot_lacks_is_named(plot, data, message):
    with pytest.raises(LvqError, match=message):
        plot(MODEL, *data, ax=new_axes())
