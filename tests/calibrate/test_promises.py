"""What each rule promises of new rows, through the Python interface."""

import numpy as np
import pytest
from msgspec.structs import replace
from tables import blobs

from lvq_edge import GMLVQ, LvqError, load
from lvq_edge.calibrate.model import recalibrate, remove_rules, with_learned_rules
from lvq_edge.data.rows import distinct_rows
from lvq_edge.fixed.forms.linear import LinearMap

POOL = blobs(6000, spread=1.6, seed=1)


@pytest.fixture(scope="module")
def model():
    return GMLVQ(2, rank=2).fit(*blobs(600, spread=1.6)).quantize()


def splits(count, held):
    x, y = POOL
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(len(y))
        first, rest = order[:held], order[held : held + 1000]
        yield x[first], y[first], x[rest], y[rest]


def assert_mean_is(shares, promise):
    error = np.std(shares) / np.sqrt(len(shares))
    assert error < 0.004
    assert np.mean(shares) == pytest.approx(promise, abs=3 * error)


def coverages(ruled, x, y):
    covered = ruled.predict_set(x).members[np.arange(len(y)), y]
    return np.bincount(y, covered) / np.bincount(y)


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3])
def test_each_class_has_the_promised_coverage_over_repeated_splits(model, rate):
    """With 49 rows a class, leaving out the correction for the new row would cost 2 points."""
    shares = []
    for x, y, new, truth in splits(400, 300):
        first = np.concatenate([np.flatnonzero(y == label)[:49] for label in range(3)])
        shares.append(coverages(model.calibrated(x[first], y[first], conformal=rate), new, truth))
    for own in np.transpose(shares):
        assert_mean_is(own, 1 - rate)


def test_too_few_rows_of_every_class_still_keep_the_promise_overall(model):
    shares = []
    for x, y, new, truth in splits(400, 49):
        ruled = model.calibrated(x, y, conformal=0.02)
        assert ruled.fixed.conformal.scarce == (0, 1, 2)
        shares.append(ruled.predict_set(new).members[range(1000), truth].mean())
    assert_mean_is(shares, 0.98)


@pytest.mark.parametrize("rows", [0, 3])
def test_a_class_with_too_few_rows_gets_the_widest_limit(model, rows):
    x, y = POOL[0][:600], POOL[1][:600]
    kept = (y != 1) | (np.arange(600) < 3 * rows)
    fixed = model.calibrated(x[kept], y[kept], conformal=0.1).fixed
    own = fixed.class_scores(fixed.scaling.apply(x[kept & (y == 1)]))[:, 1]
    assert fixed.conformal.scarce == (1,)
    assert fixed.conformal.limits[1] == max(*own, *fixed.conformal.limits[[0, 2]])


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_gamma_gives_the_false_positive_rate(model, rate):
    shares, gammas = [], []
    for x, y, new, truth in splits(200, 600):
        ruled = model.calibrated(x, y, false_positive_rate=rate, positive=1)
        shares.append(np.mean(ruled.predict(new[truth != 1]) == "1"))
        gammas.append(ruled.fixed.rules.border.gamma)
    assert np.sign(np.median(gammas)) == (1 if rate < 0.1 else -1)
    assert_mean_is(shares, rate)


def test_credibility_is_a_p_value(model):
    x, y, new, truth = next(splits(1, 4000))
    sets = model.calibrated(x, y, conformal=0.1).predict_set(new)
    size = sets.members.sum(axis=1)
    assert ((size > 0) == (sets.credibility > 0.1001)).all()
    assert ((size > 1) == (sets.confidence < 0.8999)).all()
    is_right = model.predict(new) == truth.astype(str)
    assert np.mean(is_right & (sets.credibility > 0.5)) == pytest.approx(0.5, abs=0.06)


def test_a_reject_rate_falls_on_the_prototypes_that_err():
    """Two borders that look alike. Labels are noisy at one of them only."""
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.uniform(-1, 1, 9000), rng.choice([-4, 4], 9000)])
    y = (x[:, 0] + rng.normal(0, 0.3, 9000) * (x[:, 1] > 0) > 0) ^ (x[:, 1] > 0)
    model = GMLVQ(2).fit(x[:3000], y[:3000]).quantize()
    ruled = model.calibrated(x[3000:6000], y[3000:6000], reject_rate=0.1)
    rejected = ruled.verdicts(x[6000:]) == "ambiguous"
    assert rejected.mean() == pytest.approx(0.1, abs=0.025)
    assert np.mean(x[6000:][rejected, 1] > 0) > 0.75


