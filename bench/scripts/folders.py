"""Folders of 1080p files for the benchmarks, and threads that run a peer over them."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from sluice_bench import Array

CORES = len(os.sched_getaffinity(0))
QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 90]
DISTINCT = 32


def frames(photo: Path) -> list[Array]:
    """1080p, with as much grain as makes a JPEG of about 475 KB."""
    base = cv2.resize(cv2.imread(str(photo)), (1920, 1080), interpolation=cv2.INTER_AREA)
    grain = np.random.default_rng(1).standard_normal(base.shape, np.float32)

    def grainy(strength: float, shift: int = 0) -> Array:
        return np.asarray(np.roll((base + strength * grain).clip(0, 255), shift, 1), np.uint8)

    def miss(strength: float) -> int:
        return abs(len(cv2.imencode(".jpg", grainy(strength), QUALITY)[1]) - 475_000)

    strength = min((step / 4 for step in range(20)), key=miss)
    return in_parallel(lambda index: grainy(strength, 53 * index), DISTINCT)


def in_parallel[T](task: Callable[[int], T], count: int) -> list[T]:
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(CORES) as threads:
        return list(threads.map(task, range(count)))


def rate_of(task: Callable[[int], object], count: int) -> float:
    in_parallel(task, CORES)
    start = time.monotonic()
    in_parallel(task, count)
    return count / (time.monotonic() - start)


def encode(images: list[Array], suffix: str) -> list[Array]:
    settings = QUALITY if suffix == ".jpg" else []
    return in_parallel(lambda i: cv2.imencode(suffix, images[i], settings)[1], len(images))


@contextmanager
def folder_of(files: list[Array], suffix: str, count: int) -> Iterator[Path]:
    """In memory, each file with bytes of its own."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as root:
        (folder := Path(root, "in")).mkdir()
        in_parallel(lambda i: (folder / f"{i}{suffix}").write_bytes(files[i % len(files)]), count)
        yield folder
