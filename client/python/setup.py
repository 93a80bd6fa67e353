"""Compiles the wire contract into the package. PROTOC names another compiler than pip's."""

import os
import subprocess
import sys
from pathlib import Path

from setuptools import setup

PROTO = Path("../../proto")
CONTRACT = Path("src/sluice/contract.binpb")

if not Path("PKG-INFO").exists():  # An sdist has no proto, and carries the compiled contract.
    compiler = os.environ.get("PROTOC")
    protoc = [compiler] if compiler else [sys.executable, "-m", "grpc_tools.protoc"]
    subprocess.run([*protoc, f"-I{PROTO}", f"-o{CONTRACT}", "sluice/v1/sluice.proto"], check=True)

setup()
