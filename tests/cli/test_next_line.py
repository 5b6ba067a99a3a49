"""A `Next` line holds no control character, and a shell reads the same words from it."""

import os
import subprocess

import pytest
from tools import require
from whole_models import whole_model

from lvq_edge.cli.summary import next_line

NAMES = ["plain.lvq", "it's $HOME", "\x1b[2J7\\'\n.lvq", "\x9b\u202eü", os.fsdecode(b"\xff1")]


@pytest.mark.parametrize("name", NAMES)
def test_a_shell_reads_the_name_back(name):
    require("bash")
    line = next_line("export", "-m", name)
    assert line.isprintable()
    words = line.removeprefix("Next        lvq-edge ")
    echoed = subprocess.check_output(["bash", "-c", f"printf '%s|' {words}"])
    assert echoed == os.fsencode(f"export|-m|{name}|")


def test_export_spells_out_escape_codes(cli):
    whole_model()[0].save("a\x07\x1b]0;b.lvq")
    shown = cli("export", "-m", "a\x07\x1b]0;b.lvq").output.splitlines()[-1]
    assert shown == r"Next        lvq-edge verify -m $'a\007\033]0;b.lvq' DATA"
