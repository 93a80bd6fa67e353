"""sluice.ray.Filter on a cluster of two nodes, which ray_jobs.py runs."""

import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from programs import environment, run, succeed
from references import assert_matches, correlated, noise

# Ray looks for outside addresses by itself, so it gets a network with only loopback. Its processes
# have a namespace too, so that none outlasts the script.
NAMESPACES = "--user", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"
JOBS = "unshare", *NAMESPACES, sys.executable, "-B", Path(__file__).with_name("ray_jobs.py")

STEPS = "box:size=3", "flip:direction=horizontal"
# The first batches are stacks, and the later ones are ragged.
PHOTOS = {f"{n:02}.png": noise(40, 50 + n * (n >= 16), 3, dtype="uint8", seed=n) for n in range(32)}


def assert_filtered(row):
    photo = PHOTOS[Path(row["path"]).name]
    assert row["image"].dtype == np.uint8
    assert_matches(row["image"], correlated(photo, "HWC", np.full((3, 3), 1 / 9))[:, ::-1])


@pytest.fixture(scope="module")
def outcomes():
    if not shutil.which("unshare"):
        pytest.skip("Ray needs a network namespace, and unshare is missing")
    if (probe := run(*JOBS)).returncode:
        pytest.skip(f"Ray needs a network namespace with only loopback: {probe.stderr.strip()}")
    # The path of pytest's folder is too long for Ray's sockets.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        (folder / "photos").mkdir()
        for photo, pixels in PHOTOS.items():
            Image.fromarray(pixels).save(folder / "photos" / photo)
        # In batches of two, one is all bad, one is half bad, and one is good.
        (folder / "files").mkdir()
        for bad in ("00.png", "01.png", "02.png"):
            (folder / "files" / bad).write_text("some text")
        for good in ("03.png", "20.png", "21.png"):
            shutil.copy(folder / "photos" / good, folder / "files")
        own = {k: v for k, v in environment().items() if not k.startswith("RAY_")}
        succeed(*JOBS, *STEPS, cwd=folder, env=own | {"TMPDIR": name, "HOME": name})
        return pickle.loads((folder / "outcomes").read_bytes())


def test_a_data_set_is_finished_though_a_working_node_is_killed(outcomes):
    rows, held, alive = (outcomes["killed"][key] for key in ("rows", "held", "alive"))
    assert alive == {True: False, False: True}
    assert any(row["doomed"] for row in rows)
    # What it held when it died was done again by the other.
    assert held
    assert [row["doomed"] for row in rows if row["path"] in held] == [False] * len(held)
    assert sorted(Path(row["path"]).name for row in rows) == list(PHOTOS)
    for row in rows:
        assert_filtered(row)


def test_an_actor_has_one_thread_by_default(outcomes):
    assert {row["threads"] for row in outcomes["killed"]["rows"]} == {1}


def test_bad_files_are_recorded_and_the_others_are_filtered(outcomes):
    rows = sorted(outcomes["recorded"], key=lambda row: row["path"])
    assert len(rows) == 6
    for row in rows[:3]:
        assert row["image"] is None
        assert row["error"].startswith(f"{row['path']!r}: ")
    for row in rows[3:]:
        assert row["error"] == ""
        assert_filtered(row)


def test_a_bad_file_fails_the_job_by_name(outcomes):
    assert "files/00.png': " in outcomes["bad file"]


def test_a_wrong_step_fails_the_job_instead_of_restarting_the_actor(outcomes):
    assert "gausian" in outcomes["wrong step"]


def test_an_actor_that_was_given_a_gpu_asks_for_it(outcomes):
    assert "no usable GPU" in outcomes["gpu"]
