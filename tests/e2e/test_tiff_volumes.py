"""Volumes in TIFF, as tifffile reads the results."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage

SAMPLES = sorted(Path(os.environ.get("SLUICE_SAMPLES", "samples")).glob("microscopy/*"))
BLUR = "gaussian:sigma=1,sigma_z=1,border=reflect"
CROP = "crop:x=0,y=0,z=2,width=12,height=10,depth=3"
BIN = "bin:size=2"
PROJECT = "project:method=max"

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def _tifffile_has_no_complaint(caplog):
    yield
    assert not caplog.get_records("call")


def noise(axes):
    sides = {"Z": 6, "Q": 6, "C": 2, "T": 5, "Y": 10, "X": 12, "S": 3}
    return np.random.default_rng(1).random([sides[axis] for axis in axes], "f4")


def expected(step, array, axes):
    z = axes.index("Z")
    if step == BLUR:
        return ndimage.gaussian_filter(array, [float(axis in "ZYX") for axis in axes], truncate=3)
    if step == CROP:
        return array.take(range(2, 5), z)
    if step == BIN:
        for axis in map(axes.index, "ZYX"):
            array = sum(array.take(range(i, array.shape[axis], 2), axis) for i in (0, 1)) / 2
        return array
    return array.max(z)


def series_of(path):
    with tifffile.TiffFile(path) as file:
        return [(series.axes, series.asarray()) for series in file.series]


def description(path):
    with tifffile.TiffFile(path) as file:
        assert not any(page.description for page in file.pages[1:])
        return file.pages.first.description


@pytest.mark.parametrize("step", [BLUR, CROP, BIN, PROJECT])
def test_channels_and_times_stay_apart(server, source, out, step):
    orders = {
        "imagej": ["ZYX", "TZCYX"],
        "ome": ["TZCYX", "TCZYX", "ZCTYX", "CZTYX"],
        "shaped": ["ZYX", "TZCYX", "CZYX", "ZYXS"],
    }
    names = [(kind, axes) for kind, each in orders.items() for axes in each]
    for kind, axes in names:
        options = {kind: True, "photometric": "rgb" if "S" in axes else "minisblack"}
        tifffile.imwrite(
            source / f"{kind}{axes}.tif", noise(axes), metadata={"axes": axes}, **options
        )
    assert not server.filter(source, "-o", out, "--volume", "-f", step, "--quiet").stderr
    for kind, axes in names:
        ((found_axes, found),) = series_of(out / f"{kind}{axes}.tif")
        assert found_axes == (axes.replace("Z", "") if step == PROJECT else axes), (kind, axes)
        np.testing.assert_allclose(found, expected(step, noise(axes), axes), atol=2e-3)
        assert description(out / f"{kind}{axes}.tif")


@pytest.mark.parametrize("kind", ["ome", "shaped"])
@pytest.mark.parametrize("flags", [[], ["--block", "4"]])
def test_series_stay_apart(through, source, kind, flags):
    arrays = [noise("ZYX"), noise("CZYX")[:, :4, :8] + 1]
    with tifffile.TiffWriter(source / "a.tif", **{kind: True}) as file:
        for array, axes in zip(arrays, ["ZYX", "CZYX"], strict=True):
            file.write(array, photometric="minisblack", metadata={"axes": axes})
    result, _ = through(source / "a.tif", "--volume", *flags, step=BIN)
    for (axes, found), array in zip(series_of(result), arrays, strict=True):
        np.testing.assert_allclose(found, expected(BIN, array, axes), 1e-6)


def test_without_letters_the_last_axis_is_the_depth(through, source):
    tifffile.imwrite(source / "a.tif", noise("TZYX"))
    result, _ = through(source / "a.tif", "--volume", step=PROJECT)
    np.testing.assert_array_equal(tifffile.imread(result), noise("TZYX").max(1))


def test_a_stack_that_was_appended_page_by_page_is_one_volume(through, source):
    for page in noise("ZYX"):
        tifffile.imwrite(source / "a.tif", page, append=True)
    result, _ = through(source / "a.tif", "--volume", step=CROP)
    np.testing.assert_array_equal([page for _, page in series_of(result)], noise("ZYX")[2:5])


@pytest.mark.parametrize("flags", [[], ["--block", "8"]])
def test_a_time_series_is_said_to_have_no_depth(through, source, flags):
    tifffile.imwrite(source / "a.tif", noise("TYX"), imagej=True, metadata={"axes": "TYX"})
    _, said = through(source / "a.tif", "--volume", *flags, step=BLUR)
    assert "none lie along the depth" in said


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (2, 2), "metadata": {"spacing": 2, "unit": "um"}},
        {"resolution": (2, 2), "metadata": {"spacing": 2, "unit": "um"}},
        {
            "ome": True,
            "metadata": {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeZ": 2},
        },
    ],
)
def test_the_voxels_sides_are_read_and_follow(through, source, options):
    options = options | {"metadata": options["metadata"] | {"axes": "ZYX"}}
    tifffile.imwrite(source / "a.tif", noise("ZYX"), **options)
    result, said = through(source / "a.tif", "--volume", "-f", BIN, step="gaussian:sigma=1")
    assert "4 times as deep" in said
    assert re.search(r'(spacing=|"spacing": |PhysicalSizeZ=")4\b', description(result))


@pytest.mark.parametrize("truncate", [False, True])
def test_imagejs_origin_and_labels_follow(through, source, truncate):
    labels = [f"plane {number}" for number in range(12)]
    about = {"axes": "ZCYX", "zorigin": 1, "Labels": labels}
    tifffile.imwrite(
        source / "a.tif", noise("ZCYX"), imagej=True, metadata=about, truncate=truncate
    )
    result, said = through(source / "a.tif", "--volume", step=CROP)
    with tifffile.TiffFile(result) as file:
        found = file.imagej_metadata
        np.testing.assert_array_equal(file.asarray(), noise("ZCYX")[2:5])
    assert (found["images"], found["slices"], found["zorigin"], said) == (6, 3, -1, "")
    assert found["Labels"] == labels[4:10]
    result.unlink()
    result, said = through(source / "a.tif", "--volume", step=BIN)
    with tifffile.TiffFile(result) as file:
        assert "Labels" not in file.imagej_metadata
    assert "slice labels were dropped" in said


def test_omes_planes_and_rois_follow(through, source):
    about = {"axes": "ZYX", "Plane": {"PositionZ": [10, 11, 12, 13, 14, 15]}}
    tifffile.imwrite(source / "a.tif", noise("ZYX"), ome=True, metadata=about)
    rois = "".join(
        f'<ROI ID="ROI:{z}"><Union><Point ID="Shape:{z}" X="1" Y="1" TheZ="{z}"/></Union></ROI>'
        for z in (0, 3)
    )
    text = description(source / "a.tif").replace("</OME>", rois + "</OME>")
    tifffile.tiffcomment(source / "a.tif", text)
    result, said = through(source / "a.tif", "--volume", step=CROP)
    text = description(result)
    planes = re.findall(r'<Plane [^>]*TheZ="(\d)"[^>]*PositionZ="(\d+)', text)
    assert planes == [("0", "12"), ("1", "13"), ("2", "14")]
    assert re.findall(r'<Point ID="([^"]*)"[^>]*TheZ="(\d)"', text) == [("Shape:3", "1")]
    assert "ROIs were dropped" in said
    result.unlink()
    result, said = through(source / "a.tif", "--volume", step=BIN)
    assert "<Plane " not in description(result)
    assert "positions of planes were dropped" in said


def test_page_numbers_count_the_results_slices(through, source):
    with tifffile.TiffWriter(source / "a.tif") as file:
        for number, page in enumerate(noise("ZYX")):
            file.write(page, metadata=None, extratags=[(297, "H", 2, (number, 6))])
    result, _ = through(source / "a.tif", "--volume", step=CROP)
    with tifffile.TiffFile(result) as file:
        assert [page.tags["PageNumber"].value for page in file.pages] == [(0, 3), (1, 3), (2, 3)]


@pytest.mark.skipif(not SAMPLES, reason="no microscopy samples")
def test_real_stacks_are_projected_along_their_depth(server, out):
    server.filter(*SAMPLES, "-o", out, "--volume", "-f", PROJECT, "--quiet")
    for path in SAMPLES:
        for (axes, array), (_, found) in zip(
            series_of(path), series_of(out / path.name), strict=True
        ):
            depth = [axes.index(letter) for letter in "ZQI" if letter in axes]
            np.testing.assert_array_equal(found, array.max(depth[0]) if depth else array, path.name)
