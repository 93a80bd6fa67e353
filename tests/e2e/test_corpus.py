"""Every real file comes through `identity` as Pillow or tifffile sees it, or is a stated limit."""

import io
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tifffile
from pictures import Pixels
from PIL import Image, IptcImagePlugin
from programs import Server, has_gpu

CORPUS = Path(os.environ.get("SLUICE_CORPUS", "corpus"))
NAMES = sorted(str(path.relative_to(CORPUS)) for path in CORPUS.glob("*/*"))
JPEGS = [name for name in NAMES if name.endswith(".jpg")]
TIFFS = [name for name in NAMES if ".tif" in name]
DEEP_JPEG = "jpeg/monkey12.jpg"  # Pillow does not read it.

# The tags that say how pixels are stored, and their stale extremes.
STORAGE = {*range(254, 267), 273, *range(277, 282), 284, 317, 320, *range(322, 326), 339, 340, 341}
STORAGE |= {332, 347, *range(529, 533), *range(32995, 32999)}

pytestmark = pytest.mark.skipif(not NAMES, reason=f"no corpus at {CORPUS}")


class Run:
    """The whole corpus through one command."""

    def __init__(self, server: Server, out: Path, source: Path, *flags: str) -> None:
        self.out = out
        done = server.filter(source, "-o", out, "-f", "identity", "--quiet", *flags)
        self.lines = done.stderr.splitlines()

    def said_of(self, name: str) -> str:
        return "\n".join(line for line in self.lines if f"{name}: " in line)


@pytest.fixture(scope="module")
def same(server: Server, tmp_path_factory: pytest.TempPathFactory) -> Run:
    return Run(server, tmp_path_factory.mktemp("same"), CORPUS)


@pytest.fixture(scope="module")
def lossless(server: Server, tmp_path_factory: pytest.TempPathFactory) -> Run:
    """As TIFF, under names that cannot collide."""
    links = tmp_path_factory.mktemp("links")
    for name in NAMES:
        (links / name).parent.mkdir(exist_ok=True)
        (links / f"{name}.tif").symlink_to((CORPUS / name).resolve())
    return Run(server, tmp_path_factory.mktemp("lossless"), links, "--format", "tif")


def sixteen_bits(path: Path, mode: str) -> Pixels:
    """Pillow keeps only the high bytes of colour, unless it is told that they are the low ones."""

    def unpacked_as(other: str) -> Pixels:
        with Image.open(path) as image:
            image.tile = [tile._replace(args=other) for tile in image.tile]
            return np.asarray(image)

    if mode == "LA;16B":
        return unpacked_as("RGBA").view(">u2")
    return unpacked_as(mode).astype("u2") << 8 | unpacked_as(mode.replace("16B", "16L"))


def seen_by_pillow(path: Path) -> Pixels:
    """As stored, and widened as docs/formats.md says."""
    with Image.open(path) as image:
        stored = image.tile[0].args if image.format == "PNG" else ""
        key = image.info.get("transparency")
        if image.mode in ("P", "1"):
            pixels = np.asarray(image.convert("RGB" if key is None else "RGBA"))
            is_grey = image.format == "BMP" and (pixels == pixels[..., :1]).all()
            return pixels[..., 0] if image.mode == "1" or is_grey else pixels
        is_deep = stored in ("LA;16B", "RGB;16B", "RGBA;16B")
        pixels = sixteen_bits(path, stored) if is_deep else np.asarray(image)
    if key is None:
        return pixels
    opaque = (np.atleast_3d(pixels) != (key * 17 if stored == "L;4" else key)).any(axis=2)
    return np.dstack([pixels, opaque * np.iinfo(pixels.dtype).max]).astype(pixels.dtype)


def twelve_bits(path: Path, page: Any) -> Pixels:
    file = path.read_bytes()
    strips = b"".join(
        file[at : at + n] for at, n in zip(page.dataoffsets, page.databytecounts, strict=True)
    )
    height, width = page.shape
    bits = np.unpackbits(np.frombuffer(strips, "u1").reshape(height, -1), axis=1)
    return bits[:, : 12 * width].reshape(height, width, 12) @ (1 << np.arange(12)[::-1])


def predicted_floats(path: Path, page: Any) -> Pixels:
    """Pillow inflates the rows as grey bytes, in which each byte of a float has its own run."""
    height, width, bands = page.shape
    file = io.BytesIO(path.read_bytes())
    with tifffile.TiffFile(file) as tiff:
        for code, value in {256: width * bands * 4, 258: 8, 262: 1, 277: 1, 317: 1, 339: 1}.items():
            tiff.pages[0].tags[code].overwrite(value)
    runs = np.asarray(Image.open(file)).reshape(height, -1, bands).cumsum(axis=1, dtype="u1")
    return np.moveaxis(runs.reshape(height, 4, -1), 1, 2).copy().view(">f4").reshape(page.shape)


