from pathlib import Path

import numpy as np
import pytest
from exact import CORES, CORES_WITH_BOTH_COMPILERS, UBSAN, assert_same_bits
from forms import FORMS
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from models import random_inputs, random_model
from msgspec.structs import replace

import lvq_edge
from lvq_edge.fixed.forms.euclidean import Euclidean
from lvq_edge.fixed.forms.linear import LinearMap
from lvq_edge.fixed.scaling import MAX_EXPONENT, MAX_OFFSET, Scaling
from lvq_edge.targets import M0PLUS, M3, M4, M7, M33, RV32
from lvq_edge.verify.compilers import CLANG, GCC
from lvq_edge.verify.emulator import Emulated
from lvq_edge.verify.host import Host
from lvq_edge.verify.stages import edge_rows

EXAMPLES = Path(__file__).parents[2] / "examples"
FUSED = ["-ffp-contract=fast"]
BUILDS = [
    Host(["-O0"]),
    Host(["-O2", *FUSED]),  # built for this computer's own processor, FMA included
    Host(["-Os"]),
    UBSAN,
    *CORES_WITH_BOTH_COMPILERS,
    *(
        Emulated(core, compiler, [level, *FUSED])
        for core in (M0PLUS, M4)
        for compiler in (GCC, CLANG)
        for level in ("-O0", "-Os")
    ),
]


def title(machine):
    return machine.title


@pytest.fixture(scope="module")
def trained():
    cells = np.loadtxt(EXAMPLES / "segment_train.csv", str, delimiter=",", skiprows=1)
    raw = cells[:, :-1].astype(np.float32)
    estimator = lvq_edge.GMLVQ(prototypes_per_class=3, rank=6, random_state=0)
    return estimator.fit(raw, cells[:, -1]).quantize().fixed, raw


@pytest.mark.parametrize("machine", BUILDS, ids=title)
def test_real_rows(trained, machine):
    model, raw = trained
    assert_same_bits(model, raw if isinstance(machine, Host) else raw[::8], on=[machine])


@pytest.mark.parametrize("form", FORMS)
def test_every_form(form):
    machines = [UBSAN, *CORES, Emulated(M4, CLANG)]
    assert_same_bits(FORMS[form], x=random_inputs(FORMS[form]), on=machines)


@pytest.mark.parametrize(
    ("target", "core"),
    [("cortex-m3", M3), ("cortex-m7", M7), ("cortex-m33", M33), ("riscv32", RV32)],
)
def test_other_targets(target, core):
    assert_same_bits(FORMS["shortlist"], on=[Emulated(core, CLANG)], target=target)


@pytest.mark.parametrize("layout", ["compact", "dsp", "thumb"])
def test_exact_ties_go_to_the_first_prototype(layout):
    identity = LinearMap(np.eye(2, dtype=int), np.zeros(2, int), 0)
    corners = np.array([[9, 9], [-9, 9], [9, -9], [-9, -9], [9, 9], [0, 40], [-9, -9]])
    model = replace(random_model(2, 2, 7, 7), form=Euclidean(identity, corners, None, layout))
    x = np.array([[0, 0], [0, 9], [9, 0], [-9, 0], [0, -128], [9, 9], [-9, -9]], np.int16)
    result = model.classify(x)
    assert result.prototype.tolist() == [0, 0, 0, 1, 2, 0, 3]
    assert not result.margin.any()
    assert_same_bits(model, x=x)


@pytest.mark.parametrize(("bits", "weight"), [(8, 127), (14, 10_000)])
def test_the_largest_sums_and_scales(bits, weight):
    half = 1 << (bits - 1)
    weights = np.array([[weight] * 6, [-weight - 1] * 6, [weight, -weight] * 3])
    linear = LinearMap(weights, np.array([10**8, -(10**8), 0]), 4, bits)
    corners = np.array([[-half] * 3, [half - 1] * 3, [half - 1, -half, half - 1]])
    scaling = Scaling(
        np.array([-MAX_EXPONENT, MAX_EXPONENT, -31, 30, -1, 0]),
        np.array([0, 0, 1, -1, MAX_OFFSET // 2, -MAX_OFFSET]),
    )
    form = Euclidean(linear, corners, None, "dsp")
    assert_same_bits(replace(random_model(6, 3, 3, 3), scaling=scaling, form=form))


@st.composite
def models(draw):
    features, prototypes = draw(st.integers(1, 40)), draw(st.integers(2, 70) | st.just(300))
    rank = draw(st.none() | st.integers(1, 17))
    return random_model(
        features,
        rank,
        prototypes,
        draw(st.integers(2, prototypes)),
        bits=draw(st.sampled_from([8, 8, 8, 9, 12])),
        shortlist=draw(st.just(0) | st.integers(1, prototypes)),
        layout=draw(st.sampled_from(["compact", "dsp", "thumb"])),
        seed=draw(st.integers(0, 999)),
    )


@settings(
    max_examples=10,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # shrinking would compile for minutes
    suppress_health_check=list(HealthCheck),
)
@given(models())
def test_any_shape(model):
    assert_same_bits(model)


def test_edge_rows_hold_what_they_promise():
    model = FORMS["matrix"]
    rows = edge_rows(model)
    result = model.classify(rows.x)
    assert (result.distance == result.runner_up_distance).sum() >= 8
    assert (rows.x == -32768).all(axis=1).any() and (rows.x == 32767).all(axis=1).any()
    assert {-(2**31), 2**31 - 1} <= set(rows.whole.ravel())
    for is_special in (np.isnan, np.isposinf, np.isneginf):
        assert is_special(rows.raw[:, [0, -1]]).any(axis=0).all()
    for values in (rows.raw, rows.whole):
        with np.errstate(invalid="ignore"):
            halves = values * np.exp2(model.scaling.exponents) % 1 == 0.5
        assert (halves & (values > 0)).any() and (halves & (values < 0)).any()
