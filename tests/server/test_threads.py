"""How many cores the server uses."""

import json
import os
from pathlib import Path

import numpy as np
from pictures import noise
from programs import run, serve


def test_the_default_is_the_cores_that_it_may_run_on() -> None:
    core = min(os.sched_getaffinity(0))
    with serve("--backend=cpu", preexec_fn=lambda: os.sched_setaffinity(0, [core])) as server:
        info = json.loads(run("sluice", "info", "--json", "--server", server.address).stdout)
    assert (info["limits"]["threads"], info["codec_threads"]) == (1, 1)
    assert info["devices"][0].startswith("CPU (1 thread, ")


def test_the_count_of_threads_changes_no_bit_of_a_result(tmp_path: Path) -> None:
    np.save(tmp_path / "in.npy", noise(701, 1024, 3).astype(np.float32))
    steps = ["-f", "median", "-f", "sharpen", "-f", "disk:radius=20", "-f", "gaussian:sigma=3"]
    results = set()
    for threads in (1, 7):
        with serve("--backend=cpu", f"--threads={threads}") as server:
            out = tmp_path / f"{threads}.npy"
            assert (
                f"CPU ({threads} thread"
                in server.filter(tmp_path / "in.npy", "-o", out, *steps).stdout
            )
            results.add(out.read_bytes())
    assert len(results) == 1


def test_there_are_no_more_codec_threads_than_threads() -> None:
    with serve("--backend=cpu", "--threads=2", "--codec-threads=16") as server:
        info = json.loads(run("sluice", "info", "--json", "--server", server.address).stdout)
    assert info["codec_threads"] == 2
