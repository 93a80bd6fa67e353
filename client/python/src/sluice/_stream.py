"""One Filter call."""

import atexit
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, NamedTuple

import grpc
import numpy as np
from numpy.typing import NDArray

from ._connections import Connection, Connections
from ._error import Error
from ._opening import Opening
from ._result import Result, make_result
from ._upload import Upload
from ._wire import CHUNK_BYTES, SERVICE, chunk_in_response, pb

_WATCH_SECONDS = 20


class Answered(NamedTuple):
    upload: Upload
    result: Result
    size: int


class Ended(NamedTuple):
    """A stream's last event."""

    stream: "Stream"
    cause: Error
    refused_as_full: bool


class Stream(threading.Thread):
    """Reads results and reports them to `events`. A thread of gRPC's sends the images."""

    def __init__(
        self,
        connections: Connections,
        connection: Connection,
        opening: Opening,
        events: SimpleQueue[Answered | Ended],
    ) -> None:
        super().__init__(name="sluice", daemon=True)
        self.connection = connection
        self.began = time.monotonic()
        self.accepted = False
        self.retired = False
        self.unanswered: dict[int, Upload] = {}
        self._connections = connections
        self._events = events
        self._ended = threading.Event()
        self._ending = threading.Lock()  # So that no answer follows the end.
        self._opened = threading.Event()
        self._outbox: SimpleQueue[Upload | None] = SimpleQueue()
        self._sent: set[int] = set()
        self._sender: threading.Thread | None = None
        self._opening = opening
        # An image's results are reported together, so that a lost stream cannot give any twice.
        self._parts: dict[int, dict[int, tuple[Result, int]]] = {}
        self._call: Any = None
        self._cancelled = False

    def send(self, upload: Upload) -> None:
        self.unanswered[upload.index] = upload
        self._outbox.put(upload)

    def has_sent(self, upload: Upload) -> bool:
        return upload.index in self._sent

    def retire(self) -> None:
        """Half-closes after the image that is being sent. Results still come."""
        self.retired = True
        self._outbox.put(None)

    def abandon(self, cause: Error) -> None:
        """Ends it at once for the job, as gRPC cannot cancel a call while a write is blocked."""
        self._report_end(cause, refused_as_full=False)
        self.cancel()

    def cancel(self) -> None:
        self._cancelled = True
        self.retire()
        # The thread is not alive after a fork or at exit, when gRPC's locks may never be free.
        if (call := self._call) is not None and self.is_alive():
            call.cancel()

    def run(self) -> None:
        full = False
        try:
            if self._connections.is_unix:
                threading.Thread(target=self._watch, name="sluice watch", daemon=True).start()
            self._begin_call()
            self._read_results()
            cause = self._connections.unavailable("it ended the stream")
        except grpc.RpcError as status:
            cause = self._connections.error(status)
            full = status.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            # `status` is the call, so its traceback would be a cycle.
            status.__traceback__ = None
        except Error as error:
            cause = error
        except Exception as error:  # The job must hear of the end, whatever it is.
            cause = self._connections.unavailable(f"its answer could not be read: {error}")
        self.cancel()
        # If it were collected at exit, it would wait for a lock that a stopped thread holds.
        self._call = None
        self._opened.set()
        self._report_end(cause, full)
        if self._sender:
            self._sender.join()

    def _report_end(self, cause: Error, refused_as_full: bool) -> None:
        with self._ending:
            if not self._ended.is_set():
                self._ended.set()
                self._events.put(Ended(self, cause, refused_as_full))

    def _watch(self) -> None:
        """Notices a frozen server. On TCP the kernel does that, by ending the blocked write."""
        while not self._ended.wait(_WATCH_SECONDS):
            if self.unanswered and not self._cancelled and self._connections.is_frozen():
                self.abandon(self._connections.unavailable("it has stopped responding"))

    def _begin_call(self) -> None:
        """Runs on this thread, as a Ctrl-C here on the caller's would leave a call open."""
        begin = self.connection.channel.stream_stream(f"/{SERVICE}/Filter")
        self._call = begin(self._requests(), metadata=self._connections.metadata)
        if self._cancelled:
            self._call.cancel()

    def _requests(self) -> Iterator[bytes]:
        self._sender = threading.current_thread()
        yield from self._opening.messages
        self._opened.wait()  # So that a refused stream costs no image an attempt.
        for upload in iter(self._outbox.get, None):
            if self.retired:
                return
            self._sent.add(upload.index)
            yield from upload.messages

    def _read_results(self) -> None:
        for response in map(self._parse, self._call):
            if response.HasField("accepted"):
                if self._opening.new_setting and response.accepted.revision < 1:
                    keyword, meaning = self._opening.new_setting
                    address = self._connections.address
                    cause = f"the server at {address} is too old for {meaning}; upgrade it"
                    raise Error(cause, "bad_request", field=keyword)
                self.accepted = self._connections.has_served = True
                self._opened.set()
            elif response.HasField("result"):
                self._answer(response.result, self._read_chunks(response.result.length))

    def _read_chunks(self, length: int) -> NDArray[np.uint8]:
        data = np.empty(length, np.uint8)
        rest = data.data
        while rest:
            message = next(self._call, None)
            if message is None:
                raise ValueError("a result was cut short")
            chunk = chunk_in_response(message, min(len(rest), CHUNK_BYTES))
            if chunk is None:
                response = self._parse(message)
                if response.HasField("result"):
                    raise ValueError("a result was cut short")
                chunk = response.chunk
            rest[: len(chunk)] = chunk
            rest = rest[len(chunk) :]
        return data

    def _parse(self, message: bytes) -> Any:
        response = pb.FilterResponse.FromString(message)
        if response.HasField("draining"):
            self.connection.discard()
            self.retire()
        return response

    def _answer(self, answer: Any, data: NDArray[np.uint8]) -> None:
        upload = self.unanswered[answer.id]
        parts = self._parts.setdefault(answer.id, {})
        if answer.index in parts or answer.index > self._opening.extra_results:
            raise ValueError("it sent a result that was not awaited")
        parts[answer.index] = make_result(answer, data, upload), len(data)
        if len(parts) <= self._opening.extra_results:
            return
        del self._parts[answer.id]
        first, *also = (parts[index][0] for index in sorted(parts))
        result = replace(first, also=tuple(also)) if also else first
        size = sum(size for _, size in parts.values())
        with self._ending:
            if not self._ended.is_set():
                del self.unanswered[answer.id]
                self._sent.discard(answer.id)
                self._events.put(Answered(upload, result, size))


@atexit.register
def _end_streams() -> None:
    """Ends the streams first, as Python stops daemon threads even with a lock that it needs."""
    streams = [t for t in threading.enumerate() if isinstance(t, Stream) and t.is_alive()]
    for stream in streams:
        stream.cancel()
    deadline = time.monotonic() + 1
    for stream in streams:
        stream.join(max(deadline - time.monotonic(), 0))
