"""What becomes of an image."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._wire import DTYPES, FORMATS, REASONS, SAMPLE_TYPES, STAGES


class Error(Exception):
    """`reason` is for programs: a Reason of the proto such as `bad_step`, or `unauthenticated`."""

    def __init__(self, message: str, reason: str = "unknown", retryable: bool = False) -> None:
        super().__init__(message)
        self.reason = reason
        self.retryable = retryable


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of one image. Where it has an `error`, `image`, `array` and `file` raise it."""

    error: Error | None = None
    format: str = ""
    warnings: tuple[str, ...] = ()
    timings: dict[str, float] = field(
        default_factory=dict
    )  # Seconds in each of the server's stages.
    implementations: tuple[str, ...] = ()
    batch_size: int = 0
    pages: int = 1
    _image: NDArray[Any] | bytes = field(default=b"", repr=False)

    @property
    def image(self) -> NDArray[Any] | bytes:
        if self.error:
            raise self.error
        return self._image

    @property
    def array(self) -> NDArray[Any]:
        if isinstance(image := self.image, bytes):
            raise TypeError(f"the result is a {self.format} file; for an array, pass format='raw'")
        return image

    @property
    def file(self) -> bytes:
        if not isinstance(image := self.image, bytes):
            raise TypeError("the result is an array; for a file, pass a format such as 'png'")
        return image


def make_result(answer: Any, data: NDArray[np.uint8], keep_channel_axis: bool) -> Result:
    """From the proto's Result and the bytes of its chunks."""
    if answer.HasField("failure"):
        failure = answer.failure
        return Result(Error(failure.message, REASONS.of(failure.reason), failure.retryable))

    timings: dict[str, float] = {}
    for span in answer.spans:
        stage = STAGES.of(span.stage)
        timings[stage] = timings.get(stage, 0) + span.duration_ns / 1e9
    form = FORMATS.of(answer.format)
    return Result(
        format=form,
        warnings=tuple(answer.warnings),
        timings=timings,
        implementations=tuple(answer.implementations),
        batch_size=answer.batch_size,
        pages=max(1, answer.pages),
        _image=_pixels(answer.shape, data, keep_channel_axis) if form == "raw" else data.tobytes(),
    )


def _pixels(shape: Any, data: NDArray[np.uint8], keep_channel_axis: bool) -> NDArray[Any]:
    dtype = np.dtype(DTYPES[SAMPLE_TYPES.of(shape.type)])
    samples = data.view(dtype.newbyteorder("<")).astype(dtype, copy=False)
    pixels = samples.reshape(shape.height, shape.width, shape.channels)
    return pixels if keep_channel_axis or shape.channels > 1 else pixels[:, :, 0]
