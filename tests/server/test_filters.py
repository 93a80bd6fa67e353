"""Every named filter against SciPy, scikit-image, Pillow or OpenCV, on each back end."""

import warnings

import numpy as np
import pytest
from back_ends import Filter, inline, server, sluice
from pictures import Pixels
from PIL import Image
from scipy import ndimage
from skimage import filters, morphology, restoration
from wire import Client, image, pb, recipe

__all__ = ["server", "sluice"]

MIRROR = {"mode": "mirror"}
GREY = np.random.default_rng(1).uniform(0, 255, (70, 93)).astype(np.float32)
COLOUR = np.random.default_rng(2).integers(0, 256, (41, 300, 3), np.uint8)
PSF = np.random.default_rng(3).uniform(0, 1, (5, 7)).astype(np.float32)


def assert_near(got: Pixels, wanted: Pixels, gain: float = 1) -> None:
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-5 * 255 * gain)


def blur(x: Pixels, sigma: float | tuple[float, float]) -> Pixels:
    return ndimage.gaussian_filter(x, sigma, **MIRROR)


def mean_under(taps: Pixels) -> Filter:
    return lambda x: ndimage.correlate(x, taps / taps.sum(), **MIRROR)


def sobels(x: Pixels) -> list[Pixels]:
    return [ndimage.sobel(x, axis, **MIRROR) for axis in (1, 0)]


def scharrs(x: Pixels) -> list[Pixels]:
    return [16 * filters.scharr(x, axis=axis, **MIRROR) for axis in (1, 0)]


SIDE, END = 1 - 2**-0.5, 2 - 2**0.5  # One less their distance from the line.
DIAGONAL = np.array([[0, SIDE, END], [SIDE, 1, SIDE], [END, SIDE, 0]])
ROUND = {"footprint": morphology.disk(4), **MIRROR}

