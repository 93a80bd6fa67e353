"""What pip calls to build `sluice-native`: scikit-build-core in the environment of `./dev`, which
brings the compilers, and then auditwheel.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build

Settings = dict[str, str | list[str]]

# There is no hook for the metadata alone, as that too would need the environment's CMake.
build_sdist = build.build_sdist


def enter_environment() -> None:
    os.environ.pop("PYTHONPATH", None)  # pip's would hide the environment's own packages.
    listing = subprocess.run(["./dev", "run", "env", "-0"], stdout=subprocess.PIPE, check=True)
    for entry in listing.stdout.split(b"\0")[:-1]:
        name, _, value = entry.partition(b"=")
        os.environb[name] = value


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    enter_environment()
    settings: Settings = {
        "cmake.define.Python_EXECUTABLE": sys.executable,
        "cmake.define.Python3_EXECUTABLE": os.path.realpath(
            f"{os.environ['CONDA_PREFIX']}/bin/python"
        ),
        **(config_settings or {}),
    }
    if architectures := os.environ.get("SLUICE_CUDA_ARCHITECTURES"):
        settings["cmake.define.CMAKE_CUDA_ARCHITECTURES"] = architectures
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, build.build_wheel(folder, settings))
        tagged = Path(folder, "tagged")
        subprocess.run(["auditwheel", "repair", "--wheel-dir", tagged, plain], check=True)
        (wheel,) = tagged.iterdir()
        return Path(shutil.copy(wheel, wheel_directory)).name
