import html
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from float_forms import bumps
from msgspec.structs import replace
from tables import EXAMPLES, blobs, write_table
from tools import require
from whole_models import whole_model

from lvq_edge import load
from lvq_edge.export.footprint import estimate
from lvq_edge.report import write_report
from lvq_edge.targets import TARGETS

OF_THE_MODEL = {"projection", "prototypes", "relevances", "relevance matrix", "learning"}
OF_DATA = {"confusion", "ROC", "reject", "agreement"}
FEATURES = ["$x$", "_y", "<script>alert(1)</script>", "温度 °C"]
CLASSES = ["$a^{$", "_b", "</svg><img src=x>", "سرعة & 🚗"]

# The page forbids scripts, so another one holds it in a frame and looks at it from there.
INSPECTOR = """<!DOCTYPE html><iframe src="report.html" width="1100" onload="
const page = this.contentDocument, all = (query, within = page) => [...within.querySelectorAll(query)];
const sticksOut = (part, whole) => {
    const a = part.getBoundingClientRect(), b = whole.getBoundingClientRect();
    return a.left < b.left - 2 || a.right > b.right + 2 || a.top < b.top - 2 || a.bottom > b.bottom + 2;
};
document.querySelector('pre').textContent = JSON.stringify({
    plots: Object.fromEntries(all('svg').map(s => [s.ariaLabel, all('text', s).map(t => t.textContent)])),
    smallest: Math.min(...all('svg').map(s => Math.min(s.clientWidth, s.clientHeight))),
    cut: all('svg text').filter(t => sticksOut(t, t.ownerSVGElement)).map(t => t.textContent),
    cells: all('td, th').map(cell => cell.textContent),
    injected: all('script, img').length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
})"></iframe><pre></pre>"""  # noqa: E501


def plots_in(path="report.html"):
    return set(re.findall(r'<svg role="img" aria-label="(.*?)"', Path(path).read_text("utf-8")))


