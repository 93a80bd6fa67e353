"""Every test here runs the package as pip installs it."""

import os
import sys
import tempfile
from pathlib import Path

import pytest
from programs import PATIENCE, serve, succeed
from python_client import install


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["PYTHONPATH"] = site = install(Path(folder.name))
    sys.path.insert(0, site)


@pytest.fixture(scope="session")
def server():
    with serve() as shared:
        yield shared


@pytest.fixture
def client(server):
    import sluice

    with sluice.Client(server.address, timeout=PATIENCE) as shared:
        yield shared


@pytest.fixture(scope="session")
def secrets(tmp_path_factory):
    """A token, an authority, and its certificates for a client and for `sluice.example`."""
    folder = tmp_path_factory.mktemp("secrets")
    (folder / "token.txt").write_text("s3cret\n")
    for name in ("ca", "server", "client"):
        signed = [] if name == "ca" else ["-CA", "ca.pem", "-CAkey", "ca.key"]
        succeed(
            *["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
            *["-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:sluice.example"],
            *["-keyout", f"{name}.key", "-out", f"{name}.pem", *signed],
            cwd=folder,
        )
    return folder
