"""Measure random models, and write the cost table lvq_edge/export/cost/table.csv.

\b
    PYTHONPATH=tests python benchmarks/cost_tables.py GROUP... [--target TARGET]...
    PYTHONPATH=tests python benchmarks/cost_tables.py --check

Each model is built as `verify` builds it and run on an emulated core. With all other groups held
as they are, a linear program finds the lowest costs for a group's pieces whose sums cover every
measurement and a margin. After a change to templates/, run the group that it touches, then
"allowance", and then --check, which prints the table in docs/budgets.md from other models. The
start of a name, such as "loop: squares", stands for a part of a group.

\b
    kernel     the call of a tuned kernel
    loop       templates/forms/loops, measured function by function
    search     the portable `model_predict` of the forms that use those loops, measured likewise
    form       the rest of templates/forms, but for the Euclidean form
    euclidean  the Euclidean form's portable search
    rule       templates/decision
    window     templates/frontend
    allowance  what each core's compiler adds to all of those
"""

import csv
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import click
import joblib
import numpy as np
from any_model import any_model, measure, profile
from scipy.optimize import linprog

from lvq_edge.export.cost import COLUMNS, EXACT, TABLE_FILE, Call, cost_table, total, usage
from lvq_edge.export.footprint import Footprint, call_tree, estimate
from lvq_edge.targets import CORES, TARGET_TABLE, bounded_figures

FIGURES = Footprint._fields
TIMED = "cortex-m0plus", "cortex-m4"  # one core for each set of instruction timings
CHECKED = {"table": range(12_000, 12_100), "stream": range(12_000, 12_030)}
FEWEST_USES = 15  # a piece that fewer models use may rise in cost, but not fall
RARE_PATH = 10  # cycles that scaling one feature can take beyond the usual

# For the shapes and inputs that were not drawn: a factor, and then an amount, for each figure.
Margin = tuple[tuple[float, float, float], tuple[int, int, int]]
NO_MARGIN: Margin = (1, 1, 1), (0, 0, 0)
RULE_MARGIN: Margin = (1, 1, 1.01), (8, 0, 28)  # a further allowance: GCC builds rules in many ways


class Group(NamedTuple):
    seeds: dict[str, int]  # how many models of each kind are drawn; those that use the group count
    targets: tuple[str, ...] = TIMED  # those that are measured; the others borrow their figures
    margins: dict[str, Margin] = {}  # noqa: RUF012  by target, and for "others"
    without: tuple[str, ...] = ()  # a model that also uses one of these groups is passed over


GROUPS = {
    "kernel": Group({"table": 200}, tuple(CORES), without=("loop", "form", "rule")),
    "loop": Group({"table": 400}, without=("rule",)),
    "search": Group(
        {"table": 500, "two prototypes": 200},
        margins={"others": ((1, 1, 1.04), (0, 0, 0))},
        without=("rule",),
    ),
    "form": Group({"table": 800}, without=("rule",)),
    "euclidean": Group({"table": 400}, margins={"others": ((1, 1, 1.1), (24, 8, 16))}),
    "rule": Group({"table": 600}),
    "window": Group(
        {"plain stream": 300},
        tuple(CORES),
        {"riscv32": ((1.08, 1, 1), (40, 16, 0)), "others": ((1.02, 1, 1.03), (20, 8, 0))},
    ),
    "allowance": Group(
        {"table": 400, "stream": 40},
        COLUMNS,
        {
            # The other groups are measured on these cores, so little is left to allow for.
            **dict.fromkeys(TIMED, ((1, 1, 1), (8, 0, 0))),
            "riscv32": ((1.04, 1, 1), (64, 32, 0)),
            "others": ((1, 1, 1.01), (32, 8, 16)),
        },
    ),
}

model_of = cache(any_model)


class Observation(NamedTuple):
    used: dict[str, dict[str, int]]  # of the group's own pieces, by figure
    need: np.ndarray  # what those have to cover
    whole: np.ndarray  # what an excess is a share of; 0 for a figure that was not measured


def measured(kind: str, seed: int, target: str, built_for: str, push: bool = True) -> np.ndarray:
    return measure(model_of(seed, kind), built_for, push, TARGET_TABLE[target].cores)


