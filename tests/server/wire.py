"""A stock grpcio client, on stubs that protoc makes from the contract as this is imported."""

import importlib
import io
import queue
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from pictures import Pixels
from PIL import Image
from programs import PATIENCE, Server, serve, wait_until

MIB = 1 << 20
TYPES = {"uint8": "U8", "uint16": "U16", "int16": "I16", "float32": "F32"}
TYPES |= {"float16": "F16", "float64": "F64", "int32": "I32", "uint32": "U32", "bool": "BOOL"}

with tempfile.TemporaryDirectory() as generated:
    subprocess.run(
        [
            "protoc",
            f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}",
            f"--python_out={generated}",
            f"--grpc_out={generated}",
            "sluice/v1/sluice.proto",
        ],
        cwd=Path(__file__).parents[2] / "proto",
        check=True,
    )
    sys.path.insert(0, generated)
    pb = importlib.import_module("sluice.v1.sluice_pb2")
    stubs = importlib.import_module("sluice.v1.sluice_pb2_grpc")
    sys.path.remove(generated)

Message = dict[str, Any]  # The fields of a message, as its class takes them.


def recipe(*steps: str, **parts: Message) -> Message:
    return {"chain": {"steps": [{"text": step} for step in steps]}, **parts}


def shape_of(pixels: Pixels) -> Message:
    height, width, channels = np.atleast_3d(pixels).shape
    sample_type = f"SAMPLE_TYPE_{TYPES[pixels.dtype.name]}"
    return {"width": width, "height": height, "channels": channels, "type": sample_type}


def image(number: int, content: Pixels | bytes, **header: Any) -> list[Message]:
    """The messages for raw pixels or a file."""
    if not isinstance(content, bytes):
        header.setdefault("raw", shape_of(content))
        content = content.tobytes()
    chunks = [{"chunk": content[at : at + MIB]} for at in range(0, len(content), MIB)]
    return [{"header": {"id": number, "length": len(content), **header}}, *chunks]


def encoded(pixels: Pixels, kind: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def read_result(call: Any) -> tuple[Any, bytes] | None:
    """The next result and the bytes of its chunks, or None at the end of the call."""
    for response in call:
        if response.HasField("result"):
            data = bytearray()
            while len(data) < response.result.length and not response.result.in_room:
                data += next(call).chunk
            return response.result, bytes(data)
    return None


class Client:
    server: Server  # Where `served` made it.

    def __init__(self, address: str) -> None:
        self.address = address
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = grpc.insecure_channel(address, options)
        self.stub = stubs.FilterServiceStub(self.channel)

    def call(self, messages: Iterable[Message], timeout: float = PATIENCE) -> Any:
        return self.stub.Filter((pb.FilterRequest(**m) for m in messages), timeout=timeout)

    @contextmanager
    def open(self, *messages: Message) -> Iterator[tuple[Any, queue.SimpleQueue[Message | None]]]:
        """A call that stays open, and a queue for more messages, or None to half-close."""
        more: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        for message in messages:
            more.put(message)
        call = self.call(iter(more.get, None))
        try:
            yield call, more
        finally:
            call.cancel()
            more.put(None)

    def filter(self, first: Message, *images: list[Message]) -> dict[int, tuple[Any, bytes]]:
        call = self.call([{"recipe": first}, *(message for one in images for message in one)])
        results = list(iter(lambda: read_result(call), None))
        assert len(results) == len(images)
        return {result.id: (result, data) for result, data in results}

    def filter_one(self, **request: Any) -> Any:
        return self.stub.FilterImage(pb.FilterImageRequest(**request), timeout=PATIENCE)

    def info(self) -> Any:
        return self.stub.GetInfo(pb.GetInfoRequest(), timeout=PATIENCE)

    def usage(self) -> dict[str, int]:
        return {quantity.name: quantity.value for quantity in self.info().usage}

    def limits(self) -> dict[str, int]:
        return {quantity.name: quantity.value for quantity in self.info().limits}

    def watch_health(self) -> Iterator[str]:
        """Spells its few bytes out, as grpcio ships without the standard services' messages."""
        call = self.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", timeout=PATIENCE)
        return ({b"\x08\x01": "serving", b"\x08\x02": "not serving"}[state] for state in call)

    def wait_until_idle(self) -> None:
        wait_until(lambda: set(self.usage().values()) == {0})

    def assert_serves(self) -> None:
        impulse = np.array([[0, 0, 10, 0, 0]], np.uint8)
        _, data = self.filter(recipe("kernel:taps=1 2 3"), image(1, impulse))[1]
        assert list(data) == [0, 30, 20, 10, 0]


@contextmanager
def served(*flags: str, **options: Any) -> Iterator[Client]:
    """A client of a new server, which must afterwards stop cleanly."""
    with serve(*flags, **options) as server:
        client = Client(server.address)
        client.server = server
        with client.channel:
            yield client
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0
