"""Metadata after a turn, a pad or a bin, as Pillow, astropy and tifffile read it."""

from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from pictures import noise, save
from PIL import Image, ImageOps, PngImagePlugin
from test_fits_header import CD, CENTRE, SKY, STEPS, TPV
from test_photo_metadata import AREA, EXIF, after, exif_of, faces, fields, packet

__all__ = ["after"]
pytestmark = pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")

TURNS = {
    "upright": lambda pixels: pixels,
    "rotate:cw=90": lambda pixels: np.rot90(pixels, -1),
    "rotate:ccw=90": np.rot90,
    "flip:direction=horizontal": np.fliplr,
}


@pytest.mark.parametrize("orientation", [1, 4, 6, 7])
@pytest.mark.parametrize("step", TURNS)
def test_a_photograph(after, source, step, orientation):
    pixels = np.zeros((80, 100), "u1")
    pixels[15:25, 25:35] = 255
    camera = {40962: 100, 40963: 80, 41492: (25, 15)}
    result = after(
        step,
        name="a.png",
        to="png",
        pixels=pixels,
        dpi=(100, 200),
        exif=exif_of({274: orientation}, camera),
        pnginfo=with_xmp(packet(faces((0.3, 0.25)) + fields(t_Orientation=orientation))),
    )
    shown = np.asarray(ImageOps.exif_transpose(Image.open(source / "a.png")))
    assert np.array_equal(result.image, TURNS[step](shown))
    assert (result.image.getexif()[274], result.texts("t:Orientation")) == (1, ["1"])
    assert (result.camera[40962], result.camera[40963]) == result.image.size
    dpi = (100, 200) if result.image.width == 100 else (200, 100)
    assert result.image.info["dpi"] == pytest.approx(dpi, rel=1e-3)
    left, top, right, bottom = result.image.getbbox()
    assert result.camera[41492][0] in (left, right - 1)
    assert result.camera[41492][1] in (top, bottom - 1)
    x, y, _, _, across, down = result.numbers(*AREA)
    assert (x * across, y * down) == pytest.approx(((left + right) / 2, (top + bottom) / 2))
    assert not result.said


def with_xmp(xmp):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", xmp.decode())
    return chunks


@pytest.mark.parametrize("to", ["jpg", "tif", "webp", "avif", "jxl", "jp2", "bmp"])
def test_no_format_turns_a_result_again(through, source, to):
    path = save(source / "a.png", noise(24, 32, 3), exif=exif_of({274: 6}))
    turned = through(path, to=to, step="rotate:ccw=90")[0].rename(source / f"b.{to}")
    assert Image.open(through(turned, to="png", step="upright")[0]).size == (32, 24)


def test_a_padded_photograph(after):
    whole = {"FullPanoWidth": 100, "FullPanoHeight": 80, "CroppedAreaLeft": 0, "CroppedAreaTop": 0}
    whole |= {"CroppedAreaImageWidth": 100, "CroppedAreaImageHeight": 80}
    panorama = fields(**{f"pano_{name}Pixels": value for name, value in whole.items()})
    result = after(
        "pad:width=200,height=160",
        exif=exif_of(camera={41492: (25, 15), 41989: 50}),
        xmp=packet(faces((0.3, 0.25)) + panorama),
    )
    assert result.image.getexif().get_ifd(EXIF) == {41492: (75, 55), 41989: 25}
    assert result.numbers(*AREA)[:2] == pytest.approx([0.4, 0.375])
    assert "the XMP's panorama was dropped: the picture was padded" in result.said


@pytest.fixture
def header_after(through, source):
    """Gives the input's header, the result's unit, and what was said."""

    def run(cards, *steps, pixels=None):
        pixels = np.arange(960, dtype="f4").reshape(24, 40) if pixels is None else pixels
        hdu = fits.PrimaryHDU(pixels)
        hdu.header.update(cards)
        hdu.writeto(source / "a.fits")
        more = [word for step in steps[1:] for word in ("-f", step)]
        path, said = through(source / "a.fits", *more, step=steps[0])
        with fits.open(path, memmap=False) as result:
            result.verify("exception")
            return hdu.header, result[0].copy(), said

    return run


SIP = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 2, "B_ORDER": 3}
SYSTEMS = {
    "steps": SKY | STEPS,
    "rotation": SKY | CENTRE | STEPS | {"CROTA2": 25.0},
    "latitude-first": SKY | STEPS | {"CTYPE1": "DEC--TAN", "CTYPE2": "RA---TAN", "CROTA1": 25.0},
    "part-of-pc": SKY | CENTRE | STEPS | {"PC1_2": 0.3},
    "sip": SKY | CENTRE | CD | SIP | {"A_2_0": 1e-3, "A_1_1": 2e-3, "B_1_2": 1e-4},
    "tpv": SKY | CENTRE | CD | TPV,
    "alternate": {f"{name}A": value for name, value in (SKY | CENTRE | STEPS).items()},
}


