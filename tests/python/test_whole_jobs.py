"""Extra results, references, wide types and profiles."""

import io
from collections import Counter

import numpy as np
import pytest
import sluice
import tifffile
from pictures import noise
from PIL import Image, ImageCms
from samples import flat, patient
from scripted import echo, scripted
from sluice._recipe import recipe_message

HALF = "resize:factor=0.5"


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def test_each_extra_result_is_that_of_a_call_of_its_own(client):
    also = [
        sluice.ExtraResult(HALF),
        sluice.ExtraResult(format="raw", dtype="float32"),
        sluice.ExtraResult("crop:width=900,height=900"),
    ]
    file = png(noise())
    good, *bad = client.map([file, b"no image", 7], "box", format="jpeg", quality=40, also=also)
    assert good.file == client.filter(file, "box", format="jpeg", quality=40)
    assert good.also[0].file == client.filter(file, HALF, format="jpeg", quality=40)
    assert good.also[1].array.dtype == np.float32
    assert np.array_equal(good.also[1].array, noise())
    assert "900" in str(good.also[2].error)
    for result, reason in zip(bad, ["not_an_image", "bad_request"], strict=True):
        assert [part.error.reason for part in (result, *result.also)] == [reason] * 4


def test_a_stream_that_ends_between_results_gives_each_once():
    seen = Counter()

    def respond(header, data, _context):
        seen[header.id] += 1
        yield from echo(header, flat(seen[header.id]).tobytes(), index=1)
        if (header.id, seen[header.id]) == (0, 1):
            yield {"result": {"id": 999}}
        yield from echo(header, data)

    with scripted(respond, revision=1) as address:
        (result,) = patient(address).map([flat(9)], "identity", also=[sluice.ExtraResult()])
    assert [part.array.mean() for part in (result, *result.also)] == [9, 2]


@pytest.mark.parametrize(
    "option",
    [
        {"also": [sluice.ExtraResult()]},
        {"dtype": "keep"},
        {"linear": True},
        {"icc": "srgb"},
        {"strip": ["gps"]},
        {"frames": "all"},
    ],
)
def test_a_server_that_would_ignore_a_setting_is_refused(option):
    with (
        scripted(lambda header, data, _context: echo(header, data)) as address,
        pytest.raises(sluice.Error, match="is too old for") as caught,
    ):
        list(patient(address).map([flat(1)], "identity", **option))
    assert [caught.value.field] == list(option)


def test_references_are_paths_bytes_or_arrays(client, tmp_path):
    light = np.full((1100, 1100), 50, "f4")
    dark = np.random.default_rng(0).integers(0, 9, light.shape).astype("f4")
    path = tmp_path / "dark, first.npy"
    np.save(path, dark)
    steps = [
        f"calibrate:dark={path}",
        sluice.Step("calibrate", dark=path),
        sluice.Step("calibrate", dark=path.read_bytes()),
        sluice.Step("calibrate:dark=absent", dark=dark.astype("u2")),
    ]
    for step in steps:
        assert [np.array_equal(r.array, light - dark) for r in client.map([light] * 2, step)] == [
            True
        ] * 2
    (own,) = client.map([(light, steps[0])])
    assert "an image's own steps and their references" in str(own.error)


def test_a_reference_that_several_results_name_is_sent_once(client):
    one, two = (sluice.Step("calibrate", dark=np.full((2, 2), n, "f4")) for n in (1, 2))
    also = [sluice.ExtraResult(chain) for chain in (two, [two, one])]
    files = []
    recipe_message(one, None, {}, also, files)
    assert len(files) == 2
    (result,) = client.map([np.full((2, 2), 9, "f4")], one, also=also)
    assert [each.array[0, 0] for each in (result, *result.also)] == [8, 7, 6]


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("u4", 4294967295), ("f8", -9999.99), ("f8", np.finfo("f8").min)]
)
def test_a_no_data_value_keeps_its_digits(client, dtype, nodata):
    pixels = np.array([[nodata, 7, 7]], dtype)
    assert np.array_equal(client.filter(pixels, "identity", dtype="keep", nodata=nodata), pixels)
    file = client.filter(pixels, "box", dtype="keep", nodata=nodata, format="tiff")
    with tifffile.TiffFile(io.BytesIO(file)) as tiff:
        assert float(tiff.pages[0].tags["GDAL_NODATA"].value) == nodata
        assert tiff.asarray()[0, 0] == nodata


@pytest.mark.parametrize("side", [20, 600])
def test_each_result_of_an_array_warns_of_the_digits_that_it_loses(client, side):
    pixels = np.ones((side, side), "i4")
    pixels[-1, -1] = 2**24 + 1
    corner = "crop:x=0,y=0,width=9,height=9"
    also = [sluice.ExtraResult(chain) for chain in ("box", [corner, "box"], "sharpen")]
    (result,) = client.map([pixels], "identity", dtype="keep", also=also)
    assert [len(each.warnings) for each in (result, *result.also)] == [0, 1, 0, 1]


def test_a_masked_reference_is_missing_there(client):
    dark = np.ma.masked_equal(np.array([[1, 2, 3]], "u1"), 2)
    (result,) = client.map([(np.full((1, 3), 9, "f4"), sluice.Step("calibrate", dark=dark))])
    np.testing.assert_array_equal(result.array, [[8, 9, 6]])


@pytest.mark.parametrize(
    "step",
    [
        "calibrate:dark=absent.tif",
        sluice.Step("calibrate", dark=3),
        sluice.Step("calibrate", dark=np.ones(3)),
    ],
)
def test_a_wrong_reference_is_named(client, step):
    with pytest.raises(sluice.Error, match="bad step: dark "):
        client.filter(flat(1), step)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "uint32", "bool"])
def test_keep_copies_a_wide_type_exactly(client, dtype):
    pixels = (np.arange(12).reshape(3, 4) * (1 if dtype == "float16" else 123_456_789.1)).astype(
        dtype
    )
    for asked in ("keep", dtype):
        result = client.filter(pixels, "crop:width=3,height=2,x=1,y=1", dtype=asked)
        assert result.dtype == dtype
        assert np.array_equal(result, pixels[1:, 1:])
    with pytest.raises(sluice.Error, match="dtype='keep'"):
        client.filter(pixels, "identity")


def test_a_profile_is_a_name_a_path_or_bytes(client, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (tmp_path / "own.icc").write_bytes(profile)
    for icc in (profile, tmp_path / "own.icc", str(tmp_path / "own.icc")):
        result = client.filter(png(noise()), "identity", icc=icc)
        assert Image.open(io.BytesIO(result)).info["icc_profile"] == profile
    for wrong in (b"", "absent.icc"):
        with pytest.raises(sluice.Error, match="icc is"):
            client.filter(flat(1), "identity", icc=wrong)