def pages_of(path: Path) -> list[Pixels]:
    """With their bands last. Without plug-ins, tifffile lacks some codecs."""
    with tifffile.TiffFile(path) as tiff:
        first = tiff.pages[0]
        if first.bitspersample == 12:
            return [twelve_bits(path, first)]
        if first.predictor == tifffile.PREDICTOR.FLOATINGPOINT:
            return [predicted_floats(path, first)]
        needs_plug_in = first.compression in (tifffile.COMPRESSION.LZW, tifffile.COMPRESSION.JPEG)
        if needs_plug_in or first.bitspersample < 8 or first.colormap is not None:
            return [seen_by_pillow(path)]
        return [
            np.moveaxis(p.asarray(), 0, -1) if p.axes[0] == "S" else p.asarray() for p in tiff.pages
        ]


def assert_same_pixels(got: Pixels, want: Pixels, levels: int = 0) -> None:
    assert got.shape == want.shape
    if levels:
        assert np.abs(got.astype(int) - want).max() <= levels
    else:
        np.testing.assert_array_equal(got, want.astype("f4") if want.dtype == "f8" else want)


def test_a_jpeg_of_twelve_bits(same: Run, lossless: Run) -> None:
    deep = tifffile.imread(lossless.out / f"{DEEP_JPEG}.tif")
    assert 2048 < deep.max() <= 4095
    with Image.open(same.out / DEEP_JPEG) as narrow:
        assert np.abs(np.asarray(narrow) - deep * (255 / 4095)).mean() < 4


@pytest.mark.parametrize("name", [name for name in NAMES if name != DEEP_JPEG])
def test_pixels(same: Run, lossless: Run, name: str) -> None:
    source = CORPUS / name
    got = pages_of(lossless.out / f"{name}.tif")
    if name in TIFFS:
        for page, want in zip(got, pages_of(source), strict=True):
            assert_same_pixels(page, want)
        return
    want = seen_by_pillow(source)
    if name not in JPEGS and (name.endswith(".lossless.webp") or not name.endswith(".webp")):
        assert_same_pixels(seen_by_pillow(same.out / name), want)
    assert_same_pixels(got[0], want, levels=4 if name in JPEGS and has_gpu() else 0)


def exif_of(image: Image.Image) -> dict[Any, Any]:
    exif = image.getexif()
    return {**exif, **{directory: exif.get_ifd(directory) for directory in (34665, 34853)}}


@pytest.mark.parametrize("name", [name for name in NAMES if name not in [DEEP_JPEG, *TIFFS]])
def test_metadata(same: Run, name: str) -> None:
    with Image.open(CORPUS / name) as before, Image.open(same.out / name) as after:
        before.load()
        after.load()
        assert (after.format, after.size) == (before.format, before.size)
        assert repr(exif_of(after)) == repr(exif_of(before))
        assert not after.getexif().get_ifd(-1), "the thumbnail is stale"
        for key in ("xmp", "comment", "gamma", "chromaticity", "srgb"):
            assert after.info.get(key) == before.info.get(key), key
        assert getattr(after, "text", {}).items() >= getattr(before, "text", {}).items()
        if min(before.info.get("dpi", [0])) > 1:
            assert after.info["dpi"] == pytest.approx(before.info["dpi"], abs=0.5)
        if "ICC profile was dropped" not in same.said_of(name):
            assert after.info.get("icc_profile") == before.info.get("icc_profile")
        else:
            assert (before.mode, before.info["icc_profile"][16:20]) == ("L", b"RGB ")
        assert IptcImagePlugin.getiptcinfo(after) == IptcImagePlugin.getiptcinfo(before)
        assert ("first frame" in same.said_of(name)) == getattr(before, "is_animated", False)


def without_statistics(value: Any) -> str:
    text = re.sub(r'<Item name="STATISTICS_.*?</Item>|\\n *', "", repr(value))
    return "None" if text == "'<GDALMetadata></GDALMetadata>'" else text


@pytest.mark.parametrize("name", TIFFS)
def test_tiff_tags(same: Run, name: str) -> None:
    warned = "tags were dropped" in same.said_of(name)
    with tifffile.TiffFile(CORPUS / name) as before, tifffile.TiffFile(same.out / name) as after:
        for old, new in zip(before.pages, after.pages, strict=True):
            for tag in old.tags:
                if tag.code in STORAGE or (tag.code, tag.value) == (274, 1):
                    continue
                # Only private tags may be dropped.
                if not (warned and tag.code > 32767 and tag.code not in new.tags):
                    kept = without_statistics(new.tags.valueof(tag.code))
                    assert kept == without_statistics(tag.value), tag.name
