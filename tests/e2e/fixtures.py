"""The fixtures that the tests here share with those in tests/viewers."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from programs import Filter, Server, serve


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    """On the GPU where there is one."""
    with serve() as shared:
        yield shared


@pytest.fixture
def source(tmp_path: Path) -> Path:
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path: Path) -> Path:
    return tmp_path / "out"


@pytest.fixture
def through(server: Server, out: Path) -> Filter:
    """Gives the result's path, and what was said of it."""

    def run(
        path: Path, *flags: str, to: str = "", step: str = "identity", status: int = 0
    ) -> tuple[Path, str]:
        form = ["--format", to] if to else []
        done = server.filter(path, "-o", out, "-f", step, "--quiet", *form, *flags, status=status)
        return out / (f"{path.stem}.{to}" if to else path.name), done.stderr

    return run
