"""Every TIFF that holds all its samples is read, however untidy; no other is."""

import io
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tiff_by_hand as tag
import tifffile
from pictures import load, noise
from PIL import Image, ImageCms
from programs import Filter
from tiff_by_hand import write_packed, write_tiff

REFUSED = Path(os.environ.get("SLUICE_SAMPLES", "samples")) / "refused"
GREY = noise(6, 5)
SIZE = {tag.WIDTH: 5, tag.HEIGHT: 6}


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("bits", [2, 3, 6, 7, 10, 15, 17, 24, 31])
def test_any_number_of_bits(through: Filter, source: Path, bits: int, channels: int) -> None:
    pixels = np.random.default_rng(bits).integers(0, 1 << bits, (4, 5, channels)).squeeze()
    result, said = through(write_packed(source / "a.tif", pixels, bits))
    wanted = np.round(pixels * 255 / (2**bits - 1)) if bits < 8 else pixels.astype("f4")
    assert np.array_equal(load(result), wanted)
    assert ("7 digits" in said) == (bits > 24)


@pytest.mark.parametrize("bits", [4, 12, 24])
def test_signed_samples_of_odd_widths(through: Filter, source: Path, bits: int) -> None:
    pixels = np.array([[-(1 << bits - 1), -1, 0, (1 << bits - 1) - 1]])
    result, _ = through(write_packed(source / "a.tif", pixels, bits, {tag.SAMPLE_FORMAT: 2}))
    assert np.array_equal(load(result), pixels)


def test_short_floats(through: Filter, source: Path) -> None:
    halves = np.array([[-1.5, 6e-8, 65504, np.inf]], "f2")
    tifffile.imwrite(source / "half.tif", halves)
    assert np.array_equal(load(through(source / "half.tif")[0]), halves)
    stored = np.array([[0x3F0000, 0xC04000, 0x7F0000, 0x000001]])
    result, _ = through(write_packed(source / "a.tif", stored, 24, {tag.SAMPLE_FORMAT: 3}))
    assert load(result).tolist() == [[1, -2.5, np.inf, 2**-78]]


def test_old_style_jpeg(through: Filter, source: Path) -> None:
    file = io.BytesIO()
    Image.new("RGB", (32, 32), (200, 90, 40)).save(file, "JPEG", quality=95, subsampling=2)
    tags = {tag.WIDTH: 32, tag.HEIGHT: 32, tag.COMPRESSION: 6, tag.PHOTOMETRIC: 6, tag.SAMPLES: 3}
    path = write_tiff(source / "a.tif", file.getvalue(), tags)
    assert abs(load(through(path)[0]).astype(int) - (200, 90, 40)).max() <= 4
    path.write_bytes(path.read_bytes()[:-20])
    assert "TIFF file is" in through(path, status=1)[1]


def test_ycbcr_keeps_its_rows_in_order(through: Filter, source: Path) -> None:
    picture = Image.fromarray(noise(40, 16, 3) // 2 + 64)
    stored = np.asarray(picture.convert("YCbCr"))
    tifffile.imwrite(
        source / "a.tif", stored, photometric="ycbcr", subsampling=(1, 1), rowsperstrip=7
    )
    assert abs(load(through(source / "a.tif")[0]).astype(int) - picture).max() <= 4


def lab_to_rgb(image: Image.Image) -> np.ndarray:
    lab, srgb = ImageCms.createProfile("LAB", 5003), ImageCms.createProfile("sRGB")
    exact = ImageCms.Flags.NOOPTIMIZE
    return np.asarray(ImageCms.profileToProfile(image, lab, srgb, outputMode="RGB", flags=exact))


def test_lab_becomes_srgb(through: Filter, source: Path) -> None:
    lab = Image.frombytes("LAB", (32, 24), noise().tobytes())
    lab.save(source / "a.tif")
    result, said = through(source / "a.tif")
    assert abs(load(result).astype(int) - lab_to_rgb(lab)).max() <= 2
    assert "Lab was converted to sRGB" in said


def test_channels_of_an_unknown_meaning_keep_their_numbers(through: Filter, source: Path) -> None:
    inks = noise(4, 5, 6)
    result, said = through(write_packed(source / "a.tif", inks, 8, {tag.PHOTOMETRIC: 5, 332: 2}))
    assert np.array_equal(load(result), inks)
    assert "plain numbers" in said


@pytest.mark.parametrize("compression", [1, 8])
def test_a_strip_may_claim_more_than_the_file_has(
    through: Filter, source: Path, compression: int
) -> None:
    data = zlib.compress(GREY.tobytes()) if compression == 8 else GREY.tobytes()
    tags = SIZE | {tag.COMPRESSION: compression, tag.LENGTHS: 5000}
    assert np.array_equal(load(through(write_tiff(source / "a.tif", data, tags))[0]), GREY)
    assert "cut short" in through(write_tiff(source / "b.tif", data[:20], tags), status=1)[1]


@pytest.mark.parametrize(("link", "warns"), [(0xDEADBEEF, True), (30, True), (8, False)])
def test_a_wild_last_link(through: Filter, source: Path, link: int, warns: bool) -> None:
    result, said = through(write_tiff(source / "a.tif", GREY.tobytes(), SIZE, link))
    assert np.array_equal(load(result), GREY)
    assert ("a page may be missing" in said) == warns


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {"metadata": None}, {}])
def test_a_stack_that_is_cut_is_refused(through: Filter, source: Path, options: dict) -> None:
    path = source / "a.tif"
    tifffile.imwrite(path, noise(5, 300, 300), photometric="minisblack", **options)
    path.write_bytes(path.read_bytes()[:200_000])
    assert "cut short" in through(path, status=1)[1]


