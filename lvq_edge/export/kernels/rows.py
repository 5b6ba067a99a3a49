"""The table of 8-bit prototypes, in each layout."""

from collections.abc import Sequence

import numpy as np

from lvq_edge.export.kernels.shape import CLASS_BITS, MIRROR, Shape, lane
from lvq_edge.export.tables import CArray

HEADS = {
    "compact": "",
    "dsp": "four bytes of a word, which is a constant of its score plus its class, then ",
    "thumb": "four bytes of a word, which is a constant of its score plus its index, then ",
}


def prototype_table(
    shape: Shape, prototypes: np.ndarray, labels: np.ndarray, notes: Sequence[str] = ()
) -> CArray:
    lanes = np.array([lane(axis) for axis in range(shape.rank)])
    rows = np.zeros((len(prototypes), shape.stride), np.int64)
    rows[:, shape.head + lanes] = MIRROR - prototypes
    purpose = f"One a line: {HEADS[shape.layout]}{MIRROR} - w for axes 0, 2, 1, 3, 4, 6, 5, 7, ..."
    norms = (prototypes**2).sum(axis=1)
    if shape.layout == "compact":
        if shape.class_at is not None:
            rows[:, shape.class_at] = labels
            purpose += "; the last entry is its class."
        return CArray("prototypes", "uint8", rows, purpose, notes)
    if shape.layout == "thumb":
        heads = (norms << shape.score_shift) + np.arange(len(prototypes))
    else:
        # A halfword's high byte is signed, and meets z - MIRROR instead of z.
        is_high = lanes % 2 == 1
        rows[:, shape.head + lanes[is_high]] ^= 0x80
        norms -= 2 * MIRROR * prototypes[:, is_high].sum(axis=1)
        heads = (norms << CLASS_BITS) + labels
        purpose += "; every second byte has its top bit flipped."
    rows[:, : shape.head] = heads.astype("<i4").view(np.uint8).reshape(-1, 4)
    return CArray("prototypes", "uint8", rows, purpose, notes)
