"""Filters arrays through a real server, once on each back end."""

from collections.abc import Callable, Iterator

import numpy as np
import pytest
from pictures import Pixels
from programs import require_gpu
from wire import TYPES, Client, image, pb, recipe, served

Filter = Callable[..., Pixels]


@pytest.fixture(scope="module")
def server() -> Iterator[Client]:
    with served() as client:
        yield client


@pytest.fixture(params=["cpu", "gpu"])
def sluice(server: Client, request: pytest.FixtureRequest) -> Filter:
    if request.param == "gpu":
        require_gpu()

    def run(pixels: Pixels, *steps: str, to: str = "", **options: object) -> Pixels:
        to = to or pixels.dtype.name
        options.setdefault("implementation", "cpu" if request.param == "cpu" else "auto")
        work = recipe(*steps, options=options | {"output_type": f"SAMPLE_TYPE_{TYPES[to]}"})
        result, data = server.filter(work, image(1, pixels))[1]
        if result.HasField("failure"):
            raise ValueError(f"{pb.Reason.Name(result.failure.reason)}: {result.failure.message}")
        assert len(result.implementations) == len(steps)
        assert all(result.implementations)
        got = np.frombuffer(data, to).reshape(result.shape.height, result.shape.width, -1)
        return got[..., 0] if pixels.ndim == 2 and result.shape.channels == 1 else got

    return run


def inline(taps: Pixels) -> str:
    return ";".join(" ".join(map(str, row)) for row in taps)


def samples(dtype: str, *shape: int, seed: int = 0) -> Pixels:
    """Noise over the whole range of an integer type, or from 0 to 1."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.random(shape).astype(dtype)
    if dtype == "bool":
        return random.random(shape) > 0.5
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def assert_rounds(got: Pixels, wanted: Pixels, tolerance: float) -> None:
    """`got` is `wanted` in its type, give or take that much."""
    if got.dtype.kind != "f":
        wanted, tolerance = (
            wanted.clip(np.iinfo(got.dtype).min, np.iinfo(got.dtype).max),
            tolerance + 0.5,
        )
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance)


RANGES = {"uint8": 255, "uint16": 65535, "float32": 1}
ALPHA = {"alpha": "ALPHA_MODE_AUTO"}
