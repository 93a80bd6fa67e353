"""Files that go in blocks: on request, and because a server has no room for them."""

import contextlib
import os
import pty
import random
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from pictures import noise
from PIL import Image
from programs import require_gpu, run, serve, started, wait_until
from replicas import replicas
from scipy import ndimage as ndi

STEPS = [
    "gaussian:sigma=1.5",
    "median:size=3",
    "box:size=5",
    "sharpen",
    "open:size=3",
    "resize:factor=0.7",
    "resize:factor=1.4,method=cubic",
    "bin",
    "contrast",
    "log:sigma=1,abs=1",
    "deconvolve:sigma=0.7,iterations=2",
]
OF_IMAGES = ["rotate:cw=90", "pad:width=300,height=300", "crop:width=17,height=15", "guided"]
OF_VOLUMES = ["project:method=mean", "resize:depth=9", "crop:depth=1"]
BORDERS = ["mirror", "reflect", "replicate", "wrap", "constant"]
SAVERS = {
    "tiles.tif": lambda path, a: tifffile.imwrite(
        path, a, tile=(16, 32), compression="zlib", photometric="minisblack"
    ),
    "strips.tif": lambda path, a: tifffile.imwrite(
        path, a, rowsperstrip=7, bigtiff=True, photometric="minisblack"
    ),
    "a.fits": fits.writeto,
    "a.npy": np.save,
}


def read(path):
    return {".tif": tifffile.imread, ".fits": fits.getdata, ".npy": np.load}[path.suffix](path)


def blurred(pixels, sigma=1):
    return ndi.gaussian_filter(pixels.astype(float), sigma, mode="mirror")


@pytest.mark.parametrize("seed", range(24))
def test_random_chains_give_what_they_give_whole(server, source, out, seed):
    dice = random.Random(seed)
    volume = seed % 3 == 0
    shape = (dice.randint(8, 20),) * volume + (dice.randint(50, 90), dice.randint(50, 90))
    pixels = noise(*shape).astype(dice.choice(["uint8", "uint16", "int16", "float32"]))
    for name, save in SAVERS.items():
        save(source / name, pixels)
    steps = [*dice.sample(STEPS, 2), dice.choice(OF_VOLUMES if volume else OF_IMAGES)]
    flags = [f"--filter={step}" for step in steps] + ["--volume"] * volume
    flags += ["--border", dice.choice(BORDERS), "--border-value=3", "--type=f32", "--quiet"]
    server.filter(source, "-o", out / "whole", *flags)
    server.filter(source, "-o", out / "blocks", *flags, "--block", str(dice.randint(9, 40)))
    for name in SAVERS:
        want = read(out / "whole" / name)
        np.testing.assert_allclose(
            read(out / "blocks" / name),
            want,
            atol=3e-5 * abs(want).max(),
            err_msg=f"{name} {flags}",
        )


@pytest.mark.parametrize("step", ["threshold", "clahe:tiles=3", "clahe:tiles=16", "contrast:low=2"])
def test_steps_that_measure_see_the_whole_image(server, source, out, step):
    ramp = np.linspace(1, 250, 150)[:, None] * noise(150, 130)
    np.save(source / "a.npy", ramp.astype(np.uint16))
    server.filter(source, "-o", out / "whole", "-f", step)
    server.filter(source, "-o", out / "blocks", "-f", step, "--block=64")
    assert abs(np.load(out / "blocks/a.npy") - np.load(out / "whole/a.npy").astype(int)).max() <= 1


def test_calibration_and_extra_results(server, source, out, tmp_path):
    pixels, dark = noise(70, 90).astype("f4"), np.arange(70 * 90, dtype="f4").reshape(70, 90)
    np.save(source / "a.npy", pixels)
    np.save(tmp_path / "dark.npy", dark)
    also = f"{out / 'also'}: gaussian --format tif"
    server.filter(
        source,
        "-o",
        out / "own",
        "-f",
        f"calibrate:dark={tmp_path / 'dark.npy'}",
        "--also",
        also,
        "--block=32",
    )
    assert np.array_equal(np.load(out / "own/a.npy"), pixels - dark)
    np.testing.assert_allclose(read(out / "also/a.tif"), blurred(pixels), atol=1e-3)


