"""Blurs a map that is larger than memory beside vips, and rewrites the table of docs/blocks.md.

python blocks.py FOLDER results.json [--side N]
"""

import argparse
import contextlib
import os
import re
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import page
import rasterio
from rasterio.windows import Window

TILE = 512
SIGMA = 2
REACH = 4 * SIGMA
CASES = {"Tiles": False, "Tiles and overviews": True}


def write_map(path: Path, side: int, overviews: bool) -> None:
    strip = np.random.default_rng(0).integers(1000, 5000, (TILE, side), np.uint16)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.5, 0, 4e5, 0, -0.5, 5e6)}
    layout = {"tiled": True, "blockxsize": TILE, "blockysize": TILE, "bigtiff": "yes"}
    with rasterio.open(path, "w", "GTiff", side, side, 1, dtype="uint16", **place, **layout) as out:
        for top in range(0, side, TILE):
            rows = np.roll(strip, top // TILE, 1)[: side - top]
            out.write(rows, 1, window=Window(0, top, side, len(rows)))
        if overviews:
            levels = (side // TILE).bit_length()
            out.build_overviews([2 << level for level in range(levels)])


def blurred(samples: Any) -> Any:
    taps = np.exp(-(np.arange(-REACH, REACH + 1) ** 2) / (2 * SIGMA**2))
    samples = np.pad(samples, REACH, "reflect")
    for axis in (0, 1):
        samples = np.apply_along_axis(np.convolve, axis, samples, taps / taps.sum(), "valid")
    return samples


def check(source: Path, result: Path) -> None:
    """As GDAL reads it: its place, its overviews, and the samples at corners and across seams."""
    with rasterio.open(source) as before, rasterio.open(result) as after:
        facts = [(f.crs, f.transform, f.block_shapes, f.overviews(1)) for f in (before, after)]
        if facts[0] != facts[1]:
            raise SystemExit(f"the result has {facts[1]}, and not {facts[0]}")
        side, part = before.width, min(before.width, 2500)
        for corner in (0, (side - part) // 2, side - part):
            window = Window(corner, corner, part, part)
            error = blurred(before.read(1, window=window)) - after.read(1, window=window)
            inner = slice(REACH if corner else 0, None if corner + part == side else -REACH)
            if abs(error[inner, inner]).max() > 1:
                raise SystemExit(f"the result is wrong near {corner}")


def peaks_of(pid: int) -> dict[int, int]:
    """The most KiB that have been resident in a process, and in each of its children."""
    peaks = {}
    with contextlib.suppress(OSError):
        for peak in re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peaks[pid] = int(peak)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                peaks |= peaks_of(int(child))
    return peaks


def timed(*command: str | Path) -> dict[str, float]:
    os.sync()
    peaks: dict[int, int] = {}
    start = time.monotonic()
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            peaks |= peaks_of(process.pid)
            time.sleep(0.05)
    seconds = time.monotonic() - start
    if process.returncode != 0:
        raise SystemExit(f"{command[0]} failed")
    os.sync()
    return {
        "seconds": seconds,
        "synced": time.monotonic() - start,
        "mib": sum(peaks.values()) / 1024,
    }


def measure(parent: Path, side: int, overviews: bool) -> dict[str, dict[str, float]]:
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        write_map(source := Path(folder, "map.tif"), side, overviews)
        result = Path(folder, "result.tif")
        blur = ["-f", f"gaussian:sigma={SIGMA}", "--tiff-compression=none", "--impl=cpu", "-q"]
        runs = {"Sluice": timed("sluice", "filter", source, "-o", result, *blur)}
        check(source, result)
        layout = f"bigtiff,tile,tile-width={TILE},tile-height={TILE}" + ",pyramid" * overviews
        result.unlink()
        runs["vips"] = timed("vips", "gaussblur", source, f"{result}[{layout}]", str(SIGMA))
        return runs


def table_of(results: page.Results) -> str:
    return page.table(
        ["File", "Program", "Seconds", "Until it is on the disk", "Peak memory, MiB"],
        [
            (case, program, f"{run['seconds']:.1f}", f"{run['synced']:.1f}", f"{run['mib']:.0f}")
            for case in CASES
            for program, run in results[case].items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--side", type=int, default=60_000)
    arguments = parser.parse_args()
    run = partial(measure, arguments.folder, arguments.side)
    results = page.measure(
        arguments.results, {case: partial(run, overviews) for case, overviews in CASES.items()}
    )
    print(table_of(results))
    page.rewrite(page.DOCS / "blocks.md", {"blocks": table_of}, results)


if __name__ == "__main__":
    main()
