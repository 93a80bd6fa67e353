"""Gives each image of one `map` exactly one result, over streams that come and go."""

import copy
import heapq
import random
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue

from ._connections import Connections
from ._error import Error
from ._opening import Opening
from ._result import Result, failed_result
from ._stream import Answered, Ended, Stream
from ._upload import Upload

_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 2
_TIMER_SECONDS = 0.05


@dataclass(frozen=True)
class Bounds:
    timeout: float
    reconnect_timeout: float
    max_attempts: int
    max_images: int
    max_bytes: int


def run_job(
    bounds: Bounds, opening: Opening, connections: Connections, uploads: Iterator[Upload | Error]
) -> Generator[Result, None, None]:
    return _Job(connections, bounds, opening).run(uploads)


class _Job:
    """Sends, resends and orders the images. It runs on the caller's thread, so has no locks."""

    def __init__(self, connections: Connections, bounds: Bounds, opening: Opening) -> None:
        self._connections = connections
        self._bounds = bounds
        self._opening = opening
        self._events: SimpleQueue[Answered | Ended] = SimpleQueue()
        self._streams: list[Stream] = []

        # An image that has been taken is waiting, in flight or done, until it is yielded.
        self._more = True
        self._taken = 0
        self._yielded = 0
        self._waiting: list[tuple[int, Upload]] = []  # A heap.
        self._in_flight: set[Upload] = set()
        self._done: dict[int, tuple[Result, int]] = {}
        self._bytes = 0

        self._failed_opens = 0  # In a row.
        self._unreachable_since: float | None = None
        self._next_open = 0.0
        self._next_resend = 0.0
        self._fatal: Error | None = None

    def run(self, uploads: Iterator[Upload | Error]) -> Generator[Result, None, None]:
        try:
            while self._more or self._yielded < self._taken:
                if self._can_take():
                    self._take(next(uploads, None))
                if self._yielded < self._taken:
                    self._advance(wait=not self._can_take() and self._yielded not in self._done)
                if self._yielded in self._done:
                    result, size = self._done.pop(self._yielded)
                    self._bytes -= size
                    self._yielded += 1
                    yield result
                elif self._fatal:
                    raise self._fatal
        finally:
            for stream in self._streams:
                if stream.unanswered:
                    stream.cancel()
                else:
                    stream.retire()

    def _can_take(self) -> bool:
        held = self._taken - self._yielded
        return (
            self._more and held < self._bounds.max_images and self._bytes < self._bounds.max_bytes
        )

    def _take(self, upload: Upload | Error | None) -> None:
        if upload is None:
            self._more = False
            return
        if isinstance(upload, Error):
            self._done[self._taken] = failed_result(upload, self._opening.extra_results), 0
        else:
            self._bytes += upload.size
            heapq.heappush(self._waiting, (upload.index, upload))
        self._taken += 1

    def _advance(self, wait: bool) -> None:
        if wait:
            self._dispatch()
        try:
            while True:
                event = self._events.get(wait, _TIMER_SECONDS)
                wait = False
                if isinstance(event, Answered):
                    self._on_answer(event)
                else:
                    self._on_end(event)
        except Empty:
            self._dispatch()

    def _dispatch(self) -> None:
        timeout = self._opening.seconds_to_accept(self._bounds.timeout)
        for stream in self._streams:
            if not stream.accepted and time.monotonic() - stream.began > timeout:
                cause = f"no stream was accepted within {timeout:g} s"
                stream.abandon(self._connections.unavailable(cause))
            elif not stream.connection.usable() and not stream.unanswered:
                stream.retire()
        while self._waiting and not self._fatal and self._may_send(self._waiting[0][1]):
            if (chosen := self._choose_stream()) is None:
                break
            _, upload = heapq.heappop(self._waiting)
            self._in_flight.add(upload)
            chosen.send(upload)

    def _may_send(self, upload: Upload) -> bool:
        """A resent image travels alone, so one that kills servers takes no others along."""
        if upload.attempts:
            return not self._in_flight and time.monotonic() >= self._next_resend
        return not any(other.attempts for other in self._in_flight)

    def _choose_stream(self) -> Stream | None:
        live = [s for s in self._streams if not s.retired and s.connection.usable()]
        best = min(live, key=lambda stream: len(stream.unanswered), default=None)
        may_open = len(live) < self._connections.count and time.monotonic() >= self._next_open
        if self._opening.has_references and not all(stream.accepted for stream in live):
            may_open = False  # Once the server has them, further streams take none of its memory.
        if may_open and (best is None or best.unanswered):
            connection = self._connections.take(busy=[stream.connection for stream in live])
            best = Stream(self._connections, connection, self._opening, self._events)
            self._streams.append(best)
            best.start()
        return best

    def _on_answer(self, event: Answered) -> None:
        self._in_flight.remove(event.upload)
        self._failed_opens, self._unreachable_since = 0, None
        if any(map(_is_retryable, (event.result, *event.result.also))):
            self._resend(event.upload, event.result, event.size)
        else:
            self._settle(event.upload, event.result, event.size)

    def _on_end(self, event: Ended) -> None:
        stream = event.stream
        self._streams.remove(stream)
        stream.connection.discard()
        lost = False
        for upload in stream.unanswered.values():
            self._in_flight.remove(upload)
            if stream.has_sent(upload):
                lost = True
                self._resend(upload, failed_result(event.cause, self._opening.extra_results), 0)
            else:
                heapq.heappush(self._waiting, (upload.index, upload))
        if lost:
            self._failed_opens, self._unreachable_since = 0, None
            for other in self._streams:  # They may be dead too, and would waste an attempt.
                other.connection.discard()
        elif stream.unanswered:
            self._on_failed_open(event)

    def _on_failed_open(self, event: Ended) -> None:
        """Handles a stream that ended before it sent its images: backs off, or gives up."""
        if not event.cause.retryable:
            self._fatal = event.cause
            return
        now = time.monotonic()
        self._failed_opens += 1
        # With no server yet seen, the address is more likely wrong than its server restarting.
        expected = self._connections.has_served or event.refused_as_full
        if self._failed_opens >= len(self._connections.addresses):
            self._next_open = now + _pause(self._failed_opens - len(self._connections.addresses))
            if any(stream.accepted for stream in self._streams):
                return
            began = now if event.stream.accepted else event.stream.began
            self._unreachable_since = self._unreachable_since or began
            if not expected or now - self._unreachable_since >= self._bounds.reconnect_timeout:
                self._fatal = event.cause

    def _resend(self, upload: Upload, result: Result, size: int) -> None:
        upload.attempts += 1
        if upload.attempts < self._bounds.max_attempts:
            self._next_resend = time.monotonic() + _pause(upload.attempts)
            heapq.heappush(self._waiting, (upload.index, upload))
        else:
            self._settle(upload, _given_up(result, upload.attempts), size)

    def _settle(self, upload: Upload, result: Result, size: int) -> None:
        self._bytes += size - upload.size
        self._done[upload.index] = result, size


def _is_retryable(result: Result) -> bool:
    return result.error is not None and result.error.retryable


def _given_up(result: Result, attempts: int) -> Result:
    error = copy.copy(result.error)  # One cause may end many images.
    if error is not None:
        error.args = (f"{error} (attempts: {attempts})",)
    also = tuple(_given_up(extra, attempts) for extra in result.also)
    return replace(result, error=error, also=also)


def _pause(failures: int) -> float:
    longest = min(_FIRST_PAUSE_SECONDS * 2.0 ** min(failures, 16), _LONGEST_PAUSE_SECONDS)
    return longest * (1 + random.SystemRandom().random()) / 2  # The caller's seed is left alone.
