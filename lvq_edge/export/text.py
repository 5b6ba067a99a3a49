"""C as text: the templates, users' names made safe for them, and the breaking of long lines."""

import re
import textwrap
import unicodedata
from functools import cache

import jinja2

from lvq_edge.errors import require
from lvq_edge.text import LONGEST_LITERAL

LONGEST_WORD = 20  # with the longest name, inside the 63 characters that C99 tells apart
LONGEST_NAME = 30
WIDTH = 120  # columns of the generated C
LITERAL_PIECE = 20  # bytes in one of adjacent literals; as escapes they still fit a line
STRING = r'"(?:\\.|[^"\\])*"'
# The start of a comment line, up to the column under which its text goes on.
COMMENT_START = re.compile(r"\s*/?\* +(?:\[\d+\] |\w+(?: \d+)?: +)?")
TRAILING_COMMENT = re.compile(rf'(\s*)((?:{STRING}|[^"])*?\S) +(/\* .* \*/)')
# Where a line of C may break, the best place first: each is a space, or follows a parenthesis.
BREAKS: tuple[str, ...] = (
    r"(?<=;) ",
    r"(?<= =) |(?<=[+|^-]=) ",
    r"(?<=,) ",
    r' (?=[?:] |")',
    r" (?=\|\| |&& )",
)
BREAKS += (r" (?=[=!<>]=? )", r" (?=[-+|&^] |<< |>> )", r" (?=[*/%] )")
LAST_RESORT = r" |(?<=\w\()"


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("lvq_edge.templates", ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["comment"] = comment
    templates.globals |= {"windows": None, "rules": None, "conformal": None}  # optional stages
    return templates


def check_name(name: str) -> None:
    require(
        re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) and len(name) <= LONGEST_NAME,
        f"the name {name!r} cannot start C identifiers; use up to {LONGEST_NAME} letters and "
        "digits, a letter first, with single underscores between them",
    )


def literal(text: bytes) -> str:
    """A C string in plain ASCII. A run of octal escapes ends its literal, as MISRA asks, and a
    long text is several adjacent literals, between which a line can break."""
    require(len(text) <= LONGEST_LITERAL, f"a class name is over {LONGEST_LITERAL} bytes long")
    pieces = []
    runs = rb"([ -~]{1,%d})|([^ -~]{1,%d})" % (2 * LITERAL_PIECE, LITERAL_PIECE)
    for plain, other in re.findall(runs, text):
        escaped = re.sub(r'([\\"?])', r"\\\1", plain.decode())
        pieces.append(escaped + "".join(f"\\{byte:03o}" for byte in other))
    return '"' + '" "'.join(pieces) + '"'


def comment(text: str) -> str:
    """One line that can neither open nor close a comment, nor form a trigraph or a splice."""
    visible = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    spaced = re.sub(r"(\*(?=/)|/(?=[*/])|\?(?=\?))", r"\1 ", visible)
    return re.sub(r"\\(?= *$)", r"\\x5c", spaced)


def identifiers(names: list[str]) -> list[str]:
    """A different upper-case word for each name."""
    words: dict[str, None] = {}
    for index, name in enumerate(names):
        signed = re.sub(r"^-(?=\d)", "minus_", name)
        letters = unicodedata.normalize("NFKD", signed).encode("ascii", "ignore").decode()
        word = re.sub(r"[^A-Z0-9]+", "_", letters.upper())[:LONGEST_WORD].strip("_") or str(index)
        while word in words:
            word += f"_{index}"
        words[word] = None
    return list(words)


def wrapped(source: str) -> str:
    """The same C with no line over WIDTH columns, whatever the lengths of the names in it."""
    lines: list[str] = []
    for line in source.split("\n"):
        is_directive = line.startswith("#") or bool(lines and lines[-1].endswith(" \\"))
        lines += _wrapped_line(line, is_directive)
    return "\n".join(lines)


def _wrapped_line(line: str, is_directive: bool) -> list[str]:
    if len(line) <= WIDTH:
        return [line]
    if start := COMMENT_START.match(line):
        margin = (" " * line.index("*") + "*").ljust(start.end())
        return textwrap.wrap(
            line[start.end() :],
            WIDTH,
            initial_indent=start[0],
            subsequent_indent=margin,
            break_on_hyphens=False,
        )
    if parts := TRAILING_COMMENT.fullmatch(line):
        indent, code, note = parts.groups()
        return [*_wrapped_line(indent + note, False), *_wrapped_line(indent + code, is_directive)]
    # The entries of a table's row stay in their columns.
    margin = " " * (len(line) - len(line.lstrip()) + (1 if line.lstrip()[0] in '{"' else 4))
    lines, ending = [], " \\" if is_directive else ""
    while len(line) > WIDTH:
        cut = _best_break(line[: WIDTH - len(ending) + 1])
        lines.append(line[:cut] + ending)
        line = margin + line[cut:].removeprefix(" ")
    return [*lines, line]


def _best_break(start: str) -> int:
    """The last of the places that lie in the fewest brackets and bind the most loosely."""
    code = re.sub(STRING + '|".*', lambda found: '"' * len(found[0]), start)
    least = len(code) - len(code.lstrip()) + 1

    def depth(at: int) -> int:
        return sum(map(code[:at].count, "([")) - sum(map(code[:at].count, ")]"))

    for patterns in (BREAKS, [LAST_RESORT]):
        places = [
            (depth(found.start()), order, -found.start())
            for order, pattern in enumerate(patterns)
            for found in re.finditer(pattern, code)
            if least < found.start() < len(code)
        ]
        if places:
            return -min(places)[2]
    raise AssertionError(f"no place to break {start}")
