"""What a stream holds is counted, and no recipe or image can stop the admission of others."""

import contextlib
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from programs import require_gpu, wait_until
from wire import MIB, encoded, image, pb, read_result, recipe, served

OPEN = {"recipe": recipe("identity")}
DISK = "disk:radius=511"  # Four MiB of taps.


def test_generated_taps_count_as_memory() -> None:
    with served("--pool-mib=64") as client:
        with client.open({"recipe": recipe(*[DISK] * 10)}) as (call, _):
            assert next(call).HasField("accepted")
            assert 39 * MIB <= client.usage()["extra_bytes"] <= 41 * MIB
            with pytest.raises(grpc.RpcError, match="no room for the recipe's taps"):
                list(client.call([{"recipe": recipe(*[DISK] * 10)}]))
            own = image(1, np.zeros((2, 2), np.uint8), recipe=recipe(*[DISK] * 10))
            assert "no room for the" in client.filter(recipe("box"), own)[1][0].failure.message
        client.wait_until_idle()
        with pytest.raises(grpc.RpcError, match=r"taps would take .* \(--pool-mib\)"):
            list(client.call([{"recipe": recipe(*[DISK] * 17)}]))
        client.wait_until_idle()


def test_images_with_their_own_taps_wait_for_their_turn() -> None:
    own = [image(id, np.zeros((2, 2), np.uint8), recipe=recipe(DISK, DISK)) for id in range(4)]
    with served("--pool-mib=64", "--backend=cpu") as client:
        with client.open({"recipe": recipe(*[DISK] * 15)}) as (call, _):
            assert next(call).HasField("accepted")
            results = client.filter(recipe("box"), *own)
        assert [results[id][0].HasField("failure") for id in range(4)] == [False] * 4


def test_a_file_that_passed_the_queue_does_not_block_its_own_pixels() -> None:
    file = encoded(np.zeros((4096, 4096), np.uint8))  # Its pixels and codecs take all 64 MiB.
    with served("--pool-mib=62", "--large-mib=64", "--file-mib=1", "--backend=cpu") as client:
        with client.open(OPEN, {"header": {"length": MIB}}):
            wait_until(lambda: client.usage()["file_bytes"] == MIB)
            result, data = read_result(client.call([OPEN, *image(1, file)], timeout=30))
        assert not result.HasField("failure")
        assert data.startswith(b"\x89PNG")


def test_a_recipe_is_refused_at_its_first_step_past_a_limit() -> None:
    with (
        served("--max-kernel-side=31") as client,
        pytest.raises(grpc.RpcError, match="--max-kernel-side"),
    ):
        list(client.call([{"recipe": recipe("gabor:sigma=127", "no-such-filter")}]))


def test_a_light_recipe_passes_heavy_ones_that_came_first() -> None:
    heavy = {"recipe": recipe(*["gabor:sigma=127"] * 60)}
    with served("--pool-mib=1024", "--threads=2") as client:
        with ThreadPoolExecutor(6) as readers, contextlib.ExitStack() as streams:
            calls = [streams.enter_context(client.open(heavy))[0] for _ in range(6)]
            answers = [readers.submit(next, call) for call in calls]
            wait_until(lambda: client.usage()["streams"] == 6)
            client.assert_serves()
            assert not any(answer.done() for answer in answers)
        client.wait_until_idle()


def test_an_image_too_large_for_the_gpu_goes_to_the_cpu_or_is_refused() -> None:
    require_gpu()
    pixels = np.full((4000, 4000), 9, np.uint8)  # With its f32 intermediate it takes 92 MiB.
    steps = ["gaussian:sigma=20"]
    with served("--lane-mib=64") as client:
        assert client.limits()["lane_bytes"] == 64 * MIB
        result, data = client.filter(recipe(*steps), image(1, pixels))[1]
        assert (list(result.implementations), data) == (["cpu"], pixels.tobytes())
        assert "on the CPU" in result.warnings[0]
        named = recipe(*steps, options={"implementation": "separable"})
        failure = client.filter(named, image(1, pixels))[1][0].failure
        assert (failure.reason, failure.retryable) == (pb.REASON_TOO_LARGE, False)
        assert "--lane-mib" in failure.message
        result, _ = client.filter(recipe(*steps), image(1, pixels[:2000]))[1]
        assert list(result.implementations) == ["separable"]
        client.wait_until_idle()


def test_by_default_the_lanes_get_most_of_the_gpu_but_not_all() -> None:
    require_gpu()
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    total = int(subprocess.check_output(query)) * MIB
    with served("--devices=0") as client:
        limits = client.limits()
    assert total / 4 < limits["lane_bytes"] < total - limits["device_bytes"]
