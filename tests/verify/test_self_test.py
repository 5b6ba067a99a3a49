"""Bits are flipped in the built image, where the compiler cannot see it coming."""

import pytest
from forms import FORMS
from tools import require

from lvq_edge.export.header import render_header
from lvq_edge.targets import M0PLUS, M4
from lvq_edge.verify.compilers import CLANG, GCC
from lvq_edge.verify.emulator import Emulator, link_alone

# Everything is called, so that a table that the self test leaves out is in the image too.
USES_EVERYTHING = """
#include "model.h"
int32_t entry(const float *raw)
{
    if (raw == 0) { return model_self_test(); }
    int16_t x[MODEL_N_FEATURES + MODEL_N_INPUTS];
    model_quantize(raw, x);
    return *model_class_name(model_predict(x));
}
"""


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("core", "compiler"), [(M0PLUS, GCC), (M4, CLANG)], ids=["m0", "m4"])
def test_a_flipped_bit_in_any_table_fails_the_self_test(tmp_path, form, core, compiler):
    if compiler == GCC:
        require(GCC)
    (tmp_path / "model.h").write_bytes(render_header(FORMS[form]).encode())
    (tmp_path / "entry.c").write_text(USES_EVERYTHING)
    image = link_alone(core, compiler, ["-g", tmp_path / "entry.c"], "entry")
    emulator = Emulator(core, image)
    assert emulator.call(0) == 0

    tables = [
        symbol
        for symbol in image.elf.get_section_by_name(".symtab").iter_symbols()
        if symbol["st_info"]["type"] == "STT_OBJECT" and symbol.name.startswith("model_")
    ]
    assert len(tables) >= 4
    for table in tables:
        start, size = table["st_value"], table["st_size"]
        content = bytes(emulator.cpu.mem_read(start, size))
        for offset, byte in enumerate(content):
            emulator.cpu.mem_write(start + offset, bytes([byte ^ 1 << offset % 8]))
            may_be_padding = offset >= size - 3 and not any(content[offset:])
            assert emulator.call(0) != 0 or may_be_padding, f"byte {offset} of {table.name}"
            emulator.cpu.mem_write(start + offset, bytes([byte]))
