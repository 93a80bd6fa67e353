"""What each call answers, to a client with gRPC's default limits."""

import io
import json

import grpc
import numpy as np
import pytest
from pictures import Pixels, noise
from PIL import Image
from programs import PATIENCE, run
from wire import MIB, Client, Message, encoded, image, pb, read_result, recipe, shape_of

ROW = np.array([[200, 200, 50, 50, 250, 250]], np.uint8)
OPEN = {"recipe": recipe("identity")}
HEADER = {"header": {"id": 1, "length": 4}}


def pixels_of(file: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(file)))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_raw_pixels_keep_their_shape(client: Client, dtype: str) -> None:
    pixels = noise(5, 7, 6).astype(dtype)
    shift = recipe("kernel:taps=1 0 0", "identity", options={"border": "BORDER_WRAP"})
    result, data = client.filter(shift, image(2**64 - 1, pixels))[2**64 - 1]
    assert data == np.roll(pixels, 1, axis=1).tobytes()
    assert result.shape == pb.Shape(**shape_of(pixels))
    assert result.format == pb.FORMAT_RAW
    assert len(result.implementations) == 2


def test_colours_keep_their_order_between_files_and_raw_pixels(client: Client) -> None:
    pixels = noise()
    results = client.filter(
        recipe("identity"),
        image(1, encoded(pixels)),
        image(2, encoded(pixels), recipe={"encoding": {"format": "FORMAT_RAW"}}),
        image(3, pixels, recipe={"encoding": {"format": "FORMAT_PNG"}}),
    )
    np.testing.assert_array_equal(pixels_of(results[1][1]), pixels)
    assert results[2][1] == pixels.tobytes()
    np.testing.assert_array_equal(pixels_of(results[3][1]), pixels)


def test_a_file_reports_its_stages_in_order(client: Client) -> None:
    result, _ = client.filter(recipe("box"), image(1, encoded(noise())))[1]
    stages = ["RECEIVE", "DECODE", "QUEUE", "KERNEL", "ENCODE", "SEND"]
    starts = {pb.Stage.Name(span.stage): span.start_ns for span in result.spans}
    assert sorted(stages, key=lambda stage: starts[f"STAGE_{stage}"]) == stages


def test_images_past_one_message_and_past_half_the_pool(client: Client) -> None:
    photo, floats = noise(1200, 1200, 3), noise(2000, 2500).astype(np.float32)
    results = client.filter(recipe("identity"), image(1, encoded(photo)), image(2, floats))
    assert len(results[1][1]) > 4 * MIB
    np.testing.assert_array_equal(pixels_of(results[1][1]), photo)
    assert results[2][1] == floats.tobytes()


def test_an_override_is_for_one_image(client: Client) -> None:
    attached = {"text": "kernel", "taps": {"width": 1, "height": 1, "values": [0.5]}}
    results = client.filter(
        recipe("kernel:taps=-2 0 2"),
        image(1, ROW, recipe={"options": {"output_type": "SAMPLE_TYPE_I16"}}),
        image(2, ROW, recipe={"chain": {"steps": [attached]}}),
        image(3, ROW),
    )
    assert np.frombuffer(results[1][1], np.int16).tolist() == [0, -300, -300, 400, 400, 0]
    assert list(results[2][1]) == [100, 100, 25, 25, 125, 125]
    assert list(results[3][1]) == [0, 0, 0, 255, 255, 0]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (recipe(), "1 to 1024 steps"),
        (recipe("gausian"), "did you mean 'gaussian'"),
        (recipe("kernel:file=psf.txt"), "opens no files"),
        (recipe("box", options={"implementation": "magic"}), "no implementation 'magic'"),
        (recipe("box", options={"border": 99}), "no border 99"),
        (recipe("box", encoding={"quality": 101}), "from 1 to 100"),
    ],
)
def test_a_bad_recipe_ends_the_call_at_once(client: Client, wrong: Message, cause: str) -> None:
    with client.open({"recipe": wrong}) as (call, _), pytest.raises(grpc.RpcError, match=cause):
        next(call)
    assert call.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_bad_images_fail_alone(client: Client) -> None:
    bad = [
        ("NOT_AN_IMAGE", b"", {}),
        ("NOT_AN_IMAGE", b"some text", {}),
        ("CORRUPT_FILE", encoded(noise())[:1000], {}),
        ("TOO_LARGE", bytes(9 * MIB), {}),
        ("BAD_STEP", ROW, {"recipe": recipe("bax")}),
        ("BAD_OPTION", ROW, {"recipe": {"encoding": {"format": 99}}}),
        ("BAD_REQUEST", ROW, {"raw": shape_of(ROW) | {"height": 2}}),
        ("BAD_REQUEST", ROW, {"raw": shape_of(ROW) | {"type": 0}}),
        ("BAD_REQUEST", ROW[:0], {}),
        ("FORMAT_CANNOT_HOLD", ROW.astype("f"), {"recipe": {"encoding": {"format": "FORMAT_PNG"}}}),
    ]
    images = []
    for number, (_, content, header) in enumerate(bad):
        images += [image(number, content, **header), image(100 + number, ROW)]
    results = client.filter(recipe("identity"), *images)
    for number, (reason, _, _) in enumerate(bad):
        failure = results[number][0].failure
        assert pb.Reason.Name(failure.reason) == f"REASON_{reason}", failure.message
        assert not failure.retryable
        assert results[100 + number][1] == ROW.tobytes()