def test_a_reject_cost_is_near_the_best_threshold(model):
    x, y, new, truth = next(splits(1, 2000))
    said = model.calibrated(x, y, reject_cost=0.2).predict(new)
    cost = np.mean(np.where(said == "", 0.2, said != truth.astype(str)))
    result = model.fixed.classify(model.fixed.scaling.apply(new))
    wrong = result.label != truth
    in_hindsight = min(np.where(result.margin < t, 0.2, wrong).mean() for t in result.margin)
    assert cost < min(1.08 * in_hindsight, 0.85 * wrong.mean())


@pytest.fixture(scope="module")
def blind():
    """A model whose map has no weight on the last two sensors, which move together."""
    x, y = POOL
    rng = np.random.default_rng(2)
    supply = rng.normal(12, 1, len(y))
    x = np.column_stack([x, supply, 2 * supply + rng.normal(0, 0.2, len(y))])
    model = GMLVQ(2, rank=2).fit(x[:1000], y[:1000]).quantize()
    linear = model.fixed.form.map
    weights = linear.weights * (np.arange(6) < 4)
    form = replace(model.fixed.form, map=LinearMap(weights, linear.biases, linear.shift))
    model = replace(model, fixed=replace(model.fixed, form=form))
    return model.calibrated(x[1000:3000], y[1000:3000], outlier_rate=0.02), x[3000:]


def test_ordinary_rows_are_seldom_outliers(blind):
    model, x = blind
    assert 0.004 < np.mean(model.verdicts(x) == "outlier") <= 0.02


@pytest.mark.parametrize("column", range(6))
@pytest.mark.parametrize("deviations", [-10, 10])
def test_any_feature_far_out_is_an_outlier(blind, column, deviations):
    model, x = blind
    faulty = x + (np.arange(6) == column) * deviations * x.std(axis=0)
    assert np.mean(model.verdicts(faulty) == "outlier") > 0.99


@pytest.mark.parametrize(("reading", "share"), [(0, 1), (3e38, 1), (12.5, 0.65)])
def test_a_stuck_sensor_is_seen_where_the_map_is_blind(blind, reading, share):
    model, x = blind
    stuck = np.where(np.arange(6) == 4, reading, x)
    plain = model.without_rules()
    assert (plain.predict(stuck) == plain.predict(x)).all()
    assert np.mean(model.verdicts(stuck) == "outlier") >= share


def test_a_row_inside_every_range_but_far_from_the_prototypes_is_an_outlier():
    x = np.random.default_rng(0).normal(0, 0.2, (2000, 2))
    y = np.arange(2000) % 4
    x += np.array([[-3, 0], [3, 0], [0, -3], [0, 3]])[y]
    model = GMLVQ(1).fit(x[:1000], y[:1000]).quantize()
    model = model.calibrated(x[1000:], y[1000:], outlier_rate=0.02)
    assert not model.fixed.rules.outliers.range_checks.crossed(np.zeros((1, 2), np.int16))
    assert model.verdicts([[0, 0], [3, 0]]).tolist() == ["outlier", "ok"]


def test_heavy_tails_do_not_widen_the_ranges_of_other_columns():
    rng, y = np.random.default_rng(0), np.arange(23_000) % 2
    bounded = rng.integers(0, 15, (len(y), 4)) + 2 * y[:, None]
    spikes = rng.integers(1, 17, (len(y), 40)) * (rng.random((len(y), 40)) < 0.001)
    x = np.column_stack([bounded, spikes])
    model = GMLVQ(1, rank=2).fit(x[:1500], y[:1500]).quantize()
    model = model.calibrated(x[1500:3000], y[1500:3000], outlier_rate=0.05)
    range_checks, scaling = model.fixed.rules.outliers.range_checks, model.fixed.scaling
    assert (scaling.restore(range_checks.ranges.T)[1, :4] < 20).all()
    assert np.mean(model.verdicts(x[3000:]) == "outlier") <= 0.05


def test_a_rare_class_far_out_stays_inside_the_ranges():
    x, y = blobs(4000)
    is_rare = np.arange(4000) % 400 == 0
    x[is_rare, 0], y[is_rare] = x[is_rare, 0] / 10 + 60, 3
    model = GMLVQ(1, optimize="balanced").fit(x[:2000], y[:2000]).quantize()
    model = model.calibrated(x[2000:], y[2000:], outlier_rate=0.02)
    range_checks = model.fixed.rules.outliers.range_checks
    assert range_checks.crossed(model.fixed.scaling.apply(x[is_rare])).mean() <= 0.1


