"""A crop that begins a chain spares the decoder work, and changes nothing else."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import load, noise, save
from programs import Filter, Server, run, succeed
from tiff_by_hand import HEIGHT, WIDTH, write_tiff

CROP = "crop:x=37,y=21,width=30,height=27"
PART = np.s_[21:48, 37:67]
CORPUS = Path(os.environ.get("SLUICE_CORPUS", "corpus"))
REAL = sorted(path for path in CORPUS.glob("*/*") if path.suffix in (".jpg", ".tif"))


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("subsampling", [0, 1, 2])
def test_a_jpeg(through: Filter, source: Path, subsampling: int, progressive: bool) -> None:
    path = save(
        source / "a.jpg", noise(90, 120, 3), subsampling=subsampling, progressive=progressive
    )
    assert np.array_equal(np.load(through(path, to="npy", step=CROP)[0]), load(path)[PART])


@pytest.mark.skipif(not shutil.which("cjpeg"), reason="no cjpeg")
def test_rarer_jpegs(server: Server, source: Path, out: Path, tmp_path: Path) -> None:
    picture = save(tmp_path / "a.ppm", noise(150, 120, 3))
    kinds = ["-sample 4x1", "-sample 1x2", "-sample 4x2", "-sample 1x4", "-sample 2x2,2x1,1x2"]
    kinds += [
        "-sample 3x1",
        "-grayscale -sample 2x2",
        "-precision 12",
        "-arithmetic",
        "-lossless 1",
    ]
    for number, kind in enumerate(kinds):
        succeed("cjpeg", *kind.split(), "-outfile", source / f"{number}.jpg", picture)
    server.filter(source, "-o", out / "whole", "--format", "npy")
    for x, y, side in [(0, 0, 1), (31, 15, 2), (40, 64, 32), (41, 63, 24), (119, 149, 1)]:
        crop = f"crop:x={x},y={y},width={side},height={side}"
        server.filter(source, "-o", out / "part", "--format", "npy", "-f", crop)
        for number, kind in enumerate(kinds):
            part, whole = (np.load(out / name / f"{number}.npy") for name in ("part", "whole"))
            assert np.array_equal(part, whole[y : y + side, x : x + side]), (kind, crop)


@pytest.mark.parametrize(
    "options",
    [{"rowsperstrip": 7}, {"tile": (16, 16)}, {"tile": (32, 16), "compression": "zlib"}],
)
@pytest.mark.parametrize("planar", [False, True])
def test_a_tiff(through: Filter, source: Path, options: dict, planar: bool) -> None:
    pixels = noise(90, 120, 3)
    stored = np.moveaxis(pixels, 2, 0) if planar else pixels
    tifffile.imwrite(source / "a.tif", stored, photometric="rgb", **options)
    assert np.array_equal(np.load(through(source / "a.tif", to="npy", step=CROP)[0]), pixels[PART])


def test_a_tiff_that_is_cut_short_elsewhere_is_refused(through: Filter, source: Path) -> None:
    path = source / "a.tif"
    for compression in (None, "zlib"):
        tifffile.imwrite(path, noise(90, 120), rowsperstrip=10, compression=compression)
        path.write_bytes(path.read_bytes()[:-100])
        assert "cut short" in through(path, step=CROP, status=1)[1]
    write_tiff(path, bytes(90 * 120 - 1), {WIDTH: 120, HEIGHT: 90})
    assert "a.tif" in through(path, step=CROP, status=1)[1]


@pytest.mark.parametrize(
    "steps", [[CROP, "gaussian:sigma=9"], ["box:size=31", CROP], [CROP, "bilateral"]]
)
def test_an_earlier_image_leaves_no_trace(through: Filter, source: Path, steps: list[str]) -> None:
    flags = [part for step in steps[1:] for part in ("-f", step)]
    results = []
    for stale in (0, 1e30, np.nan):
        tifffile.imwrite(source / "old.tif", np.full((400, 500), stale, "f4"))
        through(source / "old.tif")
        tifffile.imwrite(source / "a.tif", noise(400, 500) / np.float32(255), tile=(16, 16))
        result, said = through(source / "a.tif", *flags, step=steps[0])
        results.append(load(result))
        assert not said
    assert np.array_equal(results[0], results[1])
    assert np.array_equal(results[0], results[2])


@pytest.mark.skipif(not REAL, reason="no corpus")
def test_real_files(server: Server, out: Path) -> None:
    flags = ("--format", "tif", "--tiff-compression", "none", "--quiet")
    crop = ("-f", "crop:width=11,height=9")
    for folder in sorted({path.parent for path in REAL}):
        paths = [path for path in REAL if path.parent == folder]
        for name, first in (("early", ()), ("late", ("-f", "identity"))):
            run(*server.command(*paths, "-o", out / folder.name / name, *first, *crop, *flags))
    early = sorted(out.glob("*/early/*.tif"))
    assert len(early) == len(list(out.glob("*/late/*.tif"))) > len(REAL) / 2
    for path in early:
        np.testing.assert_array_equal(
            load(path), load(path.parents[1] / "late" / path.name), path.name
        )
