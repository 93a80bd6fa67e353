"""Large work, and servers that are absent, mute or lost."""

import json
import os
import socket
import subprocess
from pathlib import Path

import numpy as np
from pictures import files_in, load, noise, repeat, save
from programs import (
    PATIENCE,
    Server,
    environment,
    peak_bytes,
    require_gpu,
    run,
    serve,
    skip_if_sanitized,
    started,
    wait_until,
)


def test_past_four_mebibytes_both_ways(server: Server, source: Path, out: Path) -> None:
    pixels = noise(1200, 1200, 3)
    server.filter(save(source / "a.png", pixels), "-o", out, "-f", "identity")
    assert (out / "a.png").stat().st_size > 4 << 20
    assert np.array_equal(load(out / "a.png"), pixels)


def test_small_request_and_large_reply(server: Server, source: Path, out: Path) -> None:
    flat = save(source / "a.png", np.full((1200, 1200, 3), 77, dtype=np.uint8))
    server.filter(flat, "-o", out, "-f", "identity", "--format", "tif", "--type", "f32")
    assert (out / "a.tif").stat().st_size > 4 << 20
    assert np.array_equal(load(out / "a.tif"), np.full((1200, 1200, 3), 77, dtype=np.float32))


def test_two_gigabytes_on_one_stream_do_not_deadlock(source: Path, out: Path) -> None:
    picture = save(source / "a.pgm", noise(1000, 1000))
    repeat(picture, 2000)
    pixels = load(picture).tobytes()
    right = []

    def take_results() -> bool:
        """As they come, so that they need no room on the disk."""
        for result in out.glob("*.pgm"):
            right.append(result.read_bytes().endswith(pixels))
            result.unlink()
        return len(right) == 2000

    flags = ["-o", out, "-f", "identity", "--connections", "1"]
    with (
        serve("--pool-mib", "32", "--file-mib", "16") as server,
        started(*server.command(source, *flags)) as cli,
    ):
        wait_until(take_results)
        assert cli.wait(PATIENCE) == 0
        wait_until(server.is_idle)
    assert all(right)


def test_client_memory_is_bounded(source: Path, out: Path) -> None:
    skip_if_sanitized()
    picture = save(source / "a.pgm", noise(8, 8))
    os.truncate(picture, 4 << 20)  # A large file that is little work.
    repeat(picture, 300)
    with serve("--pool-mib=512") as server:  # A larger pool lets more images be in flight.
        peak = peak_bytes(*server.command(source, "-o", out, "-f", "identity", "--quiet"))
    assert 0 < peak < 500 << 20  # Of 1,200 MiB read.


def test_unreachable_server(source: Path, out: Path) -> None:
    save(source / "a.png", noise())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = run("sluice", "filter", source, "-o", out, "-f", "box", "--server", address)
    assert done.returncode == 3
    assert address in done.stderr
    assert not out.exists()


def test_mute_server() -> None:
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        done = run("sluice", "info", "--server", address)
    assert done.returncode == 3
    assert f"{address}: no answer within 5 s" in done.stderr


def test_proxy_settings_are_ignored(server: Server) -> None:
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        variables = environment(grpc_proxy=proxy, no_grpc_proxy="", no_proxy="")
        assert run("sluice", "info", "--server", server.address, env=variables).returncode == 0


def test_a_lost_server_stops_the_run(source: Path, out: Path) -> None:
    repeat(save(source / "a.png", noise(400, 400, 3)), 5000)
    flags = ["-o", out, "-f", "box", "--retry-seconds", "0.5"]
    with (
        serve("--backend", "cpu") as server,
        started(*server.command(source, *flags), stderr=subprocess.PIPE) as cli,
    ):
        wait_until(lambda: list(out.glob("*.png")))
        server.process.kill()
        *failures, last = cli.communicate(timeout=PATIENCE)[1].decode().splitlines()
    assert cli.returncode == 3
    assert "the server is gone" in last
    assert 0 < len(failures) < 2500
    assert all(server.address in line for line in failures)
    assert all(load(out / name).shape == (400, 400, 3) for name in files_in(out))


def test_a_client_that_vanishes_leaks_nothing(server: Server, source: Path, out: Path) -> None:
    repeat(save(source / "a.ppm", noise(1200, 1200, 3)), 1000)
    with started(*server.command(source, "-o", out, "-f", "box", "--format", "jpg")) as cli:
        wait_until(lambda: list(out.glob("*.jpg")))
        assert cli.poll() is None
    wait_until(server.is_idle)


def test_a_taken_port_is_an_error(server: Server) -> None:
    done = run("sluice-server", "--backend", "cpu", "--listen", server.address)
    assert done.returncode != 0
    assert f"cannot listen on {server.address}" in done.stderr
    assert run("sluice", "info", "--server", server.address).returncode == 0


def test_a_server_takes_the_gpu_unasked(server: Server) -> None:
    """Or the tests that run on the GPU where there is one would pass on the CPU."""
    require_gpu()
    info = run("sluice", "info", "--json", "--server", server.address)
    assert json.loads(info.stdout)["backend"] == "cuda"


def test_cuda_without_a_gpu_is_an_error() -> None:
    flags = ["--backend", "cuda", "--listen", "127.0.0.1:0"]
    done = run("sluice-server", *flags, env=environment(CUDA_VISIBLE_DEVICES=""))
    assert done.returncode == 1
    assert "--backend cuda" in done.stderr
