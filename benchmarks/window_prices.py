"""Measure random models and write the cost tables: window_prices.py and allowance_table.py.

    PYTHONPATH=tests python benchmarks/window_prices.py [--keep FILE] [--check]

Each model is built as `verify` builds it and run on emulated cores. A linear program then finds the
lowest costs of the parts whose sums cover every measurement and a margin. Run it after a change to
templates/, and then with --check, which prints the table in docs/budgets.md from other models.
"""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import click
import numpy as np
from any_model import any_model, measure
from scipy.optimize import linprog

from lvq_edge import export
from lvq_edge.export import allowances, window_costs, window_prices
from lvq_edge.export.cost_table import COLUMNS, CostTable, Usage
from lvq_edge.export.footprint import Footprint, classifier_cost, estimate, modelled
from lvq_edge.export.targets import bounded_figures

THUMB2 = "cortex-m3", "cortex-m4", "cortex-m7", "cortex-m33"
TABLES, RISCV_TABLES, STREAMS, PLAIN_STREAMS = 400, 2000, 40, 300
CHECKED = {"table": range(12_000, 12_100), "stream": range(12_000, 12_030)}
RARE_PATH = 10  # cycles that scaling one feature can take beyond the usual
# For the shapes and inputs that were not drawn: a factor, and then an amount, for each figure.
# The cost models were made for the M0+ and the M4, so their stacks are known best.
WINDOW_MARGINS = {"others": ((1.02, 1, 1.03), (20, 8, 0)), "riscv32": ((1.2, 1, 1), (100, 32, 0))}
MARGINS = {
    "cortex-m0plus": ((1, 1, 1), (8, 0, 0)),
    "cortex-m4": ((1, 1, 1), (8, 0, 0)),
    "riscv32": ((1.02, 1.1, 1), (300, 32, 0)),
    "others": ((1, 1, 1.01), (32, 8, 16)),
}
RULE_MARGINS = {"others": ((1, 1, 1.01), (8, 0, 28))}  # on top, as GCC builds rules in many ways

model_of = cache(any_model)


class Measurements:
    """With a file, an interrupted run goes on from where it stopped."""

    def __init__(self, file: Path | None) -> None:
        lines = file.read_text().splitlines() if file and file.exists() else []
        self._file, self._known = file, {tuple(key): cost for key, cost in map(json.loads, lines)}

    def of(self, kind: str, seed: int, target: str, push: bool = True) -> np.ndarray:
        if (key := (kind, seed, target, push)) not in self._known:
            self._known[key] = measure(model_of(seed, kind), target, push).tolist()
            if self._file:
                with self._file.open("a") as stream:
                    print(json.dumps([key, self._known[key]]), file=stream)
        return np.array(self._known[key])


def with_margin(cost: np.ndarray, margins: dict, target: str) -> np.ndarray:
    """A figure that was not measured stays 0."""
    factors, amounts = margins.get(target, margins["others"])
    return (cost * factors + amounts) * (cost > 0)


def lowest_costs(used: list[Usage], needs: np.ndarray, totals: np.ndarray) -> dict:
    """By figure and part. It minimises the mean plus the worst excess, as shares of `totals`."""
    costs = {}
    for figure, need, total in zip(Footprint._fields, needs.T, totals.T, strict=True):
        if not total.any():
            continue
        total = total.clip(8)  # a function may need no stack
        names = sorted({name for usage in used for name in +usage[figure]})
        shares = np.array([[usage[figure][name] for name in names] for usage in used])
        shares, need, ones = shares / total[:, None], need / total, np.ones((len(need), 1))
        limits = np.block([[-shares, 0 * ones], [shares, -ones]])
        solved = linprog([*shares.mean(axis=0), 1], limits, np.append(-need, need.clip(0)))
        rounded = np.ceil(10 * solved.x[:-1] - 1e-6) / 10
        costs[figure] = {name: cost for name, cost in zip(names, rounded, strict=True) if cost > 0}
    return costs


