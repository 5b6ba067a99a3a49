"""The window stage in C: its bits, its estimate, and that the checks notice a fault in it."""

import numpy as np
import pytest
from exact import CORES, UBSAN, assert_same_bits, probe_of
from forms import FORMS
from models import behind_windows, random_model
from tools import require

from lvq_edge.export.footprint import estimate
from lvq_edge.export.header import render_header
from lvq_edge.fixed.frontend.features import KINDS, Feature, offered
from lvq_edge.fixed.frontend.windows import MAX_LENGTH
from lvq_edge.targets import CORES_OF_TARGET
from lvq_edge.verify.compilers import GCC
from lvq_edge.verify.driver import check_on, footprint
from lvq_edge.verify.probe import Mismatch, compare
from lvq_edge.verify.stages import edge_rows
from lvq_edge.verify.streaming import PUSH


def stream_of(features, length, hop, channels=3):
    classifier = random_model(len(features), min(len(features), 3), 6)
    return behind_windows(classifier, length, hop, channels, features)


@pytest.mark.parametrize(("length", "hop"), [(4, 1), (32, 32), (7, 19), (100, 50)])
def test_every_feature(length, hop):
    model = stream_of(offered(3, length), length, hop)
    x = np.random.default_rng(0).integers(-3000, 3000, (length + 5 * hop, 3))
    assert_same_bits(model, model.windows.scaling.restore(x))


@pytest.mark.parametrize("kind", KINDS)
def test_a_feature_alone_brings_no_other_code_or_channel(kind):
    model = stream_of(offered(3, 12, [kind])[-1:], 12, 6)
    header = render_header(model)
    others = set(KINDS) - {kind, "mean", "deviation"}
    assert not any(f"signal_{other}" in header for other in others)
    assert f"samples[{2 if kind in ('correlation', 'lead') else 1}][" in header
    assert_same_bits(model, on=[UBSAN])


@pytest.mark.parametrize("length", [MAX_LENGTH, MAX_LENGTH - 1])
def test_no_sum_overflows_in_the_longest_window(length):
    features = offered(2, length, set(KINDS) - {"band", "correlation", "lead"})
    widest = length.bit_length() - 2
    features += [Feature("band", 0, 0), Feature("band", 1, widest)]
    features += offered(2, length, {"correlation", "lead"})
    model = stream_of(features, length, 1, channels=2)
    assert model.bounds()["window sum"] < 2**31
    assert_same_bits(model, on=[UBSAN])


@pytest.mark.parametrize("form", [name for name in FORMS if not FORMS[name].windows])
def test_in_front_of_every_form(form):
    model = behind_windows(FORMS[form], 16, 6, channels=4)
    assert_same_bits(model, on=CORES[1:])


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("sum += (step < 0) ? -step : step", "sum += (step < -1) ? -step : step"),
        ("i + MODEL_HOP]", "i + MODEL_HOP - 1]"),
        ("filled = MODEL_WINDOW - MODEL_HOP", "filled = MODEL_WINDOW - MODEL_HOP - 1"),
    ],
)
def test_a_fault_in_the_stream_is_found(good, bad):
    model = FORMS["stream"]
    header = render_header(model)
    assert good in header
    with pytest.raises(Mismatch, match=PUSH):
        check_on(CORES[1], probe_of(model, header.replace(good, bad)), edge_rows(model))


def test_the_self_test_runs_the_stream():
    model = FORMS["stream"]
    probe = probe_of(model, render_header(model).replace("root++", "root += 2U"))
    with UBSAN.start(probe) as run, pytest.raises(Mismatch, match="model_self_test"):
        compare("the host", run, probe.cases(edge_rows(model), only=[None]))


@pytest.mark.parametrize("target", ["cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m33"])
@pytest.mark.parametrize(
    ("length", "hop", "channels", "stride"), [(128, 64, 6, 4), (20, 20, 2, 1), (48, 12, 3, 13)]
)
def test_the_estimate_is_at_most_15_percent_above(target, length, hop, channels, stride):
    require(GCC)
    model = stream_of(offered(channels, length)[::stride], length, hop, channels)
    probe, rows = probe_of(model, render_header(model, target)), edge_rows(model)
    measured = footprint(model, probe, rows.pick(slice(-3, None)), CORES_OF_TARGET[target][0])
    for figure, estimated in estimate(model, target)._asdict().items():
        assert 1 <= estimated / getattr(measured, figure) <= 1.15, figure
