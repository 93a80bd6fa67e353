"""Filters NumPy arrays and image files on a Sluice server."""

from ._catalogue import Filter, Info, Parameter
from ._client import Client
from ._error import Error
from ._recipe import Chain, ExtraResult, Options, Step
from ._result import Result

__all__ = [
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
