"""Runs the manual's examples as they stand, but for the address."""

import base64
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from fixtures import examples
from pictures import load, noise, save
from programs import run
from samples import assert_matches
from scipy import ndimage


def blurred(pixels):
    return ndimage.gaussian_filter(pixels / 1, 2, mode="mirror", radius=6, axes=(0, 1))


@pytest.fixture(autouse=True)
def _folder_with_a_photo(tmp_path, monkeypatch):
    save(tmp_path / "photo.png", noise())
    monkeypatch.chdir(tmp_path)


def test_grpcurl(server):
    row, file = (run("bash", "-ec", code) for code in examples("api.md", "sh", server.address))
    assert (row.stderr, file.stderr) == ("", "")
    assert list(base64.b64decode(json.loads(row.stdout)["image"])) == [0, 30, 20, 10, 0]
    assert_matches(load(Path("blurred.png")), blurred(noise()))


def test_python(server, secrets, capsys):
    shutil.copytree(secrets, ".", dirs_exist_ok=True)
    Path("empty.png").touch()
    names = {}
    for code in examples("python.md", "python", server.address):
        if "import torch" not in code:  # It is not in the environment.
            exec(code, names)
    assert_matches(names["blurred"], blurred(names["image"]))
    assert names["edges"].dtype == np.float32
    assert load(Path("photo.webp")).shape == noise().shape
    assert "empty.png not_an_image" in capsys.readouterr().out
