"""The one training loop: Adam on batches with cosine decay, over any distance, cost and sampler."""

import math
from typing import NamedTuple

import numpy as np

from lvq_edge.training.fast_math import uniform
from lvq_edge.training.jit import bind_methods, jitable, kernel
from lvq_edge.training.parts import Cost, Distance, Map, Penalty, Sampler, find_winners

bind_methods(Distance.forward, Distance.backward, Distance.constrain, Map.project, Map.project_back)
bind_methods(Cost.loss_and_gradient, Penalty.penalise, Sampler.draw, Sampler.observe)

WARM_UP = 0.03  # share of the run over which the rate rises from zero

BETA1, BETA2 = 0.9, 0.99  # the decay rates of Adam's two moments


class Schedule(NamedTuple):
    epochs: int
    batch: int
    prototype_rate: float
    metric_rate: float
    is_kohonen: bool  # step straight towards or away from each row, without `backward` and Adam


@kernel
def descend(
    distance: Distance,
    cost: Cost,
    penalty: Penalty,
    sampler: Sampler,
    schedule: Schedule,
    prototypes: np.ndarray,
    metric: np.ndarray,
    prototype_labels: np.ndarray,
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

            distances, cache = distance.forward(prototypes, metric, inputs)
            winners = find_winners(distances, prototype_labels, labels)
            losses, by_distance = cost.loss_and_gradient(winners, progress)
            sampler.observe(rows, winners, progress)

            if schedule.is_kohonen:
                kohonen_step(prototypes, inputs, by_distance)
            else:
                gradients = distance.backward(prototypes, metric, inputs, cache, by_distance)
                batch = prototypes, metric, inputs, cache
                curve[epoch, 0] += penalty.penalise(distance, batch, winners, gradients)
                step += 1
                rate_factor = min(progress / WARM_UP, 0.5 + 0.5 * math.cos(math.pi * progress))
                rate_factor *= math.sqrt(1 - math.pow(BETA2, step)) / (1 - math.pow(BETA1, step))
                adam(
                    prototypes,
                    gradients[0],
                    prototype_moments,
                    rate_factor * schedule.prototype_rate,
                )
                adam(metric, gradients[1], metric_moments, rate_factor * schedule.metric_rate)
            distance.constrain(prototypes, metric)

            for i in range(len(rows)):
                curve[epoch, 0] += losses[i]
                curve[epoch, 1] += winners.to_right[i] >= winners.to_wrong[i]
            curve[epoch, 2] += len(rows)
    return curve


@jitable
def gather(
    x: np.ndarray, y: np.ndarray, rows: np.ndarray, jitter: np.ndarray, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    inputs, labels = np.empty((len(rows), x.shape[1]), x.dtype), np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        row, noise_row = np.uint32(rows[i]), np.uint32(uniform(state) * len(jitter))
        labels[i] = y[row]
        for j in range(x.shape[1]):
            inputs[i, j] = x[row, j] + jitter[noise_row, j]
    return inputs, labels


@kernel
def all_distances(
    distance: Distance, prototypes: np.ndarray, metric: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """The distances as prototypes x rows."""
    return distance.forward(prototypes, metric, x)[0]


@jitable
def adam(parameters: np.ndarray, gradient: np.ndarray, moments: np.ndarray, rate: float) -> None:
    values, slopes = parameters.reshape(-1), gradient.reshape(-1)
    mean, square, stride = moments[0], moments[1], np.float32(rate)
    for i in range(len(values)):
        slope = slopes[i] + np.float32(1e-15)  # keeps idle moments out of the slow subnormals
        mean[i] += np.float32(1 - BETA1) * (slope - mean[i])
        square[i] += np.float32(1 - BETA2) * (slope * slope - square[i])
        values[i] -= stride * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))


@jitable
def kohonen_step(prototypes: np.ndarray, x: np.ndarray, rates: np.ndarray) -> None:
    """Kohonen's step, w += rates (x - w), summed over the batch but never past the rows."""
    towards = np.dot(rates, x)
    for k in range(len(prototypes)):
        total, size = np.float32(0), np.float32(0)
        for i in range(len(x)):
            total += rates[k, i]
            size += abs(rates[k, i])
        for j in range(x.shape[1]):
            prototypes[k, j] += (towards[k, j] - total * prototypes[k, j]) / max(size, 1)
