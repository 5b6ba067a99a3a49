"""What is said and shown of a model: its results, the Summary, the HTML page and its plots."""

from lvq_edge import lazy_names

# Matplotlib would slow down every command that only needs the numbers.
__getattr__, __all__ = lazy_names(
    __name__,
    {
        "page": ["write_report"],
        "plots.learned": [
            "plot_class_relevances",
            "plot_projection",
            "plot_prototype_curves",
            "plot_prototypes",
            "plot_relevance_matrix",
            "plot_relevances",
        ],
        "plots.results": [
            "plot_agreement",
            "plot_confusion",
            "plot_footprint",
            "plot_learning_curve",
            "plot_reject_curve",
            "plot_roc",
            "plot_trade_off",
        ],
    },
)
