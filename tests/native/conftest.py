"""Every test here runs what the wheel holds: as pip installed it, or else from this build."""

import importlib.util
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from frameworks import FRAMEWORKS, ON_GPU
from programs import require_gpu, succeed


def pytest_configure(config):
    if importlib.util.find_spec("sluice_native"):
        return
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    build = Path(shutil.which("sluice")).parents[1]
    succeed("cmake", "--install", build, "--component", "wheel", "--prefix", folder.name)
    os.environ["PYTHONPATH"] = folder.name
    sys.path.insert(0, folder.name)


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    if request.param in ON_GPU:
        require_gpu()
    return FRAMEWORKS[request.param]()


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        require_gpu()
    return request.param


@pytest.fixture
def torch():
    require_gpu()
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    require_gpu()
    return pytest.importorskip("cupy")
