"""The fixtures that the tests here share with those in other folders."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from programs import Filter, Server, environment, run, serve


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

    def filter_one(
        path: Path, *flags: str, to: str = "", step: str = "identity", status: int = 0
    ) -> tuple[Path, str]:
        form = ["--format", to] if to else []
        done = server.filter(path, "-o", out, "-f", step, "--quiet", *form, *flags, status=status)
        return out / (f"{path.stem}.{to}" if to else path.name), done.stderr

    return filter_one


def examples(page, language, address):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    return re.findall(f"```{language}\n(.*?)```", text.replace("127.0.0.1:50051", address), re.S)


@pytest.fixture
def follow(server, tmp_path, monkeypatch):
    """Runs the shell block of docs/examples.md that has this word."""
    monkeypatch.chdir(tmp_path)

    def block_with(word):
        (block,) = [b for b in examples("examples.md", "sh", server.address) if word in b]
        done = run("sh", "-c", block, env=environment(SLUICE_SERVER=server.address))
        assert done.returncode == 0, done.stderr

    return block_with
