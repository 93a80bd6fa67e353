"""The steps that move pixels or change the size, against NumPy and Pillow on each back end."""

import numpy as np
import pytest
from back_ends import ALPHA, assert_rounds, samples, server, sluice
from PIL import Image, ImageOps

__all__ = ["server", "sluice"]

KINDS = [("uint8", 1), ("uint8", 3), ("uint16", 2), ("float32", 4), ("int16", 5)]
WIDE = [("float16", 3), ("float64", 1), ("int32", 3), ("uint32", 2), ("bool", 1)]


def by_pillow(pixels, size, method):
    planes = [Image.fromarray(plane.astype("f4")) for plane in np.moveaxis(pixels, 2, 0)]
    return np.dstack([np.asarray(plane.resize(size, method)) for plane in planes])


@pytest.mark.parametrize(("dtype", "channels"), KINDS + WIDE)
def test_moves_are_exact(sluice, dtype, channels):
    x = samples(dtype, 131, 403, channels)
    modes = {"mirror": "reflect", "reflect": "symmetric", "replicate": "edge", "wrap": "wrap"}
    around = ((140, 139), (2, 1), (0, 0))
    for steps, wanted in [
        (["identity"], x),
        (["rotate:cw=90"], np.rot90(x, -1)),
        (["rotate:cw=-90"], np.rot90(x)),
        (["rotate:ccw=180"], np.rot90(x, 2)),
        (["rotate:cw=720"], x),
        (["flip:direction=Vertical", "rotate:ccw=90"], np.rot90(x[::-1])),
        (["crop:x=7,y=9,width=300,height=50", "flip:direction=horizontal"], x[9:59, 306:6:-1]),
        (["pad:width=406,height=410,value=1"], np.pad(x, around, constant_values=1)),
        (["resize:factor=2,method=nearest"], x.repeat(2, 0).repeat(2, 1)),
        ([f"channels:pick={channels - 1} 0 0"], x[..., [-1, 0, 0]]),
        *[
            ([f"pad:width=406,height=410,border={name}"], np.pad(x, around, mode))
            for name, mode in modes.items()
        ],
    ]:
        np.testing.assert_array_equal(sluice(x, *steps), wanted, str(steps), strict=True)


@pytest.mark.parametrize("size", [(90, 50), (7, 3), (333, 201), (1, 1), (180, 100), (70, 30)])
def test_nearest_and_cubic_are_pillows(sluice, size):
    x = samples("uint8", 100, 180, 3)
    step = f"resize:width={size[0]},height={size[1]},stretch=1,method="
    np.testing.assert_array_equal(
        sluice(x, step + "nearest"), Image.fromarray(x).resize(size, Image.NEAREST)
    )
    assert_rounds(sluice(x, step + "cubic"), by_pillow(x, size, Image.BICUBIC), 0.01)


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
@pytest.mark.parametrize("size", [2, 3, 70])
def test_bin(sluice, dtype, channels, size):
    x = samples(dtype, 143, 301, channels)
    rows, columns = 143 // size, 301 // size
    blocks = x[: rows * size, : columns * size].reshape(rows, size, columns, size, -1)
    sums, tolerance = blocks.sum((1, 3), float), 1e-6 * float(x.max())
    assert_rounds(sluice(x, f"bin:size={size}"), sums / size**2, tolerance)
    assert_rounds(sluice(x, f"bin:size={size},sum=1", to="float32"), sums, tolerance * size**2)


@pytest.mark.parametrize(
    ("shape", "outside"), [((427, 640), (256, 383)), ((500, 375), (341, 256)), ((9, 9), (256, 256))]
)
def test_fits(sluice, shape, outside):
    x = samples("uint8", *shape, 3)
    box = "resize:width=256,height=256,method=linear,fit="
    whole = by_pillow(x, outside[::-1], Image.BILINEAR)
    assert_rounds(sluice(x, box + "outside"), whole, 0.01)
    top, left = (round((side - 256) / 2) for side in outside)
    assert_rounds(sluice(x, box + "cover"), whole[top : top + 256, left : left + 256], 0.01)
    padded = ImageOps.pad(Image.fromarray(x), (256, 256), Image.BILINEAR, (1, 200, 30))
    assert_rounds(sluice(x, box + "contain,value=1 200 30"), np.asarray(padded, float), 0.5)


