"""test_policy.py runs AsyncClient against faults."""

import asyncio
import io
import itertools
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import numpy as np
import pytest
import sluice
from pictures import noise
from PIL import Image
from programs import PATIENCE, serve
from samples import flat, is_filtering, levels, patient, png, wait_until_idle
from scripted import echo, scripted

HOLDS_LANE = 6665  # sluice-faulty-server holds an image of this width until its stream ends.


@pytest.fixture
def client(server):
    return sluice.AsyncClient(server.address, timeout=PATIENCE)


def finish(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE))


async def collected(results):
    return [result async for result in results]


def test_its_calls_are_those_of_client(client):
    async def main():
        async with pickle.loads(pickle.dumps(client)) as copy:
            assert await copy.health()
            assert "cpu" in (await copy.info()).implementations
            assert "gaussian" in await copy.filters()
            assert (await copy.filter(flat(2), "identity:scale=3")).mean() == 6
            with pytest.warns(UserWarning, match="alpha"):
                await copy.filter(png(noise(8, 8, 4)), "box", format="jpeg")
            with pytest.raises(sluice.Error, match="gaussian"):
                await copy.filter(flat(1), "gausian")
            assert await collected(copy.map([], "box")) == []

    finish(main())


def test_calls_may_share_a_pillow_image_that_is_not_loaded_yet(client):
    pixels = noise(500, 500, 3)
    image = Image.open(io.BytesIO(png(pixels)))

    async def main():
        return await asyncio.gather(*(client.filter(image, "identity") for _ in range(6)))

    assert all(np.array_equal(result, pixels) for result in finish(main()))


def test_hundreds_of_calls_take_few_streams_and_threads_on_any_loop():
    together, threads = threading.Barrier(5), []

    def respond(header, data, _context):
        together.wait(PATIENCE)
        threads.append(sum(thread.name == "sluice" for thread in threading.enumerate()))
        return echo(header, data)

    async def main():
        return await asyncio.gather(*(client.filter(flat(n), "identity") for n in range(100)))

    with scripted(respond) as address:
        client = sluice.AsyncClient(address, max_calls=5, timeout=PATIENCE)
        for _ in range(2):
            assert [array.mean() for array in finish(main())] == list(range(100))
    assert max(threads) <= 30  # Two for each call, and those of earlier calls that are ending.


@pytest.mark.parametrize("call", ["filter", "map"])
def test_cancelling_frees_the_server_and_the_calls_turn(call):
    async def main():
        image = flat(1, HOLDS_LANE)
        held = (
            client.filter(image, "box") if call == "filter" else anext(client.map([image], "box"))
        )
        task = asyncio.ensure_future(held)
        while not await asyncio.to_thread(is_filtering, watcher):
            assert not task.done()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await asyncio.to_thread(wait_until_idle, watcher)
        assert (await client.filter(flat(4), "identity")).mean() == 4

    with serve("--backend=cpu", program="sluice-faulty-server") as server:
        watcher = patient(server.address)
        client = sluice.AsyncClient(server.address, max_calls=1, timeout=PATIENCE)
        finish(main())


def test_results_come_while_the_source_waits(client):
    """Each source gives an item only after the last result, so a blocked loop would hang."""

    async def main():
        awaited, blocking = asyncio.Queue(), threading.Semaphore(0)

        async def source():
            for level in range(5):
                yield flat(level)
                await awaited.get()

        def plain_source():
            for level in range(5):
                yield flat(level)
                assert blocking.acquire(timeout=PATIENCE)

        seen = []
        async for result in client.map(source(), "identity"):
            seen.append(result)
            awaited.put_nowait(None)
        async for result in client.map(plain_source(), "identity"):
            seen.append(result)
            blocking.release()
        return levels(seen)

    assert finish(main()) == [*range(5), *range(5)]


def test_an_endless_source_is_read_only_so_far_ahead_and_left(client, server):
    taken = []

    async def source():
        for level in itertools.count():
            taken.append(level)
            yield flat(level)

    async def main():
        before = asyncio.all_tasks()
        async with aclosing(client.map(source(), "identity", max_images=5)) as results:
            for level in range(40):
                assert (await anext(results)).array.mean() == level
                assert len(taken) - level <= 5
        while asyncio.all_tasks() - before:
            await asyncio.sleep(0)

    finish(main())
    wait_until_idle(patient(server.address))


def test_the_sources_exception_follows_the_results_before_it(client):
    async def main():
        results = client.map((flat(6 / divisor) for divisor in (1, 2, 0, 6)), "identity")
        assert levels([await anext(results), await anext(results)]) == [6, 3]
        with pytest.raises(ZeroDivisionError):
            await anext(results)

    finish(main())


def test_sources_that_block_do_not_hold_up_other_calls(server):
    release = threading.Event()

    def blocked():
        release.wait(PATIENCE)
        yield flat(1)

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        client = sluice.AsyncClient(server.address, timeout=PATIENCE)
        async with aclosing(client.map(blocked(), "identity")) as results:
            waiting = asyncio.create_task(anext(results))
            for level in (2, 3):
                assert (await client.filter(flat(level), "identity")).mean() == level
            assert not waiting.done()
            release.set()
            assert (await waiting).array.mean() == 1

    asyncio.run(main())
