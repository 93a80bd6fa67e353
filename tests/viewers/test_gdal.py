"""Results as GDAL reads them."""

import itertools

import numpy as np
import pytest
import tifffile
from pictures import save
from viewers import require

rasterio = require("rasterio")

PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500_000, 0, -20, 4_000_000)}
TILES = {"tiled": True, "blockxsize": 32, "blockysize": 16}
SHRINK = ["-f", "crop:x=10,y=4,width=40,height=32", "-f", "resize:width=20,height=8,stretch=1"]


def create(path, pixels, **profile):
    count, height, width = pixels.shape
    dataset = rasterio.open(path, "w", "GTiff", width, height, count, dtype=pixels.dtype, **profile)
    dataset.write(pixels)
    return dataset


def flat(level, dtype="u2"):
    return np.full((1, 40, 70), level, dtype)


@pytest.fixture
def through(server, tmp_path):
    """Filters in.tif, and gives the open result and what was said."""

    def run(*flags):
        done = server.filter(tmp_path / "in.tif", "-o", tmp_path / "out.tif", "--quiet", *flags)
        return rasterio.open(tmp_path / "out.tif"), done.stderr

    return run


@pytest.mark.parametrize(
    "compression", [None, "none", "lzw", "deflate", "zstd", "packbits", "deflate_predictor"]
)
def test_every_kind_keeps_its_samples_tiles_and_compression(server, tmp_path, compression):
    (tmp_path / "in").mkdir()
    kinds = itertools.product(
        ["u1", "u2", "i2", "f4"], [1, 2, 3, 4, 5], ["pixel", "band"], [{}, TILES], ["none", "lzw"]
    )
    for number, (dtype, bands, interleave, blocks, compress) in enumerate(kinds):
        # Odd numbers, as colour is not kept under an alpha of zero.
        pixels = (np.random.default_rng(number).integers(2**15, size=(bands, 40, 70)) | 1).astype(
            dtype
        )
        profile = PLACE | blocks | {"interleave": interleave, "compress": compress}
        create(tmp_path / f"in/{number}.tif", pixels, **profile).close()
    flags = ["--tiff-compression", compression] if compression else []
    server.filter(tmp_path / "in", "-o", tmp_path / "out", "-f", "identity", *flags)
    for path in (tmp_path / "in").iterdir():
        with rasterio.open(path) as old, rasterio.open(tmp_path / "out" / path.name) as new:
            np.testing.assert_array_equal(new.read(), old.read(), strict=True)
            assert (new.crs, new.transform) == (old.crs, old.transform)
            assert new.colorinterp == old.colorinterp
            assert (new.block_shapes[0] == (16, 32)) == (old.block_shapes[0] == (16, 32))
            if compression or old.compression:
                assert (
                    new.profile.get("compress", "none") == (compression or "deflate").split("_")[0]
                )


@pytest.mark.parametrize(("dtype", "to"), [("u2", "u8"), ("u1", "u16"), ("u2", "f32")])
@pytest.mark.parametrize("scale", [1, 0.0001])
def test_physical_values_survive_another_type(through, tmp_path, dtype, to, scale):
    level = 10280 if dtype == "u2" else 40
    with create(tmp_path / "in.tif", flat(level, dtype), **PLACE) as source:
        source.scales, source.offsets, source.units = [scale], [-3], ["K"]
    result, said = through("-f", "gaussian", "--type", to)
    physical = result.read(1)[0, 0] * result.scales[0] + result.offsets[0]
    assert (physical, result.units, said) == (pytest.approx(level * scale - 3), ("K",), "")


def test_a_derivative_has_no_scale_offset_or_unit(through, tmp_path):
    with create(tmp_path / "in.tif", flat(9), **PLACE) as source:
        source.scales, source.offsets, source.units = [0.5], [-3], ["K"]
        source.set_band_description(1, "heat")
    result, said = through("-f", "sobel")
    assert (result.scales, result.offsets, result.units) == ((1,), (0,), (None,))
    assert result.descriptions == ("heat",)
    assert "scale, offset or unit was dropped" in said


def test_heights_keep_their_datum_while_they_are_heights(through, tmp_path):
    place = PLACE | {"crs": "EPSG:32633+5773"}
    with rasterio.open(
        tmp_path / "in.tif", "w", "GTiff", 70, 40, 1, dtype="uint16", **place
    ) as source:
        source.scales, source.offsets = [0.1], [100]  # After the pixels, GDAL would lose them.
        source.write(flat(2570))
    result, said = through("-f", "median", "--type", "u8")
    assert result.read(1)[0, 0] * result.scales[0] + result.offsets[0] == pytest.approx(357)
    assert ("EGM96" in result.crs.to_wkt(), said) == (True, "")
    result, said = through("-f", "sobel")
    assert (result.scales, result.offsets, result.crs.to_epsg()) == ((1,), (0,), 32633)
    assert "heights were dropped" in said


