"""A Dask array's result is that of the whole array."""

import math
import pickle
import random
import sys
import time
import weakref

import dask
import dask.array as da
import numpy as np
import pytest
import sluice
import zarr
from fixtures import examples
from programs import PATIENCE, run

pytestmark = pytest.mark.filterwarnings("ignore:check the step")

LAYOUTS = "HW HWC CHW NHW NHWC NCHW DHW DHWC CDHW NDHW NDHWC NCDHW".split()  # noqa: SIM905
BORDERS = ["mirror", "reflect", "replicate", "wrap", "constant"]
# Steps that jump at a threshold are only fed by exact ones, as rounding would otherwise show.
EXACT = ["median:size=3", "dilate:size=5,shape=disk", "resize:factor=1.3,method=nearest"]
MEASURING = ["threshold:value=otsu", "contrast:low=3,high=80"]
SMOOTH = [
    *["gaussian:sigma=2.5", "box:size=4", "sobel:axis=y,scale=0.1", "erode:size=3", "bin:size=2"],
    *["deconvolve:sigma=0.6,iterations=2", "resize:factor=0.6", "resize:factor=1.7,method=cubic"],
    *["contrast:low=10", "crop:width=7,height=5,x=1,y=2", "gaussian:channel=0"],
]
OF_IMAGES = ["rotate:cw=90", "flip:direction=horizontal", "pad:width=70,height=66", "grey", "rgb"]
OF_VOLUMES = ["project:method=mean", "crop:depth=2", "resize:depth=7", "rotate:ccw=90,planes=1"]


def noise(*shape, dtype="u2"):
    random = np.random.default_rng(0)
    return (random.integers(0, 8, shape) * random.integers(0, 18, shape)).astype(dtype)


def random_case(seed):
    dice = random.Random(seed)
    layout = LAYOUTS[seed % len(LAYOUTS)]
    most = {"N": 2, "C": 4, "D": 9, "H": 30, "W": 30}
    shape = [dice.randint(9 if axis in "HW" else 1, most[axis]) for axis in layout]
    cuts = [sorted(dice.sample(range(1, n), min(n - 1, dice.randint(0, 2)))) for n in shape]
    chunks = tuple(tuple(np.diff([0, *at, n]).tolist()) for at, n in zip(cuts, shape, strict=True))
    steps = [dice.choice(kind) for kind in (EXACT, MEASURING) if dice.random() < 0.35]
    if "D" not in layout and len(steps) < 2 and dice.random() < 0.15:
        steps.append("clahe:tiles=3x2")
    for _ in range(dice.randint(1, 2)):
        steps.append(dice.choice(dice.choice([SMOOTH, OF_VOLUMES if "D" in layout else OF_IMAGES])))
    options = {"layout": layout, "border": dice.choice(BORDERS), "border_value": 5, "dtype": "f4"}
    if dice.random() < 0.2:
        options["nodata"] = 12
    dtype = dice.choice(["u1", "u1", "u2", "i2", "f4", "f8", "i1"])
    return noise(*shape, dtype=dtype), chunks, steps, options


def assert_close(got, want, **more):
    tolerance = 3e-5 * max(1, np.abs(np.nan_to_num(want)).max(initial=0))
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, strict=True, **more)


def compare_random_cases(seeds, put=np.asarray, get=np.asarray, **more):
    compared = 0
    for seed in seeds:
        array, chunks, steps, options = random_case(seed)
        given = da.from_array(put(array), chunks, asarray=False)
        try:
            want = get(sluice.filter(put(array), steps, **options))
        except sluice.Error:  # Such as a crop of an image that has become too small.
            with pytest.raises(sluice.Error):
                sluice.dask.filter(given, steps, **options, **more)
            continue
        lazy = sluice.dask.filter(given, steps, **options, **more)
        case = f"seed {seed}: {steps} {options} on {array.dtype} in {chunks}"
        assert (lazy.shape, lazy.dtype) == (want.shape, want.dtype), case
        keys = list(dask.core.flatten(lazy.__dask_keys__()))
        made = dict(zip(keys, dask.get(lazy.dask, keys), strict=True))
        for (_, *index), chunk in made.items():
            assert chunk.shape == tuple(lazy.chunks[axis][n] for axis, n in enumerate(index)), case
            assert type(chunk) is type(lazy._meta) is type(given._meta)
        whole = da.Array(
            {key: get(chunk) for key, chunk in made.items()}, lazy.name, lazy.chunks, lazy.dtype
        )
        assert_close(whole.compute(scheduler="sync"), want, err_msg=case)
        compared += 1
    assert compared > 0.7 * len(seeds)


