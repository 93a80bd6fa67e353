"""The program that times the CPU back end beside OpenCV."""

import json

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
