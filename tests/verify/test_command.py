import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from forms import FORMS
from msgspec.structs import replace
from tools import require

import lvq_edge
from lvq_edge.cli.main import main
from lvq_edge.export.footprint import estimate
from lvq_edge.export.header import render_header, write_header
from lvq_edge.verify import driver
from lvq_edge.verify.compilers import GCC
from lvq_edge.verify.firmware import QEMU

DATA = str(Path(__file__).parents[2] / "examples" / "segment_train.csv")
ROWS = len(Path(DATA).read_text().splitlines()) - 1


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "model.lvq"
    assert run("train", DATA, "--prototypes", "2", "--rank", "4", "-o", str(path)).exit_code == 0
    return path


@pytest.fixture(autouse=True)
def model(model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = lvq_edge.load(shutil.copy(model_file, tmp_path))
    model.export()
    return model


def assert_fails(result, message):
    assert result.exit_code == 1
    assert re.search(message, result.stderr.splitlines()[-1])
    assert "Verified" not in result.output


def test_the_users_header_and_data(model, monkeypatch):
    monkeypatch.setattr(driver, "HOST_ROWS", 500)  # so that the file takes several blocks
    model.export("my model.h", name="Seg_2")
    Path("model.h").unlink()
    result = run("verify", DATA, "--header", "my model.h", "--harness", "board")
    assert result.exit_code == 0, result.output
    assert f"all {ROWS:,} rows" in result.stdout
    for core in ("Cortex-M0+", "Cortex-M4"):
        start = re.escape(core) + r" \(.*\): "
        assert re.search(f"{start}200 of {ROWS:,} rows", result.stdout)
        assert re.search(start + r"flash \d{3,} B, RAM \d+ B, \d{3,} cycles", result.stdout)
    assert "helium: not checked" in result.stdout
    for line in (
        "dsp: ran on Cortex-M4",
        "thumb: ran on Cortex-M0+",
        "portable C: ran on the host",
    ):
        assert line in result.stdout
    assert Path("board/Seg_2.h").read_bytes() == Path("my model.h").read_bytes()


def test_one_altered_table_entry_fails():
    text = Path("model.h").read_text()
    entry = re.search(r"/\* weights:.*?\*/\D*(\d+)", text, re.DOTALL)
    altered = f"{text[: entry.start(1)]}{int(entry[1]) ^ 1}{text[entry.end(1) :]}"
    Path("model.h").write_text(altered)
    assert_fails(run("verify", DATA), r"mismatch in model_distances .* row \d+ of the data")
    assert Path("model.h").read_text() == altered


def test_a_mismatch_names_the_row_of_a_later_block(model, monkeypatch):
    monkeypatch.setattr(driver, "HOST_ROWS", 100)
    lines = Path(DATA).read_text().splitlines()
    lines[1234] = "4321," + lines[1234].partition(",")[2]
    Path("data.csv").write_text("\n".join(lines))
    assert np.loadtxt(DATA, delimiter=",", skiprows=1, usecols=0).max() < 4321
    with Path("model.h").open("a") as header:
        header.write("#define model_predict_f32(r) (r[0] == 4321 ? 99 : (model_predict_f32)(r))\n")
    assert_fails(run("verify", "data.csv"), "99 in C and . in Python, for row 1,234 of the data")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read model.h.*lvq-edge export"),
        ("", "not a header from"),
        (render_header(FORMS["matrix"]), "from another model"),
    ],
    ids=["missing", "empty", "stale"],
)
def test_the_wrong_header(content, message):
    Path("model.h").unlink()
    if content is not None:
        Path("model.h").write_text(content)
    assert_fails(run("verify"), message)
    assert Path("model.h").exists() == (content is not None)


