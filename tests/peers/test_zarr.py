"""The command sluice-zarr. Results are read by zarr-python and by ome-zarr."""

import fcntl
import os
import pty
import shutil
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import sluice
import zarr
from ome_zarr.io import parse_url
from ome_zarr.reader import Reader
from programs import run, started
from sluice_native import programs
from sluice_native.blocks.job import Job
from sluice_native.blocks.recipe import Recipe
from sluice_native.zarr_command.sizes import block_of_round, in_units

COMMAND = "from sluice_native.programs import zarr; zarr()"
# The command, which logs each write and each count, and is killed as it begins one more than given.
SPIED = f"""
import os, signal, sys, threading
from sluice_native.zarr_command import scheduler, storage
from sluice_native.blocks.work import Work
scheduler.CPU_COUNT, left = 1, [int(sys.argv.pop(1))]
def spy(owner, name, describe):
    real = getattr(owner, name)
    def spied(*arguments):
        if left[0] == 0: os.kill(os.getpid(), signal.SIGKILL)
        left[0] -= 1
        print(name, describe(*arguments), flush=True)
        return real(*arguments)
    setattr(owner, name, spied)
spy(storage, "write", lambda path, part, _: (path.name, part))
spy(Work, "count", lambda work, _, part, *rest: (work.number, part))
{COMMAND}
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs it in this process, from in.zarr to out.zarr, and gives what it said."""

    def said(flags, status=0, paths="in.zarr -o out.zarr"):
        monkeypatch.setattr(sys, "argv", ["sluice-zarr", *paths.split(), *flags.split()])
        with pytest.raises(SystemExit) as ended:
            programs.zarr()
        text = capsys.readouterr().err
        assert ended.value.code == status, text
        return text

    return said


def noise(*shape):
    return np.random.default_rng(0).integers(0, 4000, shape).astype("u2")


def plain(data, chunks=None, **more):
    return zarr.create_array("in.zarr", data=data, chunks=chunks or data.shape, **more)


def ome(data, version="0.5", chunks=(1, 1, 4, 16, 16), levels=2):
    """TCZYX, with voxels of 0.5 x 0.5 x 2."""
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    datasets = [
        {
            "path": str(level),
            "coordinateTransformations": [
                {"type": "scale", "scale": [1, 1, 2, 0.5 * 2**level, 0.5 * 2**level]},
                {"type": "translation", "translation": [0, 0, 100, 200, 300]},
            ],
        }
        for level in range(levels)
    ]
    channel = {"color": "00FF00", "window": {"min": 0, "max": 4000, "start": 10, "end": 3000}}
    image = {
        "multiscales": [{"axes": axes, "datasets": datasets}],
        "omero": {"channels": [channel] * data.shape[1], "rdefs": {"defaultZ": data.shape[2] - 1}},
    }
    if version == "0.4":
        image["multiscales"][0]["version"] = version
    group = zarr.create_group(
        "in.zarr",
        zarr_format=2 if version == "0.4" else 3,
        attributes=image if version == "0.4" else {"ome": image | {"version": version}},
    )
    named = {} if version == "0.4" else {"dimension_names": list("tczyx")}
    for level in range(levels):
        shrunk = data[..., :: 2**level, :: 2**level]
        group.create_array(str(level), data=shrunk, chunks=chunks, **named)
    return group


def opened():
    """The levels and the metadata, as ome-zarr reads them."""
    node = next(Reader(parse_url("out.zarr"))())
    return [level.compute() for level in node.data], node.metadata


def names():
    return sorted(path.name for path in Path().iterdir())


