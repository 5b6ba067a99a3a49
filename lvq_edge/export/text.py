"""Users' text, made safe for C literals, comments and identifiers."""

import re
import unicodedata

from lvq_edge.errors import require
from lvq_edge.text import LONGEST_LITERAL

LONGEST_WORD = 20  # with the longest name, inside the 63 characters that C99 tells apart
LONGEST_NAME = 30


def check_name(name: str) -> None:
    require(
        re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) and len(name) <= LONGEST_NAME,
        f"the name {name!r} cannot start C identifiers; use up to {LONGEST_NAME} letters and "
        "digits, a letter first, with single underscores between them",
    )


def literal(text: bytes) -> str:
    """A C string in plain ASCII. A run of octal escapes ends its literal, as MISRA asks."""
    require(len(text) <= LONGEST_LITERAL, f"a class name is over {LONGEST_LITERAL} bytes long")
    pieces = []
    for plain, other in re.findall(rb"([ -~]+)|([^ -~]+)", text):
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
