"""The one exception that is meant for users."""

from lvq_edge.text import printable


class LvqError(ValueError):
    """A problem with the user's data, options or files, stated in one line."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def require(condition: object, message: str) -> None:
    if not condition:
        raise LvqError(message)
