"""Every part's gradient against central differences. Parts run as plain Python, in float64."""

import copy

import numba
import numpy as np
import pytest

from lvq_edge.data.rows import Rows
from lvq_edge.fixed.forms.euclidean import BUCKETS
from lvq_edge.training import assemble
from lvq_edge.training.costs.rejecting import chow
from lvq_edge.training.costs.weighted import f_gradient
from lvq_edge.training.distances.euclidean import Shortlisted
from lvq_edge.training.exemplars import tied
from lvq_edge.training.fast_math import fast_exp, fast_log
from lvq_edge.training.objectives import f_measure
from lvq_edge.training.parts import find_winners, inherit
from lvq_edge.training.recipe import CHOICES, Recipe

ROWS, FEATURES, CLASSES = 12, 6, 3
PROTOTYPE_LABELS = np.repeat(np.arange(CLASSES, dtype=np.int32), 2)
LABELS = np.arange(ROWS, dtype=np.int32) % CLASSES
LABELLED = Rows(np.zeros((ROWS, 1)), LABELS, np.linspace(0.5, 1.5, ROWS), CLASSES)
FIXED, GAINS = {"metric": "none"}, {"metric": "diagonal"}

DISTANCES = [
    *(FIXED, GAINS, {}, {"rank": 2}),
    *({"local": local, **metric} for local in CHOICES["local"] for metric in (GAINS, {"rank": 3})),
    *({"tangents": 2, **metric} for metric in (FIXED, GAINS, {"rank": 4})),
    *({"distance": name, **GAINS} for name in ("l1", "lp:0.7", "lp:1.5", "lp:3", "kl", "sobolev")),
    {"distance": "l1", "rank": 3},
    *({"distance": name, **FIXED} for name in ("pearson", "cauchy-schwarz", "kl", "sobolev:0.9")),
    *({"distance": name, **GAINS} for name in ("pearson", "cauchy-schwarz", "rbf", "complex")),
    *({"distance": name, "rank": 2} for name in ("pearson", "rbf:0.7", "complex")),
    {"distance": "rbf", "tangents": 1, **FIXED},
    {"distance": "euclidean+pearson+l1", **FIXED},
    {"distance": "kl+sobolev", "groups": ((0, 5), (1, 2, 3, 4)), **GAINS},
    {"distance": "euclidean+complex", "rank": 2},
    {"exemplars": "relational", **FIXED},
    {"exemplars": "relational", "distance": "precomputed", **FIXED},
]
COSTS = [
    *({"cost": cost, **FIXED} for cost in CHOICES["cost"] if cost != "olvq1"),
    *({"cooperation": kind} for kind in CHOICES["cooperation"]),
    {"slope": 1.0},
    {"error_costs": ((0, 1, 4), (2, 0, 1), (0.5, 3, 0))},
    {"optimize": "fbeta:2", "cost": "soft"},
    {"optimize": "auroc", "positive": 1},
    {"reject_cost": 0.2},
    {"outlier_cost": 0.1},
    {"reject_cost": 0.3, "outlier_cost": 0.4, "cost": "soft"},
]
PENALTIES = [
    {"generative": 0.5},
    {"generative": 0.5, "distance": "kl", **GAINS},
    {"border": 0.5},
    {"regularization": 0.5, "rank": 3},
    {"regularization": 0.5, **GAINS},
    {"regularization": 0.5, "rank": 2, "local": "class"},
]


def numeric_gradient(function, values, step=1e-6):
    gradient = np.zeros_like(values)
    for index in np.ndindex(values.shape):
        nudge = np.zeros_like(values)
        nudge[index] = step
        gradient[index] = (function(values + nudge) - function(values - nudge)) / (2 * step)
    return gradient


def assert_gradient(analytic, function, values):
    assert np.abs(analytic).max() > 1e-3
    np.testing.assert_allclose(analytic, numeric_gradient(function, values), rtol=1e-4, atol=1e-6)


