"""The header as a firmware project meets it."""

import os
import re
import subprocess
import sys
from itertools import cycle

import numpy as np
import pytest
from exact import assert_same_bits, probe_of
from forms import FORMS, MAKER
from models import random_inputs, random_model, with_rules
from msgspec.structs import replace
from tools import require

from lvq_edge.errors import LvqError
from lvq_edge.export.budget import overrides_in
from lvq_edge.export.footprint import estimate
from lvq_edge.export.header import render_header, render_pair, write_header
from lvq_edge.export.stages import EXPORTERS
from lvq_edge.targets import M0PLUS, M4, M55
from lvq_edge.verify.compilers import CLANG, GCC
from lvq_edge.verify.driver import check_on
from lvq_edge.verify.emulator import link_alone
from lvq_edge.verify.host import Host
from lvq_edge.verify.stages import edge_rows

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wundef", "-pedantic", "-Werror"]
LANGUAGES = {"c99": "c", "c11": "c", "c++17": "c++"}
COMPILERS = {"gcc": ["gcc"], "clang": ["clang"]}
for core in (M0PLUS, M4, M55):
    flags = [*core.gcc_flags.replace("-mfpu=auto", "").split(), "-ffreestanding"]
    COMPILERS[f"gcc, {core.title}"] = [GCC, *flags]
    COMPILERS[f"clang, {core.title}"] = ["clang", "--target=arm-none-eabi", *flags]

LABELS = ["10", "-1", "1", "tea-black", "tea black", "TEA_BLACK", "Überholen", "Uberholen", "int"]
LABELS += ['a"b*/??/', "back\\", "two\nlines", "%s", "{{ p }}", "猫", "犬", "x" * 70, "x" * 71]
CALLS = """
int32_t use_{p}(const float raw[], const int32_t whole[], int16_t x[], {p}_result_t *out);
int32_t use_{p}(const float raw[], const int32_t whole[], int16_t x[], {p}_result_t *out)
{{
    {p}_quantize(raw, x);
    {p}_quantize_i32(whole, x);
    {p}_classify(x, out);
    return {p}_class_name({p}_predict(x))[0] + {p}_self_test();
}}
"""


