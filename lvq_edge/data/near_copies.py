"""Finding the near-copies of a shuffled table, so that validation can keep them on one side.

In the order of a log they are neighbours, and folds of consecutive rows keep them together. Once
the rows are shuffled, two signs are left. Features of overlapping windows share exact values, such
as a maximum. Repeated readings lie far closer together than the rows of a smooth distribution do.
Any table has some close rows, so a sign counts only where most rows of a class show it, in at
least half of the classes.
"""

import numpy as np

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.rows import fingerprints, squared_distances, standard_frame

FEWEST_ROWS = 30  # in a class; fewer cannot show either sign
MOST = 0.75  # of the rows of a class
IN_ORDER = 10  # rows; copies that lie this near each other stay together without help
RARE = 4  # rows that hold a value; a value in more rows says nothing about where they came from
CLOSE = 0.45  # of the distance between neighbours in a smooth distribution
LARGEST_SHARE, LARGEST_SET = 1 / 5, 64  # a larger set of close rows is a mode of its class
PROBES, AXES, COLUMNS = 128, 24, 128  # bounds on the work


def first_near_copies(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each of these distinct rows, the first row that it is a near-copy of, or itself."""
    firsts, rng = np.arange(len(labels)), np.random.default_rng(0)
    frame = standard_frame(values[rng.permutation(len(values))[:4096]])
    axes = rng.standard_normal((values.shape[1], AXES), np.float32)
    judged = np.flatnonzero(np.bincount(labels) >= FEWEST_ROWS)
    for label in judged:
        members = np.flatnonzero(labels == label)
        x = frame.apply(values[members]).clip(-5, 5)
        x = x @ axes if x.shape[1] > AXES else x
        sets = overlapping_windows(values[members, :: -(-values.shape[1] // COLUMNS)], x)
        sets = repeated_readings(x, rng) if sets is None else sets
        if sets is not None:
            firsts[members] = members[sets]
    is_copy = firsts != np.arange(len(labels))
    return firsts if 2 * len(np.unique(labels[is_copy])) >= len(judged) else np.arange(len(labels))


def overlapping_windows(values: np.ndarray, x: np.ndarray) -> np.ndarray | None:
    """Sets of rows that share rare values, if most rows share three with some other row."""
    count, keys = len(values), []
    for column in values.T:
        ordered = np.sort(column)
        # Where most values recur by chance, as in a column of few levels, none is evidence.
        if 3 * np.count_nonzero(ordered[1:] != ordered[:-1]) < count:
            continue
        order = np.argsort(column)
        runs = np.cumsum(np.diff(ordered, prepend=ordered[0]) != 0)
        is_rare = np.bincount(runs)[runs] <= RARE
        for step in range(1, RARE):
            at = np.flatnonzero((runs[step:] == runs[:-step]) & is_rare[step:])
            pair = np.sort([order[at], order[at + step]], axis=0)
            keys.append(pair[0] * count + pair[1])
    if not keys:
        return None
    pairs, shared = np.unique(np.concatenate(keys), return_counts=True)
    links = np.array(np.divmod(pairs, count))
    sure = links[:, shared >= 3]
    if len(np.unique(sure)) < MOST * count or is_in_order(sure):
        return None
    # One shared value may be chance, unless the rows are also as close as the sure ones are.
    lengths = np.linalg.norm(x[links[0]] - x[links[1]], axis=1)
    is_close = lengths <= np.quantile(lengths[shared >= 3], 0.9)
    return connected(links[:, (shared >= 2) | is_close], count)


def repeated_readings(x: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """Small sets of rows that are close to each other, if most rows are in one."""
    count, centred = len(x), x - x.mean(axis=0)
    probes = rng.permutation(count)[:PROBES]
    # Sums of four rows have the class's covariance, and none of its fine structure.
    smooth = sum(sign * centred[rng.permutation(count)] for sign in (0.5, -0.5, 0.5, -0.5))
    radius = CLOSE * np.median(nearest_other(np.asarray(smooth), probes)[1])
    nearest, distances = nearest_other(centred, probes)
    if np.mean(distances < radius) < MOST or is_in_order(np.array([probes, nearest])):
        return None
    from scipy.spatial import KDTree

    neighbours = KDTree(x).query(x, 2 * RARE, distance_upper_bound=1.25 * radius)[1]
    rows, places = np.nonzero(neighbours < count)
    sets = connected(np.array([rows, neighbours[rows, places]]), count)
    is_small = np.bincount(sets)[sets] <= min(LARGEST_SHARE * count, LARGEST_SET)
    return np.where(is_small, sets, np.arange(count)) if is_small.mean() > 0.5 else None


def nearest_other(x: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of the rows `probes`, the nearest other row and the distance to it."""
    nearest = []
    for block in np.array_split(probes, 1 + len(x) // 30_000):
        squares = squared_distances(x[block], x)
        squares[np.arange(len(block)), block] = np.inf
        nearest.append(squares.argmin(axis=1))
    found = np.concatenate(nearest)
    return found, np.linalg.norm(x[probes] - x[found], axis=1)


def is_in_order(links: np.ndarray) -> bool:
    return bool(np.mean(np.abs(links[0] - links[1]) <= IN_ORDER) > MOST)


def connected(links: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` rows, the first row that a chain of `links` joins it to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (count, count))
    sets = connected_components(graph, directed=False)[1]
    return np.unique(sets, return_index=True)[1][sets]


def first_copies(dataset: Dataset) -> np.ndarray:
    """For each row, the first of its near-copies; itself where a few values recur by nature."""
    if dataset.overlap > 1:  # We cut these windows ourselves, so they are in order.
        return np.arange(len(dataset.labels))
    hashes = fingerprints(dataset.values, dataset.labels)
    _, first, copies = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) < len(hashes) / 8 and is_discrete(dataset.values[first]):
        return np.arange(len(hashes))
    distinct = np.sort(first)
    near = distinct[first_near_copies(dataset.values[distinct], dataset.labels[distinct])]
    return near[np.searchsorted(distinct, first[copies])]


def is_discrete(distinct: np.ndarray) -> bool:
    """Whether distinct rows are made of few levels, as those of switches and small counts are."""
    levels = [len(np.unique(column)) for column in distinct[:4096].T]
    return len(levels) == 1 or 2 * max(levels) <= max(min(len(distinct), 4096), 16)
