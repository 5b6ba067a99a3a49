"""Measure reject options and conformal sets on a table: `reject.py TRAIN.csv TEST.csv`.

The last column of both files is the label. Every model comes from `lvq-edge train`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from lvq_edge import Model, load
from lvq_edge.export.footprint import estimate

REJECT_COST, OUTLIER_RATE, CONFORMAL, DEVIATIONS = 0.2, 0.02, 0.1, 10
CSV = click.Path(exists=True, dir_okay=False, path_type=Path)


def measured(train: Path, test: Path, *flags: object) -> tuple[Model, dict[str, Any]]:
    """The model that `flags` give, and what `evaluate` says of it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.lvq")
        run("train", train, "-o", path, *flags)
        return load(path), json.loads(run("evaluate", test, "-m", path, "--json"))


def run(*arguments: object) -> str:
    command = [sys.executable, "-m", "lvq_edge", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def footprint(model: Model) -> str:
    ruled, bare = (estimate(m.fixed, "cortex-m4") for m in (model, model.without_rules()))
    return f"M4: {ruled.flash} B, {ruled.cycles} cycles; bare {bare.flash} B, {bare.cycles} cycles"


def reject_cost(train: Path, test: Path, seed: int) -> None:
    never = 1 - measured(train, test, "--seed", seed)[1]["accuracy"]
    model, results = measured(train, test, "--seed", seed, "--reject-cost", REJECT_COST)
    cost, own = results["cost"], 1 - results["accuracy_without_rejecting"]
    print(f"--reject-cost {REJECT_COST}: cost {cost:.4f}, {results['rejected']:.1%} rejected")
    print(f"  {1 - cost / never:.1%} under a model trained without it ({never:.4f})")
    print(f"  {1 - cost / own:.1%} under the same model never rejecting ({own:.4f})")
    print(f"  {footprint(model)}")


def outlier_rate(train: Path, test: Path, seed: int) -> None:
    model, results = measured(train, test, "--seed", seed, "--outlier-rate", OUTLIER_RATE)
    print(f"--outlier-rate {OUTLIER_RATE}: {results['outliers']:.2%} of ordinary rows")
    known, x = (
        model.as_rows(pl.read_csv(path, infer_schema_length=None)) for path in (train, test)
    )
    step = DEVIATIONS * known.std(axis=0)
    faults = {
        f"{DEVIATIONS} deviations up": x + step,
        f"{DEVIATIONS} deviations down": x - step,
        "stuck at 0": 0,
        "stuck at its highest": known.max(axis=0),
    }
    for name, faulty in faults.items():
        caught = [
            np.mean(model.verdicts(np.where(np.arange(len(step)) == j, faulty, x)) == "outlier")
            for j in np.flatnonzero(step)
        ]
        print(f"  one feature {name}: {np.mean(caught):.1%}, the worst feature {min(caught):.1%}")
    print(f"  {footprint(model)}")


def coverages(results: dict[str, Any]) -> list[float]:
    return [rates["coverage"] for rates in results["classes"].values()]


def conformal(train: Path, test: Path, seed: int, splits: int) -> None:
    results = measured(train, test, "--seed", seed, "--conformal", CONFORMAL)[1]
    print(f"--conformal {CONFORMAL}: coverage {results['coverage']:.1%}", end="")
    print(f", of the worst class {min(coverages(results)):.1%}", end="")
    print(f", set size {results['mean_set_size']:.2f} on the test file")

    header, *rows = train.read_text().splitlines()
    cut, rng, figures = len(rows), np.random.default_rng(seed), []
    rows += test.read_text().splitlines()[1:]
    with tempfile.TemporaryDirectory() as folder:
        parts = Path(folder, "train.csv"), Path(folder, "test.csv")
        for _ in range(splits):
            for path, lines in zip(parts, np.split(rng.permutation(rows), [cut]), strict=True):
                path.write_text("\n".join([header, *lines, ""]))
            results = measured(*parts, "--prototypes", 5, "--conformal", CONFORMAL)[1]
            figures.append((results["coverage"], results["mean_set_size"], *coverages(results)))
    (coverage, size, *by_class), error = (
        np.mean(figures, axis=0),
        np.std(figures, axis=0, ddof=1)[0],
    )
    print(f"  {splits} random splits, 5 prototypes a class: coverage {coverage:.2%}", end="")
    print(f" (standard error {error / splits**0.5:.2%}), set size {size:.2f}")
    print(f"  the class with the lowest mean coverage has {min(by_class):.1%}")


@click.command(help=__doc__)
@click.argument("train", type=CSV)
@click.argument("test", type=CSV)
@click.option("--only", type=click.Choice(["cost", "outliers", "conformal"]))
@click.option("--splits", type=click.IntRange(min=2), default=20, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(train: Path, test: Path, only: str | None, splits: int, seed: int) -> None:
    if only in (None, "cost"):
        reject_cost(train, test, seed)
    if only in (None, "outliers"):
        outlier_rate(train, test, seed)
    if only in (None, "conformal"):
        conformal(train, test, seed, splits)


if __name__ == "__main__":
    main()