def run(folder, *command):
    if not command[0].startswith("./"):
        require(command[0])
    done = subprocess.run(command, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[:3000]
    return done.stdout


@pytest.fixture(scope="module")
def every_form(tmp_path_factory):
    """One source file that includes each form twice, under a name of its own, and calls it."""
    folder, source = tmp_path_factory.mktemp("forms"), ""
    models = [*FORMS.values(), random_model(3, 2, 18, LABELS), random_model(64, 64, 3, 3)]
    for number, model in enumerate(models):
        name = f"form{number}"
        write_header(folder / f"{name}.h", model, name=name, command="lvq-edge export */ ??/")
        source += 2 * f'#include "{name}.h"\n' + CALLS.format(p=name)
    (folder / "all.c").write_text(source)
    return folder


@pytest.mark.parametrize("standard", LANGUAGES)
@pytest.mark.parametrize("compiler", COMPILERS)
def test_no_warning(every_form, compiler, standard):
    # Some warnings need the optimiser, which is too slow to run for each language.
    depth = ["-O2", "-c"] if standard == "c99" and "M55" not in compiler else ["-fsyntax-only"]
    language = ["-x", LANGUAGES[standard], f"-std={standard}"]
    run(every_form, *COMPILERS[compiler], *language, *STRICT, *depth, "all.c")


@pytest.mark.parametrize("compiler", ["gcc", "gcc, Cortex-M4", "clang, Cortex-M0+"])
def test_no_warning_where_nothing_is_called(tmp_path, compiler):
    write_header(tmp_path / "model.h", FORMS["matrix"])
    (tmp_path / "idle.c").write_text('#include "model.h"\n')
    run(tmp_path, *COMPILERS[compiler], *STRICT, "-c", "idle.c")


def test_two_files_share_two_models(tmp_path):
    door, window = random_model(seed=1), random_model(layout="dsp", seed=2)
    write_header(tmp_path / "door.h", door, name="door")
    write_header(tmp_path / "window.h", window, name="window")
    x = random_inputs(door, 1)
    both = '#include "door.h"\n#include "window.h"\n'
    row = f"static const int16_t x[] = {{{str(x[0].tolist())[1:-1]}}};\n"
    answer = "10 * door_predict(x) + window_predict(x)"
    (tmp_path / "a.c").write_text(f"{both}{row}int a(void) {{ return {answer}; }}\n")
    wanted = 10 * door.predict(x)[0] + window.predict(x)[0]
    main = f"int a(void);\nint main(void) {{ return a() != {wanted} || {answer} != {wanted}; }}\n"
    (tmp_path / "b.c").write_text(both + row + main)
    run(tmp_path, "gcc", "a.c", "b.c", "-o", "both")
    run(tmp_path, "./both")
    run(tmp_path, *COMPILERS["gcc, Cortex-M4"], "-nostdlib", "-Wl,-e,main", "a.c", "b.c")


def test_labels_come_back_unchanged_and_stay_apart_in_the_enum(tmp_path):
    header = render_header(random_model(3, 2, 18, LABELS))
    words = re.findall(r"^    (MODEL_CLASS_\w+) = ", header, re.MULTILINE)
    assert len({word[:63] for word in words}) == len(LABELS)
    prints = "".join(f'printf("%s%c", model_class_name({word}), 0);' for word in words)
    source = f"{header}#include <stdio.h>\nint main(void) {{ {prints} return 0; }}\n"
    (tmp_path / "names.c").write_bytes(source.encode())
    run(tmp_path, "gcc", "-std=c99", "-trigraphs", "names.c", "-o", "names")
    assert run(tmp_path, "./names").decode().split("\0")[:-1] == LABELS


@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
@pytest.mark.parametrize(
    ("compiler", "flags"), [(GCC, []), (GCC, ["-DMODEL_PORTABLE"]), (CLANG, [])]
)
def test_it_links_with_no_library_and_no_ram_of_its_own(tmp_path, compiler, flags, level):
    """The M0+ has no division and no floating point, so either would be an undefined symbol."""
    require(GCC)
    source = tmp_path / "use.c"
    source.write_text(render_header(FORMS["shortlist"]) + CALLS.format(p="model"))
    image = link_alone(M0PLUS, compiler, ["-nostdlib", level, *flags, source], "use_model")
    assert image.static_ram == 0 and image.flash > 500


@pytest.mark.parametrize("layout", ["compact", "dsp", "thumb"])
@pytest.mark.parametrize("rank", [1, 2, 6, 7, 9])
def test_the_portable_c_reads_every_layout(layout, rank):
    model = random_model(5, rank, 12, 4, layout=layout)
    assert_same_bits(model, x=random_inputs(model), on=[Host(["-O1"])])


LONG_NAME = "a_name_of_thirty_characters_30"
LONG_COMMAND = (
    f"lvq-edge export -m {'folder/' * 40}model.lvq --target cortex-m --flash 9 --cycles 7"
)


def with_long_names(model):
    def long(names):
        endings = cycle(["x" * 300, "many words, " * 30, "猫*/" * 90, '\\"' * 70, ""])
        return [f"{name} {ending}".strip() for name, ending in zip(names, endings, strict=False)]

    windows = model.windows and replace(model.windows, channels=long(model.windows.channels))
    return replace(
        model, features=long(model.features), classes=long(model.classes), windows=windows
    )


WIDE = {"wide tables": with_rules(random_model(70, 40, 60, 3, bits=12), "outliers", "conformal")}


@pytest.mark.parametrize("form", FORMS | WIDE)
def test_no_line_is_over_120_columns(tmp_path, form):
    """The broken lines still compile, give the same bits and names, and are read by `verify`."""
    model = with_long_names((FORMS | WIDE)[form])
    header = render_header(model, "cortex-m", LONG_NAME, LONG_COMMAND)
    for text in (header, *render_pair(model, "riscv32", LONG_NAME, LONG_COMMAND)):
        assert max(map(len, text.splitlines())) <= 120
    assert overrides_in(header) == (9, 7)
    check_on(Host(["-O0"]), probe_of(model, header), edge_rows(model))
    (tmp_path / "use.c").write_bytes((header + CALLS.format(p=LONG_NAME)).encode())
    run(tmp_path, *COMPILERS["gcc, Cortex-M4"], *STRICT, "-fsyntax-only", "use.c")


def test_an_edit_in_the_second_line_of_a_long_name_is_found():
    model = with_long_names(FORMS["matrix"])
    header = render_header(model)
    continued = re.search(r"\[1\] .*\n \* +(?=many|words)", header)
    with pytest.raises(LvqError, match=r"lists the input '\[1\] feature 1"):
        probe_of(model, header.replace(continued[0], continued[0] + "other "))


@pytest.mark.parametrize("form", FORMS)
def test_what_a_reviewer_reads(form):
    model = FORMS[form]
    header = render_header(model, "cortex-m4")
    banner = " ".join(header[: header.index("*/")].replace(" *  ", "").split())
    flash, ram, cycles = estimate(model, "cortex-m4")
    assert "d[k] = " in banner and f"{model.form.size} prototypes" in banner
    assert f"{flash} bytes of flash, at most {ram} bytes of RAM, about {cycles} cycles" in banner
    assert not re.search("(?i)_apart|slab|fence|judge|owner", header)
    assert not re.search(r"\(void\)\w+;", header), "a parameter is unused"
    assert not re.search(r"[&|^] ~?(0x\w+|\d+U)", header), "a mask has no name"
    assert ("point.first" in header) == bool(getattr(model.form, "shortlist", None))


@pytest.mark.parametrize("form", ["local", "summed"])
def test_no_table_repeats_the_classes_of_the_prototypes(form):
    model = FORMS[form] if form == "local" else MAKER.fixed("class_relevances")[0]
    tables = [t for block in EXPORTERS[type(model.form)].code(model).blocks for t in block.tables]
    assert sum(np.array_equal(table.values, model.labels) for table in tables) <= 1
    assert "(uint32_t)model_label(k)" in render_header(model)


def test_only_a_generated_file_is_replaced(tmp_path):
    path = tmp_path / "model.h"
    write_header(path, FORMS["matrix"])
    write_header(path, FORMS["diagonal"])
    assert path.read_text() == render_header(FORMS["diagonal"])
    own = "/* Mine. Not Generated by lvq-edge. */\n"
    path.write_text(own)
    with pytest.raises(LvqError, match="not generated by lvq-edge"):
        write_header(path, FORMS["matrix"])
    assert path.read_text() == own


def test_another_process_writes_the_same_bytes():
    script = "from models import *; from lvq_edge.export.header import render_header;"
    script += "print(render_header(random_model(9, 10, 21, 5, shortlist=9)), end='')"
    paths = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "7"}
    written = subprocess.check_output([sys.executable, "-c", script], env=os.environ | paths)
    assert written.decode() == render_header(random_model(9, 10, 21, 5, shortlist=9))
