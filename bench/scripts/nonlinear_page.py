"""Measures the non-linear filters beside NPP, and rewrites the tables of docs/nonlinear.md.

Needs sluice-bench on PATH, NPP, cupy and cv2.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import cv2
from libraries import cupy_milliseconds
from npp import Npp
from page import DOCS, Results, measure, ms, rewrite, table
from sluice_bench import GREY, SHORTS, Array, Row, frames, run_bench, with_first_image

SIGMAS = (30, 3)  # For colour and for space.
IMAGES = {"u8 RGB": frames(), "u16": SHORTS, "f32": GREY}
STEPS = {
    "u8 RGB": [
        *(f"median:size={side}" for side in (3, 5, 7, 9, 15, 31)),
        f"bilateral:size=9,sigma_color={SIGMAS[0]},sigma={SIGMAS[1]}",
        "dilate:size=15",
        "dilate:size=15,shape=disk",
    ],
    "u16": ["median:size=15"],
    "f32": ["median:size=3", "median:size=15", "dilate:size=3"],
}
MEDIANS = (3, 5, 7, 9, 11, 15, 21, 31, 49, 63, 101)
# NPP's large medians take seconds, so they get this many rows, and their time is scaled up.
ROWS_FOR_SLOW_PEER = 512


def ways_in_npp(step: str, side: int, source: Any, result: Any) -> list[Callable[[], None]]:
    npp = Npp()
    if step.startswith("median"):
        return [npp.median(source, side, result)]
    if step.startswith("bilateral"):
        return [partial(npp.bilateral, source, side, SIGMAS, result)]
    y, x = cupy.ogrid[-(side // 2) : side // 2 + 1, -(side // 2) : side // 2 + 1]
    mask = (x * x + y * y <= ((side // 2) ** 2 if "disk" in step else side**2)).astype(cupy.uint8)
    ways: list[Callable[[], None]] = [partial(npp.dilate, source, mask, result)]
    return ways if "disk" in step else [*ways, partial(npp.maximum, source, side, result)]


def check(step: str, side: int, image: Array, ours: Array, theirs: Array) -> None:
    """NPP weighs a bilateral filter's colours in another way, so OpenCV judges that one."""
    allowed = 0
    if step.startswith("bilateral"):
        theirs, allowed = cv2.bilateralFilter(image, side, *SIGMAS), 1
    inner = (slice(side, len(theirs) - side), slice(side, -side))
    if (gap := abs(ours[inner].astype(float) - theirs[inner]).max()) > allowed:
        raise SystemExit(f"the peer differs by {gap} on {step}")


def beside_npp(images: str, step: str) -> Row:
    row, image, ours = with_first_image(*IMAGES[images], "--border=mirror", "--filter", step)
    side, times = row["k"], []
    with cupy.cuda.Stream(non_blocking=True):
        source, share = cupy.tile(cupy.asarray(image), (row["n"], 1, 1)), 1.0
        if step.startswith("median") and side > 9:
            share = ROWS_FOR_SLOW_PEER / len(source)
            source = source[: ROWS_FOR_SLOW_PEER + side - 1]
        result = cupy.zeros_like(source)
        for way in ways_in_npp(step, side, source, result):
            result.fill(0)
            times.append(cupy_milliseconds(way) / share)
            check(step, side, image, ours.reshape(image.shape), result[: len(image)].get())
    return row | {"npp_ms": min(times)}


def speed_table(results: Results) -> str:
    def cells(images: str, step: str) -> list[str]:
        row = results[f"{images} {step}"]
        times = [ms(row[key]) for key in ("floor_ms", "ms", "npp_ms")]
        return [f"{images}, `{step}`", *times, f"{row['npp_ms'] / row['ms']:.1f}"]

    headings = ["work", "floor", "Sluice", "NPP", "NPP over Sluice"]
    return table(headings, (cells(images, step) for images in STEPS for step in STEPS[images]))


def medians_table(results: Results) -> str:
    return table(
        ["side", *map(str, MEDIANS)],
        ([images, *(ms(row["ms"]) for row in results[images])] for images in IMAGES),
    )


def experiments() -> dict[str, Callable[[], object]]:
    sides = ("--filter=median:size={k}", "--border=mirror", "--k=" + ",".join(map(str, MEDIANS)))
    return {
        **{name: partial(run_bench, *flags, *sides) for name, flags in IMAGES.items()},
        **{
            f"{name} {step}": partial(beside_npp, name, step)
            for name in STEPS
            for step in STEPS[name]
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a JSON file; what it holds is not run again")
    results = measure(parser.parse_args().results, experiments())
    rewrite(DOCS / "nonlinear.md", {"speed": speed_table, "medians": medians_table}, results)


if __name__ == "__main__":
    main()
