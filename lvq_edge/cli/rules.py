"""What the commands say about a model's rules."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lvq_edge.cli.text import field, listing

if TYPE_CHECKING:
    from lvq_edge.saved.model import SavedModel


def rule_fields(model: "SavedModel") -> Iterator[str]:
    from lvq_edge.fixed.arithmetic import MARGIN_ONE

    calibration, rules = model.record.calibration, model.fixed.rules
    if not calibration:
        return
    unit = f"{model.fixed.frontend.unit}s"
    source = f"{calibration.rows:,} {unit}, {calibration.method}"
    yield field("Rules", f"{calibration.targets.flags()}; set on {source}")
    if rules and rules.margins:
        ends = (f"{pick(rules.margins.least) / MARGIN_ONE:.3f}" for pick in (min, max))
        yield field("Ambiguous", f"under a margin of {' to '.join(dict.fromkeys(ends))}")
    if rules and rules.border:
        name, gamma = model.classes[rules.border.positive], rules.border.gamma / MARGIN_ONE
        yield field("Gamma", f"{name} needs a lead of {gamma:.3f}")
    if rules and rules.outliers:
        range_checks = rules.outliers.range_checks
        pairs = f" or of one of {len(range_checks.pairs.gains)} pairs" if range_checks.pairs else ""
        yield field("Outlier", f"past the range of a feature{pairs}, or far from its prototype")
    if conformal := model.fixed.conformal:
        limits = conformal.class_limits(len(model.classes)) / MARGIN_ONE
        span = " to ".join(dict.fromkeys(f"{pick(limits):.3f}" for pick in (min, max)))
        own = "" if conformal.limits is None else "its own limit, of "
        yield field("Set", f"each class with a score up to {own}{span}")
        if scarce := [model.classes[label] for label in conformal.scarce or ()]:
            yield field("", f"too few {unit} to promise the coverage of {listing(scarce)}")


def rule_facts(model: "SavedModel") -> dict[str, object]:
    """The further key of `info --json`."""
    from msgspec import to_builtins

    calibration = model.record.calibration
    if not calibration:
        return {}
    return {"rules": to_builtins(calibration.targets) | {"rows": calibration.rows}}
