"""Each variant does the thing that it exists for."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import confusion_matrix, fbeta_score, recall_score, roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from tables import blobs, chequers

import lvq_edge
from lvq_edge import GLVQ, GMLVQ, GRLVQ, GTLVQ, LGMLVQ, LGRLVQ, SRNG, MedianLVQ, RelationalLVQ


def held_out(estimator, x, y):
    half = len(y) // 2
    return estimator.fit(x[:half], y[:half]).score(x[half:], y[half:])


def labelled(rows, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.integers(classes, size=rows)


def islands(side=4, rows=2400):
    """Tight clusters on a chequered grid."""
    rng = np.random.default_rng(0)
    cells = rng.integers(side, size=(rows, 2))
    return cells + rng.normal(0, 0.1, (rows, 2)), cells.sum(axis=1) % 2


def bump(centres, width, length=40):
    return np.exp(-(((np.arange(length) - np.c_[centres]) / np.c_[width]) ** 2))


# Kohonen's rules and the probabilistic costs


@pytest.mark.parametrize("name", ["LVQ1", "OLVQ1", "LVQ21", "LVQ3", "RSLVQ", "SNPC", "CELVQ"])
def test_a_rule_improves_on_its_start(name, segment):
    x, y, test, truth = segment
    kind = getattr(lvq_edge, name)
    scores = [kind(2, start="random", steps=s).fit(x, y).score(test, truth) for s in (1, None)]
    assert scores[1] > scores[0] + 0.02


def test_lvq3_drifts_less_than_lvq21():
    x, y = blobs(900, 2, 2, spread=1.5)
    strays = [
        cdist(kind(3, steps=3000).fit(x, y).prototypes_, [x.mean(axis=0)]).max()
        for kind in (lvq_edge.LVQ3, lvq_edge.LVQ21)
    ]
    assert strays[0] < 0.7 * strays[1]


def test_lvq1_survives_classes_that_mostly_overlap():
    x, y = blobs(3000, 3, 12, spread=2.5)
    assert held_out(lvq_edge.LVQ1(1, steps=2000), x, y) > 0.8 * held_out(GLVQ(1), x, y)


@pytest.mark.parametrize("cost", ["rslvq", "celvq"])
def test_a_likelihood_finds_the_bayes_border_between_unequal_classes(cost):
    rng = np.random.default_rng(0)
    y = (rng.random(6000) < 0.15).astype(int)
    clf = GLVQ(1, cost=cost).fit(rng.normal(2 * y)[:, None], y)
    assert clf.prototypes_.mean() == pytest.approx(1 + np.log(0.85 / 0.15) / 2, abs=0.15)


# Starts and sizes


@pytest.mark.parametrize(
    "help", [{"cooperation": "gas"}, {"cooperation": "harmonic"}, {"grow": True}], ids=str
)
def test_recovery_from_a_bad_start(help):
    def mean_score(**more):
        fits = (GLVQ(10, start="mean", random_state=s, **more) for s in range(4))
        return np.mean([held_out(fit, *islands()) for fit in fits])

    plain = mean_score()
    assert plain < 0.9 and mean_score(**help) > 0.98


def test_growth_goes_to_the_class_that_needs_it():
    x, y = islands()
    x[::3], y[::3] = x[::3] / 10 + 7, 2
    clf = GLVQ(prototypes=22, grow=True).fit(x, y)
    counts = np.bincount(clf.prototype_labels_)
    assert counts.sum() == 22 and counts[2] <= 2 and clf.score(x, y) > 0.95


# Metrics


@pytest.mark.parametrize(
    "estimator", [GRLVQ(2), GMLVQ(2), SRNG(2), GRLVQ(2, distance="l1")], ids=repr
)
def test_relevances_find_the_informative_features(estimator):
    x, y = chequers(1500, cells=2)
    noise = np.random.default_rng(1).normal(size=(len(x), 3))
    relevance = np.diag(estimator.fit(np.hstack([noise, x]), y).lambda_)
    assert relevance[3:].sum() > 0.9


@pytest.mark.parametrize(
    ("local", "turned"), [(LGRLVQ(1), 0), (LGMLVQ(1), 1), (LGMLVQ(1, rank=1), 1)], ids=repr
)
def test_local_metrics_tell_crossing_classes_apart(local, turned):
    rng, y = labelled(1000)
    x = rng.normal(0, np.where(np.c_[y], [1, 0.05], [0.05, 1])) @ [[1, turned], [-turned, 1]]
    assert held_out(local, x, y) > 0.93 and held_out(GMLVQ(1), x, y) < 0.8


@pytest.mark.parametrize("sizing", [{}, {"grow": True}], ids=str)
def test_each_prototype_keeps_its_own_map_as_their_number_changes(sizing, segment):
    x, y, test, truth = segment
    clf = LGMLVQ(prototypes=12, local="prototype", rank=3, **sizing).fit(x, y)
    assert len(np.unique(clf.omega_, axis=0)) == 12 and clf.score(test, truth) > 0.92


@pytest.mark.parametrize("kind", [GMLVQ, LGMLVQ])
def test_a_wide_table_starts_from_its_leading_directions(kind):
    x, y = blobs(600, 500, spread=6)
    assert held_out(kind(1, rank=2, steps=1), x, y) > 0.95


def test_steps_shrink_to_suit_a_fine_pattern_beside_a_far_class():
    x, y = chequers(6000)
    x[::3], y[::3] = x[::3] + 80, 2
    assert held_out(GMLVQ(16), x, y) > 0.95


def test_tangent_distance_wins_on_shifted_signals():
    rng, y = labelled(600)
    x = bump(rng.uniform(15, 25, len(y)), 4 + 0.8 * y) + rng.normal(0, 0.02, (len(y), 40))
    x, clf = x * rng.uniform(0.7, 1.3, (len(y), 1)), GTLVQ(1)
    assert held_out(clf, x, y) > held_out(GLVQ(1), x, y) + 0.1
    assert clf.tangents_ @ clf.tangents_.mT == pytest.approx(np.stack([np.eye(3)] * 2), abs=1e-5)


def test_regularization_keeps_the_metric_from_collapsing():
    x, y = blobs(600, 6, 2, spread=2.5)
    largest = [np.linalg.eigvalsh(GMLVQ(1, regularization=w).fit(x, y).lambda_)[-1] for w in (0, 1)]
    assert largest[0] > 0.7 and largest[1] < 0.3


# Distances


@pytest.mark.parametrize(
    "estimator", [GLVQ(1, distance="pearson"), GMLVQ(1, distance="pearson")], ids=repr
)
def test_pearson_is_unmoved_by_gain_and_offset(estimator):
    x, y = blobs(300, 8, spread=1.0)
    rng = np.random.default_rng(0)
    drifted = x * rng.uniform(0.1, 9, (300, 1)) + rng.normal(0, 20, (300, 1))
    assert estimator.fit(x, y).score(x, y) > 0.95
    assert estimator.decision_function(drifted) == pytest.approx(estimator.decision_function(x))
    assert GLVQ(1).fit(x, y).score(drifted, y) < 0.7


def test_cauchy_schwarz_is_unmoved_by_gain():
    x, y = blobs(300, 8, spread=0.7)
    x, gains = np.abs(x), np.random.default_rng(0).uniform(0.01, 99, (300, 1))
    clf = GLVQ(1, distance="cauchy-schwarz").fit(x * gains, y)
    assert clf.score(x, y) > 0.95
    assert clf.decision_function(x * gains) == pytest.approx(clf.decision_function(x))


def test_kl_picks_the_likeliest_source_of_counts_and_learns_from_few():
    rng, y = labelled(2000, 4)
    x = rng.poisson(rng.gamma(0.3, 2, (4, 40))[y]).astype(float)
    kl, euclidean = (GLVQ(1, distance=name).fit(x[:80], y[:80]) for name in ("kl", None))
    likelihoods = x @ np.log(kl.prototypes_).T - kl.prototypes_.sum(axis=1)
    assert np.array_equal(likelihoods.argmax(axis=1), kl.predict(x))
    assert 1 - kl.score(x, y) < 0.5 * (1 - euclidean.score(x, y))


def test_a_low_power_shrugs_off_spikes_and_a_high_one_fits_a_box():
    rng, y = labelled(3000)
    spiky = rng.normal(np.c_[y], 0.7, (3000, 10)) + rng.normal(0, 9, (3000, 10)) * (
        rng.random((3000, 10)) < 0.1
    )
    assert held_out(GLVQ(1, distance="l1"), spiky, y) > held_out(GLVQ(1), spiky, y) + 0.1
    boxes = rng.uniform(-1, 1, (3000, 10)) + 0.25 * np.c_[y]
    assert held_out(GLVQ(1, distance="lp:8"), boxes, y) > held_out(GLVQ(1), boxes, y) + 0.05


def test_rbf_has_the_euclidean_winner_and_bounded_distances():
    x, y = blobs(300, spread=1.0)
    clf = GLVQ(distance="rbf").fit(x, y)
    nearest = cdist(x @ clf.omega_.T, clf.prototypes_ @ clf.omega_.T).argmin(axis=1)
    assert np.array_equal(clf.prototype_labels_[nearest], clf.predict(x))
    assert np.abs(clf.decision_function(x + 100)).max() < 1e-6 < clf.decision_function(x).max()


def test_sobolev_sees_shape_under_a_wandering_baseline_with_smooth_relevances():
    rng, y = labelled(120)
    x = (
        bump(10 + y, 1.5)
        + rng.normal(0, 0.3, (120, 40)).cumsum(axis=1)
        + rng.normal(0, 2, (120, 1))
    )
    assert held_out(GLVQ(1, distance="sobolev"), x, y) > held_out(GLVQ(1), x, y) + 0.05
    profile = np.diag(GRLVQ(1, distance="sobolev").fit(x, y).lambda_)
    assert 7 <= profile.argmax() <= 14 and np.abs(np.diff(np.log(profile[1:-1]), 2)).max() < 0.5


def test_a_complex_map_cancels_an_interferer_and_commutes_with_a_turn_of_phase():
    rng, y = labelled(800, 4)
    signal, interferer = 1j**y, rng.normal(0, 4, (800, 2)) @ [1, 1j]
    antennas = np.outer(signal, [1, 1]) + np.outer(interferer, [1, 1j])
    x = antennas.view(float) + rng.normal(0, 0.1, (800, 4))
    clf = GMLVQ(1, distance="complex", rank=1)
    assert held_out(clf, x, y) > 0.98
    turned = (x.view(complex) * 1j).view(float) @ clf.omega_.T
    assert turned.view(complex) == pytest.approx((x @ clf.omega_.T).view(complex) * 1j)


def test_a_combination_weighs_its_terms_by_their_use():
    rng, y = labelled(800, 3)
    shapes = rng.normal(rng.normal(size=(3, 6))[y], 0.3) * rng.uniform(0.2, 5, (800, 1))
    shapes += rng.normal(0, 9, (800, 1))
    grouped = GLVQ(1, distance="l1@1..4+pearson@x4..x9")
    assert held_out(grouped, np.hstack([rng.normal(size=(800, 4)), shapes]), y) > 0.97
    whole = GLVQ(1, distance="l1+pearson")
    assert held_out(whole, shapes, y) > 0.97
    assert grouped.term_weights_[1] > 0.8 and whole.term_weights_[1] > 0.8


# Median and relational


@pytest.mark.parametrize(
    "estimator", [MedianLVQ(), MedianLVQ(prototypes=20, metric="diagonal")], ids=repr
)
def test_median_prototypes_are_rows(estimator, segment):
    x, y, test, truth = segment
    gaps = cdist(estimator.fit(x, y).prototypes_, x)
    assert gaps.min(axis=1).max() < 1e-2
    assert np.array_equal(y[gaps.argmin(axis=1)], estimator.prototype_labels_)
    assert estimator.score(test, truth) > 0.85


@pytest.mark.parametrize("kind", [MedianLVQ, RelationalLVQ])
def test_a_long_table_needs_no_matrix(kind):
    x, y = blobs(200_000)
    assert kind(1).fit(x, y).score(x, y) > 0.99


@pytest.mark.parametrize(("kind", "rows_kept"), [(MedianLVQ, 6), (RelationalLVQ, 24)])
def test_strings_are_classified_by_dissimilarity_to_a_few(kind, rows_kept):
    rng, y = labelled(300, 3)
    words = np.where(
        rng.random((300, 30)) < 0.45,
        rng.integers(4, size=(300, 30)),
        rng.integers(4, size=(3, 30))[y],
    )
    matrix, clf = cdist(words, words, "hamming"), kind(2, distance="precomputed")
    assert cross_val_score(clf, matrix, y, cv=3).mean() > 0.9
    assert len(clf.fit(matrix, y).quantize().features) <= rows_kept
    assert clf.fit(matrix[:, :60], y).score(matrix[:, :60], y) > 0.9  # to a few landmarks only


def test_a_mixture_beats_a_single_row():
    x, y = blobs(800, 40, 4, spread=5.5)
    assert held_out(RelationalLVQ(1), x, y) > held_out(MedianLVQ(1), x, y) + 0.05


# Transfer and penalties


def test_penalties_move_prototypes_to_the_centres_or_to_the_border():
    rng, y = labelled(2000)
    x = rng.normal(np.c_[4 * y - 2, 0 * y])

    def gap(**penalty):
        return np.ptp(GLVQ(1, **penalty).fit(x, y).prototypes_[:, 0])

    assert gap(cost="identity") > 4.4  # they flee each other
    assert gap(cost="identity", generative=10) == pytest.approx(4, abs=0.15)
    assert gap(border=0.1) < 0.5 * gap()


def test_a_steep_sigmoid_listens_to_the_border():
    rng, y = labelled(4000)
    x = np.where(y, rng.uniform(0, 1, 4000), rng.uniform(-9, 0, 4000))[:, None]
    assert held_out(GLVQ(1, slope=40), x, y) > 0.985 > held_out(GLVQ(1, cost="identity"), x, y)


# Objectives


@pytest.fixture(scope="module")
def imbalanced():
    rng = np.random.default_rng(0)
    y = (rng.random(24_000) < 0.04).astype(int)
    x = rng.normal(np.c_[y] * [1.2, 0.6, 0, 0, 0, 0], 1)
    return x[:4000], y[:4000], x[4000:], y[4000:]


@pytest.mark.parametrize(
    ("kind", "name", "beta"), [(GMLVQ, "f1", 1), (GMLVQ, "fbeta:3", 3), (MedianLVQ, "f1", 1)]
)
def test_the_f_cost_beats_the_accuracy_cost_at_f(kind, name, beta, imbalanced):
    x, y, test, truth = imbalanced
    scores = [
        fbeta_score(truth, kind(1, optimize=objective).fit(x, y).predict(test), beta=beta)
        for objective in (name, "accuracy")
    ]
    assert scores[0] > scores[1] + 0.1


def test_the_auroc_cost_beats_the_accuracy_cost_at_auroc(imbalanced):
    x, y, test, truth = imbalanced
    scores = [
        roc_auc_score(truth, GLVQ(2, optimize=objective).fit(x, y).decision_function(test))
        for objective in ("auroc", "accuracy")
    ]
    assert scores[0] > max(scores[1] + 0.01, 0.81)  # the best possible is 0.83


def test_a_rare_class_is_not_given_up():
    x, clusters = blobs(9000, 10, 30, spread=1.5)
    y = clusters == 2
    assert recall_score(y[4500:], GLVQ().fit(x[:4500], y[:4500]).predict(x[4500:])) > 0.5


def test_sensitivity_is_traded_for_specificity(imbalanced):
    x, y, test, truth = imbalanced
    recalls = np.array(
        [
            recall_score(truth, GLVQ(1, optimize=objective).fit(x, y).predict(test), average=None)
            for objective in ("accuracy", "specificity:0.7", "balanced", "sensitivity:0.8")
        ]
    )
    assert (np.diff(recalls[:, 1]) > 0.1).all() and (np.diff(recalls[:, 0]) < 0).all()


@pytest.mark.parametrize("kind", [GLVQ, MedianLVQ])
def test_a_costly_confusion_becomes_rare_and_the_others_stay(kind):
    rng, y = labelled(6000, 3)
    x = rng.normal(np.array([[0, 0], [2, 0], [-2, 0]])[y])
    plain, wary = (
        confusion_matrix(y, kind(1, error_costs=costs).fit(x, y).predict(x))
        for costs in (None, {(0, 1): 8})
    )
    assert wary[0, 1] < 0.4 * plain[0, 1] and wary[0, 2] > 0.7 * plain[0, 2]


# Reject costs


@pytest.mark.parametrize("cost", ["relative", "soft"])
def test_a_reject_cost_learns_a_margin_that_lowers_the_cost(cost):
    x, y = blobs(4000, 2, 2, spread=1.5)
    fits = [GLVQ(1, cost=cost, reject_cost=c).fit(x[:2000], y[:2000]) for c in (0.2, 0.4)]
    margin = fits[0]._trained.reject_margin
    assert margin > fits[1]._trained.reject_margin > 0
    wrong = fits[0].predict(x[2000:]) != y[2000:]
    unsure = np.abs(fits[0].decision_function(x[2000:])) < margin
    assert np.where(unsure, 0.2, wrong).mean() < 0.85 * wrong.mean()


def test_an_outlier_cost_learns_to_leave_out_scattered_rows():
    x, y = blobs(1000, 2, 2)
    x[:100] = np.random.default_rng(1).uniform(-12, 12, (100, 2))
    trained = GLVQ(1, outlier_cost=0.2).fit(x, y)._trained
    is_outlier = trained.form.distances(x).min(axis=1) > trained.outlier_distance
    assert is_outlier[:100].mean() > 0.7 and not is_outlier[100:].any()


# Samplers


@pytest.mark.parametrize("sampling", ["threshold", "probabilistic"])
def test_a_sampler_learns_wdbc_from_few_updates(sampling):
    results = []
    for seed in range(20):
        x, test, y, truth = train_test_split(
            *load_breast_cancer(return_X_y=True), test_size=0.5, random_state=seed
        )
        fits = [SRNG(3, sampling=name).fit(x, y) for name in (sampling, "uniform")]
        updates = [fit.learning_curve_[:, 2].sum() for fit in fits]
        results.append((fits[0].score(test, truth), updates[0] / updates[1]))
    accuracy, share = np.mean(results, axis=0)
    assert accuracy >= 0.95 and share <= 0.3


def test_only_a_long_table_is_sampled_by_default():
    for rows, is_sampled in ((5000, False), (12_000, True)):
        fits = [GLVQ(sampling=name).fit(*blobs(rows)) for name in (None, "uniform")]
        updates = [fit.learning_curve_[:, 2].sum() for fit in fits]
        assert (updates[0] < 0.5 * updates[1]) == is_sampled
