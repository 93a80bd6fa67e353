import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sluice
from pictures import noise
from programs import wait_until
from samples import LOPSIDED, assert_matches, correlated, flat, levels, png, wait_until_idle


def test_results_keep_their_order_though_sizes_differ(client):
    images = (flat(level, 200_000 if level % 20 == 0 else 3) for level in range(100))
    assert levels(client.map(images, "identity")) == list(range(100))


def test_an_item_may_have_its_own_chain(client):
    items = [noise(), (noise(), LOPSIDED), (png(noise()), ["identity:offset=5"])]
    same, kernel, file = client.map(items, "identity", format="raw", dtype="float32", border="wrap")
    assert np.array_equal(same.array, noise())
    assert_matches(kernel.array, correlated(noise(), LOPSIDED, "wrap"))
    assert np.array_equal(file.array, noise() + 5.0)
    assert levels(client.map([(flat(1), "identity"), flat(2)])) == [1, "bad_step"]


def test_a_bad_image_fails_alone(client):
    items = [b"text", flat(1), np.ones((2, 2)), (flat(2), "blurr"), flat(3), None]
    results = list(client.map(items, "identity"))
    assert levels(results) == ["not_an_image", 1, "bad_request", "bad_step", 3, "bad_request"]
    with pytest.raises(sluice.Error, match="blurr"):
        _ = results[3].array


def test_a_result_tells_how_it_was_made(client):
    (result,) = client.map(
        [png(noise(8, 8, 4))], ["box", "box"], format="jpeg", implementation="cpu"
    )
    assert (result.format, result.implementations, result.batch_size) == ("jpeg", ("cpu",) * 2, 1)
    assert all(0 < result.timings[stage] < 600 for stage in ("decode", "kernel", "encode"))
    assert "alpha" in result.warnings[0]
    assert result.file.startswith(b"\xff\xd8")
    with pytest.raises(TypeError, match="format='raw'"):
        _ = result.array


def test_the_source_may_reuse_its_buffer(client):
    def frames(frame):
        for level in range(50):
            frame[:] = level
            yield frame

    assert levels(client.map(frames(flat(0)), "identity")) == list(range(50))


@pytest.mark.parametrize(("bound", "most"), [({"max_images": 5}, 5), ({"max_bytes": 40_000}, 3)])
def test_an_endless_source_is_read_only_so_far_ahead(client, bound, most):
    taken = []
    source = (taken.append(level) or flat(level, 1000) for level in itertools.count())
    results = client.map(source, "identity", **bound)
    assert not taken
    for level, result in zip(range(40), results, strict=False):
        assert result.array.mean() == level
        assert len(taken) - level <= most


@pytest.mark.parametrize("leave", ["break", "interrupt"])
def test_leaving_early_frees_the_server_and_every_thread(client, leave):
    def source():
        yield from itertools.repeat(flat(1, 100_000), 40)
        raise KeyboardInterrupt

    if leave == "break":
        for _ in client.map(source(), "box"):
            break
    else:
        with pytest.raises(KeyboardInterrupt):
            list(client.map(source(), "box"))
    wait_until_idle(client)
    wait_until(lambda: threading.active_count() == 1)


def test_the_sources_exception_follows_the_results_before_it(client):
    results = client.map((flat(6 / divisor) for divisor in (1, 2, 3, 0, 6)), "identity")
    assert levels(itertools.islice(results, 3)) == [6, 3, 2]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_no_items_give_no_results(client):
    assert list(client.map([], "box")) == []


def test_threads_share_a_client(client):
    def work(offset):
        return levels(client.map(map(flat, range(20)), f"identity:offset={offset}"))

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(work, range(6))) == [list(range(n, n + 20)) for n in range(6)]
