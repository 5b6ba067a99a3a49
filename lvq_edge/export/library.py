"""One folder that is a library for CMake, ESP-IDF, Zephyr, Arduino and PlatformIO."""

from pathlib import Path

import numpy as np

from lvq_edge.export.header import model_hash, render_pair
from lvq_edge.export.text import environment
from lvq_edge.files import MARK, write_folder
from lvq_edge.fixed.model import FixedModel

VERSION = "1.0.0"  # the manifests need one; the hash in the description tells models apart
FILES = (
    "CMakeLists.txt",
    "idf_component.yml",
    "library.json",
    "library.properties",
    "zephyr/module.yml",
    "zephyr/CMakeLists.txt",
    "examples/cmake/main.c",
    "examples/Classify/Classify.ino",
)


def write_library(
    directory: Path,
    model: FixedModel,
    target: str = "cortex-m",
    name: str = "model",
    command: str = "",
    examples: np.ndarray | None = None,
) -> None:
    """The examples classify the first of `examples`, int16 rows, where given."""
    header, source = render_pair(model, target, name, command, examples)
    context = {
        "mark": MARK,
        "p": name,
        "P": name.upper(),
        "version": VERSION,
        "description": f"Classifier {model_hash(model):08X} for {len(model.classes)} classes.",
        "reading": list(zip(model.frontend.channels, _reading(model, examples), strict=True)),
        "windows": model.windows,
        "scaling": model.frontend.scaling,
    }
    texts = {f"src/{name}.h": header, f"src/{name}.c": source}
    for file in FILES:
        texts[file] = environment().get_template(f"library/{file}.j2").render(context)
    write_folder(directory, {file: text.encode() for file, text in texts.items()})


def _reading(model: FixedModel, examples: np.ndarray | None) -> list[str]:
    x = np.zeros(len(model.frontend.channels))
    if examples is not None and len(examples) and model.frontend.unit == "row":
        x = examples[0]
    largest = np.finfo(np.float32).max
    values = model.frontend.scaling.restore(x).clip(-largest, largest).astype(np.float32)
    return [f"{value!s}f" for value in values]
