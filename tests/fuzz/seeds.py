"""Writes small valid inputs into FOLDER/TARGET, for each fuzz target to start from."""

import gzip
import io
import shutil
import struct
import sys
from pathlib import Path

import numpy as np
import photo_seeds
import tiff_seeds
import tifffile
from astropy.io import fits
from PIL import Image, PngImagePlugin

STEPS = [
    "identity:scale=1/3,offset=-1e30",
    "gaussian:sigma=2\nsharpen:sigma=0.5,amount=0.7,size=5x3\nsobel:axis=y,offset=128",
    "box:size=4x7,border=constant",
    "median:size=5\nresize:width=9\ndilate:size=3,subtract=1\ngaussian:missing=fill",
    " Gaussian : size = 9, border=wrap,",
    "kernel:taps=1 2 1;2 4 2;1 2 1,scale=0.0625",
    "kernel:taps=[[1,2],[3,\u22124]],flip=true,anchor_x=0,anchor_y=1,normalize=yes",
    "kernel:taps=1e-36 2e-38;3e-45 0,scale=9e35\nkernel:taps=3e38 -1e38,normalize=1",
]

KERNELS = [
    "1 2 1\n2 4 2\n1 2 1\n",
    "\ufeffleft,right\r\n0.25,-1e-3\r\n1/9,+4\r\n",
    "# blur\n% made by hand\n0,5;1,25 // first\n\u22122;3\n",
    "```\n[[1., 2.,\n  3.],\n [4., 5., 6.]]\n```\n",
    '"1"\t"2"\r"3"\t"4"\r',
    "[1 2; 3e38 1e-44];",
    "1,2\n-3,45\n5,6\n7,8\n",
    "0,1,3\n1,2,1\n2,4,2\n1,2,1\n",
]

FITS_HEADERS = [
    "NAXIS   = 3\nCTYPE1  = 'RA---TAN-SIP'\nCRPIX1  = 5.5 / centre\nCD001002= 1D-3\nA_2_1   = 1E-5",
    "NAXIS1  = 12\nCTYPE1A = 'RA---TPV'\nPC1_2A  = 2\nCDELT2A = 3\nCRVAL3  = 1\nLTV2    = -4",
    "NAXIS2  = 8\nCPDIS1  = 'Lookup'\nDP1     = 'EXTVER: 1'\nCTYPE2  = 'WAVE-TAB'\nPS2_0   = 'T'",
    "BITPIX  = 16\nDATASEC = '[2:11,8:1]'\nCCDSEC  = '[1:20,1:16]'\nCCDSUM  = '2 2'\nBLANK   = 7",
    "BZERO   = 32768\nBUNIT   = 'Jy/pixel&'\nCONTINUE  '/s'\nSATURATE= 6E4\nERRDATA = 'ERR'",
    "NAXIS3  = 3\nHIERARCH ESO DET WIN1 BINX = 2\nXORGSUBF= 9\nR_SUN   = 4.\nAMDX1   = 1\nCNPIX1=2",
]

NOISE = np.random.default_rng(1).integers(0, 256, (19, 21, 4), np.uint8)
PICTURE = Image.fromarray(NOISE)


def metadata():
    exif = Image.Exif()
    exif[274] = 6
    exif.get_ifd(34665)[40962] = 21
    exif.get_ifd(34665)[37396] = (5, 6, 7, 8)
    exif[277] = 3
    profile = struct.pack(">I4xB3x8s4s12x4s", 132, 2, b"mntrRGB ", b"XYZ ", b"acsp")
    profile += NOISE.tobytes()[:88] + bytes(4)  # libpng refuses one that compresses too well.
    return {"exif": exif, "icc_profile": profile, "xmp": b'<x tiff:Orientation="6"/>'}


def saved(mode, kind, picture=PICTURE, **options):
    file = io.BytesIO()
    picture.convert(mode).save(file, kind, **options)
    return file.getvalue()


def plain_jpegs():
    yield saved("L", "JPEG", quality=100, optimize=True)
    yield saved("RGB", "JPEG", subsampling=0, optimize=True, **metadata())
    yield saved("RGB", "JPEG", subsampling=1, restart_marker_blocks=2)
    # Long enough for a segment whose walk begins at a guess.
    yield saved("RGB", "JPEG", Image.fromarray(np.tile(NOISE, (2, 3, 1))), quality=95)


def tiff(*pages, overviews=True, bigtiff=False, byteorder="<", **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, bigtiff=bigtiff, byteorder=byteorder) as writer:
        for number, page in enumerate(pages):
            writer.write(page, subfiletype=min(number, overviews), metadata=None, **options)
    return file.getvalue()


