"""The steps that measure a whole image, against NumPy and scikit-image on each back end."""

import numpy as np
import pytest
from back_ends import ALPHA, RANGES, assert_rounds, samples, server, sluice
from skimage import exposure, filters

__all__ = ["server", "sluice"]


def two_peaks(dtype, *shape, seed=0):
    random = np.random.default_rng(seed)
    x = np.where(random.random(shape) < 0.3, 0.6, 0.2) + random.normal(0, 0.06, shape)
    if dtype == "int16":
        return (x * 30000 - 9000).astype(dtype)
    return (x.clip(0, 1) * RANGES[dtype]).astype(dtype)


def stretched(x, counted, low=0.5, high=99.5):
    least, most = np.percentile(counted.astype(float), [low, high])
    return ((x - least) / (most - least)).clip(0, 1)


@pytest.mark.parametrize("dtype", [*RANGES, "int16"])
@pytest.mark.parametrize("shape", [(3, 5), (300, 401), (130, 270, 3)])
def test_contrast_and_otsu(sluice, dtype, shape):
    x = two_peaks(dtype, *shape)
    for to, top in RANGES.items():
        assert_rounds(sluice(x, "contrast", to=to), top * stretched(x, x), 1e-5 * top)
    assert_rounds(
        sluice(x, "contrast:low=0,high=37.3", to="float32"), stretched(x, x, 0, 37.3), 1e-5
    )
    # In doubles, as scikit-image's sums of float32 tie on a flat peak.
    counts, centres = exposure.histogram(x.ravel())
    value = centres[otsu_bin(counts)]
    assert abs(float(value) - float(filters.threshold_otsu(x.ravel()))) <= 0.01 * np.ptp(
        x.astype(float)
    )
    np.testing.assert_array_equal(
        sluice(x, "threshold:value=Otsu"), (x > value) * RANGES.get(dtype, 1)
    )


def otsu_bin(counts):
    below, moments = (
        np.cumsum(counts, dtype=float),
        np.cumsum(counts * np.arange(len(counts)), dtype=float),
    )
    above = below[-1] - below[:-1]
    gaps = moments[:-1] / below[:-1] - (moments[-1] - moments[:-1]) / above
    return np.argmax(below[:-1] * above * gaps**2)


def test_missing_and_hidden_samples_do_not_count(sluice):
    x = two_peaks("float32", 60, 70) - 0.4
    x[:9], x[9, :5] = np.nan, np.inf
    assert_rounds(sluice(x, "contrast"), stretched(x, x[np.isfinite(x)]), 1e-5)
    deep = two_peaks("uint16", 60, 70) | 1
    deep[:20] = 0
    wanted = np.where(deep == 0, 0, (255 * stretched(deep, deep[20:])).clip(1))
    assert_rounds(sluice(deep, "contrast", to="uint8", nodata=0), wanted, 0.01)
    cut_out = np.dstack([deep, deep])
    got = sluice(cut_out, "contrast", **ALPHA)
    assert_rounds(got, np.dstack([65535 * stretched(deep, deep[20:]), deep]), 1)


@pytest.mark.parametrize("dtype", [*RANGES, "int16"])
def test_after_contrast_the_units_are_the_results(sluice, dtype):
    x = two_peaks(dtype, 40, 50, 4)
    x[..., 3] = RANGES.get(dtype, 1)
    unit = np.dstack([stretched(x[..., :3], x[..., :3]), np.ones((40, 50))])
    for to, top in (RANGES | {"int16": 32767, "uint32": 2**32 - 1}).items():
        assert_rounds(sluice(x, "contrast", to=to, **ALPHA), top * unit, 1e-5 * top)
    got = sluice(
        x,
        "contrast",
        "clamp:high=200",
        "pad:width=52,height=40,value=white",
        "rgb",
        to="uint8",
        **ALPHA,
    )
    assert_rounds(
        got,
        np.pad((255 * unit[..., :3]).clip(0, 200), [(0, 0), (1, 1), (0, 0)], constant_values=255),
        0.01,
    )


