"""The order of work on a GPU, the life of its memory, and graphs."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sluice
from programs import wait_until
from references import LOPSIDED, assert_matches, correlated, noise

LONG = 1 << 30  # Cycles, for which a stream is kept busy.
CHAINS = {
    "one launch": [LOPSIDED],
    "scratch": ["median", "resize:width=100", "gaussian:sigma=2", "erode"],
    "tables": [sluice.Step("calibrate", dark=noise(120, 160, 3) / 9), "contrast"],
    "transform": [noise(101, 101, seed=3) / 1e6],
    "long": ["nlmeans"],
}


def warmed(steps, array, **options):
    """CUDA waits for all streams as it first loads a kernel."""
    pipeline = sluice.Pipeline(steps, **options)
    pipeline(array)
    return pipeline


@pytest.mark.parametrize("chain", CHAINS)
def test_it_follows_the_current_stream_and_is_not_waited_for(torch, chain):
    pixels = noise(120, 160, 3)
    values = torch.from_numpy(pixels).cuda()
    pipeline = warmed(CHAINS[chain], values)
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        given, out = torch.zeros_like(values), torch.zeros_like(pipeline(values))
        torch.cuda.synchronize()
        torch.cuda._sleep(LONG)
        given.copy_(values)
        pipeline(given, out=out)
        assert not stream.query()
    assert not out.cpu().numpy().any()  # By the default stream, which has not waited.
    stream.synchronize()
    assert_matches(out.cpu().numpy(), pipeline(values).cpu().numpy())


def test_a_tensor_that_is_freed_while_its_work_is_queued(torch):
    pixels = noise(512, 512)
    given = torch.from_numpy(pixels).cuda()
    pipeline = warmed(LOPSIDED, given)
    torch.full_like(given, 1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(LONG)
        result = pipeline(given)
    del given, pipeline
    others = [torch.full((512, 512), -1.0, device="cuda") for _ in range(8)]
    sluice.filter(others[0], 9 * LOPSIDED)  # Its tables might take the place of the first's.
    torch.cuda.synchronize()
    assert_matches(result.cpu().numpy(), correlated(pixels))


def test_a_cupy_array_that_is_freed_while_its_work_is_queued(torch, cupy):
    pixels = noise(512, 512)
    given = cupy.array(pixels)
    pipeline = warmed(LOPSIDED, given)
    cupy.full((512, 512), 1, "f4")
    stream = cupy.cuda.Stream(non_blocking=True)
    with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)), stream:
        torch.cuda._sleep(LONG)
        result = pipeline(given)
    alive = weakref.ref(given)
    del given
    others = [cupy.full((512, 512), -1, "f4") for _ in range(8)]
    assert not stream.done
    stream.synchronize()
    assert_matches(result.get(), correlated(pixels))
    assert all(other.max() == -1 for other in others)
    wait_until(lambda: alive() is None)


def test_a_loop_of_new_cupy_arrays_holds_few(cupy):
    array = cupy.ones((8192, 8192), "f4")
    pool = cupy.get_default_memory_pool()
    before, most = pool.used_bytes(), 0
    for _ in range(100):
        array = sluice.filter(array, "median:size=5")
        most = max(most, pool.used_bytes() - before)
    assert most <= 8 * array.nbytes
    assert array.min() == 1


def test_streams_that_come_and_go(cupy):
    pixels = noise(120, 160, 3)
    given, pipeline = cupy.array(pixels), sluice.Pipeline(CHAINS["scratch"])
    expected = pipeline(pixels)
    for _ in range(100):
        with cupy.cuda.Stream(non_blocking=True):
            assert_matches(pipeline(given).get(), expected)


def test_a_repeated_call_reads_the_new_pixels(torch):
    given = torch.empty(2, 3, 120, 160, device="cuda")
    for chain in ("one launch", "scratch", "transform"):
        pipeline = sluice.Pipeline(CHAINS[chain], layout="NCHW")
        for seed in range(4):
            pixels = noise(2, 3, 120, 160, seed=seed)
            pixels[0, 0, 0, 0] = np.nan if seed == 1 and chain != "scratch" else 0
            given.copy_(torch.from_numpy(pixels))
            got, expected = pipeline(given).cpu().numpy(), pipeline(pixels)
            assert_matches(np.nan_to_num(got), np.nan_to_num(expected))


def test_threads_share_a_pipeline(torch):
    pipeline = sluice.Pipeline(CHAINS["scratch"])

    def work(seed):
        pixels = noise(120, 160, 3, seed=seed)
        with torch.cuda.stream(torch.cuda.Stream() if seed % 2 else None):
            given = torch.from_numpy(pixels).cuda()
            results = [pipeline(given) for _ in range(100)]
            for result in results:
                assert torch.equal(result, results[0])
            assert_matches(results[0].cpu().numpy(), pipeline(pixels))

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_a_graph_outlives_its_pipeline(torch, chain, layout):
    def pixels(seed):
        return np.ascontiguousarray(np.einsum(f"HWC->{layout}", noise(120, 160, 3, seed=seed)))

    given = torch.from_numpy(pixels(0)).cuda()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = sluice.Pipeline(CHAINS[chain], layout=layout)(given + 1)
    gc.collect()
    for seed in (1, 2):
        values = torch.from_numpy(pixels(seed)).cuda()
        expected = sluice.Pipeline(CHAINS[chain], layout=layout)(values + 1)
        given.copy_(values)
        graph.replay()
        assert_matches(result.cpu().numpy(), expected.cpu().numpy())


def test_a_batch_may_be_dropped_during_a_capture_and_then_be_released(torch, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((256, 256), np.float32))
    held = list(sluice.batches([tmp_path / "a.npy"] * 2, batch_size=1))
    images = torch.from_dlpack(held[0].images)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        doubled = images * 2
        held.clear()
    sluice.release_memory()
    graph.replay()
    assert doubled.mean().item() == 2


def test_a_graph_of_cupy(cupy):
    given, out = cupy.zeros((40, 50), "f4"), cupy.zeros((40, 50), "f4")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        sluice.filter(given, LOPSIDED, out=out)
        graph = stream.end_capture()
        given.set(noise(40, 50))
        graph.launch()
        assert_matches(out.get(), correlated(noise(40, 50)))


def test_out_on_the_host_is_refused(torch):
    with pytest.raises(sluice.Error, match=r"on the host, but the result is .* on GPU 0"):
        sluice.filter(torch.ones(4, 4).cuda(), "box", out=torch.ones(4, 4))


def test_a_named_implementation_runs_unless_it_would_wait(torch):
    given = torch.from_numpy(noise(40, 50)).cuda()
    result = sluice.filter(given, LOPSIDED, implementation="naive")
    assert_matches(result.cpu().numpy(), correlated(noise(40, 50)))
    with pytest.raises(sluice.Error, match="'fft' cannot filter a device array"):
        sluice.filter(given, LOPSIDED, implementation="fft")


def test_a_batch_that_is_dropped_while_it_is_read(torch, tmp_path):
    for level in range(40):
        np.save(tmp_path / f"{level:02}.npy", np.full((256, 256), level, np.float32))
    means = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in sluice.batches(sorted(tmp_path.iterdir()), batch_size=1, prefetch=1):
            torch.cuda._sleep(LONG // 50)
            means.append(torch.from_dlpack(batch.images).mean())
    torch.cuda.synchronize()
    assert [mean.item() for mean in means] == list(range(40))