@pytest.mark.parametrize(
    "limit",
    [
        ["--max-megapixels=1"],
        ["--max-image-mib=2"],
        ["--file-mib=1"],
        ["--pool-mib=4", "--large-mib=4"],
    ],
)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_an_image_past_a_limit_goes_in_blocks_unasked(source, out, limit, compression):
    pixels = np.tile(noise(10, 12).astype("f4"), (110, 100))
    tifffile.imwrite(source / "a.tif", pixels, compression=compression, tile=(128, 128))
    with serve(*limit) as small:
        small.filter(source, "-o", out, "-f", "gaussian")
        assert (
            "1 skipped"
            in small.filter(source, "-o", out, "-f", "gaussian", "--skip-existing").stdout
        )
    np.testing.assert_allclose(read(out / "a.tif"), blurred(pixels), atol=1e-3)


def test_a_stack_of_more_pages_than_the_limit(source, out):
    pixels = noise(12, 20, 30).astype("f4")
    tifffile.imwrite(source / "a.tif", pixels, imagej=True, metadata={"axes": "TYX"})
    with serve("--max-pages=5") as small:
        small.filter(source, "-o", out, "-f", "gaussian")
    np.testing.assert_allclose(read(out / "a.tif"), blurred(pixels, (0, 1, 1)), atol=1e-3)


@pytest.mark.parametrize("step", ["gaussian:sigma=2", "median"])
def test_a_volume_of_four_times_the_gpus_budget(source, out, step):
    require_gpu()
    volume = noise(64, 256, 512).astype("f4")
    np.save(source / "a.npy", volume)
    with serve("--backend=cuda", "--lane-mib=8") as small:
        done = small.filter(source, "-o", out, "--volume", "-f", step)
    assert "CPU" not in done.stderr
    want = blurred(volume, 2) if step != "median" else ndi.median_filter(volume, 3, mode="mirror")
    np.testing.assert_allclose(np.load(out / "a.npy"), want, atol=1e-3)


def test_blocks_are_spread_over_servers_and_survive_the_loss_of_one(source, out):
    pixels = noise(1500, 1500).astype("f4")
    np.save(source / "a.npy", pixels)
    with replicas(2) as servers:
        listed = ",".join(server.address for server in servers)
        command = ["sluice", "filter", source, "-o", out, "-f", "gaussian", "--block=32"]
        with started(*command, "--server", listed) as client:
            wait_until(lambda: out.exists() and has_begun(client.pid, out))
            servers[0].kill()
            assert client.wait(60) == 0
    np.testing.assert_allclose(np.load(out / "a.npy"), blurred(pixels), atol=1e-3)


def has_begun(pid, folder):
    """Whether the process has written to a file there, which has no name yet."""
    with contextlib.suppress(FileNotFoundError):
        return any(
            fd.readlink().is_relative_to(folder) and fd.is_file() and fd.stat().st_size > 4096
            for fd in Path(f"/proc/{pid}/fd").iterdir()
        )
    return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_ended_leaves_nothing(server, source, out, how):
    np.save(source / "a.npy", noise(3000, 3000))
    with started(*server.command(source, "-o", out, "-f", "median:size=9", "--block=8")) as client:
        wait_until(lambda: has_begun(client.pid, out))
        client.send_signal(how)
        assert client.wait(30) != 0
    assert not list(out.iterdir())


def test_a_failed_write_leaves_nothing(server, source, out):
    np.save(source / "a.npy", noise(1000, 1000))

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    done = server.filter(source, "-o", out, "--block=100", status=1, preexec_fn=limit_files)
    assert "File too large" in done.stderr
    assert not list(out.iterdir())


def test_too_little_disk_is_refused_before_the_work(server, source, out):
    np.save(source / "a.npy", noise(100, 100).astype("f4"))
    done = server.filter(source, "-o", out, "-f", "resize:factor=40000", status=1)
    assert "takes 61035157 MiB, and its disk has" in done.stderr
    assert not list(out.iterdir())


def test_too_little_memory_for_any_block_is_refused_before_the_work(source, out):
    np.save(source / "a.npy", noise(1500, 1500).astype("f4"))
    with serve("--max-image-mib=2") as small:
        done = small.filter(source, "-o", out, "-f", "box:size=1001", status=1)
    assert "one pixel of the result needs 1001x1001" in done.stderr
    assert not list(out.iterdir())


