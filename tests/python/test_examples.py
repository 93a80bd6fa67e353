"""Runs the blocks of docs/examples.md, each in a folder with the files that it names."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from fixtures import examples, follow
from pictures import load, noise, save
from PIL import Image
from scipy import ndimage
from skimage import morphology

__all__ = ["follow"]

BELL = np.outer(*[[1, 4, 6, 4, 1]] * 2).astype(np.float32)


def test_photographs(follow):
    turned = Image.Exif()
    turned[0x0112] = 6
    halves = np.repeat(np.uint8([0, 255]), 1000)[None].repeat(100, 0)
    save(Path("photos/tall.JPG"), halves, exif=turned)
    save(Path("photos/small.png"), noise())
    follow("photos")
    (tall,) = Path("web").glob("tall.*")
    with Image.open(tall) as image:
        assert (image.size, dict(image.getexif()), image.info["progressive"]) == ((80, 1600), {}, 1)
        assert (image.getpixel((9, 9)), image.getpixel((9, 1590))) == (0, 255)
    assert load(Path("web/small.jpg")).shape == noise().shape


def test_stack(follow):
    spots = np.zeros((13, 80, 90))
    spots[6, 30, 45] = 1e5
    psf = np.stack([BELL, 2 * BELL, BELL])
    seen = (ndimage.convolve(spots, psf / 1024) + 3000 + 5 * np.arange(90)).astype(np.uint16)
    tifffile.imwrite("stack.tif", seen, imagej=True, metadata={"axes": "ZYX", "spacing": 0.5})
    tifffile.imwrite("psf.tif", psf, photometric="minisblack")
    follow("stack.tif")
    with tifffile.TiffFile("restored.tif") as file:
        restored = file.asarray()
        assert file.imagej_metadata["spacing"] == 0.5
    flat = ndimage.white_tophat(seen, footprint=morphology.disk(25)[None], mode="mirror")
    assert restored.sum() == pytest.approx(flat.sum(), rel=0.05)
    assert restored.argmax() == spots.argmax()
    assert restored[6, 30, 45] > 3 * restored[5, 30, 45]
    assert restored.max() > 4 * flat.max()


def test_micrographs(follow):
    random = np.random.default_rng(0)
    dark = random.integers(90, 110, (2, 60, 80), np.uint16)
    flat = dark + np.uint16(np.linspace([2000, 900], [3000, 700], 80).T[:, None])
    plate = dark + random.poisson((flat - dark) * random.random((3, 2, 60, 1))).astype(np.uint16)
    Path("plate").mkdir()
    for name, pixels, axes in (
        ("dark", dark, "CYX"),
        ("flat", flat, "CYX"),
        ("plate/a", plate, "ZCYX"),
    ):
        tifffile.imwrite(f"{name}.tif", pixels, imagej=True, metadata={"axes": axes})
    follow("plate")
    response = flat - 1.0 * dark
    level = (plate - 1.0 * dark) * response.mean((1, 2), keepdims=True) / response
    clean = ndimage.median_filter(level, (1, 1, 3, 3), mode="mirror")
    low, high = np.percentile(clean, [0.5, 99.5], (2, 3), keepdims=True)
    view = tifffile.imread("view/a.tif")
    assert view.dtype == np.uint8
    assert abs(view - 255 * ((clean - low) / (high - low)).clip(0, 1)).max() <= 0.501


def test_fits(follow):
    fits = pytest.importorskip("astropy.io.fits")
    convolve = pytest.importorskip("astropy.convolution").convolve
    sky = noise(40, 50).astype(np.float32)
    sky[10:13, 20:22] = np.nan
    psf = BELL + np.arange(5) + 2 * np.arange(5)[:, None]
    fits.writeto("sky.fits", sky, fits.Header({"OBJECT": "M31"}))
    fits.writeto("psf.fits", psf)
    follow("sky.fits")
    matched, header = fits.getdata("matched.fits", header=True)
    assert header["OBJECT"] == "M31"
    np.testing.assert_allclose(matched[2:-2, 2:-2], convolve(sky, psf)[2:-2, 2:-2], atol=3e-3)


def test_chips(follow):
    fits = pytest.importorskip("astropy.io.fits")
    chips = [noise(40, 50, seed=seed).astype("u2") + 1000 * seed for seed in (1, 2)]
    units = [fits.CompImageHDU(chip, fits.Header({"CCDNUM": n})) for n, chip in enumerate(chips)]
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto("mosaic.fits.fz")
    follow("mosaic")
    for number, chip in enumerate(chips):
        flat, header = fits.getdata("flat.fits", number + 1, header=True)
        assert header["CCDNUM"] == number
        assert np.array_equal(flat, chip * 1.0 - ndimage.median_filter(chip, 31, mode="mirror"))


def test_geotiff(follow):
    heights = noise(40, 50).astype(np.int16)
    heights[10:20, 20:30] = -9999
    tags = [(33550, "d", 3, (30.0, 30.0, 0.0)), (42113, "s", 0, "-9999")]
    tifffile.imwrite("elevation.tif", heights, extratags=tags)
    follow("elevation.tif")
    present = heights != -9999
    sums, weights = (
        ndimage.gaussian_filter(x * 1.0, 2, mode="mirror") for x in (heights * present, present)
    )
    with tifffile.TiffFile("smooth.tif") as file:
        assert abs(file.asarray() - np.where(present, sums / weights, -9999)).max() <= 0.51
        assert [file.pages[0].tags[code].value for code, *_ in tags] == [tag[3] for tag in tags]


@pytest.mark.usefixtures("follow")
def test_training_set(server):
    pictures = [np.kron(noise(4, 6, seed=seed), np.ones((16, 16), np.uint8)) for seed in range(3)]
    for number, pixels in enumerate(pictures):
        save(Path(f"sharp/{number}.png"), pixels)
    (code,) = examples("examples.md", "python", server.address)
    exec(code, {})
    for number, pixels in enumerate(pictures):
        blurred = ndimage.correlate(pixels * 1.0, np.load(f"degraded/{number}.npy"), mode="mirror")
        halved = blurred.reshape(32, 2, 48, 2).mean((1, 3))
        assert abs(load(Path(f"degraded/{number}.jpg")) - halved).mean() < 4
