"""The messages of sluice.proto.

They come from its descriptor, as generated code would refuse a protobuf older than its compiler.
The pool is private, so a program may load stubs of its own too.
"""

from collections.abc import Iterator
from importlib import resources
from types import SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

SERVICE = "sluice.v1.FilterService"
MAX_MESSAGE_BYTES = 4 << 20
CHUNK_BYTES = 1 << 20

_contract = resources.files("sluice").joinpath("contract.binpb").read_bytes()
_pool = descriptor_pool.DescriptorPool()
_messages = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(_contract).file, _pool
)
pb = SimpleNamespace(**{message.DESCRIPTOR.name: message for message in _messages.values()})


class Names:
    """An enum's values by their short names: `mirror` for BORDER_MIRROR."""

    def __init__(self, enum: str) -> None:
        unspecified, *values = _pool.FindEnumTypeByName(f"sluice.v1.{enum}").values
        prefix = unspecified.name.removesuffix("UNSPECIFIED")
        self.numbers: dict[str, int] = {
            value.name.removeprefix(prefix).lower(): value.number for value in values
        }
        self._names = {number: name for name, number in self.numbers.items()}

    def of(self, number: int) -> str:
        return self._names.get(number, "unknown")  # A newer server may have more.


ALPHA_MODES = Names("AlphaMode")
PALETTE_MODES = Names("PaletteMode")
FRAME_MODES = Names("FrameMode")
BORDERS = Names("Border")
FORMATS = Names("Format")
REASONS = Names("Reason")
SAMPLE_TYPES = Names("SampleType")
STAGES = Names("Stage")
SUBSAMPLINGS = Names("Subsampling")
TIFF_COMPRESSIONS = Names("TiffCompression")

DTYPES = {"u8": "uint8", "u16": "uint16", "i16": "int16", "f32": "float32"}
COMPUTED_DTYPES = tuple(DTYPES.values())  # The server converts any other before it filters.
DTYPES |= {"f16": "float16", "f64": "float64", "i32": "int32", "u32": "uint32", "bool": "bool"}
SAMPLE_TYPE_OF_DTYPE = {dtype: SAMPLE_TYPES.numbers[name] for name, dtype in DTYPES.items()}


def _chunk_prefix(message: Any, size: int) -> bytes:
    """A chunk's protobuf tag and length, made by hand as the library would copy it twice."""
    prefix = bytearray([message.DESCRIPTOR.fields_by_name["chunk"].number << 3 | 2])
    while size >= 0x80:
        prefix.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*prefix, size])


def chunk_requests(data: memoryview) -> list[bytes]:
    """Serialised FilterRequests that hold a copy of the data."""
    chunks = (data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES))
    return [_chunk_prefix(pb.FilterRequest, len(chunk)) + chunk for chunk in chunks]


def chunks_in_requests(requests: list[bytes], length: int) -> Iterator[memoryview]:
    """The data, uncopied, from which chunk_requests made these."""
    for at, request in zip(range(0, length, CHUNK_BYTES), requests, strict=True):
        yield memoryview(request)[-min(length - at, CHUNK_BYTES) :]


def chunk_in_response(message: bytes, size: int) -> memoryview | None:
    """The chunk, uncopied, where a serialised FilterResponse is just a chunk of that size."""
    prefix = _chunk_prefix(pb.FilterResponse, size)
    if len(message) == len(prefix) + size and message.startswith(prefix):
        return memoryview(message)[len(prefix) :]
    return None
