"""Assert that exported C gives the integer model's bits, in every check of `verify`."""

import tempfile
from pathlib import Path

import numpy as np
from tools import require

from lvq_edge.export.header import render_header
from lvq_edge.fixed.model import Preprocessor
from lvq_edge.targets import M0PLUS, M4, M55
from lvq_edge.verify.compilers import CLANG, GCC, best_compiler
from lvq_edge.verify.driver import check_on
from lvq_edge.verify.emulator import Emulated
from lvq_edge.verify.firmware import QEMU, Qemu
from lvq_edge.verify.header import read_header
from lvq_edge.verify.host import Host
from lvq_edge.verify.probe import Probe
from lvq_edge.verify.stages import data_rows, edge_rows

UBSAN = Host(["-O0", "-fsanitize=undefined", "-fsanitize-trap=undefined"])
CORES = [Emulated(core, best_compiler(core)) for core in (M0PLUS, M4)]
CORES_WITH_BOTH_COMPILERS = [Emulated(core, by) for core in (M0PLUS, M4) for by in (GCC, CLANG)]
HELIUM = [Qemu(M55, GCC), Qemu(M55, CLANG)]


def assert_same_bits(model, raw=None, *, x=None, on=(UBSAN, *CORES), target="cortex-m"):
    """Compare on edge rows, and on rows in the sensor's units (`raw`) or in int16 (`x`).

    For a model of recordings, `raw` holds the samples of one.
    """
    rows = edge_rows(model)
    if raw is not None:
        rows = rows_of(model, np.asarray(raw, np.float32)).then(rows)
    if x is not None:
        x = np.asarray(x, np.int16)
        given = rows.pick(np.arange(len(x)) % len(rows.x))
        if model.frontend.unit == "row":
            given = rows_of(model, model.scaling.restore(x).astype(np.float32))
        rows = given._replace(x=x).then(rows)
    probe = probe_of(model, render_header(model, target))
    for machine in on:
        require_tools_of(machine)
        check_on(machine, probe, rows)


def rows_of(model, raw):
    return data_rows(model, Preprocessor(model)(raw))


def probe_of(model, header_text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.h")
        path.write_bytes(header_text.encode())
        return Probe(model, read_header(path, model))


def require_tools_of(machine):
    if getattr(machine, "compiler", None) == GCC:
        require(GCC)
    if isinstance(machine, Qemu):
        require(QEMU)
