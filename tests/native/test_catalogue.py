"""Every filter gives what the server gives, which the other tests hold to references."""

import numpy as np
import pytest
import sluice
from programs import serve
from references import noise

PARAMETERS = {
    "kernel": "taps=1 2;0 -1",
    "percentile": "rank=25",
    "deconvolve": "taps=1 2 1;2 4 2;1 2 1,iterations=2",
    "resize": "width=20",
    "crop": "width=20,height=9",
    "pad": "width=60,height=50,value=1 2 3",
    "rotate": "cw=90",
    "flip": "direction=horizontal",
    "channels": "pick=2 0",
    "normalize": "mean=0.1 0.2 0.3,std=1 2 3",
    "gamma": "power=2",
    "clamp": "low=20,high=200",
    "calibrate": None,
    "project": None,
}
MORE = [
    (["gaussian:channel=1"], {}),
    (["threshold:value=100"], {}),
    (["resize:width=16,height=16,fit=contain,value=9 8 7", "sharpen"], {}),
    (["rgb", "box"], {"dtype": "uint16", "border": "constant", "border_value": 9}),
    (["gaussian"], {"linear": True}),
    (["box"], {"icc": "srgb"}),
    (["median"], {"nodata": 7}),
    (["gaussian"], {"dtype": "float16"}),
    ([sluice.Step("calibrate", dark=noise(32, 48, 3, seed=2) / 9)], {}),
]


@pytest.fixture(scope="module")
def cases():
    """Each is an image, steps, options, and the server's result."""
    with serve("--backend", "cpu") as server, sluice.Client(server.address) as client:
        named = {name: PARAMETERS.get(name, "") for name in client.filters()}
        chains = [([f"{name}:{text}"], {}) for name, text in named.items() if text is not None]
        colour, with_alpha = (noise(32, 48, count, dtype=np.uint8) for count in (3, 4))
        given = [(colour, *chain) for chain in chains + MORE]
        for alpha in ("auto", "plain"):
            given += [(with_alpha, [step], {"alpha": alpha}) for step in ("box", "gamma:power=2")]
        return [
            (image, steps, options, next(client.map([image], steps, **options)).array)
            for image, steps, options in given
        ]


@pytest.mark.filterwarnings("ignore:check the step")
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_it_agrees_with_the_server(framework, cases, layout):
    order = ["NHWC".index(axis) for axis in layout]
    for image, steps, options, expected in cases:
        batch = np.ascontiguousarray(np.stack([image, image]).transpose(order))
        result = framework.get(sluice.filter(framework.put(batch), steps, layout=layout, **options))
        assert result.dtype == expected.dtype, steps
        np.testing.assert_allclose(
            result.astype(float),
            np.stack([expected, expected]).transpose(order),
            atol={"float32": 1e-3, "float16": 0.25}.get(expected.dtype.name, 1),
            err_msg=str(steps),
        )


def test_the_chains_warnings_become_pythons(framework):
    with pytest.warns(UserWarning, match="check the step"):
        sluice.filter(framework.put(noise(8, 8, dtype=np.uint8)), "laplacian")
