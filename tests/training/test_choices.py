"""What users name, and what is refused."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics
from tables import blobs, write_table

from lvq_edge import GMLVQ, LvqError, load
from lvq_edge.data.dataset import Dataset
from lvq_edge.training.choices import resolve
from lvq_edge.training.objectives import confusion_of, score
from lvq_edge.training.presets import settle
from lvq_edge.training.recipe import Recipe

FEATURES, CLASSES = ["ax", "ay", "az", "400", "h1", "h2"], ["a", "a:b", "c"]
TABLE = replace(Dataset.of(np.arange(18.0).reshape(3, 6), np.arange(3), CLASSES), features=FEATURES)


def test_names_become_indices_once():
    given = {
        "distance": "l1@a?,400+kl@h1..6+rbf",
        "positive": "c",
        "class_weights": {"a:b": 2},
        "error_costs": {"a:b:c": 5, "c:a": 0},
    }
    fields = resolve(given, TABLE)
    recipe = Recipe(**fields)
    assert recipe.distance == "l1+kl+rbf"
    assert recipe.groups == ((0, 1, 2, 3), (4, 5), tuple(range(6)))
    assert (recipe.positive, recipe.class_weights) == (2, (1, 2, 1))
    assert recipe.error_costs == ((0, 1, 1), (1, 0, 5), (0, 1, 0))
    assert resolve(fields, TABLE) == fields


def test_the_rarer_of_two_classes_is_the_positive_one():
    table = replace(TABLE, classes=["fault", "fine"], labels=np.array([0, 1, 1]))
    assert resolve({"optimize": "f1"}, table)["positive"] == 0


def test_the_rank_of_gtlvq_is_that_of_its_subspaces():
    assert Recipe(**settle("gtlvq", {"rank": 2})).tangents == 2


@pytest.mark.parametrize(
    ("model", "given", "cause"),
    [
        ("auto", {"distance": "manhattan"}, "choose from euclidean, l1, lp:P"),
        ("auto", {"distance": "lp"}, "needs a number"),
        ("auto", {"distance": "lp:nan"}, "P must be from"),
        ("auto", {"distance": "l1@nowhere"}, "none of the 6 features"),
        ("auto", {"distance": "l1@az..ax"}, "backwards"),
        ("auto", {"distance": "complex@1..3"}, "pairs"),
        ("auto", {"distance": "pearson@1,2"}, "3 or more"),
        ("gmlvq", {"distance": "kl"}, "negative values"),
        ("gmlvq", {"distance": "sobolev"}, "already spans"),
        ("lgmlvq", {"distance": "l1"}, "only with the plain Euclidean"),
        ("gtlvq", {"distance": "l1"}, "orthogonal projection"),
        ("glvq", {"local": "class"}, "only a learned metric"),
        ("glvq", {"regularization": 1}, "no learned metric"),
        ("gmlvq", {"distance": "precomputed"}, "median or relational"),
        ("lgmlvq", {"border": 1}, "one space"),
        ("lvq1", {"metric": "matrix"}, "no cost from which"),
        ("lvq3", {"reject_cost": 0.2}, "no gradient"),
        ("lvq21", {"sampling": "threshold"}, "diverges"),
        ("median", {"optimize": "auroc"}, "no gradient"),
        ("median", {"grow": True}, "tied to rows"),
        ("relational", {"metric": "matrix"}, "fixed dissimilarity"),
        ("auto", {"optimize": "auroc"}, "needs a positive class"),
        ("auto", {"optimize": "fbeta:0"}, "B must be from"),
        ("auto", {"positive": "d"}, "the classes are a, a:b, c"),
        ("auto", {"class_weights": {"a": 0}}, "above 0"),
        ("auto", {"class_weights": (1.0, 2.0)}, "cover 3 classes"),
        ("auto", {"error_costs": {"a:a": 1}}, "diagonal"),
        ("auto", {"error_costs": {"a": 1}}, "TRUE:ANSWER"),
        ("auto", {"error_costs": {"a:c": 2}, "optimize": "f1"}, "weighs the errors itself"),
        ("auto", {"reject_cost": 1.0}, "between 0 and 1"),
    ],
)
def test_a_senseless_choice_is_refused_with_its_cause(model, given, cause):
    with pytest.raises(LvqError, match=cause):
        resolve(settle(model, given), TABLE)


@pytest.mark.parametrize(
    ("distance", "row", "cause"),
    [
        ("kl", [1, 1, -2, 1, 1, 1], "'az' is -2 in row 2"),
        ("cauchy-schwarz", [0] * 6, "row 2 is 0 in every column"),
        ("pearson", [7] * 6, "row 2 is 7 in every column"),
    ],
)
def test_data_outside_the_domain_is_refused(distance, row, cause):
    values = np.array([range(6), row, range(6)], float)
    with pytest.raises(LvqError, match=cause):
        resolve({"distance": distance}, replace(TABLE, values=values))


def test_scores_are_those_of_scikit_learn():
    truth, answers = np.random.default_rng(0).choice(3, (2, 500), p=[0.6, 0.3, 0.1])
    pair, binary = (truth, answers), (truth == 2, answers == 2)
    costs = np.array([[0, 1, 4], [2, 0, 1], [3, 3, 0]])
    for fields, expected in [
        ({}, metrics.accuracy_score(*pair)),
        ({"optimize": "balanced"}, metrics.balanced_accuracy_score(*pair)),
        ({"optimize": "f1"}, metrics.f1_score(*pair, average="macro")),
        ({"optimize": "fbeta:2", "positive": 2}, metrics.fbeta_score(*binary, beta=2)),
        ({"optimize": "auroc", "positive": 2}, metrics.roc_auc_score(*binary)),
        (
            {"optimize": "specificity:0.8", "positive": 2},
            metrics.recall_score(*binary, average=None) @ [0.8, 0.2],
        ),
        ({"class_weights": (1, 2, 3)}, metrics.accuracy_score(*pair, sample_weight=truth + 1)),
        (
            {"error_costs": tuple(map(tuple, costs))},
            1 - costs[pair].sum() / costs.max(axis=1)[truth].sum(),
        ),
    ]:
        assert score(Recipe(**fields), confusion_of(*pair, 3)) == pytest.approx(expected), fields


def test_flags_reach_the_model_file(cli):
    x, y = blobs()
    write_table("data.csv", x, np.array(["idle", "cruise", "brake"])[y])
    flags = "--model srng --prototypes 1 --positive brake"
    flags += " --class-weight idle=2 --error-cost brake:idle=5"
    cli("train", "data.csv", *flags.split())
    model = load()
    recipe, (idle, brake) = model.trained.recipe, map(model.classes.index, ["idle", "brake"])
    assert (recipe.metric, recipe.cooperation, recipe.positive) == ("diagonal", "gas", brake)
    assert (recipe.class_weights[idle], recipe.error_costs[brake][idle]) == (2, 5)
    assert "=NUMBER" in cli("train", "data.csv", "--class-weight", "2", fails=True).stderr
    assert "domain of kl" in cli("train", "data.csv", "--distance", "kl", fails=True).stderr


def test_a_precomputed_matrix_keeps_few_columns(cli):
    x, y = blobs(90)
    write_table("data.csv", cdist(x, x, "cityblock"), y)
    cli("train", "data.csv", "--model", "median", "--distance", "precomputed", "--prototypes", 1)
    cli("export")
    assert "#define MODEL_N_FEATURES 3" in " ".join(Path("model.h").read_text().split())
    assert [int(line[0]) for line in cli("predict", "data.csv").stdout.split()[1:]] == y.tolist()


@pytest.mark.parametrize("factor", [2.0**1021, 2.0**-1060])
def test_only_the_ratios_of_weights_and_costs_count(factor):
    x, y = blobs(spread=2)
    confusion = np.array([[50.0, 9, 1, 0], [4, 40, 6, 0], [3, 2, 70, 5]])

    def outcome(scale):
        weights, costs = {0: 4 * scale, 1: scale, 2: scale}, scale * (1 - np.eye(3)) * [1, 2, 1]
        fitted = GMLVQ(1, class_weight=weights, error_costs=costs, steps=30).fit(x, y)
        return fitted.prototypes_.tolist(), score(fitted.quantize().trained.recipe, confusion)

    assert outcome(factor) == outcome(1.0)


@pytest.mark.parametrize("flag", [("--class-weight", "0=1e308"), ("--error-cost", "0:1=1e308")])
def test_a_class_of_enormous_weight_is_never_missed(cli, flag):
    x, y = blobs(spread=1.5)
    cli("train", write_table("log.csv", x, y), "--prototypes", 1, "--rank", 2, *flag)
    assert not (load().predict(x[y == 0]) == "1").any()


@pytest.mark.parametrize(
    "name", ["prototypes_per_class", "rank", "steps", "slope", "learning_rate", "reject_cost"]
)
@pytest.mark.parametrize("value", [1e308, 1e-320, np.inf, np.nan, -1, "3"])
def test_an_extreme_parameter_is_refused_in_words(name, value):
    with pytest.raises(LvqError, match="must be"):
        GMLVQ(**{name: value}).fit(*blobs())


@pytest.mark.parametrize("weight", [np.inf, np.nan, 10**400, None], ids=lambda w: str(w)[:4])
def test_a_class_weight_must_be_a_finite_number(weight):
    with pytest.raises(LvqError, match="the weight of the class 0 must be a finite number"):
        GMLVQ(class_weight={0: weight}).fit(*blobs())