@pytest.mark.parametrize(
    ("messages", "limit"),
    [
        ([{"header": {"length": 2**64 - 1}}], "(--max-image-mib)"),
        ([{"header": {"length": 8 * MIB + 1}}], "8 MiB (--file-mib)"),
        (
            image(1, b"", length=46341**2, raw=shape_of(ROW) | {"width": 46341, "height": 46341}),
            "64 MiB (--large-mib)",
        ),
        (image(1, b"", raw=shape_of(ROW) | {"width": 2**32 - 1, "height": 2**32 - 1}), "million"),
        (image(1, b"", raw=shape_of(ROW) | {"width": 2**28 + 1}), "in a row"),
        (image(1, b"", raw=shape_of(ROW) | {"channels": 4097}), "4096 channels"),
        (image(1, encoded(np.zeros((6000, 6000), bool))), "64 MiB (--large-mib)"),
    ],
)
def test_a_size_past_a_limit_is_refused_by_its_header(
    client: Client, messages: list[Message], limit: str
) -> None:
    with client.open(OPEN, *messages) as (call, _):
        result, _ = read_result(call)
    assert result.failure.reason == pb.REASON_TOO_LARGE
    assert limit in result.failure.message


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "no readable recipe"),
        ([HEADER], "must be the first message"),
        ([OPEN, OPEN], "only once"),
        ([OPEN, {}], "a message is empty"),
        ([OPEN, {"chunk": b"1"}], "left room for 0"),
        ([OPEN, HEADER, {"chunk": b"123"}, {"chunk": b"45"}], "left room for 1"),
        ([OPEN, HEADER, HEADER], "lacked 4 bytes"),
        ([OPEN, HEADER, {"chunk": b"1"}], "lacks 3 of its bytes"),
    ],
)
def test_messages_out_of_order(client: Client, messages: list[Message], cause: str) -> None:
    call = client.call(messages)
    with pytest.raises(grpc.RpcError, match=cause):
        list(call)
    assert call.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_unary_call(client: Client) -> None:
    halve = recipe("identity:scale=0.5")
    raw = client.filter_one(recipe=halve, image=ROW.tobytes(), raw=shape_of(ROW))
    assert list(raw.image) == [100, 100, 25, 25, 125, 125]
    file = client.filter_one(recipe=halve, image=encoded(ROW))
    assert file.result.format == pb.FORMAT_PNG
    np.testing.assert_array_equal(pixels_of(file.image), ROW // 2)


def test_a_unary_failure_is_the_status(client: Client) -> None:
    with pytest.raises(grpc.RpcError, match=r"(?s)INVALID_ARGUMENT.*did you mean 'box'"):
        client.filter_one(recipe=recipe("bax"), image=encoded(ROW))
    with pytest.raises(grpc.RpcError, match=r"(?s)INVALID_ARGUMENT.*empty"):
        client.filter_one(recipe=recipe("box"))
    to_raw = recipe("identity", encoding={"format": "FORMAT_RAW"})
    with pytest.raises(grpc.RpcError, match=r"(?s)RESOURCE_EXHAUSTED.*use Filter"):
        client.filter_one(recipe=to_raw, image=encoded(np.zeros((2048, 2048), np.uint8)))


def test_catalogue(client: Client) -> None:
    catalogue = client.stub.ListFilters(pb.ListFiltersRequest(), timeout=PATIENCE)
    (box,) = (entry for entry in catalogue.filters if entry.name == "box")
    assert [(p.name, p.default_value) for p in box.parameters] == [("size", "3")]
    assert {"border", "scale", "offset"} <= {p.name for p in catalogue.common_parameters}


def test_info(client: Client) -> None:
    info = client.info()
    assert {"auto", "cpu"} <= set(info.implementations)
    assert info.backend_reason
    limits = {limit.name: limit.value for limit in info.limits}
    assert limits["pool_bytes"] == 16 * MIB
    assert limits["large_bytes"] == 64 * MIB
    assert limits["max_file_bytes"] == 8 * MIB


# These two spell their few bytes out, as grpcio ships without the standard services' messages.
@pytest.mark.parametrize("service", [b"", b"sluice.v1.FilterService"])
def test_health(client: Client, service: bytes) -> None:
    check = client.channel.unary_unary("/grpc.health.v1.Health/Check")
    serving = b"\x08\x01"
    assert check(bytes([0x0A, len(service)]) + service, timeout=PATIENCE) == serving


def test_reflection(client: Client) -> None:
    ask = client.channel.stream_stream("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
    list_services, describe_symbol = b"\x3a\x00", b"\x22\x10sluice.v1.Recipe"
    services, description = ask(iter([list_services, describe_symbol]), timeout=PATIENCE)
    assert b"sluice.v1.FilterService" in services
    assert b"ImageHeader" in description


def test_grpcurl_finds_the_health_service_by_reflection(client: Client) -> None:
    done = run("grpcurl", "-plaintext", client.address, "grpc.health.v1.Health/Check")
    assert (done.stderr, json.loads(done.stdout)) == ("", {"status": "SERVING"})
