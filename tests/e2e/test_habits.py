"""A step that a user of OpenCV or SciPy likely meant otherwise gives one warning."""

from pathlib import Path

import numpy as np
import pytest
from pictures import load, noise, repeat, save
from programs import Filter, Server


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("-f gaussian:size=21", "its sigma is 1 at any size; OpenCV would take sigma=3.5"),
        ("-f gaussian:size=5x5,sigma=0", "its sigma is 0 at any size; OpenCV would take sigma=1.1"),
        ("-f gaussian:size=21,sigma=1", ""),
        ("-f gaussian:size=3", ""),
        ("-f box -f sobel", "its negative results become 0"),
        ("-f laplacian --type u16", "its negative results become 0"),
        ("-f sobel:abs=1", ""),
        ("-f sobel:offset=128", ""),
        ("-f sobel:axis=magnitude", ""),
        ("-f sobel --type i16", ""),
        ("-f sobel -f identity:abs=1", ""),
        ("-f bilateral", ""),
    ],
)
def test_once_for_a_folder(server: Server, source: Path, out: Path, flags: str, advice: str):
    repeat(save(source / "0.tif", noise()), 20)
    said = server.filter(source, "-o", out, *flags.split()).stderr
    assert len(said.splitlines()) == bool(advice)
    assert advice in said


@pytest.mark.parametrize(
    ("top", "step", "warned"),
    [(255, "bilateral", True), (1, "bilateral", False), (255, "bilateral:sigma_color=0.1", False)],
)
def test_bilateral_on_floats(through: Filter, source: Path, top: int, step: str, warned: bool):
    np.save(source / "a.npy", (noise() * (top / 255)).astype("f4"))
    assert ("suits floats from 0 to 1" in through(source / "a.npy", step=step)[1]) == warned


def test_a_sigma_of_0_changes_nothing(through: Filter, source: Path):
    result, said = through(save(source / "a.png", noise()), step="gaussian:sigma=0")
    assert np.array_equal(load(result), noise())
    assert not said
