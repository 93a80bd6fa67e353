"""TIFFs that tifffile will not write."""

import struct
from pathlib import Path

import numpy as np
from pictures import Pixels

WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, DESCRIPTION = 256, 257, 258, 259, 262, 270
OFFSETS, SAMPLES, ROWS, LENGTHS, PALETTE, SAMPLE_FORMAT, NODATA = (
    273,
    277,
    278,
    279,
    320,
    339,
    42113,
)


def packed(pixels: Pixels, bits: int) -> bytes:
    """Each row from its highest bit, as a big-endian file has samples of any width."""
    rows = pixels.astype("i8").reshape(len(pixels), -1, 1) >> np.arange(bits)[::-1] & 1
    return np.packbits(rows.reshape(len(pixels), -1).astype("u1"), axis=1).tobytes()


def write_tiff(path: Path, data: bytes, tags: dict, link: int = 0) -> Path:
    """A big-endian file: one directory, its longer values, and then `data` as one strip."""
    tags = {BITS: 8, COMPRESSION: 1, PHOTOMETRIC: 1, OFFSETS: 0, LENGTHS: len(data)} | tags

    def encoded(code: int) -> tuple[int, int, bytes]:
        value = tags[code]
        if isinstance(value, str):
            return 2, len(value) + 1, value.encode() + b"\0"
        numbers = np.atleast_1d(value).ravel()
        if code in (OFFSETS, LENGTHS) or numbers.max() > 65535:
            return 4, len(numbers), numbers.astype(">u4").tobytes()
        return 3, len(numbers), numbers.astype(">u2").tobytes()

    for _ in range(2):  # The first round finds where the data starts.
        entries, values, start = b"", b"", 14 + 12 * len(tags)
        for code in sorted(tags):
            kind, count, content = encoded(code)
            if len(content) > 4:
                content, values = struct.pack(">I", start + len(values)), values + content
            entries += struct.pack(">HHI", code, kind, count) + content.ljust(4, b"\0")
        tags[OFFSETS] = start + len(values)
    head = b"MM\0*" + struct.pack(">IH", 8, len(tags))
    path.write_bytes(head + entries + struct.pack(">I", link) + values + data)
    return path


def write_packed(path: Path, pixels: Pixels, bits: int, tags: dict | None = None) -> Path:
    height, width, samples = np.atleast_3d(pixels).shape
    layout = {WIDTH: width, HEIGHT: height, BITS: [bits] * samples, SAMPLES: samples}
    colours = {PHOTOMETRIC: 2 if samples >= 3 else 1}
    return write_tiff(path, packed(pixels, bits), layout | colours | (tags or {}))
