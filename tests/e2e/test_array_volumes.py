"""FITS cubes and .npy arrays with --volume and --block, judged by astropy, NumPy and SciPy."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from pictures import Pixels, noise
from programs import Filter, Server, serve
from scipy import ndimage

pytestmark = pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")

MEDIAN = "median:size=3"
VOLUME = ("--volume", "--border", "reflect")
CUBE = noise(6, 10, 12).astype("u2") * 200
TABLE = fits.BinTableHDU.from_columns([fits.Column("a", "J", array=[1, 2, 3])], name="BEAMS")


def median(pixels: Pixels, first: int = -3) -> Pixels:
    """Along the three axes from `first` on."""
    size = np.ones(pixels.ndim, int)
    size[first:][:3] = 3
    return ndimage.median_filter(pixels, tuple(size), mode="reflect")


def cube(folder: Path, pixels: Pixels = CUBE, cards: Any = ()) -> Path:
    hdu = fits.PrimaryHDU(pixels)
    hdu.header.update(cards)
    hdu.writeto(folder / "a.fits", overwrite=True)
    return folder / "a.fits"


def read(path: Path) -> tuple[Pixels, fits.Header]:
    if path.suffix == ".npy":
        return np.load(path), fits.Header()
    with fits.open(path, memmap=False) as hdus:
        hdus.verify("exception")
        return hdus[-1].data, hdus[-1].header


def assert_same(got: Pixels, want: Pixels) -> None:
    assert got.shape == want.shape
    np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(
    ("shape", "first"),
    [((6, 9, 11), 0), ((2, 3, 4, 9, 11), 2), ((1, 6, 9, 11), 1), ((6, 1, 9, 11), 0), ((9, 11), 0)],
)
def test_the_axes_of_a_cube(through: Filter, source: Path, shape: Any, first: int) -> None:
    pixels = noise(*shape)
    result, said = through(cube(source, pixels), *VOLUME, step=MEDIAN)
    want = median(pixels) if first else median(pixels.squeeze(), 0).reshape(shape)
    assert_same(read(result)[0], want)
    assert not said


@pytest.mark.parametrize("tile", [None, (1, 1, 1, 12), (2, 4, 3, 5)])
def test_gzip_and_tiles(server: Server, tmp_path: Path, tile: Any) -> None:
    pixels = noise(3, 6, 10, 12).astype("i2")
    path = cube(tmp_path, pixels)
    if tile:
        fits.CompImageHDU(pixels, tile_shape=tile).writeto(path, overwrite=True)
    path.write_bytes(gzip.compress(path.read_bytes()))
    server.filter(path, "-o", tmp_path / "b.fits", *VOLUME, "-f", MEDIAN)
    assert_same(read(tmp_path / "b.fits")[0], median(pixels))


def test_scaled_and_blank_samples(through: Filter, source: Path) -> None:
    stored = noise(4, 5, 6).astype("i2")
    stored[2, 1, 3] = -7
    path = cube(source, stored, {"BLANK": -7})
    result, _ = through(path, "--volume", step="crop:depth=2,z=1")
    assert fits.getheader(result)["BLANK"] == -7
    assert_same(read(result)[0], np.where(stored == -7, np.nan, stored)[1:3])
    with fits.open(path, "update", do_not_scale_image_data=True) as hdus:
        hdus[0].header.update(BSCALE=0.5, BZERO=3)
    result, _ = through(path, "--volume", step="project:method=max")
    assert_same(read(result)[0], np.nanmax(read(path)[0], 0))


@pytest.mark.parametrize("flags", [(), ("--block", "16")])
def test_chosen_extensions(through: Filter, source: Path, flags: Any) -> None:
    first, second = noise(2, 5, 20, 37), noise(3, 18, 9).astype("i2")
    images = [fits.ImageHDU(first, name="SCI"), fits.ImageHDU(CUBE, name="ERR")]
    units = [fits.PrimaryHDU(), *images, fits.CompImageHDU(second, name="SCI"), TABLE]
    fits.HDUList(units).writeto(source / "a.fits")
    flags = (*VOLUME, *flags, "--extensions", "SCI", "-f", "crop:depth=2,z=1")
    result, said = through(source / "a.fits", *flags, step=MEDIAN)
    with fits.open(result) as hdus:
        assert [hdu.name for hdu in hdus] == ["PRIMARY", "SCI", "ERR", "SCI", "BEAMS"]
        assert_same(hdus[1].data, median(first)[:, 1:3])
        assert_same(hdus[2].data, CUBE)
        assert_same(hdus[3].data, median(second)[1:3])
        assert list(hdus[4].data["a"]) == [1, 2, 3]
    assert "other units were copied" in said


SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 10.0, "CRVAL2": 40.0}
STEPS = {"CDELT1": -0.01, "CDELT2": 0.02}
FREQUENCY = {"CTYPE3": "FREQ", "CRVAL3": 1.4e9, "CRPIX3": 2.0, "CDELT3": 1e6}
SYSTEMS = {
    "CDELT": SKY | STEPS | FREQUENCY,
    "defaults": SKY | {"CTYPE3": "Z", "CRVAL3": 5.0},
    "CD": SKY | {"CD1_1": -0.01, "CD2_2": 0.01, "CD1_3": 1e-3, "CD3_3": 2.0, "CD3_1": 0.1},
    "PC": SKY | STEPS | FREQUENCY | {"PC1_3": 0.3, "PC3_2": 0.2},
    "shear alone": STEPS | {"PC1_3": 0.3},
    "alternate": {f"{key}B": value for key, value in (SKY | STEPS | FREQUENCY).items()},
    "fourth": SKY | STEPS | {"CTYPE3": "STOKES", "CTYPE4": "FREQ", "CRVAL4": 1e9, "CDELT4": 1e6},
}
# The input's x, y and z of the result's first pixel, and the steps to the next ones.
MOVES = {
    "crop:width=4,height=4,depth=3,x=1,y=2,z=2": ([1, 2, 2], [1, 1, 1]),
    "resize:factor_z=2": ([0, 0, -0.25], [1, 1, 0.5]),
    "bin:size=2": ([0.5, 0.5, 0.5], [2, 2, 2]),
    "project": ([0, 0, 2.5], [1, 1, 6]),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_coordinates_follow_the_depth(through: Filter, source: Path, name: str) -> None:
    letter = "B" if name == "alternate" else " "
    path = cube(source, CUBE[:, None] if name == "fourth" else CUBE, SYSTEMS[name])
    before = WCS(fits.getheader(path), key=letter)
    places = np.array([[0.0, 0, 0], [3, 1, 2], [1, 2, 0.5]])
    for step, (start, stride) in MOVES.items():
        result, said = through(path, "--volume", step=step)
        pixels, header = read(result)
        new, old = places, start + places * stride
        if name == "fourth":
            new, old = (np.insert(points, 2, 0, axis=1) for points in (new, old))
        got = WCS(header, key=letter).wcs_pix2world(new, 0)
        np.testing.assert_allclose(got, before.wcs_pix2world(old, 0), 1e-10, 1e-10, err_msg=step)
        assert pixels.ndim == before.naxis
        assert not said


def test_a_projection_without_coordinates_loses_its_axis(through: Filter, source: Path) -> None:
    pixels = noise(2, 6, 5, 7)
    path = cube(source, pixels, SKY | {"LTV1": 3})
    result, _ = through(path, "--volume", step="project:method=max")
    assert_same(read(result)[0], pixels.max(1))
    assert "LTM3_3" not in fits.getheader(result)


def test_cards_of_the_old_planes_go(through: Filter, source: Path) -> None:
    stale = {"NCHAN": 6, "PLANE1": "red", "DATAMEDN": 3, "DATASEC": "[1:12,1:10,1:6]"}
    path = cube(source, cards=stale | {"MAGZERO": 25, "BUNIT": "K"})
    result, said = through(path, "--volume")
    assert all(key in fits.getheader(result) for key in stale)
    result, said = through(path, "--volume", step="crop:depth=2")
    assert all(key in said and key not in fits.getheader(result) for key in stale)
    assert "MAGZERO" in fits.getheader(result)
    result, said = through(path, "--volume", step="project:method=max")
    assert "MAGZERO" in said
    assert fits.getheader(result)["BUNIT"] == "K"


def test_new_channels_come_after_the_other_axes(through: Filter, source: Path) -> None:
    pixels = noise(2, 4, 5, 7)
    path = cube(source, pixels, FREQUENCY | {"CTYPE5": "TIME"})
    result, said = through(path, "--volume", step="channels:pick=0 0")
    got, header = read(result)
    assert_same(got, np.stack([pixels] * 2))
    assert header["CTYPE3"] == "FREQ"
    assert "CTYPE5" in said


@pytest.mark.parametrize(
    ("cards", "warning"),
    [
        ({"CUNIT3": "um", "CDELT3": 3000.0}, "3 times as deep"),
        ({"CUNIT3": "mm", "CD3_3": 2.0}, "2 times as deep"),
        ({"CUNIT3": "Hz", "CDELT3": 3.0}, ""),
        ({"CUNIT3": "nm", "CDELT3": 3.0, "CTYPE3": "WAVE"}, ""),
        ({"CTYPE3": "STOKES"}, "Stokes axis was taken as the depth"),
    ],
)
def test_what_the_depth_measures(through: Filter, source: Path, cards: Any, warning: str) -> None:
    path = cube(source, cards={"CUNIT1": "mm", "CDELT1": -1.0} | cards)
    said = through(path, "--volume", step="gaussian:sigma=1")[1]
    assert warning in said if warning else not said


def test_a_cube_as_a_kernel(through: Filter, source: Path) -> None:
    taps = noise(3, 5, 3, seed=1).astype("f4")
    fits.writeto(source / "psf.fits", taps)
    np.save(source / "psf.npy", taps)
    path = cube(source, CUBE.astype("f4"))
    for step in ("kernel:file={}", "deconvolve:file={},iterations=2"):
        want = read(through(path, *VOLUME, step=step.format(source / "psf.npy"))[0])[0]
        assert_same(read(through(path, *VOLUME, step=step.format(source / "psf.fits"))[0])[0], want)


@pytest.mark.parametrize("shape", [(5, 70, 67), (5, 9, 11, 3), (5, 9, 11, 1), (1, 9, 11), (9, 11)])
def test_the_axes_of_an_array(through: Filter, source: Path, shape: Any) -> None:
    pixels = noise(*shape).astype("u2") * 200
    for stored in (pixels, np.asfortranarray(pixels.astype(">u2"))):
        np.save(source / "a.npy", stored)
        result, said = through(source / "a.npy", *VOLUME, step=MEDIAN)
        assert_same(np.load(result), median(pixels, 0))
        assert not said
    result, _ = through(source / "a.npy", "--volume", step="project:method=max")
    assert_same(np.load(result), pixels.max(0) if pixels.ndim > 2 else pixels)


def test_doubtful_arrays(through: Filter, source: Path) -> None:
    np.save(source / "a.npy", noise(2, 6, 7, 8))
    assert "the first looks like them" in through(source / "a.npy", "--volume")[1]
    np.save(source / "a.npy", noise(2, 2, 6, 7, 3))
    assert "5 axes, not depth" in through(source / "a.npy", "--volume", status=1)[1]


@pytest.mark.parametrize("to", ["fits", "npy"])
def test_volumes_of_other_files(through: Filter, source: Path, to: str) -> None:
    pixels = noise(2, 4, 9, 11)
    result, said = through(cube(source, pixels), *VOLUME, to=to, step=MEDIAN)
    assert_same(read(result)[0], median(pixels))
    assert ("leading axis" in said) == (to == "npy")
    colours = noise(4, 9, 11, 3)
    tifffile.imwrite(source / "a.tif", colours, photometric="rgb")
    got = read(through(source / "a.tif", *VOLUME, to=to, step=MEDIAN)[0])[0]
    assert_same(np.moveaxis(got, 0, -1) if to == "fits" else got, median(colours, 0))


def test_volumes_of_different_shapes_are_no_array(through: Filter, source: Path) -> None:
    fits.HDUList([fits.PrimaryHDU(CUBE), fits.ImageHDU(CUBE[1:])]).writeto(source / "a.fits")
    said = through(source / "a.fits", "--volume", "--extensions", "all", to="npy", status=1)[1]
    assert "6 slices of 12x10x1 u16, and another 5 slices" in said


@pytest.mark.parametrize("volume", [(), ("--volume",)])
def test_blocks_give_the_same_file(through: Filter, source: Path, volume: Any) -> None:
    pixels = noise(20, 37, 41).astype("u2") * 200
    tiled = fits.CompImageHDU(pixels, fits.Header(SKY | FREQUENCY), tile_shape=(3, 7, 20))
    tiled.writeto(source / "b.fits")
    np.save(source / "c.npy", np.asfortranarray(pixels))
    for path in (cube(source, pixels, SKY | FREQUENCY), source / "b.fits", source / "c.npy"):
        flags = (*volume, "-f", "bin")
        result, said = through(path, *flags, step=MEDIAN)
        whole = result.read_bytes()
        result.unlink()
        assert through(path, *flags, "--block", "16", step=MEDIAN)[1] == said
        assert result.read_bytes() == whole


def test_blocks_keep_every_digit_of_blank(through: Filter, source: Path) -> None:
    pixels = noise(20, 40).astype("i4")
    pixels[3, 24] = -2147483647
    path = cube(source, pixels, {"BLANK": -2147483647})
    result, _ = through(path, "--type", "keep", "--block", "16", step=MEDIAN)
    assert_same(np.isnan(read(result)[0]), pixels < 0)


def test_a_gzipped_file_goes_whole_or_not_at_all(through: Filter, source: Path, out: Path) -> None:
    path = cube(source, noise(1100, 1000))
    path.write_bytes(gzip.compress(path.read_bytes(), 1))
    through(path, "--block", "16")
    with serve("--max-megapixels=1") as small:
        assert "unpack it first" in small.filter(path, "-o", out / "b.fits", status=1).stderr
