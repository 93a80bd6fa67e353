"""Volumes through a server, against SciPy."""

import asyncio
import io

import numpy as np
import pytest
import sluice
import tifffile
from programs import PATIENCE, serve
from scipy import ndimage as ndi
from scripted import echo, scripted


def noise(*shape):
    return np.random.default_rng(0).integers(0, 4000, shape).astype("u2")


def median(volume):
    return ndi.median_filter(volume, 3, mode="mirror", axes=(0, 1, 2))


@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 6, 7), (5, 6, 3), (5, 6, 7, 1), (5, 6, 7, 3)])
def test_a_result_has_the_axes_of_its_volume(client, shape):
    volume = noise(*shape)[::-1]
    result = client.filter(volume, "median:size=3", volume=True)
    np.testing.assert_array_equal(result, median(volume), strict=True)
    projected = client.filter(volume, "project:method=max", volume=True)
    np.testing.assert_array_equal(projected, volume.max(0), strict=True)


def test_an_image_is_one_slice(client):
    image = noise(6, 7)
    np.testing.assert_array_equal(
        client.filter(image, "median", volume=True), median(image[None])[0], strict=True
    )
    deeper = client.filter(image, "resize:depth=3", volume=True)
    np.testing.assert_array_equal(deeper, np.stack([image] * 3), strict=True)


def test_each_result_projects_or_not_by_its_own_chain(client):
    volume = noise(1, 6, 7)
    items, also = (
        [volume, (volume, "project")],
        [sluice.ExtraResult("project"), sluice.ExtraResult()],
    )
    results = client.map(items, "identity", volume=True, also=also)
    assert [[each.array.ndim for each in (r, *r.also)] for r in results] == [[3, 2, 3], [2, 2, 3]]


def test_taps_may_have_a_depth(client):
    volume, taps = noise(6, 7, 8).astype("f4"), noise(3, 1, 5) / 1e4
    result = client.filter(volume, taps, volume=True)
    np.testing.assert_allclose(result, ndi.correlate(volume, taps, mode="mirror"), rtol=1e-5)


def test_a_masked_sample_reaches_no_slice(client):
    volume = np.ma.masked_equal(np.full((4, 5, 6), 7, "i2"), 0)
    volume[2, 2, 2] = 9000
    volume[2, 2, 2] = np.ma.masked
    result = client.filter(volume, "box", volume=True)
    np.testing.assert_array_equal(result.mask, volume.mask)
    assert set(result.compressed()) == {7}


def test_a_stack_is_a_volume_and_a_volume_a_stack(client):
    volume, file = noise(5, 6, 7), io.BytesIO()
    tifffile.imwrite(file, volume, photometric="minisblack")
    raw = client.filter(file.getvalue(), "median", volume=True, format="raw")
    np.testing.assert_array_equal(raw, median(volume), strict=True)
    assert client.filter(file.getvalue(), "project", volume=True, format="raw").shape == (6, 7)
    for given in (volume, file.getvalue()):
        stack = client.filter(given, "median", volume=True, format="tiff")
        np.testing.assert_array_equal(tifffile.imread(io.BytesIO(stack)), median(volume))


def test_shared_memory_and_asyncio(tmp_path):
    volume = noise(5, 60, 70)

    async def results(address):
        async with sluice.AsyncClient(address, timeout=PATIENCE) as client:
            return [each async for each in client.map([volume], "median", volume=True)]

    with serve("--shared-mib=256", listen=f"unix:{tmp_path}/s") as server:
        (result,) = asyncio.run(results(server.address))
    assert result.shared
    np.testing.assert_array_equal(result.array, median(volume), strict=True)


@pytest.mark.parametrize(
    ("shape", "step"), [((6, 7), "project"), ((6, 7), np.ones((3, 3, 3))), ((2, 6, 7, 3), "box")]
)
def test_what_is_for_volumes_names_the_keyword(client, shape, step):
    with pytest.raises(sluice.Error, match=r"use volume=True$"):
        client.filter(noise(*shape), step)


def test_a_server_without_volumes_is_refused():
    with (
        scripted(lambda header, data, _context: echo(header, data), revision=1) as address,
        pytest.raises(sluice.Error, match="too old for volumes") as caught,
    ):
        sluice.Client(address, timeout=PATIENCE).filter(noise(2, 3, 4), "box", volume=True)
    assert caught.value.field == "volume"
