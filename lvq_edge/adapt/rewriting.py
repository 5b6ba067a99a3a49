"""Building a correction of the input into a model, whose prototypes stay as they are."""

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.rows import distinct_rows
from lvq_edge.fixed.forms.euclidean import Euclidean, Local
from lvq_edge.fixed.forms.linear import MAX_BITS, LinearMap
from lvq_edge.fixed.frontend.windows import Correction, Windows
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.quantize.linear import round_map, scaling_for
from lvq_edge.quantize.record import examples_of
from lvq_edge.quantize.selection import quantize
from lvq_edge.saved.columns import TRAINING_REACH, Columns
from lvq_edge.saved.mixture import Affine
from lvq_edge.saved.model import SavedModel, saved_readings
from lvq_edge.training.forms import FloatForm

SYNTHETIC_ROWS = 2000


def corrected_classifier(
    model: SavedModel, correction: Affine, raw: np.ndarray, labels: np.ndarray
) -> SavedModel:
    """The model that answers for a row what `model` does for `correction(row)`.

    It has no rules. Its scaling covers both `raw` and the old range as the new sensor gives it.
    """
    fixed, record, back = model.fixed, model.record, correction.inverse()
    raw = raw if fixed.scaling.takes_floats else fixed.scaling.carried(raw)
    form = model.trained.form.corrected(correction.gain, correction.offset)
    record = replace(
        record,
        columns=moved(record.columns, back, raw),
        places=back(record.places),
        readings=None if record.readings is None else back(record.readings),
        mixture=replace(record.mixture, frame=record.mixture.frame.after(correction)),
    )
    if not isinstance(fixed.form, Euclidean | Local):
        return requantized(replace(model, record=record), form, raw, labels)
    scaling, linear = corrected_map(fixed.form.map, fixed.scaling, correction, record.columns)
    fixed = replace(fixed, scaling=scaling, form=replace(fixed.form, map=linear))
    trained = replace(model.trained, form=form)
    return with_self_test(replace(model, fixed=fixed, trained=trained, record=record))


def requantized(
    model: SavedModel, form: FloatForm, values: np.ndarray, labels: np.ndarray
) -> SavedModel:
    """`model` quantised anew from `form`. Rows drawn from its mixture replace the training rows."""
    trained, record, old = replace(model.trained, form=form), model.record, model.fixed
    columns = moved(record.columns, Affine.identity(form.inputs), values)
    drawn = np.resize(trained.labels, SYNTHETIC_ROWS)
    values, labels = np.vstack([values, record.mixture.draw(drawn)]), np.append(labels, drawn)
    rows = distinct_rows(old.scaling.carried(values), labels, None, len(old.classes))
    fixed = quantize(trained, rows, columns, old.features, old.classes)
    fixed, record = replace(fixed, windows=old.windows), replace(record, columns=columns)
    return with_self_test(replace(model, fixed=fixed, trained=trained, record=record))


def with_self_test(model: SavedModel) -> SavedModel:
    """The self test's inputs are int16, so a new scaling needs new ones."""
    examples = examples_of(model.fixed, saved_readings(model))
    return replace(model, record=replace(model.record, examples=examples))


def moved(columns: Columns, back: Affine, raw: np.ndarray) -> Columns:
    """The statistics of the training rows, as the new sensor would have given them."""
    middle = back((columns.low + columns.high) / 2)
    reach = back.widths((columns.high - columns.low) / 2)
    low, high = np.minimum(middle - reach, raw.min(axis=0)), np.maximum(middle + reach, raw.max(0))
    is_whole = (raw == np.rint(raw)).all(axis=0) & (columns.step > 0)
    return Columns(back(columns.centre), back.widths(columns.spread), low, high, 1.0 * is_whole)


def in_steps(scaling: Scaling) -> Affine:
    gains = np.exp2(scaling.exponents)
    return Affine(gains, -gains * scaling.restore(np.zeros(len(gains))))


def unrounded(weights: np.ndarray, biases: np.ndarray, shift: int) -> tuple[np.ndarray, np.ndarray]:
    """An integer map as a float one, without the half step that its biases hold for rounding."""
    return weights / 2.0**shift, (biases - (1 << shift >> 1)) / 2.0**shift


def corrected_map(
    linear: LinearMap, scaling: Scaling, correction: Affine, columns: Columns
) -> tuple[Scaling, LinearMap]:
    """Only the map is rounded anew, so the integer prototypes and any shortlist carry over."""
    weights, biases = unrounded(linear.weights, linear.biases, linear.shift)
    to_steps = in_steps(scaling).after(correction)
    centre = to_steps(columns.centre)
    at_centre = biases + (weights * centre if linear.is_diagonal else weights @ centre)
    if linear.is_diagonal and not to_steps.is_diagonal:
        weights = np.diag(weights)
    gains = to_steps.pulled_back(weights)
    origins = None if scaling.takes_floats else columns.origins()
    columns = columns if origins is None else columns.shifted(origins)
    scaling = scaling_for(gains, columns, linear.bits)
    linear = round_map(gains, columns.centre, at_centre, scaling, linear.bits)
    return replace(scaling, origins=origins), linear


def sample_map(windows: Windows) -> Affine:
    """From the sensor's units to the steps that windows are measured in."""
    to_steps, correction = in_steps(windows.scaling), windows.correction
    if not correction:
        return to_steps
    gain, offset = unrounded(correction.matrix, correction.biases, correction.shift)
    is_diagonal = np.array_equal(gain, np.diag(gain.diagonal()))
    return Affine(gain.diagonal() if is_diagonal else gain, offset).after(to_steps)


def corrected_windows(windows: Windows, correction: Affine, samples: np.ndarray) -> Windows:
    centre = windows.scaling.restore(np.zeros(len(windows.channels)))
    # The scale was rounded to a power of 2, so the data filled between half its range and all.
    reach = np.exp2(-windows.scaling.exponents) * TRAINING_REACH * 0.75
    old = Columns(centre, reach / 4, centre - reach, centre + reach, 0 * centre)
    columns = moved(old, correction.inverse(), samples)
    scaling = columns.scaling(columns.exponent_range()[1])
    to_steps = sample_map(windows).after(correction)
    linear = round_map(to_steps.matrix, columns.centre, to_steps(columns.centre), scaling, MAX_BITS)
    stage = Correction.of(linear.weights, linear.biases, linear.shift)
    return replace(windows, scaling=scaling, correction=stage)
