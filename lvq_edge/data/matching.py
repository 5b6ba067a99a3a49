"""Finds known features and their label in a further file."""

from collections.abc import Sequence

from lvq_edge.data.columns import Column, profile_columns
from lvq_edge.data.diagnostics import add_note
from lvq_edge.data.formats.table import Table
from lvq_edge.data.names import are_numbered, is_label_name, match_names
from lvq_edge.data.roles import Roles, find_time, flagged, named_label
from lvq_edge.errors import LvqError, require
from lvq_edge.text import listed, quoted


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