def halved(level):
    """An odd side ends in a mean of fewer samples."""
    even = np.pad(level, [(0, 0)] * 3 + [(0, n % 2) for n in level.shape[3:]], "edge")
    *outer, height, width = even.shape
    return even.reshape(*outer, height // 2, 2, width // 2, 2).mean((-3, -1)).round()


def by_channel(data, steps, **options):
    volumes = sluice.filter(data.reshape(-1, *data.shape[2:]), steps, layout="NDHW", **options)
    return volumes.reshape(*data.shape[:2], *volumes.shape[1:])


@pytest.mark.parametrize(
    "storage",
    [
        {"zarr_format": 2, "order": "F", "compressors": numcodecs.Zlib(3), "fill_value": 7},
        {
            "zarr_format": 2,
            "compressors": None,
            "fill_value": None,
            "filters": [numcodecs.Delta("u2")],
            "chunk_key_encoding": {"name": "v2", "separator": "/"},
        },
        {
            "shards": (8, 16, 16),
            "compressors": zarr.codecs.GzipCodec(level=2),
            "dimension_names": list("zyx"),
        },
        {
            "shards": {"shape": (8, 16, 16), "index_location": "start"},
            "filters": [zarr.codecs.TransposeCodec(order=(2, 1, 0))],
        },
    ],
)
def test_an_array_is_stored_as_its_input(command, storage):
    data = noise(11, 30, 37)
    given = plain(data, (4, 8, 8), attributes={"by": "me"}, **storage)
    assert command("--volume -f median --border wrap --block 12 -q") == ""
    result = zarr.open("out.zarr", mode="r")
    assert result.metadata.to_dict() == given.metadata.to_dict()
    np.testing.assert_array_equal(
        result, sluice.filter(data, "median", layout="DHW", border="wrap")
    )
    assert names() == ["in.zarr", "out.zarr"]


@pytest.mark.parametrize(
    ("shape", "flags", "layout", "steps"),
    [
        ((3, 20, 30), "", "NHW", "contrast rotate:cw=90"),
        ((20, 30, 3), "", "HWC", "grey resize:factor=0.4"),
        ((20, 30), "", "HW", "rgb clahe:tiles=2"),
        ((6, 20, 30), "--volume", "DHW", "threshold:value=otsu project:method=mean"),
        ((6, 20, 3), "--volume", "DHW", "median"),
        ((2, 20, 30), "--axes cyx", "CHW", "median:channel=1"),
    ],
)
def test_the_axes_of_a_plain_array(command, shape, flags, layout, steps):
    data = noise(*shape)
    plain(data, (8,) * data.ndim)
    command(f"{flags} --block 8 --type f32 --nodata 7 -f {steps.replace(' ', ' -f ')}")
    want = sluice.filter(data, steps.split(), layout=layout, dtype="f4", nodata=7)
    np.testing.assert_allclose(zarr.open("out.zarr")[:], want, atol=0.01, strict=True)


@pytest.mark.parametrize(
    "axes", ["t y x", "Time Y X", "ch y x", "rgb y x", "c y x", "angle y x", "time row column"]
)
def test_a_named_axis_is_not_guessed_to_be_the_depth(command, axes):
    plain(noise(5, 8, 8), dimension_names=axes.split())
    assert "say which with --axes" in command("--volume", 2)
    command("--volume --axes zyx")


@pytest.mark.parametrize("axes", ["Z Y X", "depth y x", "y Slice x", "plane row column"])
def test_names_of_the_depth(command, axes):
    data = noise(5, 8, 9)
    plain(data, dimension_names=axes.split())
    command("--volume -f project")
    np.testing.assert_array_equal(zarr.open("out.zarr"), data.max(int("Slice" in axes)))


def test_a_sum_of_int8_is_float32(command):
    plain(np.full((4, 2, 3), 100, "i1"))
    command("--volume -f project:method=sum")
    np.testing.assert_array_equal(zarr.open("out.zarr")[:], np.full((2, 3), 400, "f4"), strict=True)


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("FixedScaleOffset", {"offset": 0, "scale": 1, "dtype": "f4", "astype": "u1"}),
        ("AsType", {"encode_dtype": "u1", "decode_dtype": "f4"}),
        ("Quantize", {"digits": 1, "dtype": "f4"}),
        ("BitRound", {"keepbits": 3}),
        ("Delta", {"dtype": "f4", "astype": "f2"}),
    ],
)
def test_lossy_filters_are_dropped(command, version, name, settings):
    codec = getattr(numcodecs if version == 2 else zarr.codecs.numcodecs, name)(**settings)
    plain(np.full((8, 8), 4, "f4"), zarr_format=version, filters=[codec])
    assert f"{name.lower()} could spoil" in command("-f identity:offset=-1000.015625")
    np.testing.assert_array_equal(zarr.open("out.zarr"), -996.015625)


