"""A `Check` compares one C function with the integer model, on the inputs in `Vectors`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lvq_edge.fixed.model import Preprocessed

INT16, INT32 = np.iinfo(np.int16), np.iinfo(np.int32)


class Vectors(NamedTuple):
    """Test inputs in each of the types that the C takes, with one entry for a row or a window."""

    raw: np.ndarray  # float32
    whole: np.ndarray  # int32
    x: np.ndarray  # int16
    samples: np.ndarray  # see `deferred`: the hop before a window and the window; none for a table
    numbers: np.ndarray  # of the rows in the user's data, from 1; 0 for an edge row

    @classmethod
    def of_prepared(cls, prepared: Preprocessed, first: int = 1) -> "Vectors":
        """All but the `samples`, which `data_rows` adds where a stage takes them."""
        raw, x = prepared.raw[prepared.rows], prepared.x
        samples = np.zeros((len(x), 0), np.int16)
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


class Check(NamedTuple):
    """`code` runs for each row `in`, in order, and hands each of its `outputs` to `put`.

    `setup` runs before the first row and may declare state. Both speak of `model_` and `MODEL_`,
    whatever the header's own prefix. `expect` gives Python's outputs for a block of rows.
    """

    name: str
    takes: str | None  # a field of Vectors; a check that takes None runs once
    outputs: Sequence[str]
    code: str
    expect: Callable[[np.ndarray], np.ndarray]
    setup: str = ""
    is_end_to_end: bool = False  # Its outputs depend on later stages, so it runs after theirs.

    def inputs(self, rows: Vectors) -> np.ndarray:
        if self.takes is None:
            return np.zeros((1, 1), np.int16)
        return rows.column(self.takes)

    def expected(self, inputs: np.ndarray) -> np.ndarray:
        return np.reshape(self.expect(inputs), (len(inputs), len(self.outputs)))


class HotPath(NamedTuple):
    """The function that firmware calls for each row or sample, whose footprint is reported."""

    name: str  # without the prefix
    takes: str  # the field of Vectors that holds its inputs
    calls: int  # for one entry of that field
    width: int  # of the int16 input of one call
    work: int  # rough multiply-adds for one entry, besides those of the classifier
    body: str  # C statements that return its answer for `x`
    metered: str  # the same as a C expression, in which {p} stands for the prefix
    expect: Callable[[np.ndarray], np.ndarray]  # its answers to consecutive calls


def deferred(makers: Sequence[Callable[[], np.ndarray]]) -> np.ndarray:
    """A column of functions that each give an int16 row.

    A row of samples can take 8 MB, so the edge rows are made only when a machine is to run them.
    """
    return np.array(makers, object)


def evenly(total: int, count: int) -> np.ndarray:
    """Up to `count` indices, spread from the first to the last."""
    return np.linspace(0, total - 1, min(count, total)).astype(int)


def nearest_int32(values: np.ndarray) -> np.ndarray:
    finite = np.where(np.isnan(values), 0, values).astype(np.float64)
    return np.rint(finite.clip(INT32.min, INT32.max)).astype(np.int32)


def put_each(array: str, count: int) -> str:
    return f"for (int32_t i = 0; i < {count}; i++) {{ put({array}[i]); }}"
