"""A sum of distances with learned weights, each over its own columns or over the whole row.

A row, a prototype and the metric each hold their parts for all terms side by side.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lvq_edge.data.rows import SAMPLE, Rows
from lvq_edge.training.fast_math import added, columns_of, times
from lvq_edge.training.forms import Combined, Term
from lvq_edge.training.jit import jitable

LOG_SCALE = (
    3.0  # A weight's logarithm is stored divided by this, so that Adam's steps move it further.
)
PROBES = 12  # rows between which a term's typical distance is estimated


class Frames(NamedTuple):
    width: int
    terms: list[tuple[np.ndarray, Any]]  # the columns and the frame of each

    def apply(self, raw: np.ndarray) -> np.ndarray:
        return np.hstack([frame.apply(raw[:, columns]) for columns, frame in self.terms])


class Summand(NamedTuple):
    """The distance of `inner` times exp(LOG_SCALE metric[0, cell]) / typical."""

    inner: Any
    number: int
    columns: np.ndarray
    inputs: tuple[int, int]  # where its part of a row starts and ends
    points: tuple[int, int]  # likewise in a prototype
    cell: int  # its own metric follows this entry
    shape: tuple[int, int]  # of its metric
    typical: float

    def frame(self, values: np.ndarray) -> Frames:
        return Frames(values.shape[1], [(self.columns, self.inner.frame(values[:, self.columns]))])

    def start(self, rows: Rows) -> np.ndarray:
        own = self.inner.start(rows._replace(x=rows.x[:, slice(*self.inputs)]))
        return np.append(np.float32(0), own)[None]

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.inner.embed(own_metric(self, metric), x[:, slice(*self.inputs)])

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frames) -> Combined:
        own = prototypes[:, slice(*self.points)], own_metric(self, metric)
        form = self.inner.form(*own, frame.terms[self.number][1])
        return Combined(frame.width, [Term(form, self.columns, weight_of(self, metric))])

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        points, inputs = columns_of(prototypes, *self.points), columns_of(x, *self.inputs)
        distances, cache = self.inner.forward(points, own_metric(self, metric), inputs)
        return times(distances, weight_of(self, metric)), (cache, points, inputs, distances)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        inner_cache, points, inputs, distances = cache
        weighted = times(gradient, weight_of(self, metric))
        by_point, by_own = self.inner.backward(
            points, own_metric(self, metric), inputs, inner_cache, weighted
        )
        by_prototype, by_metric = (
            np.zeros(prototypes.shape, x.dtype),
            np.zeros(metric.shape, x.dtype),
        )
        paste(by_prototype, by_point, self.points[0])
        paste(by_metric, by_own.reshape(1, -1), self.cell + 1)
        by_metric[0, self.cell] = LOG_SCALE * np.dot(weighted.reshape(-1), distances.reshape(-1))
        return by_prototype, by_metric

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        points = columns_of(prototypes, *self.points)
        self.inner.constrain(points, own_metric(self, metric))
        paste(prototypes, points, self.points[0])


class Sum(NamedTuple):
    first: Any
    last: Summand

    def frame(self, values: np.ndarray) -> Frames:
        terms = self.first.frame(values).terms + self.last.frame(values).terms
        return Frames(values.shape[1], terms)

    def start(self, rows: Rows) -> np.ndarray:
        return np.hstack([part.start(rows) for part in self])

    def embed(self, metric: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.hstack([part.embed(metric, x) for part in self])

    def form(self, prototypes: np.ndarray, metric: np.ndarray, frame: Frames) -> Combined:
        first, last = (part.form(prototypes, metric, frame) for part in self)
        return Combined(frame.width, first.terms + last.terms)

    def forward(
        self, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        first, first_cache = self.first.forward(prototypes, metric, x)
        last, last_cache = self.last.forward(prototypes, metric, x)
        return added(first, last), (first_cache, last_cache)

    def backward(
        self,
        prototypes: np.ndarray,
        metric: np.ndarray,
        x: np.ndarray,
        cache: Any,
        gradient: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        first = self.first.backward(prototypes, metric, x, cache[0], gradient)
        last = self.last.backward(prototypes, metric, x, cache[1], gradient)
        return added(first[0], last[0]), added(first[1], last[1])

    def constrain(self, prototypes: np.ndarray, metric: np.ndarray) -> None:
        self.first.constrain(prototypes, metric)
        self.last.constrain(prototypes, metric)


def combination(parts: Sequence[Any], groups: Sequence[np.ndarray], rows: Rows) -> Any:
    """The sum of `parts`, each over its group of columns, weighted to count alike at first."""
    summands, inputs, points, cell = [], (0, 0), (0, 0), 0
    rows = rows.take(np.arange(min(SAMPLE, len(rows.y))))
    for number, (part, columns) in enumerate(zip(parts, groups, strict=True)):
        x = part.frame(rows.x[:, columns]).apply(rows.x[:, columns])
        metric = part.start(rows._replace(x=x))
        probes = np.ascontiguousarray(part.embed(metric, x[:PROBES]), np.float32)
        typical = float(np.median(part.forward(probes, metric, x[-PROBES:])[0]))
        inputs = inputs[1], inputs[1] + x.shape[1]
        points = points[1], points[1] + probes.shape[1]
        layout = number, columns, inputs, points, cell, metric.shape
        summands.append(Summand(part, *layout, typical if typical > 1e-9 else 1.0))
        cell += 1 + metric.size
    return functools.reduce(Sum, summands)  # type: ignore[arg-type]


@jitable
def own_metric(summand: Summand, metric: np.ndarray) -> np.ndarray:
    (rows, width), start = summand.shape, summand.cell + 1
    return metric[0, start : start + rows * width].reshape(rows, width)


@jitable
def weight_of(summand: Summand, metric: np.ndarray) -> float:
    return math.exp(min(LOG_SCALE * float(metric[0, summand.cell]), 10.0)) / summand.typical


@jitable
def paste(whole: np.ndarray, piece: np.ndarray, start: int) -> None:
    for k in range(len(piece)):
        for j in range(piece.shape[1]):
            whole[k, start + j] = piece[k, j]
