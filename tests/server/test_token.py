"""With a token file, no call of the service gets in without the token."""

from collections.abc import Iterator

import grpc
import pytest
from programs import PATIENCE
from wire import Client, pb, served

METHODS = [method.name for method in pb.DESCRIPTOR.services_by_name["FilterService"].methods]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Client]:
    file = tmp_path_factory.mktemp("token") / "token"
    file.write_text("sesame\n")
    with served(f"--token-file={file}") as client:
        yield client
        assert "sesame" not in client.server.log()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("value", "gets_in"),
    [
        ("Bearer sesame", True),
        ("bearer  sesame", True),
        (None, False),
        ("sesame", False),
        ("Bearer sesam", False),
        ("Bearer sesame1", False),
        ("Bearer Sesame", False),
    ],
)
def test_each_call(guarded: Client, method: str, value: str | None, gets_in: bool) -> None:
    send = guarded.channel.stream_stream(f"/sluice.v1.FilterService/{method}")
    metadata = [("authorization", value)] if value else []
    call = send(iter([b""]), metadata=metadata, timeout=PATIENCE)
    try:
        list(call)
    except grpc.RpcError:
        assert call.code().name in {"UNAUTHENTICATED", "INVALID_ARGUMENT"}
    assert (call.code() != grpc.StatusCode.UNAUTHENTICATED) == gets_in
