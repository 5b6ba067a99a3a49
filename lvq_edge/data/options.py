"""What a user can say about their files, and the limits of what is read."""

from dataclasses import dataclass
from typing import Literal

MAX_FEATURES = 10_000
MAX_CLASSES = 1_000


@dataclass(frozen=True)
class ReadOptions:
    """Columns are given by name, or by number from 1."""

    label: str | None = None
    ignore: tuple[str, ...] = ()
    group: str | None = None
    keep: tuple[str, ...] = ()  # features, although they look like an id or a time
    label_from: Literal["files", "folders"] | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    rate: float | None = None  # of a recording, in hertz
