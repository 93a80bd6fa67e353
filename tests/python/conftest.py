"""Installs the package as a user would, so that every test runs what pip gave."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from programs import PATIENCE, environment, run, serve

ROOT = Path(__file__).parents[2]


def must(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def install(folder):
    """Builds a wheel from a git URL. The repository is a copy, to hold uncommitted work too."""
    repository = folder / "repository"
    litter = shutil.ignore_patterns("build", "*.egg-info", "*.binpb")
    for part in ("client/python", "common/formats", "proto"):
        shutil.copytree(ROOT / part, repository / part, ignore=litter)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    must(*git, "init")
    must(*git, "add", ".")
    must(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Copy")

    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-index", "--no-deps", "--no-cache-dir", "--no-build-isolation"]
    url = f"git+{repository.as_uri()}#subdirectory=client/python"
    must(*pip, "wheel", *offline, "-w", folder, url, env=environment(PROTOC="protoc"))
    must(*pip, "install", *offline, "--target", folder / "site", *folder.glob("*.whl"))
    return str(folder / "site")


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
        must(
            *["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
            *["-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:sluice.example"],
            *["-keyout", f"{name}.key", "-out", f"{name}.pem", *signed],
            cwd=folder,
        )
    return folder
