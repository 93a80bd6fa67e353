"""A GIF's first frame is what Pillow shows, and its result is a PNG."""

import io
import os
import struct
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from pictures import Pixels, files_in, load, noise, save
from PIL import Image, ImageCms
from programs import Server

SAMPLES = Path(os.environ.get("SLUICE_SAMPLES", "samples")) / "gif"
PALETTE = bytes([250, 0, 0, 0, 200, 0, 0, 0, 150, 9, 8, 7])
INDICES = noise(11, 5) % 4


def blocks(data: bytes) -> bytes:
    pieces = (data[at : at + 255] for at in range(0, len(data), 255))
    return b"".join(bytes([len(piece)]) + piece for piece in pieces) + b"\0"


def lzw(codes: Any) -> bytes:
    """With roots of 7 bits, and too few codes for the table to grow past 8, each code is a byte."""
    return b"\7" + blocks(bytes([128, *codes, 129]))


def frame(
    indices: Pixels = INDICES,
    at: tuple[int, int] = (0, 0),
    palette: bytes = b"",
    interlaced: bool = False,
    data: bytes = b"",
) -> bytes:
    flags = (0x81 if palette else 0) | (0x40 if interlaced else 0)
    header = b"," + struct.pack("<4HB", *at, *indices.shape[::-1], flags)
    if interlaced:
        indices = np.concatenate([indices[::8], indices[4::8], indices[2::4], indices[1::2]])
    return header + palette + (data or lzw(indices.flat))


def gif(
    *parts: bytes, size: tuple[int, int] = (5, 11), palette: bytes = PALETTE, aspect: int = 0
) -> bytes:
    screen = struct.pack("<2H3B", *size, 0x81 if palette else 0, 2, aspect)
    return b"GIF89a" + screen + palette + b"".join(parts) + b";"


def transparent(index: int) -> bytes:
    return b"!\xf9" + blocks(bytes([1, 0, 0, index]))


def by_pillow(pixels: Pixels, **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "GIF", **options)
    return file.getvalue()


def check_against_pillow(server: Server, path: Path, out: Path) -> None:
    said = server.filter(path, "-o", out, "-f", "identity", "--alpha", "plain", "--quiet").stderr
    with Image.open(path) as image:
        want = np.asarray(image.convert("RGBA" if "transparency" in image.info else "RGB"))
        assert ("first frame" in said) == image.is_animated
    with Image.open(out / f"{path.stem}.png") as result:
        assert result.format == "PNG"
        assert np.array_equal(result, want)


@pytest.mark.parametrize(
    "path", sorted(SAMPLES.glob("*.gif")) or [None], ids=lambda path: path and path.name
)
def test_public_samples(server: Server, out: Path, path: Path | None) -> None:
    if path is None:
        pytest.skip(f"no samples at {SAMPLES}")
    check_against_pillow(server, path, out)


MADE = {
    "plain": gif(frame()),
    "interlaced": gif(frame(interlaced=True)),
    "local palette": gif(frame(palette=PALETTE[::-1])),
    "no palette": gif(frame(), palette=b""),
    "index past the palette": gif(frame(INDICES * 3)),
    "transparent": gif(transparent(2), frame()),
    "offset": gif(frame(at=(3, 2), interlaced=True), size=(12, 15)),
    "offset and transparent": gif(transparent(3), frame(at=(3, 2)), size=(12, 15)),
    "past the screen": gif(frame(at=(3, 2)), size=(4, 20)),
    "empty screen": gif(frame(), size=(0, 0)),
    "later frame is transparent": gif(frame(), transparent(1), frame(3 - INDICES)),
    "no trailer": gif(frame())[:-1],
    "no end of the frame": gif(frame()[:-1]),
    "stray zero": gif(transparent(2), b"\0", frame(), b"\0"),
    "stray bytes": gif(b"?", frame(), b"junk")[:-1],
    "long control block": gif(b"!\xf9" + blocks(bytes([1, 0, 0, 2, 0])), frame()),
    "codes to spare": gif(frame(data=lzw([*INDICES.flat, 1, 250]))),
    "full table": by_pillow(noise(150, 200, 3)),
    "long strings": by_pillow(np.zeros((900, 1000), "u1"), interlace=False),
    "grey": by_pillow(noise(40, 30)),
}


