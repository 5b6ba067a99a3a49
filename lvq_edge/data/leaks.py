"""Finds the columns of numbers that would give the label away: counters, clocks and its twins.

A measurement that a file was sorted by rises too, but by chance: its steps are exponentially
distributed, so the rise over n rows scatters by 1 / sqrt(n) of its size, and some values all but
coincide. A counter or a clock is far more regular than that.
"""

from collections.abc import Sequence

import numpy as np

_SPANS = (1, 4, 16, 64)  # steps taken together; jitter and bursts even out over the longer ones
_TOLERANCE = 0.45  # in deviations of a sorted measurement, of whose spans under half lie within it
_CHANCE, _LEAST_SHARE = 0.47, 0.64
_LEAST_EVIDENCE = 14  # a log-likelihood ratio; 19 even steps reach it
_LEAST_VALUES = 16  # a shorter cycle is more likely a setting, and tells nothing about time
_LEAST_TICKS, _LEAST_TWIN_ROWS = 40, 20


def is_counter(values: np.ndarray, files: np.ndarray, may_be_shuffled: bool) -> bool:
    """`values` are those of one column in file order, and `files` says where each came from."""
    if steps_evenly(values, files):
        return True
    values = values[np.isfinite(values)]
    return (may_be_shuffled or _runs_one_way(values)) and _are_ticks(values)


def steps_evenly(values: np.ndarray, files: np.ndarray | None = None) -> bool:
    """Gaps, restarts and wraps spoil only a few spans. A coarse clock may repeat its values."""
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[np.diff(values[rows], prepend=np.inf) != 0]
    if not _runs_one_way(values[rows]) or len(np.unique(values[rows])) < _LEAST_VALUES:
        return False
    for span in _SPANS:
        ends = rows[::span]
        if len(ends) < _LEAST_VALUES:
            break
        lengths = np.diff(ends)
        slopes = np.diff(values[ends]) / lengths
        usual = _usual_slopes(slopes, np.zeros(len(slopes)) if files is None else files[ends[1:]])
        is_even = np.abs(slopes - usual) < _TOLERANCE * np.abs(usual) / np.sqrt(lengths)
        even, uneven, share = is_even.sum(), (~is_even).sum(), is_even.mean()
        if share >= _LEAST_SHARE:
            against = uneven * np.log((1 - share) / (1 - _CHANCE)) if uneven else 0
            if even * np.log(share / _CHANCE) + against >= _LEAST_EVIDENCE:
                return True
    return False


def _usual_slopes(slopes: np.ndarray, files: np.ndarray) -> np.ndarray:
    """A file of some length has its own, since it may have been logged at another rate."""
    usual = np.full(len(slopes), np.median(slopes))
    _, starts, counts = np.unique(files, return_index=True, return_counts=True)
    for start, count in zip(starts[counts >= 20], counts[counts >= 20], strict=True):
        usual[start : start + count] = np.median(slopes[start : start + count])
    return usual


def _runs_one_way(values: np.ndarray) -> bool:
    return len(values) > 1 and not 0.2 < float(np.mean(values[1:] > values[:-1])) < 0.8


def _are_ticks(values: np.ndarray) -> bool:
    """Judges the sorted values, so the order of the rows plays no part."""
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.sort(np.diff(distinct))
    if len(gaps) < _LEAST_TICKS:
        return False
    closest = np.count_nonzero(gaps < 1.9 * gaps[len(gaps) // 200])
    if len(distinct) < 0.995 * len(values):
        # A counter that restarts gives each value as often as the next.
        return bool(min(closest, np.sum(np.diff(counts) == 0)) >= 0.9 * len(gaps))
    # In any subset of a clock, many ticks lie one period apart and hardly any closer.
    keeps_distance = closest >= _LEAST_TICKS + 0.03 * len(gaps)
    return bool(keeps_distance or ((distinct % 1 == 0).all() and steps_evenly(distinct)))


def label_twins(values: np.ndarray, labels: np.ndarray, candidates: Sequence[int]) -> list[int]:
    """The columns that spell the label in numbers, alone or together as in one-hot coding.

    Each has one value in each class. A measurement, however good, varies within a class.
    """
    _, firsts, classes, sizes = np.unique(labels, True, True, True)
    if len(labels) < max(_LEAST_TWIN_ROWS, 3 * len(sizes), sizes.max() + 5):
        return []
    codes = values[firsts]
    is_constant = (values[:1000] == codes[classes[:1000]]).all(axis=0) & (codes != codes[0]).any(0)
    constant = [
        at for at in candidates if is_constant[at] and (values[:, at] == codes[classes, at]).all()
    ]
    tell_all = constant and len(np.unique(codes[:, constant], axis=0)) == len(codes)
    return constant if tell_all else []
