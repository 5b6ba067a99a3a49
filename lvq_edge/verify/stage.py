"""One comparison between the C and the integer model, whatever machine runs the C."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lvq_edge.fixed.model import FixedModel
from lvq_edge.fixed.preprocessing import Preprocessed, Preprocessor

INT32 = np.iinfo(np.int32)


class Vectors(NamedTuple):
    """Equally many inputs in each of the types that the C takes: one for a row or a window."""

    raw: np.ndarray  # float32
    whole: np.ndarray  # int32
    x: np.ndarray  # int16
    samples: np.ndarray  # see `deferred`: the hop before a window and the window; none for a table
    numbers: np.ndarray  # of the rows in the user's data, from 1; 0 for an edge row

    @classmethod
    def of(cls, model: FixedModel, raw: np.ndarray) -> "Vectors":
        """From rows in the sensor's units, or the samples of one recording."""
        return cls.of_prepared(model, Preprocessor(model)(raw))

    @classmethod
    def of_prepared(
        cls, model: FixedModel, prepared: Preprocessed, block: slice = slice(None), first: int = 1
    ) -> "Vectors":
        raw, x, windows = prepared.raw[prepared.rows[block]], prepared.x[block], model.windows
        samples = np.zeros((len(x), 0), np.int16)
        if windows:
            reach = np.arange(-windows.hop, windows.length)
            taken = (
                prepared.samples.take(at + reach, axis=0, mode="clip")
                for at in prepared.starts[block]
            )
            samples = deferred([stretch.ravel for stretch in taken])
        return cls(raw, nearest_int32(raw), x, samples, first + np.arange(len(x)))

    def column(self, name: str) -> np.ndarray:
        """As a matrix that C can read."""
        values = getattr(self, name)
        if values.dtype == object:
            return np.array([make() for make in values], np.int16)
        return np.ascontiguousarray(values)

    def pick(self, chosen: np.ndarray | slice) -> "Vectors":
        return Vectors(*(column[chosen] for column in self))

    def then(self, others: "Vectors") -> "Vectors":
        return Vectors(*map(np.concatenate, zip(self, others, strict=True)))


def deferred(makers: Sequence[Callable[[], np.ndarray]]) -> np.ndarray:
    """A column of functions that each give an int16 row. A row of samples can take 8 MB, so the
    edge rows are made only when a machine is about to run them."""
    return np.array(makers, object)


def evenly(total: int, count: int) -> np.ndarray:
    """Up to `count` indices, spread from the first to the last."""
    return np.linspace(0, total - 1, min(count, total)).astype(int)


def nearest_int32(values: np.ndarray) -> np.ndarray:
    finite = np.where(np.isnan(values), 0, values).astype(np.float64)
    return np.rint(finite.clip(INT32.min, INT32.max)).astype(np.int32)


class Stage(NamedTuple):
    """`code` runs for each row `in`, in order, and hands each of its `outputs` to `put`.

    `setup` runs before the first row and may declare state. Both speak of `model_` and `MODEL_`,
    whatever the header's own prefix. `expect` gives Python's outputs for a block of rows.
    """

    name: str
    takes: str | None  # a field of Rows; a stage that takes None runs once
    outputs: Sequence[str]
    code: str
    expect: Callable[[np.ndarray], np.ndarray]
    setup: str = ""

    def inputs(self, rows: Vectors) -> np.ndarray:
        if self.takes is None:
            return np.zeros((1, 1), np.int16)
        return rows.column(self.takes)

    def expected(self, inputs: np.ndarray) -> np.ndarray:
        return np.reshape(self.expect(inputs), (len(inputs), len(self.outputs)))


def put_each(array: str, count: int) -> str:
    return f"for (int32_t i = 0; i < {count}; i++) {{ put({array}[i]); }}"
