"""The report on a model, and its plots. Each draws on `ax`, or a new figure, and returns it."""

from lvq_edge.report.page import write_report
from lvq_edge.report.plots.answers import (
    plot_agreement,
    plot_confusion,
    plot_reject_curve,
    plot_roc,
)
from lvq_edge.report.plots.metric import (
    plot_class_relevances,
    plot_projection,
    plot_prototype_curves,
    plot_prototypes,
    plot_relevance_matrix,
    plot_relevances,
)
from lvq_edge.report.plots.sizes import plot_footprint, plot_learning_curve, plot_trade_off

__all__ = [
    "plot_agreement",
    "plot_class_relevances",
    "plot_confusion",
    "plot_footprint",
    "plot_learning_curve",
    "plot_projection",
    "plot_prototype_curves",
    "plot_prototypes",
    "plot_reject_curve",
    "plot_relevance_matrix",
    "plot_relevances",
    "plot_roc",
    "plot_trade_off",
    "write_report",
]
