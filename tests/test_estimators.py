import pickle
from unittest import mock

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from tables import EXAMPLES, blobs, chequers

import lvq_edge
from lvq_edge import GLVQ, GMLVQ, GRLVQ, LGMLVQ, LvqError, estimators, load
from lvq_edge.estimators import PrototypeClassifier
from lvq_edge.export.header import model_hash
from lvq_edge.training.presets import PRESETS

EXPORTS = [getattr(lvq_edge, name) for name in lvq_edge.__all__]
FAMILY = [kind for kind in PrototypeClassifier.__subclasses__() if kind in EXPORTS]
DISTANCES = ["l1", "lp:3", "kl", "cauchy-schwarz", "pearson", "rbf", "sobolev", "complex"]


def test_every_preset_has_an_estimator():
    assert [kind.preset for kind in FAMILY] == list(PRESETS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [*(kind() for kind in FAMILY), GMLVQ(rank=2)], ids=repr)
def test_scikit_learn_conventions(estimator):
    assert len(check_estimator(estimator)) > 40


def test_string_labels_in_a_grid_search():
    x, y = chequers(600, cells=2)
    pipeline = make_pipeline(StandardScaler(), GMLVQ())
    search = GridSearchCV(pipeline, {"gmlvq__prototypes_per_class": [1, 4]}, cv=3)
    search.fit(x, np.array(["dark", "light"])[y])
    assert search.best_params_ == {"gmlvq__prototypes_per_class": 4}
    assert search.predict([[0.5, 0.5], [0.5, 1.5]]).tolist() == ["dark", "light"]


def test_sample_weights_move_the_border():
    x, y = blobs(600, 2, 2, spread=2.5)
    shares = [
        GMLVQ(1).fit(x, y, sample_weight=np.where(y, weight, 1)).predict(x).mean()
        for weight in (0.2, 5)
    ]
    assert shares[1] > shares[0] + 0.2


@pytest.mark.parametrize("estimator", [GLVQ(), GRLVQ(), GMLVQ(rank=5)], ids=repr)
def test_attributes_reproduce_the_predictions(estimator, segment):
    x, y, test, _ = segment
    estimator.fit(x, y)
    gaps = (test[:, None] - estimator.prototypes_) @ estimator.omega_.T
    winners = estimator.prototype_labels_[(gaps**2).sum(axis=2).argmin(axis=1)]
    assert np.array_equal(winners, estimator.predict(test))
    assert np.trace(estimator.lambda_) == pytest.approx(1)


def test_a_total_goes_to_the_class_that_needs_it():
    rng = np.random.default_rng(0)
    stripes = np.column_stack([rng.uniform(0, 8, 1600), rng.normal(size=1600)])
    island = rng.normal([20, 0], 0.5, (1600, 2))
    y = np.r_[stripes[:, 0].astype(int) % 2, np.full(1600, 2)]
    clf = GLVQ(prototypes=11, cost="soft", steps=1500).fit(np.vstack([stripes, island]), y)
    assert len(clf.prototype_labels_) == 11
    assert np.sum(clf.prototype_labels_ == 2) <= 2


@pytest.mark.parametrize(
    "estimator",
    [
        *(kind() for kind in FAMILY),
        *(GLVQ(distance=name) for name in DISTANCES),
        GLVQ(distance="l1@1..4+pearson@5..8"),
        GLVQ(np.int64(2), class_weight="balanced", error_costs=1 - np.eye(3), slope=np.float32(9)),
    ],
    ids=repr,
)
def test_every_variant_survives_quantising_and_saving(estimator, tmp_path):
    x, y = blobs(600, 8, spread=1.5)
    x -= x.min()
    estimator.fit(x, y).quantize().save(tmp_path / "m.lvq")
    assert estimator.score(x, y) > 0.9
    assert np.mean(load(tmp_path / "m.lvq").predict(x) == estimator.predict(x).astype(str)) > 0.98


def test_local_attributes_reproduce_the_predictions(segment):
    x, y, test, _ = segment
    clf = LGMLVQ(2, rank=4).fit(x, y)
    gaps = np.einsum("krj,ikj->ikr", clf.omega_, test[:, None] - clf.prototypes_)
    winners = clf.prototype_labels_[(gaps**2).sum(axis=2).argmin(axis=1)]
    assert np.array_equal(winners, clf.predict(test))


def test_a_row_outside_the_domain_is_refused_at_prediction_too():
    x, y = blobs()
    with pytest.raises(LvqError, match="domain of kl"):
        GLVQ(distance="kl").fit(np.abs(x), y).predict(x)


def test_quantize_save_load_export(segment, tmp_path):
    x, y, test, truth = segment
    clf = GMLVQ(prototypes_per_class=3, rank=8, random_state=0).fit(x, y)
    model = clf.quantize()
    assert np.mean(model.predict(test) == truth.astype(str)) > 0.93
    model.save(tmp_path / "m.lvq")
    again = load(tmp_path / "m.lvq")
    assert np.array_equal(again.predict(test), model.predict(test))
    again.export(tmp_path / "m.h", name="scene")
    assert "scene_predict" in (tmp_path / "m.h").read_text()


@pytest.mark.parametrize(
    "estimator", [GMLVQ(0), GMLVQ(rank=0), GLVQ(rank=2), GMLVQ(slope=-1), GMLVQ(cost="?")], ids=repr
)
def test_senseless_parameters_are_refused(estimator):
    with pytest.raises(LvqError):
        estimator.fit(*blobs())


def test_the_example_of_the_manual_runs(monkeypatch, tmp_path):
    page = (EXAMPLES.parent / "docs" / "python.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], {})
    assert "wine_predict" in (tmp_path / "model.h").read_text()


def test_a_pickle_cross_validates_once_for_each_width_and_keeps_no_fold(monkeypatch):
    x, y = blobs(2000, spread=1.5)
    fitted = GLVQ(1, reject_cost=0.2, steps=30).fit(x, y)
    spy = mock.Mock(wraps=estimators.cross_validated)
    monkeypatch.setattr(estimators, "cross_validated", spy)
    pickled = pickle.dumps(fitted)
    assert spy.call_count == 2
    assert len(pickled) < x.nbytes / 2
    fresh = clone(fitted).fit(x, y).quantize(16)
    assert model_hash(pickle.loads(pickled).quantize(16).fixed) == model_hash(fresh.fixed)


def test_a_pickle_holds_no_training_row_and_still_quantises():
    rng = np.random.default_rng(0)
    y = np.arange(5000) % 3
    x = rng.normal(size=(5000, 8)) + y[:, None]
    fitted = lvq_edge.GMLVQ(rank=2).fit(x, y)
    pickled = pickle.dumps(fitted)
    assert len(pickled) < x.nbytes / 8
    assert not any(row.tobytes() in pickled for row in x[:200])
    copy = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert np.array_equal(copy.prototypes_, fitted.prototypes_)
    assert np.array_equal(copy.lambda_, fitted.lambda_)
    assert not hasattr(copy, "term_weights_")
    for bits in (None, 8, 16):
        assert model_hash(copy.quantize(bits).fixed) == model_hash(fitted.quantize(bits).fixed)
    assert copy.fit(x[:300], y[:300]).quantize(12).fixed.form.map.bits == 12
