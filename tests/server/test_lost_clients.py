"""Clients that vanish, stall or never read cost the others nothing, and leak nothing."""

import itertools
import multiprocessing
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from programs import PATIENCE, wait_until
from wire import MIB, Client, Message, image, pb, read_result, recipe, served, shape_of

OPEN = {"recipe": recipe("identity")}
PIXELS = np.zeros((512, 1024), np.uint8)  # With its result, 1 MiB of the pool.
FLOOD = 1000  # Of those images: far more than the server and gRPC's windows hold.


def flood(numbers: Iterator[int]) -> Iterator[Message]:
    yield OPEN
    for number in numbers:
        yield from image(number, PIXELS)


def holding(budget: str) -> Iterator[Message]:
    """Messages after which a client that reads nothing holds memory of this budget."""
    large = np.zeros((3000, 3000), np.uint8)
    return {
        "file_bytes": iter([OPEN, *image(1, bytes(2 * MIB))[:2]]),
        "large_bytes": iter([OPEN, *image(1, large)[:2]]),
        "pool_bytes": flood(iter(range(FLOOD))),
    }[budget]


def hold_until_killed(address: str, budget: str) -> None:
    with Client(address).open(*itertools.islice(holding(budget), 200)):
        time.sleep(PATIENCE)


@pytest.mark.parametrize("budget", ["file_bytes", "large_bytes", "pool_bytes"])
def test_a_cancelled_call_frees_its_memory(client: Client, budget: str) -> None:
    with client.open(*itertools.islice(holding(budget), 200)):
        wait_until(lambda: client.usage()[budget] >= 2 * MIB)
    client.wait_until_idle()


@pytest.mark.parametrize("budget", ["file_bytes", "pool_bytes"])
def test_a_killed_client_frees_its_memory(client: Client, budget: str) -> None:
    context = multiprocessing.get_context("spawn")
    child = context.Process(target=hold_until_killed, args=(client.address, budget))
    child.start()
    try:
        wait_until(lambda: client.usage()[budget] >= 2 * MIB)
    finally:
        child.kill()
        child.join()
    client.wait_until_idle()


def test_a_client_that_does_not_read_leaves_half_the_pool(client: Client) -> None:
    call = client.call(flood(iter(range(FLOOD))))
    wait_until(lambda: client.usage()["pool_bytes"] >= 8 * MIB)
    for _ in range(20):
        client.assert_serves()
        assert client.usage()["pool_bytes"] < 9 * MIB
    assert call.cancel()


def test_stalled_streams_are_ended_and_idle_ones_are_not() -> None:
    with (
        served("--pool-mib=16", "--stall-seconds=1") as client,
        client.open(OPEN) as (idle, more),
        client.open(*holding("file_bytes")) as (silent, _),
    ):
        unsent = iter(range(FLOOD))
        deaf = client.call(flood(unsent))
        wait_until(lambda: client.usage()["pool_bytes"] > 0)
        with pytest.raises(grpc.RpcError, match=r"(?s)DEADLINE_EXCEEDED.*--stall-seconds"):
            list(silent)
        wait_until(lambda: sum(client.usage().values()) == 1)  # The idle stream.
        assert next(unsent, FLOOD) < FLOOD / 2
        with pytest.raises(grpc.RpcError, match="CANCELLED"):
            list(deaf)

        for message in image(1, PIXELS):
            more.put(message)
        assert read_result(idle)[1] == PIXELS.tobytes()


def test_calls_that_end_at_random_moments(client: Client) -> None:
    def call_and_leave(seed: int) -> grpc.StatusCode:
        chance = random.Random(seed)
        delay = chance.uniform(0, 0.02)
        cancels = chance.random() < 0.5
        timeout = PATIENCE if cancels else delay
        pixels = PIXELS[: chance.choice([1, 8, 128])]
        work = recipe("box", encoding={"format": chance.choice(["FORMAT_RAW", "FORMAT_PNG"])})
        if seed % 3 == 0:
            one = pb.FilterImageRequest(recipe=work, image=pixels.tobytes(), raw=shape_of(pixels))
            call = client.stub.FilterImage.future(one, timeout=timeout)
        else:
            call = client.call([{"recipe": work}, *image(1, pixels), *image(2, pixels)], timeout)
        if cancels:
            time.sleep(delay)
            call.cancel()
        return call.code()

    with ThreadPoolExecutor(4) as threads:
        codes = {code.name for code in threads.map(call_and_leave, range(1000))}
    assert codes - {"OK"} == {"CANCELLED", "DEADLINE_EXCEEDED"}
    client.wait_until_idle()
    client.assert_serves()