# Each with a bound on the sum of its taps' sizes.
EQUIVALENTS: dict[str, tuple[Filter, float]] = {
    "identity": (lambda x: x, 0),
    "crop:x=3,y=5,width=20,height=11": (lambda x: x[5:16, 3:23], 0),
    "gaussian:sigma=2": (lambda x: blur(x, 2), 1),
    "gaussian:sigma=1,sigma_y=3": (lambda x: blur(x, (3, 1)), 1),
    "box:size=4x7": (lambda x: ndimage.uniform_filter(x, (7, 4), **MIRROR), 1),
    "disk:radius=5": (mean_under(morphology.disk(5)), 1),
    "motion:length=7": (lambda x: ndimage.uniform_filter1d(x, 7, 1, **MIRROR), 1),
    "motion:length=4,angle=-270": (mean_under(np.array([[0.5, 1, 1, 1, 0.5]]).T), 1),
    "motion:length=3,angle=45": (mean_under(DIAGONAL), 1),
    "sharpen:sigma=2,amount=0.5": (lambda x: x + 0.5 * (x - blur(x, 2)), 2),
    "highpass:sigma=3": (lambda x: x - blur(x, 3), 2),
    "sobel": (lambda x: sobels(x)[0], 8),
    "sobel:axis=y": (lambda x: sobels(x)[1], 8),
    "sobel:axis=magnitude": (lambda x: np.hypot(*sobels(x)), 12),
    "scharr": (lambda x: scharrs(x)[0], 32),
    "scharr:axis=y": (lambda x: scharrs(x)[1], 32),
    "scharr:axis=magnitude": (lambda x: np.hypot(*scharrs(x)), 46),
    "laplacian": (lambda x: ndimage.laplace(x, **MIRROR), 8),
    "log:sigma=1.7": (lambda x: ndimage.gaussian_laplace(x, 1.7, **MIRROR), 1),
    "dog:sigma=2.5": (lambda x: filters.difference_of_gaussians(x, 2.5, **MIRROR), 2),
    "dog:sigma=1,sigma2=3": (lambda x: filters.difference_of_gaussians(x, 1, 3, **MIRROR), 2),
    "gabor:sigma=3,wavelength=5,aspect=0.5,normalize=0": (
        lambda x: filters.gabor(x, 1 / 5, sigma_x=3, sigma_y=6, **MIRROR)[0] * 2 * np.pi * 18,
        120,
    ),
    "emboss": (lambda x: ndimage.correlate(x, [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]], **MIRROR), 9),
    f"kernel:taps={inline(PSF)},flip=1": (lambda x: ndimage.convolve(x, PSF, **MIRROR), 35),
    "median": (lambda x: ndimage.median_filter(x, 3, **MIRROR), 0),
    "median:size=5x11": (lambda x: ndimage.median_filter(x, (11, 5), **MIRROR), 0),
    "median:size=9,shape=disk": (lambda x: ndimage.median_filter(x, **ROUND), 0),
    "percentile:rank=20,size=5x3": (
        lambda x: ndimage.percentile_filter(x, 20, (3, 5), **MIRROR),
        0,
    ),
    "clamp:low=20,high=200.5": (lambda x: x.clip(20, 200.5), 0),
    "threshold:value=100": (lambda x: 1.0 * (x > 100), 0),
    "gamma:power=0.5": (np.sqrt, 1),
    "normalize:mean=100,std=4": (lambda x: (x - 100) / 4, 1),
    "upright": (lambda x: x, 0),
    "rotate:ccw=90": (np.rot90, 0),
    "flip:direction=horizontal": (np.fliplr, 0),
    "bin:size=1": (lambda x: x, 0),
    "erode:size=5": (lambda x: ndimage.grey_erosion(x, 5, **MIRROR), 0),
    "dilate:size=45x3": (lambda x: ndimage.grey_dilation(x, (3, 45), **MIRROR), 0),
    "dilate:size=9,shape=disk": (lambda x: ndimage.grey_dilation(x, **ROUND), 0),
    "open:size=9,shape=disk": (lambda x: ndimage.grey_opening(x, **ROUND), 0),
    "close:size=7": (lambda x: ndimage.grey_closing(x, 7, **MIRROR), 0),
    "tophat:size=9,shape=disk": (lambda x: ndimage.white_tophat(x, **ROUND), 1),
    "tophat:size=5,dark=1": (lambda x: ndimage.black_tophat(x, 5, **MIRROR), 1),
    "gaussian:sigma=4,subtract=1,offset=9": (lambda x: x - blur(x, 4) + 9, 2),
    "sobel:abs=1,scale=-2,offset=3": (lambda x: 3 - 2 * abs(sobels(x)[0]), 16),
    "sharpen:subtract=1,abs=1": (lambda x: abs(blur(x, 1) - x), 4),
    "median:subtract=1,abs=1,scale=2": (
        lambda x: 2 * abs(x - ndimage.median_filter(x, 3, **MIRROR)),
        4,
    ),
}


@pytest.mark.parametrize("step", EQUIVALENTS)
def test_a_filter_is_its_equivalent(sluice: Filter, step: str) -> None:
    equivalent, gain = EQUIVALENTS[step]
    assert_near(sluice(GREY, step), equivalent(GREY.astype(float)), gain)
    deep = COLOUR.astype(np.int16)
    wanted = np.dstack([equivalent(deep[..., c].astype(float)) for c in range(3)])
    assert_near(sluice(deep, step, to="float32"), wanted, gain)


def test_grey_is_pillows(sluice: Filter) -> None:
    wanted = np.asarray(Image.fromarray(COLOUR).convert("L"))
    assert np.abs(sluice(COLOUR, "grey")[..., 0] - wanted.astype(int)).max() <= 1


def test_every_filter_has_an_equivalent_here_or_beside(server: Client) -> None:
    names = {entry.name for entry in server.stub.ListFilters(pb.ListFiltersRequest()).filters}
    tested = {step.partition(":")[0] for step in EQUIVALENTS}
    tested |= {"grey", "resize", "bilateral", "deconvolve"}
    beside = {"pad", "rgb", "channels", "contrast", "clahe", "calibrate", "guided", "nlmeans"}
    assert names == tested | beside | {"project"}


