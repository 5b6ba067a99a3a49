"""What is compared for each stage of a model, and on which edge inputs.

A new stage of the model is a new entry in STAGE_CHECKS.
"""

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np

from lvq_edge.export.rules import ordinary_inputs
from lvq_edge.fixed.arithmetic import saturate
from lvq_edge.fixed.decision.conformal import Conformal
from lvq_edge.fixed.decision.rules import RangeChecks, Rules, residuals
from lvq_edge.fixed.forms import Form
from lvq_edge.fixed.frontend.windows import Windows
from lvq_edge.fixed.model import INVALID, OK, FixedModel, Preprocessed, Result, Stage
from lvq_edge.fixed.scaling import Scaling
from lvq_edge.verify import streaming
from lvq_edge.verify.check import (
    INT16,
    INT32,
    Check,
    HotPath,
    Vectors,
    evenly,
    nearest_int32,
    put_each,
)

Rng = np.random.Generator

FLOAT32 = np.finfo(np.float32)
SPECIAL_FLOATS = np.array(
    [0.0, 0.5, FLOAT32.smallest_subnormal, FLOAT32.tiny, FLOAT32.max, 2.0**31]
)
NOT_FINITE = [np.nan, -np.nan, np.inf, -np.inf]
CLASS_BORDERS, TIES_KEPT = 64, 16
CELLS_AT_A_BORDER = 1 << 14  # of inputs and distances; about one try in a thousand is a tie
THRESHOLD_PATHS, THRESHOLD_TRIES, THRESHOLD_ROWS_KEPT = 48, 24, 6
RANGES_TRIED = 3
LIMITS_TRIED = 4  # The self test checks the whole table of conformal limits by its checksum.

# The pointer is volatile so that the compiler cannot see the odd address and allow for it.
AT_ODD_ADDRESS = """\
union { int32_t word; int16_t halves[MODEL_N_INPUTS + 1]; } copy;
volatile int16_t *volatile odd = &copy.halves[1];
for (int32_t j = 0; j < MODEL_N_INPUTS; j++) { odd[j] = in[j]; }
put(model_predict((const int16_t *)odd));"""

NAME_CHECKSUMS = """\
for (int32_t k = 0; k < MODEL_N_CLASSES; k++) {
    uint32_t crc = 0xFFFFFFFFU;
    for (const char *name = model_class_name(k); *name != 0; name++) {
        crc ^= (uint8_t)*name;
        for (int32_t bit = 0; bit < 8; bit++) { crc = (crc >> 1) ^ ((crc & 1U) * 0xEDB88320U); }
    }
    put(~crc >> 1);
}"""


class StageChecks(NamedTuple):
    """All that `verify` needs to know about one type of stage."""

    checks: Callable[[FixedModel, Any], Iterator[Check]] | None = None
    # int16 inputs of the classifier at which the stage's answer changes; given some of every size
    borders: Callable[[FixedModel, Any, np.ndarray, Rng], np.ndarray] | None = None
    # A stage ahead of the classifier fills its own fields of the edge rows and of the data's rows.
    edge_inputs: Callable[[Any, Vectors, Rng], Vectors] | None = None
    data_inputs: Callable[[Any, Vectors, Preprocessed], Vectors] | None = None
    hot_path: Callable[[FixedModel, Any], HotPath] | None = None  # the first stage's counts


def entries_of(model: FixedModel) -> list[tuple[Stage, StageChecks]]:
    return [(stage, STAGE_CHECKS[type(stage)]) for stage in model.stages]


def checks_of(model: FixedModel) -> list[Check]:
    """In the order of the computation, so that the first mismatch is the cause."""
    checks = [c for stage, e in entries_of(model) if e.checks for c in e.checks(model, stage)]
    return [*sorted(checks, key=lambda check: check.is_end_to_end), *_header_checks(model)]


def hot_path_of(model: FixedModel) -> HotPath:
    return next(e.hot_path(model, stage) for stage, e in entries_of(model) if e.hot_path)


