"""Measures the non-linear filters beside NPP, and rewrites the table of docs/nonlinear.md.

Needs sluice-bench on PATH, NPP, cupy and cv2.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import cv2
import numpy as np
from libraries import cupy_milliseconds
from npp import Npp
from page import DOCS, Results, measure, rewrite, table
from sluice_bench import Array, Row, run_bench

COUNT, HEIGHT, WIDTH = 32, 1080, 1920
SIGMAS = (30, 3)  # For colour and for space.
STEPS = {
    "median:size=3": 3,
    "median:size=5": 5,
    "median:size=7": 7,
    "median:size=9": 9,
    f"bilateral:size=9,sigma_color={SIGMAS[0]},sigma={SIGMAS[1]}": 9,
    "dilate:size=15": 15,
    "dilate:size=15,shape=disk": 15,
}


def ways_in_npp(step: str, source: Any, result: Any) -> list[Callable[[], None]]:
    npp, side = Npp(), STEPS[step]
    if step.startswith("median"):
        return [npp.median(source, side, result)]
    if step.startswith("bilateral"):
        return [partial(npp.bilateral, source, side, SIGMAS, result)]
    y, x = cupy.ogrid[-(side // 2) : side // 2 + 1, -(side // 2) : side // 2 + 1]
    mask = (x * x + y * y <= ((side // 2) ** 2 if "disk" in step else side**2)).astype(cupy.uint8)
    ways: list[Callable[[], None]] = [partial(npp.dilate, source, mask, result)]
    return ways if "disk" in step else [*ways, partial(npp.maximum, source, side, result)]


def check(step: str, image: Array, ours: Array, theirs: Array) -> None:
    """NPP weighs a bilateral filter's colours in another way, so OpenCV judges that one."""
    allowed = 0
    if step.startswith("bilateral"):
        theirs, allowed = cv2.bilateralFilter(image, STEPS[step], *SIGMAS), 1
    inner = (slice(STEPS[step], -STEPS[step]),) * 2
    if (gap := abs(ours[inner].astype(int) - theirs[inner]).max()) > allowed:
        raise SystemExit(f"the peer differs by {gap} on {step}")


def beside_npp(step: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        images = [f"--n={COUNT}", f"--h={HEIGHT}", f"--w={WIDTH}", "--type=u8", "--channels=3"]
        row: Row = run_bench(
            *images, "--border=mirror", "--verify", "--filter", step, "--dump", folder
        )[0]
        image, ours = (
            np.fromfile(Path(folder) / name, np.uint8).reshape(HEIGHT, WIDTH, 3)
            for name in ("input.raw", "output-0.raw")
        )
    times = []
    with cupy.cuda.Stream(non_blocking=True):
        source = cupy.tile(cupy.asarray(image), (COUNT, 1, 1))
        result = cupy.zeros_like(source)
        for way in ways_in_npp(step, source, result):
            result.fill(0)
            times.append(cupy_milliseconds(way))
            check(step, image, ours, result[:HEIGHT].get())
    return row | {"npp_ms": min(times)}


def speed_table(results: Results) -> str:
    def cells(step: str, row: Row) -> list[str]:
        times = [f"{row[key]:.3g}" for key in ("floor_ms", "ms", "npp_ms")]
        return [f"`{step}`", *times, f"{row['npp_ms'] / row['ms']:.1f}"]

    headings = ["step", "floor", "Sluice", "NPP", "NPP over Sluice"]
    return table(headings, (cells(step, results[step]) for step in STEPS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a JSON file; what it holds is not run again")
    results = measure(parser.parse_args().results, {s: partial(beside_npp, s) for s in STEPS})
    rewrite(DOCS / "nonlinear.md", {"speed": speed_table}, results)


if __name__ == "__main__":
    main()
