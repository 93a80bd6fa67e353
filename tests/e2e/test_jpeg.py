"""JPEG through the real programs, coded by the CPU and by the GPU, against Pillow."""

import io
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from pictures import Pixels, files_in, load, noise, save
from PIL import Image, ImageCms
from programs import Argument, Server, coded_on_gpu, require_gpu, serve

CORPUS = Path(os.environ.get("SLUICE_CORPUS", "corpus"))
ORIENTATION = 0x0112

FLAGS = {
    "cpu": ["--backend", "cpu"],
    "gpu-with-cpu-codec": ["--backend", "cuda", "--codec", "cpu"],
    "gpu": ["--backend", "cuda"],
    "gpu-twice": ["--devices", "0,0"],
}


@dataclass
class Coder:
    name: str
    server: Server

    @property
    def on_gpu(self) -> bool:
        return self.name in ("gpu", "gpu-twice")

    def filter(self, *arguments: Argument, decoded: int, encoded: int, status: int = 0) -> str:
        """Checks how many images the GPU coded, where it should. Returns the errors."""
        done = self.server.filter(*arguments, status=status)
        assert coded_on_gpu(done.stdout) == ((decoded, encoded) if self.on_gpu else (0, 0))
        return done.stderr


@pytest.fixture(scope="module", params=FLAGS)
def coder(request: pytest.FixtureRequest) -> Iterator[Coder]:
    if request.param != "cpu":
        require_gpu()
    with serve(*FLAGS[request.param]) as server:
        yield Coder(request.param, server)


def distance(one: Pixels, other: Pixels) -> int:
    assert one.shape == other.shape
    return int(np.abs(one.astype(np.int16) - other).max())


def test_a_fresh_servers_first_job_is_tiny(coder: Coder, source: Path, out: Path) -> None:
    for index, (width, height) in enumerate([(1, 1), (7, 9), (640, 480), (1, 1)]):
        flat = np.full((height, width, 3), 128, np.uint8)
        large = int(width == 640)
        file = save(source / f"{index}.jpg", flat)
        coder.filter(file, "-o", out, "-f", "box", decoded=large, encoded=large)
        assert distance(load(out / file.name), flat) <= 1


def test_four_clients_each_get_their_own_pictures(coder: Coder, source: Path, out: Path) -> None:
    count, (width, height) = (200, (1920, 1080)) if coder.on_gpu else (24, (320, 240))

    def client(index: int) -> None:
        levels = range(index, count, 4)
        baseline = levels[::2]
        for level in levels:
            flat = np.full((height, width, 3), level, np.uint8)
            save(
                source / f"{index}/{level}.jpg", flat, quality=95, progressive=level not in baseline
            )
        slow = ["-f", "box:size=21", "--impl", "auto" if coder.name == "cpu" else "naive"]
        folder = source / str(index)
        decoded, encoded = coded_on_gpu(coder.server.filter(folder, "-o", out, *slow).stdout)
        assert (0 < decoded <= len(baseline) and encoded == len(levels)) == coder.on_gpu
        for level in levels:
            result = load(out / f"{level}.jpg")
            assert result.shape == (height, width, 3)
            assert level - 1 <= result.min() <= result.max() <= level + 1

    with ThreadPoolExecutor(4) as clients:
        list(clients.map(client, range(4)))


def test_chroma_edges_decode_as_in_libjpeg(coder: Coder, source: Path, out: Path) -> None:
    for width, height in (33, 17), (561, 481), (562, 482):
        stripes = np.zeros((height, width, 3), np.uint8)
        red = np.arange(width) // 4 % 2 == 0
        stripes[:, red, 0] = stripes[:, ~red, 2] = 255
        for sampling in 0, 1, 2:
            name = f"{width}-{sampling}"
            save(source / f"stripes{name}.jpg", stripes, subsampling=sampling, quality=95)
            save(source / f"noise{name}.jpg", noise(height, width, 3), subsampling=sampling)
    coder.filter(source, "-o", out, "-f", "identity", "--format", "png", decoded=12, encoded=12)
    for file in source.iterdir():
        assert distance(load(out / f"{file.stem}.png"), load(file)) == 0, file.name


