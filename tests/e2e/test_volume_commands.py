"""What the command shows and says of volumes."""

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from pictures import noise
from PIL import Image
from programs import run


@pytest.mark.parametrize("step", ["median", "project"])
def test_the_preview_shows_the_middle_slice_in_any_format(server, source, tmp_path, step):
    volume = noise(9, 40, 60)
    tifffile.imwrite(source / "a.tif", volume)
    np.save(source / "a.npy", volume)
    fits.writeto(source / "a.fits", volume)
    np.save(source / "middle.npy", volume[4])

    def sheet(name, *flags):
        server.filter(source / name, "--preview", tmp_path / f"{name}.png", *flags)
        return np.asarray(Image.open(tmp_path / f"{name}.png"))

    want = sheet("a.tif", "--volume", "-f", step)
    half = len(want) // 2
    assert np.array_equal(want[:half], sheet("middle.npy")[:half])
    for name in ("a.npy", "a.fits"):
        assert np.array_equal(sheet(name, "--volume", "-f", step), want)


@pytest.mark.parametrize(
    ("first", "warns"), [("identity", True), ("resize:factor_z=5", False), ("project", False)]
)
def test_the_voxels_are_warned_of_while_they_are_the_files(server, source, out, first, warns):
    said = {"axes": "ZYX", "spacing": 0.5, "unit": "um"}
    tifffile.imwrite(
        source / "a.tif", noise(6, 9, 8), imagej=True, resolution=(10, 10), metadata=said
    )
    done = server.filter(source, "-o", out, "--volume", "-f", first, "-f", "gaussian")
    assert ("5 times as deep" in done.stderr) == warns


def test_a_step_for_volumes_is_described(tmp_path):
    np.save(tmp_path / "psf.npy", np.ones((3, 5, 7)))
    done = run("sluice", "filters", f"deconvolve:file={tmp_path / 'psf.npy'}")
    assert done.stdout.endswith("This step needs --volume\nTaps: 7x5x3\n")
    assert run("sluice", "filters", "gaussian:sigma_z=-1").returncode == 2