@pytest.mark.parametrize("raster", ["Area", "Point"])
def test_places_stay_after_a_crop_and_a_resize(through, tmp_path, raster):
    with create(tmp_path / "in.tif", flat(1), **PLACE) as source:
        source.update_tags(AREA_OR_POINT=raster)
    assert tuple(through(*SHRINK)[0].bounds) == (500_300, 3_999_280, 501_500, 3_999_920)

    point = rasterio.control.GroundControlPoint
    points = [point(4, 10, 1, 2), point(36, 50, 3, 4), point(20, 30, 5, 7)]
    with create(tmp_path / "in.tif", flat(1), gcps=points, crs="EPSG:4326") as source:
        source.update_tags(AREA_OR_POINT=raster)
    stored = rasterio.open(tmp_path / "in.tif").gcps[0]
    moved = [(p.row, p.col, p.x, p.y) for p in through(*SHRINK)[0].gcps[0]]
    assert len(moved) == len(points)
    assert moved == [((p.row - 4) / 4, (p.col - 10) / 2, p.x, p.y) for p in stored]


def test_a_camera_model_finds_the_same_ground(through, tmp_path):
    terms = np.eye(20).tolist()
    model = rasterio.rpc.RPC(
        0, 100, 45, 0.1, terms[0], terms[2], 19.5, 20, 9, 0.1, terms[0], terms[1], 34.5, 35
    )
    create(tmp_path / "in.tif", flat(1), rpcs=model).close()
    with (
        rasterio.transform.RPCTransformer(model) as before,
        rasterio.transform.RPCTransformer(through(*SHRINK)[0].rpcs) as after,
    ):
        row, column = before.rowcol(9.02, 45.03, op=float)
        assert after.rowcol(9.02, 45.03, op=float) == pytest.approx(
            ((row - 4) / 4, (column - 10) / 2)
        )


def test_a_map_that_is_turned_back_has_north_up_again(through, tmp_path):
    create(tmp_path / "in.tif", flat(7), **PLACE).close()
    turned, said = through("-f", "rotate:cw=90")
    assert (turned.transform, said) == (rasterio.Affine(0, 30, 500_000, 20, 0, 3_999_200), "")
    (tmp_path / "out.tif").replace(tmp_path / "in.tif")
    assert through("-f", "rotate:ccw=90")[0].transform == PLACE["transform"]
    assert "ModelPixelScaleTag" in tifffile.TiffFile(tmp_path / "out.tif").pages[0].tags


@pytest.mark.parametrize("pick", [(3, 2, 1, 0), (2, 1, 0), (3,), (1, 1)])
def test_bands_take_their_metadata_along(through, tmp_path, pick):
    names, scales = ["blue", "green", "red", "infrared"], [0.5, 2, 3, 4]
    with create(tmp_path / "in.tif", np.concatenate([flat(n) for n in range(4)]), **PLACE) as file:
        file.descriptions, file.scales = names, scales
        file.update_tags(wavelengths="490 560 665 842", sensor="MSI")
        for band in range(4):
            file.update_tags(band + 1, wavelength=band)
    result, said = through("-f", "channels:pick=" + " ".join(map(str, pick)))
    assert tuple(result.read()[:, 0, 0]) == pick
    assert result.descriptions == tuple(names[band] for band in pick)
    assert result.scales == tuple(scales[band] for band in pick)
    assert tuple(int(result.tags(band)["wavelength"]) for band in result.indexes) == pick
    assert result.tags() == {"AREA_OR_POINT": "Area", "sensor": "MSI"}
    assert "some of GDAL's metadata was dropped" in said


@pytest.mark.parametrize("step", ["rotate:cw=90", "rotate:ccw=90", "flip:direction=vertical"])
def test_a_world_file_follows_a_turn(server, source, out, step):
    pixels = np.zeros((40, 70), "u1")
    pixels[11, 23] = 255
    save(source / "a.png", pixels)
    (source / "a.pgw").write_text("30\n2\n3\n-20\n1000\n5000\n")
    server.filter(source, "-o", out, "--side-cars", "-f", step, "-f", "pad:width=90,height=81")
    with rasterio.open(source / "a.png") as before, rasterio.open(out / "a.png") as after:
        assert after.xy(*np.argwhere(after.read(1))[0]) == pytest.approx(before.xy(11, 23))
