import json
import re
import subprocess

import pytest
from forms import FORMS
from models import random_inputs
from tools import require

from lvq_edge.errors import LvqError
from lvq_edge.export.library import write_library
from lvq_edge.verify.compilers import GCC
from lvq_edge.verify.driver import check_on
from lvq_edge.verify.header import read_header
from lvq_edge.verify.host import Host
from lvq_edge.verify.probe import Probe
from lvq_edge.verify.stages import edge_rows

MODEL = FORMS["wide"]
EXAMPLES = random_inputs(MODEL)
STRICT = "-Wall -Wextra -Wconversion -pedantic -Werror"
PROJECT = "cmake_minimum_required(VERSION 3.16)\nproject(firmware C CXX)\n"


@pytest.fixture
def library(tmp_path):
    write_library(tmp_path / "gesture", MODEL, "cortex-m", "hand_wave", "", EXAMPLES)
    return tmp_path / "gesture"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def cmake(source, build, *options):
    require("cmake", "make")
    subprocess.run(["cmake", "-S", source, "-B", build, *options], check=True)
    subprocess.run(["cmake", "--build", build], check=True)


def test_cmake_builds_the_example_for_the_host(library, tmp_path):
    require("cc")
    cmake(library, tmp_path / "build", f"-DCMAKE_C_FLAGS={STRICT}")
    printed = subprocess.check_output(tmp_path / "build" / "hand_wave_example").decode()
    assert printed == MODEL.classes[MODEL.predict(EXAMPLES)[0]] + "\n"


def test_cmake_builds_firmware_for_arm_with_the_tables_once(library, tmp_path):
    require(GCC, "arm-none-eabi-g++")
    (tmp_path / "CMakeLists.txt").write_text(
        f"{PROJECT}add_subdirectory(gesture)\nadd_executable(firmware main.c other.cpp)\n"
        "target_link_libraries(firmware PRIVATE lvq::hand_wave)\n"
    )
    include = '#include "hand_wave.h"\nextern int16_t x[];\n'
    (tmp_path / "main.c").write_text(
        f"{include}int16_t x[6];\nint other(void);\n"
        "int main(void) { return other() + hand_wave_predict(x); }"
    )
    (tmp_path / "other.cpp").write_text(
        f'{include}extern "C" int other() {{ return hand_wave_predict(x); }}'
    )
    flags = f"-mcpu=cortex-m4 -mthumb -O2 -fno-exceptions {STRICT}"
    cmake(
        tmp_path,
        tmp_path / "build",
        "-DCMAKE_SYSTEM_NAME=Generic",
        f"-DCMAKE_C_COMPILER={GCC}",
        "-DCMAKE_CXX_COMPILER=arm-none-eabi-g++",
        f"-DCMAKE_C_FLAGS={flags}",
        f"-DCMAKE_CXX_FLAGS={flags}",
        "-DCMAKE_EXE_LINKER_FLAGS=-nostdlib -Wl,--gc-sections,-e,main",
    )
    symbols = subprocess.check_output(
        ["arm-none-eabi-nm", tmp_path / "build" / "firmware"]
    ).decode()
    assert symbols.count("hand_wave_tables") == 1
    assert "hand_wave_self_test" not in symbols and "hand_wave_scaling" not in symbols


@pytest.mark.parametrize(
    ("folder", "commands"),
    [
        (
            "gesture",
            """set(ESP_PLATFORM 1)
            function(idf_component_register)
              cmake_parse_arguments(ARG "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
              add_library(part ${ARG_SRCS})
              target_include_directories(part PUBLIC ${ARG_INCLUDE_DIRS})
            endfunction()""",
        ),
        (
            "gesture/zephyr",
            """add_library(part)
            function(zephyr_library_named name)
            endfunction()
            function(zephyr_library_sources)
              target_sources(part PRIVATE ${ARGN})
            endfunction()
            function(zephyr_include_directories)
              target_include_directories(part PUBLIC ${ARGN})
            endfunction()""",
        ),
    ],
    ids=["esp-idf", "zephyr"],
)
def test_with_stand_ins_for_an_sdks_commands(library, tmp_path, folder, commands):
    require("cc")
    (tmp_path / "CMakeLists.txt").write_text(
        f"{PROJECT.replace(' CXX', '')}{commands}\nadd_subdirectory({folder})\n"
        "add_executable(app gesture/examples/cmake/main.c)\ntarget_link_libraries(app part)\n"
    )
    cmake(tmp_path, tmp_path / "build")
    subprocess.run(tmp_path / "build" / "app", check=True)


def test_the_manifests_follow_their_formats(library):
    lines = (library / "library.properties").read_text().splitlines()
    arduino = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
    assert arduino.keys() >= {"name", "version", "author", "maintainer", "sentence", "paragraph"}
    assert arduino.keys() >= {"category", "url", "architectures"}
    assert re.fullmatch(r"[A-Za-z][\w .-]{0,62}", arduino["name"])
    assert (library / "src" / arduino["includes"]).exists()

    platformio = json.loads((library / "library.json").read_text())
    assert re.fullmatch(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*", platformio["name"])
    assert len(platformio["description"]) <= 255
    assert re.fullmatch(r"\d+\.\d+\.\d+", platformio["version"])
    assert (library / "src" / platformio["headers"]).exists()

    assert f'version: "{platformio["version"]}"' in (library / "idf_component.yml").read_text()
    zephyr = re.search(r"^build:\n  cmake: (.+)", (library / "zephyr/module.yml").read_text(), re.M)
    assert (library / zephyr[1] / "CMakeLists.txt").exists()


def test_the_pair_verifies(library):
    probe = Probe(MODEL, read_header(library / "src" / "hand_wave.h", MODEL))
    assert check_on(Host(), probe, edge_rows(MODEL)).values > 0


def test_exporting_again_replaces_its_own_files_only(library):
    (library / "notes.txt").write_text("mine")
    before = contents(library)
    write_library(library, FORMS["matrix"], name="hand_wave")
    assert contents(library).keys() == before.keys() and contents(library) != before
    write_library(library, MODEL, "cortex-m", "hand_wave", "", EXAMPLES)
    assert contents(library) == before


@pytest.mark.parametrize("name", ["CMakeLists.txt", "library.json", "src/model.c", "zephyr"])
def test_a_foreign_file_stops_all_writing(tmp_path, name):
    (tmp_path / "src").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(LvqError, match=name):
        write_library(tmp_path, MODEL)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}