class State:
    """The recipe's distance, somewhere on the way."""

    def __init__(self, recipe, seed):
        rng = np.random.default_rng(seed)
        self.raw = rng.uniform(0.5, 3, (ROWS, FEATURES))
        if recipe.is_precomputed:
            self.raw = np.abs(self.raw[:, None] - self.raw).sum(axis=2)
        distance = assemble.distance_for(recipe, LABELLED._replace(x=self.raw))
        self.frame = distance.frame(self.raw)
        self.x = self.frame.apply(self.raw).astype(np.float64)
        distance, metric = inherit(
            distance, distance.start(LABELLED._replace(x=self.x)), PROTOTYPE_LABELS
        )
        self.metric = metric + rng.normal(0, 0.1, metric.shape) * (recipe.metric != "none")
        if recipe.exemplars:
            distance = tied(
                distance, self.metric, self.x, rng.integers(ROWS, size=(len(PROTOTYPE_LABELS), 3))
            )
            self.prototypes = rng.normal(size=(len(PROTOTYPE_LABELS), 3))
        else:
            points = distance.embed(self.metric, self.x[: len(PROTOTYPE_LABELS)])
            self.prototypes = points + rng.normal(0, 0.4, points.shape)
        self.distance = distance
        distance.constrain(self.prototypes, self.metric)

    def forward(self, prototypes=None, metric=None):
        """Through the constraints, since a gradient must run along them."""
        prototypes = (self.prototypes if prototypes is None else prototypes).copy()
        metric = (self.metric if metric is None else metric).copy()
        self.distance.constrain(prototypes, metric)
        return self.distance.forward(prototypes, metric, self.x)


@pytest.mark.parametrize("fields", DISTANCES, ids=str)
def test_distance_gradient(fields, monkeypatch):
    monkeypatch.setattr("lvq_edge.training.distances.minkowski.CORNER", 1e-9)
    recipe = Recipe(**fields)
    state, gradient = (
        State(recipe, 0),
        np.random.default_rng(0).normal(size=(len(PROTOTYPE_LABELS), ROWS)),
    )
    by_prototype, by_metric = state.distance.backward(
        state.prototypes, state.metric, state.x, state.forward()[1], gradient
    )
    assert_gradient(
        by_prototype, lambda w: np.sum(gradient * state.forward(w)[0]), state.prototypes
    )
    learned = np.full(by_metric.shape, True) if recipe.metric != "none" else by_metric != 0
    if recipe.metric == "none":  # only the weights of a combination
        assert learned.sum() == recipe.is_combined * len(recipe.terms)
    if learned.any():
        assert_gradient(
            by_metric,
            lambda m: np.sum(
                gradient * state.forward(metric=np.where(learned, m, state.metric))[0]
            ),
            state.metric,
        )


@pytest.mark.parametrize("fields", DISTANCES, ids=str)
def test_form_gives_the_trained_distances(fields):
    state = State(Recipe(**fields), 1)
    form = state.distance.form(state.prototypes, state.metric, state.frame)
    np.testing.assert_allclose(form.distances(state.raw).T, state.forward()[0], 1e-5, 1e-5)


def cost_of(recipe):
    if recipe.cooperation:
        return assemble.cooperation_for(recipe, LABELLED, PROTOTYPE_LABELS)
    cost = assemble.cost_for(recipe, LABELLED, len(PROTOTYPE_LABELS), 0, 1)
    return assemble.rejecting(recipe, cost, 1.2) if recipe.rejects else cost


def winners_of(distances):
    return find_winners(distances, PROTOTYPE_LABELS, LABELS)


@pytest.mark.parametrize("fields", COSTS, ids=str)
def test_cost_gradient(fields):
    distances = np.random.default_rng(2).uniform(1, 2, (len(PROTOTYPE_LABELS), ROWS))
    cost = cost_of(Recipe(**fields))
    cost.loss_and_gradient(
        winners_of(distances), 0.5
    )  # some keep a scale or error weights from earlier batches

    def result(d):
        return copy.deepcopy(cost).loss_and_gradient(winners_of(d), 0.5)

    assert_gradient(result(distances)[1], lambda d: result(d)[0].sum(), distances)


