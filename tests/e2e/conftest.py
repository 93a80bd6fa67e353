from collections.abc import Iterator
from pathlib import Path

import pytest
from programs import Server, serve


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