def group_of(piece: str) -> str:
    return piece.partition(":")[0]


def with_margin(cost: np.ndarray, margin: Margin) -> np.ndarray:
    factors, amounts = margin
    return (cost * factors + amounts) * (cost > 0)


def observe(part: str, target: str, kind: str, seed: int, costs: dict) -> list[Observation]:
    """What one model tells about the pieces that start with `part`. `costs` are the target's."""
    name = group_of(part)
    group, model = GROUPS[name], model_of(seed, kind)
    built_for = "generic" if name in ("loop", "search", "euclidean") else target
    root = call_tree(model, built_for)
    used = usage(root, costs)
    pieces = [piece for piece, count in used["flash"].items() if count]
    if not any(p.startswith(part) for p in pieces) or any(
        p.startswith(group.without) for p in pieces
    ):
        return []
    if name == "loop":
        return list(observe_loops(part, root, profile(model, CORES[target]), costs))
    if name == "search":  # it is inlined into the function that is measured, and holds no table
        code = {p: n for p, n in root.flash.items() if p not in (EXACT, "form: far table")}
        used = usage(Call(code, root.ram, root.cycles), costs)
        whole = np.array(profile(model, CORES[target])["lvq_measured"])
    else:
        whole = measured(kind, seed, target, built_for)
    margin = group.margins.get(target, group.margins.get("others", NO_MARGIN))
    others = [
        {piece: n for piece, n in used[f].items() if not piece.startswith((part, "allowance"))}
        for f in FIGURES
    ]
    rest = np.array([total(other, costs[f]) for other, f in zip(others, FIGURES, strict=True)])
    if name == "window":  # its margin is for its own share, as the classifier's is known
        if not TARGET_TABLE[target].kernels:
            tables = root.flash[EXACT]
            rest[0] = tables + measured(kind, seed, target, built_for, push=False)[0]
        rest[2] -= RARE_PATH * model.form.inputs
        need = whole = with_margin((whole - rest).clip(1) * (whole > 0), margin)
    else:
        need = with_margin(whole, margin)
        need = with_margin(need, RULE_MARGIN) if name == "allowance" and model.rules else need
        need = need - rest
    own = {f: {p: n for p, n in used[f].items() if n and p.startswith(part)} for f in FIGURES}
    return [Observation(own, need, whole)]


def observe_loops(part: str, root: Call, functions: dict, costs: dict) -> Iterator[Observation]:
    for loop in {call.shared for call, _ in root.tree() if call.shared}:
        own = [
            Call(call.flash, call.ram, call.cycles, times=runs, shared=loop)
            for call, runs in root.tree()
            if call.shared == loop
        ]
        if f"loop: {loop.name}".startswith(part) and (cost := functions.get(f"model_{loop.name}")):
            yield Observation(usage(Call(calls=own), costs), np.array(cost), np.array(cost) + 1)


def lowest_costs(observations: list[Observation], at: int, present: dict) -> dict[str, float]:
    """For one figure. It minimises the mean plus the worst excess, as shares of the whole."""
    rows = [(one.used[FIGURES[at]], one.need[at], one.whole[at]) for one in observations]
    rows = [row for row in rows if row[2] and any(row[0].values())]
    if not rows:
        return {}
    used, needs, wholes = zip(*rows, strict=True)
    wholes = np.clip(wholes, 8, None)  # a function may need no stack
    names = sorted({name for counts in used for name in +Counter(counts)})
    shares = np.array([[counts.get(name, 0) for name in names] for counts in used])
    shares, need, ones = shares / wholes[:, None], needs / wholes, np.ones((len(rows), 1))
    # What the other pieces already exceed is not this group's excess.
    limits = np.block([[-shares, 0 * ones], [shares, -ones]])
    is_rare = np.count_nonzero(shares, axis=0) < FEWEST_USES
    least = [present.get(name, 0) * rare for name, rare in zip(names, is_rare, strict=True)]
    bounds = [(cost, None) for cost in (*least, 0)]
    solved = linprog(
        [*shares.mean(axis=0), 1], limits, np.append(-need, need.clip(0)), bounds=bounds
    )
    return dict(zip(names, np.ceil(10 * solved.x[:-1] - 1e-6) / 10, strict=True))