def test_with_the_tool_chain_from_pypi_alone(monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = run("verify", "--target", "cortex-m4")
    assert result.exit_code == 0, result.output
    assert re.search(r"Cortex-M4 \(Clang\): flash .* budgets are for", result.stdout)
    assert "Cortex-M0+" not in result.stdout

    assert_fails(run("verify", "--qemu"), "cannot .* is not on PATH")
    assert_fails(run("verify", "--target", "cortex-m55"), f"cannot .* {QEMU} is not on PATH")


def test_without_the_tool_chain(monkeypatch):
    monkeypatch.setattr("lvq_edge.cli.verify.find_spec", lambda name: name != "ziglang")
    assert_fails(run("verify"), re.escape("pip install 'lvq-edge[verify]'"))


def test_qemu():
    require(GCC, QEMU)
    result = run("verify", DATA, "--qemu", "--target", "cortex-m4")
    assert result.exit_code == 0, result.output
    ran = re.findall(r"Same bits on Cortex-(\w+) under QEMU \((.*)\)", result.stdout)
    assert sorted(ran) == [(core, by) for core in ("M0", "M4", "M55") for by in ("Clang", GCC)]
    assert "helium: ran on Cortex-M55 under QEMU" in result.stdout
    assert "not checked" not in result.stdout


def test_the_target_is_the_headers_own(model):
    model.export(target="riscv32")
    result = run("verify")
    assert result.exit_code == 0, result.output
    assert re.search(r"RV32IMC \(Clang\): flash \d{3,} B; RAM and cycles cannot", result.stdout)
    assert "Cortex" not in result.stdout


@pytest.mark.parametrize(
    ("cc", "flags", "ran"),
    [
        (GCC, "-mcpu=cortex-m4 -mthumb -Os --coverage -fstack-protector-all", "dsp: .*M4"),
        (GCC, "-Os -Wall -Wextra -Wconversion -Werror -DMODEL_PORTABLE", "portable C: .*M4"),
        (GCC, "-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard -O3 -flto", "dsp: .*M7"),
        (GCC, "-mcpu=cortex-m55 -mfloat-abi=hard -O2 --coverage", "helium: .*M55 under QEMU"),
        ("arm-none-eabi-g++", "-mcpu=cortex-m23 -Os -std=c++17", "thumb: .*M33"),
        ("clang", "--target=arm-none-eabi -mcpu=cortex-m33 -Oz --coverage", "dsp: .*M33"),
        ("clang", "--target=riscv32 -march=rv32imc -mno-relax -Os", "portable C: .*RV32IMC"),
        ("gcc", "-O1 -fsanitize=address,undefined --coverage", "portable C: ran on the host"),
        ("clang++", "-O2 -ffast-math", "portable C: ran on the host"),
    ],
)
def test_the_users_own_compiler(cc, flags, ran):
    require(cc, QEMU, "ld.lld")
    result = run("verify", "--cc", cc, "--cflags", flags)
    assert result.exit_code == 0, result.output
    assert re.search(rf"{ran} \({re.escape(cc)} [^)]*{re.escape(flags)}\)", result.stdout)
    assert sorted(path.name for path in Path().iterdir()) == ["model.h", "model.lvq"]


@pytest.mark.parametrize("cc", [GCC, "gcc"])
def test_a_fault_that_only_the_users_flags_show(cc):
    require(cc)
    with Path("model.h").open("a") as header:
        header.write("#ifdef __OPTIMIZE_SIZE__\n#define model_predict(x) 0\n#endif\n")
    assert run("verify", "--cc", cc, "--cflags", "-O2").exit_code == 0
    assert_fails(run("verify", "--cc", cc, "--cflags", "-Os"), f"model_predict on .*{cc}.* -Os")


@pytest.mark.parametrize(
    ("cc", "flags", "message"),
    [
        ("no-such-cc", "", "no-such-cc is not on PATH"),
        ("", "", "--cc is empty"),
        ("true", "", "does not take GCC's options"),
        ("gcc", "-fno-such-flag", "cannot use gcc .*unrecognized"),
        ("gcc", "'-O2", "cannot split --cflags"),
        (GCC, "-mcpu=cortex-a7", "does not build for a Cortex-M"),
        (GCC, "-mcpu=cortex-m4 -mbig-endian", "big-endian"),
        ("clang", "--target=avr -mmcu=atmega328", "only Cortex-M, RV32 and this computer"),
    ],
)
def test_a_compiler_that_cannot_be_used(cc, flags, message):
    require(GCC, "gcc", "clang")
    assert_fails(run("verify", "--cc", cc, "--cflags", flags), message)


def with_budget(model, target, **budgets):
    replace(model, record=replace(model.record, target=target, **budgets)).save("model.lvq")


@pytest.mark.parametrize("has_gcc", [True, False])
def test_a_budget_binds_on_its_own_core_or_on_one_that_is_named(model, has_gcc, monkeypatch):
    require(GCC)
    if not has_gcc:
        monkeypatch.setenv("PATH", "")
    cycles = estimate(model.fixed, "cortex-m7").cycles
    with_budget(model, "cortex-m7", cycle_budget=cycles)
    result = run("verify")
    assert f"Within the budget of {cycles} cycles on cortex-m7" in result.stdout
    assert re.search(r"Cortex-M7 .*: flash", result.stdout) and "an estimate" in result.stdout
    assert_fails(run("verify", "--target", "cortex-m0plus"), "over its budget .* on cortex-m0plus")

    with_budget(model, "cortex-m7", flash_budget=100)
    assert_fails(run("verify"), "over its budget of --flash 100 on cortex-m7")
    assert run("export", "--flash", "4000").exit_code == 0
    assert "Within the budget of 4000 B of flash" in run("verify").stdout


def test_the_budget_is_held_against_what_the_header_measures(model):
    require(GCC)
    with_budget(model, "cortex-m4", cycle_budget=estimate(model.fixed, "cortex-m4").cycles)
    write_header(Path("model.h"), model.fixed, "generic")
    assert_fails(run("verify", "--target", "cortex-m4"), "over its budget of --cycles")
