"""Copies of the windows as a sensor would see them that is worn or mounted a little differently."""

import re

import numpy as np

from lvq_edge.fixed.frontend.windows import Windows

TILT = 0.25  # radians: the deviation of the turn around each axis
COPIES, WANTED_ROWS = 3, 30_000
VALUES_AT_ONCE = 1 << 20


def triads(channels: list[str]) -> list[int]:
    """Where three channels start whose names differ only by x, y and z."""
    names = [name.lower() for name in channels]
    return [
        first
        for first, name in enumerate(names)
        if any(
            names[first : first + 3]
            == [name[: x.start()] + axis + name[x.end() :] for axis in "xyz"]
            for x in re.finditer("x", name)
        )
    ]


def tilted(windows: Windows, raw: np.ndarray, starts: np.ndarray) -> np.ndarray | None:
    """Windows x copies x features, if there is a triad. All triads of a window turn together."""
    firsts = triads(windows.channels)
    if not firsts:
        return None
    from scipy.spatial.transform import Rotation

    copies = int(np.clip(WANTED_ROWS // len(starts), 1, COPIES))
    starts, rng, parts = np.repeat(starts, copies), np.random.default_rng(0), []
    count = max(VALUES_AT_ONCE // (windows.length * raw.shape[1]), 1)
    for block in np.split(starts, range(count, len(starts), count)):
        samples = raw[block[:, None] + np.arange(windows.length)]
        turns = Rotation.from_rotvec(rng.normal(0, TILT, (len(block), 3))).as_matrix()
        for first in firsts:
            with np.errstate(over="ignore"):
                samples[..., first : first + 3] = samples[..., first : first + 3] @ turns
        x = windows.scaling.apply(samples.reshape(-1, raw.shape[1]))
        parts.append(windows.measure(x, np.arange(len(block)) * windows.length))
    return np.concatenate(parts, dtype=np.float32).reshape(-1, copies, len(windows.features))
