"""Filters NumPy arrays and image files on a Sluice server."""

import importlib
from typing import TYPE_CHECKING

# A name's module loads on first use, so that only a program with a client pays for gRPC.
_MODULES = {
    "AsyncClient": "._async_client",
    "Chain": "._recipe",
    "Client": "._client",
    "Error": "._error",
    "ExtraResult": "._recipe",
    "Filter": "._catalogue",
    "Info": "._catalogue",
    "Options": "._recipe",
    "Parameter": "._catalogue",
    "Result": "._result",
    "Step": "._recipe",
}

# Spelled out, as type checkers cannot read it from the table.
__all__ = [
    "AsyncClient",
    "Chain",
    "Client",
    "Error",
    "ExtraResult",
    "Filter",
    "Info",
    "Options",
    "Parameter",
    "Result",
    "Step",
]

if TYPE_CHECKING:
    from ._async_client import AsyncClient
    from ._catalogue import Filter, Info, Parameter
    from ._client import Client
    from ._error import Error
    from ._recipe import Chain, ExtraResult, Options, Step
    from ._result import Result
else:  # A type checker that saw this would accept any name.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(_MODULES[name], __name__), name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
