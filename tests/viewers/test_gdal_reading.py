"""Sluice reads the samples that GDAL reads, and takes the same ones as missing."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from programs import Filter
from viewers import require

rasterio = require("rasterio")
pytestmark = pytest.mark.filterwarnings("ignore:Dataset has no geotransform")

SAMPLES = Path(os.environ.get("SLUICE_SAMPLES", "samples"))
LARGEST = float(np.finfo("f4").max)


def beside(value: float) -> list[float]:
    return list((np.array(value, "f4").view("i4") + np.arange(-10, 11, dtype="i4")).view("f4"))


EXTREMES = [-LARGEST, -3.40282e38, -3.4e38, -1e30, -np.inf, 5, 0]
CASES = [
    ("f4", "-9999", beside(-9999)),
    ("f4", "1", beside(1)),
    ("f4", "0.1", beside(0.1)),
    ("f4", "0", [0, 1e-38, -0.0]),
    *[("f4", text, EXTREMES) for text in ("-3.4e38", "-3.40282e+38", "-3,402823e+38", "-1.#INF")],
    *[("f4", text, EXTREMES) for text in ("-1.7976931348623157e+308", "+5", " 5 ", "none")],
    ("f8", "-9999", [-9999, -9999.0000001, -9999.004, -9999.006]),
    ("f8", "0", [0, 1e-300, 1]),
    ("i4", "2147483647", [2147483647, 2147483646, 0]),
    ("u4", "4294967295", [4294967295, 4294967290, 0]),
    *[("u1", text, [0, 1, 2, 255]) for text in ("1.7", "-1", "256", "nan", "255.4", "255.0")],
    ("i2", "-1.5", [-2, -1, 0]),
    ("i1", "255", [-1, 127]),
]


@pytest.mark.parametrize(("kind", "text", "values"), CASES)
def test_no_data(through: Filter, source: Path, kind: str, text: str, values: list) -> None:
    path = source / "a.tif"
    tifffile.imwrite(path, np.array([values], kind), extratags=[(42113, "s", 0, text, False)])
    with rasterio.open(path) as before:
        wanted = before.read_masks(1)
        infinite = np.isinf(before.read(1))
    # The first moves every valid sample, and so shows which ones Sluice took as missing.
    for step in ("identity:scale=0,offset=7", "identity", "box:size=1x3"):
        with rasterio.open(through(path, step=step)[0]) as after:
            # Zero times infinity is NaN, which is missing.
            expected = np.where(infinite & ("scale=0" in step), 0, wanted)
            assert after.read_masks(1).tolist() == expected.tolist(), step


def test_a_valid_result_is_moved_off_no_data(through: Filter, source: Path) -> None:
    values = np.array([beside(-9999)], "f4") / 2
    tifffile.imwrite(source / "a.tif", values, extratags=[(42113, "s", 0, "-9999", False)])
    with rasterio.open(through(source / "a.tif", step="identity:scale=2")[0]) as after:
        assert after.read_masks(1).all()
        assert np.allclose(after.read(1), values * 2, rtol=2e-6, atol=0)


def test_no_data_for_whole_pixels(through: Filter, source: Path) -> None:
    bands = np.zeros((3, 8, 8), "u1")
    bands[1, :, 4:] = 90
    with rasterio.open(source / "a.tif", "w", "GTiff", 8, 8, 3, dtype="uint8") as file:
        file.write(bands)
        file.update_tags(NODATA_VALUES="0 0 0")
    with rasterio.open(through(source / "a.tif", step="box")[0]) as after:
        assert np.array_equal(after.read_masks() > 0, [bands[1] > 0] * 3)
        assert np.array_equal(after.read()[:, :, 4:], bands[:, :, 4:])


def public_files() -> list[Path | None]:
    names = ("refused/fl*.tif", "refused/lzw*.tif", "geo/[cglr]*")
    return [path for name in names for path in sorted(SAMPLES.glob(name))] or [None]


@pytest.mark.parametrize("path", public_files(), ids=str)
def test_public_samples(through: Filter, path: Path | None) -> None:
    if path is None:
        pytest.skip("no samples")
    result, _ = through(path, "--palette", "keep")
    with rasterio.open(path) as before, rasterio.open(result) as after:
        wanted = before.read().astype(float)
        bits = int(before.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8))
        if bits < 8 and before.count > 1:
            wanted = np.round(wanted * 255 / (2**bits - 1))
        lossy = before.profile.get("compress") == "jpeg"
        assert abs(after.read() - wanted).max() <= (4 if lossy else 0)
        assert np.array_equal(after.dataset_mask() > 0, before.dataset_mask() > 0)