def test_a_chain_of_all_kinds(sluice: Filter) -> None:
    steps = ["median", "dog:sigma=1,sigma2=2", "box", "gaussian", "tophat:size=5", "sobel:abs=1"]
    x = ndimage.median_filter(GREY.astype(float), 3, **MIRROR)
    x = blur(ndimage.uniform_filter(blur(x, 1) - blur(x, 2), 3, **MIRROR), 1)
    assert_near(sluice(GREY, *steps), abs(sobels(ndimage.white_tophat(x, 5, **MIRROR))[0]), 8)


def test_a_threshold_leaves_small_differences(sluice: Filter) -> None:
    detail = GREY - blur(GREY.astype(float), 1)
    wanted = np.where(abs(detail) < 30, GREY, GREY + 2 * detail)
    clear = abs(abs(detail) - 30) > 0.01
    assert_near(sluice(GREY, "sharpen:amount=2,threshold=30")[clear], wanted[clear], 5)


def test_deconvolve_is_richardson_lucy(sluice: Filter) -> None:
    psf = PSF.astype(float) / PSF.sum()
    wanted = restoration.richardson_lucy(GREY.astype(float), psf, num_iter=12, clip=False)
    step = f"deconvolve:taps={inline(PSF)},iterations=12,border=constant"
    np.testing.assert_allclose(sluice(GREY, step), wanted, rtol=1e-4)


def test_deconvolve_restores_stars_on_black_and_keeps_their_light(sluice: Filter) -> None:
    stars = np.zeros((200, 200))
    stars[[50, 50, 150], [60, 66, 140]] = 1e6
    seen = blur(stars, 2).astype(np.float32)
    restored = sluice(seen, "deconvolve:sigma=2,iterations=100")
    assert restored.min() == 0
    assert restored.max() > 5 * seen.max()
    assert restored.sum() == pytest.approx(3e6, rel=1e-4)


@pytest.mark.parametrize("size", [(31, 20), (93, 35), (200, 151), (1, 1), (93, 70)])
@pytest.mark.parametrize("method", ["lanczos", "linear", "area"])
def test_resize(sluice: Filter, method: str, size: tuple[int, int]) -> None:
    got = sluice(GREY, f"resize:width={size[0]},height={size[1]},stretch=1,method={method}")
    if method == "area":  # Cut into as many parts as both sizes need, and averaged.
        wanted = GREY.astype(float)
        for side in size[::-1]:
            wanted = wanted.repeat(side, 0).reshape(side, len(wanted), -1).mean(1).T
    else:
        kind = Image.Resampling.LANCZOS if method == "lanczos" else Image.Resampling.BILINEAR
        wanted = np.asarray(Image.fromarray(GREY).resize(size, kind))
    assert_near(got, wanted, 2)


@pytest.mark.parametrize(
    ("parameters", "shape"),
    [
        ("width=150", (21, 150)),
        ("height=82", (82, 600)),
        ("width=150,height=10", (10, 73)),
        ("width=900,enlarge=0", (41, 300)),
        ("factor=1/1000", (1, 1)),
    ],
)
def test_resize_fits_a_box(sluice: Filter, parameters: str, shape: tuple[int, int]) -> None:
    flat = np.broadcast_to(np.uint8([1, 99, 255]), COLOUR.shape)
    got = sluice(flat, "box", f"resize:{parameters}", "median")
    assert np.array_equal(got, np.broadcast_to(flat[0, 0], (*shape, 3)))


def test_a_resize_past_the_limits_is_refused(sluice: Filter) -> None:
    for factor in ("1e4", "1e30"):
        with pytest.raises(ValueError, match="TOO_LARGE"):
            sluice(GREY, f"resize:factor={factor}", "resize:width=9")


