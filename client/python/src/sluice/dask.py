"""Filters Dask arrays, lazily. It needs sluice-native and Dask."""

import importlib.util

if not importlib.util.find_spec("sluice_native"):
    raise ModuleNotFoundError("sluice.dask needs sluice-native, in place of sluice-client")
if not importlib.util.find_spec("dask"):
    raise ModuleNotFoundError("sluice.dask needs Dask; install sluice-native[dask]")

from sluice_native.dask_arrays import filter

__all__ = ["filter"]