@pytest.mark.parametrize(
    ("step", "chunk", "side", "block", "part"),
    [
        (np.ones((31,) * 3), (1, 2048, 2048), None, (32, 1024, 2048), (32, 2048, 2048)),
        ("project", (1, 2048, 2048), None, (1, 256, 512), (1, 2048, 2048)),
        ("project", (1, 256, 256), None, (1, 256, 256), (1, 256, 256)),
        ("box", (1, 2048, 2048), 256, (8, 2048, 1024), (8, 2048, 2048)),
        ("box", (1, 2048, 2048), 64, (1, 512, 512), (1, 2048, 2048)),
        ("box", (64, 64, 64), 256, (256, 256, 256), (256, 256, 256)),
    ],
)
def test_blocks_suit_the_halo_and_the_chunks(step, chunk, side, block, part):
    job = Job(Recipe.of([step], {}, True), {"D": 1500, "H": 2048, "W": 2048}, "uint16")
    unit = dict(zip("DHW", chunk, strict=True))
    size = block_of_round(job.result, unit, side, {})
    assert tuple(size.values()) == block
    assert tuple(in_units(size, unit, job.result.lengths).values()) == part


def test_one_channel_alone_is_measured(command):
    data = noise(2, 20, 30)
    plain(data, (2, 8, 8), dimension_names=["channel", "y", "x"])
    command("-f threshold:value=otsu,channel=1 --block 8")
    want = [data[0], sluice.filter(data[1], "threshold:value=otsu")]
    np.testing.assert_array_equal(zarr.open("out.zarr"), want)


def test_kernel_files_and_a_server(command, server):
    data, taps = noise(6, 20, 30), noise(3, 3, 5) / 9e4
    plain(data, (4, 16, 16))
    np.save("psf.npy", taps)
    Path("row.txt").write_text("0.25 0.5 0.25\n")
    steps = "-f kernel:file=psf.npy -f kernel:file=row.txt"
    command(f"--volume {steps} --type f32 --block 16 --server {server.address}")
    want = sluice.filter(data, [taps, np.array([0.25, 0.5, 0.25])], layout="DHW", dtype="f4")
    np.testing.assert_allclose(zarr.open("out.zarr")[:], want, rtol=1e-5)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_an_ome_image_keeps_its_axes_and_gets_a_new_pyramid(command, version):
    data = noise(2, 2, 3, 21, 35)
    ome(data, version, levels=3).create_group("labels")
    said = command("-f median:channel=1 --block 16")
    assert "warning: only the image was carried over, and not its labels" in said
    levels, metadata = opened()
    want = data.copy()
    want[:, 1] = by_channel(data, "median:planes=1")[:, 1]
    for level in levels:
        np.testing.assert_array_equal(level, want)
        want = halved(level)
    assert [axis["name"] for axis in metadata["axes"]] == list("tczyx")
    scale, translation = metadata["coordinateTransformations"][2]
    assert (scale["scale"], translation["translation"]) == (
        [1, 1, 2, 2, 2],
        [0, 0, 100, 200.75, 300.75],
    )
    assert zarr.open("out.zarr").metadata.zarr_format == (2 if version == "0.4" else 3)