def test_olvq1_slows_a_prototype_that_is_right_and_hastens_one_that_is_wrong():
    cost = cost_of(Recipe(cost="olvq1", **FIXED))._replace(highest=0.3)
    cost.rates[:] = 0.1
    distances = np.ones((len(PROTOTYPE_LABELS), 2))
    distances[0, 0] = distances[2, 1] = 0.5
    gradient = cost.loss_and_gradient(
        find_winners(distances, PROTOTYPE_LABELS, np.zeros(2, np.int32)), 0.5
    )[1]
    assert (gradient[0, 0], gradient[2, 1], np.count_nonzero(gradient)) == (0.1, -0.1, 2)
    assert cost.rates[:3] == pytest.approx([0.1 / 1.1, 0.1, 0.1 / 0.9])


def test_threshold_gradient():
    winners = winners_of(np.random.default_rng(2).uniform(1, 2, (len(PROTOTYPE_LABELS), ROWS)))
    cost = cost_of(Recipe(reject_cost=0.2, outlier_cost=0.3))

    def result(thresholds):
        return chow(cost._replace(thresholds=thresholds), winners)

    at = cost.thresholds.astype(np.float64)
    assert_gradient(result(at)[2], lambda thresholds: result(thresholds)[0].sum(), at)


@pytest.mark.parametrize("counted", [np.ones(CLASSES), np.eye(CLASSES)[1]], ids=str)
def test_error_weights_are_the_gradient_of_f(counted):
    confusion = np.random.default_rng(4).uniform(1, 9, (CLASSES, CLASSES))

    def lost(moved):  # rows go from the right answer to a wrong one
        changed = confusion + moved - np.diag(moved.sum(axis=1))
        return -counted.sum() * f_measure(changed, 2.0, counted)

    assert_gradient(f_gradient(confusion, 2.0, counted), lost, 0 * confusion)


@pytest.mark.parametrize("fields", PENALTIES, ids=str)
def test_penalty_gradient(fields, monkeypatch):
    monkeypatch.setattr("lvq_edge.training.penalties.RIDGE", 0)
    recipe = Recipe(**fields)
    state, penalty = State(recipe, 5), assemble.penalty_for(recipe, FEATURES)

    def result(prototypes=state.prototypes, metric=state.metric):
        distances, cache = state.forward(prototypes, metric)
        batch, gradients = (prototypes, metric, state.x, cache), (0 * prototypes, 0 * metric)
        return penalty.penalise(state.distance, batch, winners_of(distances), gradients), *gradients

    _, by_prototype, by_metric = result()
    if recipe.regularization:
        assert_gradient(by_metric, lambda m: result(metric=m)[0], state.metric)
    else:
        assert_gradient(by_prototype, lambda w: result(w)[0], state.prototypes)
        assert not by_metric.any()


def test_fine_tuning_gradient():
    rng = np.random.default_rng(3)
    listed, metric = (
        Shortlisted(1.0, rng.uniform(size=(BUCKETS, len(PROTOTYPE_LABELS)))),
        np.zeros((1, 1)),
    )
    z, prototypes = rng.normal(size=(ROWS, 3)), rng.normal(size=(len(PROTOTYPE_LABELS), 3))
    gradient = rng.normal(size=(len(PROTOTYPE_LABELS), ROWS))
    cache = listed.forward(prototypes, metric, z)[1]
    by_prototype = listed.backward(prototypes, metric, z, cache, gradient)[0]
    assert_gradient(
        by_prototype, lambda w: np.sum(gradient * listed.forward(w, metric, z)[0]), prototypes
    )


def test_compiled_exp_and_log_are_those_of_plain_python():
    compiled = numba.njit(lambda x: (fast_exp(x), fast_log(fast_exp(x))))
    for x in np.linspace(-50, 50, 1001):
        power, log = compiled(x)
        assert power == pytest.approx(fast_exp(x), rel=2e-5)
        assert log == pytest.approx(fast_log(power), abs=1e-5)
