"""A row of the table of formats that is incomplete, or has no codec, must stop the build."""

import json
import sys
from pathlib import Path

import pytest
from programs import run

ROOT = Path(__file__).parents[2]


@pytest.fixture
def table():
    return json.loads((ROOT / "common/formats/formats.json").read_bytes())


def generate(table, folder):
    (folder / "formats.json").write_text(json.dumps(table))
    generator = ROOT / "tools/generate_format_tables.py"
    return run(sys.executable, generator, folder / "formats.json", ROOT / "codecs", folder)


def test_every_folder_of_a_format_has_its_row(table, tmp_path):
    folders = {path.name for path in (ROOT / "codecs").iterdir() if path.is_dir()}
    assert set(generate(table, tmp_path).stdout.split(";")) == folders - {
        "compression",
        "gpu",
        "metadata",
        "planning",
        "support",
    }


def test_a_row_without_a_folder(table, tmp_path):
    table["formats"]["later"] = table["formats"]["png"]
    done = generate(table, tmp_path)
    assert done.returncode != 0
    assert "later has no codec" in done.stderr


@pytest.mark.parametrize("fact", ["signature", "output", "lossy"])
def test_a_row_that_leaves_a_fact_out(table, tmp_path, fact):
    row = table["formats"]["webp"]
    del (row if fact in row else row["output"])[fact]
    done = generate(table, tmp_path)
    assert done.returncode != 0
    assert f"webp does not state: {fact}" in done.stderr
