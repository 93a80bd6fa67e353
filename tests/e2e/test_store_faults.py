"""Stores that drop, delay and refuse, and keys that are no paths."""

import asyncio
import base64
import hashlib
import io
import signal
import subprocess
import tarfile
from collections import Counter
from urllib.parse import unquote

import numpy as np
import pytest
from pictures import files_in, load, noise
from PIL import Image
from programs import PATIENCE, peak_bytes, skip_if_sanitized, started, wait_until
from stores import (
    answer,
    delayed,
    forwarding,
    holding,
    rclone,
    refusal,
    serving,
    store_environment,
    unreliable,
)

FLIP = ["-f", "flip:direction=vertical"]


def png(seed=0):
    file = io.BytesIO()
    Image.fromarray(noise(6, 8, 3, seed=seed)).save(file, "PNG")
    return file.getvalue()


def test_5000_images_cross_a_bad_network_and_a_kill(server, tmp_path):
    names = [f"{number % 50}/{number}.png" for number in range(5000)]
    for number, name in enumerate(names):
        (tmp_path / "from" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "from" / name).write_bytes(png(number))
    (tmp_path / "onto").mkdir()
    faults = Counter()
    with rclone(tmp_path) as store, serving(unreliable(forwarding(store), faults)) as front:
        env = store_environment(front.endpoint)
        command = ["s3://from", "-o", "s3://onto", *FLIP]
        with started(*server.command(*command), env=env) as first:
            wait_until(lambda: first.poll() is not None or front.count("PUT") >= 2500)
            first.kill()
            assert first.wait() == -signal.SIGKILL
        done = server.filter(*command, "--skip-existing", env=env)
    written, skipped = (int(done.stdout.split()[index]) for index in (0, 4))
    assert written + skipped == 5000
    assert min(written, skipped) > 1000
    assert len(faults) == 7
    assert min(faults.values()) > 100
    assert files_in(tmp_path / "onto") == sorted(names)
    for number, name in enumerate(names):
        assert np.array_equal(load(tmp_path / "onto" / name), noise(6, 8, 3, seed=number)[::-1])


def test_every_step_of_a_large_object_survives_a_lost_answer(server, tmp_path):
    pixels = noise(4200, 4200)
    for bucket in ("from", "onto"):
        (tmp_path / bucket).mkdir()
    np.save(tmp_path / "from/a.npy", pixels)
    with rclone(tmp_path) as store:
        inner, seen = forwarding(store), set()

        async def handle(request):
            reply, step = await inner(request), (request.line, request.headers.get("range"))
            if step in seen:
                return reply
            seen.add(step)
            return bytes(reply)[:-20] if request.method == "GET" else b""

        with serving(handle) as front:
            server.filter(
                "s3://from", "-o", "s3://onto", *FLIP, env=store_environment(front.endpoint)
            )
    assert np.array_equal(np.load(tmp_path / "onto/a.npy"), pixels[::-1])


@pytest.mark.parametrize("target", ["folder", "bucket"])
def test_a_key_is_never_trusted_as_a_path(server, tmp_path, target):
    unsafe = ["in/../up.png", "in/a/../../../up.png", "in/zero\0.png"]
    plain = {f"in/{tmp_path}/abs.png": f"{str(tmp_path)[1:]}/abs.png", "in/a//./b.png": "a/b.png"}
    plain |= {"in/\x1b[2J\n.png": "\x1b[2J\n.png", "in/-": "-"}
    objects = dict.fromkeys([*unsafe, *plain], png()) | {"in/folder/": b""}
    before = set(objects)
    out = tmp_path / "deep/out" if target == "folder" else "s3://b/out"
    with serving(holding(objects)) as front:
        done = server.filter(
            "s3://b/in", "-o", out, status=1, env=store_environment(front.endpoint)
        )
    assert "4 written, 3 failed" in done.stdout
    assert done.stderr.count("its key is not a path") == 3
    assert "\0" not in done.stderr
    made = files_in(tmp_path) if target == "folder" else sorted(set(objects) - before)
    top = "deep/out" if target == "folder" else "out"
    assert made == sorted(f"{top}/{name}" for name in plain.values())


def test_keys_that_would_be_one_path_are_refused(server, out):
    with serving(holding({"a/b.png": png(), "a//b.png": png()})) as front:
        done = server.filter("s3://b", "-o", out, status=2, env=store_environment(front.endpoint))
    assert "would be the result of s3://b/a//b.png and s3://b/a/b.png" in done.stderr


def test_a_result_states_its_type_and_sum_in_the_buckets_region(server):
    inner, puts = holding({"in/a.png": png()}), []

    async def handle(request):
        if "/eu-north-1/s3/" not in request.headers["authorization"]:
            return answer(301, x_amz_bucket_region="eu-north-1")
        puts.extend([request] * (request.method == "PUT"))
        return await inner(request)

    with serving(handle) as front:
        env = store_environment(front.endpoint)
        server.filter("s3://b/in", "-o", "s3://b/out", "--format", "jpg", env=env)
    (put,) = puts
    assert put.headers["content-type"] == "image/jpeg"
    assert base64.b64decode(put.headers["content-md5"]) == hashlib.md5(put.body).digest()


