"""Real photographs, against the same job done by SciPy in float64."""

import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pictures import Pixels, files_in, load
from programs import Server, coded_on_gpu, require_gpu, serve
from scipy import ndimage

PHOTOS = Path(os.environ.get("SLUICE_CORPUS", "corpus")) / "photos"

pytestmark = pytest.mark.skipif(not PHOTOS.is_dir(), reason=f"no corpus at {PHOTOS}")


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def backend(request: pytest.FixtureRequest) -> Iterator[tuple[str, Server]]:
    if request.param == "cuda":
        require_gpu()
    with serve("--backend", request.param) as server:
        yield request.param, server


def check_photos(
    backend: tuple[str, Server], out: Path, steps: list[str], reference: Callable[[Pixels], Pixels]
) -> None:
    name, server = backend
    timings = out.with_suffix(".json")
    flags = [word for step in steps for word in ("-f", step)]
    done = server.filter(PHOTOS, "-o", out, *flags, "--format", "png", "--timings", timings)

    photos = sorted(PHOTOS.iterdir())
    assert photos
    assert files_in(out) == sorted(photo.stem + ".png" for photo in photos)
    for photo in photos:
        want = np.clip(reference(load(photo).astype(np.float64)), 0, 255)
        got = load(out / (photo.stem + ".png"))
        assert got.shape == want.shape, photo.name
        assert np.abs(got - want).max() <= 1, photo.name

    assert f"Back end: {name}" in done.stdout
    assert (min(coded_on_gpu(done.stdout)) > 0) == (name == "cuda")
    rows = json.loads(timings.read_text())
    assert len(rows) == len(photos)
    for row in rows:
        assert len(row["implementations"]) == len(steps)
        assert row["kernel_ms"] > 0
        if name == "cuda":
            assert "cpu" not in row["implementations"]
        else:
            assert set(row["implementations"]) == {"cpu"}


def test_gaussian_then_sharpen(backend: tuple[str, Server], out: Path) -> None:
    def reference(photo: Pixels) -> Pixels:
        gaussian = partial(ndimage.gaussian_filter, mode="mirror", truncate=3, axes=(0, 1))
        blurred = gaussian(photo, sigma=2)
        return np.asarray(2 * blurred - gaussian(blurred, sigma=1))

    check_photos(backend, out, ["gaussian:sigma=2", "sharpen"], reference)


def test_dense_11x11_kernel_file(backend: tuple[str, Server], out: Path, tmp_path: Path) -> None:
    # Lopsided and of full rank, so that neither a flip nor a separable shortcut passes.
    taps = np.random.default_rng(11).uniform(-0.5, 1, (11, 11))
    taps /= taps.sum()
    np.savetxt(tmp_path / "taps.txt", taps)

    def reference(photo: Pixels) -> Pixels:
        weights = taps if photo.ndim == 2 else taps[..., None]
        return np.asarray(ndimage.correlate(photo, weights, mode="mirror"))

    check_photos(backend, out, [f"kernel:file={tmp_path / 'taps.txt'}"], reference)
