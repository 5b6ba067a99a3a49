"""The firmware of docs/recordings.md gives no class for a window that holds NaN or infinity."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from models import behind_windows, random_model

from lvq_edge.export.header import render_header
from lvq_edge.fixed.frontend.windows import MISSING
from lvq_edge.fixed.model import Preprocessor

PAGE = (Path(__file__).parents[2] / "docs" / "recordings.md").read_text()
MODEL = behind_windows(random_model(), 8, 3)


@pytest.fixture(scope="module")
def answers_for(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firmware")
    (folder / "model.h").write_text(render_header(MODEL))
    (folder / "main.c").write_text(re.findall(r"```c\n(.*?)```", PAGE, re.DOTALL)[0])
    subprocess.run(["cc", "-shared", "-fPIC", "main.c", "-o", "main.so"], cwd=folder, check=True)
    firmware = ctypes.CDLL(str(folder / "main.so"))
    firmware.on_sample.restype = ctypes.c_char_p

    def run(raw):
        firmware.on_start()
        names = [firmware.on_sample(sample.ctypes) for sample in raw]
        return {row: name.decode() for row, name in enumerate(names) if name}

    return run


def recording():
    x = np.random.default_rng(0).integers(-3000, 3000, (60, 3))
    return MODEL.windows.scaling.restore(x).astype(np.float32)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("channel", range(3))
def test_no_class_comes_from_a_bad_sample(answers_for, value, channel):
    raw = recording()
    raw[[20, 22], channel] = value
    answers, prepared = answers_for(raw), Preprocessor(MODEL)(raw)
    assert list(answers) == [*range(7, 20, 3), *range(30, 60, 3)] == prepared.rows.tolist()
    assert list(answers.values()) == [MODEL.classes[label] for label in MODEL.predict(prepared.x)]
    raw[:, channel] = value
    assert not answers_for(raw)


def test_a_real_reading_is_never_taken_for_the_mark(answers_for):
    raw = recording()
    raw[20] = MODEL.windows.scaling.restore(np.full(3, MISSING))
    assert MODEL.windows.scaling.apply(raw)[20, 0] == MISSING
    assert list(answers_for(raw)) == list(range(7, 60, 3))
