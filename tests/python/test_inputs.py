"""Paths and Pillow images."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
import sluice
from pictures import noise, save
from PIL import Image, ImageCms, ImageOps
from samples import LOPSIDED, assert_matches, correlated, png

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
CROP = "crop:x=1,y=2,width=9,height=7"


def reopened(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return Image.open(file)


def test_a_path_is_its_file(client, tmp_path):
    path = save(tmp_path / "a.png", noise())
    (entry,) = os.scandir(tmp_path)
    for item in (path, entry):
        assert client.filter(item, "box") == client.filter(path.read_bytes(), "box")


def test_an_unreadable_path_fails_alone_by_name(client, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    bad = [tmp_path / "absent.png", tmp_path, tmp_path / "pipe", Path("a\0b")]
    *failed, good = client.map([*bad, (save(tmp_path / "a.png", noise()), "identity")], "box")
    assert good.file.startswith(b"\x89PNG")
    for path, result in zip(bad, failed, strict=True):
        assert result.error.reason == "unreadable"
        assert str(result.error).startswith(f"cannot read {path}: ")


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK", "I;16", "I;16B", "I", "F"])
def test_a_mode_is_filtered_as_its_samples(client, mode):
    pixels = {
        "L": noise(20, 30),
        "RGB": noise(20, 30, 3),
        "CMYK": noise(20, 30, 4),
        "I;16": noise(20, 30).astype("<u2") * 200,
        "I;16B": (noise(20, 30).astype("u2") * 200).astype(">u2"),
        "I": noise(20, 30).astype("i4") * 1000 - 99_999,
        "F": noise(20, 30).astype("f4") / -7,
    }[mode]
    result = client.filter(Image.frombytes(mode, (30, 20), pixels.tobytes()), LOPSIDED)
    assert result.mode == mode.replace("16B", "16")
    assert_matches(np.asarray(result), correlated(pixels, LOPSIDED))


@pytest.mark.parametrize(
    ("mode", "becomes"),
    [
        ("1", "L"),
        ("P", "RGB"),
        ("PA", "RGBA"),
        ("La", "LA"),
        ("RGBa", "RGBA"),
        ("RGBX", "RGB"),
        ("YCbCr", "RGB"),
        ("HSV", "RGB"),
    ],
)
def test_another_mode_is_converted(client, mode, becomes):
    start = {"La": "LA", "RGBa": "RGBA", "PA": "P"}.get(mode, "RGB")
    image = Image.fromarray(noise(24, 32, 4)).convert(start).convert(mode)
    result = client.filter(image, "identity")
    assert (result.mode, result.tobytes()) == (becomes, image.convert(becomes).tobytes())


def test_lab_becomes_rgb_with_a_warning(client):
    with pytest.warns(UserWarning, match="Lab"):
        result = client.filter(Image.new("RGB", (4, 4), (200, 40, 90)).convert("LAB"), "box")
    np.testing.assert_allclose(result.getpixel((1, 1)), (200, 40, 90), atol=3)


@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_alpha(client, channels):
    pixels = noise(9, 9, channels)
    blurred = np.asarray(client.filter(Image.fromarray(pixels), "box"))
    assert np.array_equal(blurred, client.filter(pixels, "box", alpha="auto"))
    assert not np.array_equal(blurred, client.filter(pixels, "box"))


@pytest.mark.parametrize(("mode", "key"), [("P", 0), ("L", 0), ("RGB", (0, 0, 0))])
def test_a_transparent_colour_becomes_alpha(client, mode, key):
    image = Image.fromarray(np.array([[0, 255]], "u1")).convert(mode)
    result = client.filter(reopened(image, transparency=key), "identity")
    assert np.asarray(result.getchannel("A")).tolist() == [[0, 255]]


def test_a_palette_can_be_kept(client):
    image = Image.fromarray(noise()).quantize(16)
    result = client.filter(image, CROP, palette="keep")
    assert (result.mode, result.tobytes()) == ("P", image.crop((1, 2, 10, 9)).tobytes())
    assert result.getpalette()[:48] == image.getpalette()[:48]


@pytest.mark.parametrize("form", ["JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", [2, 6])
def test_steps_see_the_picture_as_it_is_displayed(client, form, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = reopened(Image.fromarray(noise()), form, exif=exif)
    result = client.filter(image, CROP)
    assert result.tobytes() == ImageOps.exif_transpose(image).crop((1, 2, 10, 9)).tobytes()
    assert not result.getexif()


def test_the_profile_follows_the_colours(client):
    image = reopened(Image.fromarray(noise()), icc_profile=SRGB)
    assert client.filter(image, "box").info == {"icc_profile": SRGB}
    assert client.filter(image, "box", strip=["icc"]).info == {}
    file = client.filter(image, "box", format="jpeg")
    assert Image.open(io.BytesIO(file)).info["icc_profile"] == SRGB
    converted = client.filter(Image.fromarray(noise(8, 8)), "box", icc="srgb")
    assert (converted.mode, "icc_profile" in converted.info) == ("RGB", True)
    with pytest.warns(UserWarning, match="profile"):
        grey = client.filter(image, "grey")
    assert (grey.mode, grey.info) == ("L", {})


def test_a_format_asks_for_another_kind_and_map_gives_images(client):
    image = Image.fromarray(noise())
    assert np.array_equal(client.filter(image, "identity", format="raw"), noise())
    also = [sluice.ExtraResult(CROP), sluice.ExtraResult(format="png")]
    result, file = client.map([image, png(noise())], "identity", also=also)
    assert np.array_equal(result.array, noise())
    assert (result.image.size, result.also[0].image.size) == (image.size, (9, 7))
    assert result.also[1].file[:4] == file.file[:4] == b"\x89PNG"


@pytest.mark.parametrize(
    ("mode", "chain", "options"),
    [
        ("RGB", "box", {"dtype": "uint16"}),
        ("RGB", "box", {"dtype": "float32"}),
        ("L", "box", {"dtype": "float64"}),
        ("RGB", "channels:pick=0 1", {}),
        ("RGB", "channels:pick=0 1 2 0", {}),
    ],
)
def test_a_result_that_no_mode_holds_is_refused(client, mode, chain, options):
    with pytest.raises(sluice.Error, match=r"Pillow image cannot hold .*; use format='raw'"):
        client.filter(Image.new(mode, (8, 8)), chain, **options)


def test_a_bad_pillow_image_fails_alone(client):
    still = Image.fromarray(noise())
    keyed = Image.new("I;16", (2, 2))
    keyed.info["transparency"] = 0
    moving = reopened(still, "GIF", save_all=True, append_images=[still.rotate(9)])
    cut = Image.open(io.BytesIO(png(noise())[:99]))
    *bad, good = client.map(
        [cut, Image.new("L", (0, 3)), keyed, moving, still], "box", frames="all"
    )
    assert good.image.size == still.size
    for result, cause in zip(bad, ["truncated", "empty", "transparent", "frame"], strict=True):
        assert cause in str(result.error)
