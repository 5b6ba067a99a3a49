"""A damaged or edited model file is refused in one line, or else is as safe as any other."""

import json
import random
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from exact import UBSAN, assert_same_bits
from fixtures.make import FOLDER
from hypothesis import given, settings
from hypothesis import strategies as st
from mutants import HOSTILE, KINDS, changed, changes, inputs_of, mutant, original
from tables import write_table

from lvq_edge import LvqError, load
from lvq_edge.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

QUICK = ["info", "export", "predict --explain data.csv", "evaluate data.csv"]
SLOWER = ["query data.csv --ignore label", "adapt data.csv --method gain"]
MOST_BYTES = 20 << 20


@pytest.fixture(autouse=True)
def _in_an_empty_folder(cli):
    pass


def accepted(content):
    """The model, which is also in model.lvq, or None."""
    Path("model.lvq").write_bytes(content)
    try:
        return load()
    except LvqError as error:
        assert str(error).isprintable() and len(str(error)) < 400
        return None


def shuffled(kind, part=None):
    edits = [edit for edit in changes(original(kind)) if part in (None, edit[0][:2])]
    return random.Random(kind).sample(edits, len(edits))


def survives(model, kind, commands):
    """Whether each command worked. One that did not has said why."""
    rows, worked = inputs_of(kind), []
    labels = np.array(model.classes)[np.arange(len(rows)) * 2 // len(rows)]
    write_table("data.csv", rows, labels, model.features)
    for command in commands:
        result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        assert not result.exit_code or result.stderr.splitlines()[-1].startswith("Error: ")
        assert "out of memory" not in result.stderr
        worked.append(not result.exit_code)
    return worked


@settings(max_examples=300)
@given(
    kind=st.sampled_from(KINDS),
    place=st.floats(0, 1),
    lost=st.sampled_from([0, 1, 2, 40, 10**6]),
    insert=st.binary(max_size=3) | st.text('0123456789-.e,:"[]{}\\', max_size=3).map(str.encode),
)
def test_damaged_bytes(kind, place, lost, insert):
    content = (FOLDER / f"{kind}.lvq").read_bytes()
    start = int(place * len(content))
    if model := accepted(content[:start] + insert + content[start + lost :]):
        survives(model, kind, ["info", "predict data.csv"])


@pytest.mark.parametrize("kind", KINDS)
def test_edited_structure(kind):
    models, worked = 0, []
    for path, new in shuffled(kind)[:200]:
        if (model := accepted(mutant(kind, path, new))) and (models := models + 1) <= 12:
            worked += survives(model, kind, QUICK + SLOWER * (models <= 3))
    assert 12 < models < 150 and np.mean(worked) > 0.7


@pytest.mark.parametrize("kind", ["summed", "relational", "recordings"])
def test_a_large_number_makes_no_large_table(kind):
    tracemalloc.start()
    try:
        for path, new in shuffled(kind):
            if new == 2**30 and not isinstance(path[-1], int):
                accepted(mutant(kind, path, new))
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("kind", "part"),
    [
        *((kind, "form") for kind in ("thumb", "local", "tangents", "summed", "relational")),
        ("rules", "rules"),
        ("adapted_recordings", "windows"),
    ],
)
def test_extreme_edits_that_are_accepted_export_without_overflow(kind, part):
    """As many of them at once as the loader allows."""
    content, kept = original(kind), 0
    for path, new in shuffled(kind, ("fixed", part)):
        if is_extreme(new) and kept < 12:
            try:
                edited = changed(content, path, new)
            except (KeyError, IndexError, TypeError):  # an earlier edit took its place
                continue
            if model := accepted(json.dumps(edited).encode()):
                content, last, kept = edited, model, kept + 1
    assert kept >= 3
    assert_same_bits(last.fixed, on=[UBSAN], target="generic")


def is_extreme(new):
    while isinstance(new, list) and new:
        new = new[0]
    return isinstance(new, int) and abs(new) > 30


@pytest.mark.parametrize("kind", ["gamma", "searched", "whole_rows"])
def test_edited_text_stays_text(kind):
    content = original(kind)
    for path, new in changes(content):
        edited = new is HOSTILE and changed(content, path, new)
        if edited and accepted(json.dumps(edited).encode()):
            content = edited
    model = accepted(json.dumps(content).encode())
    assert json.dumps(content).count(json.dumps(HOSTILE)) >= 4
    assert all(survives(model, kind, ["export --library library", "export", "report"]))

    assert CliRunner().invoke(main, ["info"]).stdout.replace("\n", "").isprintable()
    page = Path("report.html").read_text()
    assert "&lt;evil" in page and "<evil" not in page and "{{7*7}}" in page
    for path in [Path("model.h"), *filter(Path.is_file, Path("library").rglob("*"))]:
        spliced = re.sub(r"(\\|\?\?/)\s*?\n", "", path.read_text())
        code = re.sub(r'/\*.*?\*/|//[^\n]*|"(\\.|[^"\\\n])*"', "", spliced, flags=re.DOTALL)
        assert "evil" not in code, path


@pytest.mark.parametrize(
    ("path", "new"),
    [
        (("record", "flash_budget"), 10**400),
        (("record", "tried", 0, "flash"), 10**400),
        (("record", "columns", "spread", 0), 1e-310),
        (("record", "places", 0, 0), "x" * 5000),
    ],
    ids=["budget", "candidate", "spread", "text in a table"],
)
def test_absurd_figures_are_refused(path, new):
    assert not accepted(mutant("searched", path, new))


def test_a_metric_that_overflows_ends_a_report_in_one_line(cli):
    content = changed(original("dsp"), ("record", "columns", "spread", 0), 1e99)
    assert accepted(json.dumps(changed(content, ("trained", "form", "omega", 0, 0), 1e99)).encode())
    assert "out of range" in cli("report", fails=True).stderr
