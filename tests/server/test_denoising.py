"""Percentiles, footprints, `guided` and `nlmeans` against SciPy and plain doubles."""

import numpy as np
import pytest
from back_ends import ALPHA, RANGES, assert_rounds, inline, samples, server, sluice
from scipy import ndimage
from skimage import morphology

__all__ = ["server", "sluice"]

LOPSIDED = np.array([[0, 1, 1, 0], [1, 0, 0, 0], [1, 1, 0, 1]])


def noisy(dtype, *shape):
    ys, xs = np.indices(shape[:2])
    scene = 0.3 + 0.4 * ((ys // 13 + xs // 17) % 2)
    x = (scene.T + np.random.default_rng(5).normal(0, 0.04, shape).T).T
    return (x.clip(0, 1) * RANGES[dtype]).astype(dtype)


@pytest.mark.parametrize("dtype", [*RANGES, "int16"])
@pytest.mark.parametrize("rank", [0, 12.5, 50, -10, 100])
def test_percentile(sluice, dtype, rank):
    x = samples(dtype, 45, 150, 2)
    for window, footprint in [
        ("size=3", np.ones((3, 3))),
        ("size=19x11", np.ones((11, 19))),
        ("size=131x3", np.ones((3, 131))),
        *[(f"size={2 * r + 1},shape=disk", morphology.disk(r)) for r in (3, 4, 5)],
        (f"taps={inline(LOPSIDED)}", LOPSIDED),
    ]:
        wanted = ndimage.percentile_filter(x, rank, footprint=footprint[..., None], mode="mirror")
        np.testing.assert_array_equal(sluice(x, f"percentile:rank={rank},{window}"), wanted, window)


@pytest.mark.parametrize("dtype", RANGES)
@pytest.mark.parametrize(
    ("border", "mode"), [("reflect", "reflect"), ("wrap", "wrap"), ("constant", "constant")]
)
def test_footprints(sluice, dtype, border, mode):
    x = samples(dtype, 33, 301)
    for name, equivalent in [
        ("median", ndimage.median_filter),
        ("erode", ndimage.grey_erosion),
        ("dilate", ndimage.grey_dilation),
        ("open", ndimage.grey_opening),
        ("close", ndimage.grey_closing),
    ]:
        got = sluice(x, f"{name}:taps={inline(LOPSIDED)},border={border}")
        np.testing.assert_array_equal(got, equivalent(x, footprint=LOPSIDED, mode=mode), name)


def test_the_largest_footprint(sluice):
    x, ring = samples("uint8", 60, 70), np.pad(np.zeros((99, 99), int), 1, constant_values=1)
    wanted = ndimage.median_filter(x, footprint=ring, mode="nearest")
    np.testing.assert_array_equal(sluice(x, f"median:taps={inline(ring)},border=replicate"), wanted)


@pytest.mark.parametrize(
    ("window", "footprint"),
    [("size=5", np.ones((5, 5))), ("size=5,shape=disk", morphology.disk(2))],
)
@pytest.mark.parametrize("rank", [0, 30, 100])
def test_ranks_beside_missing_samples(sluice, window, footprint, rank):
    x = samples("float32", 20, 41) - 0.5
    x[5:12, 3:11] = x[0, 40] = np.nan

    def of_present(values):
        present = np.sort(values[~np.isnan(values)])
        return (
            present[min(len(present) * rank // 100, len(present) - 1)] if len(present) else np.nan
        )

    filled = ndimage.generic_filter(x, of_present, footprint=footprint, mode="mirror")
    spoilt = ndimage.maximum_filter(np.isnan(x), footprint=footprint, mode="mirror")
    step = f"percentile:rank={rank},{window}"
    np.testing.assert_array_equal(sluice(x, step + ",missing=fill"), filled)
    np.testing.assert_array_equal(sluice(x, step), np.where(spoilt, np.nan, filled))


def guided(x, radius, eps):
    """He's equations, with all of the channels as the guide."""

    def mean(values):
        return ndimage.uniform_filter(values, 2 * radius + 1, mode="mirror", axes=(0, 1))

    x = x.astype(float)
    m = mean(x)
    covariance = mean(x[..., None] * x[..., None, :]) - m[..., None] * m[..., None, :]
    a = np.linalg.solve(covariance + eps * np.eye(x.shape[2]), covariance)
    b = m - np.einsum("...ij,...i->...j", a, m)
    return np.einsum("...ij,...i->...j", mean(a), x) + mean(b)


@pytest.mark.parametrize("dtype", RANGES)
@pytest.mark.parametrize(("radius", "share"), [(1, 0.1), (8, 0.02), (40, 0.3)])
def test_guided(sluice, dtype, radius, share):
    top = RANGES[dtype]
    x, step = noisy(dtype, 70, 301, 3), f"guided:radius={radius},eps={(share * top) ** 2}"
    assert_rounds(sluice(x, step), guided(x, radius, (share * top) ** 2), 3e-5 * top)
    x = noisy(dtype, 70, 90, 5)
    alone = np.dstack([guided(x[..., [c]], radius, (share * top) ** 2) for c in range(5)])
    assert_rounds(sluice(x, step), alone, 3e-5 * top)


def nlmeans(x, h, patch, search, **border):
    """And how far each result may move, by the weights that lie at the cut-off."""
    reach, half = search // 2, patch // 2
    padded = np.pad(
        x.astype(float), [(reach + half,) * 2] * 2 + [(0, 0)], **(border or {"mode": "reflect"})
    )
    rows, columns = x.shape[0] + 2 * half, x.shape[1] + 2 * half
    inner = np.s_[half : rows - half, half : columns - half]
    sums, weights, doubtful = 0, 0, 0
    for dy, dx in np.ndindex(search, search):
        other = padded[dy : dy + rows, dx : dx + columns]
        squares = (padded[reach : reach + rows, reach : reach + columns] - other) ** 2
        weight = np.exp(-ndimage.uniform_filter(squares.mean(2), patch)[inner] / h**2)[..., None]
        doubtful += abs(weight - 0.001) < 1e-7
        weight[weight < 0.001] = 0
        sums, weights = sums + weight * other[inner], weights + weight
    return sums / weights, 0.001 * doubtful / weights


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("uint16", 1), ("float32", 3)])
@pytest.mark.parametrize(
    ("patch", "search"), [(7, 21), (1, 3), (3, 9), (5, 1), (9, 7), (13, 5), (15, 5)]
)
def test_nlmeans(sluice, dtype, channels, patch, search):
    x, top = noisy(dtype, 59, 141, channels), RANGES[dtype]
    wanted, doubt = nlmeans(x, 0.06 * top, patch, search)
    got = sluice(x, f"nlmeans:h={0.06 * top},patch={patch},search={search}", to="float32")
    assert (abs(got - wanted) <= (1e-5 + doubt) * top).all()


def test_nlmeans_at_other_borders_and_on_other_channels(sluice):
    x = noisy("uint8", 5, 9, 5)
    for border, pad in [
        ("wrap", {"mode": "wrap"}),
        ("constant", {"mode": "constant", "constant_values": 70}),
    ]:
        wanted = np.dstack([nlmeans(x[..., [c]], 30, 7, 21, **pad)[0] for c in range(5)])
        assert_rounds(sluice(x, f"nlmeans:h=30,border={border}", border_value=70), wanted, 0.05)


@pytest.mark.parametrize("step", ["nlmeans", "guided"])
def test_alpha_and_missing_samples_stay(sluice, step):
    x = noisy("uint8", 40, 60, 4) | 1
    got = sluice(x, step, **ALPHA)
    np.testing.assert_array_equal(got[..., 3], x[..., 3])
    assert_rounds(got[..., :3], sluice(x[..., :3].copy(), step).astype(float), 0.5)
    flat = np.full((40, 60, 3), 90, np.uint8)
    flat[10:14, 20:30] = 0
    np.testing.assert_array_equal(sluice(flat, step, nodata=0), flat)
