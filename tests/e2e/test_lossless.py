"""PNG and TIFF results of the CPU's and the GPU's codecs, as other programs read them."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import Pixels, files_in, load, noise, repeat, save
from PIL import Image
from programs import Server, coded_on_gpu, environment, require_gpu, run, serve, succeed


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def coder(request: pytest.FixtureRequest) -> Iterator[tuple[Server, bool]]:
    """A server, and whether it has a GPU."""
    if request.param == "cuda":
        require_gpu()
    with serve("--backend", request.param) as server:
        yield server, request.param == "cuda"


def scene(channels: int, dtype: str, size: tuple[int, int] = (531, 617)) -> Pixels:
    """A slope with grain, a flat part and stripes, so that it has literals, runs and matches."""
    y, x, c = np.indices((*size, channels))
    levels = (x + 2 * y + 90 * c) / 2400 + noise(*size, channels) / 5000
    levels[:100] = 0.25
    levels[100:200] = (x // 3 % 5 / 5)[100:200]
    top = 1 if dtype == "f4" else np.iinfo(dtype).max
    return (levels * top).astype(dtype).squeeze()


def test_png_results_are_read_alike_by_pillow_and_pngcheck(coder, source: Path, out: Path) -> None:
    server, on_gpu = coder
    images = {f"{channels}": scene(channels, "u1") for channels in (1, 2, 3, 4)}
    images["deep"] = scene(1, "u2")
    for name, pixels in images.items():
        save(source / f"{name}.png", pixels)
    done = server.filter(source, "-o", out, "-f", "identity", "--alpha", "plain")
    assert coded_on_gpu(done.stdout) == ((5, 5) if on_gpu else (0, 0))
    for name, pixels in images.items():
        assert np.array_equal(load(out / f"{name}.png"), pixels), name
    if shutil.which("pngcheck") is None:
        pytest.skip("pngcheck is not installed")
    succeed("pngcheck", *out.iterdir())


def test_a_png_level_from_two_is_libdeflates(coder, source: Path, out: Path) -> None:
    server, _ = coder
    file = save(source / "a.png", pixels := scene(3, "u1"))
    for level in "2", "9":
        done = server.filter(
            file, "-o", out / f"{level}.png", "-f", "identity", "--png-level", level
        )
        assert coded_on_gpu(done.stdout)[1] == 0
        assert np.array_equal(load(out / f"{level}.png"), pixels)
    assert (out / "9.png").stat().st_size < (out / "2.png").stat().st_size


@pytest.mark.parametrize("compression", ["none", "deflate", "deflate_predictor"])
def test_tiff_results_are_read_alike_by_tifffile_and_libtiff(
    coder, source: Path, out: Path, compression: str
) -> None:
    server, on_gpu = coder
    kinds = [(1, "u1"), (3, "u1"), (1, "u2"), (3, "u2"), (1, "i2"), (1, "f4")]
    images = {f"{channels}{dtype}": scene(channels, dtype) for channels, dtype in kinds}
    for name, pixels in images.items():
        tifffile.imwrite(
            source / f"{name}.tif", pixels, compression="zlib", predictor=name[1] != "f"
        )
    save(source / "lzw.tif", images["1u2"], compression="tiff_lzw", tiffinfo={317: 2})
    images["lzw"] = images["1u2"]
    done = server.filter(source, "-o", out, "-f", "identity", "--tiff-compression", compression)
    assert coded_on_gpu(done.stdout) == ((7, 7) if on_gpu else (0, 0))
    for name, pixels in images.items():
        assert np.array_equal(load(out / f"{name}.tif"), pixels), name
        if name != "3u2":  # Pillow keeps 8 bits of those.
            with Image.open(out / f"{name}.tif") as image:
                assert np.array_equal(image, pixels), name


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_damaged_file_fails_alone_and_by_name(coder, source: Path, out: Path, suffix) -> None:
    server, on_gpu = coder
    options = {"compression": "tiff_adobe_deflate"} if suffix == ".tif" else {}
    good = save(source / f"0{suffix}", pixels := scene(3, "u1"), **options)
    repeat(good, 12)
    damaged = bytearray(good.read_bytes())
    damaged[len(damaged) // 2] ^= 4
    (source / f"5bad{suffix}").write_bytes(damaged)
    done = server.filter(source, "-o", out, "-f", "identity", status=1)
    assert f"5bad{suffix}: " in done.stderr
    assert "corrupt" in done.stderr
    assert coded_on_gpu(done.stdout) == ((12, 12) if on_gpu else (0, 0))
    assert len(files_in(out)) == 12
    assert all(np.array_equal(load(file), pixels) for file in out.iterdir())


@pytest.mark.parametrize("suffix", [".npy", ".fits", ".tif"])
def test_a_plain_file_of_many_stretches_is_written_in_shared_memory(
    source: Path, out: Path, suffix: str
) -> None:
    """Twice, so that both the writer's and the reader's parts must join up."""
    np.save(source / "a.npy", pixels := scene(3, "u2", (1300, 1001)))
    flags = "-f", "identity", "--tiff-compression", "none"
    done = run("sluice", "filter", source / "a.npy", "-o", out / f"b{suffix}", *flags)
    assert "1 through shared memory" in done.stdout, done.stderr
    succeed("sluice", "filter", out / f"b{suffix}", "-o", out / "c.npy", *flags)
    assert np.array_equal(np.load(out / "c.npy"), pixels)


def test_a_long_run_begins_on_the_cpu_and_goes_on_on_the_gpu(source: Path, out: Path) -> None:
    require_gpu()
    repeat(save(source / "0.tif", pixels := scene(1, "u2", (1500, 1500))), 1500)
    env = environment(SLUICE_OPEN_GPUS="meanwhile")
    done = run("sluice", "filter", source, "-o", out, "-f", "identity", env=env)
    assert "Back end: cuda" in done.stdout
    assert 0 < coded_on_gpu(done.stdout)[1] < 1500
    files = sorted(out.iterdir())
    assert len(files) == 1500
    assert all(np.array_equal(load(file), pixels) for file in files[::25])