def test_a_cover_that_may_not_enlarge_crops_what_it_can(sluice):
    x = samples("uint8", 20, 90)
    np.testing.assert_array_equal(
        sluice(x, "resize:width=50,height=50,fit=cover,enlarge=0"), x[:, 20:70]
    )


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    "first", ["gaussian:sigma=3", "resize:factor=0.7", "box:size=41", "contrast"]
)
def test_a_crop_after_a_step_is_a_part_of_its_result(sluice, first, channels):
    x = samples("uint16", 300, 700, channels)
    options = ALPHA if channels == 4 else {}
    whole = sluice(x, first, **options).astype(float)
    assert_rounds(
        sluice(x, first, "crop:x=301,y=77,width=150,height=101", **options),
        whole[77:178, 301:451],
        0.5,
    )


def test_a_canvas_is_transparent_unless_it_has_a_colour(sluice):
    x = np.full((1, 1, 2), 9, np.uint8)
    assert sluice(x, "pad:width=3,height=1", **ALPHA).tolist() == [[[0, 0], [9, 9], [0, 0]]]
    assert sluice(x, "pad:width=2,height=1,value=128", **ALPHA).tolist() == [[[9, 9], [128, 255]]]


def test_a_canvas_of_missing_samples(sluice):
    x = np.full((1, 2), 8, np.uint8)
    for steps in (
        ["pad:width=4,height=1,value=missing", "box"],
        ["box", "pad:width=4,height=1,value=7"],
    ):
        assert sluice(x, *steps, nodata=7).tolist() == [[7, 8, 8, 7]]
    assert sluice(x, "pad:width=3,height=1,value=-0.5", to="float32").tolist() == [[8, 8, -0.5]]


@pytest.mark.parametrize(("dtype", "channels"), WIDE)
def test_other_types_are_computed_as_floats(sluice, dtype, channels):
    x = samples(dtype, 9, 300, channels)
    halved = x.astype("f4") * np.float32(0.5)
    wanted = halved if x.dtype.kind == "f" else np.rint(halved)
    np.testing.assert_array_equal(
        sluice(x, "identity:scale=0.5"), wanted.astype(dtype), strict=True
    )
    np.testing.assert_array_equal(sluice(x, "flip:direction=vertical", to="float64"), x[::-1])


def test_other_types_saturate_and_keep_off_the_no_data_value(sluice):
    assert sluice(np.uint16([[65535]]), "identity", to="float16").tolist() == [[65504]]
    assert sluice(np.float64([[-1e300, np.inf]]), "upright", to="float32").tolist() == [
        [np.finfo("f4").min, np.inf]
    ]
    top = 2**32 - 1
    missing, saturated = sluice(
        np.uint32([[top, 2**31]]), "identity:scale=4", nodata=top, exact_nodata=top
    )[0].tolist()
    assert (missing, top - 5000 < saturated < top - 1000) == (top, True)
    missing, zero = sluice(np.float16([[0, 1]]), "identity:offset=-1", nodata=0)[0]
    assert (missing, 0 < zero < 1e-7) == (0, True)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("pad:width=9,height=50", "does not fit on a canvas of 9x50"),
        ("pad:width=50,height=50,value=1 2", "2 numbers, and this image has 3 channels"),
        ("bin:size=11", "holds no block"),
        ("channels:pick=3", "counted from 0"),
    ],
)
def test_an_image_that_a_step_cannot_take_fails(sluice, step, words):
    with pytest.raises(ValueError, match=words):
        sluice(samples("uint8", 10, 20, 3), step)
