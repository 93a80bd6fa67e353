"""Overviews and cloud optimized files in GDAL, and volumes in ImageJ and Bio-Formats."""

import itertools
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from viewers import checksums, open_all, require

rasterio = require("rasterio")
roifile = require("roifile")

PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500_000, 0, -20, 4_000_000)}
SAMPLES = sorted(Path(os.environ.get("SLUICE_SAMPLES", "samples")).glob("geo/*cog*"))
PIXELS = np.random.default_rng(1).integers(1, 250, (3, 384, 512)).astype("u1")
WHOLE_AND_IN_BLOCKS = pytest.mark.parametrize("flags", [[], ["--block", "100"]])


def check_cloud_layout(path):
    """The rules of GDAL's validator, and of its ghost area."""
    with rasterio.open(path) as dataset:
        assert dataset.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
    data = path.read_bytes()
    with tifffile.TiffFile(path) as file:
        pages = list(file.pages)
    ghost_end = data.index(b" bytes\n") + 7 + int(data[data.index(b"SIZE=") + 5 :][:6])
    assert pages[0].offset == ghost_end + ghost_end % 2
    assert [page.offset for page in pages] == sorted(page.offset for page in pages)
    planar = pages[0].planarconfig == tifffile.PLANARCONFIG.SEPARATE
    assert (b"MASK_INTERLEAVED" in data[:ghost_end]) == (pages[-1].is_mask and not planar)
    tiles = sorted(
        (
            page.imagewidth,
            page.is_mask if planar else index,
            page.is_mask,
            index,
            page.dataoffsets[index],
            size,
        )
        for page in pages
        for index, size in enumerate(page.databytecounts)
    )
    assert pages[-1].offset < tiles[0][-2]
    for (*_, offset, size), following in itertools.zip_longest(tiles, tiles[1:]):
        end = offset + size
        assert int.from_bytes(data[offset - 4 : offset], "little") == size
        assert data[end - 4 : end] == data[end : end + 4]
        assert (following[-2] - 4 if following else len(data)) == end + 4


@WHOLE_AND_IN_BLOCKS
@pytest.mark.parametrize("compression", ["none", "deflate", "zstd"])
@pytest.mark.parametrize("driver", ["GTiff", "COG"])
def test_overviews_and_their_masks_are_made_again(server, tmp_path, flags, compression, driver):
    valid = np.ones(PIXELS.shape[1:], bool)
    valid[33:200, 51:301] = False
    tiles = {"tiled": True, "blockxsize": 128, "blockysize": 128}
    options = {"blocksize": 128} if driver == "COG" else tiles
    options["interleave"] = "band" if compression == "zstd" else "pixel"
    source, result = tmp_path / "in.tif", tmp_path / "out.tif"
    with rasterio.open(
        source, "w", driver, 512, 384, 3, dtype="uint8", **PLACE, **options
    ) as dataset:
        dataset.write(PIXELS)
        dataset.write_mask(valid)
        if driver == "GTiff":
            dataset.build_overviews([2, 4])
    done = server.filter(source, "-o", result, "--quiet", "--tiff-compression", compression, *flags)
    assert not done.stderr
    with rasterio.open(result) as dataset:
        assert (dataset.overviews(1), dataset.transform) == ([2, 4], PLACE["transform"])
        assert ("LAYOUT" in dataset.tags(ns="IMAGE_STRUCTURE")) == (driver == "COG")
        np.testing.assert_array_equal(dataset.read()[:, valid], PIXELS[:, valid])
    with rasterio.open(result, overview_level=0) as dataset:
        found = dataset.read(masked=True)
    masked = np.ma.array(PIXELS, mask=np.broadcast_to(~valid, PIXELS.shape))
    mean = masked.reshape(3, 192, 2, 256, 2).mean((2, 4))
    np.testing.assert_array_equal(found.mask, mean.mask)
    np.testing.assert_array_equal(found.compressed(), np.floor(mean.compressed() + 0.5))
    if driver == "COG":
        check_cloud_layout(result)


@WHOLE_AND_IN_BLOCKS
@pytest.mark.skipif(not SAMPLES, reason="no cloud optimized samples")
def test_real_files_stay_cloud_optimized(server, tmp_path, flags):
    server.filter(*SAMPLES, "-o", tmp_path, "-f", "gaussian:sigma=1", *flags)
    for path in SAMPLES:
        check_cloud_layout(tmp_path / path.name)
        with rasterio.open(path) as before, rasterio.open(tmp_path / path.name) as after:
            assert after.overviews(1) == before.overviews(1)
            assert after.block_shapes == before.block_shapes


VOLUME = np.random.default_rng(1).integers(0, 60000, (2, 6, 2, 24, 32)).astype("u2")  # TZCYX


@pytest.fixture(scope="module")
def cropped(server, tmp_path_factory):
    """Slices 2 to 4 of a hyperstack of each kind, and of an array."""
    source, out = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("out")
    box = {"roitype": roifile.ROI_TYPE.RECT, "left": 8, "top": 6, "right": 12, "bottom": 11}
    places = [{"z_position": 1}, {"z_position": 4}, {"position": 12 + 2 * 2 + 2}, {}]
    about = {"axes": "TZCYX", "unit": "um", "spacing": 2.0}
    about["Overlays"] = [roifile.ImagejRoi(**box, **place).tobytes() for place in places]
    tifffile.imwrite(source / "imagej.tif", VOLUME, imagej=True, metadata=about)
    with tifffile.TiffWriter(source / "pyramid.ome.tif") as file:
        about = {"axes": "TZCYX", "PhysicalSizeZ": 2.0}
        file.write(VOLUME, tile=(16, 16), subifds=1, metadata=about)
        file.write(VOLUME[..., ::2, ::2], tile=(16, 16), subfiletype=1)
    np.save(source / "array.npy", VOLUME[0, :, 0])
    step = "crop:x=0,y=0,z=2,width=32,height=24,depth=3"
    server.filter(source, "-o", out, "--volume", "-f", step, "--format", "tif")
    return out


def test_imagej_opens_volumes(cropped):
    hyperstack, array = open_all(
        "imagej-1.53", [cropped / "imagej.tif", cropped / "array.tif"]
    ).values()
    assert (hyperstack["czt"], hyperstack["voxel"][2]) == ([2, 3, 2], 2)
    assert hyperstack["planes"] == checksums(VOLUME[:, 2:5])
    assert (array["czt"], array["planes"]) == ([1, 3, 1], checksums(VOLUME[0, 2:5, 0]))


def test_imagejs_rois_go_with_their_slices(cropped):
    rois = roifile.roiread(cropped / "imagej.tif")
    assert [(roi.z_position, roi.position) for roi in rois] == [(2, 0), (0, 6 + 2), (0, 0)]


def test_bioformats_opens_a_volume_with_its_pyramid(cropped):
    (seen,) = open_all("bioformats", [cropped / "pyramid.ome.tif"]).values()
    assert (seen["czt"], seen["voxel"][2]) == ([2, 3, 2], 2)
    half = np.floor(VOLUME[:, 2:5].reshape(12, 12, 2, 16, 2).mean((2, 4)) + 0.5)
    assert seen["planes"] == checksums(VOLUME[:, 2:5]) + checksums(half)