def test_rules_add_up_and_survive_the_file(model, tmp_path):
    x, y, new, _ = next(splits(1, 500))
    ruled = model.calibrated(x, y, reject_cost=0.2, conformal=0.1).calibrated(x, y, reject_rate=0.3)
    assert ruled.record.calibration.targets.flags() == "--reject-rate 0.3 --conformal 0.1"
    ruled.save(tmp_path / "model.lvq")
    assert (load(tmp_path / "model.lvq").verdicts(new) == ruled.verdicts(new)).all()
    assert (ruled.without_rules().predict(new) == model.predict(new)).all()


def test_recalibrating_removes_what_the_rows_cannot_promise(model):
    x, y, new, truth = next(splits(1, 500))
    ruled = model.calibrated(x, y, outlier_rate=0.02, conformal=0.1)
    inputs = model.fixed.scaling.apply(new)

    renewed, notes = recalibrate(ruled, inputs[:30], truth[:30])
    assert renewed.fixed.rules is None
    assert renewed.fixed.conformal.limit != ruled.fixed.conformal.limit
    assert notes == [
        "Removed: --outlier-rate 0.02 needs 98 held-out rows, and there are 30.",
        "Set anew on 30 rows: --conformal 0.1.",
    ]
    assert recalibrate(ruled, inputs[:0], truth[:0]).model.record.calibration is None
    assert "--outlier-rate 0.02 --conformal 0.1" in remove_rules(ruled).notes[0]
    assert remove_rules(model).notes == recalibrate(model, inputs, truth).notes == []


def test_bad_requests_are_refused(model):
    x, y = POOL[0][:100], POOL[1][:100]
    for labels, targets, reason in (
        (y, {}, "nothing to calibrate"),
        (y[:5], {"conformal": 0.1}, "one class for each row"),
        (y + 1, {"conformal": 0.1}, "does not know the classes 3"),
        (y, {"conformal": 0.001}, "needs 999"),
        (y, {"reject_rate": 0.1, "reject_cost": 0.2}, "the same threshold"),
        (y, {"false_positive_rate": 0.1, "positive": "x"}, "is not a class"),
    ):
        with pytest.raises(LvqError, match=reason):
            model.calibrated(x, labels, **targets)
    with pytest.raises(LvqError, match="--conformal"):
        model.predict_set(x)


def test_an_estimator_hands_its_learned_thresholds_to_the_integer_model():
    model = GMLVQ(2, reject_cost=0.2, outlier_cost=0.5).fit(*blobs(600, spread=1.6)).quantize()
    said, plain, truth = model.predict(POOL[0]), model.without_rules(), POOL[1].astype(str)
    cost = np.mean(np.where(said == "", 0.2, said != truth))
    assert cost < 0.85 * np.mean(plain.predict(POOL[0]) != truth)
    assert set(model.verdicts(POOL[0])) == {"ok", "ambiguous", "outlier"}
    assert np.mean(model.verdicts(POOL[0]) == "outlier") < 0.03


def test_an_outlier_test_is_not_made_from_a_few_rows(model):
    x, y = POOL[0][:2], POOL[1][:2]
    with pytest.raises(LvqError, match="40 distinct rows"):
        GMLVQ(outlier_cost=0.2).fit(x, y).quantize()
    with pytest.raises(LvqError, match="needs 40 held-out rows"):
        model.calibrated(x, y, outlier_rate=0.6)


def test_a_reject_cost_is_set_on_blocks_that_the_fit_did_not_see():
    """Each point is logged 10 times over, so a fit knows its own rows far better than new ones."""
    x, y = (np.repeat(column, 10, axis=0) for column in blobs(60, spread=2.5))
    x += np.random.default_rng(0).normal(0, 0.01, x.shape)
    validated = GMLVQ(8, reject_cost=0.1).fit(x, y).quantize()
    rows, (new, truth) = distinct_rows(x, y, None, 3), blobs(3000, spread=2.5, seed=1)

    def cost(ruled):
        said = ruled.predict(new)
        return np.mean(np.where(said == "", 0.1, said != truth.astype(str)))

    assert (
        cost(validated) < 0.105 < 0.15 < cost(with_learned_rules(validated.without_rules(), rows))
    )
    assert validated.record.calibration.method == "each left out of one of 5 fits"
