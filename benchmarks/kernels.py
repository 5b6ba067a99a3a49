"""Code bytes and cycles of each kernel on the emulated cores: the table in docs/kernels.md."""

import tempfile
from pathlib import Path
from typing import get_args

import numpy as np

from lvq_edge.export.forms.euclidean import shape_of
from lvq_edge.export.header import render_header
from lvq_edge.fixed.forms.euclidean import Euclidean, Layout
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.targets import M0PLUS, M4
from lvq_edge.verify.meter import run_metered

FEATURES, RANK, PROTOTYPES, CLASSES = 16, 12, 100, 10


def model_in(layout: Layout, bits: int) -> FixedModel:
    rng = np.random.default_rng(0)
    linear = LinearMap(rng.integers(-127, 128, (RANK, FEATURES)), np.zeros(RANK, int), 10, bits)
    return FixedModel(
        list(map(str, range(FEATURES))),
        list(map(str, range(CLASSES))),
        Scaling(np.zeros(FEATURES, int), np.zeros(FEATURES, int)),
        Euclidean(linear, rng.integers(-128, 128, (PROTOTYPES, RANK)), None, layout),
        np.arange(PROTOTYPES) % CLASSES,
    )


def main() -> None:
    x = np.random.default_rng(0).integers(-9000, 9000, (20, FEATURES), np.int16)
    builds = [(layout, 8, []) for layout in get_args(Layout)]
    builds += [("compact", 12, []), ("compact", 8, ["-DMODEL_PORTABLE"])]
    for core in (M4, M0PLUS):
        for layout, bits, flags in builds:
            model = model_in(layout, bits)
            with tempfile.TemporaryDirectory() as folder:
                header = Path(folder, "model.h")
                header.write_text(render_header(model))
                cost = run_metered(header, x, core, flags=flags)
            tables, cycles = shape_of(model).table_bytes, cost.cycles.max()
            print(
                f"{core.title:11} {layout:8} {bits:2} bits {'portable' if flags else 'tuned':9}"
                f"{cost.flash - tables:4} B of code {tables:5} B of tables {cycles:6} cycles,"
                f" {cycles / (RANK * (FEATURES + PROTOTYPES)):5.2f} for each multiply-add"
            )


if __name__ == "__main__":
    main()
