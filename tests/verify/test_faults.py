"""A wrong header must fail, and the message must name the check."""

import re

import pytest
from exact import UBSAN, probe_of, require_tools_of
from forms import FORMS

from lvq_edge.errors import LvqError
from lvq_edge.export.header import render_header
from lvq_edge.targets import M0, M0PLUS, M4
from lvq_edge.verify import probe
from lvq_edge.verify.compilers import CLANG, GCC
from lvq_edge.verify.driver import check_on
from lvq_edge.verify.emulator import Emulated
from lvq_edge.verify.firmware import Qemu
from lvq_edge.verify.host import Host
from lvq_edge.verify.probe import Mismatch
from lvq_edge.verify.stages import edge_rows

MODEL = FORMS["norms"]
HOST, CORE, BOARD = Host(["-O0"]), Emulated(M0PLUS, CLANG, ["-O0"]), Qemu(M0, CLANG, ["-O0"])


def check_with(function, body, machine):
    """Check a header whose `function` is the macro `body`; (function) is the true one."""
    require_tools_of(machine)
    header = render_header(MODEL) + f"\n#define {function} {body}\n"
    check_on(machine, probe_of(MODEL, header), edge_rows(MODEL))


@pytest.mark.parametrize(
    ("function", "body", "message"),
    [
        ("model_quantize(r, x)", "((model_quantize)(r, x) + (x[2] ^= 1, 0))", r"x\[2\] is"),
        ("model_quantize(r, x)", "((model_quantize)(r, x), 0)", "quantize on .*the verdict is"),
        ("model_quantize_i32(r, x)", "((model_quantize_i32)(r, x), x[0] |= 1)", "quantize_i32 on"),
        ("model_distances(x, d)", "((model_distances)(x, d), d[11]++)", r"distances\[11\] is"),
        ("model_classify(x, r)", "((model_classify)(x, r), (r)->margin |= 1)", "margin is"),
        ("model_predict(x)", "((model_predict)(x) | 1)", "model_predict on .* the edge row"),
        ("model_predict_f32(r)", "(r[0] != r[0] ? 0 : (model_predict_f32)(r))", "f32 on .* nan"),
        ("model_class_name(k)", "((model_class_name)(k) + (k == 3))", "name 'class 3'"),
        ("model_self_test()", "1", "model_self_test on .* 1 in C and 0 in Python"),
    ],
)
def test_each_check_can_fail(function, body, message):
    with pytest.raises(Mismatch, match=message):
        check_with(function, body, HOST)


@pytest.mark.parametrize("machine", [CORE, BOARD], ids=["emulated", "qemu"])
def test_a_core_can_disagree(machine):
    with pytest.raises(Mismatch, match=re.escape(f"mismatch in model_predict on {machine.title}")):
        check_with("model_predict(x)", "((model_predict)(x) | 1)", machine)


@pytest.mark.parametrize(
    ("machine", "message"),
    [(HOST, "crashed"), (CORE, "faulted"), (BOARD, "stopped after: FAIL: the core took a fault")],
)
def test_a_crash_is_reported(machine, message):
    with pytest.raises(Mismatch, match=f"model_predict on .* {message}"):
        check_with("model_predict(x)", "(__builtin_trap(), 0)", machine)


@pytest.mark.parametrize("machine", [HOST, CORE, BOARD], ids=["host", "emulated", "qemu"])
def test_an_endless_loop_is_reported(machine, monkeypatch):
    monkeypatch.setattr(probe, "PATIENCE", 1.5)
    with pytest.raises(Mismatch, match=r"did not return within [12]\.5 s"):
        check_with("model_quantize_i32(r, x)", "for (;;) {}", machine)


def test_undefined_behaviour_is_caught():
    overflow = "((model_predict)(x) + ((x)[0] * 100000 > 0) * 0)"
    check_with("model_predict(x)", overflow, HOST)
    with pytest.raises(Mismatch, match=r"model_predict on .* crashed"):
        check_with("model_predict(x)", overflow, UBSAN)


def test_a_read_past_the_input_is_caught():
    body = "((void)((const volatile int16_t *)x)[MODEL_N_FEATURES], (model_predict)(x))"
    with pytest.raises(Mismatch, match=r"model_predict on .*UNMAPPED"):
        check_with("model_predict(x)", body, CORE)


@pytest.mark.parametrize(
    ("machine", "load"),
    [(CORE, "int32_t"), (Qemu(M4, GCC), "int64_t")],  # an M4 forgives LDR, but not LDRD
)
def test_a_load_that_needs_alignment_is_caught(machine, load):
    body = f"((void)*(const volatile {load} *)x, (model_predict)(x))"
    with pytest.raises(Mismatch, match="2-byte alignment"):
        check_with("model_predict(x)", body, machine)


def test_a_header_that_does_not_compile():
    with pytest.raises(LvqError, match=r"does not build for the host: .*undeclared"):
        check_with("model_predict(x)", "nonsense", HOST)
