"""The columns that `predict` prints."""

import re
from itertools import compress

import numpy as np

from lvq_edge.data.output import Names
from lvq_edge.fixed.arithmetic import MARGIN_ONE
from lvq_edge.fixed.model import INVALID, VERDICTS, FixedModel, Preprocessed
from lvq_edge.report.explain import explain
from lvq_edge.saved.model import SavedModel

CsvColumns = dict[str, Names | np.ndarray]
DECIMALS = 5  # enough to tell all multiples of 1 / MARGIN_ONE apart


def answer_columns(
    model: FixedModel, prepared: Preprocessed, file: str, lines: np.ndarray
) -> CsvColumns:
    """`lines` has the line in `file` of the last row behind each answer."""
    x, is_whole = prepared.x, prepared.is_whole
    answers = np.where(is_whole, model.predict(x), INVALID)
    columns: CsvColumns = {
        "label": Names(answers, model.classes),
        "verdict": Names(-answers.clip(max=0), VERDICTS),
    }
    if model.conformal:
        sets = model.predict_set(x)
        columns["set"] = set_names(sets.members & is_whole[:, None], model.classes)
        for name in ("credibility", "confidence"):
            shares = (getattr(sets, name) / MARGIN_ONE).round(DECIMALS)
            columns[name] = np.where(is_whole, shares, np.nan)
    if model.frontend.unit != "row":  # The answers do not line up with the rows of the file.
        columns |= {"file": Names(np.zeros_like(answers), [file]), "line": lines}
    return columns


def explanation_columns(model: SavedModel, prepared: Preprocessed) -> CsvColumns:
    reasons, numbers = explain(model, prepared), list(map(str, range(model.fixed.form.size)))
    columns: CsvColumns = {
        "winner": Names(reasons.winner, model.classes),
        "prototype": Names(reasons.prototype, numbers),
        "runner_up": Names(reasons.runner_up, model.classes),
        "runner_up_prototype": Names(reasons.runner_up_prototype, numbers),
        "margin": reasons.margin.round(DECIMALS),
    }
    for at in range(reasons.features.shape[1]):
        columns[f"feature_{at + 1}"] = Names(reasons.features[:, at], model.fixed.features)
        columns[f"share_{at + 1}"] = reasons.shares[:, at].round(3)
    return columns


def set_names(members: np.ndarray, classes: list[str]) -> Names:
    """Each distinct set is spelled once. A | or a backslash in a name gets a backslash."""
    packed = np.packbits(members, axis=1)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    names = [re.sub(r"[|\\]", r"\\\g<0>", name) for name in classes]
    return Names(codes, ["|".join(compress(names, row)) for row in members[first]])
