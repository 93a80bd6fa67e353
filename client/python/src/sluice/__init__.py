"""Filters arrays and image files: on a Sluice server, or with sluice-native in this process."""

import importlib
import importlib.util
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

# Only sluice-native has these. They are not in `__all__`, where `filter` would hide Python's own.
_NATIVE_MODULES = {
    "Batch": "sluice_native.loader",
    "DeviceArray": "sluice_native.arrays",
    "Pipeline": "sluice_native.pipeline",
    "batches": "sluice_native.loader",
    "filter": "sluice_native.pipeline",
    "release_memory": "sluice_native.arrays",
    "set_threads": "sluice_native.pipeline",
}
if importlib.util.find_spec("sluice_native"):
    _MODULES |= _NATIVE_MODULES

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
    from sluice_native.arrays import DeviceArray as DeviceArray
    from sluice_native.arrays import release_memory as release_memory
    from sluice_native.loader import Batch as Batch
    from sluice_native.loader import batches as batches
    from sluice_native.pipeline import Pipeline as Pipeline
    from sluice_native.pipeline import filter as filter
    from sluice_native.pipeline import set_threads as set_threads

    from . import dask as dask
    from . import ray as ray
    from ._async_client import AsyncClient
    from ._catalogue import Filter, Info, Parameter
    from ._client import Client
    from ._error import Error
    from ._recipe import Chain, ExtraResult, Options, Step
    from ._result import Result
else:  # A type checker that saw this would accept any name.

    def __getattr__(name: str) -> object:
        if name in ("dask", "ray"):
            return importlib.import_module(f".{name}", __name__)
        if name not in _MODULES:
            advice = "; install sluice-native in place of sluice-client" * (name in _NATIVE_MODULES)
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}{advice}")
        value = globals()[name] = getattr(importlib.import_module(_MODULES[name], __name__), name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
