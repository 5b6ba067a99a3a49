"""The tuned kernels give the integer model's answers, however they are built."""

import subprocess

import numpy as np
import pytest
from exact import HELIUM, assert_same_bits
from hypothesis import Phase, given, settings
from metered import measured, shapes
from models import random_inputs, random_model, with_rules
from msgspec.structs import replace
from tools import require
from unicorn import arm_const

from lvq_edge.export.header import render_header
from lvq_edge.fixed.forms.euclidean import BUCKETS, Euclidean, Shortlist
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.targets import M0PLUS, M3, M4, M7, M33, M55
from lvq_edge.verify.compilers import CLANG, GCC
from lvq_edge.verify.emulator import FLASH, STACK_TOP, Emulator
from lvq_edge.verify.meter import link

LAYOUTS = ["compact", "dsp", "thumb"]
CHOSEN = {M0PLUS: "thumb", M3: "thumb", M4: "dsp", M7: "dsp", M33: "dsp", M55: "helium"}
BOTH = [M0PLUS, M4]
NAME = """#ifndef MODEL_KERNEL
#define MODEL_KERNEL "C"
#endif
const char name[] = MODEL_KERNEL;"""


def assert_same_answers(model, x, cores=BOTH, **how):
    for core in cores:
        assert measured(model, x, core, **how).answers.tolist() == model.predict(x).tolist()


def seen_as_is(prototypes, layout, shortlist=None, bits=8):
    """A model in which z is x, saturated, and each prototype has a class of its own."""
    size, rank = prototypes.shape
    identity = LinearMap(np.eye(rank, dtype=int), np.zeros(rank, int), 0, bits)
    form = Euclidean(identity, prototypes, shortlist, layout)
    return replace(random_model(rank, rank, size, size), form=form)


@pytest.mark.parametrize(
    ("compiler", "core", "flags", "kernel"),
    [
        *((by, core, [], kernel) for by in (GCC, CLANG) for core, kernel in CHOSEN.items()),
        (GCC, M4, ["-mno-unaligned-access"], "dsp"),
        (GCC, M4, ["-DMODEL_PORTABLE"], "C"),
    ],
)
def test_the_compilers_macros_choose_the_kernel(tmp_path, compiler, core, flags, kernel):
    require(GCC)
    header = tmp_path / "model.h"
    header.write_text(f"{render_header(random_model())}{NAME}\n")
    image = link(header, core, compiler, flags, "model_predict(x) + name[x[0]]")
    symbols = image.elf.get_section_by_name(".symtab")
    assert f"{kernel}\0".encode() in image.contents[FLASH]
    # The linker drops a kernel that model_predict does not call. Zig strips the symbols.
    if symbols:
        names = [symbol.name for symbol in symbols.iter_symbols()]
        assert any(name.startswith(f"model_kernel_{kernel}_") for name in names) == (kernel != "C")


@pytest.mark.parametrize(("layout", "core", "most"), [("dsp", M4, 1.6), ("thumb", M0PLUS, 5)])
def test_cycles_for_each_multiply_add_of_a_prototype(layout, core, most):
    models = [random_model(16, 12, size, 10, layout=layout) for size in (100, 200)]
    fewer, more = (measured(model, random_inputs(model, 1), core).cycles[0] for model in models)
    assert more - fewer <= most * 100 * 12


@pytest.mark.parametrize("core", BOTH, ids=["M0+", "M4"])
def test_the_smallest_models_fit_in_300_bytes_with_their_tables(core):
    model = random_model(4, 3, 3, 3)
    assert measured(model, random_inputs(model, 1), core).flash < 300


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        *((by, f) for by in (GCC, CLANG) for f in ("-O0", "-Os", "-O3 -flto", "-O1 -fPIC")),
        (GCC, "-O0 -fno-omit-frame-pointer -ffixed-r9"),
        (GCC, "-mpure-code -mfloat-abi=soft"),
        (GCC, "-mno-unaligned-access"),
        (GCC, "-DMODEL_PORTABLE"),
    ],
)
def test_any_build(compiler, flags):
    model = random_model(9, 10, 21, 5, shortlist=9, layout="dsp")
    assert_same_answers(model, random_inputs(model), compiler=compiler, flags=flags.split())


