"""Untidy BMP and PNM files give the samples that they hold. Pillow confirms those that it reads."""

import io
import os
import struct
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from pictures import Pixels, files_in, load, noise
from PIL import Image
from programs import Server

SAMPLES = Path(os.environ.get("SLUICE_SAMPLES", "samples")) / "refused"
COLOURS = noise(16, 3)
PALETTE = np.pad(COLOURS[:, ::-1], ((0, 0), (0, 1))).tobytes()
INDICES = noise(3, 5, seed=1) % 16
RGB = noise(3, 5, 3, seed=2)


def decoded(server: Server, folder: Path, content: bytes) -> tuple[Pixels, str]:
    (folder / "in").write_bytes(content)
    flags = ["-o", folder / "out.npy", "-f", "identity", "--alpha", "plain", "--quiet"]
    said = server.filter(folder / "in", *flags).stderr
    return np.load(folder / "out.npy"), said


def rows(pixels: Pixels, bits: int = 8) -> bytes:
    """From the bottom, with their padding."""
    data = pixels.reshape(len(pixels), -1).view("u1")
    if bits < 8:
        kept = np.unpackbits(data[..., None], axis=2)[..., -bits:]
        data = np.packbits(kept.reshape(len(data), -1), axis=1)
    return np.pad(data[::-1], ((0, 0), (0, -data.shape[1] % 4))).tobytes()


