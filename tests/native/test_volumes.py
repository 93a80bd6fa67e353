"""Volumes against SciPy and scikit-image, in double precision."""

import pickle

import numpy as np
import pytest
import sluice
from frameworks import FRAMEWORKS
from references import assert_matches, noise
from scipy import ndimage as ndi
from skimage import morphology, restoration

MODES = {
    "mirror": "mirror",
    "reflect": "reflect",
    "replicate": "nearest",
    "wrap": "wrap",
    "constant": "constant",
}
# Slices that are not aligned, a depth of one, one below any kernel's, and several tiles.
SHAPES = [(7, 13, 19), (1, 9, 11), (2, 5, 3), (21, 40, 132)]
FOOTPRINT = noise(3, 4, 5, seed=3) > 120


@pytest.fixture
def run(device):
    framework = FRAMEWORKS["cupy" if device == "cuda" else "numpy"]()

    def filtered(volume, steps, layout="DHW", **options):
        return framework.get(sluice.filter(framework.put(volume), steps, layout=layout, **options))

    return filtered


def taps(*shape):
    return np.random.default_rng(5).normal(size=shape).astype(np.float32) / np.prod(shape)


def padded_for(filter_of, reach):
    """For a filter that SciPy would give a constant border along each axis anew."""

    def whole(volume, mode, cval):
        if mode != "constant":
            return filter_of(volume, mode=mode)
        inner = (slice(reach, -reach),) * 3
        return filter_of(np.pad(volume, reach, constant_values=cval))[inner]

    return whole


