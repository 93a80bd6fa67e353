"""A user's program, written against the Python client of release 0.1.0.

It uses every public name, and fails if one behaves otherwise. If a change breaks it, mend the
change and not this file. Usage: program.py ADDRESS TOKEN_FILE
"""

import pickle
import sys
import warnings

import numpy as np
import sluice
from sluice import Chain, Client, Error, Filter, Info, Options, Parameter, Result, Step

IMPULSE = np.array([[0, 0, 10, 0, 0]], np.uint8)
RAMP = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)


def error_of(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except Error as error:
        return error
    raise AssertionError("nothing was raised")


def check_values():
    error = Error("full", "out_of_memory", True)
    for same in (error, Error(message="full", reason="out_of_memory", retryable=True)):
        copy = pickle.loads(pickle.dumps(same))
        assert (copy.args, copy.reason, copy.retryable) == (("full",), "out_of_memory", True)
    assert (Error("odd").reason, Error("odd").retryable) == ("unknown", False)

    result = Result(None, "png", ("careful",), {"kernel": 1.0}, ("cpu",), 2, 3)
    assert (result.format, result.warnings, result.timings) == ("png", ("careful",), {"kernel": 1})
    assert (result.implementations, result.batch_size, result.pages) == (("cpu",), 2, 3)
    assert error_of(lambda: Result(error=error).image) is error
    assert Parameter("3", "Side") == Parameter(default="3", summary="Side")
    assert Filter("Mean", {}) == Filter(summary="Mean", parameters={})
    assert Info("1", "cpu", "why", [], [], 4, 5, {}, {}).codec_threads == 5
    names = {"Chain", "Client", "Error", "Filter", "Info", "Options", "Parameter", "Result", "Step"}
    assert names <= set(sluice.__all__)


def check_queries(client):
    assert client.health() is True
    info = client.info()
    assert isinstance(info, Info)
    assert (info.backend, len(info.devices), info.version.count(".")) == ("cpu", 1, 2)
    assert info.backend_reason
    assert "cpu" in info.implementations
    assert min(info.lanes, info.codec_threads) > 0
    assert (info.limits["shared_bytes"], info.usage["shared_bytes"]) == (16 << 20, 0)
    box = client.filters()["box"]
    assert box.summary
    assert (box.parameters["size"].default, bool(box.parameters["border"].summary)) == ("3", True)


def check_arrays(client):
    chains: list[Chain] = [
        "kernel:taps=1 2 3",
        np.array([1, 2, 3]),
        Step(text="kernel:flip=1", taps=[3, 2, 1]),
        ["identity", Step("kernel", [[1, 2, 3]])],
    ]
    for chain in chains:
        assert client.filter(image=IMPULSE, chain=chain).tolist() == [[0, 30, 20, 10, 0]]

    options = Options(
        border="constant", border_value=100, alpha="plain", dtype="float32", implementation="cpu"
    )
    result = client.filter(IMPULSE, chains[0], **options)
    assert (result.dtype, result.tolist()) == (np.float32, [[100, 30, 20, 10, 300]])
    row = np.array([[1, 2, 3]], np.int16)
    for border, first in {"mirror": 3, "reflect": 2, "replicate": 1, "wrap": 2}.items():
        assert client.filter(row, "kernel:taps=1 0 0 0 0", border=border)[0, 0] == first
    holed = np.array([[4, 9, 4]], np.uint16)
    assert client.filter(holed, "box", nodata=9, alpha="auto").tolist() == [[4, 9, 4]]


def check_files(client):
    def written(form, **options):
        return client.filter(RAMP, "identity", format=form, **options)

    files = [written(form) for form in ("bmp", "pnm", "fits", "npy")]
    files += [written("png", png_level=9, strip=True), written("png", strip=["exif", "xmp", "icc"])]
    compressions = ("none", "lzw", "deflate", "zstd", "packbits")
    tiffs = [written("tiff", tiff_compression=name) for name in compressions]
    assert len(set(tiffs)) == len(compressions)
    for file in files + tiffs:
        assert np.array_equal(client.filter(file, "identity", format="raw"), RAMP)
    assert client.filter(bytearray(files[0]), "identity").startswith(b"BM")
    assert written("webp")[8:12] == b"WEBP"
    assert len({written("jpeg", subsampling=name) for name in ("444", "422", "420")}) == 3
    assert b"\xff\xc2" in written("jpeg", quality=50, progressive=True)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        client.filter(np.zeros((4, 4, 4), np.uint8), "identity", format="jpeg", alpha="auto")
    assert "alpha" in str(caught[0].message)


def check_map(client):
    items = [IMPULSE, b"no image", (IMPULSE, "identity:scale=3")]
    doubled, failed, tripled = client.map(
        items=items, chain="identity:scale=2", max_images=2, max_bytes=1 << 20
    )
    assert (doubled.array.max(), tripled.image.max()) == (20, 30)
    assert (doubled.error, doubled.format, doubled.warnings, doubled.pages) == (None, "raw", (), 1)
    assert doubled.implementations == ("cpu",)
    assert min(doubled.batch_size, doubled.timings["kernel"]) > 0
    assert (failed.error.reason, failed.error.retryable) == ("not_an_image", False)
    (png,) = client.map([(IMPULSE, "box")], format="png")
    assert png.file.startswith(b"\x89PNG")


def check_errors(client, address):
    assert error_of(client.filter, IMPULSE, "gausian").reason == "bad_request"
    assert error_of(client.filter, IMPULSE, "box", quality=0).reason == "bad_option"
    refusal = error_of(client.filter, IMPULSE, "box", format="jpeg", dtype="int16")
    assert refusal.reason == "bad_request"
    assert "; use " in str(refusal)  # It still says what to change.
    assert error_of(Client(address, timeout=120).info).reason == "unauthenticated"
    tls = {"tls": True, "tls_ca": None, "tls_name": "sluice.example", "tls_client_key": None}
    assert error_of(Client, address, tls_client_cert="client.pem", **tls).reason == "bad_option"


def main(address, token_file):
    check_values()
    with Client(
        address=address,
        token_file=token_file,
        streams=2,
        timeout=120,
        reconnect_timeout=1,
        max_attempts=2,
    ) as client:
        check_queries(client)
        check_arrays(client)
        check_files(client)
        check_map(client)
        check_errors(client, address)
        client.close()
        assert client.health()
        assert pickle.loads(pickle.dumps(client)).health()


if __name__ == "__main__":
    main(*sys.argv[1:])
