"""The one training loop: Adam on batches with cosine decay, over any distance, cost and sampler."""

import math
from typing import NamedTuple

import numpy as np

from lvq_edge.training.fast_math import uniform
from lvq_edge.training.jit import bind_methods, jitable, kernel
from lvq_edge.training.parts import Cost, Distance, Map, Penalty, Sampler
from lvq_edge.training.winners import hold_contest

bind_methods(Distance.measure, Distance.backward, Distance.constrain, Map.project, Map.project_back)
bind_methods(Cost.pull, Penalty.penalise, Sampler.draw, Sampler.observe)

WARM_UP = 0.03  # share of the run over which the rate rises from zero


class Schedule(NamedTuple):
    epochs: int
    batch: int
    prototype_rate: float
    metric_rate: float
    is_straight: bool  # Kohonen's step towards the row, in the place of the gradient and Adam


@kernel
def descend(
    distance: Distance,
    cost: Cost,
    penalty: Penalty,
    sampler: Sampler,
    schedule: Schedule,
    prototypes: np.ndarray,
    metric: np.ndarray,
    owners: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    jitter: np.ndarray,
    state: np.ndarray,
) -> np.ndarray:
    """Train `prototypes` and `metric` in place; each row drawn gets a row of `jitter` added.

    Returns, for each epoch, the summed cost, the errors and the rows drawn.
    """
    prototype_moments = np.zeros((2, prototypes.size), np.float32)
    metric_moments = np.zeros((2, metric.size), np.float32)
    curve = np.zeros((schedule.epochs, 3), np.float32)
    step = 0
    for epoch in range(schedule.epochs):
        order = sampler.draw(state)
        batches = (len(order) + schedule.batch - 1) // schedule.batch
        for number in range(batches):
            rows = order[number * len(order) // batches : (number + 1) * len(order) // batches]
            progress = (epoch + (number + 0.5) / batches) / schedule.epochs
            inputs, labels = gather(x, y, rows, jitter, state)

            distances, trace = distance.measure(prototypes, metric, inputs)
            contest = hold_contest(distances, owners, labels)
            losses, pull = cost.pull(contest, progress)
            sampler.observe(rows, contest, progress)

            if schedule.is_straight:
                attract(prototypes, inputs, pull)
            else:
                gradients = distance.backward(prototypes, metric, inputs, trace, pull)
                batch = prototypes, metric, inputs, trace
                curve[epoch, 0] += penalty.penalise(distance, batch, contest, gradients)
                step += 1
                pace = min(progress / WARM_UP, 0.5 + 0.5 * math.cos(math.pi * progress))
                pace *= math.sqrt(1 - math.pow(MEMORY, step)) / (1 - math.pow(MOMENTUM, step))
                adam(prototypes, gradients[0], prototype_moments, pace * schedule.prototype_rate)
                adam(metric, gradients[1], metric_moments, pace * schedule.metric_rate)
            distance.constrain(prototypes, metric)

            for i in range(len(rows)):
                curve[epoch, 0] += losses[i]
                curve[epoch, 1] += contest.to_right[i] >= contest.to_wrong[i]
            curve[epoch, 2] += len(rows)
    return curve


@jitable
def gather(
    x: np.ndarray, y: np.ndarray, rows: np.ndarray, jitter: np.ndarray, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    inputs, labels = np.empty((len(rows), x.shape[1]), x.dtype), np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        row, shake = np.uint32(rows[i]), np.uint32(uniform(state) * len(jitter))
        labels[i] = y[row]
        for j in range(x.shape[1]):
            inputs[i, j] = x[row, j] + jitter[shake, j]
    return inputs, labels


@kernel
def measure_all(
    distance: Distance, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """Prototypes x rows."""
    return distance.measure(prototypes, metric, x)[0]


MOMENTUM, MEMORY = 0.9, 0.99


@jitable
def adam(parameters: np.ndarray, gradient: np.ndarray, moments: np.ndarray, rate: float) -> None:
    values, slopes = parameters.reshape(-1), gradient.reshape(-1)
    mean, square, stride = moments[0], moments[1], np.float32(rate)
    for i in range(len(values)):
        slope = slopes[i] + np.float32(1e-15)  # keeps idle moments out of the slow subnormals
        mean[i] += np.float32(1 - MOMENTUM) * (slope - mean[i])
        square[i] += np.float32(1 - MEMORY) * (slope * slope - square[i])
        values[i] -= stride * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))


@jitable
def attract(prototypes: np.ndarray, x: np.ndarray, pull: np.ndarray) -> None:
    """Kohonen's step, w += pull (x - w), summed over the batch but never past the rows."""
    towards = np.dot(pull, x)
    for k in range(len(prototypes)):
        total, size = np.float32(0), np.float32(0)
        for i in range(len(x)):
            total += pull[k, i]
            size += abs(pull[k, i])
        for j in range(x.shape[1]):
            prototypes[k, j] += (towards[k, j] - total * prototypes[k, j]) / max(size, 1)
