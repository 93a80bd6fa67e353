"""`calibrate`, and steps on the channels of a hyperstack, against NumPy."""

import numpy as np
import pytest
import tifffile
from pictures import load
from scipy import ndimage


def counts(low, high, *shape):
    return np.random.default_rng(low).integers(low, high, shape, np.uint16)


def corrected(x, dark, flat):
    response = flat - 1.0 * dark
    return (x - 1.0 * dark) * response.mean((-2, -1), keepdims=True) / response


@pytest.fixture
def calibrate(through, tmp_path):
    def run(path, status=0, **references):
        for key, pixels in references.items():
            tifffile.imwrite(tmp_path / f"{key}.tif", pixels, photometric="minisblack")
        step = "calibrate:" + ",".join(f"{key}={tmp_path / key}.tif" for key in references)
        result, said = through(path, "--type", "f32", step=step, status=status)
        return load(result) if status == 0 else None, said

    return run


@pytest.mark.parametrize("dark_planes", [(), (3,)])
@pytest.mark.parametrize("flat_planes", [(), (3,)])
def test_one_plane_or_one_for_each_channel(calibrate, source, dark_planes, flat_planes):
    x = counts(0, 4000, 2, 3, 40, 301)
    dark, flat = counts(90, 110, *dark_planes, 40, 301), counts(2000, 3000, *flat_planes, 40, 301)
    tifffile.imwrite(source / "stack.tif", x, imagej=True, metadata={"axes": "ZCYX"})
    tifffile.imwrite(source / "rgb.tif", np.moveaxis(x[0], 0, 2), photometric="rgb")
    wanted = corrected(x, dark, flat)
    np.testing.assert_allclose(
        calibrate(source / "stack.tif", dark=dark, flat=flat)[0], wanted, rtol=1e-6
    )
    np.testing.assert_allclose(
        calibrate(source / "rgb.tif", dark=dark, flat=flat)[0],
        np.moveaxis(wanted[0], 0, 2),
        rtol=1e-6,
    )


def test_either_reference_alone(calibrate, source):
    x, other = counts(0, 4000, 5, 20, 30), counts(900, 1100, 20, 30)
    tifffile.imwrite(source / "a.tif", x)
    np.testing.assert_array_equal(calibrate(source / "a.tif", dark=other)[0], x - 1.0 * other)
    np.testing.assert_allclose(
        calibrate(source / "a.tif", flat=other)[0], corrected(x, 0, other), rtol=1e-6
    )


def test_what_cannot_be_corrected_is_said(calibrate, source):
    x, flat = counts(1, 4000, 20, 30), counts(900, 1100, 20, 30)
    tifffile.imwrite(source / "a.tif", x)
    flat[3, 4:6] = 0
    got, said = calibrate(source / "a.tif", flat=flat)
    assert "left 2 samples uncorrected" in said
    assert np.array_equal(got[3, 4:6], x[3, 4:6])
    assert "the dark frame is u8" in calibrate(source / "a.tif", dark=flat.astype("u1"))[1]
    assert (
        "references of 30x9 pixels, and an image of 30x20"
        in calibrate(source / "a.tif", 1, flat=flat[:9])[1]
    )
    assert (
        "have 2 planes, and this image has 1 channel"
        in calibrate(source / "a.tif", 1, flat=np.stack([flat] * 2))[1]
    )
    assert "the dark frame is 30x9x1" in calibrate(source / "a.tif", 2, dark=flat[:9], flat=flat)[1]


@pytest.mark.parametrize(("flavour", "axes"), [("imagej", "ZCYX"), ("ome", "CZYX")])
def test_each_channel_of_a_hyperstack_has_its_own_step(through, source, flavour, axes):
    x = counts(0, 4000, 2, 20, 12, 30)  # More channels than a file may have kinds of page.
    order = (0, 1, 2, 3) if axes == "ZCYX" else (1, 0, 2, 3)
    tifffile.imwrite(
        source / "a.tif", x.transpose(order), metadata={"axes": axes}, **{flavour: True}
    )
    result, _ = through(source / "a.tif", "-f", "dilate:channel=19", step="median:channel=1")
    wanted = x.copy()
    wanted[:, 1] = ndimage.median_filter(x[:, 1], (1, 3, 3), mode="mirror")
    wanted[:, 19] = ndimage.grey_dilation(x[:, 19], (1, 3, 3))
    assert np.array_equal(load(result), wanted.transpose(order))
    assert "this image has 20" in through(source / "a.tif", step="median:channel=20", status=1)[1]


def test_a_hyperstacks_channels_cannot_be_picked(through, source):
    tifffile.imwrite(source / "a.tif", counts(0, 9, 2, 8, 9), imagej=True, metadata={"axes": "CYX"})
    assert "are pages" in through(source / "a.tif", step="channels:pick=0", status=1)[1]


def test_calibrate_wants_the_stored_pixels(through, source):
    tifffile.imwrite(path := source / "a.tif", counts(0, 9, 8, 8))
    step = f"calibrate:dark={path},offset=100"
    assert (load(through(path, "--icc", "srgb", step=step)[0]) == 100).all()
    assert "were not turned" in through(path, "-f", step, step="rotate:cw=90")[1]
    assert "must come before" in through(path, "-f", step, "--linear", step="box", status=2)[1]
