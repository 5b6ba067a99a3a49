import numpy as np
import pytest

from lvq_edge.targets import M0PLUS, M4
from lvq_edge.verify.compilers import CLANG
from lvq_edge.verify.meter import run_metered

COUNT_DOWN = r"""
#include <stdint.h>
__attribute__((naked)) static int32_t model_predict(const int16_t x[])
{
    __asm__("push {r4, lr}\n ldrh r4, [r0]\n movs r0, #0\n"
            "1: subs r0, #1\n subs r4, #1\n bne 1b\n pop {r4, pc}");
}
"""


@pytest.mark.parametrize(("core", "cycles_a_turn"), [(M0PLUS, 4), (M4, 5)])
def test_a_loop_of_known_cost(tmp_path, core, cycles_a_turn):
    header = tmp_path / "loop.h"
    header.write_text(COUNT_DOWN)
    x = np.array([[1], [11]], np.int16)
    measured = run_metered(header, x, core, CLANG)
    assert measured.answers.tolist() == [-1, -11]
    assert np.diff(measured.instructions) == 10 * 3
    assert np.diff(measured.cycles) == 10 * cycles_a_turn
    assert 14 <= measured.flash <= 32 and 8 <= measured.ram <= 16


def test_flash_counts_the_tables_that_are_used_and_no_others(tmp_path):
    header = tmp_path / "tables.h"
    header.write_text("#include <stdint.h>\nconst int8_t used[1000] = {7, 8}, idle[5000] = {1};")
    measured = run_metered(header, np.array([[1]], np.int16), M4, CLANG, call="used[x[0]]")
    assert measured.answers.tolist() == [8]
    assert 1000 < measured.flash < 1040
