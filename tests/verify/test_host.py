"""The host's part of `verify`: other systems, and the memory that it takes."""

import tracemalloc

import pytest
from exact import probe_of
from forms import FORMS
from models import behind_windows, random_model

from lvq_edge.export.header import render_header
from lvq_edge.verify.driver import check_on_host
from lvq_edge.verify.host import Host

# Its distances take more than a page of stack, which Windows must be asked for.
LARGE = random_model(8, 4, 1100, 3)
MAGIC = {"x86_64-windows-gnu": b"MZ", "aarch64-macos": b"\xcf\xfa", "aarch64-linux": b"\x7fE"}


@pytest.mark.parametrize(
    ("system", "form"),
    [*(("x86_64-windows-gnu", form) for form in FORMS), *((system, "large") for system in MAGIC)],
)
def test_the_probe_links_for(tmp_path, system, form):
    model = FORMS.get(form, LARGE)
    Host(["-target", system]).build(probe_of(model, render_header(model)), tmp_path)
    library = (tmp_path / "probe.dll").read_bytes()
    assert library.startswith(MAGIC[system])
    # The library has no symbol table on Windows, so the name is there only if it is exported.
    assert b"lvq_probe_collect\0" in library


def test_the_largest_window_takes_little_memory():
    model = behind_windows(random_model(3, 2, 4, 2), 16_384, 16_384, channels=128)
    probe = probe_of(model, render_header(model))
    tracemalloc.start()
    try:
        agreement, _ = check_on_host(model, probe, [])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert agreement.edge_rows > 100 and peak < 300 << 20
