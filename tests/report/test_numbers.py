import numpy as np
import pytest
from models import behind_windows, random_model
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score
from tables import blobs
from whole_models import whole_model

from lvq_edge.fixed.frontend.features import KINDS
from lvq_edge.fixed.model import Preprocessor
from lvq_edge.report import evidence
from lvq_edge.report import evidence as curves
from lvq_edge.report.evidence import Evidence, gather
from lvq_edge.report.metric import class_relevances, plane_of, relevance_matrix

MODEL, RAW, NAMES = whole_model(data=blobs(900, spread=2), rank=2)
X, LABELS = MODEL.fixed.scaling.apply(RAW), np.arange(900) % 3


def test_the_roc_areas_are_scikit_learns():
    scores = MODEL.fixed.class_scores(X)
    areas = [roc.area for roc in curves.rocs(gather(MODEL, RAW, NAMES)).values()]
    assert areas == pytest.approx([roc_auc_score(k == LABELS, -scores[:, k]) for k in range(3)])


def test_each_point_of_the_reject_curve_is_a_threshold():
    result = MODEL.fixed.classify(X)
    kept = result.margin >= np.unique(result.margin)[:, None]
    rejected, accuracy = curves.reject_curve(gather(MODEL, RAW, NAMES))
    assert rejected == pytest.approx(1 - kept.mean(axis=1))
    assert accuracy == pytest.approx((kept & (result.label == LABELS)).sum(1) / kept.sum(1))


def test_agreement_counts_the_rows_where_both_models_give_one_class():
    found = gather(MODEL, RAW, NAMES)
    floating = MODEL.trained.labels[MODEL.trained.form.distances(RAW).argmin(axis=1)]
    assert 0 < found.agreed == np.sum(floating == MODEL.fixed.predict(X)) < found.rows
    assert found.float_right == np.sum(floating == LABELS)
    assert np.sum(curves.both_margins(MODEL, found.sample())[0] < 0) == found.rows - found.agreed


def test_a_long_file_is_counted_whole_and_sampled_evenly(monkeypatch):
    monkeypatch.setattr(evidence, "SAMPLE_ROWS", 300)
    labels = np.where(np.arange(9000) % 1000 == 0, 2, np.arange(9000) // 4500)  # one class is rare
    raw = np.tile(RAW, (10, 1))
    raw[:, 0] = np.arange(9000)
    found = Evidence(MODEL)
    for rows in np.split(np.arange(9000), 45):
        found.add(Preprocessor(MODEL.fixed)(raw[rows]), labels[rows], MODEL.classes)
        assert sum(len(piece[0]) for piece in found._reservoir._pieces) <= 600
    whole = gather(MODEL, raw, np.array(MODEL.classes)[labels])
    assert np.array_equal(found.tally.confusion, whole.tally.confusion)
    assert np.array_equal(found.by_margin, whole.by_margin)

    sample = found.sample()
    assert np.bincount(sample.labels).tolist() == [145, 145, 9]
    assert np.bincount(sample.labels, sample.weights) == pytest.approx(np.bincount(labels))
    assert sample.values[sample.labels == 0, 0].mean() == pytest.approx(2250, rel=0.15)
    assert (np.diff(sample.values[:, 0]) < 0).mean() == pytest.approx(0.5, abs=0.1)  # shuffled
    assert np.bincount(sample.at_most(90).labels).tolist() == [29, 29, 9]


def test_the_plane_of_a_metric_of_rank_two_keeps_every_distance():
    plane = plane_of(MODEL)
    gaps = plane.project(RAW)[:, None] - plane.project(MODEL.record.places)
    ratios = (gaps**2).sum(axis=2) / MODEL.trained.form.distances(RAW)
    assert ratios == pytest.approx(ratios.mean(), rel=1e-4)
    assert plane.shares.sum() == pytest.approx(1) and plane.shares[0] >= plane.shares[1]


def test_one_stray_prototype_does_not_claim_the_first_axis():
    model = whole_model(data=blobs(600, 6, 10), rank=6)[0]
    places = model.record.places.copy()
    weakest = np.linalg.svd((places - places.mean(axis=0)) / model.record.columns.spread)[2][-1]
    places[0] += 100 * weakest * model.record.columns.spread
    axes = plane_of(replace(model, record=replace(model.record, places=places))).axes
    assert abs(weakest @ axes[:, 0]) < 0.5 * np.linalg.norm(axes[:, 0])


def test_only_a_metric_of_rank_one_needs_a_spare_axis():
    two_prototypes = {"data": blobs(classes=2), "per_class": 1}
    assert plane_of(whole_model(rank=2, **two_prototypes)[0]).spare is None
    assert plane_of(whole_model(rank=1, **two_prototypes)[0]).spare is not None


def test_each_class_has_the_profile_of_its_own_map():
    model = whole_model("class_maps")[0]
    own = [part.relevance_matrix(model.record.columns.spread) for part in model.trained.form.parts]
    assert class_relevances(model) == pytest.approx(np.array(list(map(np.diag, own))))
    assert np.trace(relevance_matrix(model)) == pytest.approx(1)


def test_window_features_come_back_in_the_sensors_units():
    model = behind_windows(random_model(len(KINDS), 3), 64, 64, channels=2)
    steps = np.random.default_rng(0).normal(0, 3000, (64, 2)) @ [[1, 0.5], [0, 1]] + 2000
    raw = model.frontend.scaling.restore(steps.round()).astype(np.float32)
    shown = model.frontend.in_sensor_units(Preprocessor(model)(raw).values)[0]

    def band(signal, octave):
        half = 1 << octave
        means = np.convolve(signal, np.ones(half) / half, "valid")
        return np.sqrt(np.mean((means[half:] - means[:-half]) ** 2))

    def lead(signal, other):
        later, earlier = (np.corrcoef(signal, np.roll(raw[:, other], k))[0, 1] for k in (-4, 4))
        return (later - earlier) / 2

    meanings = {
        "mean": lambda signal, _: signal.mean(),
        "deviation": lambda signal, _: signal.std(),
        "min": lambda signal, _: signal.min(),
        "max": lambda signal, _: signal.max(),
        "step": lambda signal, _: np.abs(np.diff(signal)).mean(),
        "crossings": lambda signal, _: np.count_nonzero(np.diff(signal < signal.mean())),
        "band": band,
        "correlation": lambda signal, other: np.corrcoef(signal, raw[:, other])[0, 1],
        "lead": lead,
    }
    features = model.windows.features
    assert {feature.kind for feature in features} == set(KINDS)
    expected = [meanings[f.kind](raw[:, f.channel], f.argument) for f in features]
    assert shown == pytest.approx(expected, rel=2e-3)