def data_rows(model: FixedModel, prepared: Preprocessed, first: int = 1) -> Vectors:
    """An entry for each answer that is due, numbered from `first`."""
    rows = Vectors.of_prepared(prepared, first)
    for stage, entry in entries_of(model):
        if entry.data_inputs:
            rows = entry.data_inputs(stage, rows, prepared)
    return rows


def _scaling_checks(model: FixedModel, scaling: Scaling) -> Iterator[Check]:
    width, quantize = len(scaling.offsets), model.frontend.quantize
    outputs = [f"x[{j}]" for j in range(width)]

    def expect(raw: np.ndarray) -> np.ndarray:
        verdicts = np.where(np.isfinite(raw).all(axis=1), OK, INVALID)
        return np.column_stack([verdicts, quantize(raw)])

    if scaling.takes_floats:
        code = f"int16_t x[{width}];\nput(model_quantize(in, x));\n{put_each('x', width)}"
        yield Check("model_quantize", "raw", ["the verdict", *outputs], code, expect)
    code = f"int16_t x[{width}];\nmodel_quantize_i32(in, x);\n{put_each('x', width)}"
    yield Check("model_quantize_i32", "whole", outputs, code, quantize)
    if scaling.takes_floats and model.frontend.unit == "row":
        name, code = "model_predict_f32", "put(model_predict_f32(in));"
        yield Check(name, "raw", ["the class"], code, model.predict_raw, is_end_to_end=True)


def _scaling_edges(scaling: Scaling, rows: Vectors, rng: Rng) -> Vectors:
    """Fills in the float32 and int32 inputs."""
    width = len(scaling.offsets)
    x, spread = rows.x.take(np.arange(width), axis=1, mode="wrap"), every_magnitude(rng, width)
    # Rounding is decided at exact halves of a step, also where x begins to saturate.
    limits = np.repeat([[INT16.min - 1], [INT16.min], [INT16.max - 1], [INT16.max]], width, axis=1)
    halves = scaling.restore(np.vstack([spread[::8], limits]) + 0.5)
    specials = np.repeat(np.outer([1, -1], SPECIAL_FLOATS).reshape(-1, 1), width, axis=1)
    any_bits = rng.integers(INT32.min, INT32.max, (12, width), np.int32)
    with np.errstate(over="ignore"):
        steps, near = (values.astype(np.float32) for values in (scaling.restore(x), halves))
        beside = [np.nextafter(near, np.float32(side)) for side in (-np.inf, np.inf)]
    raw = np.vstack(
        [_not_finite(steps[-1]), near, *beside, specials, any_bits.view(np.float32), steps[::-1]],
        dtype=np.float32,
    )
    wholes = [halves - 1, halves, halves + 1, specials, 2 * specials, any_bits, steps]
    whole = nearest_int32(np.vstack(wholes))
    return rows._replace(raw=raw[: len(x)], whole=whole[: len(x)])


def _not_finite(row: np.ndarray) -> np.ndarray:
    """Copies of `row` with one value that is not finite, in the first, middle or last place."""
    places = evenly(len(row), 3)[:, None] == np.arange(len(row))
    return np.vstack([np.where(places, value, row) for value in NOT_FINITE])


def _form_checks(model: FixedModel, form: Form) -> Iterator[Check]:
    size, fields = form.size, Result._fields
    yield Check(
        "model_distances",
        "x",
        [f"distances[{k}]" for k in range(size)],
        f"int32_t distances[{size}];\nmodel_distances(in, distances);\n"
        + put_each("distances", size),
        form.distances,
    )
    yield Check(
        "model_classify",
        "x",
        fields,
        "model_result_t result;\nmodel_classify(in, &result);"
        + "".join(f"\nput(result.{field});" for field in fields),
        lambda x: np.column_stack(model.classify(x)),
    )
    answer = ["the class"]
    yield Check("model_predict", "x", answer, "put(model_predict(in));", model.predict)
    yield Check("model_predict at 2-byte alignment", "x", answer, AT_ODD_ADDRESS, model.predict)


def _predict_path(model: FixedModel, form: Form) -> HotPath:
    body, metered = "return model_predict(x);", "{p}_predict(x)"
    return HotPath("predict", "x", 1, form.inputs, 0, body, metered, model.predict)


