"""f16, f64, i32, u32 and bool in GDAL, in OpenEXR's own module and in imagecodecs."""

from pathlib import Path

import numpy as np
import pytest
from pictures import noise, save
from programs import Filter
from test_exr import FILES, NO_SAMPLES, parts, plane, written
from viewers import require

rasterio = require("rasterio")
imagecodecs = require("imagecodecs")
pytestmark = pytest.mark.filterwarnings("ignore:Dataset has no geotransform")

CROP = "crop:x=3,y=2,width=21,height=11"
PART = np.s_[..., 2:13, 3:24]
KEEP = ("--type", "keep")


def write_map(path: Path, bands, mask=None, **options) -> Path:
    count, height, width = bands.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500, 0, -10, 900)}
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=bands.dtype, **place, **options
    ) as file:
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
    return path


@pytest.mark.parametrize("step", [CROP, "box"])
@pytest.mark.parametrize(
    ("kind", "nodata"),
    [("u4", 4294967295), ("i4", -2147483647), ("f8", -1.7976931348623157e308), ("f8", np.nan)],
)
def test_gdal_finds_the_same_samples_missing(through: Filter, source: Path, kind, nodata, step):
    bands = (np.stack([plane(0, "f8"), plane(1, "f8")]) * 2**30).astype(kind)
    bands[:, :20, :16] = nodata  # One whole tile, which the file leaves out.
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    path = write_map(source / "a.tif", bands, nodata=nodata, compress="deflate", **tiles)
    part = PART if step == CROP else ...
    with rasterio.open(path) as before, rasterio.open(through(path, *KEEP, step=step)[0]) as after:
        assert after.dtypes == before.dtypes
        np.testing.assert_equal(after.nodata, nodata)
        np.testing.assert_array_equal(after.read_masks(), before.read_masks()[part])
        if step == CROP:
            np.testing.assert_array_equal(after.read(), bands[PART])


@pytest.mark.parametrize("step", [CROP, "box"])
@pytest.mark.parametrize("kind", ["u4", "i4", "f8"])
def test_a_mask_stays(through: Filter, source: Path, kind: str, step: str) -> None:
    bands, mask = np.full((2, 37, 50), 1000, kind), plane(2) > 0.3
    path = write_map(source / "a.tif", bands * mask, mask)
    with rasterio.open(through(path, *KEEP, step=step)[0]) as after:
        assert after.dtypes == (bands.dtype.name,) * 2
        valid = after.read_masks(1) > 0
        np.testing.assert_array_equal(valid, mask[PART] if step == CROP else mask)
        np.testing.assert_allclose(after.read()[:, valid], 1000, rtol=1e-5)


def test_a_map_of_one_bit(through: Filter, source: Path) -> None:
    bands = (np.stack([plane(0), plane(1)]) > 0.5).astype("u1")
    path = write_map(source / "a.tif", bands, nbits=1, nodata=0, compress="deflate")
    with rasterio.open(through(path, *KEEP, step=CROP)[0]) as after:
        assert (after.tags(1, "IMAGE_STRUCTURE")["NBITS"], after.nodata) == ("1", 0)
        np.testing.assert_array_equal(after.read(), bands[PART])


@pytest.mark.parametrize(
    "kinds",
    [
        dict.fromkeys("RGBA", "f2"),
        {"id": "u4", "part": "u4"},
        dict.fromkeys("RGB", "f2") | {"Z": "f4"},
    ],
    ids=["half", "uint", "mixed"],
)
def test_each_exr_channel_keeps_its_type(through: Filter, source: Path, kinds: dict) -> None:
    channels = {
        name: (plane(seed, "f8") * (2**32 if kind == "u4" else 1)).astype(kind)
        for seed, (name, kind) in enumerate(kinds.items())
    }
    path = written(source / "a.exr", channels)
    result, said = through(path, *KEEP, step=CROP)
    ((_, found),) = parts(result)
    for name, wanted in channels.items():
        np.testing.assert_array_equal(found[name], wanted[PART], strict=True)
    assert not said
    ((_, blurred),) = parts(through(path, *KEEP, step="box")[0])
    for name, wanted in channels.items():
        assert blurred[name].dtype == wanted.dtype
        assert blurred[name][5, 5] == pytest.approx(wanted[4:7, 4:7].astype("f8").mean(), rel=1e-3)


