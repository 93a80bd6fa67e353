"""Runs the real `sluice` and `sluice-server`, found on PATH."""

import ctypes
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

PATIENCE = 120  # Seconds after which a program is taken to hang.

Argument = str | Path
Filter = Callable[..., tuple[Path, str]]  # The fixture `through`.
Finished = subprocess.CompletedProcess[str]


def environment(**variables: str) -> dict[str, str]:
    """This process's, without the settings that would change what a test does.

    Most tests are too small to open a GPU by themselves, and would never try it.
    """
    own = {k: v for k, v in os.environ.items() if not k.startswith("SLUICE_")}
    return own | ({"SLUICE_OPEN_GPUS": "first"} if has_gpu() else {}) | variables


def run(*command: Argument, **options: Any) -> Finished:
    options.setdefault("env", environment())
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=PATIENCE, check=False, **options
    )


def succeed(*command: Argument, **options: Any) -> None:
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def started(*command: Argument, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    options.setdefault("env", environment())
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def on_loopback(server: Any) -> Iterator[str]:
    """Runs a grpc.Server of the test's own, and gives its address."""
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None).wait()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def is_sanitized() -> bool:
    return bool({"ASAN_OPTIONS", "TSAN_OPTIONS"} & set(os.environ))


def skip_if_sanitized() -> None:
    """For tests of how much memory a program takes."""
    if is_sanitized():
        pytest.skip("a sanitizer adds memory of its own")


def peak_bytes(*command: str | Path, env: dict[str, str] | None = None) -> int:
    """Runs a command that must succeed, and gives its peak of resident memory.

    `ru_maxrss` would count the memory of the process that forked it.
    """
    with subprocess.Popen(command, env=env or environment()) as process:
        peak = 0
        while process.poll() is None:
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) << 10
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
    assert process.returncode == os.EX_OK
    return peak


def require_stamps(folder: Path) -> None:
    """Skips the test where results cannot carry their extended attribute."""
    try:
        os.setxattr(folder, "user.test", b"")
    except OSError:
        pytest.skip("the file system has no extended attributes")


def has_gpu() -> bool:
    """Asks the driver, so that a server that wrongly finds no GPU fails instead of skipping."""
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def require_gpu() -> None:
    """Skips the test where there is no GPU, or fails it if SLUICE_REQUIRE_GPU is 1."""
    if has_gpu():
        return
    if os.environ.get("SLUICE_REQUIRE_GPU") == "1":
        pytest.fail("SLUICE_REQUIRE_GPU is 1, but the driver finds no GPU")
    pytest.skip("no GPU")


def coded_on_gpu(summary: str) -> tuple[int, int]:
    """How many images it decoded, and how many it encoded."""
    counts = re.search(r"(\d+) decoded and (\d+) encoded on the GPU", summary)
    return (int(counts[1]), int(counts[2])) if counts else (0, 0)


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    address: str
    log_file: Path

    def log(self) -> str:
        return self.log_file.read_text()

    def memory(self, field: str = "VmRSS") -> int:
        """In bytes. VmHWM is the peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) << 10

    def command(self, *arguments: Argument) -> list[Argument]:
        return ["sluice", "filter", "--server", self.address, *arguments]

    def filter(self, *arguments: Argument, status: int = 0, **options: Any) -> Finished:
        done = run(*self.command(*arguments), **options)
        assert done.returncode == status, done.stderr
        return done

    def is_idle(self) -> bool:
        usage = run("sluice", "info", "--server", self.address).stdout.partition("in use\n")[2]
        return {line.split()[1] for line in usage.splitlines()} == {"0"}


@contextmanager
def serve(
    *flags: Argument, listen: str = "127.0.0.1:0", program: str = "sluice-server", **options: Any
) -> Iterator[Server]:
    with (
        tempfile.NamedTemporaryFile() as log,
        started(program, "--listen", listen, *flags, stderr=log, **options) as process,
    ):

        def addresses() -> list[str]:
            text = Path(log.name).read_text()
            assert process.poll() is None, text
            return re.findall(r'listening on ([^\s"]+)\S*\n', text)

        wait_until(addresses)
        yield Server(process, addresses()[0], Path(log.name))
