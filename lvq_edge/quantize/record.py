"""Completing an integer model with the record of the rows that trained it."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.rows import Frame, Rows
from lvq_edge.fixed.model import FixedModel
from lvq_edge.quantize.selection import check_carried
from lvq_edge.saved import file
from lvq_edge.saved.columns import Columns
from lvq_edge.saved.mixture import fit_class_mixture
from lvq_edge.saved.model import Record, SavedModel
from lvq_edge.training.trained import Trained


def recorded(
    fixed: FixedModel, trained: Trained, rows: Rows, columns: Columns, **facts: Any
) -> SavedModel:
    """Complete a model from the rows that trained it; `facts` are further fields of Record."""
    check_carried(trained, rows, fixed)
    kept = trained.form.kept  # a relational model needs few of its columns
    places = compact(trained.places(rows, columns.spread)[:, kept])
    readings, columns = compact(trained.typical(rows.x, rows.y)[:, kept]), columns.take(kept)
    trained = replace(trained, form=trained.form.narrowed())
    mixture = fit_class_mixture(rows, kept, Frame(columns.centre, columns.spread))
    facts |= {"readings": readings, "examples": examples_of(fixed, readings)}
    record = Record(columns=columns, places=places, mixture=mixture, **facts)
    return SavedModel(fixed=fixed, trained=trained, record=record)


def compact(table: np.ndarray) -> np.ndarray:
    """Rounded to float32 if it is large, which halves its size in the file."""
    if table.size <= file.MOST_PLAIN:
        return table
    return table.clip(-3e38, 3e38).astype(np.float32).astype(np.float64)


def examples_of(fixed: FixedModel, readings: np.ndarray) -> np.ndarray:
    first_of_class = np.unique(fixed.labels, return_index=True)[1]
    return fixed.scaling.apply(readings[first_of_class]).astype(np.int64)