def plain_lossless_files():
    banded = Image.fromarray(NOISE // 128 * 99)
    yield saved("RGB", "PNG", banded, **metadata())
    yield saved("LA", "PNG", compress_level=0)
    yield saved("L", "TIFF", banded, compression="tiff_lzw", tiffinfo={317: 2})
    yield tiff(NOISE[:, :, 0].astype("u2"), byteorder=">", compression="zlib", predictor=True)
    yield tiff(NOISE[:, :, :3], photometric="rgb", tile=(16, 16), compression="zlib")
    yield tiff(np.moveaxis(NOISE[:4], 2, 0), photometric="rgb", planarconfig="separate")


def tiffs():
    grey = NOISE[:, :, 0]
    yield tiff(grey, grey[::2, ::2], tile=(16, 16))
    yield tiff(grey[:4].astype("f4"), bigtiff=True, extratags=[(42113, "s", 0, "0", True)])
    yield tiff(grey.astype("i2"), byteorder=">", compression="zlib", predictor=True)
    yield tiff(np.moveaxis(NOISE[:4], 2, 0), photometric="rgb", planarconfig="separate")
    yield tiff(grey > 99, rowsperstrip=8)
    yield tiff(grey[:2], grey[:3].astype("f8"), overviews=False, description="ImageJ=1\nmin=0\n")
    yield tiff(NOISE[:2, :3].astype("i4"), photometric="minisblack", planarconfig="contig")
    yield tiff(NOISE[:2] | np.uint8([0, 0, 0, 255]), photometric="rgb", extrasamples=[1])
    geo = [
        (33550, "d", 3, (1, 1, 0)),
        (33922, "d", 6, (0, 1, 2, 3, 4, 5)),
        (34735, "H", 8, (1025, 0, 1, 2) * 2),
    ]
    ome = (
        '<OME><Pixels SizeX="21" SizeY="2" SizeC="3" Type="uint8"><Channel SamplesPerPixel="3"/>'
        '</Pixels><ROIRef ID="0"/><ROI ID="0"></ROI></OME>'
    )
    gdal = (42112, "s", 0, '<G><Item name="a" sample="0">1</Item><Item sample="3"/></G>')
    rgb = {"photometric": "rgb"}
    yield tiff(NOISE[:2, :, :3], extratags=geo, description=ome, **rgb)
    shaped = '{"shape": [2, 3, 4], "axes": "YXS"}'
    yield tiff(NOISE[:2, :3], extratags=[gdal], description=shaped, **rgb)
    yield saved("CMYK", "TIFF", PICTURE.resize((5, 4)))
    yield saved("RGB", "TIFF", **metadata())
    yield saved("P", "TIFF", compression="packbits")
    yield saved("LA", "TIFF", compression="tiff_lzw")
    yield saved("YCbCr", "TIFF", compression="jpeg")
    yield saved("1", "TIFF", compression="group4")


def bmp(bits, compression, table, pixels):
    """4x2 pixels under the latest header, for what Pillow does not write."""
    header = struct.pack("<IiiHHIIiiI", 124, 4, 2, 1, bits, compression, len(pixels), 0, 0, 2)
    header += struct.pack("<4x4I4s52xII4x", 0xFF0000, 0xFF00, 0xFF, 0xFF << 24, b"DEBM", 0, 8)
    return struct.pack("<2s8xI", b"BM", 138 + len(table)) + header + table + pixels


def arrays():
    def written(write, content):
        file = io.BytesIO()
        write(file, content)
        return file.getvalue()

    small = NOISE[:3, :4]
    for array in (small, small[..., 0] > 99, np.asfortranarray(small, ">f8"), small.astype("i1")):
        yield written(np.save, array)
    wcs = {"CRPIX1": 1.5, "CD1_2": 2.0, "A_2_0": 1e-5, "BLANK": 7, "LTV1": 2}
    wcs |= {"DATASEC": "[1:4,4:2]", "CCDSEC": "[1:8,1:6]", "CNPIX1": 9}
    for hdus in (
        [fits.PrimaryHDU(small.astype("u2"), fits.Header(wcs))],
        [fits.PrimaryHDU(), fits.ImageHDU(small[..., 0].astype("f8"))],
    ):
        yield written(lambda file, content: content.writeto(file), fits.HDUList(hdus))
    yield gzip.compress(written(fits.writeto, small), mtime=0)
    for method in ("RICE_1", "GZIP_2", "PLIO_1", "HCOMPRESS_1"):
        tiled = fits.CompImageHDU(NOISE[..., 0].astype("i2"), compression_type=method)
        yield written(lambda file, content: content.writeto(file), tiled)
    yield b"P7\nWIDTH 1\nHEIGHT 2\nDEPTH 2\nMAXVAL 300\nENDHDR\n" + bytes(8)
    yield b"PF\n2 1\n-1.0\n" + bytes(range(24))


def exr(*channels):
    """Two rows of two pixels, uncompressed. A channel is a name, and the pixels between samples."""
    names = b"".join(struct.pack(f"<{len(n)}sx4i", n, 2, 0, step, step) for n, step in channels)
    window = struct.pack("<4i", 2, 0, 3, 1)
    attributes = {
        b"channels\0chlist": names + b"\0",
        b"compression\0compression": b"\0",
        b"dataWindow\0box2i": window,
        b"displayWindow\0box2i": window,
        b"lineOrder\0lineOrder": b"\0",
        b"owner\0string": b"nobody",
    }
    file = b"v/1\x01\x02\0\0\0"
    file += b"".join(k + struct.pack("<xi", len(v)) + v for k, v in attributes.items()) + b"\0"
    sizes = [sum(8 // step for _, step in channels if y % step == 0) for y in (0, 1)]
    rows = [struct.pack("<2i", y, size) + bytes(size) for y, size in enumerate(sizes)]
    return file + struct.pack("<2Q", len(file) + 16, len(file) + 16 + len(rows[0])) + b"".join(rows)


def images():
    yield from plain_jpegs()
    yield saved("RGB", "JPEG", progressive=True)
    yield saved("CMYK", "JPEG")
    iptc = b"\x1c\x02\x5a\0\x02ab\x1c\x02\xca\x80\x02\0\x01c"
    resources = b"Photoshop 3.0\08BIM" + struct.pack(">2HI", 1028, 0, len(iptc)) + iptc + b"\0"
    yield saved("L", "JPEG", extra=struct.pack(">2H", 0xFFED, len(resources) + 2) + resources)

    text = PngImagePlugin.PngInfo()
    text.add(b"gAMA", struct.pack(">I", 100_000))
    text.add(b"sCAL", b"\x011.5\x002")
    text.add_text("exif:PixelXDimension", "21")
    text.add(b"oFFs", struct.pack(">2iB", 3, -4, 0))
    text.add_text("Comment", "noise", zip=True)
    text.add_itxt("XML:com.adobe.xmp", "<x/>", zip=True)
    yield saved("RGB", "PNG", **metadata())
    yield saved("LA", "PNG", pnginfo=text)
    yield saved("P", "PNG", bits=4, transparency=1)
    yield saved("I;16", "PNG", PICTURE.convert("L"))

    yield from tiffs()
    yield from arrays()
    frames = {"save_all": True, "append_images": [PICTURE.rotate(90).resize((5, 4))]}
    for kind in ("PNG", "WEBP"):
        yield saved("RGBA", kind, PICTURE.resize((5, 4)), **frames)
    yield saved("RGB", "GIF", PICTURE.resize((5, 4)), comment="noise", loop=0, **frames)
    yield saved("P", "GIF", PICTURE.convert("RGB").quantize(4), transparency=1, interlace=True)
    yield saved("RGBA", "JPEG2000", PICTURE.resize((5, 4)))
    yield saved("L", "JPEG2000", PICTURE.resize((5, 4)), no_jp2=True, tile_size=(4, 4))
    yield exr((b"A", 1), (b"B", 1), (b"G", 1), (b"R", 1))
    yield exr((b"BY", 2), (b"RY", 2), (b"Y", 1))
    yield saved("RGB", "WEBP")
    yield saved("RGBA", "WEBP", **metadata())
    yield saved("RGBA", "WEBP", PICTURE.resize((5, 4)), lossless=True)

    for mode in ("1", "L", "RGB"):
        yield saved(mode, "BMP", PICTURE.resize((5, 4)))
        yield saved(mode, "PPM", PICTURE.resize((5, 4)))
    yield bmp(8, 1, b"aaa.bgr.", bytes([4, 1, 0, 0, 0, 4, 0, 1, 0, 1, 0, 1]))
    yield bmp(4, 2, b"aaa.bbb.", bytes([4, 1, 0, 0, 0, 4, 1, 16, 0, 1]))
    yield bmp(16, 0, b"", NOISE[0, :4].tobytes())
    yield bmp(32, 3, b"", NOISE[:2, :4].tobytes())
    yield from (b"P1 2 2\n1 0\n01\n", b"P2 # grey\n2 1 65535\n10 300\n", b"P3 1 1 255 1 2 3\n")


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    seeds = {
        "steps": map(str.encode, STEPS),
        "kernel": map(str.encode, KERNELS),
        "image": images(),
        "device": [*plain_jpegs(), *plain_lossless_files()],
        "fits": map(str.encode, FITS_HEADERS),
        **photo_seeds.SEEDS,
        **tiff_seeds.SEEDS,
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(parents=True)
        for number, content in enumerate(inputs):
            (folder / target / str(number)).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
