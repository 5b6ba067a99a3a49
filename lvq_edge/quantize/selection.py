"""Choosing, among the ways to quantise a float model, the one that keeps its answers."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.rows import Rows, fair_sample, standard_frame
from lvq_edge.errors import LvqError
from lvq_edge.fixed.forms import Form
from lvq_edge.fixed.forms.linear import MAX_BITS, NARROW_BITS
from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.scaling import Scaling, as_whole_numbers
from lvq_edge.quantize.euclidean import euclidean_grids
from lvq_edge.quantize.local import local_grids
from lvq_edge.quantize.relational import relational_grids
from lvq_edge.quantize.shaping import is_bidiagonal
from lvq_edge.quantize.summed import summed_grids
from lvq_edge.saved.columns import Columns
from lvq_edge.training.forms import Mapped, Relational
from lvq_edge.training.objectives import weigh
from lvq_edge.training.trained import Trained

TOLERATED_LOSS = 0.005  # of accuracy, before tables of twice the size are worth their flash
ROWS_A_CLASS = 32  # on which the float and integer models are compared, at least
BEYOND_16_BITS = (
    "the integer model misses rows of a class that the float model finds, since the data spans"
    " more than 16 bits can hold; take the logarithm of its widest column"
)


def mapped_grids(
    form: Mapped, sample: np.ndarray, columns: Columns, bits: int
) -> Iterator[tuple[Scaling, Form]]:
    ways = summed_grids if is_bidiagonal(form.omega) else euclidean_grids
    return ways(form, sample, columns, bits)


# For each float form, the ways to put it in integers.
QUANTIZERS: dict[str, Callable[..., Iterator[tuple[Scaling, Form]]]] = {
    "mapped": mapped_grids,
    "local": local_grids,
    "elementwise": summed_grids,
    "divergence": summed_grids,
    "tangent": summed_grids,
    "shaped": summed_grids,
    "combined": summed_grids,
    "relational": relational_grids,
}


def quantize(
    trained: Trained,
    rows: Rows,
    columns: Columns,
    features: list[str],
    classes: list[str],
    bits: int | None = None,
) -> FixedModel:
    """The integer model that best keeps the float model's answers on the training rows.

    Without `bits`, it has 8 unless those lose accuracy, overall or in one class. It takes the
    form's `kept` columns alone.
    """
    weighted, kept = weigh(trained.recipe, rows), trained.form.kept
    sample = fair_sample(weighted)
    judged = with_every_class(sample, weighted)
    wanted, floating = trained.predict(judged.x), trained.form.narrowed()
    usual, raw, columns = sample.x[:, kept], judged.x[:, kept], columns.take(kept)
    features = [features[column] for column in kept]
    counts, float_hits = (
        np.bincount(judged.y, w, len(classes)) for w in (None, wanted == judged.y)
    )

    def share(hits: np.ndarray) -> float:
        return float(np.average(hits, weights=judged.weights))

    def grids(
        width: int, x: np.ndarray, columns: Columns, origins: np.ndarray | None = None
    ) -> Iterator[Grid]:
        form = floating
        if origins is not None:
            form = floating.corrected(np.ones(len(origins)), origins.astype(np.float64))
            x, columns = as_whole_numbers(x) - origins, columns.shifted(origins)
        for scaling, fixed in QUANTIZERS[str(form.__struct_config__.tag)](form, x, columns, width):
            model = FixedModel(
                features, classes, replace(scaling, origins=origins), fixed, trained.labels
            )
            answers = model.predict_raw(raw)
            hits = np.bincount(judged.y, answers == judged.y, len(classes))
            lost = int(lost_classes(counts, float_hits, hits).sum())
            yield Grid(model, lost, share(answers == wanted), share(answers == judged.y))

    def best_at(width: int) -> Grid:
        best = most_faithful(grids(width, usual, columns))
        origins = None if isinstance(floating, Relational) else columns.origins()
        if origins is not None:
            whole = most_faithful(grids(width, usual, columns, origins))
            best, origins = (whole, origins) if is_better(whole, best) else (best, None)
        if best.lost:  # a class that lies far out may be missing from the sample, or saturate x
            coarser = columns.covering(class_reach(raw, judged.y, columns.centre))
            best = most_faithful([best, *grids(width, raw, coarser, origins)])
        return best

    def is_better(costly: Grid, than: Grid) -> bool:
        tolerance = max(TOLERATED_LOSS, 1.5 / len(sample.y))  # one row proves nothing
        is_faulty = than.accuracy < share(wanted == judged.y) - tolerance
        gains = is_faulty and costly.accuracy > than.accuracy + tolerance
        return gains or (costly.lost < than.lost and costly.accuracy > than.accuracy - tolerance)

    narrow = best_at(bits or NARROW_BITS)
    if bits or not is_better(Grid(narrow.model, 0, 1, 1), narrow):
        return narrow.model
    wide = best_at(MAX_BITS)
    best = wide if is_better(wide, narrow) else narrow
    if best.lost and not columns.outgrow_float32.any():  # `check_carried` names that cause
        warnings.warn(BEYOND_16_BITS, stacklevel=4)
    return best.model


class Grid(NamedTuple):
    """One way to quantise, and how it does on the training rows."""

    model: FixedModel
    lost: int  # the classes that it does clearly worse on than the float model
    agreement: float  # with the float model
    accuracy: float


def most_faithful(grids: Iterable[Grid]) -> Grid:
    """Of those that lose the fewest classes, unless that costs the other classes more."""
    grids = list(grids)
    closest = max(grids, key=lambda grid: grid.agreement)
    affordable = (g for g in grids if g.accuracy >= closest.accuracy - 4 * TOLERATED_LOSS)
    return min(affordable, key=lambda grid: (grid.lost, -grid.agreement))


def lost_classes(rows: np.ndarray, float_hits: np.ndarray, integer_hits: np.ndarray) -> np.ndarray:
    """For each class, whether the integer model finds fewer of its rows than rounding explains."""
    return float_hits - integer_hits > np.maximum(0.05 * rows + 0.5 * np.sqrt(rows), 1.5)


def with_every_class(sample: Rows, rows: Rows) -> Rows:
    """`sample`, and with no weight some rows of each class that it has too few of."""
    if len(sample.y) == len(rows.y):
        return sample
    scarce = np.flatnonzero(np.bincount(sample.y, minlength=rows.classes) < ROWS_A_CLASS)
    count = max(min(ROWS_A_CLASS, len(sample.y) // max(len(scarce), 1)), 4)
    extra = np.hstack([sample.y[:0], *(np.flatnonzero(rows.y == c)[:count] for c in scarce)])
    x, y = np.vstack([sample.x, rows.x[extra]]), np.hstack([sample.y, rows.y[extra]])
    return Rows(x, y, np.pad(sample.weights, (0, len(extra))), rows.classes)


def class_reach(raw: np.ndarray, labels: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """How far from the centre the bulk of any class lies. A lone glitch does not count."""
    gaps = np.abs(raw - centre)
    bulks = [np.quantile(gaps[labels == c], 0.9, axis=0, method="lower") for c in np.unique(labels)]
    return np.max(bulks, axis=0)


def check_carried(trained: Trained, rows: Rows, model: FixedModel) -> None:
    """Refuse a model whose inputs lose their meaning in the only type that its C takes."""
    if rows.x.dtype == np.float32 and model.scaling.takes_floats:
        return
    x, y, weights, _ = fair_sample(rows)
    kept, carried = trained.form.kept, x.astype(np.float64)
    carried[:, kept] = model.scaling.carried(x[:, kept])
    exact, rounded = (np.average(trained.predict(v) == y, weights=weights) for v in (x, carried))
    if exact - rounded > max(4 * TOLERATED_LOSS, 2.5 / len(y)):
        errors = np.abs(carried - x).mean(axis=0) / standard_frame(x).spread
        raise LvqError(
            not_carried(model.features[errors[kept].argmax()], model.scaling, model.features)
        )


def not_carried(column: str, scaling: Scaling, columns: list[str]) -> str:
    if scaling.origins is None:
        return (
            f"column {column!r} has more digits than a float holds, and its values are no int32,"
            " so no C function can take them; subtract its offset, here and on the device"
        )
    large = columns[np.abs(scaling.origins).argmax()]
    return (
        f"column {large!r} has more digits than a float holds and {column!r} has fractions, so no"
        f" C function can take both; subtract the offset of {large!r}, here and on the device"
    )