@pytest.mark.parametrize(
    ("layout", "bits"), [*((layout, 8) for layout in LAYOUTS), ("compact", 12)]
)
@pytest.mark.parametrize("listed", [False, True])
def test_ties_go_to_the_first_prototype(layout, bits, listed):
    rng = np.random.default_rng(0)
    shortlist = Shortlist(rng.integers(0, 12, BUCKETS), 19) if listed else None
    model = seen_as_is(rng.integers(-1, 2, (30, 5)), layout, shortlist, bits)
    x = rng.integers(-1, 2, (80, 5)).astype(np.int16)
    result = model.classify(x)
    assert (result.distance == result.runner_up_distance).sum() > 20
    assert_same_answers(model, x)


@pytest.mark.parametrize(
    ("layout", "rank", "bits"),
    [*((layout, rank, 8) for layout in LAYOUTS for rank in (1, 12, 16, 64)), ("compact", 3, 14)],
)
def test_the_corners_of_the_grid(layout, rank, bits):
    """Every prototype is as far from some row as it can be, and only just nearer than the next."""
    rng, half = np.random.default_rng(rank), 1 << (bits - 1)
    ends = np.array([[-32768] * rank, [32767] * rank])
    x = np.vstack([ends, rng.choice([-32768, 32767], (10, rank))]).astype(np.int16)
    for corner, step in ((-half, 1), (half - 1, -1)):
        prototypes = corner + step * rng.integers(0, 2, (6, rank))
        assert_same_answers(seen_as_is(prototypes, layout, bits=bits), x)
    assert_same_answers(
        seen_as_is(np.clip(x[:6], -half, half - 1).astype(int), layout, bits=bits), x
    )


@pytest.mark.parametrize("core", BOTH, ids=["M0+", "M4"])
@pytest.mark.parametrize("rank", [2, 7, 16, 130])
def test_the_callers_registers_survive(tmp_path, core, rank):
    require(GCC)
    model, header = random_model(9, rank, 9, 3, layout="dsp"), tmp_path / "model.h"
    header.write_text(render_header(model))
    emulator = Emulator(core, link(header, core, GCC, [], "model_predict(x)"))
    kept = {getattr(arm_const, f"UC_ARM_REG_R{n}"): 0xA5000 + n for n in range(4, 12)}
    for register, value in kept.items():
        emulator.cpu.reg_write(register, value)
    emulator.call(emulator.place_input(random_inputs(model, 1).tobytes()))
    assert {register: emulator.cpu.reg_read(register) for register in kept} == kept
    assert emulator.cpu.reg_read(arm_const.UC_ARM_REG_SP) == STACK_TOP


def test_clang_assembles_many_shapes(tmp_path):
    require("clang")
    models = [
        random_model(5 + rank, rank, 9, 3, layout=name)
        for rank in (*range(1, 19), 47, 64)
        for name in LAYOUTS
    ]
    source = tmp_path / "all.c"
    call = "int32_t use{0}(const int16_t x[]) {{ return m{0}_predict(x); }}\n"
    source.write_text(
        "".join(
            render_header(model, name=f"m{n}") + call.format(n) for n, model in enumerate(models)
        )
    )
    for cpu in ("m0plus", "m4", "m55"):
        command = [
            "clang",
            "--target=arm-none-eabi",
            f"-mcpu=cortex-{cpu}",
            "-ffreestanding",
            "-mfloat-abi=softfp",
        ]
        command += ["-Woverlength-strings", "-Werror", "-c", source]
        subprocess.run(command, cwd=tmp_path, check=True)


@settings(max_examples=12, phases=[Phase.generate])
@given(shapes(ranks=range(1, 50), bits=[8]))
def test_helium(model):
    assert_same_bits(model, x=random_inputs(model), on=HELIUM[:1])


@pytest.mark.parametrize("rank", [6, 16, 31])
def test_helium_reads_the_layout_of_the_m4(rank):
    model = random_model(11, rank, 20, 7, shortlist=9, layout="dsp")
    assert '#define MODEL_KERNEL "helium"' in render_header(model)
    assert_same_bits(model, x=random_inputs(model), on=HELIUM)


def test_helium_under_rules_and_built_by_clang():
    model = with_rules(random_model(19, 14, 30, 5, shortlist=9), "margins", "outliers")
    assert_same_bits(model, x=random_inputs(model), on=HELIUM[1:])
