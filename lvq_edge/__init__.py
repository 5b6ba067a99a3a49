"""Small prototype classifiers, exported as fixed-point C."""

import importlib
from collections.abc import Callable
from typing import Any

__version__ = "0.1.0"


def lazy_names(package: str, homes: dict[str, list[str]]) -> tuple[Callable[[str], Any], list[str]]:
    """A package's `__getattr__` and `__all__`, for names that are imported on first use."""
    modules = {name: module for module, names in homes.items() for name in names}

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{modules[name]}"), name)

    return find, list(modules)


# scikit-learn and Numba would cost every command over a second.
__getattr__, __all__ = lazy_names(
    __name__,
    {
        "active.loop": ["learn_actively"],
        "errors": ["LvqError"],
        "estimators": [
            *("LVQ1", "OLVQ1", "LVQ21", "LVQ3", "GLVQ", "GRLVQ", "GMLVQ"),
            *("LGRLVQ", "LGMLVQ", "GTLVQ", "RSLVQ", "SNPC", "CELVQ", "SNG", "SRNG"),
            *("MedianLVQ", "RelationalLVQ"),
        ],
        "model": ["Model", "load", "train"],
    },
)
