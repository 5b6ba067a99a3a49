"""The decision stages in C: the reject rules, and conformal prediction."""

import numpy as np

from lvq_edge.export.cost import PER_ITEM, Call, allowance, exact, piece
from lvq_edge.export.forms import FORMS
from lvq_edge.export.tables import Block, CArray, StageCode, round_up
from lvq_edge.fixed.arithmetic import MARGIN_ONE, saturate
from lvq_edge.fixed.decision.rules import GAIN_SHIFT, Rules, residuals
from lvq_edge.fixed.model import FixedModel

BLENDS = 128  # of the ordinary inputs, so many lie between two prototypes


def rule_code(model: FixedModel) -> StageCode:
    rules, summary = _rules_of(model), []
    if rules.outliers:
        summary.append("outlier if x fails a range check, or d1 is over its prototype's limit")
    if rules.margins:
        summary.append("ambiguous if (d2 - d1) / (d2 + d1) is under its prototype's limit")
    if border := rules.border:
        summary.append(
            f"class {border.positive}, where it is one of the two nearest, wins if"
            f" (d_other - d_own) / (d_other + d_own) reaches {border.gamma} / {MARGIN_ONE}"
        )
    return StageCode(
        "decision/rules.c.j2",
        {"Rules": summary},
        _rule_blocks(rules),
        {"rules": rules, "gain_shift": GAIN_SHIFT},
        test_inputs=ordinary_inputs(model),
    )


def cost(model: FixedModel, _target: str, later: Call) -> Call:
    """Of applying the rules. Finding the two nearest classes counts towards the form."""
    rules, items = _rules_of(model), {}
    if rules.needs_runner_up:
        items["margin"] = 0
    if rules.border:
        items["gamma"] = 0
    if rules.outliers:
        items["ranges"] = model.form.inputs
        if pairs := rules.outliers.range_checks.pairs:
            items["pairs"] = len(pairs.gains)
            if len(pairs.gains) > 1:
                items["loop of pairs"] = 0
    own = exact(flash=sum(round_up(block.size, 4) for block in _rule_blocks(rules)))
    own += allowance(dict.fromkeys(items, 1) | {"ranges" + PER_ITEM: items.get("ranges", 0)})
    return sum((piece(f"rule: {name}", count) for name, count in items.items()), later + own)


def conformal_code(model: FixedModel) -> StageCode:
    conformal = model.conformal
    assert conformal is not None
    purpose = f"The p-value of a score above so many steps; {MARGIN_ONE} is 1."
    tables = [
        CArray("steps", "int32", conformal.steps, "Scores of held-out rows, rising."),
        CArray("levels", "uint16", conformal.levels, purpose),
    ]
    if conformal.limits is not None:
        purpose = "For each class: the highest score with which it is in the set."
        tables.insert(0, CArray("limits", "int32", conformal.limits, purpose))

    def results(x: np.ndarray) -> dict[str, np.ndarray]:
        sets = model.predict_set(x)
        return {
            "set.size": sets.members.sum(axis=1),
            "set.credibility": sets.credibility,
            "set.confidence": sets.confidence,
        }

    summary = "a class is in the set if (d_own - d_other) / (d_own + d_other) is within its limit"
    return StageCode(
        "decision/conformal.c.j2",
        {"Sets": [summary]},
        [Block("conformal", tables)],
        {"conformal": conformal},
        interface="decision/conformal.h.j2",
        test_results=results,
    )


def ordinary_inputs(model: FixedModel) -> np.ndarray:
    """int16 rows at the prototypes and between them, moved so that they pass the range checks."""
    rng, near = np.random.default_rng(0), FORMS[type(model.form)].likely_inputs(model)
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


def _rules_of(model: FixedModel) -> Rules:
    assert model.rules is not None
    return model.rules


def _rule_blocks(rules: Rules) -> list[Block]:
    tables = []
    if outliers := rules.outliers:
        ranges = outliers.range_checks.ranges
        tables.append(CArray("ranges", "int16", ranges, "The lowest and highest of each input."))
        if pairs := outliers.range_checks.pairs:
            rows = np.column_stack([pairs.inputs, pairs.gains, pairs.ranges])
            residual = f"x[a] - gain * x[b] / {1 << GAIN_SHIFT}"
            purpose = f"a, b, gain, and the lowest and highest of {residual}."
            tables.append(CArray("pairs", "int16", rows, purpose))
        purpose = f"For each prototype: d1 above radius^2 * 2^{outliers.shift} is an outlier."
        tables.append(CArray("radii", "uint8", outliers.radii, purpose))
    if margins := rules.margins:
        purpose = f"For each prototype: a margin under this * 2^{margins.shift} is ambiguous."
        tables.append(CArray("margins", "uint8", margins.steps, purpose))
    return [Block("rules", tables)] if tables else []
