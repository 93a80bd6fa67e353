"""Files whose samples get a new range, or only two levels."""

import numpy as np
import pytest
import tifffile
from pictures import load, noise, save


@pytest.mark.parametrize("step", ["contrast", "threshold", "normalize:std=0.25", "clamp:high=0.5"])
def test_an_opaque_render_stays_opaque(through, source, step):
    pixels = np.dstack([noise() / np.float32(100), np.ones((24, 32), "f4")])
    tifffile.imwrite(source / "a.tif", pixels, photometric="rgb", extrasamples=["unassalpha"])
    render = through(source / "a.tif", to="exr")[0].rename(source / "b.exr")
    assert (np.load(through(render, step=step, to="npy")[0])[..., 3] == 1).all()
    result, said = through(render, "--type", "u8", step="contrast", to="png")
    assert ((load(result)[..., 3] == 255).all(), "transparent" in said) == (True, False)


def test_alpha_is_scaled_once_for_a_format_of_unit_floats(through, source):
    pixels = noise(24, 32, 4)
    render = through(save(source / "a.png", pixels), "--type", "f32", step="contrast", to="exr")[0]
    alpha = np.load(through(render.rename(source / "b.exr"), to="npy")[0])[..., 3]
    np.testing.assert_allclose(alpha, pixels[..., 3] / 255, atol=1e-3)


def test_levels_that_the_result_cannot_show_are_named(through, source):
    tifffile.imwrite(source / "a.tif", noise(9, 9))
    assert "is the no-data value" in through(source / "a.tif", "--nodata", "0", step="threshold")[1]
    assert "which u8 rounds" in through(source / "a.tif", "--type", "keep", step="normalize")[1]
    assert through(source / "a.tif", step="normalize")[1] == ""
