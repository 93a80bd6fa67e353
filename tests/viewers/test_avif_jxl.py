"""AVIF, JPEG XL and deep JPEG, beside imagecodecs and Pillow."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from pictures import load, noise, save
from PIL import Image, ImageCms, ImageOps, ImageSequence
from programs import Filter
from viewers import require

codecs = require("imagecodecs")

SAMPLES = Path(os.environ.get("SLUICE_SAMPLES", "samples"))
FILES = sorted([*SAMPLES.glob("avif/*"), *SAMPLES.glob("jxl/*")])
NO_SAMPLES = pytest.param(None, marks=pytest.mark.skip(reason="no samples"))
# Both decoders keep the stored orientation.
DECODE = {
    "avif": codecs.avif_decode,
    "jxl": lambda file, **more: codecs.jpegxl_decode(file, keeporientation=True, **more),
}
BITS = {"10bpc": 10, "12bpc": 12, "hdr": 10, "alpha_nonpre": 12, "alpha_pre": 12, "sunset": 10}


def decoded(path: Path, **more):
    return DECODE[path.suffix[1:]](path.read_bytes(), **more)


def smooth(channels: int = 3):
    y, x = np.mgrid[:48, :64]
    return (
        np.dstack([3 * x + 20, 4 * y + 30, x + y + 60, 255 - y][:channels]).astype("u1").squeeze()
    )


def in_srgb(path: Path):
    with Image.open(path) as image:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        return np.asarray(ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB")))


@pytest.mark.parametrize("path", FILES or [NO_SAMPLES], ids=lambda path: path and path.name)
def test_samples(through: Filter, path: Path):
    pixels = np.load(through(path, "--strip=icc", "--type", "f32", to="npy")[0])
    wanted = decoded(path, index=0).astype("f8")
    top = 255 if decoded(path, index=0).dtype == "u1" else 65535
    wanted *= next((top / (2**bits - 1) for word, bits in BITS.items() if word in path.name), 1)
    if "alpha_pre" in path.name:
        pixels[..., :3] *= pixels[..., 3:] / top
    if path.name == "grayscale.jxl":  # imagecodecs gives linear light, and not the file's profile.
        profile = Image.open(through(path, to="png")[0]).info["icc_profile"]
        linear = codecs.cms_profile("gray", gamma=1.0)
        pixels = codecs.cms_transform(pixels.astype("u1"), profile, linear)
    # An array has no orientation, so it is stored upright.
    turns = [np.rot90(side, k) for side in (wanted, wanted[::-1]) for k in range(4)]
    errors = [np.abs(pixels - turn) for turn in turns if turn.shape == pixels.shape]
    error = min(errors, key=np.mean)
    assert error.mean() < 0.002 * top
    assert np.quantile(error, 0.999) < 0.02 * top
    assert decoded(through(path)[0], index=0).size == wanted.size


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("to", "kind"), [("avif", "u1"), ("jxl", "u1"), ("jxl", "u2"), ("jxl", "f4")]
)
def test_lossless(through: Filter, source: Path, to: str, kind: str, channels: int):
    random = np.random.default_rng(channels).random((21, 33, channels))
    pixels = (
        (random * 9 - 4 if kind == "f4" else random * np.iinfo(kind).max).astype(kind).squeeze()
    )
    np.save(source / "a.npy", pixels)
    result, said = through(source / "a.npy", "--quality", "100", to=to)
    assert np.array_equal(decoded(result), pixels)
    assert not said
    again = through(result.rename(source / result.name), to="npy")[0]
    assert np.array_equal(np.load(again), pixels)


@pytest.mark.parametrize("to", DECODE)
def test_quality(through: Filter, source: Path, to: str):
    pixels = smooth() // 2 + noise(48, 64, 3) // 16
    path = save(source / "a.png", pixels)
    sizes, errors = [], []
    for quality in ("20", "90"):
        result = through(path, "--quality", quality, to=to)[0]
        sizes.append(result.stat().st_size)
        errors.append(np.abs(decoded(result) - pixels.astype(int)).mean())
    assert sizes[0] < sizes[1]
    assert errors[1] < min(errors[0], 4)
    assert np.array_equal(decoded(through(path, to=to)[0]), pixels) == (to == "jxl")


@pytest.mark.parametrize("odd", [100, -30, np.nan])
def test_floats_that_lossy_coding_would_spoil(through: Filter, source: Path, odd: float):
    pixels = (smooth() / 255).astype("f4")
    pixels[3, 4] = odd
    np.save(source / "a.npy", pixels)
    result, said = through(source / "a.npy", "--quality", "90", to="jxl")
    np.testing.assert_array_equal(decoded(result), pixels)
    assert "the JPEG XL is lossless" in said


def test_alpha_between_integers_and_floats(through: Filter, source: Path):
    path = save(source / "a.png", smooth(4))
    result, said = through(path, "--type", "f32", to="jxl", step="identity:scale=1/255")
    np.testing.assert_allclose(decoded(result), smooth(4) / 255, rtol=1e-6)
    assert not said
    path, back = result.rename(source / "b.jxl"), {"to": "png", "step": "identity:scale=255"}
    assert "almost transparent" in through(path, "--type", "u8", **back)[1]
    result, said = through(path, "--type", "u8", "--alpha", "plain", **back)
    assert (np.array_equal(load(result), smooth(4)), said) == (True, "")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("to", DECODE)
def test_orientation(through: Filter, source: Path, to: str, orientation: int):
    exif = Image.Exif()
    exif[274] = orientation
    path = save(source / "a.png", noise(), exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    result = through(path, "--quality", "100", to=to)[0].rename(source / f"b.{to}")
    if to == "jxl":
        assert np.array_equal(codecs.jpegxl_decode(result.read_bytes()), upright)
    assert np.array_equal(load(through(result, "--strip", to="png")[0]), upright)
    # The header's orientation is the one that counts, whatever the EXIF says.
    tag = bytes([1, 18, 0, 3, 0, 0, 0, 1, 0])
    file = result.read_bytes()
    assert tag + bytes([orientation]) in file
    result.write_bytes(file.replace(tag + bytes([orientation]), tag + bytes([orientation % 8 + 1])))
    shown = ImageOps.exif_transpose(Image.open(through(result, to="png")[0]))
    assert np.array_equal(shown, upright)


@pytest.mark.parametrize("to", DECODE)
@pytest.mark.parametrize("quality", ["90", "100"])
def test_metadata_travels(through: Filter, source: Path, to: str, quality: str):
    exif = Image.Exif()
    exif[315] = "Author"
    exif.get_ifd(34665)[40962] = 64
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'
    icc = codecs.cms_profile("adobergb")
    path = save(source / "a.webp", smooth(), exif=exif, xmp=xmp, icc_profile=icc, lossless=True)
    result, said = through(
        path, "--quality", quality, to=to, step="crop:width=40,height=48,x=0,y=0"
    )
    assert not said
    back = through(result.rename(source / result.name), to="png")[0]
    with Image.open(back) as image:
        assert (image.getexif()[315], image.getexif().get_ifd(34665)[40962]) == ("Author", 40)
        assert image.info["xmp"] == xmp
    assert np.abs(in_srgb(back) - in_srgb(path)[:, :40].astype(int)).mean() < 2


def test_a_numbered_colour_space_becomes_a_profile(through: Filter, source: Path):
    colour = np.full((16, 16, 3), (200, 100, 50), "u1")
    files = {
        "a.avif": codecs.avif_encode(colour, level=100, primaries=12, transfer=13),
        "b.jxl": codecs.jpegxl_encode(colour, lossless=True, primaries=11, transfer=13),
    }
    for name, file in files.items():
        (source / name).write_bytes(file)
        again, said = through(source / name, step="box")
        assert not said
        for path in (source / name, again.rename(source / f"again{again.suffix}")):
            shown = in_srgb(through(path, to="png")[0])[8, 8]
            np.testing.assert_allclose(shown, (215, 93, 31), atol=2)  # Display P3, by its matrix.
        assert "colour space was dropped" in through(source / name, to="bmp")[1]


def test_hdr_stays_hdr_or_is_named(through: Filter, source: Path):
    pixels = smooth().astype("u2") * 4
    file = codecs.avif_encode(pixels, bitspersample=10, primaries=9, transfer=16)
    (source / "a.avif").write_bytes(file)
    result, said = through(source / "a.avif")
    assert b"nclx\0\x09\0\x10" in result.read_bytes()
    assert np.abs(decoded(result) - pixels.astype(int)).mean() < 3
    assert not said
    assert "HDR colour space was dropped" in through(source / "a.avif", to="jpg")[1]


@pytest.mark.parametrize("to", DECODE)
def test_animation(through: Filter, source: Path, to: str):
    frames = np.stack([noise(seed=seed) for seed in range(3)])
    first, *rest = map(Image.fromarray, frames)
    first.save(source / "a.png", save_all=True, append_images=rest, duration=[20, 30, 500], loop=4)
    result = through(source / "a.png", "--frames", "all", "--quality", "100", to=to)[0]
    assert np.array_equal(decoded(result), frames)
    path = result.rename(source / f"b.{to}")
    assert "only the first frame" in through(path, to="png")[1]
    with Image.open(through(path, "--frames", "all", to="png")[0]) as back:
        assert [frame.info["duration"] for frame in ImageSequence.Iterator(back)] == [20, 30, 500]
        assert back.info["loop"] == 4
        assert np.array_equal(back, frames[-1])


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("bits", "lossless"), [(12, False), (12, True), (16, True)])
def test_deep_jpeg(through: Filter, source: Path, bits: int, lossless: bool, channels: int):
    pixels = smooth(channels).astype("u2") << (bits - 8)
    file = codecs.jpeg8_encode(pixels, bitspersample=bits, lossless=lossless)
    (source / "a.jpg").write_bytes(file)
    assert np.array_equal(
        np.load(through(source / "a.jpg", to="npy")[0]), codecs.jpeg8_decode(file)
    )
    assert np.abs(load(through(source / "a.jpg")[0]) - smooth(channels).astype(int)).mean() < 2
    (source / "a.jpg").write_bytes(file[: len(file) * 3 // 4])
    assert "cut short" in through(source / "a.jpg", status=1)[1]