def test_a_deflate_stream_may_overrun_its_strip_but_not_be_damaged(
    through: Filter, source: Path
) -> None:
    stream = zlib.compress(GREY.tobytes() * 9)
    whole = write_tiff(source / "a.tif", stream, SIZE | {259: 8})
    assert np.array_equal(load(through(whole)[0]), GREY)
    damaged = write_tiff(source / "b.tif", stream[:-4] + bytes(4), SIZE | {259: 8})
    assert "damaged" in through(damaged, status=1)[1]


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", ">i4", "<u8", "<f2", ">f4", "<f8"])
def test_predictors(through: Filter, source: Path, dtype: str) -> None:
    pixels = noise(9, 7, 3).astype(dtype)
    size = pixels.itemsize
    if "f" in dtype:
        planes = pixels.astype(f">f{size}").view("u1").reshape(9, -1, size).transpose(0, 2, 1)
        rows = planes.reshape(9, -1, 3)
    else:
        rows = pixels
    stream = np.diff(rows, axis=1, prepend=rows.dtype.type(0)).astype(rows.dtype).tobytes()
    tifffile.imwrite(
        source / "a.tif",
        iter([zlib.compress(stream)]),
        shape=pixels.shape,
        dtype=dtype,
        byteorder=">" if ">" in dtype else "<",
        photometric="rgb",
        compression="zlib",
        extratags=[(316, "H", 1, 3 if "f" in dtype else 2)],
    )
    # tifffile would apply a predictor that it was told of.
    tag = struct.Struct((">" if ">" in dtype else "<") + "HHI")
    content = (source / "a.tif").read_bytes().replace(tag.pack(316, 3, 1), tag.pack(317, 3, 1))
    (source / "a.tif").write_bytes(content)
    assert np.array_equal(load(through(source / "a.tif")[0]), pixels)


def test_a_tag_past_the_end_loses_only_itself(through: Filter, source: Path) -> None:
    path = write_tiff(source / "a.tif", GREY.tobytes(), SIZE | {315: "An artist"})
    entry = struct.pack(">HHI", 315, 2, 10)
    path.write_bytes(path.read_bytes().replace(entry, entry[:4] + struct.pack(">I", 9000)))
    result, said = through(path)
    assert np.array_equal(load(result), GREY)
    assert "damaged" in said


@pytest.mark.parametrize("imagej", [True, False])
def test_a_stack_with_one_directory(through: Filter, source: Path, imagej: bool) -> None:
    stack = noise(5, 6, 7).astype("u2") * 200
    tifffile.imwrite(
        source / "a.tif", stack, imagej=imagej, truncate=True, photometric="minisblack"
    )
    assert np.array_equal(load(through(source / "a.tif")[0]), stack)
    (source / "a.tif").write_bytes((source / "a.tif").read_bytes()[:-1])
    assert "cut short" in through(source / "a.tif", status=1)[1]


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(("nodata", "fill"), [("-9999", -9999), ("nan", np.nan), (None, 0)])
def test_tiles_that_are_left_out(
    through: Filter, source: Path, compression: str | None, nodata: str | None, fill: float
) -> None:
    tiles = iter([np.full((16, 16), 120, "f4")] * 3 + [None])
    tags = [(tag.NODATA, "s", 0, nodata, False)] if nodata else []
    layout = {"shape": (32, 32), "dtype": "f4", "tile": (16, 16)}
    tifffile.imwrite(source / "a.tif", tiles, **layout, compression=compression, extratags=tags)
    result, said = through(source / "a.tif", to="npy")
    wanted = np.full((32, 32), 120, "f4")
    wanted[16:, 16:] = fill
    assert np.array_equal(np.load(result), wanted, equal_nan=True)
    assert ("taken as zero" in said) == (nodata is None)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({tag.COMPRESSION: 33005}, "JPEG 2000 compression"),
        ({tag.SAMPLES: 3, tag.BITS: [5, 6, 5], tag.PHOTOMETRIC: 2}, "way to store samples"),
        ({50706: [1, 4, 0, 0]}, "camera's raw data"),
        ({322: 16384, 323: 16384}, "tiles far larger"),
    ],
)
def test_what_is_not_supported_is_called_so(
    through: Filter, source: Path, tags: dict, cause: str
) -> None:
    said = through(write_tiff(source / "a.tif", bytes(90), SIZE | tags), status=1)[1]
    assert cause in said
    assert "is not supported" in said


@pytest.mark.parametrize("path", sorted(REFUSED.glob("*.tif")) or [None], ids=str)
def test_public_samples(through: Filter, path: Path | None) -> None:
    """Against Pillow where that reads them. tests/viewers compares the others with GDAL."""
    if path is None:
        pytest.skip("no samples")
    result = tifffile.imread(through(path)[0], key=0)
    if path.name.startswith(("flower", "floatingpoint", "lzw")):
        return
    # Pillow takes uncompressed planes of YCbCr for RGB, but reads their twin rightly.
    with Image.open(path.with_name(path.name.replace("uncompressed", "lzw"))) as image:
        wanted = lab_to_rgb(image) if image.mode == "LAB" else np.asarray(image.convert("RGB"))
    if result.shape[0] == 3:
        result = np.moveaxis(result, 0, -1)
    assert abs(result[..., :3].astype(int) - wanted).max() <= 2