@pytest.mark.parametrize(
    "steps",
    [
        "crop:width=16,height=8,x=5,y=3,depth=4,z=1 -f bin:size=2",
        "resize:width=16,height=12,depth=3,method=area",
        "pad:width=40,height=30,planes=1 -f crop:width=8,height=8,x=10,y=10",
        "project:method=mean",
    ],
)
def test_every_sample_lies_where_its_metadata_says(command, steps):
    # Each channel holds the position of its voxels along one axis.
    grid = np.indices((6, 24, 32), "f4").T * [2, 0.5, 0.5] + [100, 200, 300]
    ome(grid.T[None].astype("f4"))
    command(f"--volume -f {steps}")
    levels, metadata = opened()
    for level, (scale, translation) in zip(
        levels, metadata["coordinateTransformations"], strict=True
    ):
        places = np.indices(level.shape[2:]).T * scale["scale"][2:] + translation["translation"][2:]
        np.testing.assert_allclose(level[0], places.T, atol=1e-3)
    assert zarr.open("out.zarr").attrs["ome"]["omero"]["rdefs"]["defaultZ"] == len(level[0, 0]) - 1


@pytest.mark.parametrize(
    "omero",
    [
        {"channels": None, "rdefs": None},
        {"channels": [None], "rdefs": {"defaultZ": None}},
        {"channels": [{"window": None}]},
        {"channels": [{"window": {"min": None}}]},
    ],
)
def test_nulls_in_omero_are_carried_over(command, omero):
    group = ome(noise(1, 1, 4, 8, 8))
    group.attrs["ome"] = group.attrs["ome"] | {"omero": omero}
    command("--volume -f identity:scale=2")
    assert zarr.open("out.zarr").attrs["ome"]["omero"] == omero


@pytest.mark.parametrize(
    "said",
    [
        {},
        {"coordinateTransformations": None},
        {"coordinateTransformations": [{"type": "scale", "scale": [1] * 5}]},
    ],
)
def test_shapes_give_the_factors_that_scales_do_not(command, said):
    data = noise(1, 1, 2, 5, 35)
    group = ome(data)
    image = group.attrs["ome"]
    image["multiscales"][0]["datasets"] = [{"path": path} | said for path in "01"]
    group.attrs["ome"] = image
    assert command("-q") == ""
    (_, second), metadata = opened()
    np.testing.assert_array_equal(second, halved(data))
    assert metadata["coordinateTransformations"][1][0]["scale"] == [1, 1, 1, 2, 2]


def test_what_metadata_cannot_follow_gets_a_warning(command):
    ome(noise(1, 1, 4, 16, 32))
    assert "4 times as deep as they are wide" in command("--volume -f gaussian")
    assert "warning" not in command("--overwrite --volume -f gaussian:sigma_z=1,scale=2")
    assert opened()[1]["contrast_limits"] == [pytest.approx([20, 6000])]
    assert "omero's windows" in command("--overwrite -f contrast")
    assert "turned or flipped" in command(
        "--overwrite -f resize:width=8,height=16,stretch=1 -f rotate:cw=90"
    )
    assert opened()[1]["coordinateTransformations"][0][0]["scale"] == [1, 1, 2, 2, 0.5]
    shutil.rmtree("in.zarr")
    plain(np.full((8, 8), 2**30 + 1, "i4"), attributes={"origin": [1, 2]})
    said = command("--overwrite -f bin")
    assert "copied as they are: origin" in said
    assert "digits" in said


@pytest.mark.parametrize(("dtype", "nodata"), [("u2", 9), ("i4", -99999999), ("f8", -9999.9)])
def test_missing_samples_keep_their_value_and_stay_out_of_a_pyramid(command, dtype, nodata):
    data = np.full((1, 1, 1, 4, 4), 50, dtype)
    data[..., :3, :2] = nodata
    ome(data)
    command(f"-f dilate --nodata {nodata}")
    (first, second), _ = opened()
    np.testing.assert_array_equal(first, data)
    assert second.ravel().tolist() == [nodata, 50, 50, 50]


