from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lvq_edge.data.loading import read_dataset
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.reader import Batch
from lvq_edge.data.stream import read_batches

INPUTS = Path(__file__).parent / "inputs"


class Reader:
    """Reads paths, or text and bytes that it first saves to files."""

    inputs = INPUTS
    text = (INPUTS / "clean.csv").read_text()
    lines = text.splitlines()

    def __init__(self, folder):
        self.folder = folder
        self.clean = self.train(INPUTS / "clean.csv")

    def save(self, content, name="log.csv"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def paths(self, sources):
        return [
            str(source if isinstance(source, Path) else self.save(source, f"log{index}.csv"))
            for index, source in enumerate(sources)
        ]

    def train(self, *sources, block=1, **options):
        return read_dataset(self.paths(sources), ReadOptions(**options), block)

    def stream(self, *sources, model=None, need_labels=False, **options):
        """All batches as one, and the notes."""
        model, notes = model or self.clean, []
        batches = list(
            read_batches(
                self.paths(sources),
                model.features,
                ReadOptions(**options),
                label_column=model.label_column,
                classes=model.classes,
                need_labels=need_labels,
                notes=notes,
            )
        )
        joined = {
            field: np.concatenate([getattr(batch, field) for batch in batches])
            for field in ("values", "labels", "runs")
        }
        return replace(batches[-1], **joined), " ".join(notes)

    def with_column(self, name, cells):
        """The clean file with one more column in front."""
        rows = zip([name, *cells], self.lines, strict=False)
        return "".join(f"{cell},{line}\n" for cell, line in rows)

    def assert_clean(self, data):
        def rows(data):
            names = [data.classes[label] for label in data.labels]
            return sorted(zip(names, data.values.astype(np.float32).tolist(), strict=True))

        assert data.values.dtype == (np.float64 if isinstance(data, Batch) else np.float32)
        assert data.classes == self.clean.classes
        assert rows(data) == rows(self.clean)


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)
