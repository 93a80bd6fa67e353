"""What becomes of an image."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _pillow
from ._error import Error, error_of_failure
from ._upload import Upload
from ._wire import DTYPES, FORMATS, SAMPLE_TYPES, STAGES

if TYPE_CHECKING:
    from ._pillow import PillowImage


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of one image. Where it has an `error`, `image`, `array` and `file` raise it."""

    error: Error | None = None
    format: str = ""
    warnings: tuple[str, ...] = ()
    timings: dict[str, float] = field(default_factory=dict)  # Seconds, by the server's stage.
    implementations: tuple[str, ...] = ()
    batch_size: int = 0
    pages: int = 1
    _image: NDArray[Any] | bytes | PillowImage = field(default=b"", repr=False)
    also: tuple[Result, ...] = ()  # One for each ExtraResult, which succeeds or fails by itself.
    shared: bool = False  # Whether both the image and this went through shared memory.

    @property
    def image(self) -> NDArray[Any] | bytes | PillowImage:
        if self.error:
            raise self.error
        return self._image

    @property
    def array(self) -> NDArray[Any]:
        if isinstance(image := self.image, bytes):
            raise TypeError(f"the result is a {self.format} file; for an array, pass format='raw'")
        return image if isinstance(image, np.ndarray) else np.array(image)

    @property
    def file(self) -> bytes:
        if not isinstance(image := self.image, bytes):
            kind = "an array" if isinstance(image, np.ndarray) else "a Pillow image"
            raise TypeError(f"the result is {kind}; for a file, pass a format such as 'png'")
        return image


def failed_result(error: Error, extra_results: int) -> Result:
    return Result(error, also=(Result(error),) * extra_results)


def make_result(answer: Any, data: NDArray[np.uint8], upload: Upload) -> Result:
    """Builds a Result from the proto's and its bytes, which are copied if they lie `in_room`."""
    if answer.HasField("failure"):
        return Result(error_of_failure(answer.failure))

    timings: dict[str, float] = {}
    for span in answer.spans:
        stage = STAGES.of(span.stage)
        timings[stage] = timings.get(stage, 0) + span.duration_ns / 1e9
    form = FORMATS.of(answer.format)
    image: NDArray[Any] | bytes | PillowImage
    if answer.index in upload.pillow_results:
        try:
            dtype = DTYPES[SAMPLE_TYPES.of(answer.shape.type)]
            form, image = "raw", _pillow.from_tiff(data.tobytes(), dtype, answer.shape.channels)
        except ValueError as error:
            cause, advice = f"{error}; use format='raw'", {"format": ("raw",)}
            return Result(Error(cause, "format_cannot_hold", field="format", suggestions=advice))
    elif form == "raw":
        image = _pixels(answer, data.copy() if answer.in_room else data, upload)
    else:
        image = data.tobytes()
    return Result(
        format=form,
        warnings=tuple(answer.warnings),
        timings=timings,
        implementations=tuple(answer.implementations),
        batch_size=answer.batch_size,
        pages=max(1, answer.pages),
        _image=image,
        shared=answer.in_room,
    )


def _pixels(answer: Any, data: NDArray[np.uint8], upload: Upload) -> NDArray[Any]:
    shape = answer.shape
    dtype = np.dtype(DTYPES[SAMPLE_TYPES.of(shape.type)])
    samples = data.view(dtype.newbyteorder("<")).astype(dtype, copy=False)
    lengths = [shape.height, shape.width]
    if shape.depth > 1 or answer.index in upload.volume_results:
        lengths.insert(0, max(1, shape.depth))
    if shape.channels > 1 or upload.has_channel_axis:
        lengths.append(shape.channels)
    array = samples.reshape(lengths)
    return upload.masking.restore(array) if upload.masking else array
