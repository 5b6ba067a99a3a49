"""The picked rows as a sheet to fill in, which `train` then reads beside the first file."""

from collections.abc import Sequence

import numpy as np

from lvq_edge.data.cells import is_number
from lvq_edge.data.formats import open_table
from lvq_edge.data.matching import match_roles
from lvq_edge.data.names import folded, is_label_name
from lvq_edge.data.options import ReadOptions
from lvq_edge.data.sources import find_files
from lvq_edge.data.stream import fetch_rows
from lvq_edge.saved.model import SavedModel


def sheet(
    model: SavedModel, sources: Sequence[str], options: ReadOptions, picks: np.ndarray, span: int
) -> list[list[str]]:
    """A header, then `span` rows from each of `picks` on, with their cells as they were written."""
    rows = (picks[:, None] + np.arange(span)).ravel().tolist()
    names, cells = fetch_rows(sources, rows, options)
    label = model.record.label_column or "label"
    features, pool_label = roles_in(model, sources, options)
    own = [unused(name, model.features) for name in ("row", "window_id")[: 1 + (span > 1)]]
    columns: dict[int, str] = {}
    for at, name in enumerate(names):
        if at in features:
            columns[at] = features[at]
        elif at != pool_label and folded(name) != folded(label) and not is_label_name(name):
            columns[at] = unused(name, [*own, *model.features, *columns.values()])

    lines = [[*own, *columns.values(), label]]
    for place, (row, written) in enumerate(zip(rows, cells, strict=True)):
        if options.decimal == "comma":  # `train` will be given the same flag
            written = [cell.replace(".", ",") if is_number(cell) else cell for cell in written]
        window = [str(place // span + 1)] * (span > 1)
        if window and place and place % span == 0:  # so that no window is cut across two
            lines.append(["", *window, *[""] * (len(columns) + 1)])
        lines.append([str(row + 1), *window, *(written[at] for at in columns), ""])
    return lines


def roles_in(
    model: SavedModel, sources: Sequence[str], options: ReadOptions
) -> tuple[dict[int, str], int | None]:
    """The model's name for each column of the first file that is a feature; the label's column."""
    with open_table(find_files(sources, [])[0], options, []) as table:
        known = model.features, model.record.label_column, model.classes
        roles = match_roles(table, *known, seek_label=True, strict_flags=False)
    return dict(zip(roles.features, model.features, strict=True)), roles.label


def unused(name: str, taken: Sequence[str]) -> str:
    while folded(name) in map(folded, taken):
        name = f"pool_{name}"
    return name