def seen_in_chromium(folder):
    require("chromium")
    (folder / "inspector.html").write_text(INSPECTOR)
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --allow-file-access-from-files
        --enable-logging=stderr""".split()  # noqa: SIM905
    flags += [f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["chromium", *flags, (folder / "inspector.html").as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert ":CONSOLE" not in done.stderr  # such as a refused load, or a fault in an SVG
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", done.stdout)[1]))


@pytest.fixture
def small(cli):
    """model.lvq and data.csv in the working folder."""
    model, raw, y = whole_model(data=blobs(spread=2))
    model.save()
    write_table("data.csv", raw, y)
    return model, raw, y


def test_the_page_of_a_searched_model(cli):
    test = EXAMPLES / "segment_test.csv"
    cli("train", EXAMPLES / "segment_train.csv", "--model=gmlvq", "--rank=3", "--flash=900")
    assert "DATA would add" in cli("report").stdout
    assert plots_in() == OF_THE_MODEL | {"trade-off", "confusion", "agreement"}
    assert "With test data" in Path("report.html").read_text("utf-8")

    cli("report", test)
    assert plots_in() == OF_THE_MODEL | OF_DATA | {"trade-off"}
    page, fixed = Path("report.html").read_text("utf-8"), load().fixed
    assert f"<b>{json.loads(cli('evaluate', test, '--json').stdout)['accuracy']:.2%}</b>" in page
    for target in TARGETS:
        assert "</td><td>".join([target, *(f"{n:,}" for n in estimate(fixed, target))]) in page
    assert all(f"{name}</td><td>{bound:,}" in page for name, bound in fixed.bounds().items())
    assert not re.search(r'://|\b(src|href)="(?!#|data:image/png)|url\((?!#)|@import', page)
    assert str(EXAMPLES) not in page

    cli("report", test, "-o", "again.html")
    assert Path("again.html").read_text("utf-8") == page


@pytest.mark.parametrize("classes", [CLASSES, ["no", "yes"], list("ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
def test_in_chromium_every_name_is_text_and_nothing_is_cut_off(classes, tmp_path, recwarn):
    data = blobs(520, classes=len(classes), spread=1)
    model, raw, y = whole_model(data=data, features=FEATURES, classes=classes)
    write_report(model, tmp_path / "report.html", raw, y, title="<img src=x>", sources=FEATURES)
    assert not recwarn.list
    seen = seen_in_chromium(tmp_path)
    assert seen["plots"].keys() == OF_THE_MODEL | OF_DATA and seen["smallest"] > 150
    for plot in ("projection", "confusion", "prototypes"):
        assert set(classes) <= set(seen["plots"][plot])
    for plot in ("prototypes", "relevances", "relevance matrix"):
        assert set(FEATURES) <= set(seen["plots"][plot])
    assert {*FEATURES, *classes} <= set(seen["cells"])
    assert (seen["cut"], seen["injected"], seen["overflow"]) == ([], 0, 0)


@pytest.mark.parametrize(
    "name", ["prototype_relevances", "lp", "tangent", "kl", "pearson", "combined", "relational"]
)
def test_every_kind_of_form(name, tmp_path):
    model, raw, y = whole_model(name)
    write_report(model, tmp_path / "report.html", raw, y)
    assert plots_in(tmp_path / "report.html") >= OF_THE_MODEL | OF_DATA
    assert not re.search(r">[^<]*\b(nan|inf)\b", (tmp_path / "report.html").read_text("utf-8"))


@pytest.mark.parametrize(
    ("data", "per_class"),
    [(blobs(40, 1, 2), 1), (bumps(60, 300), 2), (blobs(1200, 5, 200), 3)],
    ids=["one feature", "300 features", "200 classes"],
)
def test_extreme_shapes(data, per_class, tmp_path):
    model, raw, y = whole_model(data=data, per_class=per_class)
    write_report(model, tmp_path / "report.html", raw, y)
    assert plots_in(tmp_path / "report.html") >= OF_THE_MODEL | OF_DATA
    assert (tmp_path / "report.html").read_text("utf-8").count("<text") < 700


def test_recordings_with_rules(cli):
    rng, y = np.random.default_rng(0), np.repeat(["calm", "rough"], 4000)
    write_table("log.csv", rng.normal(0, np.where(y == "calm", 1, 1.5)[:, None], (8000, 2)), y)
    flags = "--window=16 --model=gmlvq --prototypes=1 --rank=2 --reject-rate=0.1"
    cli("train", "log.csv", *flags.split())
    cli("report", "log.csv")
    page = Path("report.html").read_text("utf-8")
    results = json.loads(cli("evaluate", "log.csv", "--json").stdout)
    assert f"{results['rows']} windows of log.csv" in page
    assert f"<b>{results['rejected']:.2%}</b>rejected" in page and "(rejected)</text>" in page
    assert cli("predict", "log.csv", "--explain").stdout.count("\n") == results["rows"] + 1


def test_data_without_labels(cli, small):
    np.savetxt("bare.csv", small[1], delimiter=",", header="f0,f1,f2,f3", comments="")
    assert "DATA would add" in cli("report", "bare.csv").stdout
    assert plots_in() == OF_THE_MODEL | {"agreement"}
    cli("report", "bare.csv", "--label", "kind", fails=True)


def test_what_was_not_counted_is_stated(cli, small):
    _, raw, y = small
    raw[:2, 0] = np.nan
    write_table("data.csv", raw, ["c0", "c0", "", "zebra", *y[4:]])
    cli("report", "data.csv")
    page = Path("report.html").read_text("utf-8")
    assert "1 have no label; 2 more lack a value" in page and "count as errors: zebra" in page


@pytest.mark.parametrize(
    "name", ["data.csv", "model.lvq", "model.h", "mine.html", ".", "no/a.html"]
)
def test_only_its_own_page_is_replaced(cli, small, name):
    cli("export")
    Path("mine.html").write_text("<!DOCTYPE html><p>Mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    cli("report", "data.csv", "-o", name, fails=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_bad_data_leaves_the_earlier_page(cli, small):
    cli("report")
    before = Path("report.html").read_bytes()
    write_table("data.csv", small[1][:3] * np.nan, small[2][:3])
    cli("report", "data.csv", fails=True)
    assert Path("report.html").read_bytes() == before


@pytest.mark.parametrize(
    ("target", "flash", "ram"),
    [
        ("cortex-m4", "at most", "at most"),
        ("cortex-m55", "at most", "estimate"),
        ("generic", "estimate", "estimate"),
    ],
)
def test_only_a_bound_is_called_one(target, flash, ram, tmp_path):
    model = whole_model()[0]
    write_report(replace(model, record=replace(model.record, target=target)), tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    tiles = re.findall("</b>(.*?)</div>", page)
    assert tiles == [f"flash, {flash}", f"RAM, {ram}", f"cycles on {target}, estimate"]
    bounds = dict(re.findall(r"<td>([\w-]+)</td>(?:<td>[\d,]+</td>){3}<td>([a-z].*?)</td>", page))
    assert bounds.keys() == set(TARGETS)
    named = [bounds[core] for core in ("cortex-m4", "cortex-m55", "generic")]
    assert named == ["flash, RAM", "flash", "none"]
