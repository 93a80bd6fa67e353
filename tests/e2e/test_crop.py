"""`crop` on files: it works in the image as it is displayed, and coordinates follow it."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from pictures import load, noise, save
from PIL import Image, ImageOps
from programs import Server

CROP = "crop:x=7,y=3,width=20,height=11"


@pytest.mark.parametrize("orientation", range(1, 9))
def test_it_is_of_the_displayed_image(
    server: Server, source: Path, out: Path, orientation: int
) -> None:
    exif = Image.Exif()
    exif[274] = orientation
    path = save(source / "a.png", noise(32, 45, 3), exif=exif)
    server.filter(source, "-o", out, "-f", CROP)
    wanted = ImageOps.exif_transpose(Image.open(path)).crop((7, 3, 27, 14))
    assert np.array_equal(ImageOps.exif_transpose(Image.open(out / "a.png")), wanted)


def test_an_image_that_is_too_small_fails_alone(server: Server, source: Path, out: Path) -> None:
    save(source / "large.png", pixels := noise(14, 27))
    save(source / "small.png", noise(14, 26))
    errors = server.filter(source, "-o", out, "-f", CROP, status=1).stderr
    assert "small.png" in errors
    assert "a crop of 20x11 at x=7, y=3 goes past the edge of an image of 26x14" in errors
    assert np.array_equal(load(out / "large.png"), pixels[3:, 7:])


@pytest.mark.parametrize(
    ("steps", "corner", "size"),
    [
        ([CROP], (7, 3), (1, 1)),
        (["crop:x=8,y=4,width=20,height=10", "resize:factor=0.5"], (8, 4), (2, 2)),
        (["resize:factor=2", CROP], (3.5, 1.5), (0.5, 0.5)),
    ],
)
def test_a_geotiff_stays_in_its_place(
    server: Server,
    source: Path,
    out: Path,
    steps: list[str],
    corner: tuple[float, float],
    size: tuple[float, float],
) -> None:
    """`corner` is where the result begins, and `size` that of its pixels, in the input's pixels."""
    tags = [
        (33550, "d", 3, (30.0, 20.0, 0.0)),
        (33922, "d", 6, (0, 0, 0, 500_000.0, 4_000_000.0, 0)),
        (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)),
    ]
    tifffile.imwrite(source / "map.tif", noise(32, 45), extratags=tags)
    server.filter(source, "-o", out, *(word for step in steps for word in ("-f", step)))
    with tifffile.TiffFile(out / "map.tif") as result:
        geo = result.geotiff_metadata
    across, down, _ = geo["ModelPixelScale"]
    column, row, _, east, north, _ = geo["ModelTiepoint"]
    assert (across, down) == (30 * size[0], 20 * size[1])
    assert east - column * across == 500_000 + 30 * corner[0]
    assert north + row * down == 4_000_000 - 20 * corner[1]
    assert geo["ProjectedCSTypeGeoKey"] == 32633


def test_a_star_stays_in_its_place(server: Server, source: Path, out: Path) -> None:
    sky = WCS(naxis=2)
    sky.wcs.ctype = ["RA---TAN", "DEC--TAN"]
    sky.wcs.crval = [83.8, -5.4]
    sky.wcs.crpix = [20.5, 12.25]
    sky.wcs.cd = [[-2e-4, 5e-5], [5e-5, 2e-4]]
    pixels = np.zeros((32, 45), np.float32)
    pixels[9, 22] = 1000
    fits.writeto(source / "field.fits", pixels, sky.to_header())
    server.filter(source, "-o", out, "-f", CROP)
    cropped, header = fits.getdata(out / "field.fits", header=True)
    assert np.array_equal(cropped, pixels[3:14, 7:27])
    row, column = np.unravel_index(cropped.argmax(), cropped.shape)
    np.testing.assert_allclose(
        WCS(header).pixel_to_world_values(column, row),
        sky.pixel_to_world_values(22, 9),
        atol=1e-10,
        rtol=0,
    )


def test_every_page_of_a_stack_is_cropped(server: Server, source: Path, out: Path) -> None:
    tifffile.imwrite(source / "stack.tif", pages := noise(5, 32, 45), photometric="minisblack")
    server.filter(source, "-o", out, "-f", CROP)
    assert np.array_equal(tifffile.imread(out / "stack.tif"), pages[:, 3:14, 7:27])