def _ties(model: FixedModel, form: Form, spread: np.ndarray, rng: Rng) -> np.ndarray:
    """Rows on class borders: exact ties, or else the nearest to them."""
    inside, outside = rng.choice(spread.astype(np.int64), (2, CLASS_BORDERS))
    label = model.classify(inside.astype(np.int16)).label
    inside, _ = _bisected(inside, outside, lambda x: model.classify(x).label == label)
    count = int(np.clip(CELLS_AT_A_BORDER // (form.size + form.inputs), 4, 512))
    tries = _jittered(inside, count, rng)
    result = model.classify(tries)
    gaps = result.runner_up_distance - result.distance
    return tries[np.argsort(gaps, kind="stable")[:TIES_KEPT]]


def _rule_borders(model: FixedModel, rules: Rules, _spread: np.ndarray, rng: Rng) -> np.ndarray:
    """The rules have no check of their own, since `model_classify` gives their verdict."""

    def excesses(x: np.ndarray) -> list[np.ndarray]:
        result, found = model.classify(x), []
        if rules.margins:
            found.append(result.margin - rules.margins.least[result.prototype])
        if rules.border:
            found.append(result.margin - abs(rules.border.gamma))
        if rules.outliers:
            found.append(rules.outliers.limits[result.prototype] - result.distance)
        return found

    ordinary = ordinary_inputs(model)
    rows = [_at_thresholds(excesses, ordinary, rng)]
    if rules.outliers:
        most_accepted = ordinary[model.classify(ordinary).verdict.argmax()]
        rows.append(_at_range_ends(rules.outliers.range_checks, most_accepted))
    return np.vstack(rows)


def _at_range_ends(range_checks: RangeChecks, row: np.ndarray) -> np.ndarray:
    """Copies of `row` with one input at an end of its range, or one step past it."""
    inputs = evenly(len(row), RANGES_TRIED)
    ends = range_checks.ranges[inputs]
    if pairs := range_checks.pairs:
        tried = evenly(len(pairs.gains), RANGES_TRIED)
        predicted = row[pairs.inputs[:, 0]] - residuals(row[None], pairs.inputs, pairs.gains)[0]
        inputs = np.append(inputs, pairs.inputs[tried, 0])
        ends = np.vstack([ends, (pairs.ranges + predicted[:, None])[tried]])
    values = np.hstack([ends, ends + np.array([-1, 1])]).reshape(-1, 1)
    return saturate(np.where(np.repeat(inputs, 4)[:, None] == np.arange(len(row)), values, row), 16)


def _conformal_checks(model: FixedModel, _conformal: Conformal) -> Iterator[Check]:
    def expect(x: np.ndarray) -> np.ndarray:
        sets = model.predict_set(x)
        return np.column_stack([*sets, sets.members.sum(axis=1)])

    count, fields = len(model.classes), ("credibility", "confidence", "size")
    yield Check(
        "model_predict_set",
        "x",
        [*(f"members[{k}]" for k in range(count)), *fields],
        f"model_set_t set;\nmodel_predict_set(in, &set);\n{put_each('set.members', count)}"
        + "".join(f"\nput(set.{field});" for field in fields),
        expect,
    )


def _conformal_borders(
    model: FixedModel, conformal: Conformal, _spread: np.ndarray, rng: Rng
) -> np.ndarray:
    limits = conformal.class_limits(len(model.classes))

    def excesses(x: np.ndarray) -> list[np.ndarray]:
        return list((limits - model.class_scores(x)).T[evenly(len(limits), LIMITS_TRIED)])

    return _at_thresholds(excesses, ordinary_inputs(model), rng)


def _header_checks(model: FixedModel) -> Iterator[Check]:
    checksums = np.array([zlib.crc32(name.encode()) >> 1 for name in model.classes])
    outputs = [f"the checksum of the name {name!r}" for name in model.classes]
    yield Check("model_class_name", None, outputs, NAME_CHECKSUMS, lambda _: checksums)
    yield Check("model_self_test", None, ["the result"], "put(model_self_test());", np.zeros_like)


def _at_thresholds(
    excesses: Callable[[np.ndarray], list[np.ndarray]], ordinary: np.ndarray, rng: Rng
) -> np.ndarray:
    """Some `ordinary` rows, and the closest that a search finds on both sides of each threshold.

    `excesses` says how far each row is past each threshold; an answer changes between -1 and 0.
    The search starts from ordinary rows, since all other edge rows are far beyond the thresholds.
    """

    def is_past(threshold: int, x: np.ndarray) -> np.ndarray:
        return excesses(x)[threshold] >= 0

    rows = [ordinary[evenly(len(ordinary), 2 * THRESHOLD_ROWS_KEPT)]]
    for threshold, excess in enumerate(excesses(ordinary)):
        sides = (ordinary[side] if side.any() else ordinary for side in (excess >= 0, excess < 0))
        inside, outside = (rng.choice(side, THRESHOLD_PATHS).astype(np.int64) for side in sides)
        inside, outside = _bisected(inside, outside, partial(is_past, threshold))
        tries = np.vstack([inside, outside, _jittered(inside, THRESHOLD_TRIES, rng)])
        reached = excesses(tries.astype(np.int16))[threshold]
        gaps = (np.where(side >= 0, side, np.inf) for side in (reached, -1 - reached))
        rows += [tries[np.argsort(gap, kind="stable")[:THRESHOLD_ROWS_KEPT]] for gap in gaps]
    return np.vstack(rows)


def _bisected(
    inside: np.ndarray, outside: np.ndarray, is_inside: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of rows, moved together until they are neighbours on the two sides of a border."""
    for _ in range(INT16.bits):
        middle = (inside + outside) >> 1
        same = is_inside(middle.astype(np.int16))[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    return inside, outside


def _jittered(rows: np.ndarray, copies: int, rng: Rng) -> np.ndarray:
    """int16 copies of the rows, each moved at random by up to 32 steps."""
    reach = 1 << rng.integers(0, 6, (copies, len(rows), 1))
    moved = rows + rng.integers(-reach, reach + 1, (copies, *rows.shape))
    return saturate(moved, INT16.bits).reshape(-1, rows.shape[1]).astype(np.int16)


def every_magnitude(rng: Rng, width: int) -> np.ndarray:
    limits = np.repeat(1 << np.arange(4, 16), 6)[:, None]
    return rng.integers(-limits, limits, (len(limits), width))


STAGE_CHECKS: dict[type, StageChecks] = {
    Scaling: StageChecks(_scaling_checks, edge_inputs=_scaling_edges),
    Windows: StageChecks(
        streaming.checks,
        edge_inputs=streaming.edge_inputs,
        data_inputs=streaming.data_inputs,
        hot_path=streaming.hot_path,
    ),
    **dict.fromkeys(get_args(Form), StageChecks(_form_checks, _ties, hot_path=_predict_path)),
    Rules: StageChecks(borders=_rule_borders),
    Conformal: StageChecks(_conformal_checks, _conformal_borders),
}


def edge_rows(model: FixedModel) -> Vectors:
    """Rows that real data seldom holds and that fixed-point code gets wrong; always the same."""
    rng, entries = np.random.default_rng(0), entries_of(model)
    spread = every_magnitude(rng, model.form.inputs)
    borders = [
        entry.borders(model, stage, spread, rng) for stage, entry in entries if entry.borders
    ]
    x = np.vstack([extremes(rng, model.form.inputs), spread, *borders]).astype(np.int16)
    unset = np.zeros((len(x), 0), np.int16)
    rows = Vectors(unset, unset, x, unset, np.zeros(len(x), int))
    for stage, entry in reversed(entries):
        if entry.edge_inputs:
            rows = entry.edge_inputs(stage, rows, rng)
    return rows


def extremes(rng: np.random.Generator, width: int) -> np.ndarray:
    level = np.repeat([[INT16.min], [INT16.max], [0], [-1], [1]], width, axis=1)
    corners = rng.choice([INT16.min, INT16.max], (8, width))
    alone = evenly(width, 4)[:, None] == np.arange(width)
    return np.vstack([level, corners, alone * INT16.min, alone * INT16.max])
