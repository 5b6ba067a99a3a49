"""cppcheck's MISRA C:2012 addon on every form, with the deviations that docs/misra.md lists."""

import re
import subprocess
from pathlib import Path

import pytest
from forms import FORMS
from tools import require

from lvq_edge.export.header import render_header, render_pair

DOCS = (Path(__file__).parents[2] / "docs" / "misra.md").read_text()
DEVIATIONS = re.findall(r"^\| (\d+\.\d+) \| `(.+?)` \|", DOCS, re.MULTILINE)
ADVISORY = re.findall(
    r"\S+",
    """1.2 2.3 2.4 2.5 2.6 2.7 4.2 5.9 8.7 8.9 8.11 8.13 10.5 11.4 11.5 12.1 12.3 12.4 13.3 13.4
    15.1 15.4 15.5 17.8 18.4 18.5 19.2 20.1 20.5 20.10 21.12""",
)
ARM = "__GNUC__=12 __ELF__ __arm__ __thumb__ __ARMEL__ __ARM_ARCH_PROFILE=77"
DSP = f"{ARM} __thumb2__ __ARM_ARCH_ISA_THUMB=2 __ARM_FEATURE_UNALIGNED __ARM_FEATURE_DSP"
DSP += " __ARM_FEATURE_SIMD32 __ARM_FEATURE_SAT"
COMPILERS = {
    "portable": "__STDC__",
    "thumb": f"{ARM} __ARM_ARCH_ISA_THUMB=1",
    "dsp": DSP,
    "helium": f"{DSP} __ARM_FEATURE_MVE=1",
}


def findings(source, macros):
    """Each mandatory or required finding that is no deviation, and anything else that is wrong."""
    require("cppcheck")
    command = ["cppcheck", "-q", "--addon=misra", "--enable=style", "--language=c", "--std=c99"]
    command += [
        "--platform=arm32-wchar_t4",
        "--template={id}|{severity}|{file}|{line}",
        source.name,
    ]
    command += [f"-D{macro}" for macro in macros.split()]
    # cppcheck reports one MISRA finding a line, so an advisory one would hide a required one.
    command += [f"--suppress=misra-c2012-{rule}" for rule in ADVISORY]
    done = subprocess.run(command, cwd=source.parent, capture_output=True, text=True, check=True)
    assert not done.stdout, "cppcheck says here that the addon could not run"
    found = []
    for report in done.stderr.splitlines():
        check, severity, file, number = report.split("|")
        rule = check.removeprefix("misra-c2012-")
        line = (source.parent / file).read_text().splitlines()[int(number) - 1]
        deviates = any(rule == listed and place in line for listed, place in DEVIATIONS)
        is_own_style_hint = rule == check and severity == "style" and "misra" not in check
        if not (deviates or is_own_style_hint):
            found.append(f"{rule}: {line.strip()}")
    return found


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("form", FORMS)
def test_the_pair(tmp_path, form, compiler):
    for name, text in zip(("model.h", "model.c"), render_pair(FORMS[form]), strict=True):
        (tmp_path / name).write_text(text)
    assert findings(tmp_path / "model.c", COMPILERS[compiler]) == []


@pytest.mark.parametrize("compiler", ["__STDC__", "__GNUC__ __AVR__ PROGMEM="])
def test_the_single_header(tmp_path, compiler):
    (tmp_path / "model.h").write_text(render_header(FORMS["shortlist"]))
    assert findings(tmp_path / "model.h", compiler) == []


def test_a_required_rule_is_enforced(tmp_path):
    line = "static int sign(int a) { if (a < 0) return -1; return 1; }"
    (tmp_path / "model.h").write_text(f"{render_header(FORMS['diagonal'])}{line}\n")
    assert findings(tmp_path / "model.h", "__STDC__") == [f"15.6: {line}"]
