"""Installs the Python client as a user would, so that a test runs what pip gave."""

import shutil
import sys
from pathlib import Path

from programs import environment, succeed

ROOT = Path(__file__).parents[2]


def install(folder: Path) -> str:
    """Builds a wheel from a git URL and installs it under `folder`. Returns its import path.

    The repository is a copy, so that it holds uncommitted work too.
    """
    repository = folder / "repository"
    litter = shutil.ignore_patterns("build", "*.egg-info", "*.binpb")
    for part in ("client/python", "common/formats", "proto"):
        shutil.copytree(ROOT / part, repository / part, ignore=litter)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    succeed(*git, "init")
    succeed(*git, "add", ".")
    succeed(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Copy")

    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-index", "--no-deps", "--no-cache-dir", "--no-build-isolation"]
    url = f"git+{repository.as_uri()}#subdirectory=client/python"
    succeed(*pip, "wheel", *offline, "-w", folder, url, env=environment(PROTOC="protoc"))
    succeed(*pip, "install", *offline, "--target", folder / "site", *folder.glob("*.whl"))
    return str(folder / "site")
