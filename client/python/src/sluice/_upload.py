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
    MAX_MESSAGE_BYTES,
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
    volume_results: tuple[
        int, ...
    ]  # Those of its results that have a depth axis even for one slice.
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
    chains = [header.recipe.chain if header.recipe.chain.steps else recipe.chain]
    chains += (extra.chain for extra in recipe.also)
    has_depth, has_channels = recipe.options.volume, False
    if isinstance(item, np.ndarray):
        _check_array(item, recipe.options)
        has_depth &= item.ndim > 2
        has_channels = item.ndim == 3 + has_depth
        check_size(item.nbytes)
        if is_masked(item):
            if recipe.also:
                raise Error("a masked array has only one result", "bad_request", field="also")
            header.recipe.options.CopyFrom(recipe.options)
            steps = chains[0].steps
            item, masking = unmask(item, header.recipe.options, recipe.encoding.format, steps)
        pixels = np.ascontiguousarray(item, item.dtype.newbyteorder("<"))
        header.raw.CopyFrom(_shape(pixels, has_depth))
        data = pixels.ravel().view("u1").data
    elif isinstance(item, bytes | bytearray | memoryview):
        check_size(memoryview(item).nbytes)
        data = memoryview(bytes(item))
    elif isinstance(item, os.PathLike):
        data = memoryview(_read(Path(os.fsdecode(item)), check_size))
    elif _pillow.is_image(item):
        has_depth = False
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
        has_channels,
        tuple(at for at, each in enumerate(chains) if has_depth and not _projects(each)),
        masking,
        pillow_results,
    )


def block_upload(index: int, pixels: NDArray[Any], block: Any) -> Upload:
    """For the proto's Block. Its pixels are DHWC, as its result will be."""
    pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
    data = pixels.ravel().view("u1").data
    header = pb.ImageHeader(id=index, length=len(data), raw=_shape(pixels, True), block=block)
    message = pb.FilterRequest(header=header).SerializeToString()
    if len(message) > MAX_MESSAGE_BYTES - 1024:  # The rest is for its place in shared memory.
        cause = "the tables of a block are past a message's limit of 4 MiB; use smaller blocks"
        raise Error(cause, "too_large")
    return Upload(index, message, chunk_requests(data), len(data), True, (0,), None, ())


def _projects(chain: Any) -> bool:
    return "project" in filters_of(chain.steps)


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
    if pixels.ndim not in (2, 3, 3 + options.volume) or pixels.size == 0:
        axes = "depth, height, width" if options.volume else "height, width"
        raise Error(
            f"the array's shape is {pixels.shape}, but must be ({axes}) or ({axes}, channels), "
            "and not empty"
            + (
                "; for a volume, use volume=True" if pixels.ndim == 4 and not options.volume else ""
            ),
            "bad_request",
        )
    if max(pixels.shape) >= 1 << 32:
        raise Error(f"the shape {pixels.shape} does not fit a header", "too_large")


def _shape(pixels: NDArray[Any], has_depth: bool) -> Any:
    height, width, channels = np.atleast_3d(pixels[0] if has_depth else pixels).shape
    depth = len(pixels) if has_depth else 0
    sample_type = SAMPLE_TYPE_OF_DTYPE[pixels.dtype.name]
    return pb.Shape(width=width, height=height, channels=channels, type=sample_type, depth=depth)
