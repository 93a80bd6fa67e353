"""Runs the manual's examples as they stand."""

from pathlib import Path

import pytest
import sluice
from fixtures import examples
from pictures import noise, save


@pytest.fixture(autouse=True)
def _folder_of_photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for index in range(3):
        save(Path(f"photos/{index}.jpg"), noise(300, 400 + index, 3))
    yield
    sluice.set_threads(0)


def run_examples(page, count=None):
    names = {}
    for code in examples(page, "python", "")[:count]:
        exec(code, names)
    return names


def test_the_first_example_of_arrays():
    names = run_examples("arrays.md", 1)
    assert names["crisp"].shape == names["image"].shape
    assert names["crisp"].std() < names["image"].std() / 2


def test_arrays(torch):
    names = run_examples("arrays.md")
    assert torch.equal(names["blurred"], names["blur"](names["batch"]))
    assert names["blur"].halo == (0, 0, 8, 8)


def test_batches(torch):
    names = run_examples("batches.md")
    assert names["names"] == ["0.jpg", "1.jpg", "2.jpg"]
    assert (names["images"].shape, names["images"].is_cuda) == ((3, 3, 224, 224), True)
