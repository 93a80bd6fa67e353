"""Samples of f16, f64, i32, u32 and bool, which a result has only on request."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from pictures import Pixels, load
from programs import Filter, require_stamps
from tiff_by_hand import NODATA, SAMPLE_FORMAT, write_packed

CROP = "crop:x=3,y=2,width=21,height=11"
PART = np.s_[2:13, 3:24]
KEEP = ("--type", "keep")
NAMES = {"f2": "f16", "f8": "f64", "i4": "i32", "u4": "u32", "?": "bool"}
LOST = "became f32, which keeps about 7 digits"


def samples(kind: str, *channels: int) -> Pixels:
    """They use all the bits of their type."""
    random, shape = np.random.default_rng(0), (19, 37, *channels)
    if np.dtype(kind).kind == "f":
        return random.normal(0, 100, shape).astype(kind)
    bits = random.integers(0, 2 if kind == "?" else 2**64, shape, dtype="u8")
    return bits.astype(kind)


def read(path: Path) -> Pixels:
    if path.suffix == ".fits":
        return fits.getdata(path)
    return np.load(path) if path.suffix == ".npy" else load(path)


def assert_same(found: Pixels, wanted: Pixels) -> None:
    assert found.dtype.newbyteorder("=") == wanted.dtype.newbyteorder("=")
    np.testing.assert_array_equal(found, wanted)


def saved(source: Path, pixels: Pixels) -> Path:
    np.save(source / "a.npy", pixels)
    return source / "a.npy"


def with_nodata(source: Path, pixels: Pixels, text: str) -> Path:
    tifffile.imwrite(source / "a.tif", pixels, extratags=[(NODATA, "s", 0, text, False)])
    return source / "a.tif"


def stated_nodata(path: Path) -> str:
    with tifffile.TiffFile(path) as file:
        return file.pages[0].tags[NODATA].value


@pytest.mark.parametrize("to", ["npy", "tif"])
@pytest.mark.parametrize("channels", [(), (3,), (5,)])
@pytest.mark.parametrize("kind", NAMES)
def test_an_array_is_cropped_exactly(through: Filter, source: Path, kind, channels, to) -> None:
    pixels = samples(kind, *channels)
    result, said = through(saved(source, pixels), *KEEP, to=to, step=CROP)
    assert_same(read(result), pixels[PART])
    assert not said


@pytest.mark.parametrize("kind", NAMES)
def test_other_steps_that_move_samples_are_exact(through: Filter, source: Path, kind: str) -> None:
    pixels = samples(kind, 3)
    steps = [
        "rotate:cw=90",
        "channels:pick=2 0",
        "resize:factor=2,method=nearest",
        "pad:width=40,height=76",
    ]
    result, said = through(saved(source, pixels), *KEEP, *(f"-f{step}" for step in steps))
    larger = np.rot90(pixels, -1)[..., [2, 0]].repeat(2, 0).repeat(2, 1)
    assert_same(read(result), np.pad(larger, ((1, 1), (1, 1), (0, 0))))
    assert not said


@pytest.mark.parametrize("kind", [">f2", ">f8", ">i4", ">u4"])
def test_the_other_orders_of_bytes_and_axes(through: Filter, source: Path, kind: str) -> None:
    for pixels in (samples(kind, 2), np.asfortranarray(samples(kind, 2))):
        assert_same(read(through(saved(source, pixels), *KEEP)[0]), pixels)


@pytest.mark.parametrize("kind", NAMES)
def test_without_the_flag_the_types_are_the_usual_ones(through: Filter, source: Path, kind) -> None:
    pixels = samples(kind)
    wanted = pixels * np.uint8(255) if kind == "?" else pixels.astype("f4")
    assert_same(read(through(saved(source, pixels))[0]), wanted)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">", "compression": "zlib", "rowsperstrip": 4},
        {"tile": (16, 16), "compression": "zlib"},
        {"planarconfig": "separate", "photometric": "rgb"},
    ],
    ids=["plain", "big", "tiles", "planes"],
)
@pytest.mark.parametrize("kind", NAMES)
def test_a_tiff_is_cropped_exactly(through: Filter, source: Path, kind: str, options) -> None:
    pixels = np.moveaxis(samples(kind, 3), 2, 0)  # A stack, or else planes.
    tifffile.imwrite(source / "a.tif", pixels, **{"photometric": "minisblack"} | options)
    result, said = through(source / "a.tif", *KEEP, step=CROP)
    assert_same(read(result), pixels[:, *PART])
    assert not said


@pytest.mark.parametrize("method", ["none", "lzw", "deflate_predictor", "zstd", "packbits"])
@pytest.mark.parametrize("kind", NAMES)
def test_every_tiff_compression(through: Filter, source: Path, kind: str, method: str) -> None:
    pixels = samples(kind)
    result, _ = through(saved(source, pixels), *KEEP, "--tiff-compression", method, to="tif")
    if method in ("none", "deflate_predictor"):  # tifffile needs a plug-in for the others.
        assert_same(read(result), pixels)
    assert_same(read(through(result.rename(source / "b.tif"), *KEEP, to="npy")[0]), pixels)


@pytest.mark.parametrize("kind", ["f2", "f8"])
def test_premultiplied_floats_are_cropped_exactly(through: Filter, source: Path, kind) -> None:
    pixels = np.random.default_rng(0).random((19, 37, 4)).astype(kind)
    tifffile.imwrite(source / "a.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    with tifffile.TiffFile(through(source / "a.tif", *KEEP, step=CROP)[0]) as file:
        assert file.pages[0].extrasamples == (tifffile.EXTRASAMPLE.ASSOCALPHA,)
        assert_same(file.asarray(), pixels[PART])


def test_integers_of_odd_widths_become_32_bits(through: Filter, source: Path) -> None:
    pixels = samples("i4") >> 5
    path = write_packed(source / "a.tif", pixels, 27, {SAMPLE_FORMAT: 2})
    result, said = through(path, *KEEP)
    assert_same(read(result), pixels)
    assert not said


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
def test_a_bilevel_tiff_keeps_its_bits_and_its_look(through: Filter, source: Path, photometric):
    pixels = samples("?")
    tifffile.imwrite(path := source / "a.tif", pixels, photometric=photometric)
    with tifffile.TiffFile(through(path, *KEEP, step=CROP)[0]) as file:
        assert file.pages[0].photometric.name.lower() == photometric
        assert_same(file.asarray(), pixels[PART])
    white = pixels ^ (photometric == "miniswhite")
    assert_same(read(through(path, *KEEP, to="png")[0]), white * np.uint8(255))


def test_a_bilevel_tiff_of_one_column(through: Filter, source: Path) -> None:
    pixels = samples("?")[:, :1]
    assert_same(read(through(saved(source, pixels), *KEEP, to="tif")[0]), pixels)


@pytest.mark.parametrize("kind", ["f8", "i4", "u4"])
def test_ome_names_the_type(through: Filter, source: Path, kind: str) -> None:
    tifffile.imwrite(source / "a.tif", samples(kind), ome=True)
    with tifffile.TiffFile(through(source / "a.tif", *KEEP, step=CROP)[0]) as file:
        name = {"f8": "double", "i4": "int32", "u4": "uint32"}[kind]
        assert f'Type="{name}"' in file.ome_metadata
        assert_same(file.asarray(), samples(kind)[PART])


def test_halves_lose_an_ome_description(through: Filter, source: Path) -> None:
    tifffile.imwrite(source / "a.tif", samples("f2").astype("f4"), ome=True)
    result, said = through(source / "a.tif", "--type", "f16", step=CROP)
    assert "OME has no type for f16" in said
    with tifffile.TiffFile(result) as file:
        assert not file.is_ome
        assert_same(file.asarray(), samples("f2")[PART])


@pytest.mark.parametrize(
    ("kind", "compression"),
    [(kind, method) for kind in ("f8", "i4", "u4") for method in (None, "GZIP_2", "RICE_1")],
)
def test_a_fits_cube_is_cropped_exactly(through: Filter, source: Path, kind, compression) -> None:
    pixels = np.moveaxis(samples(kind, 2), 2, 0)
    unit = fits.CompImageHDU(pixels, compression_type=compression) if compression else None
    (unit or fits.PrimaryHDU(pixels)).writeto(path := source / "a.fits")
    result, said = through(path, *KEEP, step=CROP)
    assert_same(read(result), read(path)[:, *PART])
    assert not said


def test_scaled_fits_integers_become_f64(through: Filter, source: Path) -> None:
    unit = fits.PrimaryHDU(samples("i4"))
    unit.header.update(BSCALE=0.25, BZERO=1000)
    unit.writeto(path := source / "a.fits")
    assert_same(read(through(path, *KEEP)[0]), samples("i4") * 0.25 + 1000)


@pytest.mark.parametrize(("kind", "to"), [("f2", "fits"), ("?", "fits"), ("?", "png")])
def test_a_format_without_the_type_gets_one_that_loses_nothing(through: Filter, source, kind, to):
    pixels = samples(kind)
    wanted = pixels * np.uint8(255) if kind == "?" else pixels.astype("f4")
    assert_same(read(through(saved(source, pixels), *KEEP, to=to)[0]), wanted)


def test_any_other_is_refused_with_the_types_that_would_do(through: Filter, source: Path) -> None:
    path = saved(source, samples("f8"))
    _, said = through(path, *KEEP, to="exr", status=1)
    assert "OpenEXR cannot hold f64 samples" in said
    assert all(word in said for word in ("f32", "f16", "u32", "--format tif"))
    _, said = through(path, "--type", "u8", to="exr", status=2)
    assert "f32" in said
    assert "f16" not in said


@pytest.mark.parametrize("kind", ["i8", "u8"])
def test_64_bit_integers_become_f64_with_a_warning(through: Filter, source: Path, kind) -> None:
    result, said = through(saved(source, samples(kind)), *KEEP)
    assert_same(read(result), samples(kind).astype("f8"))
    assert "64-bit integers became f64, which keeps about 16 digits" in said


@pytest.mark.parametrize("kind", ["f2", "f8", "i4", "u4"])
def test_a_type_can_be_asked_for(through: Filter, source: Path, kind: str) -> None:
    pixels = samples("u1")
    result, said = through(saved(source, pixels), "--type", NAMES[kind], step="identity:scale=3")
    assert_same(read(result), pixels.astype(kind) * 3)
    assert not said


@pytest.mark.parametrize("kind", ["f8", "i4", "u4"])
def test_arithmetic_warns_only_where_it_loses_digits(through: Filter, source: Path, kind) -> None:
    pixels = samples("u2").astype(kind)
    result, said = through(saved(source, pixels), *KEEP, step="identity:offset=1")
    assert_same(read(result), pixels + 1)
    assert not said
    pixels[18, 36] = 2**24 + 1
    assert LOST in through(saved(source, pixels), *KEEP, step="box")[1]
    assert not through(saved(source, pixels), *KEEP, step=CROP)[1]
    assert not through(saved(source, pixels), *KEEP, "-f", "box", step=CROP)[1]
    assert "became f16" in through(saved(source, pixels), "--type", "f16")[1]
    result, said = through(saved(source, pixels), "--type", "f64")
    assert_same(read(result), pixels.astype("f8"))
    assert not said


NODATA_VALUES = [
    ("u4", "4294967295"),
    ("i4", "-2147483647"),
    ("i4", "2147483647"),
    ("i4", "-999999999"),
    ("i4", "-9999"),
    ("f8", "-1.7976931348623157e+308"),
    ("f8", "-9999.9"),
    ("f2", "-1000"),
]


@pytest.mark.parametrize("step", [CROP, "gaussian:sigma=1", "resize:factor=0.5"])
@pytest.mark.parametrize(("kind", "text"), NODATA_VALUES)
def test_a_no_data_value_keeps_its_digits(through: Filter, source: Path, kind, text, step) -> None:
    pixels = np.full((20, 36), 7, kind)
    pixels[:, :16] = float(text)
    result, said = through(with_nodata(source, pixels, text), *KEEP, step=step)
    assert float(stated_nodata(result)) == float(text)
    found = read(result)
    missing = found == pixels[0, 0]
    assert found.dtype == kind
    assert missing[:, :5].all()
    assert not missing[:, -5:].any()
    np.testing.assert_allclose(found[~missing], 7, rtol=1e-5)
    assert not said


def test_samples_beside_the_no_data_value(through: Filter, source: Path) -> None:
    pixels = np.array([[-2147483647, -2147483648, -2147483646, 5]], "i4")
    path = with_nodata(source, pixels, "-2147483647")
    assert_same(read(through(path, *KEEP)[0]), pixels)
    assert "beside the no-data value were taken as missing" in through(path, *KEEP, step="box")[1]


@pytest.mark.parametrize("step", ["identity", "box"])
@pytest.mark.parametrize(
    ("kind", "text"), [*NODATA_VALUES, ("i4", "-99999999"), ("f8", "-9999.99")]
)
def test_a_given_no_data_value_keeps_its_digits(through: Filter, source, kind, text, step) -> None:
    pixels = np.full((4, 6), 7, kind)
    for column in (7, float(text)):
        pixels[:, 0] = column
        result, said = through(
            saved(source, pixels), *KEEP, f"--nodata={text}", to="tif", step=step
        )
        assert float(stated_nodata(result)) == float(text)
        if column != 7:
            assert_same(read(result)[:, 0], pixels[:, 0])
        np.testing.assert_allclose(read(result), pixels, rtol=1e-5)
        assert not said


@pytest.mark.parametrize("given", ["4294967295", "4294967040"])
def test_a_given_no_data_value_is_not_its_neighbour(through: Filter, source: Path, given) -> None:
    pixels = np.array([[1, 2, int(given) - 1]], "u4")
    for path in (saved(source, pixels), with_nodata(source, pixels, str(int(given) - 1))):
        result, _ = through(path, *KEEP, "--nodata", given, to="tif")
        assert stated_nodata(result) == given
        assert_same(read(result), pixels)
        said = through(path, *KEEP, "--nodata", given, to="tif", step="box")[1]
        assert "beside the no-data value were taken as missing" in said


def test_a_given_no_data_value_has_the_digits_of_the_results_type(through: Filter, source) -> None:
    path = saved(source, np.array([[0.1, 5]], "f4"))
    for flags, value in ((), float(np.float32(0.1))), (("--type", "f64"), 0.1):
        result, _ = through(path, *flags, "--nodata", "0.1", to="tif")
        assert float(stated_nodata(result)) == value
        assert read(result).tolist() == [[value, 5]]


@pytest.mark.parametrize("given", ["4294967296", "100000000.5"])
def test_a_given_no_data_value_that_only_rounds_to_a_sample(server, source, out, given) -> None:
    path = saved(source, np.array([[1, 4294967295]], "u4"))
    said = server.filter(path, "-o", out, *KEEP, "--nodata", given, status=1).stderr
    assert f"u32 samples cannot hold the no-data value {given}" in said


def test_its_digits_count_for_skip_existing_where_a_result_has_them(server, source, out) -> None:
    require_stamps(source)
    command = [with_nodata(source, np.ones((2, 2), "f4"), "nan"), "-o", out, "--skip-existing"]
    for flags in ((), KEEP):
        server.filter(*command[:-1], *flags, "--nodata", "0.1")
        said = server.filter(*command, *flags, "--nodata", str(float(np.float32(0.1)))).stderr
        assert ("another chain" in said) == bool(flags)


@pytest.mark.parametrize(
    ("sample", "to", "lost"),
    [
        (1e300, "keep", True),
        (1e-300, "keep", True),
        (2.0**-140, "keep", False),
        (np.inf, "keep", False),
        (np.nan, "keep", False),
        (2049, "f16", True),
        (2**16, "f16", True),
        (2.0**-20, "f16", False),
    ],
)
def test_lost_digits_at_the_ends_of_a_range(through: Filter, source, sample, to, lost) -> None:
    pixels = np.zeros((3, 37))
    pixels[2, 35] = sample
    assert ("became f" in through(saved(source, pixels), "--type", to, step="box")[1]) == lost


@pytest.mark.parametrize("step", [CROP, "box"])
@pytest.mark.parametrize(("kind", "text"), NODATA_VALUES[:2])
def test_a_no_data_value_passes_through_fits(through: Filter, source, kind, text, step) -> None:
    pixels = np.full((19, 37), 7, kind)
    pixels[:, :16] = int(text)
    result, _ = through(with_nodata(source, pixels, text), *KEEP, to="fits")
    header = fits.getheader(result)
    assert header["BLANK"] + header.get("BZERO", 0) == int(text)
    result, _ = through(result.rename(source / "b.fits"), *KEEP, to="tif", step=step)
    assert stated_nodata(result) == text
    assert set(read(result).flat) == {7, int(text)}


def test_missing_f64_samples_are_nan_in_fits(through: Filter, source: Path) -> None:
    path = with_nodata(source, np.array([[-9999.9, 0.1]]), "-9999.9")
    assert_same(read(through(path, *KEEP, to="fits")[0]), np.array([[np.nan, 0.1]]))
