"""Runs the programs in which users open results. `./dev viewers` installs them."""

import ast
import importlib
import os
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

JARS = Path(sys.prefix) / "share/viewers"
IMAGEJS = ["imagej-1.53", "imagej-1.54"]
JAVA_VIEWERS = [*IMAGEJS, "bioformats"]


def absent(name):
    """Skips the test or module, or fails it if SLUICE_REQUIRE_VIEWERS is 1."""
    if os.environ.get("SLUICE_REQUIRE_VIEWERS") == "1":
        pytest.fail(f"SLUICE_REQUIRE_VIEWERS is 1, but {name} is absent")
    pytest.skip(f"{name} is absent; run ./dev viewers", allow_module_level=True)


def require(module):
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        absent(module)


def open_all(viewer, paths):
    """What one of JAVA_VIEWERS shows of each file, which is nothing of one that it refuses."""
    jar = JARS / f"{viewer}.jar"
    if not jar.exists():
        absent(viewer)
    program = "OpenInImageJ.java" if viewer in IMAGEJS else "OpenInBioFormats.java"
    options = ["-Djava.awt.headless=true", "-Dfile.encoding=UTF-8", "-XX:TieredStopAtLevel=1"]
    done = subprocess.run(
        ["java", *options, "-cp", jar, Path(__file__).with_name(program)],
        input="\n".join(map(str, paths)),
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    lines = [line[5:] for line in done.stdout.splitlines() if line.startswith("SEEN ")]
    return dict(zip(paths, map(ast.literal_eval, lines), strict=True))


def checksums(planes):
    """As the viewers print them, for an array whose last two axes are a plane's."""
    stack = planes.reshape(-1, *planes.shape[-2:])
    return [zlib.crc32(plane.astype(">f4").tobytes()) for plane in stack]
