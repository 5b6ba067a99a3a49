"""Seeded models of every form, with and without rules and windows, and their measured footprints.

benchmarks/cost_tables.py fits the cost table to some seeds, and the tests check other seeds.
"""

import re
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import unicorn
from float_forms import NAMES, Maker, bumps
from models import behind_windows, corrected, random_model, with_rules

from lvq_edge.errors import LvqError
from lvq_edge.export.header import render_header
from lvq_edge.export.rules import ordinary_inputs
from lvq_edge.fixed.frontend.features import KINDS, offered
from lvq_edge.targets import CORES_OF_TARGET
from lvq_edge.verify import compilers, meter
from lvq_edge.verify.check import evenly
from lvq_edge.verify.emulator import STACK_TOP, Emulator
from lvq_edge.verify.stages import extremes
from lvq_edge.verify.streaming import METERED_PUSH

MODEL_KINDS = ["table", "stream", "plain stream", "two prototypes"]
TERMS = "sobolev", "pearson", "kl", "tangent", "lp", "cauchy_schwarz", "l1", "rbf"
RULES = [
    ["margins"],
    ["outliers"],
    ["margins", "outliers"],
    ["strict"],
    ["lenient", "outliers"],
]


def spread(rng, least, most):
    """A whole number whose logarithm is uniform, since small shapes are the irregular ones."""
    return int(np.exp(rng.uniform(np.log(least), np.log(most + 1))))


def any_classifier(rng, inputs, most=(12, 12)):
    """With up to `most` classes, and prototypes for each."""
    classes, per_class = spread(rng, 2, most[0]), spread(rng, 1, most[1])
    rank, size = min(spread(rng, 1, 24), inputs), classes * per_class
    if rng.random() < 0.4 or inputs < 3:
        return random_model(
            inputs,
            rank if rng.random() < 0.8 else None,
            size,
            classes,
            bits=int(rng.choice([8, 8, 8, 11])),
            shortlist=int(rng.integers(2, size + 1)) if rng.random() < 0.2 else 0,
            layout=str(rng.choice(["compact", "compact", "dsp", "thumb"])),
            seed=rng.integers(1000),
        )
    name, terms = str(rng.choice(NAMES)), []
    if name == "combined":
        terms = rng.choice(TERMS, rng.integers(2, 5)).tolist()
    rows = bumps(4 * size + 9, inputs, classes, rng.integers(1000))
    return Maker(*rows, per_class, rank).fixed(name, int(rng.choice([8, 8, 14])), *terms)[0]


def any_model(seed, kind):
    """A "table" or "stream" model has any classifier, and half of them have rules. A "plain
    stream" has a small Euclidean one, and one of "two prototypes" has no rules."""
    rng = np.random.default_rng([seed, MODEL_KINDS.index(kind)])
    while True:
        try:
            if kind == "table":
                return _ruled(rng, spread(rng, 1, 100))
            if kind == "two prototypes":
                return any_classifier(rng, spread(rng, 3, 100), most=(2, 1))
            return _streaming(rng, _ruled if kind == "stream" else _plain)
        except LvqError:  # the form cannot take this shape
            continue


def _plain(rng, inputs):
    return random_model(inputs, min(2, inputs), 4, 2, seed=rng.integers(1000))


def _ruled(rng, inputs):
    model = any_classifier(rng, inputs)
    return with_rules(model, *RULES[rng.integers(len(RULES))]) if rng.random() < 0.5 else model


