"""Times one Python call for interfaces.py, in the folder that holds its data and model.

Prints wall and CPU seconds. Imports and the loading of inputs come before the clock starts.
Without arguments it fills Numba's cache, so that no figure includes compiling.
"""

import itertools
import os
import sys
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from lvq_edge import load
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.stream import read_batches

Call = Callable[[], object]


def reading(data: str) -> Call:
    model = load()
    batches = read_batches(
        [data],
        model.features,
        ReadOptions(),
        label_column="label",
        classes=model.classes,
        need_labels=False,
        notes=[],
    )
    return partial(deque, batches, 0)


def searching(data: str) -> Call:
    from lvq_edge import pipeline
    from lvq_edge.config import TrainConfig
    from lvq_edge.data.loading import read_dataset

    return partial(pipeline.train, read_dataset([data], ReadOptions()), TrainConfig())


def verifying(x: np.ndarray) -> Call:
    from lvq_edge.fixed.model import Preprocessor
    from lvq_edge.verify.driver import check_on_host
    from lvq_edge.verify.header import read_header
    from lvq_edge.verify.probe import Probe

    fixed = load().fixed
    probe = Probe(fixed, read_header(Path("model.h"), fixed))
    return lambda: check_on_host(fixed, probe, [Preprocessor(fixed)(x)])


def prepared(name: str, data: str) -> Call:
    if name in ("read", "search"):
        return (reading if name == "read" else searching)(data)
    if name == "windows":
        return partial(load("windows.lvq").predict, np.load("samples.npy"))
    model, x, y = load(), np.load("x.npy"), np.load("y.npy")
    if name in ("fit", "quantize"):
        from lvq_edge import GMLVQ

        fitted = GMLVQ().fit(*((x, y) if name == "quantize" else (x[:5000], y[:5000])))
        return fitted.quantize if name == "quantize" else partial(fitted.fit, x, y)
    if name == "report":
        from lvq_edge.report import write_report

        return partial(write_report, model, "report.html", x, y)
    if name == "verify":
        return verifying(x)
    return {
        "predict": partial(model.predict, x),
        "export": partial(model.export, "python.h"),
        "query": partial(model.query, x),
        "adapt": partial(model.adapt, x, y),
    }[name]


def compile_kernels() -> None:
    from lvq_edge import GMLVQ, GRLVQ, LGMLVQ

    x, y = np.random.default_rng(0).random((200, 4), np.float32), np.arange(200) % 2
    parts = (GMLVQ, GRLVQ, LGMLVQ), ("soft", "relative"), ("uniform", "probabilistic")
    for variant, cost, sampling in itertools.product(*parts):
        variant(prototypes=4, cost=cost, sampling=sampling, steps=10).fit(x, y).quantize()


def time_call(call: Call) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    children = os.times().children_user + os.times().children_system
    print(time.perf_counter() - wall, time.process_time() - cpu + children)


if __name__ == "__main__":
    time_call(prepared(*sys.argv[1:])) if sys.argv[1:] else compile_kernels()
