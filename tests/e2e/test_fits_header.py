"""Each card of a FITS result is true, or is gone and named in a warning. astropy is the judge."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable
from pictures import Pixels, noise
from programs import Server

pytestmark = pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")

Filter = Callable[..., tuple[fits.Header, str]]
PIXELS = noise(24, 40).astype("u2") * 200
HALVE = "resize:factor=0.5"
CROP = "crop:x=6,y=4,width=20,height=12"
STRETCH = "resize:width=10,height=8,stretch=1"


@pytest.fixture
def through(server: Server, tmp_path: Path) -> Filter:
    """Gives the header of the result's image, and what was said."""

    def run(
        cards: Any, *steps: str, flags: str = "", pixels: Pixels = PIXELS
    ) -> tuple[fits.Header, str]:
        hdus = cards
        if not isinstance(cards, fits.HDUList):
            hdus = fits.PrimaryHDU(pixels)
            hdus.header.update(cards)
        hdus.writeto(tmp_path / "in.fits", overwrite=True)
        chain = [word for step in steps for word in ("-f", step)]
        paths = [tmp_path / "in.fits", "-o", tmp_path / "out.fits"]
        said = server.filter(*paths, *chain, "--quiet", *flags.split()).stderr
        with fits.open(tmp_path / "out.fits") as result:
            result.verify("exception")
            return result[-1].header, said

    return run


SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 10.0, "CRVAL2": 40.0}
CENTRE = {"CRPIX1": 17.0, "CRPIX2": 9.5}
STEPS = {"CDELT1": -0.01, "CDELT2": 0.02}
CD = {"CD1_1": -0.01, "CD1_2": 0.002, "CD2_1": 0.003, "CD2_2": 0.01}
TPV = {"CTYPE1": "RA---TPV", "CTYPE2": "DEC--TPV", "PV1_1": 1.0, "PV2_1": 1.0, "PV1_4": 0.02}
SIP = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 3, "B_ORDER": 3}
SYSTEMS = {
    "no reference pixel": SKY | STEPS,
    "no steps": SKY | CENTRE,
    "alternate": {f"{key}B": value for key, value in (SKY | {"PC1_2": 0.3}).items()},
    "CROTA": SKY | CENTRE | STEPS | {"CROTA2": 25.0},
    "old CD": SKY | CENTRE | {f"CD00{key[2]}00{key[4]}": value for key, value in CD.items()},
    "old PC": SKY | CENTRE | STEPS | {"PC001002": 0.3, "PC002001": -0.2},
    "padded CD": SKY | CENTRE | {f"CD0{key[2]}_0{key[4]}": value for key, value in CD.items()},
    "PC and CD": SKY | CENTRE | CD | {"PC1_1": -0.02, "PC2_2": 0.02},
    "CD of one axis": CENTRE | {"CTYPE1": "WAVE", "CRVAL1": 5e-7, "CD1_1": 1e-9},
    "SIP": SKY | CENTRE | CD | SIP | {"A_2_1": 1e-4, "B_0_2": 1e-3},
    "TPV with CD": SKY | CENTRE | CD | TPV,
    "TPV with CDELT": SKY | CENTRE | STEPS | TPV,
    "TPV with PC": SKY | CENTRE | STEPS | TPV | {"PC1_2": 0.1},
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_the_sky_stays_in_place(through: Filter, name: str) -> None:
    cards, letter = SYSTEMS[name], "B" if name == "alternate" else " "
    header, said = through(cards, CROP, STRETCH)
    assert said == ""
    x, y = np.meshgrid(np.arange(10.0), np.arange(8.0))
    old = WCS(fits.Header(cards), key=letter)
    want = old.all_pix2world((x + 0.5) * 2 + 5.5, (y + 0.5) * 1.5 + 3.5, 0)
    np.testing.assert_allclose(WCS(header, key=letter).all_pix2world(x, y, 0), want, 1e-11)


def test_distortion_tables_go_with_their_cards(through: Filter) -> None:
    linear = WCS(fits.Header(SKY | CENTRE | CD))
    distorted = linear.deepcopy()
    table = DistortionLookupTable(np.full((4, 4), 0.1, "f4"), (1, 1), (1, 1), (10, 10))
    distorted.cpdis1 = distorted.cpdis2 = distorted.det2im1 = distorted.det2im2 = table
    hdus = distorted.to_fits()
    hdus[0].data = PIXELS
    header, said = through(hdus, "gaussian")
    assert "lost a distortion" in said
    assert not [key for key in header if key.startswith(("CPDIS", "DP", "D2IM"))]
    np.testing.assert_allclose(WCS(header).calc_footprint(), linear.calc_footprint(axes=(40, 24)))


def test_an_axis_in_a_table_goes_and_the_sky_stays(through: Filter) -> None:
    listed = {"CTYPE3": "WAVE-TAB", "PS3_0": "WCS-TAB", "PS3_1": "WAVES", "CUNIT3": "m"}
    header, said = through(SKY | CD | listed, "box", pixels=np.stack([PIXELS] * 2))
    assert said.endswith(": CTYPE3, PS3_0, PS3_1, CUNIT3\n")
    assert WCS(header).has_celestial


# A card, its value, and its value after HALVE, after CROP and after STRETCH. None: it is dropped.
FATES = [
    ("EXPTIME", 30, 30, 30, 30),
    ("XPIXSZ", 3.75, 7.5, 3.75, 15),
    ("YPIXSZ", 3.75, 7.5, 3.75, 11.25),
    ("PIXSCALE", 0.2, 0.4, 0.2, None),
    ("PIXAR_A2", 0.5, 2, 0.5, 6),
    ("XBINNING", 2, 4, 2, 8),
    ("CCDSUM", "1 2", "2 4", "1 2", "4 6"),
    ("HIERARCH ESO DET WIN1 BINY", 1, 2, 1, 3),
    ("HIERARCH ESO DET WIN1 NX", 40, None, None, None),
    ("HIERARCH ESO DET CHIP1 PSZX", 15.0, 15, 15, 15),
    ("XORGSUBF", 10, 5, 16, None),
    ("IMAGEW", 40, 20, 20, 10),
    ("R_SUN", 9.0, 4.5, 9, None),
    ("RSUN_OBS", 960.0, 960, 960, 960),
    ("EUXCEN", 20.5, 10.5, 14.5, 5.5),
    ("X0", 19.5, None, 13.5, None),
    ("XCEN", 100.0, 100, None, 100),
    ("S_REGION", "POLYGON ICRS" + " 10.123456789" * 8, ..., None, ...),
    ("BIASSECA", "[37:40,1:24]", "[19:20,1:12]", None, "[10:10,1:8]"),
    ("ROISEC", "[1:8,1:8]", None, None, None),
    ("DETSIZE", "[1:80,1:80]", ..., ..., ...),
    ("BUNIT", "Jy/pixel", None, ..., None),
    ("SATURATE", 60000, ..., ..., ...),
    ("EGAIN", 1.5, None, ..., None),
    ("MAGZERO", 25.0, None, ..., None),
    ("PHOTFLAM", 1e-19, None, ..., None),
    ("PHOTPLAM", 5500.0, ..., ..., ...),
    ("DATAMEDN", 5.0, None, None, None),
    ("ERRDATA", "ERR", None, None, None),
]


@pytest.mark.parametrize(("column", "step"), [(0, HALVE), (1, CROP), (2, STRETCH)])
def test_cards_follow_or_are_named(through: Filter, column: int, step: str) -> None:
    header, said = through({key: value for key, value, *_ in FATES}, step)
    named = {name for line in said.splitlines() for name in line.rpartition(": ")[2].split(", ")}
    for key, value, *results in FATES:
        want = value if results[column] is ... else results[column]
        assert header.get(key) == want, key
        assert (key.removeprefix("HIERARCH ") in named) == (want is None), key
    assert ("CONTINUE" in header.tostring()) == ("S_REGION" in header)


@pytest.mark.parametrize(
    ("unit", "stays"),
    [(unit, True) for unit in ("MJy/sr", "Jy/beam", "K", "km/s", "erg s-1 cm-2 arcsec-2")]
    + [(unit, False) for unit in ("counts", "ELECTRONS/S", "adu", "nanomaggy", "arcsec/pixel")],
)
def test_only_a_unit_of_any_pixel_outlives_a_resize(
    through: Filter, unit: str, stays: bool
) -> None:
    header, said = through({"BUNIT": unit}, HALVE)
    assert ("BUNIT" in header, "not their sum: BUNIT" in said) == (stays, not stays)


def test_a_comment_tells_of_pixels_in_an_unknown_card(through: Filter) -> None:
    cards = {
        "LIMB": (9.5, "[pixel] radius of the disc"),
        "STAR_X": (7.0, "centre of the star in pixels"),
        "RATE": (1e6, "pixel clock"),
        "CRPIX1": (3.0, "[pixel] reference position"),
    }
    assert through(cards, HALVE)[1].endswith(": LIMB, STAR_X\n")
    assert through(cards, CROP)[1].endswith(": STAR_X\n")


CALIBRATION = {"BUNIT": "adu", "SATURATE": 60000, "GAIN": 1.5, "MAGZERO": 25.0}


@pytest.mark.parametrize("step", ["sobel", "identity:scale=0.5", "identity:offset=9"])
def test_other_levels_lose_their_calibration(through: Filter, tmp_path: Path, step: str) -> None:
    header, said = through(CALIBRATION, step, flags="--type u8")
    assert said.endswith("changed: BUNIT, SATURATE, GAIN, MAGZERO\n")
    assert not {*CALIBRATION, "BSCALE"} & set(header)


@pytest.mark.parametrize("stored", ["u1", "u2", "i2"])
@pytest.mark.parametrize("asked", ["u8", "u16", "i16", "f32"])
def test_physical_values_and_blanks_outlive_the_type(
    through: Filter, tmp_path: Path, stored: str, asked: str
) -> None:
    pixels = (noise(24, 40) // 3 + 9).astype(stored) * (257 if stored == "u2" else 1)
    pixels[3, 5] = missing = 257 if stored == "u2" else 1
    blank = {"BLANK": missing - (32768 if stored == "u2" else 0)}
    header, said = through(CALIBRATION | blank, "identity", flags=f"--type {asked}", pixels=pixels)
    assert said == ""
    assert {key: header[key] for key in CALIBRATION} == CALIBRATION
    assert header["BITPIX"] == {"u8": 8, "f32": -32}.get(asked, 16)
    values = fits.getdata(tmp_path / "out.fits", uint=False)
    np.testing.assert_allclose(values, np.where(pixels == missing, np.nan, pixels), rtol=1e-5)


def test_plain_numbers_are_rescaled_as_in_any_format(through: Filter, tmp_path: Path) -> None:
    through({"OBJECT": "M31"}, "identity", flags="--type u8")
    assert np.array_equal(fits.getdata(tmp_path / "out.fits"), np.round(PIXELS / 257))


@pytest.mark.filterwarnings("ignore")
def test_a_blank_that_no_sample_can_have_marks_none(through: Filter) -> None:
    header, _ = through({"BLANK": -1}, "sobel", flags="--type i16", pixels=noise(9, 9))
    assert "BLANK" not in header


def test_a_mosaic_outlives_only_what_keeps_it(through: Filter) -> None:
    for step, flags, stays in [
        (CROP, "", True),
        ("identity", "--type f32", True),
        ("box", "", False),
    ]:
        header, said = through({"BAYERPAT": "RGGB"}, step, flags=flags)
        assert ("BAYERPAT" in header, "BAYERPAT" in said) == (stays, not stays)


def test_an_inherited_card_is_not_overruled_by_a_default(through: Filter, tmp_path: Path) -> None:
    primary = fits.PrimaryHDU(header=fits.Header(CENTRE | STEPS | {"NEXTEND": 3}))
    image = fits.ImageHDU(PIXELS, fits.Header(SKY | {"INHERIT": True}))
    header, _ = through(fits.HDUList([primary, image]), HALVE)
    assert header["INHERIT"]
    assert "CRPIX1" not in header
    first = fits.getheader(tmp_path / "out.fits")
    assert (first["CRPIX1"], first["CDELT1"], first.get("NEXTEND")) == (8.75, -0.02, None)
