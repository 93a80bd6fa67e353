"""The images of one `map` that have been taken but not yet yielded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._error import Error
from ._fork import Report, Worker
from ._job import Outcome
from ._result import Result, failed_result
from ._upload import Upload


@dataclass(frozen=True)
class MapCall:
    """A call of `map`, with its arguments checked and its references read."""

    start_job: Callable[[Report], Worker]
    make_upload: Callable[[int, Any], Upload | Error]  # It copies, and may read a file.
    extra_results: int
    max_images: int
    max_bytes: int


class Window:
    """Bounds the images and orders their results. It never blocks, and is for one thread.

    Its job calls `report` from another thread. The owner passes each message on to `receive`.
    """

    def __init__(self, call: MapCall, report: Report) -> None:
        self.taken = 0
        self.source_ended = False
        self._call = call
        self._report = report
        self._job: Worker | None = None
        self._yielded = 0
        self._sizes: dict[int, int] = {}  # Each input's, and then its result's.
        self._bytes = 0
        self._done: dict[int, Result] = {}
        self._fatal: Exception | None = None

    @property
    def finished(self) -> bool:
        return self.source_ended and self._yielded == self.taken

    @property
    def wants_item(self) -> bool:
        return (
            not (self.source_ended or self._fatal)
            and self.taken - self._yielded < self._call.max_images
            and self._bytes < self._call.max_bytes
        )

    @property
    def can_pop(self) -> bool:
        return self._yielded in self._done or self._fatal is not None

    def add(self, upload: Upload | Error) -> None:
        if isinstance(upload, Error):
            self._done[self.taken] = failed_result(upload, self._call.extra_results)
        else:
            self._resize(upload.index, upload.size)
            self._job = self._job or self._call.start_job(self._report)
            self._job.submit(upload)
        self.taken += 1

    def receive(self, message: Outcome | Exception) -> None:
        if isinstance(message, Exception):
            self._fatal = message
        else:
            self._resize(message.image, message.size)
            self._done[message.image] = message.result

    def pop(self) -> Result:
        """The next result. Where the job ended without it, this raises the cause."""
        if self._fatal and self._yielded not in self._done:
            raise self._fatal
        index = self._yielded
        self._yielded += 1
        self._bytes -= self._sizes.pop(index, 0)
        return self._done.pop(index)

    def close(self) -> None:
        if self._job:
            self._job.close()

    def _resize(self, index: int, size: int) -> None:
        self._bytes += size - self._sizes.get(index, 0)
        self._sizes[index] = size
