"""The files of `calibrate` and --icc on their way from the command to the server."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import files_in, noise, save
from PIL import ImageCms
from programs import Server, require_stamps, run, serve, succeed, wait_until

STEP = "calibrate:dark=dark.npy,flat=flat.tif"


def frames(side: int = 40) -> np.ndarray:
    """Writes two lights, a dark and a flat, and returns what the first light should become."""
    random = np.random.default_rng(0)
    light, dark, flat = (
        random.uniform(low, low + 50, (side, side)).astype("f4") for low in (300, 10, 900)
    )
    for name in ("in/a.npy", "in/b.npy"):
        np.save(name, light)
    np.save("dark.npy", dark)
    tifffile.imwrite("flat.tif", flat)
    return (light - dark) * (flat - dark).mean(dtype="f8") / (flat - dark)


@pytest.fixture(autouse=True)
def _in_a_folder(source: Path, monkeypatch):
    monkeypatch.chdir(source.parent)


def test_references_of_more_than_a_message_serve_every_stream_and_result():
    wanted = frames(1100)
    also = ["--also", "less: calibrate:dark=dark.npy"]
    succeed("sluice", "filter", "in", "-o", "out", "-f", STEP, "--connections", "8", *also)
    np.testing.assert_allclose(np.load("out/b.npy"), wanted, rtol=1e-5)
    np.testing.assert_allclose(
        np.load("less/a.npy"), np.load("in/a.npy") - np.load("dark.npy"), rtol=1e-5
    )


def test_a_file_that_several_results_name_counts_once():
    """Three chains' floats and the file take 16 MiB, and decoding takes 4 more for a while."""
    frames(1000)
    Path("copy.npy").write_bytes(Path("dark.npy").read_bytes())
    step = "calibrate:dark=dark.npy"
    also = [
        f"--also=b1: {step}; box",
        "--also=b2: calibrate:dark=copy.npy; crop:x=0,y=0,width=9,height=1000",
    ]
    also += [f"--also=same{number}: {step}" for number in range(4)]
    with serve("--backend=cpu", "--reference-mib=21") as small:
        small.filter("in", "-o", "out", "-f", step, "--connections", "1", *also)
    wanted = np.load("in/a.npy") - np.load("dark.npy")
    np.testing.assert_array_equal(np.load("same3/a.npy"), wanted)
    np.testing.assert_array_equal(np.load("b2/a.npy"), wanted[:, :9])


def test_a_recipe_file_finds_them_beside_itself(server: Server):
    wanted = frames()
    Path("lab").mkdir()
    for name in ("dark.npy", "flat.tif"):
        Path(name).rename(Path("lab", name))
    Path("lab/steps.txt").write_text("Calibrate: DARK = dark.npy, flat=flat.tif,\n")
    server.filter("in", "-o", "out", "--recipe", "lab/steps.txt")
    np.testing.assert_allclose(np.load("out/a.npy"), wanted, rtol=1e-5)


def test_a_references_no_data_is_missing(server: Server):
    frames()
    dark = np.full((40, 40), 7, "i2")
    dark[3, 4] = -99
    tifffile.imwrite("dark.tif", dark, extratags=[(42113, "s", 0, "-99")])
    said = server.filter("in", "-o", "out", "-f", "calibrate:dark=dark.tif").stderr
    assert "a reference is missing there" in said
    assert np.argwhere(np.load("out/a.npy") == np.load("in/a.npy")).tolist() == [[3, 4]]


def test_skip_existing_goes_by_their_bytes_and_not_their_names(server: Server):
    require_stamps(Path())
    frames()
    server.filter("in", "-o", "out", "-f", STEP)
    Path("dark.npy").rename("moved.npy")
    again = ["in", "-o", "out", "-f", STEP.replace("dark.npy", "moved.npy"), "--skip-existing"]
    assert server.filter(*again).stderr == ""
    np.save("moved.npy", np.load("moved.npy") + 1)
    assert "another chain" in server.filter(*again).stderr


def test_a_profile_counts_for_skip_existing_and_is_never_overwritten(server: Server):
    require_stamps(Path())
    save(Path("in/a.png"), noise())
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Path("own.icc").write_bytes(profile)
    server.filter("in", "-o", "out", "--icc", "own.icc")
    again = ["in", "-o", "out", "--skip-existing"]
    assert server.filter(*again, "--icc", "./own.icc").stderr == ""
    for other in ([], ["--icc", "sRGB"], ["--icc", "own.icc", "--linear"]):
        assert "another chain" in server.filter(*again, *other).stderr
    said = server.filter(*again, "--icc", "own.icc", "--trace", "own.icc", status=2).stderr
    assert "would overwrite an input" in said
    assert "not an ICC profile" in server.filter(*again, "--icc", "in/a.png", status=2).stderr


def test_no_result_replaces_one(server: Server):
    frames()
    said = server.filter("in/a.npy", "-o", "dark.npy", "-f", STEP, status=1).stderr
    assert "would overwrite an input" in said


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("absent.tif", "dark file absent.tif: No such file"),
        ("in", "not a regular file"),
        ("empty.tif", "empty"),
        ("cut.npy", "dark"),
        ("uneven.tif", "pages differ"),
    ],
)
def test_one_that_cannot_be_read_ends_the_command(server: Server, name, words):
    frames()
    Path("empty.tif").touch()
    Path("cut.npy").write_bytes(Path("dark.npy").read_bytes()[:-9])
    for side in (40, 30):
        tifffile.imwrite("uneven.tif", np.ones((side, side), "u2"), append=True)
    said = server.filter("in", "-o", "out", "-f", f"calibrate:dark={name}", status=2).stderr
    assert words in said
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("flag", "compression"),
    [
        ("--reference-mib=2", None),
        ("--reference-mib=2", "zlib"),
        ("--max-image-mib=1", None),
        ("--max-megapixels=1", "zlib"),
    ],
)
def test_one_past_a_limit_is_refused_by_its_flag(flag, compression):
    frames()
    tifffile.imwrite("dark.tif", np.zeros((1500, 1500), "u2"), compression=compression)
    with serve("--backend=cpu", flag) as small:
        said = small.filter("in", "-o", "out", "-f", "calibrate:dark=dark.tif", status=2).stderr
        assert f"({flag.partition('=')[0]})" in said
        wait_until(small.is_idle)


def test_the_command_checks_the_step_without_a_server():
    frames()
    for step in (STEP, "channels:pick=2 0", "box:channel=2"):
        succeed("sluice", "filters", step)
    assert (
        run("sluice", "filter", "in", "-o", "out", "-f", STEP, "--dry-run").stdout.count("\n") == 2
    )
    assert files_in(Path("in")) == ["a.npy", "b.npy"]
