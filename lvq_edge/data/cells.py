"""What the text of one cell means: a number, a missing value, or a name."""

import math
import re
import unicodedata
from functools import lru_cache

_MISSING = re.compile(
    r"|\?|-+|\.|n/?a|n\.a\.|<na>|null|none|missing|\\n|[-+]?nan(\(\w+\))?|-?1\.#(ind|qnan)\d*"
    r"|#(n/a|nv|div/0!|value!|wert!|num!|ref!|null!|name\?)",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019]\d{3})+(\.\d*)?")
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SWAP_MARKS = str.maketrans(".,", ",.")
_TRUTH = {"true": 1.0, "false": 0.0}
_FORMULA = re.compile(r"'*(\s*[=@]|[\t\r]|\s*[-+](?![-+]*$|[\d.,]+([eE][-+]?\d+)?\s?[\w%°]*$))")
_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def has_two_readings(cell: str) -> bool:
    """1,234 and 1.234 are each a thousand in one country and about one in the next."""
    return _TWO_READINGS.fullmatch(cell) is not None


def to_number(cell: str, decimal_comma: bool = False) -> float | None:
    """The value of a stripped cell: NaN where it is missing, None where it is text."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    cell = cell.removesuffix(";")  # some loggers end each line with one
    spelled = cell.translate(_SWAP_MARKS) if decimal_comma else cell
    if _PLAIN.fullmatch(spelled):
        return float(spelled)
    if _GROUPED.fullmatch(spelled):
        return float(re.sub(r"[^-\d.]", "", spelled))
    if _PLAIN.fullmatch(cell):  # a point that cannot be a thousands mark
        return float(cell)
    return math.nan if is_missing(cell) else _TRUTH.get(cell.lower())


@lru_cache(maxsize=1024)  # finding a layout asks about the same cells many times
def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    value = to_number(cell)
    if value is None and "," in cell:
        value = to_number(cell, decimal_comma=True)
    return value is not None and not math.isnan(value)


def escape_formula(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text; -1, +5 and -3dB need none."""
    return "'" + text if _FORMULA.match(text) else text


def escape_controls(text: str) -> str:
    """Spells out what a terminal would obey. Tabs and line ends stay."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def to_name(cell: str) -> str:
    """A label or a column's name as spelled, less padding and the mark of `escape_formula`."""
    name = unicodedata.normalize("NFC", cell.strip())
    return name[1:].strip() if name.startswith("'") and _FORMULA.match(name) else name
