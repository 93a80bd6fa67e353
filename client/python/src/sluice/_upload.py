"""An input as the messages that carry it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._error import Error
from ._masks import Masking, is_masked, unmask
from ._recipe import Chain, chain_message, check_message_size
from ._wire import COMPUTED_DTYPES, SAMPLE_TYPE_OF_DTYPE, chunk_requests, pb

File: TypeAlias = bytes | bytearray | memoryview
Image: TypeAlias = NDArray[Any] | File
Item: TypeAlias = Image | tuple[Image, Chain]


@dataclass(eq=False)
class Upload:
    """Holds a copy of the image, so its owner may reuse the buffer while it is sent and resent."""

    index: int
    messages: list[bytes]
    size: int
    has_channel_axis: bool
    masking: Masking | None
    attempts: int = 0  # How often it was sent in vain.


def make_upload(
    index: int, item: Item, needs_chain: bool, recipe: Any, check_size: Callable[[int], None]
) -> Upload | Error:
    """`recipe` is the stream's. `check_size` sees an image's bytes before they are copied."""
    try:
        return _upload(index, item, needs_chain, recipe, check_size)
    except Error as error:
        return error


def _upload(
    index: int, item: Item, needs_chain: bool, recipe: Any, check_size: Callable[[int], None]
) -> Upload:
    header = pb.ImageHeader(id=index)
    if isinstance(item, tuple) and len(item) == 2:
        item, chain = item
        header.recipe.CopyFrom(pb.Recipe(chain=chain_message(chain)))
    elif needs_chain:
        cause = "there is no chain: pass one to map, or (image, chain) items"
        raise Error(cause, "bad_step", field="chain")

    masking = None
    if isinstance(item, np.ndarray):
        _check_array(item, recipe.options)
        check_size(item.nbytes)
        if is_masked(item):
            if recipe.also:
                raise Error("a masked array has only one result", "bad_request", field="also")
            header.recipe.options.CopyFrom(recipe.options)
            item, masking = unmask(item, header.recipe.options, recipe.encoding.format)
        pixels = np.ascontiguousarray(item, item.dtype.newbyteorder("<"))
        header.raw.CopyFrom(_shape(pixels))
        data = pixels.ravel().view("u1").data
    elif isinstance(item, File):
        check_size(memoryview(item).nbytes)
        data = memoryview(bytes(item))
    else:
        kind = type(item).__name__
        raise Error(f"an image is a NumPy array or a file's bytes, not {kind}", "bad_request")
    check_message_size(header.recipe)
    header.length = len(data)
    messages = [pb.FilterRequest(header=header).SerializeToString(), *chunk_requests(data)]
    has_channel_axis = isinstance(item, np.ndarray) and item.ndim == 3
    return Upload(index, messages, sum(map(len, messages)), has_channel_axis, masking)


def _check_array(pixels: NDArray[Any], options: Any) -> None:
    if pixels.dtype.name not in COMPUTED_DTYPES:
        possible = pixels.dtype.name in SAMPLE_TYPE_OF_DTYPE and not is_masked(pixels)
        if not (possible and (options.keep_type or options.output_type)):
            raise Error(
                f"the array is {pixels.dtype}, but must be one of {', '.join(COMPUTED_DTYPES)}; "
                "convert it, as with .astype('float32')"
                + (", or pass dtype='keep'" if possible else ""),
                "bad_request",
            )
    if pixels.ndim not in (2, 3) or pixels.size == 0:
        raise Error(
            f"the array's shape is {pixels.shape}, but must be (height, width) or "
            "(height, width, channels), and not empty",
            "bad_request",
        )
    if max(pixels.shape) >= 1 << 32:
        raise Error(f"the shape {pixels.shape} does not fit a header", "too_large")


def _shape(pixels: NDArray[Any]) -> Any:
    height, width, channels = np.atleast_3d(pixels).shape
    sample_type = SAMPLE_TYPE_OF_DTYPE[pixels.dtype.name]
    return pb.Shape(width=width, height=height, channels=channels, type=sample_type)
