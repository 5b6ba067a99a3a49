import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lvq_edge.data.rows import distinct_rows, standard_frame
from lvq_edge.saved.mixture import fit_class_mixture


def cloud_for(x, labels, classes):
    rows = distinct_rows(x.astype(np.float32), labels, None, classes)
    return fit_class_mixture(rows, np.arange(x.shape[1]), standard_frame(rows.x))


@settings(max_examples=60)
@given(st.integers(0, 1 << 30), st.sampled_from([2, 7, 300]), st.sampled_from([1, 2, 40]))
def test_any_table_has_a_class_mixture(seed, rows, copies):
    """With copied, constant, sparse and wild columns, and a class that has no rows."""
    rng = np.random.default_rng(seed)
    x = rng.standard_cauchy((rows, 5)) ** rng.integers(0, 4, 5) * 10.0 ** rng.integers(-25, 20, 5)
    x = np.repeat(x * (rng.random(x.shape) < rng.choice([0.01, 1], 5)), copies, axis=1)
    labels = np.arange(rows) % 2
    mixture = cloud_for(x, labels, 3)
    misfits, slopes = mixture.around(labels).misfit(mixture.frame(x))
    assert np.isfinite(misfits).all()
    assert np.isfinite(slopes).all()


def test_the_gradient_is_that_of_the_misfit():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    mixture = cloud_for(rng.normal(size=(400, 4)) @ rng.normal(size=(4, 4)), labels, 2)
    clusters, (points, step) = mixture.around(labels[:9]), rng.normal(size=(2, 9, 4))
    up, down = (clusters.misfit(points + size * step)[0] for size in (1e-6, -1e-6))
    slopes = clusters.misfit(points)[1]
    np.testing.assert_allclose((up - down) / 2e-6, (slopes * step).sum(axis=1), rtol=1e-4)
