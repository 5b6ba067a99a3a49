"""The columns that `predict` prints."""

import re
from itertools import compress

import numpy as np

from lvq_edge.cli.inputs import Inputs
from lvq_edge.data.output import Names
from lvq_edge.fixed.arithmetic import MARGIN_ONE
from lvq_edge.fixed.model import INVALID, VERDICTS, FixedModel
from lvq_edge.report.explain import explain
from lvq_edge.saved.model import SavedModel


def columns_of(model: FixedModel, inputs: Inputs) -> dict[str, Names | np.ndarray]:
    answers = np.where(inputs.is_whole, model.predict(inputs.x), INVALID)
    columns: dict[str, Names | np.ndarray] = {
        "label": Names(answers, model.classes),
        "verdict": Names(-answers.clip(max=0), VERDICTS),
    }
    if model.conformal:
        sets = model.predict_set(inputs.x)
        columns["set"] = joined(sets.members & inputs.is_whole[:, None], model.classes)
        for name in ("credibility", "confidence"):
            shares = (getattr(sets, name) / MARGIN_ONE).round(5)  # fine enough to tell all apart
            columns[name] = np.where(inputs.is_whole, shares, np.nan)
    if model.windows:
        columns |= {"file": Names(np.zeros_like(answers), [inputs.file]), "line": inputs.lines}
    return columns


def explaining_columns(model: SavedModel, inputs: Inputs) -> dict[str, Names | np.ndarray]:
    told, numbers = explain(model, inputs.prepared), list(map(str, range(model.fixed.form.size)))
    columns: dict[str, Names | np.ndarray] = {
        "winner": Names(told.winner, model.classes),
        "prototype": Names(told.prototype, numbers),
        "runner_up": Names(told.runner_up, model.classes),
        "runner_up_prototype": Names(told.runner_up_prototype, numbers),
        "margin": told.margin.round(5),
    }
    for place, (features, shares) in enumerate(zip(told.features.T, told.shares.T, strict=True), 1):
        columns[f"feature_{place}"] = Names(features, model.fixed.features)
        columns[f"share_{place}"] = shares.round(3)
    return columns


def joined(members: np.ndarray, classes: list[str]) -> Names:
    """Each distinct set is spelled once. A | or a backslash in a name gets a backslash."""
    packed = np.packbits(members, axis=1)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    names = [re.sub(r"[|\\]", r"\\\g<0>", name) for name in classes]
    return Names(codes, ["|".join(compress(names, row)) for row in members[first]])
