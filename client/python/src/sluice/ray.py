"""Filters the images of a Ray data set. It needs sluice-native, and does not import Ray."""

import importlib.util

if not importlib.util.find_spec("sluice_native"):
    raise ModuleNotFoundError("sluice.ray needs sluice-native, in place of sluice-client")

from sluice_native.ray_batches import Filter

__all__ = ["Filter"]
