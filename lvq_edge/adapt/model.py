"""Making a finished model follow a changed sensor, from a few labelled rows."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lvq_edge.adapt import METHODS
from lvq_edge.adapt.corrections import choose
from lvq_edge.adapt.examples import EXAMPLES, features_of
from lvq_edge.adapt.rewriting import requantized
from lvq_edge.adapt.tangents import with_tangents
from lvq_edge.calibrate.model import Changed, recalibrate, remove_rules, targets_of, with_rules
from lvq_edge.data.sampling import stratified
from lvq_edge.errors import require
from lvq_edge.export.budget import Budget, Limits
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.model import FixedModel
from lvq_edge.saved.mixture import Affine
from lvq_edge.saved.model import SavedModel
from lvq_edge.text import counted, listed
from lvq_edge.training.parallel import one_blas_thread

LEAST_EXAMPLES = 8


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
    notes = check_examples(model, labels)
    record = replace(
        model.record,
        held_out=None,
        tried=[],
        flash_budget=flash or model.record.flash_budget,
        cycle_budget=cycles or model.record.cycle_budget,
    )
    bare = remove_rules(replace(model, record=record)).model
    kind, features = EXAMPLES[type(model.fixed.frontend)], features_of(bare.fixed, raw)
    fitted, before = stratified(labels, kind.most_fitted)[0], accuracy(bare.fixed, features, labels)
    correction = None
    with one_blas_thread():
        if method == "tangent":
            form, after = with_tangents(bare.trained, features[fitted], labels[fitted])
            changed = Changed(requantized(bare, form, features, labels), remove_rules(model).notes)
        else:
            examples = kind(bare, raw[fitted], labels[fitted])
            chosen = choose(examples, method)
            method, new, left_out = chosen.method, bare, chosen.values
            if method != "none":
                correction = examples.in_sensor_units(chosen.fits[-1].correction)
                new = examples.corrected_model(correction, raw, labels)
                left_out = examples.adapted_features(correction, left_out)
            # A row that took part in the fit counts as the fit without its fold corrects it.
            unseen = features_of(new.fixed, raw)
            unseen[fitted] = left_out
            after = accuracy(new.fixed, unseen, labels)
            changed = with_rules_anew(new, model, new.fixed.scaling.apply(unseen), labels)
    return Adapted(
        within_budget(changed.model), method, correction, before, after, notes + changed.notes
    )


def check_examples(model: SavedModel, labels: np.ndarray) -> list[str]:
    unit, span, present = model.fixed.frontend.unit, model.fixed.frontend.span, np.unique(labels)
    of_length = f"; a {unit} is {span} unbroken samples" if span > 1 else ""
    require(
        len(labels) >= LEAST_EXAMPLES and len(present) > 1,
        f"adapting needs {LEAST_EXAMPLES} whole {unit}s from two of the model's classes, and there"
        f" are {counted(len(labels), unit)} from {len(present)}; give about 10 of each{of_length}",
    )
    absent = [name for label, name in enumerate(model.classes) if label not in present]
    note = f"The data has no {unit} of {listed(absent)}, so test the new model on those classes."
    return [note] if absent else []


def accuracy(model: FixedModel, values: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(model.predict_raw(values) == labels))


def with_rules_anew(new: SavedModel, old: SavedModel, x: np.ndarray, labels: np.ndarray) -> Changed:
    if not targets_of(old):
        return Changed(new, [])
    stale = replace(new.fixed, rules=old.fixed.rules, conformal=old.fixed.conformal)
    return recalibrate(with_rules(new, stale, old.record.calibration), x, labels)


def within_budget(model: SavedModel) -> SavedModel:
    """The model as it is if it fits, or else with its tables laid out in another way."""
    record, fixed = model.record, model.fixed
    budget = Budget(record.target, record.flash_budget, record.cycle_budget)
    if budget.allows(cost := budget.footprint(fixed)):
        return model
    if isinstance(fixed.form, Euclidean):
        fixed = replace(fixed, form=replace(fixed.form, layout="compact"))
    laid_out = budget.laid_out(fixed)
    over = Limits(budget.target, budget.flash, budget.cycles).exceeded(cost.flash, cost.cycles)
    had = " ".join(f"{flag} {limit}" for flag, (limit, _) in over.items())
    needs = " ".join(f"{flag} {need}" for flag, (_, need) in over.items())
    require(
        laid_out,
        f"the adapted model is over its budget of {had} on {budget.target}; allow it with {needs}",
    )
    return replace(model, fixed=laid_out)
