"""Untidy JPEG, PNG and WebP files are read, and those that lack samples are not."""

import io
import struct
import zlib

import numpy as np
import pytest
from pictures import files_in, load, noise
from PIL import Image

Y, X = np.mgrid[:48, :64]
SCENE = Image.fromarray(np.dstack([X * 4, Y * 5, X + Y]).astype("u1") ^ noise(48, 64, 3) >> 3)
END = b"\xff\xd9"
TEXT = b"a maker's trailer " * 600
VIDEO = b"\0\0\0\x10ftypmp42" + noise(3000).tobytes()


def saved(kind, picture=SCENE, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def pixels_of(file):
    with Image.open(io.BytesIO(file)) as image:
        if image.mode in ("P", "CMYK"):
            return np.asarray(image.convert("RGBA" if "transparency" in image.info else "RGB"))
        return np.asarray(image)


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def without_segments(jpeg, marker):
    while (at := jpeg.find(bytes([0xFF, marker]))) >= 0:
        jpeg = jpeg[:at] + jpeg[at + 2 + int.from_bytes(jpeg[at + 2 : at + 4]) :]
    return jpeg


def lossless_jpeg(levels):
    """One row of grey, each sample one above or below the last, which begins at 128."""
    bits = "".join("01" if step > 0 else "00" for step in np.diff([128, *levels]))
    return (
        b"\xff\xd8"
        + segment(0xC3, struct.pack(">BHHB3B", 8, 1, len(levels), 1, 1, 0x11, 0))
        + segment(0xC4, bytes([0, 1, *[0] * 15, 1]))
        + segment(0xDA, bytes([1, 1, 0, 1, 0, 0]))
        + int(bits, 2).to_bytes(len(bits) // 8)
        + END
    )


JPEGS = {
    "baseline": saved("JPEG"),
    "restarts": saved("JPEG", restart_marker_blocks=2),
    "optimised": saved("JPEG", optimize=True, subsampling=0),
    "grey": saved("JPEG", SCENE.convert("L")),
    "flat": saved("JPEG", Image.new("RGB", (200, 200), "teal"), optimize=True),
    "rgb": saved("JPEG", keep_rgb=True),
}
PROGRESSIVE = saved("JPEG", progressive=True)


def untidy_jpegs():
    """Each file's name, its bytes, and the tidy file that has the same pixels."""
    for name, file in JPEGS.items():
        yield f"{name}-no-end", file[:-2], file
        yield f"{name}-half-an-end", file[:-1], file
        yield f"{name}-then-text", file[:-2] + TEXT, file
        yield f"{name}-then-zeros", file[:-2] + bytes(500), file
        yield f"{name}-then-video", file[:-2] + VIDEO, file
        yield f"{name}-then-another", file[:-2] + PROGRESSIVE, file
        yield f"{name}-padded", file[:-2] + bytes(100) + END, file
    file = JPEGS["baseline"]
    yield "progressive-no-end", PROGRESSIVE[:-2], PROGRESSIVE
    yield "progressive-then-video", PROGRESSIVE + VIDEO, PROGRESSIVE
    yield "late-comment", file[:-2] + segment(0xFE, b"late") + END, file
    yield "fill-bytes", file[:-2].replace(b"\xff\xdb", b"\xff\xff\xff\xdb") + b"\xff" + END, file
    yield "junk", file.replace(b"\xff\xc0", b"junk\xff\0\xff\xc0"), file
    yield "empty-segment", file[:2] + b"\xff\xe5\0\0" + file[2:], file
    yield "jfif-of-the-future", file.replace(b"JFIF\0\1\1", b"JFIF\0\7\7"), file
    yield "no-jfif", without_segments(file, 0xE0), file
    adobe = segment(0xEE, b"Adobe\0\x64\0\0\0\0\7")
    yield "odd-adobe", file[:2] + adobe + without_segments(file, 0xE0)[2:], file
    yield "no-huffman-tables", without_segments(file, 0xC4), file
    lossless = lossless_jpeg([129, 130, 129, 128, 127, 128, 127, 126])
    yield "lossless", lossless, lossless


def chunk(name, data, damage=0):
    return (
        struct.pack(">I", len(data)) + name + data + (zlib.crc32(name + data) ^ damage).to_bytes(4)
    )


def png(*chunks, colour_type=0, bits=8, width=16, tail=b"\0\0\0"):
    header = struct.pack(">IIBB", width, 8, bits, colour_type) + tail
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + b"".join(chunks)


ROWS = np.insert(noise(8, 16), 0, 0, axis=1).tobytes()
STREAM = zlib.compress(ROWS)
IDAT, IEND = chunk(b"IDAT", STREAM), chunk(b"IEND", b"")
PALETTE = noise(900, seed=1).tobytes()


def untidy_pngs():
    tidy = png(IDAT, IEND)
    unfinished = zlib.compressobj()
    flushed = unfinished.compress(ROWS) + unfinished.flush(zlib.Z_SYNC_FLUSH)
    for name, file in {
        "no-end": png(IDAT),
        "half-an-end": tidy[:-6],
        "no-last-checksums": png(IDAT)[:-8],
        "trailer": tidy + TEXT,
        "junk-for-an-end": png(IDAT, b"\1\2\3" * 9),
        "damaged-text": png(chunk(b"tEXt", b"a\0b", 1), IDAT, chunk(b"tEXt", b"a\0b", 1), IEND),
        "damaged-checksums": png(chunk(b"IDAT", STREAM, 1), chunk(b"IEND", b"", 1)),
        "after-the-stream": png(chunk(b"IDAT", STREAM + b"more"), chunk(b"IDAT", b"more"), IEND),
        "more-rows": png(chunk(b"IDAT", zlib.compress(ROWS * 2)), IEND),
        "unfinished-stream": png(chunk(b"IDAT", flushed), IEND),
        "byte-by-byte": png(*(chunk(b"IDAT", bytes([b])) for b in STREAM), IEND),
        "empty-chunk": png(chunk(b"IDAT", b""), IDAT, IEND),
        "unknown-critical-chunk": png(chunk(b"NEWS", b"a"), chunk(b"ab12", b""), IDAT, IEND),
        "needless-palette": png(chunk(b"PLTE", b"abcd"), IDAT, IEND),
        "header-not-first": tidy[:8] + chunk(b"tEXt", b"a\0b") + tidy[8:],
        "odd-compression": png(IDAT, IEND, tail=b"\1\0\0"),
        "short-chunks": png(chunk(b"gAMA", b"\1"), chunk(b"pHYs", b""), IDAT, IEND),
        "cut-text": png(IDAT, chunk(b"tEXt", b"a\0" + TEXT))[:-99],
    }.items():
        yield name, file, tidy
    for name, (bits, tables) in {
        "long-palette": (4, chunk(b"PLTE", PALETTE[:768])),
        "ragged-palette": (8, chunk(b"PLTE", PALETTE[:767])),
        "short-palette": (8, chunk(b"PLTE", PALETTE[:30])),
        "two-palettes": (8, chunk(b"PLTE", PALETTE[3:771]) + chunk(b"PLTE", PALETTE[:768])),
        "long-alphas": (4, chunk(b"PLTE", PALETTE[:30]) + chunk(b"tRNS", PALETTE[:99])),
        "alphas-first": (8, chunk(b"tRNS", PALETTE[:99]) + chunk(b"PLTE", PALETTE[:768])),
    }.items():
        file = png(tables, IDAT, IEND, colour_type=3, bits=bits, width=128 // bits)
        yield name, file, file
    tidy = png(chunk(b"PLTE", PALETTE[:768]), IDAT, IEND, colour_type=3)
    yield "palette-past-256", png(chunk(b"PLTE", PALETTE), IDAT, IEND, colour_type=3), tidy


def sized(webp, size):
    return webp[:4] + size.to_bytes(4, "little") + webp[8:]


WEBPS = {
    "lossy": saved("WEBP"),
    "lossless": saved("WEBP", lossless=True),
    "alpha": saved("WEBP", Image.fromarray(noise(9, 7, 4)), xmp=b"<x>title</x>"),
    "animated": saved("WEBP", save_all=True, append_images=[SCENE.rotate(9)]),
}


def untidy_webps():
    for name, file in WEBPS.items():
        yield f"{name}-trailer", file + TEXT, file
        for size in (0, len(file) - 20, len(file), 0xFFFFFFFF):
            yield f"{name}-of-size-{size}", sized(file, size), file
    yield "cut-metadata", WEBPS["alpha"][:-5], WEBPS["alpha"]
    yield "cut-second-frame", WEBPS["animated"][:-50], WEBPS["animated"]
    # One transparent pixel, in fewer bytes than OpenCV takes.
    tiny = b"RIFF\x14\0\0\0WEBPVP8L\x08\0\0\0\x2f\0\0\0\x10\x88\x88\x08"
    yield "tiny", tiny, tiny


@pytest.mark.parametrize("files", [untidy_jpegs, untidy_pngs, untidy_webps])
def test_a_whole_picture_is_read(server, source, out, files):
    wanted = {}
    for name, file, tidy in files():
        (source / f"{name}.png").write_bytes(file)
        wanted[name] = pixels_of(tidy)
    server.filter(source, "-o", out, "-f", "identity", "--format", "png")
    for name, want in wanted.items():
        np.testing.assert_array_equal(load(out / f"{name}.png"), want, name)


def lacking_files():
    for name, file in [*JPEGS.items(), ("progressive", PROGRESSIVE)]:
        scan = file.rindex(b"\xff\xda") + 14
        for cut in (scan + (len(file) - scan) * part // 8 for part in range(7)):
            fillers = {"nothing": b"", "end": END, "another": PROGRESSIVE, "zeros": bytes(50_000)}
            fillers |= {"text": bytes(8) + TEXT, "video": VIDEO}
            if name != "progressive":  # Its last scan can end within a few bytes of any kind.
                fillers |= {"closed-zeros": bytes(50_000) + END, "closed-text": TEXT + END}
            for kind, filler in fillers.items():
                yield f"{name}-{cut}-{kind}", file[:cut] + filler
    whole = png(IDAT, IEND)
    for cut in range(45, len(whole) - 25, 9):
        for kind, filler in {
            "nothing": b"",
            "end": IEND,
            "zeros": bytes(999),
            "text": TEXT,
        }.items():
            yield f"png-{cut}-{kind}", whole[:cut] + filler
    yield "png-of-few-rows", png(chunk(b"IDAT", zlib.compress(ROWS[:-1])), IEND)
    for name in ("lossy", "lossless"):
        half = WEBPS[name][: len(WEBPS[name]) // 2]
        yield f"{name}-half", half
        yield f"{name}-half-resized", sized(half, len(half) - 8)


def test_a_file_that_lacks_samples_is_refused(server, source, out):
    for name, file in lacking_files():
        (source / f"{name}.png").write_bytes(file)
    (source / "whole.png").write_bytes(png(IDAT, IEND))
    server.filter(source, "-o", out, "-f", "identity", "--format", "png", status=1)
    assert files_in(out) == ["whole.png"]


def test_what_is_not_supported_is_not_called_corrupt(server, source, out):
    file = JPEGS["baseline"]
    frame = file.index(b"\xff\xc0")
    files = {
        "JPEG-LS": file.replace(b"\xff\xc0", b"\xff\xf7"),
        "hierarchical": file.replace(b"\xff\xc0", b"\xff\xde"),
        "height after": file[: frame + 5] + bytes(2) + file[frame + 7 :],
        "16-bit": file[: frame + 4] + b"\x10" + file[frame + 5 :],
        "Apple": png()[:8] + chunk(b"CgBI", bytes(4)) + png(IDAT, IEND)[8:],
    }
    for number, (cause, content) in enumerate(files.items()):
        path = source / f"{number}.jpg"
        path.write_bytes(content)
        said = server.filter(path, "-o", out, "-f", "identity", status=1).stderr
        assert cause in said
        assert "not supported" in said
        assert "corrupt" not in said


@pytest.mark.parametrize(
    ("trailer", "loss"),
    [
        (VIDEO, "motion photo's video"),
        (PROGRESSIVE, "further picture"),
        (saved("JPEG", xmp=b'<x xmlns:a="http://ns.adobe.com/hdr-gain-map/1.0/"/>'), "gain map"),
        (b"PK\3\4" + TEXT, "ZIP archive"),
        (TEXT, "own data after the picture"),
        (bytes(999) + b"\r\n", None),
    ],
    ids=["video", "picture", "gain map", "archive", "other", "padding"],
)
def test_what_follows_a_picture_is_named(server, source, out, trailer, loss):
    large = saved("JPEG", SCENE.resize((640, 480)))  # For a GPU's decoder, where there is one.
    files = {"a.jpg": large, "b.jpg": large[:-2], "c.png": saved("PNG"), "d.webp": WEBPS["lossy"]}
    for name, file in files.items():
        (source / name).write_bytes(file + trailer)
        said = server.filter(source / name, "-o", out, "-f", "identity", "--quiet").stderr
        assert loss in said if loss else said == "", name
