"""One Filter call."""

import threading
import time
from collections.abc import Callable, Iterator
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
from ._shared_memory import Loan
from ._upload import Upload
from ._wire import CHUNK_BYTES, SERVICE, chunk_in_response, chunks_in_requests, pb

_WATCH_SECONDS = 20


class Accepted:
    """A stream's first event, unless it is refused."""


class Answered(NamedTuple):
    stream: "Stream"
    upload: Upload
    result: Result
    size: int


class Ended(NamedTuple):
    """A stream's last event."""

    stream: "Stream"
    cause: Error
    refused_as_full: bool


class Stream(threading.Thread):
    """Reads results and reports them. A thread of gRPC's sends the images."""

    def __init__(
        self,
        connections: Connections,
        connection: Connection,
        opening: Opening,
        report: Callable[[Accepted | Answered | Ended], None],
    ) -> None:
        super().__init__(name="sluice", daemon=True)
        self.connection = connection
        self.began = time.monotonic()
        self.accepted = False
        self.has_answered = False
        self.retired = False
        self.unanswered: dict[int, Upload] = {}
        self._connections = connections
        self._report = report
        self._ended = threading.Event()
        self._ending = threading.Lock()  # So that no answer follows the end.
        self._opened = threading.Event()
        self._outbox: SimpleQueue[Upload | None] = SimpleQueue()
        self._sent: set[int] = set()
        self._sender: threading.Thread | None = None
        self._opening = opening
        # An image's results are reported together, so that a lost stream cannot give any twice.
        self._parts: dict[int, dict[int, tuple[Result, int]]] = {}
        self._sharing_instance = ""
        self._loans: dict[int, Loan] = {}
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
            if self._connections.addresses.is_unix:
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
        while self._loans:
            self._loans.popitem()[1].write_off()

    def _report_end(self, cause: Error, refused_as_full: bool) -> None:
        with self._ending:
            if not self._ended.is_set():
                self._ended.set()
                self._report(Ended(self, cause, refused_as_full))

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
            messages = self._messages(upload)
            if self.retired:
                if loan := self._loans.pop(upload.index, None):
                    loan.release()
                return
            self._sent.add(upload.index)
            yield from messages

    def _messages(self, upload: Upload) -> list[bytes]:
        """Puts the image into shared memory if it can, and then only a header is left to send."""
        shared = self._connections.shared_memory
        loan = None if self.retired else shared.lend(self._sharing_instance, upload.length)
        if loan is None:
            return [upload.header, *upload.chunks]
        self._loans[upload.index] = loan
        loan.write(chunks_in_requests(upload.chunks, upload.length))
        # Protobuf merges messages that follow one another.
        places = pb.FilterRequest(header={"shared": loan.places()})
        return [upload.header + places.SerializeToString()]

    def _read_results(self) -> None:
        for response in map(self._parse, self._call):
            if response.HasField("accepted"):
                newest = self._opening.new_setting
                if newest and response.accepted.revision < newest.revision:
                    _, keyword, meaning = newest
                    address = self._connections.address
                    cause = f"the server at {address} is too old for {meaning}; upgrade it"
                    raise Error(cause, "bad_request", field=keyword)
                self.accepted = self._connections.has_served = True
                self._sharing_instance = response.accepted.sharing_instance
                self._opened.set()
                self._report(Accepted())
            elif response.HasField("result"):
                answer = response.result
                data = self._room(answer) if answer.in_room else self._read_chunks(answer.length)
                self._answer(answer, data)

    def _room(self, answer: Any) -> NDArray[np.uint8]:
        loan = self._loans.get(answer.id)
        if loan is None or answer.index > 0 or answer.length > len(loan.room):
            raise ValueError("it announced a result larger than its buffer")
        return loan.room[: answer.length]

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
        if loan := self._loans.pop(answer.id, None):
            self._connections.shared_memory.learn(parts[0][1])
            loan.release()
        first, *also = (parts[index][0] for index in sorted(parts))
        result = replace(first, also=tuple(also)) if also else first
        size = sum(size for _, size in parts.values())
        with self._ending:
            if not self._ended.is_set():
                del self.unanswered[answer.id]
                self._sent.discard(answer.id)
                self.has_answered = True
                self._report(Answered(self, upload, result, size))
