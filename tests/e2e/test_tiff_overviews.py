"""Tiles and overviews, as tifffile reads the results."""

import itertools

import numpy as np
import pytest
import tifffile

WHOLE_AND_IN_BLOCKS = pytest.mark.parametrize("flags", [[], ["--block", "40"]])


def noise(*shape, dtype="u2"):
    return np.random.default_rng(1).integers(0, 200, shape).astype(dtype)


def fours(array):
    """The pixels that each one of the next level is made of, along a new first axis."""
    array = np.pad(array, [(0, side % 2) for side in array.shape], "edge").astype("f8")
    return np.stack([array[y::2, x::2] for y in (0, 1) for x in (0, 1)])


def write_pyramid(path, pixels, **options):
    options = {"tile": (32, 32), "metadata": None} | options
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, **options)
        for step in (2, 4):
            file.write(np.zeros_like(pixels[::step, ::step]), subfiletype=1, **options)


def levels(path):
    with tifffile.TiffFile(path) as file:
        assert all(page.is_tiled for page in file.pages)
        assert all(page.is_reduced for page in file.pages[1:])
        return [page.asarray() for page in file.pages]


@WHOLE_AND_IN_BLOCKS
@pytest.mark.parametrize(("dtype", "nodata"), [("u1", None), ("i2", 7), ("f4", 7), ("f4", np.nan)])
def test_each_level_is_the_mean_of_the_samples_that_hold_data(
    through, source, flags, dtype, nodata
):
    pixels = noise(101, 135, dtype=dtype) + 10
    if nodata is not None:
        pixels[5:50, 11:70] = pixels[70, 70] = nodata
    tags = [] if nodata is None else [(42113, "s", 0, str(nodata))]
    write_pyramid(source / "a.tif", pixels, extratags=tags)
    result, said = through(source / "a.tif", *flags)
    found = levels(result)
    assert (len(found), said) == (3, "")
    np.testing.assert_array_equal(found[0], pixels)
    for level, half in itertools.pairwise(found):
        parts = np.ma.masked_invalid(fours(level))
        mean = np.ma.masked_where(parts == nodata, parts).mean(0).filled(nodata)
        np.testing.assert_allclose(half, mean if dtype == "f4" else np.floor(mean + 0.5), 1e-6)


def test_a_mean_is_never_taken_for_no_data(through, source):
    write_pyramid(
        source / "a.tif", np.tile(np.int16([-1, 1]), (64, 32)), extratags=[(42113, "s", 0, "0")]
    )
    assert levels(through(source / "a.tif")[0])[1].all()


def test_colours_count_by_their_alpha(through, source):
    pixels = np.tile(np.uint8([[200, 200, 200, 255], [0, 0, 0, 85]]), (64, 32, 1))
    write_pyramid(source / "a.tif", pixels, photometric="rgb")
    assert (levels(through(source / "a.tif")[0])[1] == [150, 150, 150, 170]).all()


def test_indices_are_picked(through, source):
    pixels = noise(64, 64, dtype="u1")
    write_pyramid(source / "a.tif", pixels, colormap=noise(3, 256) * 257)
    result, _ = through(source / "a.tif", "--palette", "keep")
    np.testing.assert_array_equal(levels(result)[2], pixels[::4, ::4])


@pytest.mark.parametrize(
    ("factor", "widths"), [(2, [256, 128, 64, 32]), (0.5, [64, 32]), (0.25, [32])]
)
def test_the_levels_suit_the_results_size(through, source, factor, widths):
    write_pyramid(source / "a.tif", noise(64, 128))
    result, _ = through(source / "a.tif", step=f"resize:factor={factor}")
    assert [level.shape[1] for level in levels(result)] == widths


@WHOLE_AND_IN_BLOCKS
@pytest.mark.parametrize(("kind", "subifds"), [("ome", 2), ("shaped", 2), ("shaped", None)])
def test_a_stack_keeps_its_pyramid(through, source, flags, kind, subifds, caplog):
    pixels = noise(2, 96, 128)
    with tifffile.TiffWriter(source / "a.tif", **{kind: True}) as file:
        file.write(pixels, tile=(32, 32), subifds=subifds, metadata={"axes": "CYX"})
        for step in (2, 4):
            file.write(np.zeros_like(pixels[:, ::step, ::step]), tile=(32, 32), subfiletype=1)
    result, said = through(source / "a.tif", *flags)
    with tifffile.TiffFile(result) as file:
        (series,) = file.series
        found = [level.asarray() for level in series.levels]
    assert [level.shape for level in found] == [(2, 96, 128), (2, 48, 64), (2, 24, 32)]
    np.testing.assert_array_equal(found[1][1], np.floor(fours(pixels[1]).mean(0) + 0.5))
    assert (said, caplog.records) == ("", [])


def test_tiles_stay_unless_the_file_is_imagejs(through, source):
    for name, imagej in [("a.tif", False), ("b.tif", True)]:
        tifffile.imwrite(source / name, noise(64, 64), tile=(16, 32), imagej=imagej)
        with tifffile.TiffFile(through(source / name)[0]) as file:
            assert file.pages.first.tile == (None if imagej else (16, 32))


def test_what_is_not_made_again_is_dropped_with_a_warning(through, source):
    write_pyramid(source / "a.tif", noise(64, 64))
    assert "overviews were dropped" in through(source / "a.tif", to="png")[1]
    with tifffile.TiffWriter(source / "label.tif") as file:
        file.write(noise(64, 64), tile=(32, 32), metadata=None)
        file.write(noise(10, 40), subfiletype=1, metadata=None)
    result, said = through(source / "label.tif")
    assert len(levels(result)) == 1
    assert "overviews were dropped" in said
