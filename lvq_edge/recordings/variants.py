"""Training on made-up variants of the windows, while testing and describing real ones only."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import NEVER, Split
from lvq_edge.quantize.record import recorded
from lvq_edge.saved.model import SavedModel
from lvq_edge.search.holdout import subset
from lvq_edge.search.trials import material_of


def with_variants(dataset: Dataset, folds: Split) -> tuple[Dataset, Split]:
    """The variants as further rows, which train where their originals do and are never tested."""
    if dataset.variants is None:
        return dataset, folds
    count, copies = dataset.variants.shape[:2]
    rows = subset(
        dataclasses.replace(dataset, variants=None), np.tile(np.arange(count), copies + 1)
    )
    values = np.vstack([dataset.values, *dataset.variants.swapaxes(0, 1)])
    shifts = count * np.arange(copies + 1)[:, None]
    longer = [fold._replace(train=(fold.train + shifts).ravel()) for fold in folds.folds]
    blocks = np.pad(folds.blocks, (0, count * copies), constant_values=NEVER)
    return dataclasses.replace(rows, values=values), folds._replace(folds=longer, blocks=blocks)


def described_by(dataset: Dataset, model: SavedModel) -> SavedModel:
    """With the statistics of real windows alone."""
    material = material_of(dataset)
    real = recorded(model.fixed, model.trained, material.rows, material.columns).record
    names = "columns", "places", "readings", "examples", "mixture"
    facts = {name: getattr(real, name) for name in names}
    return replace(model, record=replace(model.record, **facts))
