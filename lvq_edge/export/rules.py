"""The tables of the rules and of conformal prediction in C."""

import numpy as np

from lvq_edge.export.forms import module_of
from lvq_edge.export.tables import Block, CArray
from lvq_edge.fixed.arithmetic import MARGIN_ONE, saturate
from lvq_edge.fixed.decision.conformal import Conformal
from lvq_edge.fixed.decision.rules import RangeChecks, Rules, residuals
from lvq_edge.fixed.model import FixedModel

BLENDS = 128


def rule_blocks(model: FixedModel) -> list[Block]:
    """Apart, so that firmware that asks for no sets links no conformal table."""
    blocks = [Block("rules", rule_tables(model.rules))] if model.rules else []
    if model.conformal:
        blocks.append(Block("conformal", conformal_tables(model.conformal)))
    return [block for block in blocks if block.tables]


def rule_tables(rules: Rules) -> list[CArray]:
    tables = []
    if outliers := rules.outliers:
        tables += fence_tables(outliers.range_checks)
        purpose = f"For each prototype: d1 above radius^2 * 2^{outliers.shift} is an outlier."
        tables.append(CArray("radii", "uint8", outliers.radii, purpose))
    if margins := rules.margins:
        purpose = f"For each prototype: a margin under this * 2^{margins.shift} is ambiguous."
        tables.append(CArray("margins", "uint8", margins.steps, purpose))
    return tables


def fence_tables(range_checks: RangeChecks) -> list[CArray]:
    tables = [
        CArray("ranges", "int16", range_checks.ranges, "The lowest and highest of each input.")
    ]
    if pairs := range_checks.pairs:
        rows = np.column_stack([pairs.inputs, pairs.gains, pairs.ranges])
        purpose = "a, b, gain, and the lowest and highest of x[a] - gain * x[b] / 256."
        tables.append(CArray("pairs", "int16", rows, purpose))
    return tables


def conformal_tables(conformal: Conformal) -> list[CArray]:
    purpose = f"The p-value of a score above so many steps; {MARGIN_ONE} is 1."
    tables = [
        CArray("steps", "int32", conformal.steps, "Scores of held-out rows, rising."),
        CArray("levels", "uint16", conformal.levels, purpose),
    ]
    if conformal.limits is not None:
        purpose = "For each class: the highest score with which it is in the set."
        tables.insert(0, CArray("limits", "int32", conformal.limits, purpose))
    return tables


def ordinary_inputs(model: FixedModel) -> np.ndarray:
    """int16 rows at the prototypes and between them, drawn inside the fences."""
    rng, near = np.random.default_rng(0), module_of(model).likely_inputs(model)
    starts, ends = rng.choice(near, (2, BLENDS))
    x = np.vstack([near, starts + rng.random((BLENDS, 1)) * (ends - starts)])
    x = saturate(np.rint(x), 16).astype(np.int64)
    if model.rules and model.rules.outliers:
        range_checks = model.rules.outliers.range_checks
        x = x.clip(*range_checks.ranges.T)
        if pairs := range_checks.pairs:
            found = residuals(x, pairs.inputs, pairs.gains)
            x[:, pairs.inputs[:, 0]] += found.clip(*pairs.ranges.T) - found
    return saturate(x, 16).astype(np.int16)