def test_a_killed_run_is_finished_without_redoing_anything(command):
    data = noise(1, 1, 4, 48, 64)
    data[..., :32, :] = 0  # These chunks are all fill value, and get no file.
    ome(data)
    flags = ["in.zarr", "-o", "out.zarr", "--volume", "-f", "contrast", "--block", "16"]

    def spied(count, status):
        done = run(sys.executable, "-c", SPIED, str(count), *flags)
        assert done.returncode == status, done.stderr
        return done.stdout.splitlines()

    # There are 12 blocks to count, 12 to filter, and 4 in the second level.
    done = spied(12 + 9, -signal.SIGKILL)
    assert not Path("out.zarr").exists()
    assert "another input, chain or --block" in command("--volume -f contrast:low=1 --block 16", 2)
    done += spied(3 + 2, -signal.SIGKILL)
    written = {
        path.stat().st_ino: path.stat().st_mtime_ns
        for path in Path().glob("out*/*/result/*/c/*/*/*/*/*")
    }
    done += spied(-1, 0)
    assert len(done) == len(set(done)) == 28
    files = {
        path.stat().st_ino: path.stat().st_mtime_ns
        for path in Path().glob("out.zarr/*/c/*/*/*/*/*")
    }
    assert len(files) < 16
    assert written
    assert written.items() <= files.items()
    (first, second), _ = opened()
    np.testing.assert_array_equal(first, by_channel(data, "contrast"))
    np.testing.assert_array_equal(second, halved(first))


def test_a_run_that_had_named_its_result_is_finished(command, monkeypatch):
    plain(noise(8, 8))
    command("-f box")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda _: sys.exit(137))
        command("--overwrite", 137)
    assert "1 of 1 parts were done already" in command("--overwrite")
    np.testing.assert_array_equal(zarr.open("out.zarr"), noise(8, 8))
    assert names() == ["in.zarr", "out.zarr"]


def test_a_cluster_finishes_though_a_worker_is_killed(command, cluster):
    data = noise(1, 2, 8, 48, 64)
    ome(data)

    def die_half_way():
        from sluice_native.zarr_command import storage

        write, count = storage.write, iter(range(1000))

        def last_write(path, *arguments):
            write(path, *arguments)
            if next(count) == 10:
                (path / "0.left.partial").touch()
                os.kill(os.getpid(), signal.SIGKILL)

        storage.write = last_write
        return os.getpid()

    (victim,) = cluster.run(die_half_way, workers=[min(cluster.nthreads())]).values()
    command(f"--volume -f median -f contrast --block 8 --scheduler {cluster.scheduler.address}")
    assert victim not in cluster.run(os.getpid).values()
    assert not list(Path().rglob("*.partial"))
    (first, second), _ = opened()
    np.testing.assert_array_equal(first, by_channel(data, ["median", "contrast"]))
    np.testing.assert_array_equal(second, halved(first))