def test_every_kind_of_jpeg_in_one_folder(coder: Coder, source: Path, out: Path) -> None:
    colour = noise(480, 601, 3)
    tables = [[step] * 64 for step in (2, 9, 30)]
    plain = {"restarts": {"restart_marker_blocks": 7}, "optimized": {"optimize": True}}
    plain |= {"best": {"quality": 100}, "worst": {"quality": 1}, "tables": {"qtables": tables}}
    others = {"progressive": {"progressive": True}, "rgb": {"keep_rgb": True}}
    for name, options in (plain | others).items():
        save(source / f"{name}.jpg", colour, **options)
    save(source / "grey.jpg", noise(480, 601))
    save(source / "widest.jpg", noise(16, 16384, 3))
    save(source / "tallest.jpg", noise(16384, 16, 3))
    save(source / "too-wide.jpg", noise(16, 16385, 3))
    save(source / "sliver.jpg", noise(30000, 3, 3))
    coder.filter(source, "-o", out, "-f", "identity", "--format", "png", decoded=9, encoded=12)
    for file in source.iterdir():
        assert distance(load(out / f"{file.stem}.png"), load(file)) == 0, file.name


def test_colours_keep_their_order(coder: Coder, source: Path, out: Path) -> None:
    flat = np.full((480, 600, 3), (200, 100, 30), np.uint8)
    save(source / "a.png", flat)
    save(source / "b.jpg", flat, quality=100)
    save(source / "grey.jpg", flat[..., 0], quality=100)
    coder.filter(source, "-o", out, "-f", "gaussian", "--format", "jpg", decoded=2, encoded=3)
    assert distance(load(out / "a.jpg"), flat) <= 2
    assert distance(load(out / "b.jpg"), flat) <= 2
    assert distance(load(out / "grey.jpg"), flat[..., 0]) <= 1


def test_a_large_photograph(coder: Coder, source: Path, out: Path) -> None:
    if not coder.on_gpu:
        pytest.skip("only the GPU's codec treats it apart")
    grey = np.tile(noise(300, 600), (20, 10))
    assert save(source / "a.jpg", grey, quality=90).stat().st_size > 16 << 20
    coder.filter(source, "-o", out, "-f", "identity", decoded=1, encoded=1)
    again = save(out / "by-pillow.jpg", load(source / "a.jpg"), quality=90)
    assert distance(load(out / "a.jpg"), load(again)) == 0


def test_metadata_and_quality_reach_the_result(coder: Coder, source: Path, out: Path) -> None:
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(70_000)
    xmp = b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>"
    save(source / "a.jpg", noise(480, 600, 3), exif=exif, icc_profile=profile, xmp=xmp)
    coder.filter(source, "-o", out, "-f", "identity", "--quality", "60", decoded=1, encoded=1)
    expected = io.BytesIO()
    Image.new("RGB", (8, 8)).save(expected, "JPEG", quality=60)
    with Image.open(out / "a.jpg") as result, Image.open(expected) as same_quality:
        assert result.size == (600, 480)
        assert result.getexif()[ORIENTATION] == 6
        assert result.info["icc_profile"] == profile
        assert result.info["xmp"] == xmp
        assert result.quantization == same_quality.quantization


def test_files_that_are_cut_short_fail_alone(coder: Coder, source: Path, out: Path) -> None:
    good = [save(source / f"{i}.jpg", noise(480, 600, 3, seed=i)) for i in range(20)]
    whole = good[0].read_bytes()
    half = len(whole) // 2
    bad = {"0cut": whole[:half], "13ended": whole[:half] + whole[-2:]}
    bad |= {"5hole": whole[:half] + whole[half + 9000 :], "9last": whole[:-12] + whole[-2:]}
    for name, content in bad.items():
        (source / f"{name}.jpg").write_bytes(content)
    flags = ["-f", "identity", "--format", "png"]
    errors = coder.filter(source, "-o", out, *flags, decoded=20, encoded=20, status=1)
    for name in bad:
        assert re.search(f"{name}.jpg: .*cut short", errors), errors
    assert files_in(out) == sorted(f"{file.stem}.png" for file in good)
    for file in good:
        assert distance(load(out / f"{file.stem}.png"), load(file)) == 0


@pytest.mark.skipif(not CORPUS.is_dir(), reason=f"no corpus at {CORPUS}")
def test_real_files_decode_as_in_libjpeg(coder: Coder, out: Path) -> None:
    def is_grey_or_rgb(file: Path) -> bool:
        return "cmyk" not in file.name and file.name != "monkey12.jpg"

    files = list(filter(is_grey_or_rgb, CORPUS.rglob("*.jpg")))
    done = coder.server.filter(*files, "-o", out, "-f", "identity", "--format", "tif")
    assert (coded_on_gpu(done.stdout)[0] > 0) == coder.on_gpu
    for file in files:
        result = load(out / f"{file.stem}.tif")
        with Image.open(file) as image:
            stored = np.asarray(image)
        assert distance(result, stored) == 0, file.name
