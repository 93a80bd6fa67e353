"""The first inputs of the targets `exif` and `xmp`."""

import struct

from PIL import Image
from PIL.TiffImagePlugin import IFDRational

PREVIEW = b"\xff\xd8\xff\xdb\0\x04ab\xff\xd9"


def exif(order, note, thumbnail=False):
    tags = Image.Exif()
    tags.endian = order
    tags.update({256: 100, 274: 6, 315: "Ansel", 531: 2, 34853: {1: "N"}})
    tags[34665] = {
        37396: (30, 42, 10, 8),
        37500: note,
        37510: b"UNICODE\0\0a",
        40961: 0xFFFF,
        40962: 100,
        40963: 80,
        40965: {1: "R03", 4097: 100},
        41486: IFDRational(1000, 3),
        41487: 300,
        41730: b"\0\2\0\2\0\1\1\2",
        41989: 50,
    }
    block = bytearray(tags.tobytes()[6:])
    if thumbnail:
        link = 10 + 12 * struct.unpack_from(order + "H", block, 8)[0]
        struct.pack_into(order + "I", block, link, len(block))
        entries = (513, 4, 1, len(block) + 30, 514, 4, 1, len(PREVIEW))
        block += struct.pack(order + "H" + "HHII" * 2 + "I", 2, *entries, 0) + PREVIEW
    return bytes(block)


def listed(name, *items):
    rows = "".join(f"<rdf:li>{item}</rdf:li>" for item in items)
    return f"<{name}><rdf:Seq>{rows}</rdf:Seq></{name}>"


def packet(attributes, elements=""):
    return f"<rdf:RDF><rdf:Description {attributes}>{elements}</rdf:Description></rdf:RDF>".encode()


AREA = 'stArea:x=".3" stArea:y=".4" stArea:w=".1" stArea:h=".2"'
IPTC = "Iptc4xmpExt"
SIZES = {"CroppedAreaImageWidth": 100, "CroppedAreaImageHeight": 80, "FullPanoWidth": 400}
SIZES |= {"FullPanoHeight": 200, "CroppedAreaLeft": 10, "CroppedAreaTop": 20}

SEEDS = {
    "exif": [exif("<", b"note"), exif(">", b"Nikon\0" + PREVIEW), exif(">", b"note", True)],
    "xmp": [
        b'<?xpacket begin=""?><x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- a -->'
        + packet(
            'xmlns:t="http://ns.adobe.com/tiff/1.0/" t:ImageWidth="100" t:Orientation="6" '
            't:XResolution="3" t:YResolution="4" exif:FocalPlaneXResolution="1000/3"',
            "<dc:format>image/png</dc:format>" + listed("exif:SubjectArea", 30, 42, 10),
        )
        + b'</x:xmpmeta> <?xpacket end="w"?>',
        packet(
            'xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1" crs:HasCrop="1"',
            listed("xmp:Thumbnails", "a&amp;b") + "<GDepth:Data><![CDATA[<]]></GDepth:Data>",
        ),
        packet(
            'exif:FocalLengthIn35mmFilm="50"',
            listed("mwg-rs:Regions", f'<a stDim:w="100"/><mwg-rs:Area {AREA} stArea:d=".1"/>')
            + listed("acdsee-rs:Regions", f"<acdsee-rs:DLYArea {AREA}/>")
            + listed("MP:RegionInfo", '<a MPReg:Rectangle=".2, .3, .1, .1"/>'),
        ),
        packet(
            'photoshop:ColorMode="3"',
            listed(
                f"{IPTC}:ImageRegion",
                f'<{IPTC}:RegionBoundary {IPTC}:rbUnit="pixel" {IPTC}:rbX="40" {IPTC}:rbY="30"/>',
            ),
        ),
        packet(" ".join(f'GPano:{name}Pixels="{size}"' for name, size in SIZES.items())),
        packet(
            "",
            listed("avm:Spatial.ReferenceDimension", 100, 80)
            + listed("avm:Spatial.ReferencePixel", 50.5, 40.5)
            + listed("avm:Spatial.Scale", -1e-5, 1e-5),
        ),
    ],
}
