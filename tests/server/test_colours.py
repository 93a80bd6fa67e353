"""Point operations and linear light against NumPy, alone and where they share a launch."""

import numpy as np
import pytest
from back_ends import ALPHA, RANGES, assert_rounds, samples, server, sluice
from profiles import from_linear, to_linear
from scipy import ndimage

__all__ = ["server", "sluice"]

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
NORMALIZE = "normalize:mean=[0.485, 0.456, 0.406],std=0.229 0.224 0.225"


@pytest.mark.parametrize("dtype", RANGES)
def test_point_operations(sluice, dtype):
    x, top = samples(dtype, 37, 301, 3), RANGES[dtype]
    unit = x / float(top)
    assert_rounds(sluice(x, NORMALIZE, to="float32"), (unit - MEAN) / STD, 1e-5)
    assert_rounds(sluice(x, "gamma:power=1/2.2"), top * unit ** (1 / 2.2), 1e-5 * top)
    chain = [f"clamp:low={top / 4}", "gamma:power=3", "grey", NORMALIZE.split(":")[0] + ":std=2"]
    wanted = unit.clip(0.25) ** 3 @ [[0.299], [0.587], [0.114]] / 2
    assert_rounds(sluice(x, *chain, to="float32"), wanted, 1e-5)


def test_normalize_takes_alpha_to_one(sluice):
    x = samples("uint8", 9, 30, 4)
    assert_rounds(sluice(x, "normalize", to="float32", **ALPHA), x / 255, 1e-6)
    flat = sluice(x, "normalize", "rgb", to="float32", **ALPHA)
    assert_rounds(flat, sluice(x, "rgb", to="float32", **ALPHA) / 255, 1e-6)


def test_gamma_keeps_signs_and_missing_samples(sluice):
    x = np.float32([[-4, 0, 9, np.nan, np.inf]])
    np.testing.assert_allclose(
        sluice(x, "gamma:power=0.5"), [[-2, 0, 3, np.nan, np.inf]], rtol=1e-6
    )
    np.testing.assert_array_equal(
        sluice(x, "threshold:value=0", nodata=-4), [[-4, 0, 1, np.nan, 1]]
    )


@pytest.mark.parametrize("dtype", RANGES)
@pytest.mark.parametrize("channels", [1, 3, 4, 5])
@pytest.mark.parametrize(
    "middle",
    [
        ["resize:factor=0.37"],
        ["resize:width=40,height=40,fit=cover"],
        ["gaussian:sigma=1.5,size=9"],
        ["box:border=constant"],
        ["box:border=wrap", "sharpen:size=5"],
        ["median"],
    ],
)
def test_points_around_a_kernel_are_as_they_are_apart(sluice, dtype, channels, middle):
    x, top = samples(dtype, 150, 301, channels), RANGES[dtype]
    between = sluice(((x / float(top)) ** 2).astype("f4"), *middle).astype(float)
    got = sluice(x, "gamma:power=2", *middle, f"clamp:high={top / 3}", "gamma:power=1.5")
    clamped = between.clip(None, 1 / 3)
    assert_rounds(got, top * np.sign(clamped) * abs(clamped) ** 1.5, 1e-5 * top)


@pytest.mark.parametrize("dtype", RANGES)
def test_linear_light(sluice, dtype):
    x, top = samples(dtype, 64, 302, 3), RANGES[dtype]
    light = to_linear(x / float(top))
    halved = light.reshape(32, 2, 151, 2, 3).mean((1, 3))
    assert_rounds(sluice(x, "bin", linear=True), top * from_linear(halved), 1e-5 * top)
    assert_rounds(
        sluice(x, "bin", linear=True, to="uint8"),
        (255 if top > 1 else 1) * from_linear(halved),
        0.01,
    )
    blurred = ndimage.uniform_filter(light, (5, 5, 1), mode="mirror")
    assert_rounds(sluice(x, "box:size=5", linear=True), top * from_linear(blurred), 1e-5 * top)
    normalized = sluice(x, "bin", NORMALIZE, linear=True, to="float32")
    assert_rounds(normalized, (from_linear(halved) - MEAN) / STD, 1e-4)


def test_every_level_comes_back_from_linear_light(sluice):
    for x in (
        np.arange(256, dtype="u1").reshape(2, -1),
        np.arange(65536, dtype="u2").reshape(256, -1),
    ):
        np.testing.assert_array_equal(sluice(x, "box:size=1", linear=True), x)
    beyond = np.float32([[-3, -0.5, 1, 1.001, 40, np.nan]])
    np.testing.assert_allclose(sluice(beyond, "box:size=1", linear=True), beyond, rtol=1e-5)
    doubled = sluice(beyond[:, 2:5], "identity:scale=2", linear=True)
    np.testing.assert_allclose(doubled, from_linear(2 * to_linear(beyond[:, 2:5])), rtol=1e-5)


def test_linear_light_leaves_alpha_and_given_colours(sluice):
    x = samples("uint8", 20, 30, 4) | 1
    alpha = x[..., 3:] / 255
    weighted = (
        np.dstack([to_linear(x[..., :3] / 255) * alpha, alpha])
        .reshape(10, 2, 15, 2, 4)
        .mean((1, 3))
    )
    wanted = np.dstack([from_linear(weighted[..., :3] / weighted[..., 3:]), weighted[..., 3]])
    assert_rounds(sluice(x, "bin", linear=True, **ALPHA), 255 * wanted, 0.01)
    padded = sluice(x, "bin", "pad:width=17,height=10,value=128 60 7", linear=True, **ALPHA)
    assert padded[0, 0].tolist() == [128, 60, 7, 255]
    over = to_linear(x[..., :3] / 255) * alpha + to_linear(np.array(100 / 255)) * (1 - alpha)
    assert_rounds(
        sluice(x, "rgb:background=100", linear=True, **ALPHA), 255 * from_linear(over), 0.01
    )


@pytest.mark.parametrize("dtype", RANGES)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_rgb(sluice, dtype, channels):
    x, top = samples(dtype, 9, 301, channels), RANGES[dtype]
    colours = x[..., [0, 0, 0] if channels < 3 else [0, 1, 2]]
    alpha = x[..., -1:] / float(top) if channels % 2 == 0 else 1.0
    np.testing.assert_array_equal(sluice(x, "rgb:background=none"), colours)
    assert_rounds(sluice(x, "rgb"), colours * alpha + top * (1 - alpha), 1e-6 * top)
    assert_rounds(
        sluice(x, "rgb:background=1 0 0"),
        colours * alpha + np.array([1, 0, 0]) * (1 - alpha),
        1e-6 * top,
    )


@pytest.mark.parametrize(
    "step",
    [
        "gaussian:sigma=2",
        "median:size=5",
        "contrast",
        "sobel:abs=1",
        "bilateral",
        "identity:offset=9",
    ],
)
def test_a_step_on_one_channel(sluice, step):
    x = samples("uint16", 40, 301, 4)
    for to, gain in (("uint16", 1), ("uint8", 1 / 257)):
        wanted = x * float(gain)
        wanted[..., 2] = sluice(x[..., 2].copy(), step, to=to)
        got = sluice(x, f"{step}{',' if ':' in step else ':'}channel=2", to=to, **ALPHA)
        assert_rounds(got, wanted, 0.5)
    with pytest.raises(ValueError, match="counted from 0, and this image has 4"):
        sluice(x, "median:channel=4")
