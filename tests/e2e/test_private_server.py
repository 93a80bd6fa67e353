"""Without --server, `sluice` starts a server of its own and leaves nothing of it behind."""

import json
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from pictures import files_in, load, noise, repeat, save
from programs import PATIENCE, environment, run, serve, started, wait_until


@pytest.fixture
def temp() -> Iterator[Path]:
    """A TMPDIR that is short enough for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def servers_in(temp: Path) -> int:
    count = 0
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            count += f"unix:{temp}/".encode() in command_line.read_bytes()
    return count


def has_unnamed_files(folder: Path) -> bool:
    with suppress(OSError):
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
        return True
    return False


def test_filters_and_cleans_up(source: Path, out: Path, temp: Path) -> None:
    save(source / "a.png", noise())
    variables = environment(TMPDIR=str(temp), SLUICE_SERVER="")
    done = run("sluice", "filter", source, "-o", out, "-f", "identity", env=variables)
    assert (done.returncode, done.stderr) == (0, "")
    assert np.array_equal(load(out / "a.png"), noise())
    assert servers_in(temp) == 0
    assert list(temp.iterdir()) == []


@pytest.mark.parametrize(
    ("limit", "shared"), [({}, 1), ({"SLUICE_SHARED_MIB": "8"}, 1), ({"SLUICE_SHARED_MIB": "0"}, 0)]
)
def test_files_go_through_shared_memory(
    source: Path, out: Path, limit: dict[str, str], shared: int
) -> None:
    save(source / "a.png", noise())
    done = run("sluice", "filter", source, "-o", out, "-f", "identity", env=environment(**limit))
    assert f" {shared} through shared memory" in done.stdout
    assert np.array_equal(load(out / "a.png"), noise())


def test_impl_cpu_needs_no_gpu(source: Path, out: Path) -> None:
    save(source / "a.png", noise())
    variables = environment(SLUICE_BACKEND="cuda")
    done = run("sluice", "filter", source, "-o", out, "-f", "box", "--impl", "cpu", env=variables)
    assert "Back end: cpu" in done.stdout


def test_a_long_tmpdir(tmp_path: Path) -> None:
    folder = tmp_path / ("long" * 30)
    folder.mkdir()
    assert "back end" in run("sluice", "info", env=environment(TMPDIR=str(folder))).stdout


def test_a_server_that_cannot_start(source: Path, out: Path, temp: Path) -> None:
    save(source / "a.png", noise())
    variables = environment(TMPDIR=str(temp), SLUICE_BACKEND="cuda", CUDA_VISIBLE_DEVICES="")
    done = run("sluice", "filter", source, "-o", out, "-f", "box", env=variables)
    assert done.returncode == 3
    assert "--backend cuda" in done.stderr
    assert "cannot start sluice-server" in done.stderr
    assert list(temp.iterdir()) == []

    done = run("sluice", "filter", source, "-o", out, "-f", "bx", env=variables)
    assert done.returncode == 2, "a wrong step is found before the server starts"


def test_the_server_is_found_beside_the_client_or_on_path(tmp_path: Path) -> None:
    original = shutil.which("sluice")
    assert original
    copy = shutil.copy(original, tmp_path)
    assert run(original, "info", env=environment(PATH="")).returncode == 0
    assert run(copy, "info").returncode == 0
    done = run(copy, "info", env=environment(PATH=""))
    assert done.returncode == 3
    assert "neither beside sluice nor on PATH" in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_both(source: Path, out: Path, temp: Path, ending: signal.Signals) -> None:
    repeat(save(source / "a.png", noise(400, 400, 3)), 5000)
    timings = out / "times.json"
    with started(
        *["sluice", "filter", source, "-o", out, "-f", "box", "--timings", timings],
        env=environment(TMPDIR=str(temp)),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as cli:
        wait_until(lambda: list(out.glob("*.png")))
        assert servers_in(temp) == 1
        cli.send_signal(ending)
        assert cli.wait(PATIENCE) == -ending

    results = list(out.glob("*.png"))
    assert len(results) < 5000
    assert all(load(path).shape == (400, 400, 3) for path in results)
    if ending == signal.SIGKILL:
        wait_until(lambda: servers_in(temp) == 0)
        if has_unnamed_files(out):
            assert len(files_in(out)) == len(results)
    else:
        assert servers_in(temp) == 0
        assert list(temp.iterdir()) == []
        assert len(json.loads(timings.read_text())) == len(results)
        assert len(files_in(out)) == len(results) + 1


def test_a_dead_private_server_is_not_waited_for(source: Path, out: Path, temp: Path) -> None:
    repeat(save(source / "a.png", noise(400, 400, 3)), 5000)
    variables = environment(TMPDIR=str(temp), SLUICE_RETRY_SECONDS=str(2 * PATIENCE))
    with started("sluice", "filter", source, "-o", out, "-f", "box", env=variables) as cli:
        wait_until(lambda: list(out.glob("*.png")))
        child = Path(f"/proc/{cli.pid}/task/{cli.pid}/children").read_text()
        os.kill(int(child), signal.SIGKILL)
        assert cli.wait(PATIENCE) == 3

    written = files_in(out)
    assert all(load(out / name).shape == (400, 400, 3) for name in written)
    for path in sorted(path for path in source.iterdir() if path.name not in written)[3:]:
        path.unlink()
    done = run("sluice", "filter", source, "-o", out, "-f", "box", "--skip-existing")
    assert f"3 written, 0 failed, {len(written)} skipped" in done.stdout
    assert files_in(out) == files_in(source)


def test_a_file_of_several_pieces_crosses_shared_memory(source: Path, out: Path) -> None:
    pixels = noise(1000, 1100, 3)
    done = run("sluice", "filter", save(source / "a.bmp", pixels), "-o", out, "-f", "identity")
    assert "1 through shared memory" in done.stdout
    assert (load(out / "a.bmp") == pixels).all()


def test_a_plain_job_does_not_load_cufft(source: Path, out: Path) -> None:
    with serve() as server:
        server.filter(save(source / "a.jpg", noise()), "-o", out, "-f", "gaussian:sigma=2")
        mapped = Path(f"/proc/{server.process.pid}/maps").read_text()
    assert "libjpeg" in mapped
    assert "libcufft" not in mapped


@pytest.mark.parametrize(
    ("files", "mib_each", "variables", "settings"),
    [
        (256, 0, {}, "if-needed"),
        (257, 0, {}, "meanwhile"),
        (2, 8, {}, "if-needed"),
        (2, 9, {}, "meanwhile"),
        (1, 0, {"SLUICE_OPEN_GPUS": "first"}, "first"),
    ],
)
def test_a_small_job_opens_no_gpu_unless_it_must(
    tmp_path: Path, source: Path, files: int, mib_each: int, variables: dict, settings: str
) -> None:
    image = save(source / "a.jpg", noise())
    os.truncate(image, mib_each << 20)
    repeat(image, files)
    client = shutil.copy(shutil.which("sluice"), tmp_path)
    server = tmp_path / "sluice-server"
    server.write_text('#!/bin/sh\necho "$SLUICE_OPEN_GPUS"')
    server.chmod(0o700)
    command = client, "filter", source, "-o", "out", "-f", "box"
    one_core = "taskset", "-c", str(min(os.sched_getaffinity(0)))
    env = {k: v for k, v in environment().items() if k != "SLUICE_OPEN_GPUS"} | variables
    done = run(*one_core, *command, cwd=tmp_path, env=env)
    assert done.stderr.startswith(settings + "\n")


def test_a_short_file_may_hold_a_large_image(source: Path, out: Path) -> None:
    image = save(source / "a.png", np.ones((3000, 4000), bool))
    assert image.stat().st_size < 10_000
    done = run("sluice", "filter", image, "-o", out, "-f", "identity:scale=0.2")
    assert (done.returncode, done.stderr) == (0, "")
    assert np.array_equal(load(out / "a.png"), np.full((3000, 4000), 51, np.uint8))


def test_on_the_cpu_two_images_a_core_are_in_the_pool(source: Path, out: Path) -> None:
    repeat(save(source / "a.png", noise(300, 300, 3)), 24)
    done = run(
        *["sluice", "filter", source, "-o", out, "-f", "box", "--trace", out / "trace.json"],
        env=environment(SLUICE_BACKEND="cpu"),
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    assert "24 written" in done.stdout
    events = json.loads((out / "trace.json").read_text())["traceEvents"]
    images = [event for event in events if event["name"] == "image"]
    assert len(images) == 24
    for image in images:
        assert sum(one["ts"] <= image["ts"] < one["ts"] + one["dur"] for one in images) <= 2