def correlation(weights):
    """SciPy's `reflect` reads out of bounds where a kernel is far larger than the array."""

    def whole(volume, mode, cval):
        name = {"mirror": "reflect", "reflect": "symmetric", "nearest": "edge"}.get(mode, mode)
        more = {"constant_values": cval} if mode == "constant" else {}
        padded = np.pad(volume, [(side // 2,) * 2 for side in weights.shape], name, **more)
        inner = tuple(
            slice(k // 2, k // 2 + n) for k, n in zip(weights.shape, volume.shape, strict=True)
        )
        return ndi.correlate(padded, weights.astype(float))[inner]

    return whole


def blur(sigma):
    return lambda v, **how: ndi.gaussian_filter(v, sigma, **how)


def sobel(axis):
    return padded_for(lambda v, **how: ndi.sobel(v, axis, **how), 1)


def opening(v, **how):
    return ndi.maximum_filter(ndi.minimum_filter(v, (3, 1, 5), **how), (3, 1, 5), **how)


LINEAR = [
    ("gaussian:sigma=2", blur(2)),
    ("gaussian:sigma=1", blur(1)),
    ("gaussian:sigma=1,sigma_y=2,sigma_z=0.5", blur((0.5, 2, 1))),
    ("gaussian:sigma=1,sigma_z=3", blur((3, 1, 1))),
    ("gaussian:sigma=0,sigma_z=1", blur((1, 0, 0))),
    ("gaussian:sigma=1,sigma_z=0", blur((0, 1, 1))),
    ("gaussian:sigma=1,planes=1", blur((0, 1, 1))),
    ("box", lambda v, **how: ndi.uniform_filter(v, 3, **how)),
    ("box:size=2x3x2", lambda v, **how: ndi.uniform_filter(v, (2, 3, 2), **how)),
    ("box:size=3x5x40", lambda v, **how: ndi.uniform_filter(v, (40, 5, 3), **how)),
    ("sharpen:amount=0.5", lambda v, **how: 1.5 * v - 0.5 * blur(1)(v, **how)),
    ("highpass:sigma=3", lambda v, **how: v - blur(3)(v, **how)),
    (
        "dog:sigma2=2,sigma_z=0.5",
        lambda v, **how: blur((0.5, 1, 1))(v, **how) - blur((1, 2, 2))(v, **how),
    ),
    (
        "log:sigma_z=1.5",
        padded_for(lambda v, **how: ndi.gaussian_laplace(v, (1.5, 1, 1), **how), 6),
    ),
    ("laplacian", ndi.laplace),
    ("sobel:axis=z", sobel(0)),
    ("sobel:axis=y", sobel(1)),
    (
        "sobel:axis=magnitude",
        lambda v, **how: np.sqrt(sum(sobel(a)(v, **how) ** 2 for a in range(3))),
    ),
    (taps(3, 4, 5), correlation(taps(3, 4, 5))),
    (taps(2, 19, 3), correlation(taps(2, 19, 3))),
    (taps(9, 8, 7), correlation(taps(9, 8, 7))),
    (taps(35, 3, 4), correlation(taps(35, 3, 4))),
    (sluice.Step("kernel:flip=1", taps(3, 5, 3)), correlation(taps(3, 5, 3)[::-1, ::-1, ::-1])),
]
RANKS = [
    ("median", lambda v, **how: ndi.median_filter(v, 3, **how)),
    ("median:size=5x1x3", lambda v, **how: ndi.median_filter(v, (3, 1, 5), **how)),
    (
        "median:size=5,shape=ball",
        lambda v, **how: ndi.median_filter(v, footprint=morphology.ball(2), **how),
    ),
    ("median:size=7x3x7", lambda v, **how: ndi.median_filter(v, (7, 3, 7), **how)),
    ("percentile:rank=70,size=5", lambda v, **how: ndi.percentile_filter(v, 70, 5, **how)),
    ("percentile:rank=20", lambda v, **how: ndi.percentile_filter(v, 20, 3, **how)),
    (
        sluice.Step("median", FOOTPRINT),
        lambda v, **how: ndi.median_filter(v, footprint=FOOTPRINT, **how),
    ),
    ("erode:size=3x1x7", lambda v, **how: ndi.minimum_filter(v, (7, 1, 3), **how)),
    (
        "dilate:size=5,shape=ball",
        lambda v, **how: ndi.grey_dilation(v, footprint=morphology.ball(2), **how),
    ),
    (
        sluice.Step("dilate", FOOTPRINT),
        lambda v, **how: ndi.grey_dilation(v, footprint=FOOTPRINT, **how),
    ),
    ("open:size=5x1x3", opening),
    ("tophat:size=5x1x3", lambda v, **how: v - opening(v, **how)),
]


def name_of(value):
    if isinstance(value, np.ndarray):
        return "x".join(map(str, value.shape))
    return getattr(value, "text", value if isinstance(value, str) else "")


@pytest.mark.parametrize(("step", "exact"), LINEAR, ids=name_of)
def test_linear_steps_match_scipy_for_every_border(run, step, exact):
    for shape in SHAPES:
        volume = noise(*shape)
        for border, mode in MODES.items():
            got = run(volume, step, border=border, border_value=9)
            want = exact(volume.astype(float), mode=mode, cval=9)
            np.testing.assert_allclose(got, want, rtol=0, atol=2e-3, err_msg=f"{border} {shape}")


@pytest.mark.parametrize(("step", "exact"), RANKS, ids=name_of)
def test_ranks_equal_scipys_for_every_border(run, step, exact):
    for shape, dtype in zip(SHAPES, ["uint8", "int16", "uint16", "float32"], strict=True):
        volume = noise(*shape, dtype=dtype)
        for border, mode in MODES.items():
            want = exact(volume.astype(float), mode=mode, cval=0)
            assert np.array_equal(run(volume, step, border=border), want), (border, shape)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float16", "float64", "int32"])
@pytest.mark.parametrize(
    "weights", [np.ones((3, 3, 3)) / 27, abs(taps(3, 3, 3)), abs(taps(9, 8, 7))]
)
def test_every_type_is_rounded_once(run, dtype, weights):
    volume = noise(6, 11, 13, dtype=dtype)
    got = run(volume, weights)
    assert got.dtype == dtype
    assert_matches(got, correlation(weights)(volume.astype(float), "mirror", 0))


@pytest.mark.parametrize("layout", ["DHWC", "CDHW", "NDHW", "NCDHW", "NDHWC"])
@pytest.mark.parametrize(
    "step",
    ["gaussian:sigma=1", "gaussian:sigma=3", "median", "dilate", taps(3, 3, 3), taps(9, 8, 7)],
    ids=name_of,
)
def test_channels_and_batches_stay_apart(run, layout, step):
    lengths = {"N": 2, "C": 3, "D": 5, "H": 9, "W": 7}
    array = noise(*(lengths[axis] for axis in layout))
    axes = [layout.index(axis) for axis in "DHW"]
    got = np.moveaxis(run(array, step, layout), axes, (-3, -2, -1)).reshape(-1, 5, 9, 7)
    for one, volume in zip(
        got, np.moveaxis(array, axes, (-3, -2, -1)).reshape(got.shape), strict=True
    ):
        assert_matches(one, sluice.filter(volume, step, layout="DHW"))


def test_any_strides_and_an_overlapping_output(framework):
    framework.require_views()
    volume = noise(12, 10, 16)
    want = ndi.gaussian_filter(volume[::2, 1:, :9].astype(float), 1, mode="mirror")
    view = framework.put(volume)[::2, 1:, :9]
    sluice.filter(view, "gaussian", layout="DHW", out=view)
    assert_matches(framework.get(view), want)


def test_a_kernel_wider_than_a_transform_is_cut_into_tiles(run):
    weights = taps(3, 12, 13)
    for shape in [(3, 4, 1700), (2, 1601, 5)]:
        volume = noise(*shape)
        assert_matches(
            run(volume, weights), correlation(weights)(volume.astype(float), "mirror", 0)
        )


@pytest.mark.parametrize(
    "step",
    [
        "gaussian:sigma=1,sigma_z=0.5",
        "box:size=3x1x2",
        "median",
        "median:size=3x5x3",
        taps(3, 3, 3),
        taps(9, 8, 7),
    ],
    ids=name_of,
)
def test_a_nan_spoils_only_the_windows_that_hold_it(run, step):
    volume = noise(20, 22, 24)
    clean = run(volume, step)
    volume[10, 11, 12] = np.nan
    got = run(volume, step)
    spoilt = np.isnan(got)
    sides = [np.ptp(places) + 1 for places in np.nonzero(spoilt)]
    named = {
        "gaussian:sigma=1,sigma_z=0.5": [5, 9, 9],
        "box:size=3x1x2": [2, 1, 3],
        "median": [3, 3, 3],
        "median:size=3x5x3": [3, 5, 3],
    }
    assert sides == (named[step] if isinstance(step, str) else list(step.shape))
    assert spoilt.sum() == np.prod(sides)
    assert_matches(got[~spoilt], clean[~spoilt].astype(float))


@pytest.mark.parametrize("size", [3, 5, 7])
def test_missing_voxels_are_left_out(run, size):
    volume = noise(6, 9, 10)
    volume[noise(6, 9, 10, seed=1) < 40] = np.nan
    for step, reduce in [("median", np.nanmedian), ("box", np.nanmean), ("erode", np.nanmin)]:
        want = ndi.generic_filter(volume.astype(float), reduce, size, mode="mirror")
        assert_matches(run(volume, f"{step}:size={size},missing=fill"), want)
    assert_matches(run(volume, "project:method=mean,missing=ignore"), np.nanmean(volume, 0, float))
    assert np.array_equal(run(volume, "project"), volume.max(0), equal_nan=True)


@pytest.mark.parametrize("psf_shape", [(3, 5, 3), (9, 7, 11), (4, 3, 2), (8, 8, 8)])
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_deconvolution_matches_scikit_image(run, psf_shape, dtype):
    psf = abs(taps(*psf_shape)).astype(float)
    psf /= psf.sum()
    odd = np.pad(psf, [(0, 1 - side % 2) for side in psf_shape])  # Its middle is at side // 2.
    for shape in [(14, 30, 41), (1, 12, 9)]:
        volume = noise(*shape, dtype=dtype)
        volume[:, :8] = 0
        want = restoration.richardson_lucy(volume.astype(float), odd, 8, clip=False)
        got = run(
            volume, sluice.Step("deconvolve:iterations=8", psf), border="constant", dtype="float32"
        )
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * want.max())


@pytest.mark.parametrize("border", MODES)
def test_deconvolution_by_a_gaussian_under_every_border(run, border):
    volume = noise(9, 20, 17) + 1
    want = np.full(volume.shape, 0.5)
    spread = blur((3, 1, 1))
    for _ in range(4):
        want *= spread(volume / spread(want, mode=MODES[border]), mode=MODES[border])
    got = run(volume, "deconvolve:sigma=1,sigma_z=3,iterations=4", border=border)
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * want.max())


@pytest.mark.parametrize(
    "step", ["gaussian:sigma=2", "median", "sobel", "resize:factor=2", "bin", "rotate:cw=90"]
)
def test_the_steps_after_a_projection_work_on_an_image(run, step):
    volume = noise(4, 30, 21)
    want = sluice.filter(volume.max(0), step, border="constant")
    assert_matches(run(volume, ["project", step], border="constant"), want)
    with pytest.raises(sluice.Error, match=r"is for volumes, and project has made an image$"):
        run(volume, ["project", step, "gaussian:sigma_z=2"])


def test_deconvolution_keeps_a_missing_voxel_to_itself(run):
    volume = np.full((12, 14, 16), 7, np.float32)
    volume[5, 6, 7] = np.nan
    got = run(volume, sluice.Step("deconvolve:iterations=3", abs(taps(9, 7, 11))))
    np.testing.assert_allclose(got, volume, rtol=1e-4)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_crops_and_projections(run, dtype):
    volume = noise(9, 11, 13, dtype=dtype)
    assert np.array_equal(
        run(volume, "crop:width=4,height=3,x=1,y=2,depth=5,z=3"), volume[3:8, 2:5, 1:5]
    )
    assert np.array_equal(run(volume, "crop:depth=5"), volume[2:7])
    assert np.array_equal(run(volume, "crop:width=5,height=3"), volume[:, 4:7, 4:9])
    assert np.array_equal(run(volume, "project"), volume.max(0))
    assert np.array_equal(run(volume, "project:method=sum"), volume.sum(0))
    assert_matches(run(volume, "project:method=mean"), volume.mean(0, float))
    want = ndi.gaussian_filter(volume.astype(float), 1, mode="mirror", radius=3)[2:7].max(0)
    assert_matches(run(volume, ["gaussian:sigma=1,size=7", "crop:depth=5", "project"]), want)


def test_resizing(run):
    volume = noise(8, 12, 10)
    exact = volume.astype(float)
    means = exact.reshape(4, 2, 6, 2, 5, 2).mean((1, 3, 5))
    assert_matches(run(volume, "resize:factor=0.5,method=area"), means)
    assert_matches(run(volume, "bin:sum=1"), 8 * means)
    assert_matches(run(volume, "bin:planes=1"), exact.reshape(8, 6, 2, 5, 2).mean((2, 4)))
    for step, factors in [
        ("factor=2", 2),
        ("depth=20", (2.5, 1, 1)),
        ("factor=3,factor_z=1", (1, 3, 3)),
        ("width=20", (1, 2, 2)),
    ]:
        want = ndi.zoom(exact, factors, order=1, mode="nearest", grid_mode=True)
        assert_matches(run(volume, f"resize:{step},method=linear"), want)
    assert np.array_equal(run(volume, "resize:factor_z=3,method=nearest"), volume.repeat(3, 0))
    # Along the depth it is the resize that the other tests hold to Pillow's.
    sideways = sluice.filter(volume, "resize:width=12,height=3,stretch=1")
    assert_matches(run(volume, "resize:depth=3"), sideways.astype(float))


def test_measures_are_of_the_whole_volume_unless_by_planes(run):
    volume = noise(5, 9, 11) * np.arange(1, 6, dtype=np.float32)[:, None, None]
    for step in ["contrast:low=5,high=90", "threshold:value=otsu"]:
        whole = sluice.filter(volume.reshape(45, 11), step).reshape(volume.shape)
        assert_matches(run(volume, step), whole)
        assert_matches(run(volume, step + ",planes=1"), sluice.filter(volume, step, layout="NHW"))


@pytest.mark.parametrize(
    "step",
    [
        "bilateral:sigma=1",
        "rotate:cw=90",
        "clahe:tiles=2",
        "guided:radius=1",
        "pad:width=20,height=21",
        "median:size=3x5",
    ],
)
def test_planes_runs_any_step_on_each_slice(run, step):
    volume = noise(3, 15, 17, dtype="uint8")
    assert_matches(
        run(volume, step + ",planes=1"), sluice.filter(volume, step, layout="NHW").astype(float)
    )


@pytest.mark.parametrize(
    ("step", "layout", "words"),
    [
        ("bilateral", "DHW", "no meaning in depth; add planes=1"),
        ("box:size=3x3", "DHW", "N or WIDTHxHEIGHTxDEPTH"),
        ("box:size=3x3x3", "NHW", "size=3x3x3 is for volumes"),
        ("gaussian:sigma_z=2", "NHW", "sigma_z= is for volumes"),
        ("gaussian:sigma_z=2,planes=1", "DHW", "cannot go with planes=1"),
        ("project", "NHW", "is for volumes"),
        (taps(3, 3, 3), "NHW", "3 slices is for volumes"),
        ("crop:depth=3,z=2", "DHW", "past the end of a volume of 4"),
        ("bin:size=5", "DHW", "a depth of 4 holds no block of 5"),
        ("median:size=51", "DHW", "132651 voxels"),
    ],
    ids=name_of,
)
def test_what_has_no_meaning_is_refused(step, layout, words):
    with pytest.raises(sluice.Error, match=words):
        sluice.filter(noise(4, 8, 8), step, layout=layout)


def test_the_halo_is_by_axis():
    steps = ["gaussian:sigma=1,sigma_z=3", "dilate:size=1x3x5", "median:planes=1"]
    pipeline = pickle.loads(pickle.dumps(sluice.Pipeline(steps, layout="CDHW")))
    assert pipeline.halo == (0, 14, 6, 5)
    assert sluice.Pipeline("project", layout="DHW").halo is None
