"""Measured allowances for what a compiler adds beyond the cost models of the forms and rules.

Those models were made for GCC on the Cortex-M0+ and M4. For another core GCC aligns and schedules
differently, and Clang unrolls short loops for RISC-V. benchmarks/window_prices.py measures the gap.
"""

from collections import Counter

from lvq_edge.export.allowance_table import ALLOWANCES
from lvq_edge.export.cost_table import Usage, total_cost
from lvq_edge.export.forms import euclidean, module_of
from lvq_edge.export.forms.terms import terms_of
from lvq_edge.export.parts import Footprint
from lvq_edge.export.rule_costs import judging_pieces
from lvq_edge.export.targets import KERNELS
from lvq_edge.fixed.forms.summed import Summed
from lvq_edge.fixed.model import FixedModel

UNROLLED_INPUTS = 6  # from here on, the code that Clang may write out has reached its limit


def with_allowance(modelled: Footprint, model: FixedModel, target: str) -> Footprint:
    allowance = total_cost(ALLOWANCES, usage(modelled, model, target), target)
    return Footprint(*map(sum, zip(modelled, allowance, strict=True)))


def usage(modelled: Footprint, model: FixedModel, target: str) -> Usage:
    """The parts that a compiler builds. A tuned kernel alone has none, as its cost is exact."""
    module = module_of(model)
    form = module.__name__.rpartition(".")[2]
    parts = Counter({form: module is not euclidean or not KERNELS[target]})
    terms = terms_of(model) if isinstance(model.form, Summed) else []
    for term in terms:
        parts.update([term.job, *term.steps])
    if model.rules:
        parts.update([f"{form} with rules", *judging_pieces(model, model.rules)])
    parts["windows"] = bool(model.windows)
    cycles = Counter(parts)
    for part in (form, f"{form} with rules"):
        cycles[f"{part}, for 1,000 cycles"] = parts[part] * -(-modelled.cycles // 1000)
    cycles["range"] = parts["ranges"] * model.form.inputs
    if target == "riscv32":
        # What Clang unrolls depends even on the tables' values, so a few broad parts predict it
        # better than many narrow ones. No count falls as a model grows, since the search bisects.
        parts = Counter({part: parts[part] for part in (form, "tangents", "ranges", "windows")})
        parts["rules"] = bool(model.rules)
        parts["further term"] = max(len(terms) - 1, 0)
        parts["step"] = sum(len(term.steps) for term in terms)
        parts["unrolled input"] = min(model.form.inputs, UNROLLED_INPUTS)
    return {"flash": parts, "ram": parts, "cycles": cycles}
