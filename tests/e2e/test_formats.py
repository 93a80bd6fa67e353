"""Files as people have them, through the real programs, judged by independent readers."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tifffile
from pictures import load, noise, save
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from programs import Filter, Server

EXIF, GPS = 34665, 34853


@pytest.fixture
def fits() -> Any:
    return pytest.importorskip("astropy.io.fits")


def test_cmyk_stays_cmyk_where_it_can(through: Filter, source: Path) -> None:
    for name in ("red.jpg", "red.tif"):
        Image.new("CMYK", (16, 16), (0, 255, 255, 0)).save(source / name)
        for form, mode in [("jpg", "CMYK"), ("tif", "CMYK"), ("png", "RGB")]:
            result, said = through(source / name, to=form, step="box")
            with Image.open(result) as image:
                assert image.mode == mode
                assert np.abs(np.asarray(image.convert("RGB"), int) - (255, 0, 0)).max() <= 3
            assert ("CMYK" in said) == (mode == "RGB")


@pytest.mark.parametrize("form", ["jpg", "png", "tif", "bmp"])
def test_each_orientation_displays_as_before(
    server: Server, source: Path, out: Path, form: str
) -> None:
    pixels = np.kron([[0, 80], [160, 240]], np.ones((8, 16))).astype("u1")
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        save(source / f"{orientation}.jpg", pixels, exif=exif)
    server.filter(source, "-o", out, "-f", "identity", "--format", form)
    for path in source.iterdir():
        # From bytes, as Pillow maps a file of a TIFF without turning it.
        with Image.open(path) as old, (out / f"{path.stem}.{form}").open("rb") as file:
            want, got = (
                np.asarray(ImageOps.exif_transpose(i), int) for i in (old, Image.open(file))
            )
        assert got.shape == want.shape
        assert np.abs(got - want).max() <= 2


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
def test_a_box_to_fit_is_as_displayed(through: Filter, source: Path, name: str) -> None:
    exif = Image.Exif()
    exif[274] = 6
    result, _ = through(
        save(source / name, noise(16, 32, 3), exif=exif), to="bmp", step="resize:width=8"
    )
    assert load(result).shape == (16, 8, 3)


def test_a_photographs_metadata_goes_from_format_to_format(through: Filter, source: Path) -> None:
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile += noise(70_000).tobytes()
    profile = len(profile).to_bytes(4) + profile[4:]
    exif = Image.Exif()
    exif.update({315: "Ansel", EXIF: {33434: 0.008, 40962: 32, 40963: 24}, GPS: {1: "N"}})
    xmp = b'<x exif:PixelXDimension="32"><xmp:Thumbnails>old</xmp:Thumbnails></x>'
    path = save(source / "a.jpg", noise(), exif=exif, icc_profile=profile, xmp=xmp, dpi=(300, 150))
    for form in ("tif", "png", "jpg"):
        path, said = through(path.rename(source / path.name), to=form, step="resize:width=16")
        assert said == ""
        with Image.open(path) as image:
            assert image.info["icc_profile"] == profile
            assert image.info["xmp"] == b'<x exif:PixelXDimension="16"></x>'
            assert image.info["dpi"] == pytest.approx((300, 150), abs=0.02)
            assert image.getexif()[315] == "Ansel"
            assert image.getexif().get_ifd(EXIF) == {33434: 0.008, 40962: 16, 40963: 12}
            assert image.getexif().get_ifd(GPS) == {1: "N"}


def test_text_is_kept_or_said(through: Filter, source: Path) -> None:
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "noise", zip=True)
    png = save(source / "a.png", noise(), pnginfo=text)
    jpeg = save(source / "b.jpg", noise(), comment="noise")
    with Image.open(through(png)[0]) as one, Image.open(through(jpeg)[0]) as other:
        assert (one.info["Title"], other.info["comment"]) == ("noise", b"noise")
    assert "text was dropped" in through(png, to="jpg")[1]
    assert "comment was dropped" in through(jpeg, to="png")[1]


def test_half_a_jpeg_is_refused(through: Filter, source: Path) -> None:
    path = save(source / "a.jpg", noise(64, 64, 3))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result, said = through(path, status=1)
    assert "cut short" in said
    assert not result.exists()


def test_sixteen_bits_are_scaled_for_jpeg(through: Filter, source: Path) -> None:
    levels = np.kron([[0, 100, 200, 255]], np.ones((16, 16), int))
    result, _ = through(save(source / "a.png", (levels * 257).astype("u2")), to="jpg")
    assert np.abs(load(result) - levels).max() <= 1


def test_float_tiff_keeps_its_bits(through: Filter, source: Path) -> None:
    pixels = np.tile(np.float32([-1.5, 0.1, 70000.25]), (2, 2, 1))
    tifffile.imwrite(source / "a.tif", pixels, photometric="rgb")
    assert load(through(source / "a.tif")[0]).tobytes() == pixels.tobytes()


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.ppm"])
def test_a_lossless_file_gives_a_lossless_webp(through: Filter, source: Path, name: str) -> None:
    assert np.array_equal(load(through(save(source / name, noise()), to="webp")[0]), noise())


@pytest.mark.parametrize("name", ["a.png", "a.webp"])
@pytest.mark.parametrize("channels", [3, 4])
def test_an_animation_gives_its_first_frame(
    through: Filter, source: Path, name: str, channels: int
) -> None:
    first, second = (noise(6, 7, channels, seed=seed) | 1 for seed in (1, 2))
    path = save(
        source / name, first, save_all=True, append_images=[Image.fromarray(second)], lossless=True
    )
    result, said = through(path)
    assert np.array_equal(load(result), first)
    assert "first frame" in said


def test_pages_are_filtered_one_by_one(through: Filter, source: Path) -> None:
    pages = [np.full((4, 4), 10, "u1"), noise(5, 9, 3).astype("u2"), noise(3, 2).astype("f4")]
    with tifffile.TiffWriter(source / "a.tif") as stack:
        for page in pages:
            stack.write(page, description=f"{page.dtype}", metadata=None)
    result, said = through(source / "a.tif", "--border", "wrap", step="kernel:taps=0 0 1")
    assert said == ""
    with tifffile.TiffFile(result) as stack:
        for got, page in zip(stack.pages, pages, strict=True):
            assert got.description == got.dtype == page.dtype
            assert np.array_equal(got.asarray(), np.roll(page, -1, axis=1))
    for form in ("png", "raw"):
        assert "a stack of 3 pages" in through(source / "a.tif", to=form, status=1)[1]


@pytest.mark.parametrize("flavour", ["imagej", "ome", "shaped"])
def test_a_hyperstack_keeps_its_axes_and_scale(through: Filter, source: Path, flavour: str) -> None:
    levels = np.arange(6, dtype="u2").reshape(3, 2, 1, 1)
    about = {"axes": "ZCYX", "PhysicalSizeX": 0.25, "min": 0, "xorigin": 10}
    tifffile.imwrite(
        source / "a.tif",
        levels * np.ones((8, 12), "u2"),
        metadata=about,
        resolution=(4, 4),
        **{flavour: True},
    )
    result, _ = through(source / "a.tif", "--type", "f32", step="resize:width=6")
    with tifffile.TiffFile(result) as stack:
        (series,) = stack.series
        assert (series.kind, series.axes, series.dtype) == (flavour, "ZCYX", "f4")
        np.testing.assert_allclose(series.asarray(), levels * np.ones((4, 6)), atol=1e-5)
        for page in stack.pages:
            assert page.aspage().resolution == ((4, 4) if flavour == "shaped" else (2, 2))
        assert flavour != "imagej" or stack.imagej_metadata["xorigin"] == 5
        assert "\nmin=" not in stack.pages[0].description
        assert flavour != "ome" or 'PhysicalSizeX="0.5"' in stack.ome_metadata


@pytest.mark.parametrize(("planar", "bands"), [("contig", 2), ("contig", 7), ("separate", 4)])
def test_extra_bands_are_not_alpha(through: Filter, source: Path, planar: str, bands: int) -> None:
    pixels = noise(5, 6, bands) if planar == "contig" else noise(bands, 5, 6)
    tifffile.imwrite(source / "a.tif", pixels, photometric="minisblack", planarconfig=planar)
    result, _ = through(source / "a.tif", step="identity:scale=-1,offset=255")
    assert np.array_equal(load(result), 255 - pixels)
    assert f"{bands} channels" in through(source / "a.tif", to="png", status=1)[1]


def test_premultiplied_alpha(through: Filter, source: Path) -> None:
    pixels = np.uint8([[[10, 20, 51, 51], [0, 0, 0, 0], [1, 2, 3, 255]]])
    tifffile.imwrite(source / "a.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    assert np.array_equal(load(through(source / "a.tif")[0]), pixels)
    assert load(through(source / "a.tif", to="png")[0])[0, 0].tolist() == [50, 100, 255, 51]


@pytest.mark.parametrize("dtype", ["i1", ">u2", ">i4", "u4", "i8", ">f4", "f8"])
def test_samples_are_widened_and_lost_digits_said(
    through: Filter, source: Path, dtype: str
) -> None:
    pixels = (noise(5, 6, 3).astype(int) - (0 if "u" in dtype else 128)).astype(dtype)
    tifffile.imwrite(source / "t.tif", pixels, photometric="rgb")
    np.save(source / "c.npy", pixels)
    np.save(source / "f.npy", np.asfortranarray(pixels))
    for path in source.iterdir():
        result, said = through(path, to="npy")
        assert np.array_equal(np.load(result), pixels)
        assert ("became f32" in said) == (dtype in (">i4", "u4", "i8", "f8"))


def test_an_array_of_half_floats_is_widened(through: Filter, source: Path) -> None:
    pixels = np.float16([[0, -1.5, 65504], [6e-8, 0.1, np.inf]])
    np.save(source / "a.npy", pixels)
    result, said = through(source / "a.npy")
    assert np.load(result).tobytes() == pixels.astype("f4").tobytes()
    assert said == ""


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones(3), "1 axes"),
        (np.ones((2, 2), complex), "dtype"),
        (np.ones((2, 2), object), "dtype"),
    ],
)
def test_an_array_that_is_no_image(through: Filter, source: Path, array: Any, cause: str) -> None:
    np.save(source / "a.npy", array)
    assert cause in through(source / "a.npy", status=1)[1]


@pytest.mark.parametrize("point", [False, True])
def test_a_geotiff_keeps_its_place_and_its_holes(
    through: Filter, source: Path, point: bool
) -> None:
    pixels = np.full((8, 8), 100, "i2")
    pixels[:4, :4] = -9999
    matrix = (30, 0, 0, 1000, 0, -30, 0, 2000, *[0] * 7, 1)
    tags = [
        (33550, "d", 3, (30, 30, 0)),
        (33922, "d", 6, (0, 0, 0, 1000, 2000, 0)),
        (34264, "d", 16, matrix),
        (34735, "H", 8, (1, 1, 0, 1, 1025, 0, 1, 1 + point)),
        (42113, "s", 0, "-9999"),
    ]
    tifffile.imwrite(source / "a.tif", pixels, extratags=tags)
    assert np.array_equal(load(through(source / "a.tif", step="gaussian")[0]), pixels)
    with tifffile.TiffFile(through(source / "a.tif", step="resize:width=4")[0]) as tiff:
        value = tiff.pages[0].tags.valueof
        assert np.array_equal(tiff.asarray(), pixels[::2, ::2])
        assert (value(33550), value(42113)) == ((60, 60, 0), "-9999")
        assert value(33922) == (-0.25 * point, -0.25 * point, 0, 1000, 2000, 0)
        assert value(34264)[:8] == (60, 0, 0, 1000 + 15 * point, 0, -60, 0, 2000 - 15 * point)
    assert "GeoTIFF" in through(source / "a.tif", to="npy")[1]


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("shape", [(5, 6), (2, 3, 5, 6)])
def test_fits_keeps_its_header(
    through: Filter, source: Path, fits: Any, dtype: str, shape: Any
) -> None:
    pixels = noise(*shape).astype(dtype) * (200 if dtype == "u2" else 1)
    if dtype[0] == "f":
        pixels[..., 1, 2] = np.nan
    header = fits.Header(
        {"OBJECT": "M31", "HISTORY": "flat", "DATAMAX": 255, "NOTE": "long " * 30 + "end"}
    )
    fits.writeto(source / "a.fits", pixels, header, checksum=True)
    with fits.open(through(source / "a.fits")[0]) as result:
        result.verify("exception")
        np.testing.assert_array_equal(result[0].data, pixels)
        assert result[0].data.dtype.str[1:] == ("f4" if dtype in ("i4", "f8") else dtype)
        kept = [card.image for card in result[0].header.cards if card.keyword in header]
        assert kept.pop().startswith("HISTORY Sluice ")
        assert kept == [card.image for card in header.cards if card.keyword != "DATAMAX"]
        assert "CHECKSUM" not in result[0].header


def test_fits_blank_and_scale_in_an_extension(through: Filter, source: Path, fits: Any) -> None:
    stored = np.full((5, 6), 10, "i2")
    stored[2, 2] = -1
    for scale, want in [(1, stored), (0.5, np.where(stored < 0, np.nan, 5))]:
        image = fits.ImageHDU(stored, name="SCI")
        image.header.update(BLANK=-1, BSCALE=scale)
        primary = fits.PrimaryHDU(header=fits.Header({"TELESCOP": "HST"}))
        fits.HDUList([primary, image, fits.ImageHDU(stored)]).writeto(
            source / "a.fits", overwrite=True
        )
        path, said = through(source / "a.fits", step="box")
        assert "other extensions" in said
        with fits.open(path, do_not_scale_image_data=True) as result:
            assert result[0].header["TELESCOP"] == "HST"
            assert result["SCI"].header.get("BLANK") == (-1 if scale == 1 else None)
            np.testing.assert_allclose(result["SCI"].data, want, rtol=1e-5)


@pytest.mark.parametrize(
    "cards",
    [
        {"CD1_1": -1e-3, "CD1_2": 2e-4, "CD2_1": 3e-4, "CD2_2": 1e-3},
        {"CDELT1": -1e-3, "CDELT2": 1e-3, "PC1_2": 0.2, "PC2_1": -0.3},
        {"PC1_1": 1e-3, "PC2_2": 1e-3},
        {
            "CDELT1": 1e-3,
            "CDELT2": 1e-3,
            "CTYPE1": "RA---TAN-SIP",
            "CTYPE2": "DEC--TAN-SIP",
            "A_ORDER": 2,
            "B_ORDER": 2,
            "A_1_1": 0.01,
            "B_2_0": 0.02,
        },
    ],
)
def test_a_resized_fits_shows_the_same_sky(
    through: Filter, source: Path, fits: Any, cards: Any
) -> None:
    wcs = pytest.importorskip("astropy.wcs").WCS
    header = fits.Header(
        {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRPIX1": 7, "CRPIX2": 3.5, "CRVAL1": 10}
        | cards
    )
    fits.writeto(source / "a.fits", noise(13, 20), header)
    paths = source / "a.fits", through(source / "a.fits", step="resize:width=8")[0]
    before, after = (wcs(fits.getheader(path)).calc_footprint(center=False) for path in paths)
    np.testing.assert_allclose(after, before, atol=1e-10)


def test_a_resized_fits_has_its_sections_or_a_warning(
    through: Filter, source: Path, fits: Any
) -> None:
    cards = {
        "DATASEC": ("[1:32,1:24]", "lit"),
        "BIASSEC": "[40:33,24:24]",
        "CCDSEC": "[101:132,1:24]",
        "TRIMSEC": "[*,*]",
        "PIXSCALE": 0.2,
    }
    header = fits.Header()
    header.update(cards)
    fits.writeto(source / "a.fits", noise(24, 40), header)
    assert through(source / "a.fits", step="box")[1] == ""
    path, said = through(source / "a.fits", step="resize:width=20,height=6,stretch=1")
    header = fits.getheader(path)
    assert (header["DATASEC"], header.comments["DATASEC"]) == ("[1:16,1:6]", "lit")
    assert (header["BIASSEC"], header["CCDSEC"]) == ("[20:17,6:6]", cards["CCDSEC"])
    assert said.endswith("do not fit the result: TRIMSEC, PIXSCALE\n")


def test_premultiplied_alpha_in_another_type(server: Server, source: Path, out: Path) -> None:
    pixels = np.full((2, 2, 4), (100, 50, 25, 128), np.uint8)
    tifffile.imwrite(source / "a.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    server.filter(source, "-o", out, "-f", "identity", "--type", "f32")
    with tifffile.TiffFile(out / "a.tif") as file:
        assert file.pages[0].extrasamples == (tifffile.EXTRASAMPLE.UNASSALPHA,)
        assert file.asarray()[0, 0].tolist() == [199, 100, 50, 128]


def test_no_data_to_a_format_that_names_none(server: Server, source: Path, out: Path) -> None:
    tifffile.imwrite(
        source / "a.tif", np.uint16([[65500, 65535]]), extratags=[(42113, "s", 0, "0")]
    )
    flags = ["--format", "png", "--type", "u8", "--nodata", "65535"]
    done = server.filter(source, "-o", out, "-f", "box", *flags)
    assert load(out / "a.png").tolist() == [[255, 255]]
    assert "its own no-data value, 0," in done.stderr


def test_an_array_with_its_channels_first(server: Server, source: Path, out: Path) -> None:
    np.save(source / "a.npy", np.zeros((3, 8, 8), np.uint8))
    assert "last axis" in server.filter(source, "-o", out, "-f", "box").stderr


def test_a_step_subtracts_once_where_it_blurs_alpha(through: Filter, source: Path) -> None:
    path = save(source / "a.png", noise(9, 9, 4))
    blurred = load(through(path, step="gaussian")[0]).astype(int)
    assert np.abs(load(through(path, step="highpass:subtract=1,abs=1")[0]) - blurred).max() <= 1