def test_a_changed_input_is_not_mixed_in(command):
    given = plain(noise(32, 32), (8, 8))
    Path("in.zarr/c/3/3").write_bytes(b"damaged")
    assert "a chunk cannot be read in the region [24:32, 24:32]" in command("--block 8", 1)
    assert not Path("out.zarr").exists()
    given[:] = 5
    assert "another input" in command("--block 8", 2)
    with Path("out.zarr.partial/sluice-zarr.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run is writing" in command("--block 8 --overwrite", 2)
    command("--block 8 --overwrite")
    np.testing.assert_array_equal(zarr.open("out.zarr"), 5)


def test_nothing_is_overwritten_silently(command):
    plain(noise(8, 8))
    command("")
    assert "use --overwrite" in command("-f box", 2)
    Path("notes").mkdir()
    Path("notes/mine.txt").touch()
    Path("link").symlink_to("in.zarr")
    for out in ("in.zarr", "in.zarr/inner", "link", "."):
        assert "over the input" in command("--overwrite", 2, f"in.zarr -o {out}")
    assert "is no Zarr" in command("--overwrite", 2, "in.zarr -o notes")
    Path("notes").rename("new.partial")
    assert "in the way" in command("--overwrite", 2, "in.zarr -o new")
    np.testing.assert_array_equal(zarr.open("out.zarr"), noise(8, 8))


@pytest.mark.parametrize("linked", ["0", "1", "0/c"])
def test_what_the_input_links_to_is_not_overwritten(command, linked):
    data = noise(1, 1, 4, 8, 8)
    ome(data)
    inner = Path("in.zarr", linked)
    zarr.create_group("raw.zarr")
    inner.symlink_to(inner.rename("raw.zarr/kept").resolve())
    for out in ("raw.zarr", "raw.zarr/kept"):
        assert "over the input" in command("--overwrite -f box", 2, f"in.zarr -o {out}")
    command("")
    np.testing.assert_array_equal(opened()[0][0], data)


def test_a_sparse_input_may_fill_the_disk(command, monkeypatch):
    given = zarr.create_array(
        "in.zarr", shape=(200, 200), chunks=(50, 50), dtype="u2", compressors=None
    )
    given[0, 0] = 1
    usage = shutil.disk_usage(".")._replace(free=30_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "warning: the result is 78.12 kiB in full" in command("-f identity:offset=100")


def test_too_little_memory_or_disk_is_found_before_the_work(command, cluster, monkeypatch):
    zarr.create_array("in.zarr", shape=(10**6, 10**6), chunks=(1000, 1000), dtype="f4")
    assert "this machine has" in command("-f box --block 1000000", 1)
    said = command(f"-f box --block 30000 --scheduler {cluster.scheduler.address}", 1)
    assert "each thread of the worker" in said
    plain(noise(100, 100), compressors=None, overwrite=True)
    usage = shutil.disk_usage(".")._replace(free=30_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "its disk has" in command("--type f32", 2)
    assert names() == ["in.zarr"]
    command("")


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ({"plate": {}}, "it is a plate"),
        ({"bioformats2raw.layout": 3}, "a series of images"),
        ({"multiscales": [], "image-label": {}}, "it holds labels"),
        ({"multiscales": [{"version": "0.3"}]}, "OME-Zarr 0.3"),
        ({"multiscales": [{"version": "0.4"}]}, "metadata cannot be read"),
        ({}, "no OME-Zarr image"),
    ],
)
def test_groups_that_are_refused(command, attributes, said):
    zarr.create_group("in.zarr", zarr_format=2, attributes=attributes)
    assert said in command("", 1)


def test_other_failures_have_the_statuses_of_sluice_filter(command):
    assert "no such folder" in command("", 1)
    Path("in.zarr").mkdir()
    assert "no Zarr array" in command("", 1)
    plain(noise(8, 8))
    assert "gaussian" in command("-f gausian", 2)
    assert command("-f project", 2).endswith("; use --volume\n")
    assert "kernel file none.npy" in command("-f kernel:file=none.npy", 2)
    assert "needs a z axis" in command("--volume", 2)
    assert "2 different letters" in command("--axes zyx", 2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "no answer" in command(f"--server 127.0.0.1:{closed.getsockname()[1]}", 3)
    assert names() == ["in.zarr"]


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_terminal_gets_progress(cluster, on_cluster):
    flags = ["in.zarr", "-o", "out.zarr", *["--scheduler", cluster.scheduler.address] * on_cluster]
    plain(noise(8, 8))
    ours, theirs = pty.openpty()
    said = b""
    with started(sys.executable, "-c", COMMAND, *flags, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):  # It has ended.
            while chunk := os.read(ours, 1000):
                said += chunk
    os.close(ours)
    assert b"100%" in said
    assert b"wrote out.zarr, 8x8 uint16" in said