def bmp(bits: int, data: Any, table: bytes = b"", method: int = 0, **fields: Any) -> bytes:
    """5 x 3 pixels. The sizes of the file and of its data are wrong."""
    size = fields.get("size", 40)
    colours = fields.get("colours", len(table) // 4 if bits <= 8 else 0)
    header = struct.pack("<IiiHHI", size, 5, fields.get("height", 3), 1, bits, method)
    header += struct.pack("<3I2I", 1 << 30, 0, 0, colours, 0) + fields.get("masks", b"")
    if size == 12:
        header = struct.pack("<I4H", size, 5, 3, 1, bits)
    start = fields.get("start", 14 + size + len(table))
    return (
        struct.pack("<2s3I", b"BM", 7, 0, start)
        + header.ljust(size, b"\0")[:size]
        + table
        + bytes(data)
    )


def masks(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def runs(bits: int, *codes: int, **fields: Any) -> bytes:
    return bmp(bits, codes, PALETTE, 1 if bits == 8 else 2, **fields)


def painted(*lines: list[int]) -> Pixels:
    return COLOURS[np.array(lines)]


RGBA = np.dstack([RGB, INDICES * 17])
TEN_BITS = noise(3, 5, 3).astype("<u4") * 4 + 3
FLAT = painted([3] * 5, [2] * 5, [1] * 5)
# The file, its samples, and whether Pillow reads them too.
READ: dict[str, tuple[bytes, Pixels, bool]] = {
    **{
        f"bmp header of {size}": (
            bmp(4, rows(INDICES, 4), PALETTE, size=size),
            COLOURS[INDICES],
            size > 16,
        )
        for size in (16, 40, 52, 56, 64, 108, 124)
    },
    "bmp core header": (
        bmp(4, rows(INDICES, 4), COLOURS[:, ::-1].tobytes(), size=12),
        COLOURS[INDICES],
        True,
    ),
    "bmp short core palette": (
        bmp(8, rows(INDICES), COLOURS[:, ::-1].tobytes(), size=12),
        COLOURS[INDICES],
        True,
    ),
    "bmp two bits": (bmp(2, rows(INDICES % 4, 2), PALETTE[:16]), COLOURS[INDICES % 4], False),
    "bmp long palette": (bmp(8, rows(INDICES), PALETTE * 20), COLOURS[INDICES], False),
    "bmp offset forgets palette": (
        bmp(8, rows(INDICES), PALETTE, start=54),
        COLOURS[INDICES],
        True,
    ),
    "bmp no offset": (bmp(24, rows(RGB[..., ::-1].copy()), start=0), RGB, True),
    "bmp top first": (bmp(24, rows(RGB[::-1, :, ::-1].copy()), height=-3), RGB, True),
    "bmp no last padding": (bmp(24, rows(RGB[..., ::-1].copy()))[:-1], RGB, True),
    "bmp RGBA order": (
        bmp(32, rows(RGBA), b"", 3, size=124, masks=masks(255, 255 << 8, 255 << 16, 255 << 24)),
        RGBA,
        True,
    ),
    "bmp alpha fields": (
        bmp(32, rows(RGBA), masks(255, 255 << 8, 255 << 16, 255 << 24), 6),
        RGBA,
        False,
    ),
    "bmp four-bit fields": (
        bmp(16, rows(INDICES.astype("<u2") * 0x101), masks(0xF00, 0xF0, 0xF), 3),
        np.dstack([INDICES, 0 * INDICES, INDICES]) * 17,
        False,
    ),
    "bmp ten-bit fields": (
        bmp(
            32,
            rows((TEN_BITS << np.uint32([20, 10, 0])).sum(2, "<u4")),
            masks(1023 << 20, 1023 << 10, 1023),
            3,
        ),
        TEN_BITS * 65535 // 1023,
        False,
    ),
    "bmp padded runs": (runs(8, 5, 1, 3, 0, 0, 0, 8, 2, 0, 0, 5, 3, 3, 0, 0, 0, 0, 1), FLAT, True),
    "bmp runs without an end": (runs(8, 5, 1, 0, 0, 5, 2, 0, 0, 5, 3), FLAT, True),
    "bmp runs from the top": (runs(8, 5, 3, 0, 0, 5, 2, 0, 0, 5, 1, 0, 1, height=-3), FLAT, True),
    "bmp lists without row ends": (
        runs(8, *[code for i in (1, 2, 3) for code in (0, 5, *[i] * 5, 0)]),
        FLAT,
        True,
    ),
    "bmp jumps": (
        runs(8, 1, 7, 0, 2, 2, 1, 1, 8, 0, 0, 0, 3, 4, 5, 6, 0, 0, 0, 0, 1),
        painted([4, 5, 6, 0, 0], [0, 0, 0, 8, 0], [7, 0, 0, 0, 0]),
        True,
    ),
    "bmp four-bit runs": (
        runs(4, 8, 0x12, 0, 0, 0, 5, 0x34, 0x56, 0x70, 0, 0, 0, 3, 0x99, 0, 1),
        painted([9, 9, 9, 0, 0], [3, 4, 5, 6, 7], [1, 2, 1, 2, 1]),
        False,
    ),
    "pgm of few levels": (b"P5 4 1 6\n\0\1\3\6", np.array([[0, 42, 128, 255]]), True),
    "pgm of one level": (b"P2 2 1 1\n0 1\n", np.array([[0, 255]]), True),
    "ppm odd spaces": (b"P3\t\r1\v\f1\n\n100 +50\t0\r\n100", np.array([[[128, 0, 255]]]), True),
    "pgm trailing bytes": (b"P5 2 1 255\n\n#more", np.array([[10, 35]]), True),
    "pgm header in CRLF": (b"P5\r\n2 1\r\n255\r\n\1\2", np.array([[1, 2]]), False),
    "pgm of twelve bits": (b"P5 2 1 4095\n\x0f\xff\x08\0", np.array([[4095, 2048]]), False),
    "pbm without spaces": (b"P1 3 2 101\n0 10", np.array([[0, 255, 0], [255, 0, 255]]), True),
    "pam with alpha": (
        b"P7\nWIDTH 5\nHEIGHT 3\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n"
        + RGBA.tobytes(),
        RGBA,
        False,
    ),
    "pam with deep alpha": (
        b"P7\nHEIGHT 1\nWIDTH 1\nDEPTH 2\nMAXVAL 1023\nENDHDR\n\0\0\3\xff",
        np.array([[[0, 65535]]]),
        False,
    ),
}


@pytest.mark.parametrize("name", READ)
def test_untidy_files(server: Server, tmp_path: Path, name: str) -> None:
    content, want, pillow_reads_it = READ[name]
    if pillow_reads_it:
        mode = "L" if want.ndim == 2 else "RGBA"[: want.shape[2]]
        assert np.array_equal(Image.open(io.BytesIO(content)).convert(mode), want)
    got, said = decoded(server, tmp_path, content)
    assert (got.tolist(), said) == (want.tolist(), "")


@pytest.mark.parametrize(
    ("content", "want", "warning"),
    [
        (runs(8, 5, 1, 0, 0, 0, 1), painted([0] * 5, [0] * 5, [1] * 5).tolist(), "last rows"),
        (b"P2 #a\n1#b\r0 1 255 0 1 2 3 4 #c\n5 6 7 8 9\n", [list(range(10))], "comments"),
        (b"P5 1 1\n#a\n255\na", [[97]], "comments"),
        (b"P5 1 1 255\naP5 1 1 255\nb", [[97]], "further pictures"),
        (b"P2 1 1 255\n10\nP2 1 1 255\n20\n", [[10]], "further pictures"),
        (b"P5 1 1 9\na", [[255]], "above its stated maximum"),
        (b"P2 1 1 255\n14", [[14]], "may lack digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_warnings(server: Server, tmp_path: Path, content: bytes, want: Any, warning: str) -> None:
    got, said = decoded(server, tmp_path, content)
    assert got.tolist() == want
    assert warning in said


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (runs(8, 5, 1, 0, 0, 5, 2, 0, 0, 4, 3), "cut short"),
        (bmp(24, rows(RGB))[:-2], "cut short"),
        (bmp(0, bytes(99), method=5), "an embedded PNG is not supported"),
        (bmp(64, bytes(120)), "64 bits a pixel is not supported"),
        (b"P2 2 2 255\n1 2 3    \n", "cut short"),
        (b"P2 2 1 15\n1 16\n", "no number up to its maximum"),
        (b"P5 1 1 0\n\0", "its maximum value is 0"),
        (b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 9\nTUPLTYPE CMYK\nENDHDR\n1234", "not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(server: Server, source: Path, out: Path, content: bytes, cause: str) -> None:
    (source / "a.pnm").write_bytes(content)
    assert cause in server.filter(source, "-o", out, "-f", "box", status=1).stderr
    assert files_in(out) == []


@pytest.mark.parametrize(
    "path",
    sorted([*SAMPLES.glob("*.bmp"), *SAMPLES.glob("*.pgm")]) or [None],
    ids=lambda path: path and path.name,
)
def test_public_samples(server: Server, out: Path, path: Path | None) -> None:
    if path is None:
        pytest.skip(f"no samples at {SAMPLES}")
    server.filter(path, "-o", out, "-f", "identity")
    with Image.open(path) as image:
        want = image.convert("RGB") if image.mode == "P" else image
        assert np.array_equal(load(out / path.name), want)


def test_a_pgm_states_its_maximum_and_keeps_to_it(server: Server, source: Path, out: Path) -> None:
    (source / "a.pgm").write_bytes(b"P2 3 1 4095\n4095 2000 0\n")
    server.filter(source, "-o", out, "-f", "sharpen:amount=9")
    assert (out / "a.pgm").read_bytes().startswith(b"P5\n3 1\n4095\n" + struct.pack(">H", 4095))