@pytest.mark.parametrize(
    ("dtype", "to"), [("uint8", "float32"), ("float32", "uint8"), ("uint16", "uint8")]
)
def test_each_channel_keeps_track_of_its_range(sluice, dtype, to):
    x = two_peaks(dtype, 40, 50, 3)
    levels = [f"contrast:channel={c}" for c in range(3)]
    wanted = RANGES[to] * np.dstack([stretched(x[..., c], x[..., c]) for c in range(3)]) ** 2
    assert_rounds(sluice(x, *levels, "gamma:power=2", to=to), wanted, 1e-5 * RANGES[to])
    one = sluice(x, levels[1], "gamma:power=2,channel=1", to=to)
    assert_rounds(one[..., 1], wanted[..., 1], 1e-5 * RANGES[to])
    if dtype != "uint16":
        with pytest.raises(ValueError, match="different ranges"):
            sluice(x, levels[1], "gamma:power=2", to=to)


def test_otsu_has_a_bin_for_each_level_beside_no_data(sluice):
    x = two_peaks("uint16", 90, 100)
    x[:9] = 65000
    assert np.array_equal(sluice(x, "threshold", nodata=65000)[9:], sluice(x[9:], "threshold"))


def test_images_with_nothing_to_measure(sluice):
    for step in ("contrast", "threshold"):
        assert not sluice(np.full((4, 5), 7, np.uint8), step).any()
        assert np.isnan(sluice(np.full((4, 5), np.nan, np.float32), step)).all()


def clahe(x, clip, across, down):
    levels = np.iinfo(x.dtype).max + 1
    uneven = x.shape[0] % down or x.shape[1] % across
    height, width = x.shape[0] // down + bool(uneven), x.shape[1] // across + bool(uneven)
    padded = np.pad(
        x, ((0, height * down - x.shape[0]), (0, width * across - x.shape[1])), "reflect"
    )
    tables = np.empty((down, across, levels))
    for row, column in np.ndindex(down, across):
        tile = padded[row * height :, column * width :][:height, :width]
        counts = np.bincount(tile.ravel(), minlength=levels)
        if clip:
            counts = counts.clip(0, max(1, int(clip * tile.size / levels)))
            each, rest = divmod(tile.size - counts.sum(), levels)
            counts += each
            counts[np.arange(rest) * (levels // max(rest, 1))] += 1
        tables[row, column] = np.cumsum(counts) * (levels - 1) / tile.size
    ys, xs = np.indices(x.shape) / np.reshape([height, width], (2, 1, 1)) - 0.5
    return sum(
        tables[
            (np.floor(ys) + i).clip(0, down - 1).astype(int),
            (np.floor(xs) + j).clip(0, across - 1).astype(int),
            x,
        ]
        * abs(1 - i - ys % 1)
        * abs(1 - j - xs % 1)
        for i, j in np.ndindex(2, 2)
    )


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize(
    ("shape", "clip", "tiles"),
    [((256, 320), 2, (8, 8)), ((200, 301), 40, (3, 5)), ((5, 3), 0, (8, 8))],
)
def test_clahe(sluice, dtype, shape, clip, tiles):
    x = two_peaks(dtype, *shape)
    step = f"clahe:clip={clip},tiles={tiles[0]}x{tiles[1]}"
    assert_rounds(sluice(x, step), clahe(x, clip, *tiles), 0.5 + 1e-6 * RANGES[dtype])


def test_clahe_moves_colours_with_their_luma(sluice):
    x = samples("uint8", 96, 128, 4) // 2 + 60
    luma = sluice(x, "grey")[..., 0]
    wanted = x.astype(float)
    wanted[..., :3] += (clahe(luma, 2, 8, 8) - luma)[..., None]
    # A luma that ends in a half may be rounded either way.
    assert np.mean(abs(sluice(x, "clahe") - wanted.clip(0, 255)) > 1) < 0.003
    with pytest.raises(ValueError, match="needs u8 or u16"):
        sluice(samples("float32", 9, 9), "clahe")