def test_resize_does_not_bleed_hidden_colour(sluice: Filter) -> None:
    pixels = np.zeros((8, 40, 4), np.uint8)
    pixels[:, :19], pixels[:, 19:] = (200, 0, 0, 255), (0, 255, 0, 0)
    got = sluice(pixels, "resize:factor=0.5", alpha="ALPHA_MODE_AUTO")
    seen = got[..., 3] > 0
    assert 100 < got[0, 9, 3] < 155
    assert (got[seen][:, :3] == (200, 0, 0)).all()
    assert not got[~seen].any()


@pytest.mark.parametrize(
    "step", ["median", "tophat", "sobel:axis=magnitude", "log", "box:subtract=1,abs=1"]
)
def test_other_filters_leave_alpha(sluice: Filter, step: str) -> None:
    pixels = np.dstack([COLOUR, np.maximum(COLOUR[::-1, :, 0], 1)])  # No colour is hidden.
    got = sluice(pixels, step, to="uint16", alpha="ALPHA_MODE_AUTO")
    assert np.array_equal(got[..., 3], pixels[..., 3].astype(int) * 257)
    assert abs(got[..., :3].astype(int) - sluice(COLOUR, step, to="uint16")).max() <= 1


def test_as_opencv(sluice: Filter) -> None:
    cv2 = pytest.importorskip("cv2")
    for pixels in (COLOUR, COLOUR[..., 0].copy()):
        got = sluice(pixels, "bilateral:size=9,sigma=3,sigma_color=60").astype(int)
        assert abs(got - cv2.bilateralFilter(pixels, 9, 60, 3)).max() <= 1
    taps = cv2.getGaborKernel((0, 0), 2.5, np.radians(30), 6, 0.7, np.radians(80))
    step = "gabor:sigma=2.5,angle=30,wavelength=6,aspect=0.7,phase=80,normalize=0"
    assert_near(sluice(GREY, step), ndimage.correlate(GREY.astype(float), taps, **MIRROR), 60)
    smaller = cv2.resize(GREY, (40, 30), interpolation=cv2.INTER_AREA)
    assert_near(sluice(GREY, "resize:width=40,method=area"), smaller, 2)


def with_holes(pixels: Pixels, value: float = np.nan) -> tuple[Pixels, Pixels]:
    holes = np.random.default_rng(4).random(pixels.shape) < 0.1
    holes[20:45, 30:60] = True
    return np.where(holes, value, pixels).astype(pixels.dtype), holes


def without_nan(statistic: Filter, x: Pixels, size: int) -> Pixels:
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, size // 2, "reflect"), (size, size)
    )
    with warnings.catch_warnings(action="ignore"):
        return statistic(windows.astype(float), axis=(2, 3))


@pytest.mark.parametrize(
    ("step", "statistic", "size"),
    [
        ("box:size=5", np.nanmean, 5),
        ("median:size=3", np.nanmedian, 3),
        ("erode:size=7", np.nanmin, 7),
        ("dilate:size=3", np.nanmax, 3),
    ],
)
def test_missing_samples_are_left_out(
    sluice: Filter, step: str, statistic: Filter, size: int
) -> None:
    pixels, holes = with_holes(GREY)
    filled = without_nan(statistic, pixels, size)
    assert np.isnan(filled).any()
    assert_near(sluice(pixels, f"{step},missing=fill"), filled, 2)
    assert_near(sluice(pixels, f"{step},missing=ignore"), np.where(holes, np.nan, filled), 2)
    spoiled = ndimage.maximum_filter(holes, size, **MIRROR)
    assert np.array_equal(np.isnan(sluice(pixels, step)), spoiled)


def test_a_large_psf_fills_from_its_faintest_taps(sluice: Filter) -> None:
    y, x = np.mgrid[-20:21, -20:21]
    psf = np.exp(-np.hypot(x, y)).astype(np.float32)
    flat, _ = with_holes(np.full((2000, 1300), 77, np.float32))
    assert_near(sluice(flat, f"kernel:taps={inline(psf)},normalize=1,missing=fill"), 77)


