import importlib.metadata
from pathlib import Path

import numpy as np
import pytest
import sluice
from pictures import noise
from samples import LOPSIDED, assert_matches, correlated, decoded, flat, png
from scipy import ndimage


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4", ">u2", ">i2", ">f4"])
@pytest.mark.parametrize("shape", [(1, 1), (19, 33), (19, 33, 1), (19, 33, 3), (5, 7, 9)])
def test_an_array_keeps_its_layout_and_type(client, dtype, shape):
    pixels = (noise(*shape).astype(int) * (1 if dtype == "u1" else 100)).astype(dtype)
    got = client.filter(pixels, LOPSIDED)
    assert got.dtype == np.dtype(dtype).newbyteorder("=")
    assert got.flags.writeable
    assert_matches(got, correlated(pixels, LOPSIDED))


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[::-2, 3::3, ::-1],
        lambda a: a[:, :, 1],
        lambda a: a.transpose(1, 0, 2),
        np.asfortranarray,
        lambda a: np.broadcast_to(a[0], a.shape),
    ],
)
def test_an_array_need_not_be_contiguous(client, view):
    pixels = view(noise())
    assert_matches(client.filter(pixels, LOPSIDED), correlated(pixels, LOPSIDED))


@pytest.mark.parametrize("width", [127, 128, 16383, 16384, 1 << 20, (1 << 20) + 1, 9_000_001])
def test_any_size_passes(client, width):
    pixels = noise(1, width)
    assert np.array_equal(client.filter(pixels, "identity:scale=-1,offset=255"), ~pixels)


def test_a_chain_mixes_text_and_kernels(client):
    pixels = noise(40, 50).astype(np.float32)
    chain = ["gaussian:sigma=2", sluice.Step("kernel:flip=1", LOPSIDED), np.array([1, 2, 3])]
    exact = ndimage.gaussian_filter(pixels.astype(np.float64), 2, mode="mirror")
    exact = correlated(ndimage.convolve(exact, LOPSIDED, mode="mirror"), np.array([[1.0, 2, 3]]))
    assert_matches(client.filter(pixels, chain), exact)


@pytest.mark.parametrize("border", ["mirror", "reflect", "replicate", "wrap", "constant"])
def test_borders_and_output_type(client, border):
    got = client.filter(noise(), LOPSIDED, border=border, border_value=70, dtype=np.float32)
    assert got.dtype == np.float32
    mode = border.replace("replicate", "nearest")
    assert_matches(got, correlated(noise(), LOPSIDED, mode, cval=70))


def test_alpha(client):
    pixels = noise(9, 9, 4)
    assert np.array_equal(client.filter(pixels, LOPSIDED, alpha="auto")[..., 3], pixels[..., 3])
    assert_matches(client.filter(pixels, LOPSIDED), correlated(pixels, LOPSIDED))


def test_files_and_arrays_convert(client):
    exact = correlated(noise(), LOPSIDED)
    assert_matches(decoded(client.filter(png(noise()), LOPSIDED)), exact)
    assert_matches(client.filter(bytearray(png(noise())), LOPSIDED, format="raw"), exact)
    assert_matches(decoded(client.filter(noise(), LOPSIDED, format="tiff")), exact)
    assert client.filter(memoryview(png(noise(5, 7))), "box", format="raw").shape == (5, 7)
    poor, good = (client.filter(noise(), "identity", format="jpeg", quality=q) for q in (5, 99))
    assert len(poor) < len(good)


def test_a_warning_becomes_pythons(client):
    with pytest.warns(UserWarning, match="alpha"):
        client.filter(png(noise(8, 8, 4)), "box", format="jpeg")


@pytest.mark.parametrize(
    ("image", "chain", "options", "reason", "cause"),
    [
        (np.ones((2, 2)), "box", {}, "bad_request", "float64.*astype"),
        (np.ones((2, 2), bool), "box", {}, "bad_request", "bool"),
        (np.ones(5, "u1"), "box", {}, "bad_request", r"\(5,\)"),
        (np.ones((0, 5), "u1"), "box", {}, "bad_request", "empty"),
        (np.broadcast_to(np.uint8(1), (1, 1 << 32)), "box", {}, "too_large", "4294967296"),
        ("photo.png", "box", {}, "bad_request", "bytes, not str"),
        (b"", "box", {}, "not_an_image", "empty"),
        (flat(1), "gausian", {}, "bad_request", "gaussian"),
        (flat(1), [], {}, "bad_request", "step"),
        (flat(1), "box\udce9", {}, "bad_step", "bad step"),
        (flat(1), [[1, 2], [3, 4]], {}, "bad_step", "NumPy array"),
        (flat(1), np.ones((3, 3, 3, 3)), {}, "bad_step", "1 to 3 axes"),
        (flat(1), np.ones(3, complex), {}, "bad_step", "real"),
        (flat(1), np.array([1, np.nan]), {}, "bad_request", "finite"),
        (flat(1), np.ones((1025, 1025)), {}, "bad_step", "4 MiB"),
        (flat(1), "box", {"border": "nearest"}, "bad_option", "replicate"),
        (flat(1), "box", {"dtype": complex}, "bad_option", "complex128.*float32"),
        (flat(1), "box", {"format": "gif"}, "bad_option", "png"),
        (flat(1), "box", {"quality": 0}, "bad_option", "1 to 100"),
        (flat(1), "box", {"implementation": "abacus"}, "bad_request", "abacus"),
    ],
)
def test_bad_input_names_its_cause(client, image, chain, options, reason, cause):
    with pytest.raises(sluice.Error, match=cause) as caught:
        client.filter(image, chain, **options)
    assert (caught.value.reason, caught.value.retryable) == (reason, False)


def test_an_unknown_option_is_not_ignored(client):
    with pytest.raises(TypeError, match="boarder"):
        client.filter(flat(1), "box", boarder="wrap")


def test_the_server_describes_itself(client):
    info = client.info()
    assert info.version == importlib.metadata.version("sluice-client")
    assert "cpu" in info.implementations
    assert info.limits["pool_bytes"] > 0
    parameters = client.filters()["gaussian"].parameters
    assert (parameters["sigma"].default, parameters["offset"].default) == ("1", "0")
    assert client.health()


def test_the_package_is_typed():
    assert Path(sluice.__file__).with_name("py.typed").exists()
