"""--strip=gps removes the place and nothing of the credits, and a JPEG keeps its IPTC."""

import struct
from pathlib import Path

import pytest
import tifffile
from astropy.io import fits
from pictures import noise, save
from PIL import Image, IptcImagePlugin, PngImagePlugin
from PIL.TiffImagePlugin import IFDRational
from programs import Filter

LATITUDE = 0x51C3E7A9  # Its bytes occur nowhere by chance.
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:p="http://ns.adobe.com/photoshop/1.0/" xmlns:d="urn:a-drone"
 xmlns:i="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"
 e:GPSLatitude="secret" d:GpsLongtitude="secret" d:AbsoluteAltitude="secret" p:Credit="Agency">
<p:City>secret</p:City><d:shotLocation>secret</d:shotLocation>
<dc:creator><rdf:Seq><rdf:li>Author</rdf:li></rdf:Seq></dc:creator>
<i:LocationShown><rdf:Bag><rdf:li i:WorldRegion="secret"/></rdf:Bag></i:LocationShown>
</rdf:Description></rdf:RDF></x:xmpmeta>"""
IPTC = {5: b"Title", 80: b"Author", 90: b"secret", 101: b"secret", 131: b"L", 202: b"preview"}


def records(fields: dict[int, bytes]) -> bytes:
    return b"".join(struct.pack(">3BH", 28, 2, k, len(v)) + v for k, v in fields.items())


def with_resources(path: Path, resources: dict[int, bytes]) -> Path:
    block = b"".join(
        b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data + bytes(len(data) % 2)
        for number, data in resources.items()
    )
    parts = [b"Photoshop 3.0\0" + block[at : at + 60000] for at in range(0, len(block), 60000)]
    segments = b"".join(b"\xff\xed" + struct.pack(">H", len(part) + 2) + part for part in parts)
    file = path.read_bytes()
    path.write_bytes(file[:2] + segments + file[2:])
    return path


def iptc_of(path: Path) -> dict[int, bytes]:
    found = IptcImagePlugin.getiptcinfo(Image.open(path)) or {}
    return {number: value for (_, number), value in found.items()}


def photo(path: Path, note: bytes = b"") -> Path:
    exif = Image.Exif()
    exif[315], exif[33432], exif[274] = "Author", "Copyright", 6
    exif.get_ifd(34665)[36867] = "2020:01:02 03:04:05"
    if note:
        exif.get_ifd(34665)[37500] = note
    exif.get_ifd(34853).update({2: (IFDRational(LATITUDE, 1),) * 3, 18: "secret"})
    return save(path, noise(), exif=exif, xmp=XMP)


def holds_place(path: Path) -> bool:
    marks = [b"secret", LATITUDE.to_bytes(4, "little"), LATITUDE.to_bytes(4, "big")]
    return any(mark in path.read_bytes() for mark in marks)


@pytest.mark.parametrize("to", ["jpg", "png", "tif", "webp", "avif", "jxl", "jp2"])
def test_no_byte_of_the_place_is_left(through: Filter, source: Path, to: str):
    path = photo(source / "a.jpg")
    assert holds_place(through(path, to=to)[0])
    result, said = through(path, "--strip=gps", to=to)
    assert not holds_place(result)
    assert not said
    with Image.open(through(result.rename(source / f"b.{to}"), to="jpg")[0]) as back:
        exif = back.getexif()
        assert (exif[315], exif[33432], exif[274]) == (
            "Author",
            "Copyright",
            1 if to == "jp2" else 6,
        )
        assert exif.get_ifd(34665)[36867] == "2020:01:02 03:04:05"
        assert 34853 not in exif
        assert b"Agency" in back.info["xmp"]
        assert b"Author" in back.info["xmp"]


def test_what_cannot_be_searched_goes_whole(through: Filter, source: Path):
    result, said = through(photo(source / "a.jpg", note=b"maker's secret"), "--strip=gps")
    assert "maker note was dropped: it may hold the place" in said
    assert not holds_place(result)
    result, said = through(save(source / "b.jpg", noise(), xmp=XMP[:-30]), "--strip=gps")
    assert "XMP was dropped" in said
    assert not holds_place(result)


def test_copies_that_other_programs_make(through: Filter, source: Path):
    texts = PngImagePlugin.PngInfo()
    for key in ("exif:GPSLatitude", "Raw profile type iptc", "Location"):
        texts.add_text(key, "secret")
    texts.add_text("Author", "Author")
    result = through(save(source / "a.png", noise(), pnginfo=texts), "--strip=gps")[0]
    assert Image.open(result).text == {"Author": "Author"}

    items = '<Item name="EXIF_GPSLatitude">secret</Item><Item name="EXIF_Artist">Author</Item>'
    items += '<Item name="City" domain="IPTC">secret</Item>'
    block = records(IPTC)
    tags = [(42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>"), (33723, 7, len(block), block)]
    tifffile.imwrite(source / "a.tif", noise(), extratags=tags)
    result = through(source / "a.tif", "--strip=gps")[0]
    assert not holds_place(result)
    assert result.read_bytes().count(b"Author") == 2


def test_an_observers_site(through: Filter, source: Path):
    cards = {"SITELAT": "secret", "OBSGEO-X": "secret", "OBSERVER": "Author"}
    fits.writeto(source / "a.fits", noise(4, 5), fits.Header(cards))
    result = through(source / "a.fits", "--strip=gps")[0]
    assert (holds_place(result), fits.getval(result, "OBSERVER")) == (False, "Author")


def test_a_jpeg_keeps_its_iptc(through: Filter, source: Path):
    path = with_resources(
        save(source / "a.jpg", noise()), {1036: b"thumbnail", 1028: records(IPTC)}
    )
    result, said = through(path)
    assert (iptc_of(result), said) == (IPTC, "")
    assert b"thumbnail" not in result.read_bytes()
    cropped = through(path, "--strip=gps", step="crop:width=4,height=9")[0]
    assert iptc_of(cropped) == {5: b"Title", 80: b"Author"}
    assert not iptc_of(through(path, "--strip")[0])
    assert "the IPTC was dropped: it is not written to PNG" in through(path, to="png")[1]


def test_iptc_of_several_segments(through: Filter, source: Path):
    block = records({number: bytes([number]) * 30000 for number in (120, 121, 122)})
    path = with_resources(save(source / "a.jpg", noise()), {1028: block, 2000: b"outline"})
    result, said = through(path)
    assert "Photoshop's paths were dropped" in said
    parts = [data[14:] for name, data in Image.open(result).applist if name == "APP13"]
    assert b"".join(parts)[12:].rstrip(b"\0") == block