@pytest.mark.parametrize("status", [429, 500, 502, 503, 504])
def test_a_passing_refusal_is_tried_again(server, status):
    objects, seen = {"in/a.png": png()}, set()
    inner = holding(objects)

    async def handle(request):
        if request.line in seen:
            return await inner(request)
        seen.add(request.line)
        return answer(status)

    with serving(handle) as front:
        server.filter("s3://b/in", "-o", "s3://b/out", env=store_environment(front.endpoint))
    assert "out/a.png" in objects


def test_one_forbidden_object_fails_alone(server):
    inner = holding({f"in/{name}.png": png() for name in "abc"})

    async def handle(request):
        return refusal(403, "AccessDenied") if "in/b" in request.path else await inner(request)

    with serving(handle) as front:
        env = store_environment(front.endpoint)
        done = server.filter("s3://b/in", "-o", "s3://b/out", status=1, env=env)
    assert "2 written, 1 failed" in done.stdout
    assert "s3://b/in/b.png: cannot read it: the store answers 403 AccessDenied" in done.stderr


@pytest.mark.parametrize(
    ("operation", "reply", "status", "message"),
    [
        ("HEAD", b"", 3, "cannot reach http://127.0.0.1"),
        ("LIST", answer(200, b"<html>"), 1, "is not a listing"),
        ("GET", b"", 1, "stopped, as the store is gone"),
        ("PUT", refusal(503, "SlowDown"), 1, "stopped, as the store is gone"),
        ("PUT", refusal(403, "AccessDenied"), 1, "refuses the run"),
    ],
)
def test_a_lost_store_stops_the_run(server, operation, reply, status, message):
    inner = holding({f"in/{number}.png": png() for number in range(3000)})

    async def handle(request):
        return reply if request.operation == operation else await inner(request)

    with serving(handle) as front:
        flags = ["--retry-seconds", "0", "--requests", "4"]
        env = store_environment(front.endpoint)
        done = server.filter("s3://b/in", "-o", "s3://b/out", *flags, status=status, env=env)
    assert message in done.stderr
    assert front.count("GET") < 1500


@pytest.mark.parametrize("operation", ["LIST", "GET", "PUT"])
def test_an_interrupt_does_not_wait_for_the_store(server, operation):
    inner = holding({f"in/{number}.png": png() for number in range(600)})

    async def handle(request):
        if request.operation == operation:
            await asyncio.sleep(2 * PATIENCE)
        return await inner(request)

    with serving(handle) as front:
        command = server.command("s3://b/in", "-o", "s3://b/out")
        env = store_environment(front.endpoint)
        with started(*command, env=env, stderr=subprocess.PIPE) as process:
            wait_until(lambda: front.count(operation) > 0)
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == -signal.SIGINT
            assert b"cannot write" not in process.stderr.read()


def test_memory_hardly_follows_the_keys(server):
    """Of long names, all but a few of which have a result already."""
    skip_if_sanitized()

    def peak(count):
        names = [f"{'long-name-' * 10}{number}.png" for number in range(count)]
        objects = dict.fromkeys((f"in/{name}" for name in names), png())
        objects |= dict.fromkeys((f"out/{name}" for name in names[100:]), b"done")
        with serving(holding(objects)) as front:
            command = server.command("s3://b/in", "-o", "s3://b/out", "--skip-existing", "-q")
            peak = peak_bytes(*command, env=store_environment(front.endpoint))
        assert front.count("PUT") == 100
        return peak

    # Their names alone are 22 MB.
    assert peak(100_000) - peak(1000) < 8 << 20


def tar_of(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return file.getvalue()


def test_a_tar_goes_on_after_a_gateway_fails_and_outlives_a_dropped_one(server, tmp_path, out):
    film = np.random.default_rng(0).bytes(20 << 20)
    (tmp_path / "from").mkdir()
    (tmp_path / "from/LICENSE").write_text("no image")
    (tmp_path / "from/good.tar").write_bytes(tar_of({"0.mp4": film, "0.png": png()}))
    (tmp_path / "from/bad.tar").write_bytes(b"x" * (90 << 20))  # Its reading is cancelled.
    with rclone(tmp_path) as store:
        inner, seen = delayed(forwarding(store), 0.2), set()

        async def handle(request):
            step = request.headers.get("range")
            if "good" not in request.path or step in seen:
                return await inner(request)
            seen.add(step)
            return answer(502)

        with serving(handle) as front:
            env = store_environment(front.endpoint)
            done = server.filter("s3://from", "-o", out, status=1, env=env)
    assert "store is gone" not in done.stderr
    assert files_in(out) == ["good.tar"]
    with tarfile.open(out / "good.tar") as tar:
        assert tar.extractfile("0.mp4").read() == film


@pytest.mark.parametrize("operation", ["LIST", "GET"])
def test_no_tar_lacks_what_could_not_be_fetched(server, tmp_path, operation):
    inner = holding({"x/a.png": png(), "y/b.png": png()})

    async def handle(request):
        refused = request.operation == operation and "y/" in unquote(request.line)
        return refusal(403, "AccessDenied") if refused else await inner(request)

    with serving(handle) as front:
        command = ["s3://b/x", "s3://b/y", "-o", tmp_path / "all.tar"]
        done = server.filter(*command, status=1, env=store_environment(front.endpoint))
    assert "no tar was written: s3://b/y" in done.stderr
    assert files_in(tmp_path) == []
