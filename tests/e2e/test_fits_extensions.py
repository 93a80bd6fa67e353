"""--extensions filters some images of a FITS file, and copies its other units."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from programs import Filter
from scipy import ndimage

SAMPLES = Path(os.environ.get("SLUICE_SAMPLES", "samples")) / "fits"


def chip(seed: int, height: int = 30):
    return np.random.default_rng(seed).integers(900, 1100, (height, 40)).astype("i2")


@pytest.fixture
def mosaic(source: Path) -> Path:
    units = [fits.PrimaryHDU(header=fits.Header({"TELESCOP": "Blanco", "NEXTEND": 6}))]
    for number in (1, 2):
        cards = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRPIX1": 40.0 * number}
        cards |= {"CRPIX2": 5.0, "CDELT1": -1e-4, "CDELT2": 1e-4, "EXTVER": number}
        header = fits.Header(cards | {"QUALDATA": "DQ"})
        units.append(fits.CompImageHDU(chip(number, 28 + 2 * number), header, name="SCI"))
        units.append(fits.ImageHDU(chip(9).astype("i4") << 20, name="DQ", ver=number))
    column = fits.Column("flux", "E", array=[1.5, 2.5])
    units += [fits.BinTableHDU.from_columns([column]), fits.TableHDU.from_columns([column])]
    fits.HDUList(units).writeto(source / "a.fits", checksum=True)
    return source / "a.fits"


def unit_bytes(path: Path, number: int) -> bytes:
    with fits.open(path) as units:
        place = units.fileinfo(number)
    return path.read_bytes()[place["hdrLoc"] : place["datLoc"] + place["datSpan"]]


@pytest.mark.parametrize("packed", [False, True])
def test_the_background_of_each_chip_is_removed(through: Filter, mosaic: Path, packed: bool):
    path = mosaic.with_name("b.fits.gz") if packed else mosaic
    if packed:
        path.write_bytes(gzip.compress(mosaic.read_bytes()))
    result, said = through(path, "--extensions", "sci", step="median:size=9,subtract=1")
    result = result.with_suffix("") if packed else result
    assert not said
    with fits.open(mosaic) as before, fits.open(result, checksum=True) as after:
        after.verify("exception")
        assert [(unit.name, unit.ver) for unit in after] == [(it.name, it.ver) for it in before]
        assert (after[0].header["TELESCOP"], after[0].header["NEXTEND"]) == ("Blanco", 6)
        for number in (1, 3):
            data, header = before[number].data, after[number].header
            wanted = data - ndimage.median_filter(data, 9, mode="mirror")
            assert np.array_equal(after[number].data, wanted)
            assert WCS(header).wcs.compare(WCS(before[number].header).wcs)
            assert header["QUALDATA"] == "DQ"
            (history,) = header["HISTORY"]
            assert history.startswith("Sluice ")
            assert history.endswith(": median:size=9,subtract=1")
    for number in (2, 4, 5, 6):
        assert unit_bytes(result, number) == unit_bytes(mosaic, number)


def test_each_image_has_its_own_coordinates(through: Filter, mosaic: Path):
    result, said = through(mosaic, "--extensions", "1, 3", step="resize:factor=0.5")
    assert "other units were copied as they are" in said
    for number in (1, 3):
        old, new = (WCS(fits.getheader(path, number)) for path in (mosaic, result))
        np.testing.assert_allclose(new.all_pix2world(3, 4, 0), old.all_pix2world(6.5, 8.5, 0))


@pytest.mark.parametrize(
    ("names", "changed"), [("all", [0, 1]), ("PRIMARY", [0]), ("second", [1]), ("2", [2])]
)
def test_a_primary_image(through: Filter, source: Path, names: str, changed: list[int]):
    rest = [fits.ImageHDU(chip(1), name="SECOND"), fits.ImageHDU(chip(2), name="WCSDVARR")]
    fits.HDUList([fits.PrimaryHDU(chip(0)), *rest]).writeto(source / "a.fits")
    result = through(source / "a.fits", "--extensions", names, step="identity:offset=1")[0]
    with fits.open(result) as after:
        after.verify("exception")
        assert len(after) == 3
        for number, unit in enumerate(after):
            assert np.array_equal(unit.data, chip(number) + (number in changed))


def test_refusals(through: Filter, mosaic: Path):
    said = through(mosaic, "--extensions", "SCI,ERR", status=1)[1]
    assert "has no image 'err', but has SCI, DQ" in said
    assert "cannot name an extension" in through(mosaic, "--extensions", " ", status=2)[1]
    mosaic.write_bytes(mosaic.read_bytes()[:-2880])
    assert "cut short" in through(mosaic, "--extensions", "SCI", status=1)[1]


def test_extensions_are_a_stacks_pages(through: Filter, mosaic: Path, source: Path):
    stack, said = through(mosaic, "--extensions", "SCI", to="tif")
    assert "the rest of the FITS file was dropped" in said
    assert np.array_equal(tifffile.imread(stack, key=1), chip(2, 32))
    with fits.open(through(stack.rename(source / "s.tif"), to="fits")[0]) as after:
        after.verify("exception")
        assert np.array_equal(after[0].data, chip(1))
        assert np.array_equal(after[1].data, chip(2, 32))


def test_history_is_text_and_names_no_folder(through: Filter, source: Path):
    fits.writeto(source / "a.fits", chip(0))
    kernel = source / f"{'é' * 40}.txt"
    kernel.write_text("1\n")
    with fits.open(through(source / "a.fits", step=f"kernel:file={kernel}")[0]) as after:
        after.verify("exception")
        assert "".join(after[0].header["HISTORY"]).endswith(f": kernel:file={'?' * 80}.txt")


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="no samples")
@pytest.mark.parametrize("name", ["test0.fits", "o4sp040b0_raw.fits", "m13_rice.fits"])
def test_samples(through: Filter, name: str):
    result = through(SAMPLES / name, "--extensions", "all")[0]
    with fits.open(SAMPLES / name) as before, fits.open(result) as after:
        for old, new in zip(before, after, strict=True):
            assert np.array_equal(old.data, new.data)
            assert new.ver == old.ver


def test_a_damaged_extension_is_warned_of(through: Filter, mosaic: Path):
    mosaic.write_bytes(mosaic.read_bytes().replace(b"XTENSION= 'TABLE", b"XTENSI?N= 'TABLE"))
    assert "the end of the FITS file was dropped" in through(mosaic, "--extensions", "SCI")[1]


def test_a_unit_is_not_inherited_once_it_is_false(through: Filter, source: Path):
    primary = fits.PrimaryHDU(chip(0), fits.Header({"BUNIT": "adu"}))
    fits.HDUList([primary, fits.ImageHDU(chip(1), fits.Header({"INHERIT": True}))]).writeto(
        source / "a.fits"
    )
    for step, inherits in (("box", True), ("identity:scale=0.5", False)):
        result, said = through(source / "a.fits", "--extensions", "1", step=step)
        assert ("INHERIT" in fits.getheader(result, 1), "INHERIT" in said) == (
            inherits,
            not inherits,
        )
