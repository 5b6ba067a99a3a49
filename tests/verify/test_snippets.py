"""Each C block of docs/integration.md compiles as a source file of its own."""

import re
from pathlib import Path

import pytest
from forms import FORMS

from lvq_edge.export.header import render_header
from lvq_edge.targets import M4
from lvq_edge.verify.compilers import CLANG, build_for_core

PAGE = (Path(__file__).parents[2] / "docs" / "integration.md").read_text()
SNIPPETS = re.findall(r"```c\n(.*?)```", PAGE, re.DOTALL)
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]


def test_the_page_has_snippets():
    assert len(SNIPPETS) >= 3


@pytest.mark.parametrize("snippet", SNIPPETS, ids=range(len(SNIPPETS)))
def test_a_snippet_compiles(tmp_path, snippet):
    for name in re.findall(r'#include "(\w+)\.h"', snippet):
        (tmp_path / f"{name}.h").write_text(render_header(FORMS["matrix"], name=name))
    (tmp_path / "snippet.c").write_text(snippet)
    build_for_core(M4, CLANG, [*STRICT, "-c", tmp_path / "snippet.c"], tmp_path / "snippet.o")
