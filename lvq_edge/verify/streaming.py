"""The checks and inputs of the window stage, which takes one sample at a time.

One entry of `Vectors.samples` holds two consecutive windows, and so `length + hop` samples.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from lvq_edge.fixed.frontend.windows import MISSING, Windows
from lvq_edge.fixed.model import INVALID, PENDING, FixedModel, Preprocessed
from lvq_edge.verify.check import INT16, Check, HotPath, Vectors, deferred

PUSH = "model_stream_push"

# The features are read where a window should be complete, even if the C says that it is not.
PUSH_EACH = """\
model_stream_init(&stream);
for (int32_t i = 1; i <= (int32_t)MODEL_WINDOW + MODEL_HOP; i++) {
    const int32_t answer = model_stream_push(&stream, &in[(i - 1) * MODEL_N_FEATURES]);
    if ((i == MODEL_WINDOW) || (i == (int32_t)MODEL_WINDOW + MODEL_HOP)) {
        for (int32_t k = 0; k < MODEL_N_INPUTS; k++) { put(stream.measures[k]); }
        for (int32_t k = 0; k < MODEL_N_INPUTS; k++) { put(stream.x[k]); }
    }
    put(answer);
}"""

# A missing sample ends a window that was nearly full, and a whole window must follow it.
PUSH_MISSING = """\
int16_t x[MODEL_N_FEATURES] = {0};
int32_t waited = 0;
model_stream_init(&stream);
for (int32_t i = 1; i < MODEL_WINDOW; i++) { (void)model_stream_push(&stream, x); }
x[0] = MODEL_MISSING;
put(model_stream_push(&stream, x));
x[0] = 0;
while ((waited < MODEL_WINDOW) && (model_stream_push(&stream, x) == MODEL_PENDING)) { waited++; }
put(waited);
put(MODEL_MISSING);"""

PUSH_ONE = """\
static model_stream_t stream; /* all zeros, as after model_stream_init */
return model_stream_push(&stream, x);"""

# The branch for a null `x` never runs. It makes the flash include `model_stream_init`.
METERED_PUSH = (
    "({{ static {p}_stream_t stream; if (!x) {{ {p}_stream_init(&stream); return 0; }}"
    " {p}_stream_push(&stream, x); }})"
)


def checks(model: FixedModel, windows: Windows) -> Iterator[Check]:
    def expect(pairs: np.ndarray) -> np.ndarray:
        samples, parts = pairs.reshape(-1, len(windows.channels)), []
        firsts = np.arange(len(pairs)) * (windows.length + windows.hop)
        for starts, wait in ((firsts, windows.length), (firsts + windows.hop, windows.hop)):
            measures = windows.measure(samples, starts)
            x = model.scaling.apply(measures)
            parts += [np.full((len(x), wait - 1), PENDING), measures, x, model.predict(x)]
        return np.column_stack(parts)

    outputs = []
    for window, wait in (("the window before", windows.length), ("the window", windows.hop)):
        outputs += [f"the answer {early} samples early" for early in range(wait - 1, 0, -1)]
        for kind in ("", "scaled "):
            outputs += [f"{kind}{name!r} of {window}" for name in model.features]
        outputs.append(f"the class of {window}")
    state = "static model_stream_t stream;"
    yield Check(PUSH, "samples", outputs, PUSH_EACH, expect, state, is_end_to_end=True)
    outputs = ["its answer", "the samples until the next window", "MODEL_MISSING"]
    expected = np.array([INVALID, windows.length - 1, MISSING])
    name = f"{PUSH} of a missing sample"
    yield Check(name, None, outputs, PUSH_MISSING, lambda _: expected, state, is_end_to_end=True)


def hot_path(model: FixedModel, windows: Windows) -> HotPath:
    calls, channels = windows.length + windows.hop, len(windows.channels)
    work, expect = 2 * calls * (channels + len(model.features)), partial(_pushed, model, windows)
    return HotPath("stream_push", "samples", calls, channels, work, PUSH_ONE, METERED_PUSH, expect)


def _pushed(model: FixedModel, windows: Windows, samples: np.ndarray) -> np.ndarray:
    """What `model_stream_push` returns for each of the int16 `samples`."""
    starts = np.arange(0, len(samples) - windows.length + 1, windows.hop)
    answers = np.full(len(samples), PENDING)
    x = model.scaling.apply(windows.measure(samples, starts))
    answers[starts + windows.length - 1] = model.predict(x)
    return answers


def data_inputs(windows: Windows, rows: Vectors, prepared: Preprocessed) -> Vectors:
    reach = np.arange(-windows.hop, windows.length)
    pairs = (prepared.samples.take(start + reach, axis=0, mode="clip") for start in prepared.starts)
    return rows._replace(samples=deferred([pair.ravel for pair in pairs]))


def edge_inputs(windows: Windows, rows: Vectors, rng: np.random.Generator) -> Vectors:
    """Signals that drive each sum to its bound, then noise of every size and level."""
    count, shape = len(rows.x), (windows.length + windows.hop, len(windows.channels))
    time, channel = np.indices(shape, np.int32, sparse=True)

    def square(is_high: np.ndarray) -> np.ndarray:
        return np.where(is_high, np.int16(INT16.max), np.int16(INT16.min))

    def wave(octave: int, phase: np.ndarray | int) -> np.ndarray:
        return square(((time >> octave) + phase) % 2 == 0)

    def noise(seed: int) -> np.ndarray:
        own = np.random.default_rng(seed)
        size = 1 << own.integers(0, 16, shape[1])
        level = own.integers(INT16.min + size, INT16.max - size + 2) >> own.integers(0, 16)
        return level + own.integers(-size, size, shape)

    def finished(signal: Callable[[], np.ndarray]) -> np.ndarray:
        samples = np.broadcast_to(signal(), shape).astype(np.int16, order="C").ravel()
        samples[samples == MISSING] = INT16.min  # model_quantize never gives this value
        return samples

    ramp = np.interp(time, [0, shape[0]], [INT16.min, INT16.max])
    highs = [time < 0, time >= 0, time == windows.length - 1, time != windows.hop]
    signals: list[Callable[[], np.ndarray]] = [lambda: ramp, lambda: -ramp - 1]
    signals += [partial(square, high) for high in highs]
    for octave in range(windows.length.bit_length() - 1):
        signals += [partial(wave, octave, 0), partial(wave, octave, channel)]
    signals += [partial(noise, seed) for seed in rng.integers(1 << 32, size=count)]
    return rows._replace(samples=deferred([partial(finished, one) for one in signals[:count]]))
