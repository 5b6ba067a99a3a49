"""Decides which column is the label, which are features, and which are left out.

The first file of a training set chooses the roles, and any further file is matched to them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from lvq_edge.data.columns import Column, profile_columns
from lvq_edge.data.diagnostics import add_note
from lvq_edge.data.formats.table import Table
from lvq_edge.data.names import are_numbered, is_label_name, match_names, without_unit, words
from lvq_edge.data.options import MAX_FEATURES
from lvq_edge.errors import LvqError, require
from lvq_edge.text import listed, quoted

_LABEL_WORDS = {"target", "category", "activity", "gesture", "groundtruth", "activityid"}
_STATE_WORDS = {"state", "mode", "fault", "condition", "status", "type", "outcome", "result"}

MAX_GROUPS = 100_000
_ID = r"(id|uuid|no|nr|num|number|name|code|index|idx)"
_PERSON = re.compile(
    r"(test)?(subject|subj|user|person|participant|patient|volunteer|wearer|athlete|speaker"
    rf"|driver|rider|operator|worker|animal){_ID}?"
)
_DEVICE = re.compile(
    rf"(device|vehicle|car|truck|machine|vin|imei|mac(address)?|(device|sensor)?serial){_ID}?"
    rf"|(sensor|node|unit|board|phone|watch|logger|engine|motor|robot|asset){_ID}"
)


@dataclass(frozen=True)
class Roles:
    """Columns of one table, by index."""

    features: list[int]
    label: int | None
    group: int | None
    time: int | None
    kept: list[int] = field(default_factory=list)  # features by --keep, whatever their values
    # In training only, by name: columns that may group the folds, and columns that start empty.
    possible_groups: dict[str, int] = field(default_factory=dict)
    starting_empty: dict[str, int] = field(default_factory=dict)


def find_column(table: Table, name: str) -> int | None:
    index = match_names([name], table.names)[0]
    if index is None and name.isdecimal() and len(name) < 9 and 0 < int(name) <= len(table.names):
        return int(name) - 1
    return index


def flagged(table: Table, flag: str, given: Iterable[str | None], strict: bool = True) -> list[int]:
    """The columns that a flag names; `a,b` is two columns unless one is called so."""
    found = []
    for text in filter(None, given):
        is_list = flag in ("--ignore", "--keep") and find_column(table, text) is None
        for name in text.split(",") if is_list else [text]:
            index = find_column(table, name)
            require(
                index is not None or not strict,
                f"{flag} {quoted(name)}: {table.file} has no such column, "
                f"only {listed(table.names)}",
            )
            found += [] if index is None else [index]
    return found


def choose_roles(table: Table, columns: list[Column], several_files: bool) -> Roles:
    """For the first file of a training set. The label is None where names of files must serve."""
    options = table.options
    require(not (options.label and options.label_from), "pass --label or --label-from, not both")
    labels, groups = (
        flagged(table, "--label", [options.label]),
        flagged(table, "--group", [options.group]),
    )
    ignored, kept = (
        flagged(table, "--ignore", options.ignore),
        flagged(table, "--keep", options.keep),
    )
    claimed = [*labels, *groups, *(set(ignored) - set(groups)), *set(kept)]
    twice = [table.names[index] for index in set(claimed) if claimed.count(index) > 1]
    require(not twice, f"{listed(twice)} is given to two of --label, --group, --ignore and --keep")
    free = [column for column in columns if column.index not in claimed]
    label = labels[0] if labels else None
    if label is None and not options.label_from:
        label = _guess_label(table, free, several_files)

    left_out = defaultdict(list)
    features = set(kept)
    for column in free:
        if column.index != label:
            if reason := _reason_to_leave_out(column, label):
                left_out[reason].append(column.name)
            else:
                features.add(column.index)
    for reason, names in left_out.items():
        add_note(table.notes, f"Left out {listed(names)}: {reason}.")
    if ignored:
        add_note(table.notes, f"Left out {listed(table.names[at] for at in ignored)}: --ignore.")
    require(
        features,
        f"{table.file} has no column of numbers to learn from: it has {listed(table.names)}",
    )
    require(
        len(features) <= MAX_FEATURES,
        f"{table.file} has {len(features):,} features; the limit is {MAX_FEATURES:,}",
    )
    time = find_time(c for c in columns if c.index not in {*features, label, *groups})
    spare = [c for c in free if c.index not in {*features, label, time}]
    possible_groups = [] if groups else group_candidates(spare)
    starting_empty = [c for c in spare if c.is_empty and not (c.kind or is_label_name(c.name))]
    return Roles(
        sorted(features),
        label,
        groups[0] if groups else None,
        time,
        kept,
        {table.names[index]: index for index in possible_groups},
        {
            column.name: column.index
            for column in starting_empty
            if column.index not in possible_groups
        },
    )


def _reason_to_leave_out(column: Column, label: int | None) -> str | None:
    if column.is_text and (column.kind or not column.holds_amounts):
        return "a time" if column.kind == "time" else "text"
    if column.is_empty:
        reason = "empty, or nearly"
    elif is_label_name(column.name):
        reason = "another label"
    elif column.kind:
        reason = "an id" if column.kind == "id" else "a time"
    elif names_a_group(column):
        reason = "an id"
    elif (
        not column.has_header
        and column.is_whole
        and (column.index, label) == (0, 1)
        and column.width > 2
    ):
        reason = "an id"  # id, label, features: the layout of many public sets
    else:
        return None
    return f"{reason} (--keep makes it a feature)"


def find_time(columns: Iterable[Column]) -> int | None:
    """The time column with the finest resolution."""
    clocks = [column for column in columns if column.kind == "time"]
    if len(clocks) > 1:
        return max(clocks, key=lambda column: len(set(column.texts))).index
    return clocks[0].index if clocks else None


def named_label(table: Table, columns: Sequence[Column]) -> int | None:
    """The column whose name says that it is the label."""
    if found := [column for column in columns if is_label_name(column.name)]:
        return _only(table, found)
    for column in columns:
        name = words(column.name)
        says_so = {"label", "class"}.intersection(name) or "".join(name) in _LABEL_WORDS
        if says_so and (column.is_text or _holds_codes(column)):
            found.append(column)
    return _only(table, found)


def _only(table: Table, candidates: list[Column]) -> int | None:
    if len(candidates) > 1:
        raise LvqError(
            f"{table.file}: the label could be any of {listed(c.name for c in candidates)}; "
            f"choose one, as in --label {quoted(candidates[-1].name)}"
        )
    return candidates[0].index if candidates else None


def _holds_codes(column: Column) -> bool:
    values = column.numbers
    repeats = 2 * len(np.unique(values)) <= max(len(values), 4)
    has_unit = without_unit(column.name) != column.name and not {"label", "class"} & set(
        words(column.name)
    )
    return not (column.is_text or has_unit) and len(values) > 0 and column.is_whole and repeats


def _guess_label(table: Table, columns: list[Column], several_files: bool) -> int | None:
    if (label := named_label(table, columns)) is not None:
        return label
    columns = [column for column in columns if not (column.kind or column.is_empty)]
    texts = [column for column in columns if column.is_text]
    repeating = [c for c in texts if len(set(c.texts)) < len(c.texts) or len(c.texts) < 20]
    named = [column for column in repeating if not column.holds_amounts] or repeating
    named = [column for column in named if not names_a_group(column)] or named
    names = {column.index: "".join(words(column.name)) for column in columns}
    coded = [c for c in columns if names[c.index] in _STATE_WORDS and _holds_codes(c)]
    if named:
        label = named[0].index
        _only(table, named if names[label] in _STATE_WORDS else named + coded)
        add_note(
            table.notes, f"Took {quoted(table.names[label])}, which holds names, as the label."
        )
        return label

    ends = columns[-1:] + ([] if several_files else columns[:1])
    is_y = [c for c in ends if names[c.index] == "y" and "x" not in names.values()]
    if found := [column for column in is_y if _holds_codes(column)]:
        return found[0].index
    coded = coded or [column for column in ends if _holds_codes(column)][:1]
    if several_files:
        for column in coded:
            require(
                column.numbers.min() < -1 or column.numbers.max() > 30,
                f"the classes may be in column {quoted(column.name)} or in the names of the files: "
                f"pass --label {quoted(column.name)}, --label-from files or --label-from folders",
            )
        return None
    require(
        coded,
        f"{table.file} has no label column among {listed(table.names)}: name it with --label, "
        "or give a file or a folder for each class",
    )
    add_note(table.notes, f"Took {quoted(coded[-1].name)} as the label; --label picks another.")
    return _only(table, coded)


def names_a_group(column: Column) -> bool:
    can_be_id = column.is_text or (column.is_whole and without_unit(column.name) == column.name)
    name = "".join(words(column.name))
    return can_be_id and bool(_PERSON.fullmatch(name) or _DEVICE.fullmatch(name))


def group_candidates(columns: list[Column]) -> list[int]:
    """The columns that name a person or a device, with people first, as they differ more."""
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


def match_roles(
    table: Table,
    features: Sequence[str],
    label_column: str | None,
    classes: Sequence[str],
    *,
    seek_label: bool,
    strict_flags: bool,
) -> Roles:
    """`seek_label` allows a label column under another name than `label_column`."""
    options = table.options
    columns = profile_columns(table) if len(table.names) > len(features) else []
    labels = flagged(table, "--label", [options.label], strict_flags)
    groups = flagged(table, "--group", [options.group], strict_flags)
    ignored = flagged(table, "--ignore", options.ignore, strict=False)
    if not columns and not table.has_header:
        labels, groups, ignored = [], [], []
    spare = [column for column in columns if column.index not in {*labels, *groups, *ignored}]
    found = _find_features(table, features, spare, classes)
    taken = set(found)
    for index in taken.intersection(labels + groups):
        raise LvqError(
            f"{quoted(table.names[index])} is a feature, so it cannot be the label or group"
        )
    spare = [column for column in spare if column.index not in taken]

    label = labels[0] if labels else None
    if label is None and label_column is not None and not options.label_from:
        at = match_names([label_column], [column.name for column in spare])[0]
        label = None if at is None else spare[at].index
    if label is None and seek_label:
        label = _other_label(table, spare, classes)
    spare = [column for column in spare if column.index != label]
    said = " ".join(note for note in table.notes if note.startswith("Left out"))
    if extra := [column.name for column in spare if quoted(column.name) not in said]:
        add_note(table.notes, f"Left out {listed(extra)}: not among the features.")
    time = find_time(c for c in columns if c.index not in taken and c.index not in {label, *groups})
    return Roles(found, label, groups[0] if groups else None, time)


def _find_features(
    table: Table, features: Sequence[str], spare: list[Column], classes: Sequence[str]
) -> list[int]:
    by_name = match_names(features, table.names)
    # Numbered names mean nothing once an id or a time has been put in front.
    is_shifted = not table.has_header and any(c.kind and c.index in by_name for c in spare[:1])
    if None not in by_name and not (is_shifted and not table.options.keep):
        return [index for index in by_name if index is not None]
    missing = [name for name, index in zip(features, by_name, strict=True) if index is None]
    unmatched = {c.name for c in spare if not (c.kind or c.is_text or is_label_name(c.name))}
    require(
        are_numbered(features)
        or not table.has_header
        or (len(unmatched) == len(missing) == len(features) and are_numbered(unmatched)),
        f"{table.file} lacks the column{'s' * (len(missing) > 1)} {listed(missing)}: "
        f"it has {listed(table.names)}",
    )
    if len(table.names) == len(features):
        found = list(range(len(features)))
    else:
        rest = [column for column in spare if column.name in unmatched]
        if len(rest) == len(features) + 1:
            ends = [c for c in (rest[-1], rest[0]) if set(c.texts) <= set(classes)]
            rest = [column for column in rest if not (ends and column is ends[0])]
        found = [column.index for column in rest]
    require(
        len(found) == len(features),
        f"{table.file} has {len(table.names)} columns that cannot be matched to the "
        f"{len(features)} features: give it a header with {listed(features)}",
    )
    add_note(table.notes, "Columns are matched by position, for want of names.")
    return found


def _other_label(table: Table, spare: list[Column], classes: Sequence[str]) -> int | None:
    known = set(classes)
    fitting = [
        c for c in spare if not c.kind and 2 * sum(t in known for t in c.texts) > len(c.texts)
    ]
    named = [column for column in spare if named_label(table, [column]) is not None]
    for candidates in (named, fitting):
        if len(candidates) == 1:
            add_note(table.notes, f"Took {quoted(candidates[0].name)} as the label.")
            return candidates[0].index
    return None
