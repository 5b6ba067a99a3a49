"""Rules and `adapt` keep the digits of whole numbers that float32 cannot hold."""

import numpy as np
import pytest
from tables import blobs, write_table

from lvq_edge import GLVQ, GMLVQ, load
from lvq_edge.calibrate.holdout import cross_validated
from lvq_edge.calibrate.model import with_learned_rules
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.rows import distinct_rows

OFFSET = 2_000_000_000  # float32 steps by 128 here


def counts(rows, seed):
    x, y = blobs(rows, spread=1.0, seed=seed)
    return np.rint(10 * x) + OFFSET, y


def test_an_estimator_sets_its_rules_on_the_exact_values():
    (x, y), (new, truth) = counts(600, 0), counts(1500, 1)
    plain = GMLVQ(1, reject_cost=0.2, outlier_cost=0.5).fit(x, y).quantize().without_rules()
    assert not plain.fixed.scaling.takes_floats
    folds = cross_validated(plain, Dataset.of(x, y, plain.classes))
    model = with_learned_rules(plain, distinct_rows(x, y, None, 3), folds)
    assert np.mean(model.predict(new) == truth.astype(str)) > 0.85


def test_train_keeps_the_outlier_rate(cli):
    x, y = counts(900, 0)
    flags = "--prototypes", 1, "--rank", 2, "--outlier-rate", 0.02
    cli("train", write_table("log.csv", x.astype(int), y), *flags)
    new = counts(1500, 1)[0]
    assert np.mean(load().verdicts(new) == "outlier") < 0.03
    assert set(load().verdicts(new + np.array([200, 0, 0, 0]))) == {"outlier"}


@pytest.mark.parametrize("estimator", [GMLVQ(1), GLVQ(1, distance="l1")], ids=["map", "sum"])
def test_adapt_undoes_a_shift_of_the_sensor(estimator):
    model, (x, y) = estimator.fit(*counts(600, 0)).quantize(), counts(1500, 1)
    shifted, names = x + np.array([40, -30, 25, 35]), y.astype(str)
    before = np.mean(model.predict(x) == names)
    assert np.mean(model.predict(shifted) == names) < before - 0.2
    adapted = model.adapt(shifted[:90], y[:90]).model
    assert np.mean(adapted.predict(shifted) == names) > before - 0.03
