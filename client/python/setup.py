"""Puts the compiled wire contract and the table of formats into the package.

PROTOC names another compiler than pip's.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import setup

PROTO = Path("../../proto")
CONTRACT = Path("src/sluice/contract.binpb")
FORMATS = Path("../../common/formats/formats.json")

if not Path("PKG-INFO").exists():  # An sdist has both already, and not their sources.
    compiler = os.environ.get("PROTOC")
    protoc = [compiler] if compiler else [sys.executable, "-m", "grpc_tools.protoc"]
    subprocess.run([*protoc, f"-I{PROTO}", f"-o{CONTRACT}", "sluice/v1/sluice.proto"], check=True)
    shutil.copyfile(FORMATS, CONTRACT.with_name(FORMATS.name))

setup()
