"""No flag of a compiler breaks a kernel: whole images under QEMU, each from several units."""

import subprocess
from pathlib import Path

import pytest
from exact import assert_same_bits
from forms import FORMS
from metered import measured
from models import random_inputs, random_model, with_rules
from tools import require

from lvq_edge.export.footprint import estimate
from lvq_edge.export.header import render_header, render_pair
from lvq_edge.targets import M0, M0PLUS, M4, M55
from lvq_edge.verify.compilers import GCC, UserCompiler, build_for_core
from lvq_edge.verify.emulator import FLASH, link_alone
from lvq_edge.verify.firmware import QEMU, QEMU_FLASH, QEMU_RAM, Qemu, qemu_command, with_sizes
from lvq_edge.verify.probe import harness_files, write_sources

HERE, ROWS = Path(__file__).parent, 12
# One for each goal of a kernel. The first uses every register, and is exported as a library.
MODELS = {
    "library": random_model(19, 16, 21, 7, shortlist=9, layout="dsp"),
    "ruled": with_rules(random_model(18, 9, 12, 4), "margins"),
    "local": FORMS["local"],
}
PROGRAMS = {
    "gcc": [GCC],
    "g++": ["arm-none-eabi-g++"],
    "clang": ["clang", "--target=arm-none-eabi"],
    "clang++": ["clang++", "--target=arm-none-eabi"],
}
FOR_BOTH = [
    "-O0 -g -fno-omit-frame-pointer -fstack-protector-all -finstrument-functions",
    "-Os -mno-unaligned-access",
    "-O2 -g --coverage",
    "-O2 -fstack-protector-all -ftrivial-auto-var-init=pattern",
    "-O1 -fsanitize=undefined -fsanitize-coverage=trace-pc",
    "-O3 -flto",
    "-O2 -fPIC -mlong-calls -funwind-tables",
]
BUILDS = [
    *((by, flags) for by in ("gcc", "clang") for flags in FOR_BOTH),
    ("gcc", "-Os -g -flto -flto-partition=max -fipa-ra -fipa-pta"),
    ("gcc", "-O2 -mpure-code -fzero-call-used-regs=all -fharden-compares"),
    ("gcc", "-Og -pg"),
    ("g++", "-Os -std=c++17"),
    ("clang", "-Os -g -flto=thin"),
    ("clang", "-Oz -mllvm -enable-ipra -fsanitize=integer-divide-by-zero -fropi"),
    ("clang++", "-O2 -std=c++17"),
]
ONLY_ON = [
    ("gcc", M4, "-O2 -mslow-flash-data -fstack-clash-protection -fpatchable-function-entry=2"),
    ("clang", M4, "-O2 -mexecute-only"),
    ("clang", M55, "-O2 -mbranch-protection=standard -mlong-calls"),
]


def compiler_for(by, core, flags):
    require(PROGRAMS[by][0], "ld.lld", GCC)
    own = [*core.gcc_flags.replace("-mfpu=auto", "").split(), *flags.split()]
    return UserCompiler(tuple(PROGRAMS[by]), tuple(own))


def initialiser(values):
    return str(values.tolist()).replace("[", "{").replace("]", "}")


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """The arguments that build the image."""
    require(GCC, QEMU)
    folder, texts = tmp_path_factory.mktemp("firmware"), {}
    cases = f"#define ROWS {ROWS}\n#define EACH_MODEL(f) "
    cases += " ".join(f"f({name}, {name.upper()})" for name in MODELS) + "\n"
    for name, model in MODELS.items():
        x = random_inputs(model, ROWS)
        assert len(set(model.predict(x))) > 1
        texts[f"{name}.h"] = render_header(model, name=name)
        cases += (
            f'#include "{name}.h"\n#if !defined({name.upper()}_KERNEL) && {name != "library":d}'
        )
        cases += "\n#error no kernel\n#endif\n"
        cases += f"static const int16_t {name}_rows[][{x.shape[1]}] = {initialiser(x)};\n"
        cases += f"static const int32_t {name}_answers[] = {initialiser(model.predict(x))};\n"
    texts["library.h"], texts["library.c"] = render_pair(MODELS["library"], name="library")
    for unit in ("first", "second"):
        texts[f"{unit}.c"] = f"#define {unit.upper()}\n" + (HERE / "kernel_caller.c").read_text()
    files = {name: text.encode() for name, text in (texts | {"cases.h": cases}).items()}
    files |= harness_files("lvq_startup.c", "lvq_board.c", "lvq_board.h", "link.ld")
    files["link.ld"] = with_sizes(files["link.ld"].decode(), QEMU_FLASH, QEMU_RAM).encode()
    checker = folder / "checked_call.o"
    command = [GCC, "-mcpu=cortex-m0", "-c", HERE / "checked_call.S", "-o", checker]
    subprocess.run(command, check=True)
    return [*write_sources(folder, files), checker, "-T", folder / "link.ld"]


