"""Arrays that are more than their samples: masked arrays, matrices and palette images."""

import io
import tracemalloc

import numpy as np
import pytest
import sluice
import tifffile
from astropy.utils.masked import Masked
from PIL import Image
from scipy import ndimage

DTYPES = ["u1", "u2", ">u2", "i2", "f4", ">f4"]


def masked(dtype, levels=200, shape=(40, 48)):
    """Under the mask lies 255. With 256 levels, a u8 array has no value to spare."""
    random = np.random.default_rng(0)
    mask = random.random(shape) < 0.2
    data = np.where(mask, 255, random.integers(0, levels, shape))
    assert len(np.unique(data[~mask])) > levels - 2
    data.flat[np.flatnonzero(~mask)[:levels]] = np.arange(levels)
    return np.ma.MaskedArray(data.astype(dtype), mask)


def mean_of_present(array):
    present = ndimage.uniform_filter((~array.mask) / 1, 3, mode="mirror", axes=(0, 1))
    total = ndimage.uniform_filter(array.filled(0) / 1.0, 3, mode="mirror", axes=(0, 1))
    return total / np.maximum(present, 1e-9)


def assert_same(got, mask, want, atol=0.0):
    assert isinstance(got, np.ma.MaskedArray)
    assert np.array_equal(np.ma.getmaskarray(got), mask)
    np.testing.assert_allclose(got.data[~mask], np.asarray(want)[~mask], atol=atol)


@pytest.mark.parametrize("shape", [(40, 48), (40, 48, 3)])
@pytest.mark.parametrize("levels", [200, 256])
@pytest.mark.parametrize("dtype", DTYPES)
def test_masked_samples_are_missing(client, dtype, levels, shape):
    array = masked(dtype, levels, shape)
    before = array.data.copy()
    got = client.filter(array, "box")
    assert got.dtype.name == array.dtype.name
    assert_same(got, array.mask, mean_of_present(array), 1e-3 if "f" in dtype else 0.501)
    assert np.array_equal(array.data, before)


@pytest.mark.parametrize("levels", [200, 256])
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_mask_follows_a_crop_and_a_resize(client, dtype, levels):
    array = masked(dtype, levels)
    part = array[5:25, 3:13]
    assert_same(client.filter(array, "crop:x=3,y=5,width=10,height=20"), part.mask, part.data)
    doubled = array.repeat(2, 0).repeat(2, 1)
    assert_same(client.filter(doubled, "resize:factor=0.5,method=area"), array.mask, array, 1e-3)


def test_a_result_may_take_any_value_and_type(client):
    array = masked("u1")
    assert_same(client.filter(array, "identity:offset=255"), array.mask, np.full(array.shape, 255))
    assert_same(client.filter(array, "identity", dtype="u2"), array.mask, array.data * 257.0)
    assert_same(client.filter(array, "identity:scale=-1", dtype="i2"), array.mask, array.data / -1)


def test_the_step_decides_what_stays_masked(client):
    array = masked("u2")
    assert not client.filter(array, "box:size=5,missing=fill").mask.any()
    spread = client.filter(array, "box:missing=spread").mask
    assert np.array_equal(spread, ndimage.maximum_filter(array.mask, 3, mode="mirror"))


def test_nodata_adds_to_the_mask_and_each_image_has_its_own(client):
    array = masked("u1")
    first, second = client.map([array, array.data], "identity", nodata=7)
    assert_same(first.array, array.mask | (array.data == 7), array)
    assert type(second.array) is np.ndarray


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_nothing_or_everything_masked(client, dtype):
    data = masked(dtype, 256).data
    got = client.filter(np.ma.MaskedArray(data, fill_value=9), "gaussian")
    assert_same(got, np.zeros(data.shape, bool), client.filter(data, "gaussian"), 1)
    assert got.fill_value == 9
    assert client.filter(np.ma.MaskedArray(data, True), "box").mask.all()


def test_a_file_states_the_mask_as_its_nodata(client):
    array = masked("i2")
    array.fill_value = -9999
    with tifffile.TiffFile(io.BytesIO(client.filter(array, "identity", format="tiff"))) as tiff:
        assert tiff.pages.first.nodata == -9999
        assert np.array_equal(tiff.asarray(), array.filled())
    with pytest.raises(sluice.Error, match="every uint8 value"):
        client.filter(masked("u1", 256), "identity", format="tiff")


def test_astropys_masks_count_too(client):
    array = masked("f4")
    got = client.filter(Masked(array.data, array.mask), "box")
    assert_same(got, array.mask, mean_of_present(array), 1e-3)


def test_masked_taps_are_no_taps(client):
    impulse = np.array([[0, 0, 1, 0, 0]], "f4")
    taps = np.ma.masked_invalid([1, np.nan, 3])
    for step in (taps, sluice.Step("kernel", [taps])):
        assert client.filter(impulse, step).tolist() == [[0, 3, 0, 1, 0]]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_an_array(client):
    got = client.filter(np.matrix([[1, 2, 3], [4, 5, 6]], "u1"), np.matrix([[2]]))
    assert got.tolist() == [[2, 4, 6], [8, 10, 12]]


def test_a_palette_is_not_taps(client):
    with pytest.raises(sluice.Error, match="indices"):
        client.filter(np.ones((2, 2), "u1"), sluice.Step("kernel", Image.new("P", (3, 3))))


def test_vast_arrays_are_refused_uncopied(client):
    small = np.ones((2, 2), "u1")
    client.filter(small, "box")
    tracemalloc.start()
    try:
        with pytest.raises(sluice.Error, match="4 MiB"):
            client.filter(small, np.broadcast_to(1.0, (5000, 5000)))
        with pytest.raises(sluice.Error, match="--max-image-mib"):
            client.filter(np.broadcast_to(np.float32(1), (1 << 20, 1 << 20)), "box")
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def test_normalize_gives_floats(client):
    result = client.filter(np.ma.masked_equal(np.uint8([[51, 9]]), 9), "normalize:mean=0,std=1")
    assert result.tolist() == [[pytest.approx(0.2), None]]


def test_contrast_needs_a_result_of_floats(client):
    levels = np.ma.masked_equal(np.uint8([[10, 9, 20, 30]]), 9)
    with pytest.raises(sluice.Error, match="use dtype='float32'"):
        client.filter(levels, "contrast")
    result = client.filter(levels, "contrast:low=0,high=100", dtype="float32")
    assert result.tolist() == [[0, None, pytest.approx(0.5), pytest.approx(1)]]
    assert client.filter(levels, "threshold:value=15").tolist() == [[0, None, 255, 255]]
