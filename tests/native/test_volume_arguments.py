"""What Python adds to volumes: masks, and advice in its own words."""

import io

import numpy as np
import pytest
import sluice


@pytest.mark.parametrize("dtype", ["i2", "f4", "i8"])
def test_a_masked_sample_reaches_no_slice(dtype):
    volume = np.ma.array(np.full((4, 5, 6), 7, dtype))
    volume[2, 2, 2] = 9000
    volume[2, 2, 2] = np.ma.masked
    result = sluice.filter(
        volume, sluice.Step("kernel:normalize=1", np.ones((3, 3, 3))), layout="DHW"
    )
    np.testing.assert_array_equal(result.mask, volume.mask)
    np.testing.assert_allclose(result.compressed(), 7, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i8"])
@pytest.mark.parametrize("kind", [np.array, np.ma.array])
def test_a_sum_is_float32(dtype, kind):
    volume = kind(np.full((4, 2, 3), 100, dtype))
    result = sluice.filter(volume, "project:method=sum", layout="DHW")
    np.testing.assert_array_equal(result, np.full((2, 3), 400, "f4"), strict=True)
    assert sluice.filter(volume, "project:method=max", layout="DHW").dtype == dtype
    assert sluice.filter(volume, "project:method=sum", layout="DHW", dtype="keep").dtype == dtype


@pytest.mark.parametrize("step", ["project", "gaussian:sigma_z=2", np.ones((3, 3, 3))])
def test_what_is_for_volumes_names_a_layout(step):
    with pytest.raises(sluice.Error, match="; use layout='DHW' or") as caught:
        sluice.Pipeline(step)
    assert list(caught.value.suggestions) == ["layout"]


def test_batches_have_no_volumes():
    with pytest.raises(sluice.Error, match="batches loads only images") as caught:
        sluice.batches([], "project", device="cpu")
    assert not caught.value.suggestions
    with pytest.raises(TypeError, match="unknown option 'volume'"):
        sluice.batches([], device="cpu", volume=True)
    np.save(file := io.BytesIO(), np.zeros((4, 5), "u1"))
    with pytest.raises(sluice.Error, match="batches loads only images"):
        list(sluice.batches([file.getvalue()], lambda *_: "project", device="cpu"))
