"""Small prototype classifiers, exported as fixed-point C."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Imported on first use: scikit-learn and Numba would cost every command over a second.
_HOMES = {
    "active.loop": ["learn_actively"],
    "errors": ["LvqError"],
    "estimators": [
        *("LVQ1", "OLVQ1", "LVQ21", "LVQ3", "GLVQ", "GRLVQ", "GMLVQ"),
        *("LGRLVQ", "LGMLVQ", "GTLVQ", "RSLVQ", "SNPC", "CELVQ", "SNG", "SRNG"),
        *("MedianLVQ", "RelationalLVQ"),
    ],
    "model": ["Model", "load"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
