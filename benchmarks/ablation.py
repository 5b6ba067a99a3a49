"""What each part of the search earns: test accuracy with the part left out, on many tables.

    python benchmarks/ablation.py TABLES [PART...]

TABLES is a folder of NAME_train.csv and NAME_test.csv. They get, in turn, 2 KiB of flash, and 4 KiB
with 2,500 cycles. Fits that two variants share are done once.
"""

import contextlib
import hashlib
import sys
from pathlib import Path
from unittest import mock

import numpy as np

from lvq_edge import Model, pipeline
from lvq_edge.config import TrainConfig
from lvq_edge.data.loading import read_dataset
from lvq_edge.data.options import ReadOptions
from lvq_edge.quantize import candidate
from lvq_edge.search import distillation, optimiser, space, trials

BUDGETS = ({"flash": 2048}, {"flash": 4096, "cycles": 2500})
PARTS = {
    "distillation": (pipeline, "can_distil", lambda *_: False),
    "kernel-ridge": (distillation, "KERNEL_RIDGE_WEIGHT", 0),
    "ensemble": (distillation, "TEACHERS", 1),
    "longer-final-fit": (candidate, "FINAL_EFFORT", 1),
    "sampled-final-fit": (candidate, "usual_sampling", lambda *_: "uniform"),
    "acquisition": (optimiser, "MOST_TRIALS", optimiser.INITIAL_DESIGN),
    "shortlists": (space, "SHORTLIST_GAINS", ()),
}


def remembered(function):
    """`function` of the trials, with its results kept by candidate and rows."""
    results = {}

    def once(tried, examples, test):
        key = repr(tried), hashlib.sha256(np.ascontiguousarray(test)).digest()
        if key not in results:
            results[key] = function(tried, examples, test)
        return results[key]

    return once


def accuracies(train_file, budget, parts):
    """With all parts, and then without each."""
    names = str(train_file), str(train_file).replace("_train", "_test")
    train, test = (read_dataset([name], ReadOptions()) for name in names)
    truth = np.array(test.classes)[test.labels]
    with mock.patch.object(trials, "answers_of", remembered(trials.answers_of)):
        for part in [None, *parts]:
            with mock.patch.object(*PARTS[part]) if part else contextlib.nullcontext():
                model = Model.of(pipeline.train(train, TrainConfig(**budget)).model)
            yield 100 * np.mean(model.predict(test.select(model.features).values) == truth)


def main(folder, *parts):
    parts, gains = parts or list(PARTS), []
    print("table", "accuracy", *parts, sep="\t")
    for number, file in enumerate(sorted(Path(folder).glob("*_train.csv"))):
        whole, *without = accuracies(file, BUDGETS[number % 2], parts)
        gains.append(whole - np.array(without))
        print(
            file.stem[:-6], f"{whole:.2f}", *(f"{g:+.2f}" for g in gains[-1]), sep="\t", flush=True
        )
    errors = np.std(gains, axis=0) / len(gains) ** 0.5
    print("mean", "", *(f"{gain:+.2f}" for gain in np.mean(gains, axis=0)), sep="\t")
    print("standard error", "", *(f"{error:.2f}" for error in errors), sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
