"""Puts NumPy's arrays into each framework, and gets them back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest


@dataclass
class Framework:
    name: str
    put: Callable
    get: Callable = np.asarray

    def require_views(self, negative=False):
        if self.name.startswith("jax") or (negative and self.name.startswith("torch")):
            pytest.skip("it has no such views")


def _torch(device):
    torch = pytest.importorskip("torch")
    return Framework(
        "torch", lambda array: torch.from_numpy(array.copy()).to(device), lambda t: t.cpu().numpy()
    )


def _cupy():
    cupy = pytest.importorskip("cupy")
    return Framework("cupy", cupy.array, cupy.asnumpy)


def _jax(platform):
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    return Framework("jax", lambda array: jax.device_put(array, jax.devices(platform)[0]))


FRAMEWORKS = {
    "numpy": lambda: Framework("numpy", np.array),
    "torch-cpu": lambda: _torch("cpu"),
    "torch-cuda": lambda: _torch("cuda"),
    "cupy": _cupy,
    "jax-cpu": lambda: _jax("cpu"),
    "jax-cuda": lambda: _jax("cuda"),
}
ON_GPU = {"torch-cuda", "cupy", "jax-cuda"}


def on_host(images):
    """A batch's images."""
    if isinstance(images, np.ndarray):
        return images
    return pytest.importorskip("torch").from_dlpack(images).cpu().numpy()
