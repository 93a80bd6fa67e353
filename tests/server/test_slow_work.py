"""Slow work can be cancelled, keeps deadlines, and holds nobody else up.

Left alone, the work here would take far longer than a test waits.
"""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import grpc
import numpy as np
import pytest
from programs import PATIENCE, require_gpu, run, wait_until
from wire import MIB, Client, image, pb, read_result, recipe, served, shape_of

UNLIMITED = "--max-work=1000000000"
ENDLESS = "bilateral:size=4095,sigma=900"


def noise(shape, dtype="uint8"):
    return np.random.default_rng(5).integers(0, 256, shape, np.uint8).astype(dtype)


def wait_for_filtering(client, count=1):
    wait_until(lambda: client.usage()["filtering_images"] == count)


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def backend(request):
    if request.param == "cuda":
        require_gpu()
    return request.param


@pytest.fixture(scope="module")
def server(backend) -> Iterator[Client]:
    with served(f"--backend={backend}", "--threads=2", "--lanes=2", UNLIMITED) as client:
        yield client


@contextmanager
def working(client, steps, pixels, **parts):
    with client.open({"recipe": recipe(*steps, **parts)}, *image(1, pixels)) as (call, _):
        wait_for_filtering(client)
        time.sleep(0.2)  # Past the preparations.
        yield call


@pytest.mark.parametrize(
    ("steps", "shape", "dtype"),
    [
        ([ENDLESS], (1000, 1000, 3), "uint8"),
        ([ENDLESS], (500_000, 1), "uint8"),
        ([ENDLESS], (1, 20_000), "float32"),
        (["median:size=2001"] * 64, (2000, 2000), "float32"),
        (["open:size=2047,shape=disk"] * 64, (2000, 2000), "float32"),
        (["deconvolve:sigma=400,iterations=1000"], (2000, 2000), "uint8"),
        (["disk:radius=511"] * 8, (3_000_000, 1), "uint8"),
        (["box:size=4095"] * 64, (3_000_000, 1), "uint8"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else None,
)
def test_cancelled_work_stops(server, steps, shape, dtype):
    with working(server, steps, noise(shape, dtype)):
        pass
    server.wait_until_idle()


@pytest.mark.parametrize("name", ["naive", "coalesced", "texture", "register"])
def test_cancelled_work_stops_in_a_named_implementation(server, backend, name):
    if backend == "cpu":
        pytest.skip("the CPU has one implementation")
    options = {"implementation": name}
    with working(server, ["disk:radius=511"] * 8, noise((3_000_000, 1)), options=options):
        pass
    server.wait_until_idle()


def test_others_are_served_while_every_lane_and_core_has_endless_work(server):
    endless = [{"recipe": recipe(ENDLESS)}, *image(1, noise((1000, 1000)))]
    flat = np.full((1080, 1920, 3), 9, np.uint8)
    with ExitStack() as calls:
        for _ in range(4):
            calls.enter_context(server.open(*endless))
        wait_for_filtering(server, 4)  # On the CPU, two of them fill the pool.
        server.assert_serves()
        assert server.filter(recipe("median:size=7"), image(1, flat))[1][1] == flat.tobytes()
        assert run("sluice", "health", "--server", server.address).returncode == 0
        assert server.usage()["filtering_images"] == 4
    server.wait_until_idle()


def test_a_brief_image_shares_no_batch_with_an_endless_one(server):
    step = "bilateral:size=201,sigma=50"
    endless = [{"recipe": recipe(*[step] * 64)}, *image(1, noise((2000, 2000))) * 8]
    with server.open(*endless):
        wait_for_filtering(server, 8)
        result, data = server.filter(recipe(*[step] * 64), image(1, np.full((8, 8), 9, "u1")))[1]
        assert (result.batch_size, set(data)) == (1, {9})
    server.wait_until_idle()


def test_work_ends_at_the_deadline_of_its_call(server):
    pixels = noise((1000, 1000, 3))
    request = {"recipe": recipe(ENDLESS), "raw": shape_of(pixels), "image": pixels.tobytes()}
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
        server.stub.FilterImage(pb.FilterImageRequest(**request), timeout=0.5)
    server.wait_until_idle()
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
        list(server.call([{"recipe": recipe(ENDLESS)}, *image(1, pixels)], timeout=0.5))
    server.wait_until_idle()


def test_a_stop_does_not_wait_for_endless_work_past_its_limit(backend):
    with (
        served(f"--backend={backend}", "--drain-seconds=1", UNLIMITED) as client,
        working(client, [ENDLESS], noise((2000, 2000, 3))),
    ):
        client.server.process.terminate()
        assert client.server.process.wait(PATIENCE) == 0
        assert "cancelling 1 calls" in client.server.log()


def test_a_narrow_image_counts_as_the_work_that_it_is(client):
    def header(width, height):
        raw = {"width": width, "height": height, "channels": 1, "type": "SAMPLE_TYPE_U8"}
        return {"header": {"length": width * height, "raw": raw}}

    opening = {"recipe": recipe("disk:radius=511")}
    for sides in ((1, 9_000_000), (9_000_000, 1)):
        with client.open(opening, header(*sides)) as (call, _):
            assert re.search("multiply-adds.*--max-work", read_result(call)[0].failure.message)
    with client.open(opening, header(3000, 3000)):
        wait_until(lambda: client.usage()["pool_bytes"] + client.usage()["large_bytes"] > 0)


def test_a_unary_answer_that_is_never_read_gives_up_its_place():
    pixels = noise((MIB // 1024 - 1, 1024))
    request = {"recipe": recipe("identity"), "raw": shape_of(pixels), "image": pixels.tobytes()}
    narrow = [("grpc.http2.bdp_probe", 0), ("grpc.enable_http_proxy", 0)]
    with (
        served("--stall-seconds=1", "--max-streams=1") as client,
        grpc.insecure_channel(client.address, narrow) as channel,
    ):
        ask = channel.stream_stream("/sluice.v1.FilterService/FilterImage")
        unread = ask(iter([pb.FilterImageRequest(**request).SerializeToString()]))
        wait_until(lambda: "stalled for" in client.server.log())
        client.wait_until_idle()
        client.assert_serves()
        unread.cancel()
