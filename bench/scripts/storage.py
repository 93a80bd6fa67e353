"""Measures tars beside folders, and buckets with and without latency, for docs/buckets.md.

Usage: PYTHONPATH=tests/e2e storage.py PHOTO [tars] [latency] [memory]
"""

import io
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from programs import has_gpu, peak_bytes, serve
from stores import delayed, forwarding, holding, rclone, serving, store_environment

STEP = ["-f", "gaussian:sigma=2", "--quiet"]
TURNS = 3


def jpegs(photo: Path, size: tuple[int, int]) -> list[bytes]:
    """With grain, so that 500x375 has about 73 KiB."""
    base = np.asarray(Image.open(photo).convert("RGB").resize(size))
    files = []
    for seed in range(32):
        grainy = base + np.random.default_rng(seed).normal(0, 9, base.shape)
        Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(
            file := io.BytesIO(), "JPEG", quality=90
        )
        files.append(file.getvalue())
    return files


def write_folder(folder: Path, files: list[bytes], count: int) -> None:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:06}.jpg").write_bytes(files[number % len(files)])


def write_tars(folder: Path, files: list[bytes], count: int, tars: int) -> None:
    folder.mkdir()
    for index in range(tars):
        with tarfile.open(folder / f"{index:03}.tar", "w") as tar:
            for number in range(index, count, tars):
                info = tarfile.TarInfo(f"{number:06}.jpg")
                info.size = len(files[number % len(files)])
                tar.addfile(info, io.BytesIO(files[number % len(files)]))


def seconds_of(*arguments: str | Path, env: dict[str, str] | None = None) -> float:
    start = time.monotonic()
    subprocess.run(["sluice", "filter", *arguments, *STEP], check=True, env=env)
    return time.monotonic() - start


def take_turns(count: int, runs: dict[str, Callable[[], float]]) -> None:
    """Prints the median rate of each, and its ratio to the first."""
    rates: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(TURNS):
        for name, run in runs.items():
            rates[name].append(count / run())
    first = statistics.median(next(iter(rates.values())))
    for name, own in rates.items():
        middle = statistics.median(own)
        spread = f"{min(own):,.0f} to {max(own):,.0f}"
        print(f"| {name} | {middle:,.0f} | {spread} | {middle / first:.2f} |", flush=True)


def tars(photo: Path, root: Path) -> None:
    files, count = jpegs(photo, (500, 375)), 110_000 if has_gpu() else 4000
    print(f"{count} files of {statistics.mean(map(len, files)) / 1024:.0f} KiB")
    write_folder(root / "folder", files, count)
    write_tars(root / "22 tars", files, count, 22)
    write_tars(root / "one tar", files, count, 1)

    def runner(name: str) -> Callable[[], float]:
        def run() -> float:
            shutil.rmtree(root / "out", ignore_errors=True)
            return seconds_of(root / name, "-o", root / "out")

        return run

    take_turns(count, {name: runner(name) for name in ("folder", "22 tars", "one tar")})


def latency(photo: Path, root: Path) -> None:
    count = 5000
    write_folder(root / "from", jpegs(photo, (500, 375)), count)

    def run(seconds: float) -> float:
        shutil.rmtree(root / "onto", ignore_errors=True)
        (root / "onto").mkdir()
        with rclone(root) as store, serving(delayed(forwarding(store), seconds)) as front:
            taken = seconds_of(
                "s3://from", "-o", "s3://onto", env=store_environment(front.endpoint)
            )
        if len(list((root / "onto").iterdir())) != count:
            sys.exit("some results are missing")
        return taken

    take_turns(count, {"no delay": lambda: run(0), "50 ms": lambda: run(0.05)})


def memory(photo: Path, _root: Path) -> None:
    """The client's peak, with a standing server. The store is in memory, as rclone lists slowly."""
    file = jpegs(photo, (64, 48))[0]
    with serve() as server:
        for count in (1000, 10_000, 100_000, 200_000):
            objects = {f"in/{number:06}.jpg": file for number in range(count)}
            with serving(holding(objects)) as front:
                command = server.command("s3://b/in", "-o", "s3://b/out", *STEP)
                peak = peak_bytes(*command, env=store_environment(front.endpoint))
            print(f"| {count:,} keys | {peak / 2**20:.1f} MiB |", flush=True)


def main() -> None:
    known = {measure.__name__: measure for measure in (tars, latency, memory)}
    for name in sys.argv[2:] or known:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as root:
            known[name](Path(sys.argv[1]), Path(root))


if __name__ == "__main__":
    main()