def regenerate(part: str, chosen: tuple[str, ...], run: joblib.Parallel) -> None:
    """A piece that none of the models uses keeps its figures."""
    group, table, fitted = GROUPS[group_of(part)], cost_table(), {}
    seeds = [(kind, seed) for kind, count in group.seeds.items() for seed in range(count)]
    for target in (target for target in group.targets if target in chosen):
        found = run(joblib.delayed(observe)(part, target, *one, table[target]) for one in seeds)
        observations = [one for some in found for one in some]
        print(f"{part} on {target}: {len(observations)} measurements", flush=True)
        for at, figure in enumerate(FIGURES):
            if costs := lowest_costs(observations, at, table[target][figure]):
                fitted[target, figure] = costs
    cost_table.cache_clear()  # another run may have written other pieces meanwhile
    table = cost_table()
    for (target, figure), costs in fitted.items():
        table[target][figure] |= costs
    if group_of(part) == "allowance":
        return
    for target in chosen:
        # A core with kernels is most like the M4, and portable C is taken at its slowest.
        lenders = TIMED[1:] if TARGET_TABLE[target].kernels else TIMED
        for figure in (figure for figure in FIGURES if (target, figure) not in fitted):
            for piece in [piece for piece in table[TIMED[1]][figure] if piece.startswith(part)]:
                lent = (table[lender][figure].get(piece, 0) for lender in lenders)
                table[target][figure][piece] = max(lent)


def write_table() -> None:
    table = cost_table()
    keys = {(piece, f) for costs in table.values() for f in FIGURES for piece in costs[f]}
    with TABLE_FILE.open("w", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["piece", "figure", *COLUMNS])
        for piece, figure in sorted(keys):
            row = [table[target][figure].get(piece, 0) + 0.0 for target in COLUMNS]
            if any(row) and piece != EXACT:
                writer.writerow([piece, figure, *(f"{cost:g}" for cost in row)])


def check(chosen: tuple[str, ...], run: joblib.Parallel) -> None:
    """Print the least, the median and the greatest ratio of estimate to measurement."""
    print("| Target | Flash | RAM | Cycles |\n|---|---|---|---|")
    cases, broken = [(kind, seed) for kind, seeds in CHECKED.items() for seed in seeds], []
    for target in chosen:
        costs = np.array(run(joblib.delayed(measured)(*case, target, target) for case in cases))
        estimates = np.array([estimate(model_of(seed, kind), target) for kind, seed in cases])
        cells = []
        for figure, cost, estimated in zip(FIGURES, costs.T, estimates.T, strict=True):
            if figure in bounded_figures(target):
                broken += [(target, figure, cases[at]) for at in np.flatnonzero(estimated < cost)]
            ratios = np.quantile(estimated / cost.clip(1), [0, 0.5, 1])
            cells.append(" / ".join(f"{r:.2f}" for r in ratios) if cost.any() else "not measured")
        print(f"| `{target}` | {' | '.join(cells)} |", flush=True)
    sys.exit(f"bounds are broken: {broken}" if broken else 0)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, metavar="[GROUP]...")
@click.option("--target", "chosen", multiple=True, type=click.Choice(COLUMNS), default=COLUMNS)
@click.option("--check", "checks", is_flag=True, help="Test the table on other models.")
@click.option("--jobs", default=-1, help="Processes; by default one for each core.")
def main(parts: tuple[str, ...], chosen: tuple[str, ...], checks: bool, jobs: int) -> None:
    if not (parts or checks) or not set(map(group_of, parts)) <= set(GROUPS):
        raise click.UsageError(f"give --check, or groups from {', '.join(GROUPS)}")
    with joblib.Parallel(jobs) as run:
        for part in sorted(parts, key=lambda part: list(GROUPS).index(group_of(part))):
            regenerate(part, chosen, run)
            write_table()
        if checks:
            check(chosen, run)


if __name__ == "__main__":
    main()
