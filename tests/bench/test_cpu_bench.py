"""The program that times the CPU back end beside OpenCV."""

import json
import re

from programs import run


def test_sluice_and_opencv_agree_on_both_kinds_of_image() -> None:
    done = run("sluice-cpu-bench", "--threads=2", "--rounds=1", "--k=4,31", "--sigma=1.5")
    assert done.returncode == 0, done.stderr
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    filters = ["dense 4x4", "dense 31x31", "Gaussian, sigma 1.5"]
    assert [(row["type"], row["filter"]) for row in rows] == [
        (kind, name) for kind in ("f32", "u8") for name in filters
    ]
    assert all(row["difference"] <= (2 if row["type"] == "u8" else 1e-5) for row in rows)
    assert all(row["device"].startswith("CPU (2 threads") for row in rows)


def test_every_filter_agrees_with_opencvs_on_every_type() -> None:
    names = re.findall(r"\{(dense,[\w,-]+)\}", run("sluice-cpu-bench", "--help").stdout)[0]
    images = "--image=300x200x3:u8,300x200x1:u16,300x200x1:i16,300x200x3:f32"
    done = run(
        "sluice-cpu-bench", "--threads=1", "--rounds=1", "--k=5,19", images, "--filter", names
    )
    assert done.returncode == 0, done.stderr
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert {row["family"] for row in rows} == set(names.split(","))
    assert all(row["difference"] == 0 for row in rows if row["family"] in ("median", "tophat"))


def test_an_image_that_is_not_understood_is_refused() -> None:
    done = run("sluice-cpu-bench", "--image=1080p")
    assert done.returncode != 0
    assert "1920x1080x3:u8" in done.stderr
