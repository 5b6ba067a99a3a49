"""The vectors that `model_self_test` replays."""

import numpy as np

from lvq_edge.errors import require
from lvq_edge.export.forms import module_of
from lvq_edge.export.rules import ordinary_inputs
from lvq_edge.export.tables import Block, CArray
from lvq_edge.fixed.arithmetic import saturate
from lvq_edge.fixed.model import FixedModel


def vector_block(model: FixedModel, examples: np.ndarray | None) -> Block:
    """One input for each answer that an example or a prototype reaches, and one of extremes."""
    features = len(model.features)
    candidates = saturate(np.rint(module_of(model).likely_inputs(model)), 16)
    if examples is not None:
        fits = examples.dtype == np.int16 and examples.shape[1:] == (features,)
        require(fits, f"the examples must be int16 rows of {features} features")
        candidates = np.vstack([examples, candidates])
    rows = candidates.astype(np.int16)
    if model.rules:
        rows = np.vstack([rows, ordinary_inputs(model)])
    _, first_of_answer = np.unique(model.predict(rows), return_index=True)
    extremes = np.resize(np.array([-32768, 32767], np.int16), features)
    rows = np.vstack([rows[first_of_answer], extremes])
    results = checked(model, rows)
    answers = np.column_stack([model.predict(rows), *results.values()])
    notes = [model.classes[answer] if answer >= 0 else "rejected" for answer in answers[:, 0]]
    fields = ", ".join(name.removeprefix("result.") for name in results)
    tables = [
        CArray("answers", "int32", answers, f"The prediction, then {fields}.", notes),
        CArray("inputs", "int16", rows, "The inputs that give these answers.", notes),
    ]
    return Block("vectors", tables)


def checked(model: FixedModel, x: np.ndarray) -> dict[str, np.ndarray]:
    """What the self test compares besides the prediction, by its name in the C."""
    values = {f"result.{name}": column for name, column in model.classify(x)._asdict().items()}
    if model.conformal:
        sets = model.predict_set(x)
        values["set.size"] = sets.members.sum(axis=1)
        values |= {"set.credibility": sets.credibility, "set.confidence": sets.confidence}
    return values
