"""`grey` on files, against Pillow: no format swaps red and blue, or keeps stale metadata."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from pictures import load, noise, save
from PIL import Image, ImageCms
from programs import Server


def distance(path: Path, wanted: Image.Image) -> int:
    return int(
        np.abs(np.asarray(Image.open(path).convert(wanted.mode), int) - np.asarray(wanted)).max()
    )


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "bmp", "ppm"])
def test_red_is_brighter_than_blue(server: Server, source: Path, out: Path, suffix: str) -> None:
    pixels = np.zeros((640, 640, 3), np.uint8)  # A JPEG of this size goes to a GPU.
    pixels[:, :320, 0] = pixels[:, 320:, 2] = 255
    save(source / f"a.{suffix}", pixels)
    server.filter(source, "-o", out, "-f", "grey")
    result = np.asarray(Image.open(out / f"a.{suffix}").convert("L"), int)
    assert abs(result[300, 100] - 76) <= 1
    assert abs(result[300, 500] - 29) <= 1


@pytest.mark.parametrize(
    ("mode", "name", "result"),
    [
        ("RGB", "a.png", "L"),
        ("RGBA", "a.png", "LA"),
        ("LA", "a.png", "LA"),
        ("L", "a.tif", "L"),
        ("RGBA", "a.tif", "LA"),
        ("CMYK", "a.tif", "L"),
    ],
)
def test_it_is_pillows(
    server: Server, source: Path, out: Path, mode: str, name: str, result: str
) -> None:
    picture = Image.frombytes(mode, (45, 32), noise(32, 45, len(mode)).tobytes())
    picture.save(source / name)
    server.filter(source, "-o", out, "-f", "grey")
    assert Image.open(out / name).mode == result
    assert distance(out / name, picture.convert(result)) <= 1


def test_a_colour_profile_goes_with_a_warning(server: Server, source: Path, out: Path) -> None:
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    save(source / "a.jpg", noise(32, 45, 3), icc_profile=profile)
    assert "profile" in server.filter(source, "-o", out, "-f", "grey").stderr
    assert "icc_profile" not in Image.open(out / "a.jpg").info


def test_three_planes_become_one(server: Server, source: Path, out: Path) -> None:
    planes = noise(3, 32, 45).astype(np.float32)
    fits.writeto(source / "a.fits", planes)
    tifffile.imwrite(source / "a.tif", planes, photometric="rgb", planarconfig="separate")
    np.save(source / "a.npy", np.moveaxis(planes, 0, 2))
    server.filter(source, "-o", out, "-f", "grey")
    wanted = np.tensordot([0.299, 0.587, 0.114], planes, 1)
    for got in (fits.getdata(out / "a.fits"), load(out / "a.tif"), np.load(out / "a.npy")):
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got, wanted, atol=1e-4)


def test_two_more_channels_do_not_make_grey_a_colour(
    server: Server, source: Path, out: Path
) -> None:
    pixels = noise(32, 45, 5)
    tifffile.imwrite(source / "a.tif", pixels, photometric="rgb", extrasamples=[0, 0])
    refused = server.filter(source, "-o", out, "-f", "grey", "--format", "png", status=1)
    assert "PNG cannot hold 3 channels" in refused.stderr
    server.filter(source, "-o", out, "-f", "grey", "-f", "grey")
    got = tifffile.imread(out / "a.tif")
    assert np.array_equal(got[..., 1:], pixels[..., 3:])
    assert np.abs(got[..., 0] - pixels[..., :3] @ [0.299, 0.587, 0.114]).max() < 0.51


@pytest.mark.parametrize(
    ("step", "status"), [("grey:missing=ignore", 1), ("crop:width=1,height=1,missing=fill", 2)]
)
def test_a_way_with_missing_samples_that_a_step_lacks_is_refused(
    server: Server, source: Path, out: Path, step: str, status: int
) -> None:
    save(source / "a.png", noise(32, 45, 3))
    assert "missing samples" in server.filter(source, "-o", out, "-f", step, status=status).stderr