@pytest.mark.parametrize("path", FILES or [NO_SAMPLES], ids=lambda path: path and path.name)
def test_real_exr_files_keep_their_halves(through: Filter, path: Path) -> None:
    ((_, wanted),), ((_, found),) = parts(path), parts(through(path, *KEEP)[0])
    if "RY" in wanted:
        assert {channel.dtype.name for channel in found.values()} == {"float16"}
        return
    for name in wanted:
        np.testing.assert_array_equal(found[name], wanted[name], strict=True)


@pytest.mark.parametrize("top", [255, 65535])
def test_alpha_reaches_1_in_halves(through: Filter, source: Path, top: int) -> None:
    pixels = noise(8, 8, 4).astype("u1" if top == 255 else "u2")
    pixels[..., 3] = top
    pixels[0, 0, 3] = top // 5
    (source / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    ((_, found),) = parts(through(source / "a.png", "--type", "f16", to="exr")[0])
    np.testing.assert_allclose(found["A"], pixels[..., 3] / top, rtol=1e-3)
    assert found["A"][1, 1] == 1
    np.testing.assert_allclose(found["R"], pixels[..., 0] * (pixels[..., 3] / top), rtol=2e-3)


def test_halves_are_divided_by_alpha_for_a_tiff(through: Filter, source: Path) -> None:
    channels = {name: plane(seed, "f2") / 2 for seed, name in enumerate("RGB")}
    path = written(source / "a.exr", channels | {"A": np.full((37, 50), 0.5, "f2")})
    found = imagecodecs.imread(through(path, *KEEP, to="tif")[0])
    np.testing.assert_array_equal(found[..., 0], channels["R"] * 2, strict=True)


HALVES = np.arange(2**16, dtype="u2").view("f2").reshape(256, 256)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_halves_pass_through_jpeg_xl(through: Filter, source: Path, channels: int) -> None:
    sound = np.isfinite(HALVES) & ((abs(HALVES) < 2**-15) | (abs(HALVES) >= 2**-14))
    pixels = np.dstack([np.where(sound, HALVES, np.float16(1))] * channels)
    np.save(source / "a.npy", pixels)
    result, _ = through(source / "a.npy", *KEEP, to="jxl")
    again, said = through(result.rename(source / "b.jxl"), *KEEP)
    found = np.atleast_3d(imagecodecs.jpegxl_decode(again.read_bytes()))
    np.testing.assert_array_equal(found, pixels, strict=True)
    assert not said


def test_other_halves_keep_their_numbers_as_f32(through: Filter, source: Path) -> None:
    np.save(source / "a.npy", HALVES)
    result, said = through(source / "a.npy", *KEEP, to="jxl")
    np.testing.assert_array_equal(imagecodecs.jpegxl_decode(result.read_bytes()), HALVES)
    assert "the JPEG XL has f32 samples" in said


def test_lossy_jpeg_xl_of_halves(through: Filter, source: Path) -> None:
    ramp = np.dstack([np.tile(np.arange(256, dtype="u1"), (64, 1))] * 3)
    flags = ("--type", "f16", "--quality", "90")
    path = save(source / "a.png", ramp)
    result, said = through(path, *flags, to="jxl", step=f"identity:scale={1 / 255}")
    found = imagecodecs.jpegxl_decode(result.read_bytes())
    assert found.dtype == "f2"
    np.testing.assert_allclose(found, ramp / 255, atol=0.03)
    assert not said


def test_deep_jpeg_2000(through: Filter, source: Path) -> None:
    pixels = (plane(0, "f8") * 2**20).astype("u4")
    (source / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(pixels, level=0, bitspersample=20))
    wanted = imagecodecs.jpeg2k_decode((source / "a.jp2").read_bytes())
    found = np.load(through(source / "a.jp2", *KEEP, to="npy")[0])
    np.testing.assert_array_equal(found, wanted, strict=True)
    assert "cannot hold u32" in through(source / "a.jp2", *KEEP, status=1)[1]
