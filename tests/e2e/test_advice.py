"""A failure names the setting to change by the flag of the command that was run."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from pictures import save
from programs import Server, run

NODATA = "u8 samples cannot hold the no-data value -9999"


@pytest.fixture(autouse=True)
def _a_map_with_no_data(source: Path) -> None:
    save(source / "map.tif", np.full((8, 8), -9999, np.float32))


@pytest.mark.parametrize("name", ["times.json", "times.csv"])
def test_filter_and_its_timings(server: Server, source: Path, out: Path, name: str) -> None:
    flags = ["-f", "box", "--nodata=-9999", "--type=u8", "--timings", out / name]
    done = server.filter(source, "-o", out, *flags, status=1)
    assert done.stderr == f"sluice: {source / 'map.tif'}: {NODATA}; choose another --type\n"
    with (out / name).open(newline="") as file:
        (row,) = json.load(file) if name.endswith("json") else csv.DictReader(file)
    assert row["message"] == f"{NODATA}; choose another --type"
    assert row["field"] == ("--type" if name.endswith("json") else "'--type")


def test_the_preview(server: Server, source: Path, tmp_path: Path) -> None:
    flags = ["-f", "box", "--nodata=-9999", "--type=u8", "--preview", tmp_path / "sheet.png"]
    done = server.filter(source, *flags, status=1)
    assert f"not in the preview: {NODATA}; choose another --type\n" in done.stderr


def test_load_and_its_page(server: Server, source: Path, tmp_path: Path) -> None:
    page = tmp_path / "load.html"
    flags = ["--nodata=-9999", "--output-type=u8", "--count=1", "--concurrency=1", "--warmup=0"]
    done = run(
        "sluice", "load", "--server", server.address, "--input", source, *flags, "--report", page
    )
    assert done.returncode == 1
    for text in (done.stderr, page.read_text()):
        assert f"{NODATA}; choose another --output-type)" in text


def test_a_local_failure_has_its_own_status(server: Server, source: Path, out: Path) -> None:
    (out / "map.tif").mkdir(parents=True)
    times = out / "times.json"
    server.filter(
        source, source / "absent.png", "-o", out, "-f", "box", "--timings", times, status=1
    )
    rows = json.loads(times.read_text())
    assert {(Path(row["name"]).name, row["status"], row["field"]) for row in rows} == {
        ("map.tif", "unwritable", None),
        ("absent.png", "unreadable", None),
    }
