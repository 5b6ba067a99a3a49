"""Comparing and ordering the names of columns, classes and files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from lvq_edge.data.cells import escape_controls, is_number, to_number

_UNIT = re.compile(r"(?<=.)\s*[\[(]([^\[\]]*)[\])]$")
_LABEL_NAMES = {"label", "labels", "class", "classes", "klasse", "classname", "classlabel"}
_TIME_UNITS = {
    r"s|secs?|seconds?|sekunden": 1,
    r"ms|msecs?|millis|milliseconds?": 1e-3,
    r"[uμ]s|[uμ]secs?|micros|microseconds?": 1e-6,
    r"ns|nsecs?|nanos|nanoseconds?": 1e-9,
    r"mins?|minutes?": 60,
    r"h|hours?": 3600,
    r"d|days?": 86_400,
}


def normalised(name: str) -> str:
    """The name without case, spaces and underscores, which people vary when they retype it."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", escape_controls(name)).casefold())


def without_unit(name: str) -> str:
    return _UNIT.sub("", name)


def words(name: str) -> list[str]:
    """`hostTime_ms [ms]` gives host, time, ms."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", without_unit(name))
    return re.findall(r"[^\W_]+", spaced.casefold())


@lru_cache(maxsize=256)
def time_unit(name: str) -> float | None:
    """In seconds, for names such as `Time [s]`, `uptimeNanos` and `timems`."""
    if re.search(r"\d|[\[(].*/", name):  # as in [10 ms] and [m/s]
        return None
    for word in reversed(words(re.sub(r"[\[\]()]", " ", name))):
        for unit, seconds in _TIME_UNITS.items():
            # A plural, as in `timestamps`, is no unit.
            if re.fullmatch(rf"((up)?time(stamp)?(?=..))?({unit})", word):
                return seconds
    return None


def is_label_name(name: str) -> bool:
    return "".join(words(name)) in _LABEL_NAMES


def numbered_names(count: int) -> list[str]:
    """For the columns of a file that has no header."""
    return [f"column_{number}" for number in range(1, count + 1)]


def are_numbered(names: Iterable[str]) -> bool:
    return all(re.fullmatch(r"column_\d+", name) for name in names)


def match_names(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands in `names`. A loose match counts only if it is the only one."""
    found: list[int | None] = [None] * len(wanted)

    def bare(name: str) -> str:
        return normalised(without_unit(name))

    # A unit may be absent on one side, but temp [C] is not temp [F].
    rounds: list[tuple[Callable[[str], str], Callable[[str], str]]]
    rounds = [(str, str), (normalised, normalised), (bare, normalised), (normalised, bare)]
    for wanted_key, name_key in rounds:
        if None not in found:
            break
        by_wanted, by_name = defaultdict(list), defaultdict(list)
        for index in set(range(len(names))).difference(found):
            by_name[name_key(names[index])].append(index)
        for position, name in enumerate(wanted):
            if found[position] is None:
                by_wanted[wanted_key(name)].append(position)
        for key, positions in by_wanted.items():
            if len(positions) == len(by_name[key]) == 1:
                found[positions[0]] = by_name[key][0]
    return found


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Puts run_2 before run_10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if index % 2 else part
        for index, part in enumerate(parts)
    ], name


def sorted_classes(classes: Sequence[str]) -> list[str]:
    if all(map(is_number, classes)):
        return sorted(classes, key=lambda name: (to_number(name, "," in name), name))
    return sorted(classes, key=natural_key)
