"""An input as the messages that carry it."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

from . import _pillow
from ._error import Error
from ._masks import Masking, filters_of, is_masked, unmask
from ._recipe import Chain, chain_message, check_message_size
from ._wire import (
    COMPUTED_DTYPES,
    FORMATS,
    FRAME_MODES,
    PALETTE_MODES,
    SAMPLE_TYPE_OF_DTYPE,
    TIFF_COMPRESSIONS,
    chunk_requests,
    pb,
)

if TYPE_CHECKING:
    from ._pillow import PillowImage

File: TypeAlias = bytes | bytearray | memoryview | os.PathLike[str]
Image: TypeAlias = Union[NDArray[Any], File, "PillowImage"]
Item: TypeAlias = Image | tuple[Image, Chain]


@dataclass(eq=False)
class Upload:
    """Holds a copy of the image, so its owner may reuse the buffer while it is sent and resent."""

    index: int
    header: bytes
    chunks: list[bytes]
    length: int  # Of the image.
    has_channel_axis: bool
    masking: Masking | None
    pillow_results: tuple[int, ...]  # Those of its results that become Pillow images.
    losses: int = 0  # How often it was sent in vain.
    attempts: int = 0  # The losses in which it was alone in flight.

    @property
    def size(self) -> int:
        return len(self.header) + self.length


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
    pillow_results: tuple[int, ...] = ()
    if isinstance(item, np.ndarray):
        _check_array(item, recipe.options)
        check_size(item.nbytes)
        if is_masked(item):
            if recipe.also:
                raise Error("a masked array has only one result", "bad_request", field="also")
            header.recipe.options.CopyFrom(recipe.options)
            filters = filters_of(header.recipe.chain.steps or recipe.chain.steps)
            item, masking = unmask(item, header.recipe.options, recipe.encoding.format, filters)
        pixels = np.ascontiguousarray(item, item.dtype.newbyteorder("<"))
        header.raw.CopyFrom(_shape(pixels))
        data = pixels.ravel().view("u1").data
    elif isinstance(item, bytes | bytearray | memoryview):
        check_size(memoryview(item).nbytes)
        data = memoryview(bytes(item))
    elif isinstance(item, os.PathLike):
        data = memoryview(_read(Path(os.fsdecode(item)), check_size))
    elif _pillow.is_image(item):
        data = _pillow_file(item, recipe, header.recipe)
        check_size(len(data))
        encodings = recipe.encoding, *(extra.encoding for extra in recipe.also)
        pillow_results = tuple(at for at, each in enumerate(encodings) if not each.format)
    else:
        kinds = "a NumPy array, a Pillow image, a Path or a file's bytes"
        raise Error(f"an image is {kinds}, not {type(item).__name__}", "bad_request")
    check_message_size(header.recipe)
    header.length = len(data)
    return Upload(
        index,
        pb.FilterRequest(header=header).SerializeToString(),
        chunk_requests(data),
        len(data),
        isinstance(item, np.ndarray) and item.ndim == 3,
        masking,
        pillow_results,
    )


def _read(path: Path, check_size: Callable[[int], None]) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # A pipe or a device might never end.
            raise ValueError("it is not a regular file")
        check_size(status.st_size)
        return path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise Error(f"cannot read {path}: {cause}", "unreadable") from None


def _pillow_file(image: "PillowImage", recipe: Any, own_recipe: Any) -> memoryview:
    """The file to send, for which it changes the image's `own_recipe`."""
    options = recipe.options
    if options.frames == FRAME_MODES.numbers["all"] and getattr(image, "is_animated", False):
        cause = "a Pillow image is only its current frame; for all frames, pass the file"
        raise Error(cause, "bad_option", field="frames")
    if image.mode == "I" and not options.output_type:
        own_recipe.options.CopyFrom(options)
        own_recipe.options.keep_type = True
    if not recipe.encoding.format:
        own_recipe.encoding.CopyFrom(recipe.encoding)
        own_recipe.encoding.format = FORMATS.numbers["tiff"]
        own_recipe.encoding.tiff_compression = TIFF_COMPRESSIONS.numbers["none"]
    try:
        return _pillow.to_tiff(image, options.palette == PALETTE_MODES.numbers["keep"])
    except ValueError as error:
        raise Error(str(error), "bad_request") from None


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
