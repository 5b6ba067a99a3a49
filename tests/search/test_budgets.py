import json
import re
from pathlib import Path

import numpy as np
import pytest
from tables import blobs, chequers, write_table
from tools import require

from lvq_edge import load
from lvq_edge.targets import M0PLUS, M4
from lvq_edge.verify.compilers import GCC
from lvq_edge.verify.meter import run_metered

ONE_STYLE = "--cost=soft", "--slope=8", "--noise=0"


def facts(cli):
    return json.loads(cli("info", "--json").stdout)


def accuracy(cli, *table):
    return json.loads(cli("evaluate", write_table("test.csv", *table), "--json").stdout)["accuracy"]


@pytest.mark.parametrize(
    ("target", "core", "cycles"), [("cortex-m4", M4, 400), ("cortex-m0plus", M0PLUS, 700)]
)
def test_a_ragged_border_gets_a_shortlist_within_both_budgets(cli, target, core, cycles):
    require(GCC)
    data = write_table("data.csv", *chequers(3000, cells=8))
    budgets = "--target", target, "--flash", "1.5k", "--cycles", cycles
    summary = cli("train", data, *budgets, *ONE_STYLE).stdout
    assert re.search(r"\* \d+ prototypes.*%", summary)
    model = load()
    assert model.fixed.form.shortlist
    assert accuracy(cli, *chequers(cells=8, seed=1)) > 0.88

    cli("export")
    x = model.fixed.scaling.apply(chequers(40, cells=8)[0].astype(np.float32))
    measured = run_metered(Path("model.h"), x, core)
    assert measured.flash <= facts(cli)["flash"] <= 1536
    assert measured.cycles.max() <= facts(cli)["cycles"] <= cycles


@pytest.mark.parametrize("flag", ["--flash", "--cycles"])
def test_an_impossible_budget_names_the_smallest_possible(cli, flag):
    data = write_table("data.csv", *blobs())
    least = int(re.search(rf"{flag} (\d+)", cli("train", data, flag, 10, fails=True).stderr)[1])
    cli("train", data, flag, least - 1, fails=True)
    cli("train", data, flag, least, *ONE_STYLE)
    assert facts(cli)[flag[2:]] == least


def test_without_flags_an_easy_problem_gets_a_small_model(cli):
    cli("train", write_table("data.csv", *blobs(900)), *ONE_STYLE)
    assert facts(cli)["prototypes"] == 3
    assert accuracy(cli, *blobs(seed=1)) > 0.99


def test_prototypes_go_where_the_errors_are(cli):
    x, y = chequers(2400, cells=4)
    x[:600] += 10
    y[:600] = 2
    cli("train", write_table("data.csv", x, y), "--flash=1k", "--rank=2", *ONE_STYLE)
    counts = np.bincount(load().fixed.labels)
    assert 3 * counts[2] < min(counts[:2])


def test_a_metric_for_each_class_is_found_where_classes_differ_in_shape(cli):
    def crossed(rows, seed):
        rng, y = np.random.default_rng(seed), np.arange(rows) % 2
        shapes = np.random.default_rng(9).normal(size=(2, 10, 10))
        return np.einsum("ij,ijk->ik", rng.normal(size=(rows, 10)), shapes[y]), y

    cli("train", write_table("data.csv", *crossed(1600, 0)), *ONE_STYLE)
    assert load().trained.recipe.local == "class"
    assert accuracy(cli, *crossed(1000, 1)) > 0.95


def test_a_fixed_size_lifts_the_default_budget(cli):
    cli("train", write_table("data.csv", *blobs(1600, 40)), "--prototypes=30", "--rank=32")
    assert facts(cli)["prototypes"] == 90
    assert facts(cli)["flash"] > 4096


def test_the_default_budget_rises_where_nothing_useful_fits(cli):
    summary = cli("train", write_table("data.csv", *blobs(16, 700, 8)), *ONE_STYLE).stdout
    assert "8 KiB" in summary


def test_a_rare_class_is_pointed_out_and_balanced_finds_it(cli):
    y = (np.arange(3000) % 50 == 0).astype(int)
    x = np.random.default_rng(0).normal(size=(3000, 2)) + 1.2 * y[:, None]
    data = write_table("data.csv", x, np.array(["usual", "rare"])[y])
    assert "mostly missed: rare" in cli("train", data, "--prototypes=1").stdout
    assert "missed" not in cli("train", data, "--prototypes=1", "--optimize=balanced").stdout


def test_distillation_comes_close_to_the_best_possible_accuracy(cli):
    data = write_table("data.csv", *blobs(300, 6, spread=2.5))
    assert "distillation" in cli("train", data, "--flash=600").stdout
    assert facts(cli)["flash"] <= 600
    x, y = blobs(3000, 6, spread=2.5, seed=1)
    centres = np.array([x[y == label].mean(axis=0) for label in range(3)])
    best_possible = np.mean(np.linalg.norm(x[:, None] - centres, axis=2).argmin(axis=1) == y)
    assert accuracy(cli, x, y) > best_possible - 0.02
