"""Keeps each person or device on one side of a validation fold, without being asked to."""

import re

import numpy as np

from lvq_edge.data.names import without_unit, words
from lvq_edge.data.profile import Column

MAX_GROUPS = 100_000
_ID = r"(id|uuid|no|nr|num|number|name|code|index|idx)"
# People come first: they differ more than the devices that they share.
_PERSON = re.compile(
    r"(test)?(subject|subj|user|person|participant|patient|volunteer|wearer|athlete|speaker"
    rf"|driver|rider|operator|worker|animal){_ID}?"
)
_DEVICE = re.compile(
    rf"(device|vehicle|car|truck|machine|vin|imei|mac(address)?|(device|sensor)?serial){_ID}?"
    rf"|(sensor|node|unit|board|phone|watch|logger|engine|motor|robot|asset){_ID}"
)


def names_a_group(column: Column) -> bool:
    can_be_id = column.is_text or (column.is_whole and without_unit(column.name) == column.name)
    name = "".join(words(column.name))
    return can_be_id and bool(_PERSON.fullmatch(name) or _DEVICE.fullmatch(name))


def group_candidates(columns: list[Column]) -> list[int]:
    """The columns that name a person or a device, the most telling first."""
    found = [column for column in columns if names_a_group(column)]
    found.sort(key=lambda column: not _PERSON.fullmatch("".join(words(column.name))))
    return [column.index for column in found]


def as_groups(codes: np.ndarray, labels: np.ndarray, files: np.ndarray) -> np.ndarray | None:
    """The group of each row, or None where holding out whole groups would mean nothing.

    A row whose code is negative names nobody, and goes with the other such rows of its file.
    """
    is_named = codes >= 0
    count = len(np.unique(codes[is_named]))
    pairs = np.unique(labels[is_named].astype(np.int64) << 32 | codes[is_named])
    has_class_of_several = len(pairs) > len(np.unique(pairs >> 32))
    if not has_class_of_several or count > 0.9 * is_named.sum():
        return None
    groups = np.unique(np.where(is_named, codes, -1 - files), return_inverse=True)[1]
    return groups.astype(np.int32) if groups.max() < MAX_GROUPS else None
