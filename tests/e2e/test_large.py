"""Images of extreme shape and size, on the GPU where there is one."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import load, noise, save
from programs import Server, has_gpu, serve, skip_if_sanitized

MIB = 1 << 20
# The mean of a pixel's two neighbours on the diagonal from the top left.
DIAGONAL = "kernel:taps=0.5 0 0;0 0 0;0 0 0.5"


@pytest.mark.parametrize("name", ["line.png", "line.tif"])
@pytest.mark.parametrize("shape", [(1_000_000, 1), (1, 1_000_000)])
def test_a_line_of_a_million_pixels(
    server: Server, source: Path, out: Path, name: str, shape: tuple[int, int]
) -> None:
    line = noise(1_000_000) & 0xFE
    server.filter(save(source / name, line.reshape(shape)), "-o", out, "-f", DIAGONAL)
    halves = np.pad(line // 2, 1, "reflect")
    assert np.array_equal(load(out / name), (halves[:-2] + halves[2:]).reshape(shape))


@pytest.mark.skipif(
    os.environ.get("SLUICE_LARGE_TESTS") != "1", reason="needs SLUICE_LARGE_TESTS=1"
)
def test_a_scan_of_30000_by_30000_stays_within_the_budgets(source: Path, out: Path) -> None:
    skip_if_sanitized()
    side = 30_000
    # Row y is this line from y on, so every row differs and none need be kept.
    line = noise(2 * side) & 0xFE
    scan = tifffile.memmap(source / "scan.tif", shape=(side, side), dtype="u1")
    scan[:] = np.lib.stride_tricks.sliding_window_view(line, side)[:side]
    scan.flush()

    budgets = {"pool": 64, "file": 900, "large": 2600}
    with serve(*(f"--{name}-mib={mib}" for name, mib in budgets.items())) as server:
        server.filter(source / "scan.tif", "-o", out, "-f", DIAGONAL)
        peak = server.memory("VmHWM")
    print(f"the server's peak: {peak // MIB} MiB")
    assert peak <= (sum(budgets.values()) + (1536 if has_gpu() else 0)) * MIB

    got = load(out / "scan.tif")
    assert got.shape == scan.shape
    for y in range(side):
        above, below = (
            np.pad(scan[row] // 2, 1, "reflect")
            for row in (abs(y - 1), side - 1 - abs(side - 2 - y))
        )
        assert np.array_equal(got[y], above[:-2] + below[2:]), y