def test_a_format_that_has_no_blocks_is_named(source, out):
    np.save(source / "a.npy", noise(1100, 1000))
    with serve("--max-megapixels=1") as small:
        done = small.filter(source, "-o", out, "--format=png", "-f", "resize:factor=20", status=1)
    assert "cannot be written in blocks as PNG; use --format tif or fits or npy" in done.stderr


@pytest.mark.parametrize(
    ("shape", "flags"),
    [
        ((1100, 1000, 3), ["-f", "resize:width=300", "--format=jpg"]),
        ((1100, 1000, 4), ["-f", "median", "--format=png"]),
        ((30, 200, 200), ["--volume", "-f", "project", "--format=png"]),
    ],
)
def test_a_small_result_may_have_any_format(server, source, out, shape, flags):
    np.save(source / "a.npy", noise(*shape))
    server.filter(source, "-o", out / "whole", *flags)
    with serve("--max-megapixels=1") as small:
        small.filter(source, "-o", out / "blocks", *flags, "--block=100")
    want, got = (
        np.asarray(Image.open(*(out / name).iterdir()), int) for name in ("whole", "blocks")
    )
    np.testing.assert_allclose(got, want, atol=8 * ("--format=jpg" in flags))


@pytest.mark.parametrize("name", SAVERS)
def test_a_large_file_that_is_cut_short_is_called_so(source, out, name):
    SAVERS[name](source / name, noise(2000, 2000))
    os.truncate(source / name, 3_000_000)
    with serve("--file-mib=1") as small:
        said = small.filter(source, "-o", out, status=1).stderr
    assert "limit" not in said
    assert not list(out.iterdir())


@pytest.mark.parametrize("length", [4096, 3000 * 3000 + 129])
def test_an_input_that_changes_fails_alone(server, source, out, length):
    np.save(source / "a.npy", noise(3000, 3000))
    np.save(source / "b.npy", noise(5, 5))
    command = server.command(source, "-o", out, "-f", "median:size=9", "--block=8")
    with started(*command, stderr=subprocess.PIPE, text=True) as client:
        wait_until(lambda: has_begun(client.pid, out))
        os.truncate(source / "a.npy", length)
        assert "it changed while it was read" in client.communicate(timeout=60)[1]
    assert client.returncode == 1
    assert [path.name for path in out.iterdir()] == ["b.npy"]


def test_many_iterations_state_their_error(server, source, out):
    beads = blurred((np.random.default_rng(0).random((180,) * 3) > 0.999) * 1e5, 2)
    np.save(source / "a.npy", (beads + 20).astype("u2"))
    flags = ["--volume", "-f", "deconvolve:sigma=2,iterations=20", "--type=f32"]
    assert "not exact" not in server.filter(source, "-o", out / "whole", *flags).stderr
    said = server.filter(source, "-o", out / "blocks", *flags, "--block=90").stderr
    assert "not exact where blocks meet" in said
    assert "of deconvolve's 20 iterations" in said
    want = np.load(out / "whole/a.npy")
    stated = float(said.partition("by up to ")[2].partition("%")[0]) / 100
    error = abs(np.load(out / "blocks/a.npy") - want).max() / want.max()
    assert 0 < stated < 1e-4
    assert error <= 3 * stated + 3e-6  # With the rounding of floats.


def test_a_terminal_shows_the_blocks_progress(server, source, out):
    np.save(source / "a.npy", noise(800, 800))
    ours, theirs = pty.openpty()
    with started(*server.command(source, "-o", out, "--block=8"), stderr=theirs) as client:
        shown = b""
        while b"/10000" not in shown:
            shown += os.read(ours, 4096)
            assert client.poll() is None or b"/10000" in shown
    os.close(ours)
    os.close(theirs)


def test_blocks_reach_a_private_server_through_shared_memory(source, out):
    np.save(source / "a.npy", noise(300, 300))
    done = run("sluice", "filter", source, "-o", out, "--block=100", "--impl=cpu")
    assert "1 through shared memory" in done.stdout


def test_a_block_has_a_side(source, out):
    done = run("sluice", "filter", source, "-o", out, "--block=0")
    assert done.returncode == 2
    assert "--block" in done.stderr
