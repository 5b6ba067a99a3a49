"""Making a finished model follow a changed sensor, from a few labelled rows."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.adapt import METHODS
from lvq_edge.adapt.examples import spaced
from lvq_edge.adapt.likelihood import evidence_of
from lvq_edge.adapt.rewriting import folded, reformed
from lvq_edge.adapt.selection import choose
from lvq_edge.adapt.tangents import with_tangents
from lvq_edge.calibrate.model import Changed, recalibrate, remove_rules, targets_of, with_rules
from lvq_edge.errors import require
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved.mixture import Affine
from lvq_edge.saved.model import SavedModel
from lvq_edge.search.budget import Budget
from lvq_edge.text import counted, listed
from lvq_edge.training.parallel import one_blas_thread

LEAST_EXAMPLES = 8
FITTED_ROWS, FITTED_WINDOWS, FITTED_EACH = 600, 140, 10  # more would add time and little else


class Adapted(NamedTuple):
    model: SavedModel
    method: str  # "none" where the rows show no change
    correction: Affine | None  # from the new sensor's values to the old one's
    before: float  # accuracy on the new rows
    after: float  # the same, where each row was left out of the learning
    notes: list[str]


def adapt(
    model: SavedModel,
    raw: np.ndarray,
    labels: np.ndarray,
    method: str = "auto",
    flash: int | None = None,
    cycles: int | None = None,
) -> Adapted:
    """`raw` and `labels` are from `gather`. `flash` and `cycles` replace the stored budgets."""
    require(method in METHODS, f"method is {method!r}; choose from {', '.join(METHODS)}")
    notes, windows = check_examples(model, labels), model.fixed.windows
    record = replace(
        model.record,
        held_out=None,
        tried=[],
        flash_budget=flash or model.record.flash_budget,
        cycle_budget=cycles or model.record.cycle_budget,
    )
    bare = remove_rules(replace(model, record=record)).model
    each = (FITTED_WINDOWS if windows else FITTED_ROWS) // len(np.unique(labels))
    fitted, everything = spaced(labels, max(each, FITTED_EACH)), measured(bare.fixed, raw)
    before = accuracy(bare.fixed, everything, labels)
    correction = None
    with one_blas_thread():
        if method == "tangent":
            form, after = with_tangents(bare.trained, everything[fitted], labels[fitted])
            changed = Changed(reformed(bare, form, everything, labels), remove_rules(model).notes)
        else:
            evidence = evidence_of(bare, raw[fitted], labels[fitted])
            chosen = choose(evidence, method)
            method, new = chosen.method, bare
            if method != "none":
                correction = evidence.in_sensor_units(chosen.fits[-1].correction)
                new = folded(bare, correction, raw, labels)
            # Rows that took part stand as the fit without them corrects them.
            unseen = measured(new.fixed, raw)
            back = correction.inverse() if correction and not windows else lambda values: values
            unseen[fitted] = back(chosen.values)
            after = accuracy(new.fixed, unseen, labels)
            changed = with_rules_anew(new, model, new.fixed.scaling.apply(unseen), labels)
    return Adapted(
        within_budget(changed.model), method, correction, before, after, notes + changed.notes
    )


def check_examples(model: SavedModel, labels: np.ndarray) -> list[str]:
    windows, present = model.fixed.windows, np.unique(labels)
    unit = "window" if windows else "row"
    of_length = f"; a window is {windows.length} unbroken samples" if windows else ""
    require(
        len(labels) >= LEAST_EXAMPLES and len(present) > 1,
        f"adapting needs {LEAST_EXAMPLES} whole {unit}s from two of the model's classes, and there"
        f" are {counted(len(labels), unit)} from {len(present)}; give about 10 of each{of_length}",
    )
    absent = [name for label, name in enumerate(model.classes) if label not in present]
    return [f"No {unit} is of {listed(absent)}, so check those afterwards."] if absent else []


def measured(model: FixedModel, raw: np.ndarray) -> np.ndarray:
    """What the classifier is given for each row or window, before scaling."""
    if not (windows := model.windows):
        return model.scaling.carried(raw).copy()
    samples = windows.scaling.apply(raw.reshape(-1, raw.shape[-1]))
    return windows.measure(samples, np.arange(len(raw)) * windows.length).astype(np.float32)


def accuracy(model: FixedModel, values: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(model.predict_raw(values) == labels))


def with_rules_anew(new: SavedModel, old: SavedModel, x: np.ndarray, labels: np.ndarray) -> Changed:
    if not targets_of(old):
        return Changed(new, [])
    stale = replace(new.fixed, rules=old.fixed.rules, conformal=old.fixed.conformal)
    return recalibrate(with_rules(new, stale, old.record.calibration), x, labels)


def within_budget(model: SavedModel) -> SavedModel:
    """As it is if it fits, or else with its tables laid out in another way."""
    record, fixed = model.record, model.fixed
    budget = Budget(record.target, record.flash_budget, record.cycle_budget)
    if budget.allows(cost := budget.footprint(fixed)):
        return model
    if isinstance(fixed.form, Euclidean):
        fixed = replace(fixed, form=replace(fixed.form, layout="compact"))
    laid_out = budget.laid_out(fixed)
    needs = ("flash", budget.flash, cost.flash), ("cycles", budget.cycles, cost.cycles)
    over = [(name, limit, need) for name, limit, need in needs if limit and need > limit]
    require(
        laid_out,
        f"the adapted model is over its budget of {' '.join(f'--{n} {had}' for n, had, _ in over)}"
        f" on {budget.target}; allow it with {' '.join(f'--{n} {need}' for n, _, need in over)}",
    )
    return replace(model, fixed=laid_out)
