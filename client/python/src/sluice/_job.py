"""Gives each image exactly one result, over streams that come and go.

docs/clients.md states the policy, which client/backlog.cpp follows too.
"""

import atexit
import copy
import heapq
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from typing import NamedTuple

from ._addresses import Server
from ._connections import Connections
from ._opening import Opening
from ._result import Result, failed_result
from ._stream import Accepted, Answered, Ended, Stream
from ._upload import Upload

# Any restart of a server loses an image once, which is not worth sending images one at a time.
_LOSSES_BEFORE_ISOLATION = 2
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2
_TIMER_SECONDS = 0.05
_IDLE_TIMER_SECONDS = 1


@dataclass(frozen=True)
class Policy:
    timeout: float
    reconnect_timeout: float
    max_attempts: int
    awaits_restart: bool = True


class Outcome(NamedTuple):
    image: int  # The Upload's index.
    result: Result
    size: int


class Job(threading.Thread):
    """Sends and resends images. It reports each Outcome, or the exception that ends it.

    `submit` and `close` never block. All else runs on its own thread, so it has no locks.
    """

    def __init__(
        self,
        policy: Policy,
        opening: Opening,
        connections: Connections,
        report: Callable[[Outcome | Exception], None],
    ) -> None:
        super().__init__(name="sluice", daemon=True)
        self._policy = policy
        self._opening = opening
        self._connections = connections
        self._report = report
        self._events: SimpleQueue[Upload | Accepted | Answered | Ended | None] = SimpleQueue()
        self._streams: list[Stream] = []

        self._waiting: list[tuple[bool, int, Upload]] = []  # A heap, with the suspects first.
        self._in_flight: set[Upload] = set()
        self._had_company = False  # Whether the image that was sent last had.

        self._accepted = False  # Whether any stream ever was.
        self._next_open = 0.0
        self._avoid: set[Server | None] = set()  # Those that have failed since the last result.
        self._failed_opens = 0  # In a row.
        self._met_full_server = False  # Among those.
        self._unreachable_since: float | None = None

    def submit(self, upload: Upload) -> None:
        self._events.put(upload)

    def close(self) -> None:
        """Cancels the images that have no result yet."""
        self._events.put(None)

    def run(self) -> None:
        try:
            while self._handle_events():
                self._dispatch()
        except Exception as error:
            self._report(error)
        finally:
            for stream in self._streams:
                if stream.unanswered:
                    stream.cancel()
                else:
                    stream.retire()

    def _handle_events(self) -> bool:
        """Waits for an event or the timer, and handles all that came. False once it is closed."""
        idle = not self._waiting and all(stream.accepted for stream in self._streams)
        with suppress(Empty):
            event = self._events.get(timeout=_IDLE_TIMER_SECONDS if idle else _TIMER_SECONDS)
            while event is not None:
                if isinstance(event, Upload):
                    self._queue(event)
                elif isinstance(event, Accepted):
                    self._accepted = True
                elif isinstance(event, Answered):
                    self._on_answer(event)
                else:
                    self._on_end(event)
                event = self._events.get_nowait()
            return False
        return True

    def _queue(self, upload: Upload) -> None:
        heapq.heappush(self._waiting, (not _is_suspect(upload), upload.index, upload))

    def _dispatch(self) -> None:
        timeout = self._opening.seconds_to_accept(self._policy.timeout)
        for stream in self._streams:
            if not stream.accepted and time.monotonic() - stream.began > timeout:
                cause = f"no stream was accepted within {timeout:g} s"
                stream.abandon(self._connections.unavailable(cause))
            elif not (stream.connection.usable() or stream.unanswered or stream.retired):
                stream.retire()
        while self._waiting and self._may_send(self._waiting[0][-1]):
            if (chosen := self._choose_stream()) is None:
                break
            *_, upload = heapq.heappop(self._waiting)
            self._had_company = bool(self._in_flight)
            self._in_flight.add(upload)
            chosen.send(upload)

    def _may_send(self, upload: Upload) -> bool:
        """A suspect travels alone, so an image that kills servers takes no others along."""
        if _is_suspect(upload):
            return not self._in_flight
        return not any(map(_is_suspect, self._in_flight))

    def _choose_stream(self) -> Stream | None:
        if self._streams and not self._accepted:
            return None  # The first stream tries the servers in turn.
        live = [s for s in self._streams if not s.retired and s.connection.usable()]
        best = min(live, key=lambda stream: len(stream.unanswered), default=None)
        may_open = len(live) < self._connections.count and time.monotonic() >= self._next_open
        if self._opening.has_references and not all(stream.accepted for stream in live):
            may_open = False  # Once the server has them, further streams take none of its memory.
        if may_open and (best is None or best.unanswered):
            connection = self._connections.take([s.connection for s in live], self._avoid)
            best = Stream(self._connections, connection, self._opening, self._events.put)
            self._streams.append(best)
            best.start()
        return best

    def _on_answer(self, event: Answered) -> None:
        self._in_flight.remove(event.upload)
        self._on_contact()
        if any(map(_is_retryable, (event.result, *event.result.also))):
            self._on_loss(event.stream, event.upload, event.result, event.size)
        else:
            self._avoid.clear()
            self._report(Outcome(event.upload.index, event.result, event.size))

    def _on_end(self, event: Ended) -> None:
        stream = event.stream
        self._streams.remove(stream)
        stream.connection.discard()
        lost = False
        for upload in stream.unanswered.values():
            self._in_flight.remove(upload)
            if stream.has_sent(upload):
                lost = True
                failure = failed_result(event.cause, self._opening.extra_results)
                self._on_loss(stream, upload, failure, 0)
            else:
                self._queue(upload)
        if lost:
            self._on_contact()
        elif stream.unanswered and not stream.has_answered:
            self._on_failed_open(event)

    def _on_contact(self) -> None:
        self._failed_opens, self._met_full_server, self._unreachable_since = 0, False, None

    def _on_failed_open(self, event: Ended) -> None:
        """Handles a stream that ended before it sent an image: backs off, or gives up."""
        if event.cause.reason == "bad_request" and not self._accepted:
            raise event.cause
        self._avoid.add(event.stream.connection.server)
        self._met_full_server |= event.refused_as_full
        self._failed_opens += 1
        failures = self._failed_opens - self._connections.server_count + 1
        if failures < 1:
            return  # Another server is yet to be tried.
        now, patience = time.monotonic(), self._policy.reconnect_timeout
        self._next_open = now + _pause(failures, max(patience / 10, _FIRST_PAUSE_SECONDS))
        if any(stream.accepted for stream in self._streams):
            return
        began = now if event.stream.accepted else event.stream.began
        self._unreachable_since = self._unreachable_since or began
        # With no server yet seen, the address is more likely wrong than its server restarting.
        seen = self._accepted or (self._connections.has_served and event.cause.retryable)
        waits = self._met_full_server or (seen and self._policy.awaits_restart)
        if not waits or now - self._unreachable_since >= patience:
            raise event.cause

    def _on_loss(self, stream: Stream, upload: Upload, result: Result, size: int) -> None:
        for other in self._streams:  # They may have yet to notice the same fault.
            other.connection.discard()
        self._avoid.add(stream.connection.server)
        upload.losses += 1
        upload.attempts += not self._had_company
        if self._policy.max_attempts == 1:
            self._report(Outcome(upload.index, result, size))
        elif upload.attempts >= self._policy.max_attempts:
            self._report(Outcome(upload.index, _given_up(result, upload.attempts), size))
        else:
            self._next_open = max(self._next_open, time.monotonic() + _pause(upload.losses))
            self._queue(upload)


