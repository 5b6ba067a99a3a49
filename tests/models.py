"""Integer models of any shape, made without training."""

import numpy as np
from msgspec.structs import replace

from lvq_edge.calibrate.model import calibrated
from lvq_edge.calibrate.scores import CalibrationSet, Holdout
from lvq_edge.fixed.decision.rules import Border, Rules
from lvq_edge.fixed.forms.euclidean import BUCKETS, Euclidean, Shortlist
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.frontend.features import offered
from lvq_edge.fixed.frontend.windows import Correction, Windows
from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.saved.calibration import Targets


def random_map(rng, features, rank, bits=8):
    """A map under which inputs of about +/-1000 fill the range; rank None is diagonal."""
    largest = min(127 if bits == 8 else 30_000, 60_000 // (1 if rank is None else features))
    weights = rng.integers(-largest, largest + 1, (rank, features) if rank else features)
    typical = 1000 * largest * (features if rank else 1) ** 0.5
    shift = max(int(np.log2(typical)) - bits + 1, 0)
    return LinearMap(weights, rng.integers(-9999, 9999, len(weights)), shift, bits)


def random_model(
    features=6, rank=4, prototypes=9, classes=3, *, bits=8, shortlist=0, layout="compact", seed=0
):
    """`classes` is a number or a list of names; `shortlist` is its length, or 0 for none."""
    rng = np.random.default_rng(seed)
    names = [f"class {k}" for k in range(classes)] if isinstance(classes, int) else classes
    linear, half = random_map(rng, features, rank, bits), 1 << (bits - 1)
    starts = rng.integers(0, prototypes - shortlist + 1, BUCKETS)
    form = Euclidean(
        linear,
        rng.integers(-half, half, (prototypes, linear.rank)),
        Shortlist(starts, shortlist) if shortlist else None,
        layout,
    )
    return FixedModel(
        [f"feature {j}" for j in range(features)],
        names,
        Scaling(rng.integers(-4, 12, features), rng.integers(-5000, 5000, features)),
        form,
        rng.permutation(np.arange(prototypes) % len(names)),
    )


def behind_windows(model, length, hop, channels=3, features=None, seed=0):
    """`model` as the classifier of a stream; by default of features of as many kinds as it can."""
    rng = np.random.default_rng(seed)
    if features is None:
        pool = offered(channels, length)
        turns = [sum(g.kind == f.kind for g in pool[:at]) for at, f in enumerate(pool)]
        features = [
            pool[at] for at in sorted(np.argsort(turns, kind="stable")[: model.form.inputs])
        ]
    names = [f"channel {c}" for c in range(channels)]
    scaling = Scaling(rng.integers(-4, 12, channels), rng.integers(-5000, 5000, channels))
    return replace(
        model,
        features=[feature.name(names) for feature in features],
        scaling=Scaling(rng.integers(-11, -4, len(features)), model.scaling.offsets // 8),
        windows=Windows(length, hop, names, scaling, features),
    )


def corrected(model, taps, seed=0):
    """`model`, which has windows, with each channel mixed from `taps` others."""
    rng, channels = np.random.default_rng(seed), len(model.windows.channels)
    sources, limit = rng.integers(0, channels, (channels, taps)), 30_000 // taps
    weights, biases = (
        rng.integers(-limit, limit, sources.shape),
        rng.integers(-9999, 9999, channels),
    )
    correction = Correction(sources, weights, biases << 10, 13)
    return replace(model, windows=replace(model.windows, correction=correction))


def random_inputs(model, rows=50, seed=0):
    """int16 rows of the size that `random_model` expects."""
    shape = rows, len(model.features)
    return np.random.default_rng(seed).integers(-1000, 1000, shape).astype(np.int16)


def with_rules(model, *kinds):
    """`model` with rules under which `random_inputs` get every answer.

    `kinds` are from margins, outliers, strict and lenient (two signs of gamma), and conformal.
    """
    x, rng = random_inputs(model, 400), np.random.default_rng(0)
    x[:, 0] = x[:, -1] // 2 + x[:, 0] // 2  # so that there is a pair
    rows = CalibrationSet.of(x, np.where(rng.random(400) < 0.75, model.predict(x), 0))
    targets = Targets(
        reject_rate=0.2 if "margins" in kinds else None,
        outlier_rate=0.3 if "outliers" in kinds else None,
        conformal=0.1 if "conformal" in kinds else None,
    )
    ruled = calibrated(None, targets, [Holdout(model, rows, rows)])
    for kind, gamma in (("strict", 4000), ("lenient", -4000)):
        if kind in kinds:
            border = Border(int(np.bincount(model.predict(x)).argmax()), gamma)
            ruled = replace(ruled, rules=Rules(None, ruled.rules and ruled.rules.outliers, border))
    return ruled
