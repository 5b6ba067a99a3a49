"""In all CSV output a formula stays text, and an ordinary name is unchanged."""

import csv
import io
import re

import pytest
from fixtures.make import FOLDER
from float_forms import bumps
from signals import recording, write_samples
from tables import write_table
from whole_models import whole_model

from lvq_edge import load

FORMULAS = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "=a,=b;=c"]
PLAIN = ["-1", "+5", "tea-black", "Überholen"]
FEATURES = ["=f(0)", "@f", "-f+1", "+f()", *"abcde"]


@pytest.fixture
def printed(cli):
    x, y = bumps(450, 9, 9)
    model, rows, names = whole_model(data=(x, y), features=FEATURES, classes=PLAIN + FORMULAS)
    model.calibrated(rows, names, conformal=0.01).save()
    write_table("data.csv", rows, names, FEATURES)

    def run(*arguments):
        lines = list(csv.reader(io.StringIO(cli(*arguments).stdout)))
        for cell in (cell for line in lines for cell in line):
            assert not re.match(r"\s*[-+=@]", cell) or re.fullmatch(r"[-+][\d.e-]+", cell), cell
        return {name: set(cells) for name, *cells in zip(*lines, strict=True)}

    return run


def test_labels_sets_and_explanations(printed):
    columns = printed("predict", "--explain", "data.csv")
    names = {*PLAIN, *("'" + formula for formula in FORMULAS)}
    assert columns["label"] == columns["winner"] == columns["runner_up"] == names
    assert any(cell.startswith("'-1|") for cell in columns["set"])
    assert "'=f(0)" in columns["feature_1"] | columns["feature_2"]


def test_the_header_and_the_cells_of_a_query(printed):
    columns = printed("query", "data.csv", "--ignore", "label")
    assert {"'" + name for name in FEATURES[:4]} | {"a"} <= columns.keys()
    x = bumps(40, 9, 9)[0].tolist()
    write_table("pool.csv", [[*row, "=note()"] for row in x], [""] * 40, [*FEATURES, "@remark"])
    assert printed("query", "pool.csv")["'@remark"] == {"'=note()"}


def test_the_name_of_a_recording(printed):
    load(FOLDER / "recordings.lvq").save()
    write_samples("=take().csv", recording("walk"))
    assert printed("predict", "=take().csv")["file"] == {"'=take().csv"}