def _streaming(rng, classifier):
    length, channels = spread(rng, 4, 520), spread(rng, 1, 9)
    length = 1 << (length.bit_length() - 1) if rng.random() < 0.25 else length
    hop = int(rng.choice([rng.integers(1, length), length // 2, length - 1, length, length + 9]))
    kinds = rng.choice(list(KINDS), spread(rng, 1, 20)).tolist()
    pool = offered(channels, length, kinds) or offered(channels, length)
    count = spread(rng, 1, len(pool))
    while (model := classifier(rng, count)).form.inputs != count:  # as a relational form may
        continue
    features = [pool[at] for at in sorted(rng.choice(len(pool), count, replace=False))]
    model = behind_windows(model, length, hop, channels, features, rng.integers(1000))
    return corrected(model, spread(rng, 1, channels)) if rng.random() < 0.2 else model


def measure(model, target, push=True, cores=None):
    """The most flash, RAM and cycles on `cores` or the target's own, built as `verify` builds.

    A figure that cannot be measured is 0. Without `push`, only the classifier is measured.
    """
    x, call = _rows(model), "model_predict(x)"
    if push and model.windows:
        x, call = _samples(model.windows), METERED_PUSH.format(p="model")
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "model.h")
        header.write_text(render_header(model, target))
        cores = cores or CORES_OF_TARGET[target]
        return np.max([_on_core(header, x, core, call) for core in cores], axis=0)


def profile(model, core):
    """The flash, the stack frame and the most cycles of each function that GCC makes of the
    portable `model_predict`, by name. A function's cycles include its return, and no callee's."""
    with tempfile.TemporaryDirectory() as folder:
        header, flags = Path(folder, "model.h"), ["-fstack-usage", "-dumpdir", f"{folder}/"]
        header.write_text(render_header(model, "generic"))
        image = meter.link(header, core, compilers.GCC, flags, "model_predict(x)")
        frames = dict(re.findall(r":(\w+)\t(\d+)", next(Path(folder).glob("*.su")).read_text()))
    symbols = image.elf.get_section_by_name(".symtab").iter_symbols()
    spans = {s.name: (s["st_value"] & ~1, s["st_size"]) for s in symbols if s.name in frames}
    emulator, blocks, most = Emulator(core, image), [], Counter()
    emulator.cpu.hook_add(unicorn.UC_HOOK_BLOCK, lambda _, at, size, __: blocks.append((at, size)))
    for row in _rows(model).astype(np.int16):
        blocks.clear()
        emulator.call(emulator.place_input(row.tobytes()))
        cycles = Counter()
        for ((at, size), (following, _)), runs in Counter(pairwise([*blocks, (0, 0)])).items():
            _, own = meter.block_cost(bytes(emulator.cpu.mem_read(at, size)), core.timing)
            own += meter.TAKEN_BRANCH[core.timing] * (following != at + size)
            for name, (start, length) in spans.items():
                cycles[name] += runs * own * (start <= at < start + length)
        most |= cycles
    return {
        name: (-(-size // 4) * 4, int(frames[name]), most[name])
        for name, (_, size) in spans.items()
    }


def _rows(model):
    """The last prototype's row lowers the best distance most often, and corners saturate."""
    rng, near = np.random.default_rng(0), ordinary_inputs(model)
    corners = extremes(rng, model.form.inputs)[:7]
    return np.vstack([near[evenly(len(near), 8)], near[model.form.size - 1], corners], dtype=int)


def _samples(windows):
    rng, shape = np.random.default_rng(0), (windows.length + windows.hop, len(windows.channels))
    loud = rng.integers(-32000, 32000, shape)
    return np.vstack([loud, loud[: windows.hop] >> 6])


def _on_core(header, x, core, call):
    x, compiler = x.astype(np.int16), compilers.best_compiler(core)
    if core.timing:
        found = meter.run_metered(header, x, core, compiler, (), call)
        return found.flash, found.ram, found.cycles.max()
    image = meter.link(header, core, compiler, (), call)
    return image.flash, _ram(core, image, x) if core.emulated_as else 0, 0


def _ram(core, image, x):
    emulator, bottom = Emulator(core, image), STACK_TOP - meter.STACK_WATCHED
    emulator.cpu.mem_write(bottom, meter.PAINT * meter.STACK_WATCHED)
    for row in x:
        emulator.call(emulator.place_input(row.tobytes()))
    stack = bytes(emulator.cpu.mem_read(bottom, meter.STACK_WATCHED)).lstrip(meter.PAINT)
    return image.static_ram + len(stack)
