"""Recipe.also, as a stock client sees it."""

import grpc
import numpy as np
import pytest
from wire import Client, encoded, image, read_result, recipe

ROW = np.array([[0, 0, 10, 0, 0]], np.uint8)
RAW = {"format": "FORMAT_RAW"}
THREE = recipe("kernel:taps=1 2 3", encoding=RAW) | {
    "also": [
        {"encoding": RAW, "output_type": "SAMPLE_TYPE_F32"},
        recipe("kernel:taps=1 0 0 0 0 0 0", encoding=RAW),
    ]
}


def results(client: Client, *messages, first=THREE):
    call = client.call([{"recipe": first}, *messages])
    found = list(iter(lambda: read_result(call), None))
    assert len({(result.id, result.index) for result, _ in found}) == len(found)
    return {(result.id, result.index): (result, data) for result, data in found}


@pytest.mark.parametrize("content", [ROW, encoded(ROW)], ids=["raw", "file"])
def test_each_wanted_result_comes_once(client: Client, content):
    found = results(client, *image(1, content), *image(2, content, results=[1]))
    assert sorted(found) == [(1, 0), (1, 1), (1, 2), (2, 1)]
    assert list(found[1, 0][1]) == [0, 30, 20, 10, 0]
    assert found[1, 1][1] == found[2, 1][1] == ROW.astype("f4").tobytes()


def test_an_images_own_options_hold_for_all_and_its_steps_for_one(client: Client):
    own = recipe("identity", options={"border": "BORDER_CONSTANT", "border_value": 7})
    found = results(client, *image(1, ROW, recipe=own))
    assert found[1, 0][1] == ROW.tobytes()
    assert found[1, 1][1] == ROW.astype("f4").tobytes()
    assert list(found[1, 2][1]) == [7, 7, 7, 0, 0]


@pytest.mark.parametrize(
    "messages",
    [
        image(1, b"no image"),
        image(1, encoded(np.eye(99, dtype="u1"))[:-30]),
        image(1, ROW, recipe=recipe("bax")),
        image(1, ROW, recipe={"also": [{}]}),
    ],
    ids=["no image", "damaged", "wrong step", "its own also"],
)
def test_an_image_that_fails_has_all_its_results(client: Client, messages):
    found = results(client, *messages, *image(2, ROW))
    failed = {key for key, (result, _) in found.items() if result.HasField("failure")}
    assert (len(found), failed) == (6, {(1, 0), (1, 1), (1, 2)})


@pytest.mark.parametrize(
    ("first", "messages", "words"),
    [
        (THREE, image(1, ROW, results=[3]), "from 0 to 2"),
        (THREE, image(1, ROW, results=[1, 1]), "rising order"),
        (THREE, image(1, ROW)[:1], "lacks 5 of its bytes"),
        (recipe("box") | {"also": [{}] * 17}, [], "limit of 16"),
        (recipe("box") | {"also": [{}, recipe("bax")]}, [], "extra result 2: "),
        (recipe("box") | {"also": [recipe(*["box"] * 65)]}, [], "--max-steps"),
    ],
)
def test_a_wrong_request_ends_the_call(client: Client, first, messages, words):
    with pytest.raises(grpc.RpcError, match=words) as caught:
        results(client, *messages, first=first)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_filter_image_has_one_result(client: Client):
    with pytest.raises(grpc.RpcError, match="use Filter"):
        client.filter_one(recipe=THREE, image=encoded(ROW))