def test_random_chains_chunks_and_borders():
    compare_random_cases(range(180))


def test_random_chains_through_a_server(server):
    with sluice.Client(server.address, timeout=PATIENCE) as client:
        compare_random_cases(range(200, 224), client=client)


def test_cupy_chunks_stay_on_the_gpu(cupy):
    compare_random_cases(range(120), cupy.asarray, cupy.asnumpy)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "i8", "f2", "f8", "u4", "?", ">u2"])
def test_every_type_comes_back_as_it_came(dtype, server):
    array = noise(20, 30, dtype=dtype)
    want = sluice.filter(array, "median")
    for client in (None, server.address):
        lazy = sluice.dask.filter(da.from_array(array, 12), "median", client=client)
        np.testing.assert_array_equal(lazy.compute(), want, strict=True)


@pytest.mark.parametrize("options", [{"alpha": "auto"}, {"linear": True}, {"icc": "srgb"}])
def test_options_and_references_reach_a_block(options, server):
    array = noise(20, 30, 4, dtype="u1")
    steps = [sluice.Step("calibrate", dark=noise(20, 30, 3, dtype="u1")[::-1] // 9), "box"]
    if "alpha" not in options:
        array = array[..., :3]
    want = sluice.filter(array, steps, dtype="f4", **options)
    for client in (None, server.address):
        lazy = sluice.dask.filter(
            da.from_array(array, (9, 12, 2)), steps, dtype="f4", client=client, **options
        )
        assert_close(lazy.compute(), want)


def test_chunks_follow_the_chain():
    def chunks(steps, layout="CHW"):
        given = da.zeros((2, 100, 60), chunks=((1, 1), (70, 0, 30), (40, 20)))
        return sluice.dask.filter(given, steps, layout=layout).chunks

    assert chunks("box") == chunks("contrast") == ((1, 1), (70, 30), (40, 20))
    assert chunks("rotate:cw=90") == ((1, 1), (40, 20), (70, 30))
    assert chunks("bin:size=2") == ((1, 1), (35, 15), (20, 10))
    assert chunks("project", "DHW") == ((70, 30), (40, 20))


def tasks_of(lazy):
    return sum(key[0].startswith("sluice-filter") for key in lazy.dask if isinstance(key, tuple))


@pytest.mark.parametrize("steps", [["gaussian:sigma=2"], ["gaussian:sigma=2", "contrast"]])
def test_thin_chunks_share_a_task(steps):
    array = noise(100, 20, 30, dtype="f4")
    given = da.from_array(array, (1, 20, 30))
    lazy = sluice.dask.filter(given, steps, layout="DHW")
    assert (lazy.chunks, tasks_of(lazy)) == (given.chunks, 4)
    assert_close(lazy.compute(), sluice.filter(array, steps, layout="DHW"))


def test_a_shared_task_reads_at_most_twice_as_much():
    given = da.zeros((128, 2048, 2048), dtype="u2", chunks=(1, -1, -1))
    # One plane needs 17, and 16 need 32.
    assert tasks_of(sluice.dask.filter(given, "gaussian:sigma=2", layout="DHW")) == 128 / 16
    assert tasks_of(sluice.dask.filter(given, "gaussian:sigma=2", layout="NHW")) == 128


def test_an_empty_batch_and_an_image_without_samples():
    empty = sluice.dask.filter(da.zeros((0, 8, 8)), "contrast", layout="NHW")
    assert empty.compute().shape == (0, 8, 8)
    array = noise(2, 9, 9, dtype="f4")
    array[0] = np.nan
    steps = ["contrast", "box", "contrast:low=20"]
    lazy = sluice.dask.filter(da.from_array(array, (2, 5, 5)), steps, layout="NHW")
    assert_close(lazy.compute(), sluice.filter(array, steps, layout="NHW"))


def test_other_schedulers(cluster, server):
    array, steps = noise(40, 50, dtype="f4"), ["contrast", np.ones((3, 5)) / 15, "contrast:low=9"]
    want, given = sluice.filter(array, steps), da.from_array(array, (20, 30))
    lazy = sluice.dask.filter(given, steps)
    assert_close(lazy.compute(scheduler="processes", num_workers=1), want)
    held = cluster.persist(given + 0)
    for client in (None, server.address):
        assert_close(cluster.compute(sluice.dask.filter(held, steps, client=client)).result(), want)

    def clients():
        import gc

        return sum(type(each).__name__ == "Connections" for each in gc.get_objects())

    cluster.compute(sluice.dask.filter(held, "box", client=server.address)).result()
    assert max(cluster.run(clients).values()) == 1


def test_it_is_lazy_and_holds_no_chunk_between_rounds():
    alive, most = [], [0]

    def load(block_id):
        chunk = noise(8, 8)
        alive.append(weakref.ref(chunk))
        most[0] = max(most[0], sum(each() is not None for each in alive))
        return chunk

    given = da.map_blocks(load, chunks=((8,) * 100, (8,)), meta=np.empty((0, 0), "u2"))
    lazy = sluice.dask.filter(given, ["box", "contrast"])
    assert not alive
    lazy.sum().compute(scheduler="sync")
    assert len(alive) == 300  # Floats are measured in two rounds.
    assert most[0] < 30


def test_a_graph_is_small_and_quick_to_build():
    given, psf = (
        da.zeros((1280, 1280, 1280), dtype="u2", chunks=80),
        np.random.default_rng(0).random((31,) * 3),
    )
    began = time.process_time()
    lazy = sluice.dask.filter(given, psf, layout="DHW")
    assert time.process_time() - began < 5
    layer = dict(lazy.dask.layers[lazy.name])
    assert len(layer) == math.prod(given.numblocks) + 1
    assert len(pickle.dumps(layer[lazy.name, 5, 5, 5])) < psf.nbytes / 50
    assert lazy.name == sluice.dask.filter(given, psf, layout="DHW").name
    assert lazy.name != sluice.dask.filter(given, psf[::-1], layout="DHW").name


def test_a_long_deconvolve_says_both_halos():
    step = "deconvolve:sigma=2,iterations=40"
    depth, height, width = sluice.Pipeline(step, layout="DHW").halo
    said = rf"a halo of {width}x{height}x{depth} .* one of \d+x\d+x\d+, .* inexact near the seams"
    with pytest.warns(UserWarning, match=said):
        sluice.dask.filter(da.zeros((2000,) * 3, dtype="f4", chunks=250), step, layout="DHW")


def test_a_short_halo_is_nearly_right(monkeypatch, server):
    # Only blocks of millions of pixels get one by themselves.
    monkeypatch.setattr("sluice_native.blocks.job.Round.iterations", lambda *_: 1)
    array, step = noise(64, 200, dtype="f4") + 20, "deconvolve:sigma=1,iterations=20"
    for client in (None, server.address):
        got = sluice.dask.filter(da.from_array(array, 64), step, client=client).compute()
        assert 0.001 < np.abs(got - sluice.filter(array, step)).max() < 0.1


@pytest.mark.parametrize(
    ("array", "options", "said"),
    [
        (np.zeros((4, 4)), {}, "not a Dask array"),
        (zarr.zeros((4, 4)), {}, "is a zarr.Array, not a Dask array; pass da.from_zarr"),
        (da.zeros((4, 4))[da.ones(4) > 0], {}, "compute_chunk_sizes"),
        (da.ma.masked_equal(da.zeros((4, 4)), 1), {}, "masked"),
        (da.zeros((4, 4)), {"layout": "DHW"}, "has 2 axes"),
        (da.zeros((4, 4), dtype="c8"), {}, "complex64"),
        (da.zeros((4, 0)), {}, "no samples"),
        (da.zeros((4, 4)), {"client": 5}, "sluice.Client or an address"),
    ],
)
def test_what_is_refused_at_once(array, options, said):
    with pytest.raises(sluice.Error, match=said):
        sluice.dask.filter(array, "box", **options)


@pytest.mark.parametrize("array", [da.zeros((4, 4)), zarr.zeros((4, 4))], ids=["dask", "zarr"])
def test_sluice_filter_names_this_one(array):
    with pytest.raises(sluice.Error, match=r"use sluice\.dask\.filter"):
        sluice.filter(array, "box")


def test_a_chunk_that_is_not_what_its_array_says():
    lying = da.zeros((8, 8), dtype="f4", chunks=4).map_blocks(lambda chunk: chunk, dtype="u1")
    with pytest.raises(sluice.Error, match="a chunk is float32"):
        sluice.dask.filter(lying, "box").compute()


def test_only_its_use_loads_dask():
    script = "import sys, sluice; sluice.Pipeline('box'); print('dask' in sys.modules)"
    assert run(sys.executable, "-c", script).stdout == "False\n"


def test_the_manual(server):
    names = {}
    for code in examples("dask.md", "python", server.address):
        exec(code, names)
    assert_close(names["remote"].compute(), names["smooth"].compute())
