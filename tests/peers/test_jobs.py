"""Runs whole jobs from docs/examples.md, and does the same with the tools that they replace."""

import io
from pathlib import Path

import cv2
import numpy as np
import profiles
import pytest
import tifffile
from pictures import load, noise, save
from PIL import Image, ImageCms, ImageOps
from programs import succeed
from torchvision import transforms


def scene(width, height, seed=0):
    """Soft colours, with a fine bright grid that only linear light shrinks well."""
    pixels = np.array(
        Image.fromarray(noise(6, 8, 3, seed=seed) // 2 + 50).resize((width, height), Image.BICUBIC)
    )
    pixels[: height // 2 : 4, : width // 2] = 255
    return pixels


def sharpened(light):
    return 1.5 * light - 0.5 * cv2.GaussianBlur(light, (5, 5), 0.6)


def stored(light):
    return 255 * profiles.from_linear(light.clip(0, 1))


@pytest.mark.parametrize(
    ("orientation", "size"), [(6, (4032, 3024)), (1, (2400, 1800)), (7, (2100, 2100))]
)
def test_a_phones_pictures(follow, orientation, size):
    exif = Image.Exif()
    exif.update(
        {0x0112: orientation, 0x8298: "All rights kept", 0x8825: {1: "N", 2: (51.0, 30.0, 0.0)}}
    )
    path = save(
        Path("phone/a.jpg"), scene(*size), quality=95, exif=exif, icc_profile=profiles.DISPLAY_P3
    )
    follow("phone")
    upright = ImageOps.exif_transpose(Image.open(path))
    in_srgb = ImageCms.profileToProfile(
        upright, io.BytesIO(profiles.DISPLAY_P3), ImageCms.createProfile("sRGB")
    )
    light = profiles.to_linear(np.arange(256, dtype="f4") / 255)[np.asarray(in_srgb)]
    for side in (2048, 1024, 256):
        fit = ImageOps.fit if side == 256 else ImageOps.contain
        planes = [
            fit(Image.fromarray(light[..., c]), (side, side), Image.LANCZOS) for c in range(3)
        ]
        by_pillow = stored(sharpened(np.dstack(planes)))
        crop = ["--smartcrop", "centre"] if side == 256 else []
        succeed(
            "vipsthumbnail",
            path,
            "--size",
            f"{side}x{side}",
            "--linear",
            "--export-profile",
            "srgb",
            *crop,
            "-o",
            Path(f"{side}.png").resolve(),
        )
        by_vips = stored(sharpened(profiles.to_linear(load(Path(f"{side}.png")) / 255)))
        with Image.open(f"site/{side}/a.jpg") as result:
            kept = result.getexif()
            assert (kept.get(0x0112, 1), kept[0x8298], kept.get_ifd(0x8825)) == (
                1,
                "All rights kept",
                {},
            )
            assert "sRGB" in ImageCms.getProfileDescription(io.BytesIO(result.info["icc_profile"]))
            got = np.asarray(result, float)
        # The peers' own squares are up to 1.9 apart on the fine grid.
        for wanted, bound in ((by_pillow, 1.25), (by_vips, 2 if side == 256 else 0.75)):
            # Through the same encoder, whose own loss is the larger part of any difference.
            coded = load(save(Path("peer.jpg"), wanted.round().astype("u1"), quality=85))
            assert got.shape == coded.shape
            assert abs(got - coded).mean() < bound


def test_a_mixed_training_set(follow):
    images, masks = Path("train/images"), Path("train/masks")
    pictures = {
        "grey.jpg": Image.fromarray(scene(640, 427)).convert("L"),
        "cmyk.jpg": Image.fromarray(scene(375, 500)).convert("CMYK"),
        "rgba.png": Image.fromarray(np.dstack([scene(301, 257), noise(257, 301)])),
        "small.png": Image.fromarray(scene(97, 120)),
    }
    images.mkdir(parents=True)
    masks.mkdir()
    for name, picture in pictures.items():
        picture.save(images / name)
        mask = picture.convert("RGB").quantize(21)
        mask.save((masks / name).with_suffix(".png"))
    tifffile.imwrite(images / "deep.tif", scene(500, 333).astype("u2") * 257)
    follow("train/images")

    def prepared(picture, method):
        return transforms.CenterCrop(224)(transforms.Resize(256, method)(picture))

    seen = {name: Image.open(images / name) for name in pictures} | {
        "deep.tif": Image.fromarray(scene(500, 333))
    }
    for name, picture in seen.items():
        wanted = prepared(picture.convert("RGB"), transforms.InterpolationMode.BILINEAR)
        got = load(Path("ready/images", name).with_suffix(".png"))
        assert got.shape == (224, 224, 3)
        assert abs(got - np.asarray(wanted, int)).max() <= 1, name
    for path in masks.iterdir():
        wanted, got = (
            prepared(Image.open(path), transforms.InterpolationMode.NEAREST),
            Image.open(f"ready/masks/{path.name}"),
        )
        assert np.array_equal(got, wanted)
        assert got.getpalette()[:63] == wanted.getpalette()[:63]


@pytest.mark.parametrize("colour", [False, True])
def test_noisy_pictures(follow, colour):
    clean = scene(333, 250) if colour else scene(333, 250)[..., 1]
    noisy = (clean + np.random.default_rng(0).normal(0, 10, clean.shape)).clip(0, 255).astype("u1")
    save(Path("noisy/a.png"), noisy)
    follow("noisy")
    got = load(Path("clean/a.png")).astype(int)
    assert abs(got - cv2.fastNlMeansDenoising(noisy, h=10)).max() <= 1
    assert np.std(got - clean) < 5
    assert (
        abs(
            load(Path("smooth/a.png")) - cv2.ximgproc.guidedFilter(noisy, noisy, 4, 400).astype(int)
        ).max()
        <= 1
    )
    equalise = cv2.createCLAHE(2, (8, 8)).apply
    if colour:
        luma, *chroma = cv2.split(cv2.cvtColor(noisy, cv2.COLOR_RGB2YCrCb))
        wanted = cv2.cvtColor(cv2.merge([equalise(luma), *chroma]), cv2.COLOR_YCrCb2RGB)
    else:
        wanted = equalise(noisy)
    # Each rounds a luma, and a level's difference there is then stretched.
    errors = abs(load(Path("vivid/a.png")) - wanted.astype(int))
    assert np.percentile(errors, 99.5 if colour else 100) <= 1


def test_clahe_on_sixteen_bits_is_opencvs(through, source):
    pixels = (scene(320, 251)[..., 0].astype("u2") << 4) + noise(251, 320) // 16
    result, _ = through(save(source / "a.png", pixels), step="clahe:clip=40,tiles=4x3")
    assert abs(load(result) - cv2.createCLAHE(40, (4, 3)).apply(pixels).astype(int)).max() <= 1
