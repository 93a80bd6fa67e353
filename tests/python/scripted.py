"""A server on loopback whose answers a test writes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from programs import on_loopback
from sluice._wire import SERVICE, pb


@contextmanager
def scripted(respond, revision=0, admit=lambda context: None):
    """`respond(header, data, context)` gives an image's messages, or None to end the stream OK.

    `admit` may refuse a stream.
    """

    def stream(requests, context):
        next(requests)
        admit(context)
        yield pb.FilterResponse(accepted={"revision": revision})
        for request in requests:
            responses = respond(request.header, next(requests).chunk, context)
            if responses is None:
                return
            yield from (pb.FilterResponse(**fields) for fields in responses)

    methods = {
        "Filter": grpc.stream_stream_rpc_method_handler(
            stream, pb.FilterRequest.FromString, pb.FilterResponse.SerializeToString
        ),
        "GetInfo": grpc.unary_unary_rpc_method_handler(lambda request, context: b""),
    }
    with ThreadPoolExecutor(32) as threads:
        server = grpc.server(threads, [grpc.method_handlers_generic_handler(SERVICE, methods)])
        with on_loopback(server) as address:
            yield address


def echo(header, data, **changes):
    """The image itself: raw pixels, or a PNM file."""
    form = "FORMAT_RAW" if header.HasField("raw") else "FORMAT_PNM"
    result = {"id": header.id, "length": len(data), "format": form, "shape": header.raw}
    return [{"result": result | changes}, {"chunk": data[:5]}, {}, {"chunk": data[5:]}]