@pytest.mark.parametrize("name", MADE)
def test_made_files(server: Server, source: Path, out: Path, name: str) -> None:
    (source / "a.gif").write_bytes(MADE[name])
    check_against_pillow(server, source / "a.gif", out)


def test_a_file_that_is_cut_anywhere_is_refused(server: Server, source: Path, out: Path) -> None:
    first = gif(transparent(1), frame())[:-1]
    whole = first + frame(palette=PALETTE)
    lengths = set(range(6, len(whole))) - {len(first)}
    for length in lengths:
        (source / f"{length}.gif").write_bytes(whole[:length])
    said = server.filter(source, "-o", out, "-f", "box", status=1).stderr
    assert said.count(".gif: the GIF file is cut short") == len(lengths)
    assert files_in(out) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gif(), "holds no picture"),
        (gif(frame(INDICES[:0])), "first frame is empty"),
        (gif(frame(data=lzw(INDICES.flat[:-1]))), "pixel data"),
        (gif(frame(data=lzw([0, 1, 200, *INDICES.flat]))), "pixel data"),
        (gif(frame(data=b"\x0d" + blocks(bytes(99)))), "makes no sense"),
        (gif(frame(), size=(65535, 65535)), "65535x65535 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(server: Server, source: Path, out: Path, content: bytes, cause: str) -> None:
    (source / "a.gif").write_bytes(content)
    assert cause in server.filter(source, "-o", out, "-f", "box", status=1).stderr


def test_metadata_is_kept_or_said(server: Server, source: Path, out: Path) -> None:
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    xmp = b"<x>" + b"a long title " * 30 + b"</x>"
    extensions = [
        b"!\xff\x0bICCRGBG1012" + blocks(profile),
        b"!\xff\x0bXMP DataXMP" + xmp + bytes([1, *range(255, -1, -1), 0]),
        b"!\xfe" + blocks(b"a comment"),
    ]
    (source / "a.gif").write_bytes(gif(*extensions, frame(), aspect=113))
    assert "comment was dropped" in server.filter(source, "-o", out, "-f", "box").stderr
    with Image.open(out / "a.png") as result:
        assert (result.info["icc_profile"], result.info["xmp"]) == (profile, xmp)
        across, down = result.info["aspect"]
        assert down / across == pytest.approx(2, abs=1e-3)


def test_a_result_is_named_for_its_format(server: Server, source: Path, out: Path) -> None:
    (source / "a.GIF").write_bytes(gif(frame()))
    save(source / "really-a-jpeg.gif", noise(), format="JPEG")
    server.filter(source, "-o", out, "-f", "box")
    assert files_in(out) == ["a.png", "really-a-jpeg.gif"]
    done_before = save(out / "a.png", noise()).read_bytes()
    server.filter(source, "-o", out, "-f", "box", "--skip-existing")
    assert (out / "a.png").read_bytes() == done_before
    server.filter(source / "a.GIF", "-o", out, "-f", "box", "--format", "tif")
    assert load(out / "a.tif").shape == (11, 5, 3)


@pytest.mark.parametrize(("other", "options"), [("a.png", []), ("a.jpg", ["--format=png"])])
def test_it_gives_way_to_a_namesake_unless_it_is_named(
    server: Server, source: Path, out: Path, other: str, options: list[str]
) -> None:
    (source / "a.gif").write_bytes(gif(frame()))
    save(source / other, noise(8, 9))
    both = [source / "a.gif", source / other]
    said = server.filter(*both, "-o", out, "-f", "box", *options, status=2).stderr
    assert f"{out / 'a.png'} would be the result of" in said
    assert not out.exists() or files_in(out) == []
    said = server.filter(source, "-o", out, "-f", "box", *options).stderr
    assert f"left out {source / 'a.gif'}" in said
    assert load(out / "a.png").shape == (8, 9)


def test_a_result_in_a_format_that_nobody_named_says_so(
    server: Server, source: Path, out: Path
) -> None:
    (source / "a.gif").write_bytes(gif(frame()))
    assert "the result is PNG" in server.filter(source, "-o", out, "-f", "box").stderr
    assert "PNG" not in server.filter(source, "-o", out, "-f", "box", "--format=png").stderr


def test_it_is_not_written(server: Server, source: Path, out: Path) -> None:
    done = server.filter(source, "-o", out, "-f", "box", "--format", "gif", status=2)
    assert "'gif' is read but not written" in done.stderr
