"""Accuracy, flash and cycles beside the rivals' recorded results, within their budgets.

    python benchmarks/device.py FOLDER [--rivals FILE] [--seeds 0 1 2] [--share 0.5]

FOLDER holds NAME_train.csv and NAME_test.csv. A table that the rivals' file does not list is
trained in 2 and 4 KiB. Flash and cycles are measured on the emulated core, with GCC at -O2.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from lvq_edge import load
from lvq_edge.data.loading import read_dataset
from lvq_edge.data.options import ReadOptions
from lvq_edge.targets import M0PLUS, M4
from lvq_edge.verify.meter import run_metered

CORES = {"m4": M4, "m0plus": M0PLUS}
ROWS_EMULATED = 60


def lvq_edge(folder: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "lvq_edge", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def play(entry: dict[str, str], tables: Path, seed: int, share: float) -> list[float]:
    """Test accuracy in percent, flash, cycles, and the seconds that `train` took."""
    train, test = (tables / f"{entry['dataset']}_{part}.csv" for part in ("train", "test"))
    budgets = [f"--target=cortex-{entry['cpu']}", f"--flash={entry['flash_budget']}"]
    if entry["cycle_budget"]:
        budgets.append(f"--cycles={int(share * int(entry['rival_cycles']))}")
    with tempfile.TemporaryDirectory() as name:
        folder, started = Path(name), time.perf_counter()
        lvq_edge(folder, "train", train, f"--seed={seed}", *budgets)
        seconds = time.perf_counter() - started
        accuracy = json.loads(lvq_edge(folder, "evaluate", test, "--json"))["accuracy"]
        lvq_edge(folder, "export")
        values = read_dataset((str(test),), ReadOptions()).values
        sample = values[:: max(len(values) // ROWS_EMULATED, 1)]
        x = load(folder / "model.lvq").fixed.scaling.apply(sample)
        cost = run_metered(folder / "model.h", x, CORES[entry["cpu"]])
    return [100 * accuracy, cost.flash, cost.cycles.max(), seconds]


def entries(tables: Path, rivals: Path) -> list[dict[str, str]]:
    names = sorted(path.name.removesuffix("_train.csv") for path in tables.glob("*_train.csv"))
    listed = [e for e in csv.DictReader(rivals.read_text().splitlines()) if e["dataset"] in names]
    alone = {"cpu": "m4", "cycle_budget": "", "rival_accuracy": "nan", "rival": "none"}
    return listed + [
        alone | {"contest": f"flash{size}", "dataset": name, "flash_budget": size}
        for size in ("2k", "4k")
        for name in names
        if all(entry["dataset"] != name for entry in listed)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--rivals", type=Path, default=Path(__file__).with_name("rivals.csv"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--share", type=float, default=0.5, help="of the rival's cycles")
    parser.add_argument("--contests", nargs="+")
    options = parser.parse_args()

    leads = defaultdict(list)
    print(f"{'':30}accuracy   lead   flash  cycles  train   rival")
    for entry in entries(options.tables, options.rivals):
        if options.contests and entry["contest"] not in options.contests:
            continue
        runs = [play(entry, options.tables.resolve(), s, options.share) for s in options.seeds]
        accuracy, _, _, seconds = np.mean(runs, axis=0)
        _, flash, cycles, _ = np.max(runs, axis=0)
        lead = accuracy - float(entry["rival_accuracy"])
        leads[entry["contest"]].append(lead)
        cost = [entry[key] for key in ("rival_flash", "rival_cycles") if key in entry]
        print(
            f"{entry['contest']:14}{entry['dataset']:16}{accuracy:7.2f}% {lead:+6.2f}"
            f" {flash:5.0f} B {cycles:7.0f} {seconds:4.0f} s   {entry['rival']}",
            *(["({} B, {} cycles)".format(*cost)] if cost else []),
            flush=True,
        )
    for contest, values in leads.items():
        print(f"mean lead in {contest}: {np.mean(values):+.2f} points")


if __name__ == "__main__":
    main()