def window_column(measured: Measurements, cores: tuple[str, ...]) -> dict:
    """Of the window stage's code alone. The cores take turns."""
    used, needs = [], []
    for seed in range(PLAIN_STREAMS):
        model, target = model_of(seed, "plain stream"), cores[seed % len(cores)]
        whole, windows = measured.of("plain stream", seed, target), model.windows
        if target == "riscv32":
            flash, _, cycles = measured.of("plain stream", seed, target, push=False)
        else:  # a tuned kernel's cost is known
            flash, _, cycles = classifier_cost(model, target)
        cycles -= RARE_PATH * model.form.inputs
        rest = flash + window_costs.table_size(windows), window_costs.state_size(windows), cycles
        used.append(window_costs.parts(windows, target))
        needs.append(with_margin((whole - rest) * (whole > 0), WINDOW_MARGINS, target))
    return lowest_costs(used, np.array(needs), np.array(needs))


def allowance_column(measured: Measurements, target: str) -> dict:
    counts = {"table": RISCV_TABLES if target == "riscv32" else TABLES, "stream": STREAMS}
    used, needs, totals = [], [], []
    for kind, count in counts.items():
        for seed in range(count):
            model, cost = model_of(seed, kind), measured.of(kind, seed, target)
            base = modelled(model, target)
            if (usage := allowances.usage(base, model, target))["flash"].total():
                used.append(usage)
                need = with_margin(cost, MARGINS, target)
                need = with_margin(need, RULE_MARGINS, target) if model.rules else need
                needs.append(need - base)
                totals.append(cost)
            elif (cost > base).any():
                sys.exit(f"a kernel costs {cost} on {target}, over its {base}: {kind} {seed}")
    return lowest_costs(used, np.array(needs), np.array(totals))


def table_of(columns: dict[str, dict]) -> CostTable:
    table = {}
    for figure in Footprint._fields:
        costs = [columns[target].get(figure, {}) for target in COLUMNS]
        parts = sorted(set().union(*costs))
        table[figure] = {p: tuple(round(float(c.get(p, 0)), 1) for c in costs) for p in parts}
    return table


def write(file: str, name: str, table: CostTable, purpose: str) -> None:
    path = Path(export.__file__).with_name(file)
    path.write_text(
        f'"""{purpose} Written by benchmarks/window_prices.py."""\n\n'
        "from lvq_edge.export.cost_table import CostTable\n\n"
        f"# {', '.join(COLUMNS)}\n{name}: CostTable = {table}\n"
    )
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", path], check=True)


def regenerate(measured: Measurements) -> None:
    windows = dict.fromkeys(THUMB2, window_column(measured, THUMB2))
    for target in ("cortex-m0plus", "cortex-m55", "riscv32"):
        windows[target] = window_column(measured, (target,))
    # A figure that cannot be measured on a core is borrowed from another.
    windows["generic"] = windows["cortex-m0plus"]
    windows["cortex-m55"] = windows["cortex-m4"] | windows["cortex-m55"]
    windows["riscv32"] = windows["generic"] | windows["riscv32"]
    window_prices.PRICES.update(table_of(windows))  # the allowances are on top of these
    table = table_of({target: allowance_column(measured, target) for target in COLUMNS})
    write("window_prices.py", "PRICES", window_prices.PRICES, "The parts of the window stage.")
    write("allowance_table.py", "ALLOWANCES", table, "What a compiler adds for each part.")


def check(measured: Measurements) -> None:
    """The least, median and greatest ratio of estimate to measurement."""
    print("| Target | Flash | RAM | Cycles |\n|---|---|---|---|")
    cases, is_sound = [(kind, seed) for kind, seeds in CHECKED.items() for seed in seeds], True
    for target in COLUMNS:
        costs = np.array([measured.of(kind, seed, target) for kind, seed in cases])
        estimates = np.array([estimate(model_of(seed, kind), target) for kind, seed in cases])
        cells = []
        for figure, cost, estimated in zip(Footprint._fields, costs.T, estimates.T, strict=True):
            is_sound &= figure not in bounded_figures(target) or (estimated >= cost).all()
            ratios = np.quantile(estimated / cost.clip(1), [0, 0.5, 1])
            cells.append(" / ".join(f"{r:.2f}" for r in ratios) if cost.any() else "not measured")
        print(f"| `{target}` | {' | '.join(cells)} |", flush=True)
    sys.exit(0 if is_sound else "a bound is broken")


@click.command(help=__doc__)
@click.option("--keep", type=click.Path(path_type=Path), help="A file for the measurements.")
@click.option("--check", "only_check", is_flag=True, help="Test the tables on other models.")
def main(keep: Path | None, only_check: bool) -> None:
    (check if only_check else regenerate)(Measurements(keep))


if __name__ == "__main__":
    main()