def _is_suspect(upload: Upload) -> bool:
    return upload.losses >= _LOSSES_BEFORE_ISOLATION


def _is_retryable(result: Result) -> bool:
    return result.error is not None and result.error.retryable


def _given_up(result: Result, attempts: int) -> Result:
    error = copy.copy(result.error)  # One cause may end many images.
    if error is not None and error.retryable:
        harmless = error.reason == "out_of_memory"
        hint = "" if harmless else "; this image may be what kills the server"
        error.args = (f"{error} (sent alone {attempts} times{hint})",)
    also = tuple(_given_up(extra, attempts) for extra in result.also)
    return replace(result, error=error, also=also)


def _pause(failures: int, longest: float = _LONGEST_PAUSE_SECONDS) -> float:
    doubled = _FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, 16)
    share = (1 + random.SystemRandom().random()) / 2  # The caller's seed is left alone.
    return min(doubled, longest, _LONGEST_PAUSE_SECONDS) * share


@atexit.register
def _end_threads() -> None:
    """Ends them first, as Python stops daemon threads even with a lock that it needs."""
    deadline = time.monotonic() + 1
    # The jobs go first, or they would open new streams.
    jobs = [t for t in threading.enumerate() if isinstance(t, Job) and t.is_alive()]
    for job in jobs:
        job.close()
    for job in jobs:
        job.join(max(deadline - time.monotonic(), 0))
    streams = [t for t in threading.enumerate() if isinstance(t, Stream) and t.is_alive()]
    for stream in streams:
        stream.cancel()
    for stream in streams:
        stream.join(max(deadline - time.monotonic(), 0))