@pytest.mark.parametrize(
    "step",
    [
        "gaussian:sigma=2",
        "sharpen",
        "sharpen:threshold=1",
        "bilateral",
        "open",
        "deconvolve:sigma=1",
    ],
)
@pytest.mark.parametrize(("dtype", "nodata"), [("uint8", 0), ("int16", -9999), ("float32", np.nan)])
def test_no_data_stays_and_does_not_spread(
    sluice: Filter, step: str, dtype: str, nodata: float
) -> None:
    pixels, holes = with_holes(np.full(GREY.shape, 100, dtype), nodata)
    got = sluice(pixels, step, nodata=nodata)
    np.testing.assert_array_equal(got[holes], pixels[holes])
    np.testing.assert_allclose(got[~holes], 100, atol=0.01)


def test_resize_leaves_no_data_out(sluice: Filter) -> None:
    pixels = np.full((8, 8), 100, np.uint8)
    pixels[:, 5:] = pixels[0, 0] = 255
    got = sluice(pixels, "resize:factor=1/4,method=area", nodata=255)
    assert got.tolist() == [[100, 255], [100, 255]]


def test_data_never_becomes_the_no_data_value(sluice: Filter) -> None:
    row = np.uint8([[0, 1, 7, 9, 255]])
    assert sluice(row, "identity:offset=-7", nodata=0).tolist() == [[0, 1, 1, 2, 248]]
    assert sluice(row, "identity:scale=99", nodata=255).tolist() == [[0, 99, 254, 254, 255]]
    assert sluice(row, "identity:offset=1.6", nodata=9).tolist() == [[2, 3, 8, 9, 255]]
    both = np.float32([[np.nan, -1, 2]])
    np.testing.assert_array_equal(sluice(both, "identity", nodata=-1), both)
    with pytest.raises(ValueError, match="u8 samples cannot hold the no-data value -1"):
        sluice(both, "box", to="uint8", nodata=-1)


def test_no_data_in_floats(sluice: Filter) -> None:
    assert sluice(np.float32([[5, 5, 5]]), "sobel", nodata=0).all()
    lowest = np.float32([[4, np.finfo("f4").min, 4]])
    np.testing.assert_allclose(sluice(lowest, "box", nodata=-3.40282e38), lowest, rtol=1e-6)
    with pytest.raises(ValueError, match="i16 samples cannot hold the no-data value nan"):
        sluice(lowest, "box", to="int16", nodata=np.nan)


def test_no_data_follows_the_range(sluice: Filter) -> None:
    assert sluice(np.uint8([[100, 255]]), "box", to="uint16", nodata=255).tolist() == [
        [25700, 65535]
    ]
    assert sluice(np.uint16([[65500, 65535]]), "box", to="uint8", nodata=65535).tolist() == [
        [254, 255]
    ]


def test_no_data_in_one_band_leaves_the_others(sluice: Filter) -> None:
    pixels = np.broadcast_to(np.uint8([200, 0, 50]), (9, 9, 3))
    assert np.array_equal(sluice(pixels, "bilateral", nodata=0), pixels)


def test_deconvolve_minds_neither_a_nan_nor_the_unit(sluice: Filter) -> None:
    pixels = GREY.copy()
    pixels[30, 30] = np.nan
    restored = sluice(pixels, "deconvolve:sigma=1.5")
    assert np.isnan(restored).sum() == 1
    np.testing.assert_allclose(
        sluice(pixels * np.float32(1e-17), "deconvolve:sigma=1.5") * 1e17, restored, rtol=1e-4
    )


def test_a_derivative_cannot_ignore_missing_samples(server: Client) -> None:
    own = image(1, GREY, recipe=recipe("sobel:missing=ignore"))
    assert "does not average" in server.filter(recipe("box"), own)[1][0].failure.message
