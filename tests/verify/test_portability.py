"""The generic kernel on RV32, and on AVR with its 16-bit int and separate program memory."""

import io
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from exact import assert_same_bits
from forms import FORMS
from models import random_model
from tools import require

from lvq_edge.export.header import render_pair
from lvq_edge.targets import RV32
from lvq_edge.verify.compilers import CLANG, DROP_UNUSED, ZIG_CC, run_compiler
from lvq_edge.verify.emulator import Emulated
from lvq_edge.verify.firmware import echoed_outputs, portable_files
from lvq_edge.verify.probe import write_sources

MCU = "atmega1284p"  # its 16 KiB of RAM hold the test vectors
AVR_GCC = ["avr-gcc", f"-mmcu={MCU}", "-Os", "-std=c99"]
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]


class Avr:
    title, room = "AVR under simavr", 10_000

    def __init__(self, folder):
        self.folder = folder

    def start(self, probe):
        return nullcontext(lambda cases: self.run(probe, cases))

    def run(self, probe, cases):
        board = {"board.c": Path(__file__).with_name("avr_board.c").read_bytes()}
        sources = write_sources(self.folder, portable_files(probe, cases) | board)
        image = self.folder / "image.elf"
        run_compiler([*AVR_GCC, "-DLVQ_ECHO", *DROP_UNUSED, *sources], image, "AVR")
        return echoed_outputs(["simavr", "-m", MCU, "-f", "16000000", str(image)], cases)


def write_pair(folder, model):
    header, source = render_pair(model, "generic")
    return write_sources(folder, {"model.h": header.encode(), "model.c": source.encode()})[0]


@pytest.mark.parametrize("form", FORMS)
def test_rv32(tmp_path, form):
    command = [*ZIG_CC, *RV32.clang_flags.split(), "-O2", "-std=c99", *STRICT, "-c"]
    run_compiler([*command, write_pair(tmp_path, FORMS[form])], tmp_path / "model.o", "RV32")
    assert_same_bits(FORMS[form], on=[Emulated(RV32, CLANG)], target="generic")


@pytest.mark.parametrize("form", FORMS)
def test_avr(tmp_path, form):
    require("avr-gcc", "simavr")
    command = [*AVR_GCC, *STRICT, "-c", write_pair(tmp_path, FORMS[form])]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert_same_bits(FORMS[form], on=[Avr(tmp_path)], target="generic")


def test_avr_keeps_the_tables_in_program_memory(tmp_path):
    require("avr-gcc")
    source = write_pair(tmp_path, random_model(30, 10, 200, ["a", "b"]))
    subprocess.run([*AVR_GCC, "-c", source], cwd=tmp_path, check=True)
    elf = ELFFile(io.BytesIO((tmp_path / "model.o").read_bytes()))

    def size_of(*kinds):
        return sum(part["sh_size"] for part in elf.iter_sections() if part.name.startswith(kinds))

    assert size_of(".progmem") > 200 * 10
    assert size_of(".data", ".rodata", ".bss") < 16  # the class names
