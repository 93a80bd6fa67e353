"""The first inputs of the targets `ome`, `shaped`, `imagej` and `map`."""

import struct

SIZES = 'SizeX="100" SizeY="80" SizeC="3" SizeT="1" DimensionOrder="XYCZT" Type="uint8"'
CHANNEL = '<Channel ID="c" SamplesPerPixel="3"/>'


def ome(planes, rest="", depth=1):
    pixels = f'<Pixels {SIZES} SizeZ="{depth}" PhysicalSizeX=".5">{CHANNEL}{planes}</Pixels>'
    image = f'<Image ID="i">{pixels}<ROIRef ID="r"/><AnnotationRef ID="a"/></Image>'
    return f'<OME UUID="urn:1">{image}{rest}</OME>'.encode()


def imagej(description, **kinds):
    header = b"JIJI" + b"".join(
        code.ljust(4).encode()[::-1] + struct.pack("<I", 1) for code in kinds
    )
    items = [header, *kinds.values()]
    lengths = bytes([len(items), *map(len, items)])
    return f"ImageJ=1.54\n{description}\0".encode() + lengths + b"".join(items)


def roi(kind, points=0, path=0, tail=b""):
    header = struct.pack(
        ">4sHBx4hH4fHI", b"Iout", 228, kind, 5, 5, 60, 70, points, *[9] * 4, 0, path
    )
    return (header.ljust(50, b"\0") + struct.pack(">H", 128)).ljust(64, b"\0") + tail


def gdal(items, raster):
    place = struct.pack("<9d", 30, 30, 1, 0, 0, 0, 500_000, 4_000_000, 0)
    keys = struct.pack("<12H", 1, 1, 0, 2, 1025, 0, 1, raster, 4096, 0, 1, 5703)
    return (
        f'<GDALMetadata><Item name="by">me</Item>{items}</GDALMetadata>\0'.encode() + place + keys
    )


SEEDS = {
    "ome": [
        ome(
            '<TiffData><UUID FileName="a.tif">urn:1</UUID></TiffData><Plane PositionX="1"/>',
            '<ROI ID="r"><Union><Polygon Points="1,2 40,50"><Transform A02="3"/></Polygon>'
            '<Shape><Ellipse X="30" Y="30" RadiusX="4"/></Shape></Union></ROI>',
        ),
        ome(
            '<TiffData IFD="0"><UUID>urn:1</UUID></TiffData><Plane TheZ="1"/>'
            '<TiffData FirstZ="1" PlaneCount="1"><UUID FileName="b.tif">urn:2</UUID></TiffData>',
            '<StructuredAnnotations><MapAnnotation ID="a"><Value><M K="Width">100</M></Value>'
            "</MapAnnotation></StructuredAnnotations>",
            depth=2,
        ),
    ],
    "shaped": [b'{"shape": [80, 100, 3], "axes": "YXS", "min": NaN}', b"shape=(1,80,100,3)"],
    "imagej": [
        imagej(
            "xorigin=4\nunit=um\nmin=1\nmax=9\ncf=1\nc0=2\nc2=3\n",
            info="ab".encode("utf-16-le"),
            rang=struct.pack("<2d", 1, 9),
            roi=roi(0, points=2, tail=bytes(24)),
        ),
        imagej(
            "channels=3\nimages=3\ninverty=true\n",
            prop=bytes(4),
            labl=bytes(4),
            over=roi(1, path=4, tail=struct.pack(">4f", 0, 8, 8, 4)),
        ),
    ],
    "map": [
        gdal('<Item name="OFFSET" sample="1" role="offset">2</Item>', raster=1),
        gdal(
            '<Item name="LINE_OFF" domain="RPC">40 pixels</Item><Item role="rat">'
            "<GDALRasterAttributeTable><a><Usage>1</Usage></a></GDALRasterAttributeTable></Item>",
            raster=2,
        ),
    ],
}