def passes(core, compiler, arguments, folder):
    build_for_core(core, compiler, arguments, folder / "image.elf")
    done = subprocess.run(qemu_command(core, folder / "image.elf"), capture_output=True, timeout=30)
    return done.returncode == 0


@pytest.mark.parametrize(
    ("by", "core", "flags"),
    [*((by, core, flags) for by, flags in BUILDS for core in (M0, M4, M55)), *ONLY_ON],
    ids=lambda value: value if isinstance(value, str) else value.title,
)
def test_answers_registers_and_frame(firmware, tmp_path, by, core, flags):
    assert passes(core, compiler_for(by, core, flags), firmware, tmp_path)


@pytest.mark.parametrize(
    ("damage", "is_harmless"),
    [("nop", True), ("mov r9, r0", False), ("str r0, [sp, #20]", False), ("adds r0, #1", False)],
)
def test_the_image_notices_damage(firmware, tmp_path, damage, is_harmless):
    """The damage is done just after the library's kernel has restored its registers."""
    source = next(one for one in firmware if Path(one).name == "library.c")
    (tmp_path / "library.h").write_bytes(source.with_suffix(".h").read_bytes())
    (tmp_path / "library.c").write_text(source.read_text().replace("pc}", f"lr}}; {damage}; bx lr"))
    arguments = [tmp_path / "library.c" if one == source else one for one in firmware]
    assert passes(M4, compiler_for("gcc", M4, "-O2"), arguments, tmp_path) == is_harmless


@pytest.mark.parametrize("by", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-Os", "-O2 -flto"])
def test_a_kernel_costs_flash_once_and_only_if_it_is_called(tmp_path, by, flags):
    model = MODELS["library"]
    (tmp_path / "model.h").write_text(render_header(model))

    def copies(call):
        """Of the instruction that only the kernel has, where two units make this call."""
        start = '#include "model.h"\nint32_t other(const int16_t x[]);\nint32_t '
        units = {
            "a.c": f"{start}entry(const int16_t x[]) {{ return {call} + other(x + 1); }}",
            "b.c": f"{start}other(const int16_t x[]) {{ return {call}; }}",
        }
        sources = write_sources(tmp_path, {name: text.encode() for name, text in units.items()})
        image = link_alone(M4, compiler_for(by, M4, flags), sources, "entry")
        return image.contents[FLASH].count(bytes.fromhex("6ff00042"))  # mvn r2, #0x80000000

    assert copies("model_predict(x)") == 1
    assert copies("model_class_name(x[0])[0]") == 0


def test_two_models_of_one_name_keep_their_own_kernels(tmp_path):
    require(GCC)
    sources = []
    for unit, model in (("a", random_model(6, 4)), ("b", random_model(6, 5))):
        sources.append(tmp_path / f"{unit}.c")
        call = "model_predict(x) + b(x)" if unit == "a" else "model_predict(x)"
        sources[-1].write_text(
            f"{render_header(model)}int32_t b(const int16_t x[]);\n"
            f"int32_t {unit}(const int16_t x[]) {{ return {call}; }}\n"
        )
    symbols = link_alone(M4, GCC, sources, "a").elf.get_section_by_name(".symtab").iter_symbols()
    assert len({one["st_value"] for one in symbols if "_kernel_dsp_" in one.name}) == 2


@pytest.mark.parametrize(
    "model",
    [
        random_model(7, 3, 9, 4),
        random_model(33, 10, 9, 4, shortlist=5),
        random_model(9, 7, 9, 4, layout="dsp"),
        random_model(250, 6, 9, 4, layout="dsp"),
        random_model(7, None, 9, 4),
        random_model(5, 3, 9, 4, bits=12),
        random_model(41, 7, 9, 4, bits=10, shortlist=4),
        FORMS["local"],
    ],
    ids=["small", "two loops", "norms", "two long loops", "diagonal", "wide", "wide list", "local"],
)
def test_no_load_is_unaligned(model):
    """An image that is built without unaligned accesses sets UNALIGN_TRP."""
    boards = [Qemu(core, GCC, ["-O1", "-mno-unaligned-access"]) for core in (M4, M55)]
    assert_same_bits(model, x=random_inputs(model, 10), on=boards)


@pytest.mark.parametrize("core", [M0PLUS, M4], ids=["M0+", "M4"])
@pytest.mark.parametrize("by", ["gcc", "clang"])
def test_a_build_without_unaligned_accesses_keeps_the_printed_cycles(by, core):
    model = random_model(16, 12, 60, 10, layout="dsp")
    compiler = compiler_for(by, core, "-O2 -mno-unaligned-access")
    cycles = measured(model, random_inputs(model, 4), core, compiler).cycles
    assert cycles.max() <= estimate(model, core.title.lower().replace("+", "plus")).cycles


def test_a_long_map_loads_words_from_an_aligned_x():
    model = random_model(64, 12, 10, 5)
    halves, words = measured(model, random_inputs(model, 2), M4).cycles
    assert halves - words == 6 * (2 * 32 + 1)  # in each of the six passes, with one more branch
