"""Faults of the device, and clients that leave at each stage, on sluice-faulty-server."""

import itertools
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import grpc
import numpy as np
import pytest
from pictures import noise
from programs import PATIENCE, serve, wait_until
from wire import Client, Message, encoded, image, pb, read_result, recipe, served

OPEN = {"recipe": recipe("identity")}
FAULTY = {"program": "sluice-faulty-server"}
BREAKS_DEVICE, NEVER_FITS, FITS_ALONE, HOLDS_LANE = 6662, 6663, 6664, 6665


def row(width: int) -> np.ndarray:
    return noise(1, width)


@pytest.fixture(scope="module")
def one_lane() -> Iterator[Client]:
    with served("--lanes=1", "--pool-mib=16", "--large-mib=64", **FAULTY) as client:
        yield client


@contextmanager
def cable_to(address: str) -> Iterator[str]:
    """An address that leads there for one connection, which is cut without warning at the end."""
    host, port = address.split(":")

    def copy(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 20):
                sink.sendall(data)

    def connect() -> None:
        with near.accept()[0] as client:
            threading.Thread(target=copy, args=(client, far), daemon=True).start()
            copy(far, client)

    with (
        socket.create_server(("127.0.0.1", 0)) as near,
        socket.create_connection((host, int(port))) as far,
    ):
        threading.Thread(target=connect, daemon=True).start()
        yield f"127.0.0.1:{near.getsockname()[1]}"
        far.shutdown(socket.SHUT_RDWR)


def endless(messages: list[Message]) -> Iterator[Message]:
    return itertools.chain([OPEN], itertools.cycle(messages))


def stopping_at(stage: str) -> tuple[Iterator[Message], str, int]:
    """Messages that keep the server at that stage, a figure of its usage, and that figure then."""
    held = image(1, row(HOLDS_LANE))
    picture = noise(1024, 1024)
    match stage:
        case "receive":
            return endless([*image(1, picture)[:1], *[{"chunk": b"1"}] * 10**6]), "pool_bytes", 1
        case "decode":
            file = image(1, encoded(picture), recipe={"encoding": {"format": "FORMAT_RAW"}})
            return endless([*file, *image(2, b"no image")]), "decoding_images", 1
        case "kernel":
            return iter([OPEN, *held]), "filtering_images", 1
        case "queue":
            return endless(held), "filtering_images", 256
        case "encode":
            file = image(1, picture, recipe={"encoding": {"format": "FORMAT_PNG"}})
            return endless(file), "encoding_images", 1
        case _:
            return endless(image(1, picture)), "sending_images", 4


@pytest.mark.parametrize("how", ["cancel", "disconnect"])
@pytest.mark.parametrize("stage", ["receive", "decode", "queue", "kernel", "encode", "send"])
def test_a_client_that_leaves_at_any_stage_frees_all(
    one_lane: Client, stage: str, how: str
) -> None:
    messages, figure, least = stopping_at(stage)
    with cable_to(one_lane.address) as address:
        call = Client(address).call(messages)
        if stage in {"decode", "encode"}:
            threading.Thread(target=read_all, args=(call,), daemon=True).start()
        wait_until(lambda: one_lane.usage()[figure] >= least)
        if how == "cancel":
            call.cancel()
            one_lane.wait_until_idle()
    one_lane.wait_until_idle()
    one_lane.assert_serves()


def read_all(call: grpc.Call) -> None:
    with suppress(grpc.RpcError):
        for _ in call:
            pass


def test_a_client_that_leaves_while_it_waits_for_memory(one_lane: Client) -> None:
    header = image(1, np.zeros((5000, 5000), np.uint8))[0]
    with one_lane.open(OPEN, header):
        wait_until(lambda: one_lane.usage()["large_bytes"] > 0)
        with one_lane.open(OPEN, header):
            wait_until(lambda: one_lane.usage()["waiting_images"] == 1)
        wait_until(lambda: one_lane.usage()["waiting_images"] == 0)
    one_lane.wait_until_idle()


def test_the_cpu_gives_up_long_work_that_nobody_waits_for() -> None:
    taps = {"width": 1001, "height": 1001, "values": noise(1001 * 1001)}
    hours = {"recipe": {"chain": {"steps": [{"text": "kernel", "taps": taps}]}}}
    with served("--backend=cpu", "--max-work=1000000") as client:
        with client.open(hours, *image(1, np.zeros((1_000_000, 64), np.uint8))):
            wait_until(lambda: client.usage()["filtering_images"] == 1)
        client.wait_until_idle()


def test_only_an_image_that_does_not_fit_the_device_alone_fails(one_lane: Client) -> None:
    widths = [8, FITS_ALONE, NEVER_FITS, 9]
    images = [message for width in widths for message in image(width, row(width))]
    with one_lane.open(OPEN, *image(0, row(HOLDS_LANE))) as (blocker, _):
        wait_until(lambda: one_lane.usage()["filtering_images"] == 1)
        call = one_lane.call([OPEN, *images])
        wait_until(lambda: one_lane.usage()["filtering_images"] == 5)
        blocker.cancel()
        results = {r.id: (r.failure, data) for r, data in iter(lambda: read_result(call), None)}
    failure, _ = results.pop(NEVER_FITS)
    assert (failure.reason, failure.retryable) == (pb.REASON_OUT_OF_MEMORY, True)
    assert {n: data for n, (_, data) in results.items()} == {
        width: row(width).tobytes() for width in (8, FITS_ALONE, 9)
    }
    one_lane.assert_serves()


def test_a_sticky_device_error_fails_what_is_in_flight_and_ends_the_server() -> None:
    header, chunk = image(2, noise())
    with serve(**FAULTY) as server:
        client = Client(server.address)
        health = client.watch_health()
        assert next(health) == "serving"
        with client.open(OPEN, header) as (innocent, more):
            wait_until(lambda: client.usage()["pool_bytes"] > 0)
            guilty, _ = client.filter(recipe("box"), image(1, row(BREAKS_DEVICE)))[1]
            assert next(health) == "not serving"
            more.put(chunk)
            for result in (guilty, read_result(innocent)[0]):
                assert (result.failure.reason, result.failure.retryable) == (
                    pb.REASON_DEVICE_FAULT,
                    True,
                )
            assert server.process.wait(PATIENCE) == 1
        assert "only a restart can help" in server.log()
