"""One file, pipes, the preview, and the flags that choose how results are stored."""

import io
import json
import os
import pty
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tifffile
from pictures import Pixels, files_in, load, noise, save
from PIL import Image, ImageCms, JpegImagePlugin
from programs import PATIENCE, Server, environment, run

GAP = 8  # Around each picture of a preview.


@pytest.fixture(autouse=True)
def picture(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.chdir(tmp_path)
    return save(Path("in/a.png"), noise())


def identity(server: Server, flags: str, status: int = 0) -> str:
    return server.filter("-f", "identity", *flags.split(), status=status).stderr


def piped(server: Server, flags: str, **streams: Any) -> subprocess.CompletedProcess[bytes]:
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    command = server.command("-f", "identity", *flags.split())
    return subprocess.run(command, env=environment(), timeout=PATIENCE, check=False, **streams)


@pytest.mark.parametrize(
    ("flags", "result", "start"),
    [
        ("in/a.png -o new/b.JPEG", "new/b.JPEG", b"\xff\xd8"),
        ("in/a.png -o b.tiff --format tif", "b.tiff", b"II"),
        ("in/a.png -o b.pfm", "b.pfm", b"PF"),
        ("in/a.png -o b.raw", "b.raw", noise().tobytes()),
        ("in/a.png -o v1.2", "v1.2/a.png", b"\x89PNG"),
        ("in/a.png -o b.jpg/", "b.jpg/a.png", b"\x89PNG"),
        ("in/a.png -o folder.jpg", "folder.jpg/a.png", b"\x89PNG"),
        ("in -o b.jpg", "b.jpg/a.png", b"\x89PNG"),
        ("in -o out --format fits", "out/a.fits", b"SIMPLE"),
        ("in -o out --format npy", "out/a.npy", b"\x93NUMPY"),
        ("in -o out --format PFM", "out/a.pfm", b"PF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_where_a_result_goes(server: Server, flags: str, result: str, start: bytes) -> None:
    Path("folder.jpg").mkdir()
    identity(server, flags)
    assert set(files_in(Path())) == {"in/a.png", result}
    assert Path(result).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("in", "--output is required"),
        ("in/a.png -o b.png --format jpg", "different formats"),
        ("in/a.png -o b.gif", "does not write .gif"),
        ("in/a.png -o b.pfm --type u8", "only f32"),
        ("in -o -", "one image"),
        ("- in -o out", "only input"),
        ("in -o out --strip=iptc", "not 'iptc'"),
        ("in -o out --nodata none", "--nodata"),
        ("in -o out --png-level 10", "--png-level"),
        ("in -o out --subsampling 411", "411"),
        ("in --preview sheet.jpg", ".png"),
        ("in --preview in/sheet.png", "input folder"),
        ("in/a.png --preview in/a.png", "overwrite an input"),
        ("in -o out --preview out/a.png", "name of a result"),
    ],
)
def test_wrong_usage(server: Server, flags: str, words: str) -> None:
    assert words in identity(server, flags, status=2)
    assert files_in(Path()) == ["in/a.png"]


def test_one_file_is_replaced_or_skipped_but_never_an_input(server: Server) -> None:
    assert "overwrite an input" in identity(server, "in/a.png -o ./in/a.png", status=1)
    other = save(Path("b.png"), noise(seed=1))
    identity(server, "in/a.png -o b.png --skip-existing")
    assert np.array_equal(load(other), noise(seed=1))
    identity(server, "in/a.png -o b.png")
    assert np.array_equal(load(other), noise())


def test_pipes(server: Server) -> None:
    pixels = noise(300, 300, 3)  # More than a pipe holds.
    file = save(Path("large.png"), pixels).read_bytes()
    done = piped(server, "- -o - --format raw --preview sheet.png", input=file)
    assert (done.returncode, done.stdout, done.stderr) == (0, pixels.tobytes(), b"")
    assert np.array_equal(Image.open(io.BytesIO(piped(server, "in/a.png -o -").stdout)), noise())
    piped(server, "- -o plain", input=file)
    assert np.array_equal(load(Path("plain")), pixels)
    assert piped(server, "- -o in", input=file).returncode == 2
    done = piped(server, "- -o -", input=b"")
    assert (done.returncode, done.stdout) == (1, b"")


def test_a_terminal_and_a_closed_pipe(server: Server) -> None:
    keyboard, terminal = pty.openpty()
    reader, writer = os.pipe()
    os.close(reader)
    assert b"to a terminal" in piped(server, "in/a.png -o -", stdout=terminal).stderr
    assert b"from a terminal" in piped(server, "- -o b.png", stdin=terminal).stderr
    done = piped(server, "in/a.png -o -", stdout=writer)
    assert done.returncode == 1
    assert b"Broken pipe" in done.stderr
    for descriptor in (keyboard, terminal, writer):
        os.close(descriptor)


@pytest.mark.parametrize("value", ["-9999", "-3.4028235e38", "NaN"])
def test_nodata(server: Server, value: str) -> None:
    pixels = np.array([[5, float(value), 5, 5]], "f4")
    tifffile.imwrite("a.tif", pixels)
    server.filter("--nodata", value, "a.tif", "-o", "b.tif", "-f", "box")
    np.testing.assert_allclose(load(Path("b.tif")), pixels, rtol=1e-6)


@pytest.mark.parametrize(
    ("flag", "kept"),
    [
        ("--strip", {"icc_profile"}),
        ("--strip=icc,XMP", {"exif"}),
        ("", {"icc_profile", "exif", "xmp"}),
    ],
)
def test_strip(server: Server, flag: str, kept: set[str]) -> None:
    exif = Image.Exif()
    exif[271] = "Maker"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    save(Path("a.jpg"), noise(), exif=exif, icc_profile=profile, xmp=b"<x:xmpmeta/>")
    identity(server, f"{flag} a.jpg -o b.jpg")
    with Image.open("b.jpg") as got:
        assert set(got.info) & {"icc_profile", "exif", "xmp"} == kept


def test_encoder_flags(server: Server) -> None:
    identity(server, "in/a.png -o b.jpg --subsampling 422 --progressive")
    with Image.open("b.jpg") as got:
        assert (JpegImagePlugin.get_sampling(got), got.info["progressive"]) == (1, 1)
    identity(server, "in/a.png -o b.tif --tiff-compression packbits")
    with tifffile.TiffFile("b.tif") as tiff:
        assert tiff.pages.first.compression == tifffile.COMPRESSION.PACKBITS
    save(Path("flat.png"), np.zeros((100, 100), "u1"))
    for level in (0, 9):
        identity(server, f"flat.png -o {level}.png --png-level {level}")
    assert Path("9.png").stat().st_size < 1000 < 100 * 100 < Path("0.png").stat().st_size


@pytest.mark.parametrize("factor", [0.25, 4])
def test_a_result_of_another_size(factor: float) -> None:
    step = f"resize:factor={factor}"
    run("sluice", "filter", "in", "-o", "out", "-f", step, "--format", "bmp", "--timings", "t.json")
    assert load(Path("out/a.bmp")).shape == (24 * factor, 32 * factor, 3)
    assert json.loads(Path("t.json").read_text())[0]["width"] == 32 * factor
    flags = "--size 64x48 --count 4 --warmup 0 --concurrency 2 --verify"
    done = run("sluice", "load", "-f", step, *flags.split())
    assert done.returncode == 0, done.stderr


def before_and_after(sheet: Pixels) -> tuple[Pixels, Pixels]:
    height = (len(sheet) - 3 * GAP) // 2
    return sheet[GAP : GAP + height, GAP:-GAP], sheet[-GAP - height : -GAP, GAP:-GAP]


def test_a_preview_has_the_first_images_upright(server: Server) -> None:
    exif = Image.Exif()
    exif[274] = 6
    for number in range(6):
        save(Path(f"turned/{number}.png"), noise(seed=number), exif=exif)
    step = "identity:scale=-1,offset=255"
    server.filter("turned", "-o", "out", "-f", step, "--preview", "out/sheet.png")
    assert len(files_in(Path("out"))) == 7
    before, after = before_and_after(load(Path("out/sheet.png")))
    assert before.shape == (32, 4 * (24 + GAP) - GAP, 3)
    for number in range(4):
        column = number * (24 + GAP) + np.arange(24)
        upright = np.rot90(noise(seed=number), -1)
        assert np.array_equal(before[:, column], upright)
        assert np.array_equal(after[:, column], 255 - upright)


@pytest.mark.parametrize(("dtype", "unit", "pages"), [("u2", 1, 2), ("f4", 1e-9, 1)])
def test_a_preview_stretches_a_pair_alike(
    server: Server, dtype: str, unit: float, pages: int
) -> None:
    ramp = np.tile(np.linspace(1000, 2000, 960), (pages, 20, 1))
    ramp[:, :8, 400:500] = 0
    tifffile.imwrite("a.tif", (ramp * unit).astype(dtype), imagej=True)
    step = f"identity:offset={1000 * unit}"
    server.filter("a.tif", "-f", step, "--nodata", "0", "--preview", "sheet.png")
    assert files_in(Path()) == ["a.tif", "in/a.png", "sheet.png"]
    before, after = before_and_after(load(Path("sheet.png")))
    np.testing.assert_allclose(before[-1, :, 0], np.linspace(0, 127.5, 480), atol=2)
    np.testing.assert_allclose(after[-1, :, 0], np.linspace(127.5, 255, 480), atol=2)


def test_a_preview_leaves_a_bad_file_out(server: Server) -> None:
    Path("in/0.png").touch()
    assert "0.png: not in the preview" in identity(server, "in --preview sheet.png", status=1)
    assert np.array_equal(before_and_after(load(Path("sheet.png")))[1], noise())


@pytest.mark.parametrize(("dtype", "hidden"), [("u1", True), ("u2", False)])
def test_only_u8_is_transparent_in_a_preview(server: Server, dtype: str, hidden: bool) -> None:
    pixels = np.dstack([noise(), np.ones((24, 32))]).astype(dtype)
    tifffile.imwrite("a.tif", pixels, photometric="rgb", extrasamples=["unassalpha"])
    identity(server, "a.tif --preview sheet.png")
    before, _ = before_and_after(load(Path("sheet.png")))
    assert (np.abs(before - noise().astype(int)).max() > 8) == hidden
