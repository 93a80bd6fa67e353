"""An error names the argument at fault, and never a flag of the command."""

import inspect
import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
import pytest
import sluice
from PIL import Image
from programs import PATIENCE, serve
from samples import flat
from sluice._error import KEYWORDS
from sluice._wire import SERVICE, pb

CAUSE = "JPEG cannot hold i16 samples"


@contextmanager
def client_of_a_server_that_fails(failure, whole_call):
    """The server ends the call with `failure`, or answers each image with it."""

    def answer(requests, context):
        if whole_call:
            url = "type.googleapis.com/sluice.v1.Failure"
            details = [
                {"type_url": "other"},
                {"type_url": url, "value": failure.SerializeToString()},
            ]
            status = pb.CallStatus(code=3, message=failure.message, details=details)
            if failure.suggestions:
                trailer = ("grpc-status-details-bin", status.SerializeToString())
                context.set_trailing_metadata([trailer])
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, failure.message)
        yield pb.FilterResponse(accepted={}).SerializeToString()
        for request in map(pb.FilterRequest.FromString, requests):
            if request.HasField("header"):
                result = {"id": request.header.id, "failure": failure}
                yield pb.FilterResponse(result=result).SerializeToString()

    methods = {"Filter": grpc.stream_stream_rpc_method_handler(answer)}
    handler = grpc.method_handlers_generic_handler(SERVICE, methods)
    server = grpc.server(ThreadPoolExecutor(2), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with sluice.Client(f"127.0.0.1:{port}", timeout=PATIENCE) as client:
            yield client
    finally:
        server.stop(None).wait()


def error_of(call, *arguments, **options):
    with pytest.raises(sluice.Error) as caught:
        call(*arguments, **options)
    return caught.value


def error_for(whole_call=False, **failure):
    failure = pb.Failure(reason="REASON_FORMAT_CANNOT_HOLD", **failure)
    with client_of_a_server_that_fails(failure, whole_call) as client:
        return error_of(client.filter, flat(1), "box")


def test_the_servers_advice_names_a_keyword(client):
    file = io.BytesIO()
    Image.fromarray(np.full((8, 8), -9999, np.float32)).save(file, "TIFF")
    error = error_of(client.filter, file.getvalue(), "box", nodata=-9999, dtype="uint8")
    for copy in (error, pickle.loads(pickle.dumps(error))):
        assert str(copy) == "u8 samples cannot hold the no-data value -9999; choose another dtype"
        assert (copy.reason, copy.field, copy.suggestions) == ("bad_option", "dtype", {"dtype": ()})


@pytest.mark.parametrize(
    ("whole_call", "reason"), [(False, "format_cannot_hold"), (True, "bad_request")]
)
def test_suggested_values_are_those_that_filter_takes(whole_call, reason):
    suggestions = [
        {"field": "options.output_type", "values": ["SAMPLE_TYPE_U8"]},
        {"field": "encoding.format", "values": ["FORMAT_PNG", "FORMAT_TIFF"]},
    ]
    error = error_for(whole_call, cause=CAUSE, field="encoding.format", suggestions=suggestions)
    assert str(error) == f"{CAUSE}; use dtype='uint8', or format='png' or 'tiff'"
    assert (error.reason, error.field) == (reason, "format")
    assert error.suggestions == {"dtype": ("uint8",), "format": ("png", "tiff")}


def test_numbers_text_and_the_names_of_a_later_server():
    suggestions = [
        {"field": "encoding.quality", "values": ["90"]},
        {"field": "options.implementation", "values": ["cpu"]},
        {"field": "encoding.format", "values": ["FORMAT_LATER"]},
        {"field": "options.gamut"},
    ]
    assert str(error_for(cause="no", suggestions=suggestions)) == (
        "no; use quality=90, or implementation='cpu', or format='FORMAT_LATER', "
        "or choose another options.gamut"
    )


@pytest.mark.parametrize("whole_call", [False, True])
def test_a_server_without_suggestions_keeps_its_words(whole_call):
    error = error_for(whole_call, message=f"{CAUSE}; use another")
    assert (str(error), error.field, error.suggestions) == (f"{CAUSE}; use another", None, {})


def test_every_setting_of_a_recipe_has_an_argument():
    parts = [part for part in pb.Recipe.DESCRIPTOR.fields if part.name != "also"]
    settings = {f"{p.name}.{f.name}" for p in parts for f in p.message_type.fields}
    assert set(KEYWORDS) == {*settings, "also"}
    arguments = {*inspect.signature(sluice.Client.map).parameters, *sluice.Options.__annotations__}
    assert set(KEYWORDS.values()) <= arguments


@pytest.mark.parametrize("option", [{"quality": 0}, {"dtype": "int64"}, {"border": "edge"}])
def test_the_clients_own_checks_name_the_argument(client, option):
    assert [error_of(client.filter, flat(1), "box", **option).field] == list(option)


def test_a_refused_token_names_the_argument(secrets, tmp_path):
    (tmp_path / "wrong").write_text("guess")
    with serve("--backend=cpu", "--token-file", secrets / "token.txt") as server:
        for file, cause in [(None, "needs a token"), (tmp_path / "wrong", "not the server's")]:
            error = error_of(sluice.Client(server.address, token_file=file, timeout=PATIENCE).info)
            assert str(error).endswith(f"{cause}; set token_file")
            assert (error.reason, error.field) == ("unauthenticated", "token_file")