@pytest.mark.parametrize("step", ["rotate:cw=90", "rotate:ccw=90", "flip:direction=vertical"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_every_pixel_keeps_its_place_on_the_sky(header_after, system, step):
    before, result, said = header_after(SYSTEMS[system], "crop:x=3,y=2,width=30,height=21", step)
    key = "A" if system == "alternate" else " "
    rows, columns = np.indices(result.data.shape)
    old = WCS(before, key=key).all_pix2world(result.data % 40, result.data // 40, 0)
    new = WCS(result.header, key=key).all_pix2world(columns, rows, 0)
    assert np.allclose(new, old, rtol=0, atol=1e-9)
    assert not said


def test_cards_of_one_direction_are_exchanged(header_after):
    cards = {"XPIXSZ": (3.0, "width"), "YPIXSZ": (4.0, "height"), "XBINNING": 2, "CCDSUM": "2 1"}
    cards |= {"IMAGEW": 40, "IMAGEH": 24, "DATASEC": "[5:40,1:20]", "DISPAXIS": 1, "MEDIAN": 7}
    cards |= {"HIERARCH ESO DET WIN1 BINX": 2, "LTV1": 4.0, "BAYERPAT": "RGGB", "ORIENTAT": 3.0}
    _, result, said = header_after(cards, "rotate:cw=90")
    wanted = {"XPIXSZ": 4, "YPIXSZ": 3, "XBINNING": None, "YBINNING": 2, "CCDSUM": "1 2"}
    wanted |= {"IMAGEW": 24, "IMAGEH": 40, "DATASEC": "[5:24,5:40]", "DISPAXIS": 2, "MEDIAN": 7}
    wanted |= {"ESO DET WIN1 BINY": 2, "LTV1": 25, "LTV2": 4, "LTM1_1": 0, "LTM2_2": 0}
    assert {name: result.header.get(name) for name in wanted} == wanted
    assert result.header.comments["XPIXSZ"] == "width"
    assert "do not fit the result: BAYERPAT, ORIENTAT\n" in said


def test_a_pad_shifts_sections(header_after):
    cards = {"TRIMSEC": "[5:40,1:20]", "CCDSEC": "[1:40,1:24]", "XORGSUBF": 0, "YORGSUBF": 9}
    _, result, said = header_after(cards, "pad:width=50,height=30")
    assert (result.header["TRIMSEC"], result.header["YORGSUBF"]) == ("[10:45,4:23]", 6)
    assert "do not fit the result: CCDSEC, XORGSUBF\n" in said


def test_a_sum_of_pixels_keeps_their_flux(header_after):
    cards = {"BUNIT": "Jy/pixel", "MAGZERO": 25.0, "SATURATE": 6e4, "PHOTMJSR": 2.0, "XBINNING": 1}
    _, result, said = header_after(cards, "bin:size=2,sum=1")
    assert [result.header.get(name) for name in cards] == ["Jy/pixel", 25, None, None, 2]
    assert "SATURATE, PHOTMJSR" in said


CUBE = SKY | STEPS | {"CTYPE3": "FREQ", "CRVAL3": 1e9, "CDELT3": 1e6, "CTYPE4": "STOKES"}


@pytest.mark.parametrize("pick", [[3], [1, 3], [4, 3, 2, 1, 0], [0, 1, 4]])
def test_picked_planes_keep_their_frequencies(header_after, pick):
    step = "channels:pick=" + " ".join(map(str, pick))
    before, result, said = header_after(CUBE, step, pixels=np.ones((1, 5, 6, 8), "f4"))
    if pick == [0, 1, 4]:
        assert "CRVAL3" not in result.header
        assert "CTYPE3, CRVAL3" in said
        return
    assert (result.data.shape, said) == ((1, len(pick), 6, 8), "")
    found = WCS(result.header).spectral.pixel_to_world_values(range(len(pick)))
    assert found == pytest.approx(WCS(before).spectral.pixel_to_world_values(pick), abs=1)


OME = """<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image ID="Image:0">
<Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint8" SizeX="32" SizeY="24" SizeC="1" SizeZ="1"
SizeT="1" PhysicalSizeX="2" PhysicalSizeXUnit="nm" PhysicalSizeY="3"><TiffData/>
<Plane TheZ="0" TheC="0" TheT="0" PositionX="5"/></Pixels></Image><ROI ID="ROI:0"><Union>
<Rectangle ID="Shape:0" X="2" Y="3" Width="10" Height="4"/><Polygon ID="Shape:1" Points="1,2 5,9"/>
<Point ID="Shape:2" X="1" Y="2"><Transform A00="1" A01="0" A02="5" A10="0" A11="2" A12="0"/></Point>
</Union></ROI></OME>"""


def test_ome(through, source):
    tifffile.imwrite(source / "a.tif", noise(24, 32), description=OME, metadata=None)
    path, said = through(source / "a.tif", step="rotate:cw=90")
    with tifffile.TiffFile(path) as file:
        assert file.series[0].shape == (32, 24)
        root = ElementTree.fromstring(file.ome_metadata)

    def stated(element, names):
        return [root.find(f".//{{*}}{element}").get(name) for name in names.split()]

    sizes = "PhysicalSizeX PhysicalSizeXUnit PhysicalSizeY PhysicalSizeYUnit"
    assert stated("Pixels", sizes) == ["3", None, "2", "nm"]
    assert stated("Rectangle", "X Y Width Height") == ["17", "2", "4", "10"]
    assert stated("Polygon", "Points") == ["22,1 15,5"]
    matrix = np.array(stated("Transform", "A00 A01 A02 A10 A11 A12"), float).reshape(2, 3)
    assert list(matrix @ [*map(float, stated("Point", "X Y")), 1]) == [20, 6]
    assert "stage positions were dropped: the picture was turned" in said


@pytest.mark.parametrize("flags", [["-f", "upright"], ["--strip=exif"]])
def test_imagej(through, source, flags):
    options = {"resolution": (2, 5), "metadata": {"unit": "um", "yunit": "nm"}}
    sideways = [(274, "H", 1, 6, False)]
    tifffile.imwrite(source / "a.tif", noise(3, 24, 32), imagej=True, extratags=sideways, **options)
    path, said = through(source / "a.tif", *flags)
    with tifffile.TiffFile(path) as file:
        assert (file.series[0].shape, file.pages[0].resolution) == ((3, 32, 24), (5, 2))
        assert [file.imagej_metadata.get(key) for key in ("unit", "yunit")] == ["nm", "um"]
        assert "xorigin" not in file.imagej_metadata
    assert not said
