"""Runs Sluice's programs, found on PATH, on this machine alone."""

import json
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE = 300  # Seconds.


@dataclass
class Server:
    pid: int
    tcp: str
    unix: str

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


@contextmanager
def serve(*flags: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as sink:
        listen = f"--listen=127.0.0.1:0,unix:{folder}/socket"
        command = ["sluice-server", "--backend=cuda", listen, "--shared-mib=8192", *flags]
        with subprocess.Popen(command, stderr=sink) as process:
            try:
                deadline = time.monotonic() + PATIENCE
                while len(addresses := re.findall(r"listening on (\S+)\n", log.read_text())) < 2:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise SystemExit(f"the server did not start: {log.read_text()}")
                    time.sleep(0.01)
                yield Server(process.pid, *addresses)
            finally:
                process.terminate()


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{done.stdout}{done.stderr}failed: {' '.join(map(str, command))}")
    return done.stdout


def load(address: str, *flags: str | Path) -> Any:
    """The JSON of `sluice load`. Stops the script where an image fails."""
    with tempfile.TemporaryDirectory() as folder:
        figures = Path(folder, "load.json")
        output_of("sluice", "load", "--server", address, "--json", figures, *flags)
        return json.loads(figures.read_text())


def echo(*flags: str) -> Any:
    return json.loads(output_of("sluice-echo", *flags))


def time_filter(source: Path, *flags: str) -> dict[str, Any]:
    """Times the whole command, and checks that every file has its result."""
    with tempfile.TemporaryDirectory(dir=source.parent) as out:
        command = ["sluice", "filter", str(source), "-o", out, *flags]
        start = time.monotonic()
        summary = output_of(*command)
        seconds = time.monotonic() - start
        count = len(list(source.iterdir()))
        if len(list(Path(out).iterdir())) != count:
            raise SystemExit(f"results are missing: {' '.join(command)}")
    return {"images": count, "seconds": seconds, "rate": count / seconds, "summary": summary}


def peak_mib_of_filter(source: Path, *flags: str) -> float:
    """Polled, as a child's own high-water mark starts from this process's."""
    with tempfile.TemporaryDirectory(dir=source.parent) as out:
        peak = 0
        with subprocess.Popen(["sluice", "filter", source, "-o", out, "-q", *flags]) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
                time.sleep(0.005)
        if process.returncode != 0:
            raise SystemExit("sluice filter failed")
        return peak / 1024
