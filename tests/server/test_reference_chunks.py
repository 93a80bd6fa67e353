"""Step.references, as a stock client sends them."""

import io
from contextlib import ExitStack

import grpc
import numpy as np
import pytest
from wire import MIB, Client, image, read_result, served, shape_of

LIGHT = np.full((600, 600), 50, "f4")


def npy(level: float, last: float | None = None) -> bytes:
    """Of 1.4 MiB."""
    pixels = np.full(LIGHT.shape, level, "f4")
    pixels[-1, -1] = level if last is None else last
    file = io.BytesIO()
    np.save(file, pixels)
    return file.getvalue()


def calibrate(**reference):
    step = {"text": "calibrate:dark=dark.npy", "references": [{"key": "dark", **reference}]}
    return {"chain": {"steps": [step]}}


def opening(file: bytes):
    return [{"recipe": calibrate(length=len(file))}, *image(0, file)[1:]]


def corners(data: bytes) -> list[float]:
    return np.frombuffer(data, "f4")[[0, -1]].tolist()


def test_streams_share_equal_references_and_no_others(client: Client):
    with ExitStack() as stack:
        held = []
        for last in [3] * 8 + [9]:
            call, _ = stack.enter_context(client.open(*opening(npy(3, last)), *image(1, LIGHT)))
            assert next(call).accepted.revision >= 1
            assert corners(read_result(call)[1]) == [47, 50 - last]
            held.append(client.usage()["reference_bytes"])
    assert held[0] > 2 * MIB
    assert held == [held[0]] * 8 + [2 * held[0]]


def test_a_small_one_may_lie_in_the_message(client: Client):
    own = calibrate(file=npy(4))
    answer = client.filter_one(recipe=own, image=LIGHT.tobytes(), raw=shape_of(LIGHT))
    assert corners(answer.image) == [46, 46]
    found = client.filter(calibrate(file=npy(1)), image(1, LIGHT, recipe=own), image(2, LIGHT))
    assert [corners(found[number][1]) for number in (1, 2)] == [[46, 46], [49, 49]]


def test_a_chunk_may_span_two_files_and_a_file_may_be_named_again(client: Client):
    also = [calibrate(same_as=1), calibrate(length=len(npy(2))), calibrate(same_as=2)]
    first = calibrate(length=len(npy(1))) | {"also": also}
    call = client.call([{"recipe": first}, *image(0, npy(1) + npy(2))[1:], *image(1, LIGHT)])
    found = {result.index: corners(data) for result, data in iter(lambda: read_result(call), None)}
    assert found == {0: [49, 49], 1: [49, 49], 2: [48, 48], 3: [48, 48]}


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        (opening(npy(1))[:-1], "the references lack"),
        (opening(npy(1))[:-1] + image(1, LIGHT), "while the references lacked"),
        ([{"recipe": calibrate(length=3)}, {"chunk": b"four"}], "left room for 3"),
        ([{"recipe": calibrate(length=3, file=b"abc")}], "instead of its file"),
        ([{"recipe": calibrate(length=3, same_as=1)}], "either a length or same_as"),
        ([{"recipe": calibrate(same_as=1)}], "those before it announce 0 lengths"),
        ([{"recipe": calibrate(length=(1 << 64) - 1)}], "--max-image-mib"),
    ],
)
def test_a_wrong_upload_ends_the_call(client: Client, messages, words):
    with pytest.raises(grpc.RpcError, match=words) as caught:
        list(client.call(messages))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_only_a_stream_takes_chunks(client: Client):
    with pytest.raises(grpc.RpcError, match="only in a stream's recipe"):
        client.filter_one(recipe=calibrate(length=9), image=npy(1))


def test_a_full_budget_refuses_until_a_stream_has_ended():
    with served("--backend=cpu", "--reference-mib=6") as client:
        with client.open(*opening(npy(1))) as (call, _):
            assert next(call).HasField("accepted")
            with pytest.raises(grpc.RpcError, match="--reference-mib") as caught:
                list(client.call(opening(npy(2))))
            assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        client.wait_until_idle()
        assert next(client.call(opening(npy(2)))).HasField("accepted")


def test_a_client_that_stalls_in_them_loses_its_stream():
    with served("--backend=cpu", "--stall-seconds=1") as client:
        with (
            client.open(*opening(npy(1))[:-1]) as (call, _),
            pytest.raises(grpc.RpcError, match="no progress"),
        ):
            next(call)
        client.wait_until_idle()
