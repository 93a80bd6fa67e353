"""Metadata after channels were picked, colours converted, or one channel of a stack filtered."""

import io
import struct

import numpy as np
import pytest
import tifffile
from pictures import noise, save
from PIL import Image, ImageCms, PngImagePlugin
from test_photo_metadata import INTEROPERABILITY, after, exif_of, fields, packet

__all__ = ["after"]

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
ADOBE_RGB = {40961: 0xFFFF, 42240: 2.2, INTEROPERABILITY: {1: "R03"}}


def chunks(**data):
    info = PngImagePlugin.PngInfo()
    for name, content in data.items():
        info.add(name.encode(), content)
    return info


def profile_name(image):
    return ImageCms.getProfileDescription(io.BytesIO(image.info["icc_profile"])).strip()


def test_a_profile_is_not_for_reordered_colours(after):
    result = after("channels:pick=2 1 0", icc_profile=SRGB)
    assert "icc_profile" not in result.image.info
    assert "the RGB colour profile was dropped: the channels changed" in result.said
    assert after("channels:pick=0 1 2", icc_profile=SRGB).image.info["icc_profile"] == SRGB


def test_grey_keeps_its_gamma_as_rgb(after):
    gamma = chunks(gAMA=struct.pack(">I", 100_000))
    result = after("rgb", name="a.png", to="png", pixels=noise(8, 8), pnginfo=gamma)
    assert (result.image.mode, result.image.info["gamma"], result.said) == ("RGB", 1, "")


@pytest.mark.parametrize("to", ["jpg", "png"])
def test_converted_exif_and_xmp_state_the_new_space(after, to):
    xmp = packet(fields(ps_ICCProfile="Adobe RGB (1998)", e_ColorSpace=65535))
    exif = exif_of({318: (0.313, 0.329)}, ADOBE_RGB)
    result = after("identity", flags=["--icc", "srgb"], to=to, exif=exif, xmp=xmp)
    assert (profile_name(result.image), result.camera, result.said) == ("sRGB", {40961: 1}, "")
    assert 318 not in result.image.getexif()
    assert (result.texts("ps:ICCProfile"), result.texts("e:ColorSpace")) == ([], ["1"])


P3 = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)


@pytest.mark.parametrize("to", ["png", "bmp"])
@pytest.mark.parametrize(
    ("stated", "wanted"),
    [
        ({"gAMA": struct.pack(">I", 100_000)}, (229, 168, 122)),
        ({"cHRM": P3}, (215, 93, 31)),
        ({"cICP": bytes([12, 13, 0, 1])}, (215, 93, 31)),
        ({"gAMA": struct.pack(">I", 45455), "sRGB": b"\0"}, (200, 100, 50)),
    ],
    ids=["gAMA", "cHRM", "cICP", "sRGB"],
)
def test_a_pngs_chunks_are_applied_and_go(after, stated, wanted, to):
    pixels = np.full((8, 8, 3), (200, 100, 50), "u1")
    options = {"name": "a.png", "to": to, "pixels": pixels, "pnginfo": chunks(**stated)}
    result = after("identity", flags=["--icc", "srgb"], **options)
    assert result.image.getpixel((0, 0)) == pytest.approx(wanted, abs=1)
    assert not any(name.encode() in result.file for name in stated if name != "sRGB")
    assert not result.said


def test_an_hdr_curve_is_not_taken_for_srgbs(through, source):
    path = save(source / "a.png", noise(), pnginfo=chunks(cICP=bytes([9, 16, 0, 1])))
    assert "HDR curve" in through(path, "--icc", "srgb", status=1)[1]


@pytest.mark.parametrize("to", ["avif", "jxl", "jp2", "tif", "webp"])
def test_a_converted_result_is_not_converted_again(through, source, to):
    pixels = np.full((16, 16, 3), (200, 100, 50), "u1")
    path = save(source / "a.png", pixels, exif=exif_of(camera=ADOBE_RGB))
    wanted = Image.open(through(path, "--icc", "srgb")[0]).getpixel((0, 0))
    path = through(path, "--quality", "100", to=to)[0].rename(source / f"b.{to}")
    path = through(path, "--icc", "srgb", "--quality", "100")[0].rename(source / f"c.{to}")
    found = Image.open(through(path, "--icc", "srgb", to="png")[0]).getpixel((0, 0))
    assert found == pytest.approx(wanted, abs=2)
    assert wanted[0] > 220


@pytest.mark.parametrize(
    ("kind", "axes"), [("imagej", "ZCYX"), ("ome", "ZCYX"), ("ome", "CZYX"), ("shaped", "CZYX")]
)
def test_a_step_finds_the_pages_of_its_channel(through, source, kind, axes):
    stack = noise(2, 3, 8, 10)
    options = {kind: True, "metadata": {"axes": axes}, "photometric": "minisblack"}
    tifffile.imwrite(source / "a.tif", stack, **options)
    result = tifffile.imread(through(source / "a.tif", step="identity:scale=0,channel=1")[0])
    np.moveaxis(stack, axes.index("C"), 0)[1] = 0
    assert np.array_equal(result, stack)


@pytest.mark.parametrize(
    "step",
    ["contrast", "gamma:power=2", "threshold:value=9", "bin:sum=1", "gamma:power=2,channel=1"],
)
def test_display_ranges_go_with_the_levels(through, source, step):
    ranges = {"axes": "CYX", "min": 5, "max": 90, "Ranges": (5, 90, 7, 200)}
    tifffile.imwrite(source / "a.tif", noise(2, 8, 10).astype("u2"), imagej=True, metadata=ranges)
    path, said = through(source / "a.tif", step=step)
    with tifffile.TiffFile(path) as file:
        assert file.imagej_metadata.keys().isdisjoint({"min", "max", "Ranges"})
        assert file.imagej_metadata["channels"] == 2
    assert "ImageJ's display range was dropped: the values changed" in said
