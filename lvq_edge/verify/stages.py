"""All that is compared, in the order of the computation, so the first mismatch is the cause.

To compare something new, write a function that yields its stages and add it to SOURCES.
"""

import zlib
from collections.abc import Iterator

import numpy as np

from lvq_edge.fixed.model import INVALID, OK, FixedModel, Result
from lvq_edge.verify.stage import Stage, put_each
from lvq_edge.verify.streaming import streaming

# Through a volatile pointer, so that the compiler cannot allow for the odd address.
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


def quantizing(model: FixedModel) -> Iterator[Stage]:
    width = len(model.frontend.channels)
    outputs = [f"x[{j}]" for j in range(width)]
    code = f"int16_t x[{width}];\nput(model_quantize(in, x));\n{put_each('x', width)}"

    def expect(raw: np.ndarray) -> np.ndarray:
        verdicts = np.where(np.isfinite(raw).all(axis=1), OK, INVALID)
        return np.column_stack([verdicts, model.frontend.quantize(raw)])

    if model.frontend.scaling.takes_floats:
        yield Stage("model_quantize", "raw", ["the verdict", *outputs], code, expect)
    code = f"int16_t x[{width}];\nmodel_quantize_i32(in, x);\n{put_each('x', width)}"
    yield Stage("model_quantize_i32", "whole", outputs, code, model.frontend.quantize)


def classifying(model: FixedModel) -> Iterator[Stage]:
    size, fields = model.form.size, Result._fields
    yield Stage(
        "model_distances",
        "x",
        [f"distances[{k}]" for k in range(size)],
        f"int32_t distances[{size}];\nmodel_distances(in, distances);\n"
        + put_each("distances", size),
        model.form.distances,
    )
    yield Stage(
        "model_classify",
        "x",
        fields,
        "model_result_t result;\nmodel_classify(in, &result);"
        + "".join(f"\nput(result.{field});" for field in fields),
        lambda x: np.column_stack(model.classify(x)),
    )


def predicting(model: FixedModel) -> Iterator[Stage]:
    answer = ["the class"]
    yield Stage("model_predict", "x", answer, "put(model_predict(in));", model.predict)
    yield Stage("model_predict at 2-byte alignment", "x", answer, AT_ODD_ADDRESS, model.predict)
    if not model.windows and model.scaling.takes_floats:
        code = "put(model_predict_f32(in));"
        yield Stage("model_predict_f32", "raw", answer, code, model.predict_raw)


def conformal(model: FixedModel) -> Iterator[Stage]:
    def expect(x: np.ndarray) -> np.ndarray:
        sets = model.predict_set(x)
        return np.column_stack([*sets, sets.members.sum(axis=1)])

    if model.conformal:
        count, fields = len(model.classes), ("credibility", "confidence", "size")
        yield Stage(
            "model_predict_set",
            "x",
            [*(f"members[{k}]" for k in range(count)), *fields],
            f"model_set_t set;\nmodel_predict_set(in, &set);\n{put_each('set.members', count)}"
            + "".join(f"\nput(set.{field});" for field in fields),
            expect,
        )


def constants(model: FixedModel) -> Iterator[Stage]:
    checksums = np.array([zlib.crc32(name.encode()) >> 1 for name in model.classes])
    outputs = [f"the checksum of the name {name!r}" for name in model.classes]
    yield Stage("model_class_name", None, outputs, NAME_CHECKSUMS, lambda _: checksums)
    yield Stage("model_self_test", None, ["the result"], "put(model_self_test());", np.zeros_like)


SOURCES = [quantizing, classifying, predicting, conformal, streaming, constants]


def stages_of(model: FixedModel) -> list[Stage]:
    return [stage for source in SOURCES for stage in source(model)]
