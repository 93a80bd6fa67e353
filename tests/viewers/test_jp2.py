"""JPEG 2000, beside imagecodecs, Pillow and GDAL."""

import io
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from pictures import load, noise, save
from PIL import Image, ImageOps
from programs import Filter
from viewers import require

codecs = require("imagecodecs")
rasterio = require("rasterio")

FILES = sorted(Path(os.environ.get("SLUICE_SAMPLES", "samples")).glob("jp2/*"))
GEO_UUID = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
NO_SAMPLES = pytest.param(None, marks=pytest.mark.skip(reason="no samples"))


def decoded(path: Path):
    return codecs.jpeg2k_decode(path.read_bytes())


def box(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", 8 + len(content)) + kind + content


def wrapped(path: Path, pixels, space: int, header: bytes) -> Path:
    stream = codecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True, mct=False)
    boxes = box(b"jp2h", box(b"colr", struct.pack(">3BI", 1, 0, 0, space)) + header)
    path.write_bytes(box(b"jP  ", b"\r\n\x87\n") + boxes + box(b"jp2c", stream))
    return path


@pytest.mark.parametrize("path", FILES or [NO_SAMPLES], ids=lambda path: path and path.name)
def test_samples(through: Filter, path: Path):
    pixels = np.load(through(path, to="npy")[0])
    np.testing.assert_allclose(pixels, decoded(path), rtol=0, atol=2 if "ycbc" in path.name else 0)
    result = through(path, "--quality", "100")[0]
    assert np.array_equal(decoded(result), pixels)
    assert result.read_bytes()[:4] == path.read_bytes()[:4]  # A bare codestream stays one.


@pytest.mark.parametrize("shape", [(1, 1), (3, 1100, 2), (1030, 40, 3), (20, 21, 4), (9, 8, 7)])
@pytest.mark.parametrize("kind", ["u1", "u2", "i2"])
def test_lossless(through: Filter, source: Path, kind: str, shape: tuple):
    limits = np.iinfo(kind)
    pixels = np.random.default_rng(1).integers(limits.min, limits.max + 1, shape).astype(kind)
    np.save(source / "a.npy", pixels)
    result, said = through(source / "a.npy", to="jp2")
    assert np.array_equal(decoded(result), pixels)
    assert not said
    assert np.array_equal(np.load(through(result.rename(source / "b.jp2"), to="npy")[0]), pixels)


def test_quality(through: Filter, source: Path):
    pixels = noise(128, 128, 3) // 4 + np.arange(128, dtype="u1")[:, None, None]
    path = save(source / "a.png", pixels)
    for quality, decibels in (("40", 32), ("90", 47)):
        error = decoded(through(path, "--quality", quality, to="jp2")[0]) - pixels.astype(float)
        assert 10 * np.log10(255**2 / np.mean(error**2)) == pytest.approx(decibels, abs=2)


def test_twelve_bits_keep_their_numbers(through: Filter, source: Path):
    pixels = noise(20, 30).astype("u2") * 16
    path = source / "a.jp2"
    path.write_bytes(codecs.jpeg2k_encode(pixels, bitspersample=12, reversible=True))
    result = through(path)[0]
    assert np.array_equal(decoded(result), pixels)
    assert result.read_bytes().partition(b"ihdr")[2][10] == 11
    narrow = load(through(path, "--type", "u8", to="png")[0])
    np.testing.assert_allclose(narrow, pixels / 4095 * 255, atol=0.51)


def test_a_palette_and_an_order_of_channels(through: Filter, source: Path):
    palette, indices = noise(5, 3), noise(9, 11) % 5
    table = box(b"pclr", struct.pack(">H4B", 5, 3, 7, 7, 7) + palette.tobytes())
    table += box(b"cmap", b"".join(struct.pack(">H2B", 0, 1, column) for column in range(3)))
    result = through(wrapped(source / "a.jp2", indices, 16, table), to="png")[0]
    assert np.array_equal(load(result), palette[indices])

    pixels = noise(9, 11, 4)  # Stored as alpha, blue, green and red.
    order = box(b"cdef", struct.pack(">13H", 4, 0, 1, 0, 1, 0, 3, 2, 0, 2, 3, 0, 1))
    result = through(wrapped(source / "b.jp2", pixels, 16, order), to="png")[0]
    assert np.array_equal(load(result), pixels[..., ::-1])
    assert (
        "CMYK is not supported" in through(wrapped(source / "c.jp2", pixels, 12, b""), status=1)[1]
    )


def test_a_photograph_is_stored_upright(through: Filter, source: Path):
    exif = Image.Exif()
    exif[274], exif[315] = 6, "Author"
    exif.get_ifd(34665).update({40962: 32, 40963: 24})
    path = save(source / "a.png", noise(24, 32, 4), exif=exif, dpi=(300, 150))
    result, said = through(path, to="jp2")
    assert not said
    with Image.open(result) as image:
        assert np.array_equal(image, ImageOps.exif_transpose(Image.open(path)))
        assert image.info["dpi"] == pytest.approx((150, 300), rel=1e-3)
    back = Image.open(through(result.rename(source / "b.jp2"), to="png")[0]).getexif()
    assert (back[274], back[315], back.get_ifd(34665)) == (1, "Author", {40962: 24, 40963: 32})


def test_a_map_keeps_its_place(through: Filter, source: Path):
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500000, 0, -10, 4000000)}
    with rasterio.open(source / "a.tif", "w", "GTiff", 1, 1, 1, dtype="uint8", **grid):
        pass
    # GeoJP2 is a GeoTIFF of one pixel in a box.
    path = save(source / "a.jp2", noise(40, 60))
    notes = box(b"uuid", GEO_UUID + (source / "a.tif").read_bytes()) + box(b"xml ", b"<size/>")
    path.write_bytes(path.read_bytes() + notes)
    result, said = through(path, "-f", "resize:factor=0.5", step="crop:width=20,height=8,x=6,y=4")
    with rasterio.open(io.BytesIO(result.read_bytes().partition(GEO_UUID)[2])) as after:
        assert after.crs == grid["crs"]
        assert after.transform.almost_equals(rasterio.Affine(20, 0, 500060, 0, -20, 3999960))
    assert "XML was dropped: the picture was cropped" in said
    assert b"<size/>" in through(path)[0].read_bytes()
    assert "GeoJP2 georeferencing was dropped" in through(path, to="tif")[1]


def test_a_missing_tile_is_refused(through: Filter, source: Path):
    path = save(source / "a.j2k", noise(64, 64), tile_size=(32, 32))
    file = path.read_bytes()
    path.write_bytes(file[: file.rindex(b"\xff\x90\0\x0a")] + b"\xff\xd9")
    assert "cut short" in through(path, status=1)[1]


def test_tiny_precincts_are_refused_by_the_header(through: Filter, source: Path):
    path = save(source / "a.j2k", np.zeros((600, 600), "u1"), precinct_size=(128, 128))
    through(path)
    file = bytearray(path.read_bytes())
    style = file.index(b"\xff\x52")
    file[style + 14 + file[style + 9]] = 0x11  # Of the highest resolution.
    path.write_bytes(file)
    assert "such tiny blocks" in through(path, status=1)[1]


def test_xml_that_names_the_place_is_stripped(through: Filter, source: Path):
    path = save(source / "a.jp2", noise())
    path.write_bytes(path.read_bytes() + box(b"xml ", b"<a><City>secret</City></a>"))
    result, said = through(path, "--strip=gps")
    assert b"secret" not in result.read_bytes()
    assert "XML was dropped: it may hold the place" in said
