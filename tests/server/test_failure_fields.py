"""What a client with nothing but generated stubs learns of a failure."""

from typing import Any

import grpc
import numpy as np
import pytest
from google.protobuf import any_pb2
from wire import Client, encoded, image, pb, recipe

MAP = encoded(np.full((8, 8), -9999, np.float32), "TIFF")
TOO_NARROW = recipe("box", options={"nodata": -9999, "output_type": "SAMPLE_TYPE_U8"})
CAUSE = "u8 samples cannot hold the no-data value -9999"
FAILURE = pb.Failure(
    reason="REASON_BAD_OPTION",
    message=f"{CAUSE}; choose another options.output_type",
    field="options.output_type",
    suggestions=[{"field": "options.output_type"}],
    cause=CAUSE,
)


def failure_of(call: Any) -> Any:
    status = pb.CallStatus.FromString(dict(call.trailing_metadata())["grpc-status-details-bin"])
    assert (status.code, status.message) == (call.code().value[0], call.details())
    failure = pb.Failure()
    assert any_pb2.Any.FromString(status.details[0].SerializeToString()).Unpack(failure)
    return failure


def test_an_image_on_a_stream(client: Client) -> None:
    result, _ = client.filter(TOO_NARROW, image(1, MAP))[1]
    assert result.failure == FAILURE


def test_a_unary_call(client: Client) -> None:
    with pytest.raises(grpc.RpcError) as caught:
        client.filter_one(recipe=TOO_NARROW, image=MAP)
    assert caught.value.details() == FAILURE.message
    assert failure_of(caught.value) == FAILURE


@pytest.mark.parametrize(("name", "value"), [("quality", 101), ("png_level", 10), ("format", 999)])
def test_a_refused_recipe(client: Client, name: str, value: int) -> None:
    with pytest.raises(grpc.RpcError) as caught:
        client.filter(recipe("box", encoding={name: value}))
    failure = failure_of(caught.value)
    assert (failure.reason, failure.field) == (pb.REASON_BAD_OPTION, f"encoding.{name}")
    assert failure.message == caught.value.details()
